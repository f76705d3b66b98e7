# Sun et al. (2022): dense layers on a frozen ImageNet network, from three examples a class.
# For the paper's own network, copy this file and write vgg19.
method: sonotypes
backbone: resnet50
