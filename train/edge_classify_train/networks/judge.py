"""The second look's network: a few convolutions on each set of views, and one decision."""

from typing import Any

import keras
from keras import layers

from edge_classify.detect.context import VIEWS_SHAPE


def judge_network() -> keras.Model:
    """From the views of a call to its logits as a small mammal's and as a bat's."""
    views = keras.Input(VIEWS_SHAPE)
    sets = []
    for number in range(VIEWS_SHAPE[0]):
        x = _convolve(views[:, number], 16, 4, strides=2)
        x = _convolve(x, 32, strides=2)
        if number == 0:  # The call's own shape tells most.
            x = _convolve(x, 32)
        sets.append(_convolve(x, 32, strides=2))
    # The call is in the middle of every view, so the last layers may tell places apart.
    x = _convolve(layers.Concatenate()(sets), 64, strides=2)
    x = _convolve(layers.Dropout(0.1)(x), 96, x.shape[1:3], padding="valid")
    return keras.Model(views, layers.Flatten()(layers.Conv2D(2, 1, name="logits")(x)), name="judge")


def _convolve(x: Any, filters: int, size: Any = 3, strides: int = 1, padding: str = "same") -> Any:
    x = layers.Conv2D(filters, size, strides, padding, use_bias=False)(x)
    return layers.ReLU(6)(layers.BatchNormalization(momentum=0.9)(x))
