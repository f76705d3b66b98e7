# Rebuilds the bundled model: edge-train fit CORPUS --recipe starter --out starter.tflite
method: starter
thresholds:
  small_mammal: 0.8
  bat: 0.8
  insect: 0.8
schedule:
  epochs: 12
  steps_per_epoch: 1000
  batch_size: 32
  learning_rate: 0.004
  cosine_decay: true
  patience: null
