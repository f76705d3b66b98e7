# Rebuilds the bundled model: edge-train fit CORPUS --recipe starter --out starter.tflite
method: starter
thresholds:
  small_mammal: 0.8
  bat: 0.8
  insect: 0.7
rehearsal_steps: 13000
schedule:
  epochs: 4
  steps_per_epoch: 500
  batch_size: 32
  learning_rate: 0.003
  cosine_decay: true
  patience: null
