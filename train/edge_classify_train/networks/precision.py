"""Half precision while a network trains. Its weights, and so its export, stay float32."""

from collections.abc import Iterator
from contextlib import contextmanager

import keras
from keras import layers


@contextmanager
def convolving_in_bfloat16(network: keras.Model) -> Iterator[None]:
    kinds = layers.Conv2D, layers.MaxPool2D, layers.Dropout
    halved = [layer for layer in network.layers if isinstance(layer, kinds)]
    for layer in halved:
        layer.dtype_policy = "mixed_bfloat16"
    try:
        yield
    finally:
        for layer in halved:
            layer.dtype_policy = "float32"
