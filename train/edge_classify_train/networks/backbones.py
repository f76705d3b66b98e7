"""Networks that turn a view into an embedding, with weights learned on another task."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd
from edge_classify.errors import UserError
from edge_classify_train.networks import imagenet
from edge_classify_train.networks.choice import BackboneName
from edge_classify_train.networks.slim import slim_features

SLIM_WEIGHTS = Path(__file__).with_name("slim.npz")
SLIM_WIDTH = 192
_SLIM_FILTERS = (32, 48, 64, 128, 96)
_WEIGHT_OF_HIGHEST = 0.5  # It varies twice as much as the mean.


def build_cells(
    name: BackboneName,
    shape: tuple[int, int],
    *,
    transfer: bool = True,
    weights: Path | None = None,
) -> keras.Model:
    """From views to features by time and band."""
    if weights and not weights.exists():
        raise UserError(f"{weights} does not exist. Correct 'weights' in the recipe.")
    build = {"resnet50": _resnet50, "vgg19": _vgg19, "slim": _slim}[name]
    pictures = keras.Input((*shape, 1))
    return keras.Model(pictures, build(pictures, transfer, weights))


def build_backbone(
    name: BackboneName, front_end: FrontEnd, *, transfer: bool = True, weights: Path | None = None
) -> keras.Model:
    """Each feature's mean and, in a window, its highest moment, which shows a brief call."""
    cells = build_cells(name, front_end.shape, transfer=transfer, weights=weights)
    embedding = layers.GlobalAvgPool2D()(cells.output)
    if front_end.view == "window":
        highest = layers.GlobalMaxPool1D()(keras.ops.mean(cells.output, axis=2))
        embedding = layers.Concatenate()([embedding, layers.Rescaling(_WEIGHT_OF_HIGHEST)(highest)])
    return keras.Model(cells.input, embedding, name=name)


def _as_photograph(
    stages: keras.Model, pictures: Any, scale: NDArray[Any], offset: NDArray[Any]
) -> Any:
    """ImageNet networks get time across and frequency up, in three channels."""
    upright = keras.ops.flip(layers.Permute((2, 1, 3))(pictures), axis=1)
    colours = layers.Conv2D(3, 1, trainable=False)
    cells = stages(colours(upright))
    colours.set_weights([scale.reshape(1, 1, 1, 3), offset])
    return layers.Permute((2, 1, 3))(keras.ops.flip(cells, axis=1))


def _resnet50(pictures: Any, transfer: bool, weights: Path | None) -> Any:
    """ResNet50 without its last stage, which responds to objects rather than to textures."""
    whole = imagenet.pretrained_resnet50(weights, load_weights=transfer)
    stages = keras.Model(whole.input, whole.pyramid_outputs["P4"])
    return _as_photograph(stages, pictures, imagenet.SCALE, imagenet.OFFSET)


def _vgg19(pictures: Any, transfer: bool, weights: Path | None) -> Any:
    source = str(weights or "imagenet") if transfer else None
    with imagenet.loading_weights_from(weights or "vgg19"):
        stages = keras.applications.VGG19(include_top=False, weights=source)
    mean = np.array([103.939, 116.779, 123.68])
    return _as_photograph(stages, pictures, np.full(3, 255), -mean)


def _slim(pictures: Any, transfer: bool, weights: Path | None) -> Any:
    features = slim_features(pictures.shape[1:3], _SLIM_FILTERS, scale=2)(pictures)[0]
    cells = layers.Conv2D(SLIM_WIDTH, 1)(layers.Conv2D(256, 1, activation="relu6")(features))
    if transfer:
        source = weights or SLIM_WEIGHTS
        remedy = "Remove 'weights' from the recipe, or pretrain them again with this version."
        with imagenet.loading_weights_from(source, remedy), np.load(source) as saved:
            keras.Model(pictures, cells).set_weights(list(saved.values()))
    return cells
