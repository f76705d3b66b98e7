"""Networks that turn a view into an embedding, with weights learned on another task."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd
from edge_classify.errors import UserError
from edge_classify_train.networks import imagenet
from edge_classify_train.networks.choice import BackboneName
from edge_classify_train.networks.slim import slim_features

SLIM_WEIGHTS = Path(__file__).with_name("slim.npz")
SLIM_WIDTH = 192
_SLIM_FILTERS = (32, 48, 64, 128, 96)
_WEIGHT_OF_ALL_ROWS = 0.5  # In each row, so that a texture at another pitch is still alike.
_WEIGHT_OF_EARLIER_STAGE = 1.8  # It then varies as much as the later one.


def build_cells(
    name: BackboneName,
    shape: tuple[int, int],
    *,
    transfer: bool = True,
    weights: Path | None = None,
    with_earlier_stage: bool = False,
) -> keras.Model:
    """From views to features by time and band. Only ResNet50 has an earlier stage to add."""
    if weights and not weights.exists():
        raise UserError(f"{weights} does not exist. Correct 'weights' in the recipe.")
    pictures = keras.Input((*shape, 1))
    if name == "resnet50":
        return keras.Model(pictures, _resnet50(pictures, transfer, weights, with_earlier_stage))
    build = _vgg19 if name == "vgg19" else _slim
    return keras.Model(pictures, build(pictures, transfer, weights))


def build_backbone(
    name: BackboneName, front_end: FrontEnd, *, transfer: bool = True, weights: Path | None = None
) -> keras.Model:
    """Build the network that describes a view.

    A box is described by each feature's mean, as its caption states its pitch. A whole window
    keeps its pitch in rows of frequency. Each row has each feature's mean over time plus its
    highest moment, which shows a brief call.
    """
    is_window = front_end.view != "boxes"
    cells = build_cells(
        name, front_end.shape, transfer=transfer, weights=weights, with_earlier_stage=is_window
    )
    if not is_window:
        return keras.Model(cells.input, layers.GlobalAvgPool2D()(cells.output), name=name)
    highest = layers.MaxPool2D((cells.output.shape[1], 1))(cells.output)
    by_row = ops.mean(cells.output, axis=1, keepdims=True) + highest
    of_all_rows = _WEIGHT_OF_ALL_ROWS * ops.mean(by_row, axis=2, keepdims=True)
    return keras.Model(cells.input, layers.Flatten()(by_row + of_all_rows), name=name)


def _as_photograph(
    stages: keras.Model, pictures: Any, scale: NDArray[Any], offset: NDArray[Any]
) -> Any:
    """ImageNet networks get time across and frequency up, in three channels."""
    upright = ops.flip(layers.Permute((2, 1, 3))(pictures), axis=1)
    colours = layers.Conv2D(3, 1, trainable=False)
    cells = stages(colours(upright))
    colours.set_weights([scale.reshape(1, 1, 1, 3), offset])
    return layers.Permute((2, 1, 3))(ops.flip(cells, axis=1))


def _resnet50(pictures: Any, transfer: bool, weights: Path | None, with_earlier_stage: bool) -> Any:
    """Build ResNet50 without its last stage, which responds to objects rather than to textures.

    The second of its four stages sees less of the picture at once, and so tells pitch better.
    """
    whole = imagenet.pretrained_resnet50(weights, load_weights=transfer)
    cells = whole.pyramid_outputs["P4"]
    if with_earlier_stage:
        earlier = layers.AvgPool2D(2, padding="same")(whole.pyramid_outputs["P3"])
        cells = layers.Concatenate()([_WEIGHT_OF_EARLIER_STAGE * earlier, cells])
    return _as_photograph(
        keras.Model(whole.input, cells), pictures, imagenet.SCALE, imagenet.OFFSET
    )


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
