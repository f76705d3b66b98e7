# Rebuilds the bundled model: edge-train fit CORPUS --recipe starter --out starter.tflite
method: starter
label_column: kind
noise_labels: [audible]
front_end: {}
split: {validation: 0, test: 0}
transfer: false
synthetic:
  species: 18000
  lookalikes: 1600
  shares: {small_mammal: 0.75, bat: 0.6, insect: 0.85}
augmentation:
  protocol: field+CHORUS
  redraw_hidden: false
  variation: {probability: 0.4, max_pitch_change: 0.05}
  solo: {probability: 0.12}
  air_absorption: {distance_m: [0, 12]}
  echoes: {probability: 0.2}
  overload: {probability: 0.15}
  mix: {probability: 0.75, snr_db: [16, 55]}
  file_start: {probability: 0.5}
  chorus: {probability: 0.1, snr_db: [18, 50]}
  short_clip: {probability: 0.22}
  trigger_gaps: {probability: 0.04}
rehearsal: {epochs: 27, steps_per_epoch: 500, batch_size: 64, learning_rate: 0.006, cosine_decay: true}
schedule: {epochs: 7, steps_per_epoch: 500, batch_size: 64, learning_rate: 0.0015, cosine_decay: true}
reuse: 2
workers: 1
teacher_width: 2
hard_share: 0.125
false_alarm_weight: 2
species_weight: 0.15
second_look:
  rounds: {usual: 4500, hard: 2700, bouts: 400, clips: 3000}
  caution: 1.6
  bat_caution: 1.2
keep_weights: true
thresholds: {small_mammal: 0.5, bat: 0.5, insect: 0.6}
untested_on: [wild rodents, shrews, dormice, whole nights]
small_mammal_warning: >-
  Among many bats, expect most of the unchecked small mammals to be false at the default threshold.
bfloat16: true
screen: {}
