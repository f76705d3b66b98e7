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
_WEIGHT_OF_EARLIER_STAGE = {"resnet50": 2.8, "slim": 2}  # It then varies as much as the later.


def build_cells(
    name: BackboneName,
    shape: tuple[int, int],
    *,
    transfer: bool = True,
    weights: Path | None = None,
    with_earlier_stage: bool = False,
) -> keras.Model:
    """From views to features by time and band.

    An earlier stage sees less of the picture at once, and so tells pitch better. VGG-19 has none.
    """
    if weights and not weights.exists():
        raise UserError(f"{weights} does not exist. Correct 'weights' in the recipe.")
    pictures = keras.Input((*shape, 1))
    if name == "vgg19":
        return keras.Model(pictures, _vgg19(pictures, transfer, weights))
    build = _resnet50 if name == "resnet50" else _slim
    return keras.Model(pictures, build(pictures, transfer, weights, with_earlier_stage))


def build_backbone(
    name: BackboneName, front_end: FrontEnd, *, transfer: bool = True, weights: Path | None = None
) -> keras.Model:
    """Build the network that describes a view, in one column of rows of frequency.

    A box has one row, of each feature's mean, as its caption states its pitch. A whole window
    keeps its pitch in several. Each has each feature's mean over time plus its highest moment,
    which shows a brief call.
    """
    is_window = front_end.view != "boxes"
    cells = build_cells(
        name, front_end.shape, transfer=transfer, weights=weights, with_earlier_stage=is_window
    )
    if not is_window:
        mean = layers.GlobalAvgPool2D(keepdims=True)(cells.output)
        return keras.Model(cells.input, mean, name=name)
    highest = layers.MaxPool2D((cells.output.shape[1], 1))(cells.output)
    by_row = ops.mean(cells.output, axis=1, keepdims=True) + highest
    of_all_rows = _WEIGHT_OF_ALL_ROWS * ops.mean(by_row, axis=2, keepdims=True)
    return keras.Model(cells.input, by_row + of_all_rows, name=name)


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
    """Build ResNet50 without its last stage, which responds to objects rather than to textures."""
    whole = imagenet.pretrained_resnet50(weights, load_weights=transfer)
    cells = whole.pyramid_outputs["P4"]
    if with_earlier_stage:
        earlier = layers.AvgPool2D(2, padding="same")(whole.pyramid_outputs["P3"])
        cells = layers.Concatenate()([_WEIGHT_OF_EARLIER_STAGE["resnet50"] * earlier, cells])
    return _as_photograph(
        keras.Model(whole.input, cells), pictures, imagenet.SCALE, imagenet.OFFSET
    )


def _vgg19(pictures: Any, transfer: bool, weights: Path | None) -> Any:
    source = str(weights or "imagenet") if transfer else None
    with imagenet.loading_weights_from(weights or "vgg19"):
        stages = keras.applications.VGG19(include_top=False, weights=source)
    mean = np.array([103.939, 116.779, 123.68])
    return _as_photograph(stages, pictures, np.full(3, 255), -mean)


def _slim(pictures: Any, transfer: bool, weights: Path | None, with_earlier_stage: bool) -> Any:
    """Build the slim network. Beside its second block, its fourth serves better than its last."""
    body = slim_features(pictures.shape[1:3], _SLIM_FILTERS, scale=2)
    features = body(pictures)[0]
    cells = layers.Conv2D(SLIM_WIDTH, 1)(layers.Conv2D(256, 1, activation="relu6")(features))
    if transfer:
        source = weights or SLIM_WEIGHTS
        remedy = "Remove 'weights' from the recipe, or pretrain them again with this version."
        with imagenet.loading_weights_from(source, remedy), np.load(source) as saved:
            keras.Model(pictures, cells).set_weights(list(saved.values()))
    if not with_earlier_stage:
        return cells
    earlier, later = (body.get_layer(f"block{number}_conv2_relu").output for number in (2, 4))
    earlier = layers.AvgPool2D((1, 2), padding="same")(earlier)
    for axis in 1, 2:  # Repeat the later cells, to lie beside the earlier ones.
        finer, coarser = earlier.shape[axis], later.shape[axis]
        later = ops.take(later, np.arange(finer, dtype=np.int32) * coarser // finer, axis=axis)
    joined = layers.Concatenate()([_WEIGHT_OF_EARLIER_STAGE["slim"] * earlier, later])
    return keras.Model(body.input, joined)(pictures)
