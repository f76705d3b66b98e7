# MacIsaac et al. (2024), doi:10.1016/j.ecoinf.2024.102851: Conv10 with the best augmentation.
# It is meant for a GPU. `edge-train experiment` with it runs the studies at the paper's scale.
method: classifier
front_end:
  frame_s: 0.004 # 1024 points at 256 kHz, with a hop of 512
  frames_per_column: 2
  columns: 250
  bands: 224
  high_hz: 128000
  level: peak
  range_db: 80
  min_sample_rate: 250000
network:
  name: conv10
  resize_to: [224, 224]
augmentation:
  protocol: TS+BSF+N
  slide: false
schedule:
  epochs: 100
  batch_size: 32
  learning_rate: 0.0001
  cosine_decay: false
  patience: null
  min_epochs: 1
synthetic: {species: 32, other_animals: false}
hard_share: 0
