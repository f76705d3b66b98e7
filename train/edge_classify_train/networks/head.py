"""The layers that join an embedding with its caption, and give each class a score.

They are a linear classifier, which ridge regression solves exactly. A recipe may add dense layers.
Those only correct it, as from a handful of examples they would learn the backgrounds too.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray
from scipy.special import softmax

from edge_classify.detect.views import CAPTION_CELLS
from edge_classify_train.networks.embedding import Features
from edge_classify_train.networks.emphasis import Emphasis, variance_by_row
from edge_classify_train.networks.ridge import Regression

_CAPTION_WEIGHT = 0.3  # Beside the whole embedding.
_LEAST_CAPTION_SPREAD = 0.17
_SHARPNESS = 5
"""From a regression on 0 and 1 to the logits of a softmax. With more, the scores of a faint sound
would be too small for int8 to tell apart."""


def build_head(
    features: Features, class_count: int, dense_units: Sequence[int], dropout: float
) -> keras.Model:
    """A softmax over the classes. `features` set the centre and scale of its inputs."""
    inputs = [keras.Input(each.shape[1:]) for each in features]
    embedding, caption = (
        layers.Rescaling(scale, (-scale * centre).ravel().tolist())(layers.Flatten()(source))
        for source, centre, scale in zip(inputs, _centres(features), _scales(features), strict=True)
    )

    def dense_with_caption(x: Any, units: int, name: str) -> Any:
        # The same as one layer on the two joined, but in int8 they need not share a scale.
        from_caption = layers.Dense(units, use_bias=False, name=f"{name}_caption")(caption)
        return layers.Add()([layers.Dense(units, name=name)(x), from_caption])

    logits = dense_with_caption(embedding, class_count, "linear")
    if dense_units:
        x = dense_with_caption(layers.Dropout(dropout)(embedding), dense_units[0], "first")
        for units in dense_units[1:]:
            x = layers.Dense(units)(layers.Dropout(dropout)(layers.ReLU()(x)))
        x = layers.Dropout(dropout)(layers.ReLU()(x))
        logits = layers.Add()([logits, layers.Dense(class_count, kernel_initializer="zeros")(x)])
    return keras.Model(inputs, layers.Softmax()(logits), name="head")


def set_linear(head: keras.Model, regression: Regression, emphasis: Emphasis) -> None:
    """Set a head's linear classifier from a regression on `weighted_features`, and freeze it."""
    of_embedding, of_caption = np.split(_SHARPNESS * regression.slopes, [-CAPTION_CELLS])
    of_embedding *= emphasis.repeat(len(of_embedding) // len(emphasis))[:, None]
    intercepts = _SHARPNESS * regression.intercepts
    solution = {"linear": [of_embedding, intercepts], "linear_caption": [of_caption]}
    for name, values in solution.items():
        head.get_layer(name).set_weights(values)
        head.get_layer(name).trainable = False


def left_out_scores(regression: Regression) -> NDArray[np.float32]:
    """Return the scores that a linear head would give each view, had it not learned from it."""
    return np.asarray(softmax(_SHARPNESS * regression.left_out, axis=1))


def weighted_features(features: Features, emphasis: Emphasis | None = None) -> NDArray[np.float32]:
    """Embeddings and captions side by side, centred, and weighted as the head weighs them."""
    sizes = [each[0].size for each in features]
    scales = np.repeat(_scales(features), sizes)
    if emphasis is not None:
        scales[: sizes[0]] *= emphasis.repeat(sizes[0] // len(emphasis))
    joined = np.hstack([each.reshape(len(each), -1) for each in features], dtype=np.float32)
    joined -= np.concatenate(_centres(features), axis=None)
    joined *= scales.astype(np.float32)
    return joined


def _centres(features: Features) -> list[NDArray[np.float32]]:
    return [each.mean(axis=0, dtype=np.float32) for each in features]


def _scales(features: Features) -> tuple[float, float]:
    embedding = float(np.sqrt(variance_by_row(features[0]).sum()))
    caption = float(np.sqrt(features[1].var(axis=0).sum()))
    return 1 / (embedding or 1), _CAPTION_WEIGHT / max(_LEAST_CAPTION_SPREAD, caption)


def with_head(backbone: keras.Model, head: keras.Model) -> keras.Model:
    """One network, from a view to its scores."""
    views = keras.Input(backbone.input_shape[1:])
    caption = layers.Flatten()(views[:, :1, :CAPTION_CELLS])
    return keras.Model(views, head([backbone(views)[:, 0], caption]), name="sonotypes")
