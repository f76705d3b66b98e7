"""The slim Conv10: the paper's five blocks of two convolutions, at a Pi's budget."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops

FILTERS = (16, 32, 48, 96, 96)  # Multiples of 16 run fastest, in training and on LiteRT.

PITCH_WAVES = 4
"""This many of the second block's filters, from the first, are marked with the pitch."""
_MIXED = _FEATURES = 64


def _convolve(x: Any, filters: int, name: str, size: Any = 3, **options: Any) -> Any:
    x = layers.Conv2D(filters, size, padding="same", use_bias=False, name=name, **options)(x)
    x = layers.BatchNormalization(momentum=0.9, name=f"{name}_norm")(x)
    return layers.ReLU(6, name=f"{name}_relu")(x)  # Bounded, so that int8 keeps fine steps.


def _add_pitch(x: Any, share_seen: float) -> Any:
    """Mark each band with its height, which a convolution cannot otherwise tell."""
    _, _, bands, filters = x.shape
    height = np.sqrt(share_seen * (np.arange(bands) + 0.5) / bands)
    marks = np.zeros((1, 1, bands, filters), np.float32)
    marks[..., :PITCH_WAVES] = 2 * np.cos(np.pi * np.outer(height, 1 + np.arange(PITCH_WAVES)))
    return ops.add(x, marks)


def slim_features(
    shape: tuple[int, int], filters: Sequence[int], scale: int = 1, share_seen: float = 1
) -> keras.Model:
    """From pictures to the last block's features and the third's.

    They come in square cells, whose side is 16 points times `scale`. They cover `share_seen` of the
    bands, from the lowest.
    """
    pictures = keras.Input((*shape, 1))
    x = pictures if share_seen == 1 else pictures[:, :, : round(share_seen * shape[1])]
    x = _convolve(x, filters[0] // 2, "block1_conv1", 3 * scale, strides=2 * scale)
    x = _convolve(x, filters[0], "block1_conv2", strides=2)
    x = _convolve(x, filters[1], "block2_conv1")
    x = _convolve(x, filters[1], "block2_conv2")
    x = _add_pitch(layers.MaxPool2D(padding="same")(x), share_seen)
    x = _convolve(x, filters[2], "block3_conv1")
    x = _convolve(x, filters[2], "block3_conv2")
    middle = layers.MaxPool2D(padding="same")(x)
    x = _convolve(middle, filters[3], "block4_conv1")
    detail = _convolve(x, filters[3], "block4_conv2")
    # The last block sees the rhythm of the whole window, and hands it back to every cell.
    x = layers.MaxPool2D((2, 1), padding="same")(detail)
    x = _convolve(x, filters[4], "block5_conv1")
    x = _convolve(x, filters[3], "block5_conv2")
    rhythm = layers.MaxPool2D((x.shape[1], 1))(x)
    return keras.Model(pictures, [layers.Add()([detail, rhythm]), middle], name="slim_features")


def slim_conv10(
    shape: tuple[int, int], label_count: int, width: float = 1, *, features: bool = False
) -> keras.Model:
    """Build the slim network with `width` times its usual filters."""
    filters = [max(8, 8 * round(width * count / 8)) for count in FILTERS]
    return with_scores(slim_features(shape, filters), label_count, features=features)


def with_scores(body: keras.Model, label_count: int, *, features: bool = False) -> keras.Model:
    """Add a score for each label in each cell and, if asked, features for naming species."""
    cells = layers.Concatenate()(body.outputs)
    # The mean over time tells a sound that never pauses, as a machine's, from a call like it.
    # XNNPACK has a mean in int8, and no average pooling.
    steady = _convolve(ops.mean(cells, axis=1, keepdims=True), 32, "steady", (1, 3))
    steady = layers.Conv2D(_MIXED, (1, 7), padding="same", name="steady_across")(steady)
    x = layers.Add()([layers.Conv2D(_MIXED, 1, name="mix")(cells), steady])
    x = _convolve(layers.ReLU(6)(x), _MIXED, "decide", 1)
    unlikely = keras.initializers.Constant(-1.5)
    x = layers.Conv2D(label_count, 1, bias_initializer=unlikely, name="logits")(x)
    outputs = scores = layers.Activation("sigmoid")(x)
    if features:
        outputs = [scores, layers.Conv2D(_FEATURES, 1, name="features")(cells)]
    return keras.Model(body.input, outputs, name="slim_conv10")
