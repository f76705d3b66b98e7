# For species_task.py: the paper's Conv10 and effects, on our noise floor and with our field effects.
method: classifier
front_end: {bands: 224}
network: {name: conv10, resize_to: [224, 224]}
augmentation: {protocol: field+TS+BSF+N}
schedule: {epochs: 8, steps_per_epoch: 500, batch_size: 8, learning_rate: 0.0003, min_epochs: 8}
synthetic: {species: 32, other_animals: false}
hard_share: 0
bfloat16: true
keep_weights: true
