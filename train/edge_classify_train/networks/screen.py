"""The screen's marker: it marks what may be a call, at a tenth of the slim network's cost."""

from typing import Any

import keras
from keras import layers, ops

_BANDS_AS_CHANNELS = 8  # LiteRT is slow on fewer channels.


def marker_networks(shape: tuple[int, int], label_count: int) -> tuple[keras.Model, keras.Model]:
    """Return the marker as it is trained, and as it is converted. The two share their weights.

    For each of the slim network's cells, the first gives a mark's logit and each label's, and the
    second gives the mark. Their first layer sees single columns, as only its slope tells a faint
    sweep from a rustle.
    """
    columns, bands = shape
    pictures = keras.Input((*shape, 1))
    x = layers.Reshape((columns, bands // _BANDS_AS_CHANNELS, _BANDS_AS_CHANNELS))(pictures)
    x = layers.Conv2D(16, (4, 2), (2, 1), "same")(x)
    pool = layers.MaxPool2D((8, 1), padding="same")
    norm, bound = layers.BatchNormalization(momentum=0.9, scale=False), layers.ReLU(6)
    # Both orders give the same values. Pooling first trains faster. Pooling last makes the bound
    # part of the convolution, whose int8 steps are then fine enough for faint sounds.
    pooled_first, pooled_last = bound(norm(pool(x))), pool(bound(norm(x)))
    later = _later_layers(pooled_first.shape[1:], label_count)
    marks, _ = later(pooled_last)
    return keras.Model(pictures, later(pooled_first)), keras.Model(pictures, ops.sigmoid(marks))


def _later_layers(shape: tuple[int, ...], label_count: int) -> keras.Model:
    pooled = keras.Input(shape)
    x = layers.MaxPool2D((1, 2))(_convolve(pooled, (1, 3)))
    x = _convolve(x, 3)
    # What lasts the whole window is a machine's, and its marks across all bands tell the pitch.
    x = layers.Add()([x, _convolve(ops.mean(x, axis=1, keepdims=True), (1, 7))])
    x = _convolve(x, 1)
    unlikely = keras.initializers.Constant(-2)
    outputs = [layers.Conv2D(count, 1, bias_initializer=unlikely)(x) for count in (1, label_count)]
    return keras.Model(pooled, outputs)


def _convolve(x: Any, size: Any) -> Any:
    x = layers.Conv2D(24, size, padding="same", use_bias=False)(x)
    return layers.ReLU(6)(layers.BatchNormalization(momentum=0.9)(x))
