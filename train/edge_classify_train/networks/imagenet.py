"""ResNet50 with ImageNet's weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import keras
import numpy as np

from edge_classify.errors import UserError, require_extra

PRESET = "hf://timm/resnet50.a1_in1k"
SCALE = 1 / np.array([0.229, 0.224, 0.225])
OFFSET = -SCALE * np.array([0.485, 0.456, 0.406])
"""They standardise red, green and blue from 0 to 1, as the network expects."""
_DOWNLOAD_THEM = "Connect to the internet once, or name a copy of them in the recipe."


def pretrained_resnet50(weights: Path | None = None, load_weights: bool = True) -> keras.Model:
    """The keras-hub backbone, from the hub or from a folder that holds a copy of the preset."""
    require_extra("train", "keras_hub")
    import keras_hub

    preset = str(weights.parent if weights.is_file() else weights) if weights else PRESET
    with loading_weights_from(preset):
        return keras_hub.models.Backbone.from_preset(preset, load_weights=load_weights)


@contextmanager
def loading_weights_from(source: object, remedy: str = _DOWNLOAD_THEM) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each step of a download fails with an exception of its own.
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"{source}: the pretrained weights could not be loaded ({cause}). {remedy}"
        ) from error
