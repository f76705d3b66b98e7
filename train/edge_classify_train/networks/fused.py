"""A quicker way to train a network on a CPU, with the same result."""

from typing import Any

import keras
import tensorflow as tf
from keras import layers


class _FusedNormalisation(layers.Layer):  # type: ignore[misc]
    """Trains a batch normalisation in one kernel. Keras's own makes dozens of passes."""

    def __init__(self, norm: layers.BatchNormalization) -> None:
        super().__init__(name=f"{norm.name}_fused")
        self.norm = norm
        self.built = True

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def call(self, x: Any, training: bool = False) -> Any:
        norm = self.norm
        if not (training and norm.trainable):
            return norm(x, training=False)
        x, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            x, norm.gamma.value, norm.beta.value, epsilon=norm.epsilon
        )
        for moving, now in (norm.moving_mean, mean), (norm.moving_variance, variance):
            moving.assign(norm.momentum * moving + (1 - norm.momentum) * now)
        return x


def fused(network: keras.Model) -> keras.Model:
    """A twin that shares the network's weights, so that training it trains the network."""

    def twin(layer: layers.Layer) -> layers.Layer:
        return _FusedNormalisation(layer) if isinstance(layer, layers.BatchNormalization) else layer

    def call(layer: layers.Layer, *inputs: Any, **options: Any) -> Any:
        return (
            layer(*inputs) if isinstance(layer, _FusedNormalisation) else layer(*inputs, **options)
        )

    return keras.models.clone_model(network, clone_function=twin, call_function=call)
