"""A small copy of the slim network, which gives nearly its scores for the lower bands.

Each layer keeps the filters from which the others are best inferred. Started so, the copy learns
to imitate the network several times faster than from random weights.
"""

from typing import Any

import keras
import numpy as np
import scipy.linalg
from keras import layers
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.screen import COPIED_ROWS
from edge_classify_train.networks.slim import PITCH_WAVES, slim_features, with_scores

Floats = NDArray[np.float32]

_MOST_FILTERS = (16, 16, 24, 32, 32)  # With fewer in the first block, it loses faint calls.
_ADDED_TO = {"block5_conv2": "block4_conv2"}  # Two layers that are added keep the same filters.
_MARKED_WITH_PITCH = "block2_conv2"
_PLACES = 60_000
_RIDGE = 1e-3


def small_copy(network: keras.Model, pictures: Floats, rng: Generator) -> keras.Model:
    """Return a copy that gives the logits of a slim network's scores. It suits these pictures."""
    filters = [
        min(most, network.get_layer(f"block{block}_conv2").filters)
        for block, most in enumerate(_MOST_FILTERS, 1)
    ]
    _, _, rows, label_count = network.get_layer("logits").output.shape
    body = slim_features(network.input_shape[1:3], filters, share_seen=COPIED_ROWS / rows)
    narrow = with_scores(body, label_count)
    logits = keras.Model(narrow.input, narrow.get_layer("logits").output)
    copy = _without_batch_norm(logits)
    kept: dict[str, NDArray[np.intp]] = {}
    for layer in copy.layers:
        if isinstance(layer, layers.Conv2D):
            wanted = _values_of(_before_activation(network, layer.name), network, pictures)
            wanted = wanted[:, :, : layer.output.shape[2]].reshape(-1, wanted.shape[-1])
            places = _telling_places(wanted, rng)
            own = kept.get(_ADDED_TO.get(layer.name, ""))
            kept[layer.name] = own = _best_filters(layer, wanted[places]) if own is None else own
            seen = _patches(layer, _values_of(layer.input, copy, pictures), places)
            _regress(layer, seen, wanted[places][:, own])
    return copy


def _without_batch_norm(network: keras.Model) -> keras.Model:
    """Make each convolution, its normalisation and its bound one layer, which trains faster."""

    def joined(layer: layers.Layer) -> layers.Layer:
        settings = layer.get_config()
        if isinstance(layer, layers.Conv2D) and not layer.use_bias:
            settings |= {"use_bias": True, "activation": "relu6"}
        return layer.from_config(settings)

    def call(layer: layers.Layer, *inputs: Any, **options: Any) -> Any:
        return inputs[0] if layer.name.endswith(("_norm", "_relu")) else layer(*inputs, **options)

    return keras.models.clone_model(network, clone_function=joined, call_function=call)


def _before_activation(network: keras.Model, name: str) -> Any:
    by_name = {layer.name: layer for layer in network.layers}
    return by_name.get(f"{name}_norm", by_name[name]).output


def _values_of(tensor: Any, network: keras.Model, pictures: Floats) -> Floats:
    return np.asarray(keras.Model(network.input, tensor)(pictures[..., None]))


def _telling_places(values: Floats, rng: Generator) -> NDArray[np.intp]:
    """Draw places in the pictures, more often where a sound is than where there is only noise."""
    unusual = np.square(values - values.mean(axis=0)).sum(axis=1, dtype=np.float64) + 1e-9
    return rng.choice(len(values), _PLACES, p=unusual / unusual.sum())


def _best_filters(layer: layers.Conv2D, values: Floats) -> NDArray[np.intp]:
    """Choose filters one by one, each for how much it tells of what the earlier ones left out."""
    chosen = [*range(PITCH_WAVES)] if layer.name == _MARKED_WITH_PITCH else []
    untold = np.cov(values.clip(0, 6).T) + 1e-6 * np.eye(values.shape[1])
    for count in range(layer.filters):
        if count == len(chosen):
            told = np.square(untold).sum(axis=0) / (untold.diagonal() + 1e-9)
            told[chosen] = -1
            chosen.append(int(told.argmax()))
        own = untold[chosen[count]]
        untold = untold - np.outer(own, own) / own[chosen[count]]
    return np.sort(chosen)


def _patches(layer: layers.Conv2D, inputs: Floats, places: NDArray[np.intp]) -> Floats:
    """Return what a convolution's kernel covers at each of these places in its output."""
    sides = layer.output.shape[1:3]
    margins = (np.array(sides) - 1) * layer.strides + layer.kernel_size - inputs.shape[1:3]
    padded = np.pad(inputs, [(0, 0), *((each // 2, each - each // 2) for each in margins), (0, 0)])
    picture, time, band = np.unravel_index(places, (len(inputs), *sides))
    covered = sliding_window_view(padded, layer.kernel_size, axis=(1, 2))
    chosen: Floats = covered[picture, time * layer.strides[0], band * layer.strides[1]]
    return np.moveaxis(chosen, 1, 3).reshape(len(places), -1)


def _regress(layer: layers.Conv2D, seen: Floats, wanted: Floats) -> None:
    """Set the weights that come nearest to the wanted values, from what the layer now sees."""
    centred = seen - seen.mean(axis=0, dtype=np.float64)
    products = centred.T @ centred
    products += np.eye(len(products)) * (_RIDGE * products.diagonal().mean() + 1e-9)
    kernel = scipy.linalg.solve(products, centred.T @ wanted, assume_a="pos")
    bias = wanted.mean(axis=0) - seen.mean(axis=0) @ kernel
    layer.set_weights([kernel.reshape(layer.kernel.shape), bias])
