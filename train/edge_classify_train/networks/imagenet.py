"""ResNet50 as ImageNet taught it."""

from pathlib import Path

import keras
import numpy as np

from edge_classify.errors import UserError, require_extra

PRESET = "hf://timm/resnet50.a1_in1k"
MEAN = np.array([0.485, 0.456, 0.406])
DEVIATION = np.array([0.229, 0.224, 0.225])
"""Of red, green and blue from 0 to 1, which the network expects to be standardised."""


def pretrained_resnet50(weights: Path | None = None, load_weights: bool = True) -> keras.Model:
    """The keras-hub backbone, from the hub or from a folder that holds a copy of the preset."""
    require_extra("train", "keras_hub")
    import keras_hub

    preset = str(weights.parent if weights.is_file() else weights) if weights else PRESET
    try:
        return keras_hub.models.Backbone.from_preset(preset, load_weights=load_weights)
    except Exception as error:  # Each step of a download fails with an exception of its own.
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"{preset}: ResNet50's ImageNet weights could not be loaded ({cause}). "
            "Connect to the internet once, or name a folder with a copy of them in the recipe."
        ) from error
