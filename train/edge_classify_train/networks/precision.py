"""Half precision while a network trains. Its weights, and so its export, stay float32."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import keras
from keras import layers

_CPU_INFO = Path("/proc/cpuinfo")


def bfloat16_is_fast() -> bool:
    """Tell whether the processor computes in bfloat16. Others train about 12 times slower in it."""
    flags = _CPU_INFO.read_text().split() if _CPU_INFO.exists() else []
    return "avx512_bf16" in flags or "amx_bf16" in flags


def fastest_precision(network: keras.Model, *, bfloat16: bool) -> AbstractContextManager[None]:
    """Train in bfloat16 if that is allowed and the processor is made for it."""
    return convolving_in_bfloat16(network) if bfloat16 and bfloat16_is_fast() else nullcontext()


@contextmanager
def convolving_in_bfloat16(network: keras.Model) -> Iterator[None]:
    halved = list(_convolving_layers(network))
    for layer in halved:
        layer.dtype_policy = "mixed_bfloat16"
    try:
        yield
    finally:
        for layer in halved:
            layer.dtype_policy = "float32"


def _convolving_layers(network: keras.Model) -> Iterator[layers.Layer]:
    """With those between them, so that values are not converted back and forth."""
    for layer in network.layers:
        if isinstance(layer, keras.Model):
            yield from _convolving_layers(layer)
        elif isinstance(layer, layers.Conv2D | layers.MaxPool2D | layers.Dropout):
            yield layer
