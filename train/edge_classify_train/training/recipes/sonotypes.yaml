# Sun et al. (2022): a classifier on a frozen ImageNet network, from three examples a class.
# For the paper's own network, write vgg19, dense_units: [128, 128] and validation: 0.25.
# The schedule is for those dense layers.
method: sonotypes
backbone: resnet50
split: {validation: 0, test: 0}
schedule: {epochs: 40, batch_size: 64, learning_rate: 0.0002, patience: 15}
studies: {repeats: 10, sizes: [3, 5, 10, 20]}
