"""The screen: a network a tenth as costly as the slim one, which marks what may be a call."""

from typing import Any

import keras
from keras import layers, ops

_BANDS_AS_CHANNELS = 8  # LiteRT is slow on fewer channels.


def screen_network(shape: tuple[int, int]) -> keras.Model:
    """From a picture to one logit for each of the slim network's cells.

    The first layer sees single columns, as only its slope tells a faint sweep from a rustle.
    """
    columns, bands = shape
    pictures = keras.Input((*shape, 1))
    x = layers.Reshape((columns, bands // _BANDS_AS_CHANNELS, _BANDS_AS_CHANNELS))(pictures)
    x = layers.Conv2D(32, (4, 2), (2, 1), "same")(x)
    x = _activate(layers.MaxPool2D((8, 1), padding="same")(x))
    x = layers.MaxPool2D((1, 2))(_convolve(x, 24, (1, 3)))
    x = _convolve(x, 24, 3)
    # What lasts the whole window is a machine's, and its marks across all bands tell the pitch.
    x = layers.Add()([x, _convolve(ops.mean(x, axis=1, keepdims=True), 24, (1, 7))])
    return keras.Model(pictures, layers.Conv2D(1, 1)(_convolve(x, 16, 1)))


def _convolve(x: Any, filters: int, size: Any) -> Any:
    return _activate(layers.Conv2D(filters, size, padding="same", use_bias=False)(x))


def _activate(x: Any) -> Any:
    return layers.ReLU(6)(layers.BatchNormalization(momentum=0.9)(x))
