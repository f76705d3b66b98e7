"""Every network that a recipe can name."""

import keras
from keras import layers

from edge_classify.errors import UserError
from edge_classify_train.networks import paper
from edge_classify_train.networks.choice import MIN_SIDE, NetworkChoice
from edge_classify_train.networks.slim import slim_conv10


def build_network(
    choice: NetworkChoice, shape: tuple[int, int], label_count: int, *, features: bool = False
) -> keras.Model:
    """The slim network scores each label in each cell. The others end in a softmax over the
    labels and, last, the negative class."""
    if choice.name == "slim":
        return slim_conv10(shape, label_count, choice.width, features=features)
    if min(choice.resize_to or shape) < MIN_SIDE:
        raise UserError(f"{choice.name} needs pictures of {MIN_SIDE} columns and bands or more.")
    x = pictures = keras.Input((*shape, 1))
    if choice.resize_to and choice.resize_to != shape:
        x = layers.Resizing(*choice.resize_to)(x)
    if choice.name.endswith("_rgb"):
        x = paper.coloured(x)
    if choice.name == "resnet50_rgb":
        x = paper.imagenet_features(x, choice.imagenet_weights)
    elif choice.name == "resnet50":
        x = paper.resnet_features(x)
    else:
        depth = int(choice.name.removeprefix("conv").removesuffix("_rgb"))
        x = paper.conv_features(x, depth, choice.width)
    scores = layers.Dense(label_count + 1, activation="softmax")(x)
    return keras.Model(pictures, scores, name=choice.name)


def scores_each_cell(network: keras.Model) -> bool:
    """Whether it scores each cell of the window, and so says where a call is."""
    return len(network.outputs[0].shape) == 4


def for_export(network: keras.Model) -> keras.Model:
    """The network with a score for each label, and without a softmax's negative class."""
    if scores_each_cell(network):
        return network
    pictures = keras.Input(network.input_shape[1:])
    # Unless told, a nested network that has been trained is exported in training mode.
    return keras.Model(pictures, network(pictures, training=False)[:, :-1], name=network.name)
