"""Float weights in a file, by layer, so that a network with other labels can start from them."""

import zipfile
from collections.abc import Container
from pathlib import Path

import keras
import numpy as np

from edge_classify.atomic import replacing_bytes
from edge_classify.errors import UserError

BUNDLED_WEIGHTS = Path(__file__).with_name("starter.npz")
"""Those from which the bundled int8 model was made."""


def save_weights(network: keras.Model, path: Path) -> None:
    with replacing_bytes(path) as stream:
        named = {each.path: each.numpy() for each in network.weights}
        np.savez_compressed(stream, **named)


def load_weights(network: keras.Model, path: Path, skipped: Container[str] = ()) -> None:
    """Load the weights of every layer except those named in `skipped`."""
    try:
        with np.load(path) as saved:
            for layer in network.layers:
                for weight in [] if layer.name in skipped else layer.weights:
                    weight.assign(saved[weight.path])
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{path} holds no weights for this network ({error}). "
            "Name the .npz file of a fit that had the same network and 'keep_weights: true'."
        ) from error
