"""What a network is asked to say about a sample, and how it is marked."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from edge_classify_train.augment.protocol import Sample
from edge_classify_train.augment.scene import Mask
from edge_classify_train.fitting.loop import Batch
from edge_classify_train.networks.catalogue import is_located

_UNKNOWN = -1
_DOUBT = 0.03  # Keeps scores off the ceiling, where int8 could no longer rank them.
_PRESENT_WEIGHT = 2.0
_CELL_WEIGHTS = 0.5, 8.0  # Of cells with the label and without it.
_EPSILON = 1e-6
_WEIGHT_DECAY = 0.05


def compile_network(network: keras.Model) -> None:
    if is_located(network):
        optimizer = keras.optimizers.AdamW(weight_decay=_WEIGHT_DECAY)
        network.compile(optimizer, _located_loss, metrics=[accuracy])
    else:
        network.compile(keras.optimizers.Adam(), "categorical_crossentropy", metrics=["accuracy"])


def as_batch(
    network: keras.Model, labels: Sequence[str], drawn: Sequence[tuple[str | None, Sample]]
) -> Batch:
    """From samples and the labels for which they were drawn."""
    pictures = np.stack([sample.picture for _, sample in drawn])[..., None]
    if is_located(network):
        cells = network.output_shape[1:3]
        return pictures, np.stack([cell_targets(sample, labels, cells) for _, sample in drawn])
    targets = np.zeros((len(drawn), len(labels) + 1), np.float32)
    for target, (label, sample) in zip(targets, drawn, strict=True):
        name = label or next(iter(sample.calls), None)
        target[labels.index(name) if name in labels else -1] = 1
    return pictures, targets


def cell_targets(
    sample: Sample, labels: Sequence[str], cells: Sequence[int]
) -> NDArray[np.float32]:
    """1 where a label's calls show. Unmarked sound beside them may be theirs, so is unknown."""
    targets = np.zeros((*cells, len(labels)), np.float32)
    shown = {label: _any_in_cells(mask, cells) for label, mask in sample.calls.items()}
    if shown:
        unclaimed = _any_in_cells(sample.sounding, cells) & ~np.any(list(shown.values()), axis=0)
        for label in shown.keys() & set(labels):
            targets[..., labels.index(label)] = np.where(shown[label], 1, _UNKNOWN * unclaimed)
    return targets


def _any_in_cells(mask: Mask, cells: Sequence[int]) -> Mask:
    for axis, count in enumerate(cells):
        starts = -(-np.arange(count) * mask.shape[axis] // count)
        mask = np.logical_or.reduceat(mask, starts, axis=axis)
    return mask


def _located_loss(targets: Any, scores: Any) -> Any:
    """Cross-entropy of each label's best cell, which decides, and of all cells, which teach."""
    scores = _EPSILON + (1 - 2 * _EPSILON) * scores
    has, lacks = ops.cast(targets > 0, "float32"), ops.cast(ops.equal(targets, 0), "float32")
    present = ops.max(has, axis=(1, 2))

    def if_true(score: Any) -> Any:
        return -(1 - _DOUBT) * ops.log(score) - _DOUBT * ops.log(1 - score)

    best = ops.max(ops.maximum(scores * has, _EPSILON), axis=(1, 2))
    worst = ops.max(scores, axis=(1, 2))
    window = _PRESENT_WEIGHT * present * if_true(best) - (1 - present) * ops.log(1 - worst)
    missed = ops.sum(has * if_true(scores), (1, 2)) / ops.maximum(ops.sum(has, (1, 2)), 1)
    false = ops.mean(-lacks * ops.log(1 - scores), (1, 2))
    return ops.sum(window + _CELL_WEIGHTS[0] * missed + _CELL_WEIGHTS[1] * false, axis=-1)


def accuracy(targets: Any, scores: Any) -> Any:
    """Whether every label of the window is decided rightly."""
    right = ops.equal(ops.max(targets, (1, 2)) > 0, ops.max(scores, (1, 2)) > 0.5)
    return ops.cast(ops.all(right, axis=-1), "float32")
