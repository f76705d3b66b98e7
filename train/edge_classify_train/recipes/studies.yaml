# The studies of MacIsaac et al. (2024), scaled down for an ordinary computer.
method: classifier
front_end: # A quarter of the paper's window, in bands of 4 kHz
  columns: 64
  bands: 32
  level: peak
  range_db: 80
network:
  width: 0.25
augmentation: # The paper's durations, shrunk with the window
  time_shift:
    max_s: 0.128
  time_mask:
    duration_s: [0.004, 0.05]
split:
  validation: 0
  test: 0.35
schedule:
  epochs: 1
  steps_per_epoch: 300
  batch_size: 16
  learning_rate: 0.002
studies:
  repeats: 5
  depths: [conv2, conv4, conv6, conv8, conv10]
  networks: [conv10]
  sizes: [6, 20, 60]
  baseline_size: 6
  balanced_sizes: [20, 60, 150]
