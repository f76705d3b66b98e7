"""The losses of a network that scores each cell of a window."""

from collections.abc import Callable
from typing import Any

from keras import ops

from edge_classify_train.dataset.targets import ABSENT, NO_SPECIES, PRESENT

SHARPNESS = 2.5
"""The loss multiplies the logits by this. The network's own logits therefore stay small, and clear
calls score well below 1, where int8 can still rank them."""

_CELL_WEIGHT = 12
_FAR = 1e4
_SPECIES_TEMPERATURE = 0.1
_TEACHER_TEMPERATURE = 1.5

Loss = Callable[[Any, Any], Any]


def located_loss(false_alarm_weight: float, confusion_weight: float) -> Loss:
    """Cross-entropy of each label's best cell, which makes the event, and of every sure cell.

    Beside a miss, a wrong label costs `confusion_weight` in a window that holds another label's
    call, and `false_alarm_weight` in one that holds none.
    """

    def loss(targets: Any, logits: Any) -> Any:
        logits = SHARPNESS * logits
        present = ops.cast(ops.equal(targets, PRESENT), "float32")
        absent = ops.cast(ops.equal(targets, ABSENT), "float32")
        cells = ops.mean(present * ops.softplus(-logits) + absent * ops.softplus(logits), (1, 2))
        has_call = ops.max(present, axis=(1, 2))
        best_call = ops.max(logits - _FAR * (1 - present), axis=(1, 2))
        worst_alarm = ops.max(logits - _FAR * (1 - absent), axis=(1, 2))
        misses = has_call * ops.softplus(-best_call)
        alarms = (1 - has_call) * ops.softplus(worst_alarm)
        any_call = ops.max(has_call, axis=-1, keepdims=True)
        weight = any_call * confusion_weight + (1 - any_call) * false_alarm_weight
        return ops.sum(_CELL_WEIGHT * cells + misses + weight * alarms, axis=-1)

    return loss


def with_teacher(loss: Loss) -> Loss:
    """For a network's logits followed by a wider one's. Both learn, and the first also imitates."""

    def imitation(wanted: Any, logits: Any) -> Any:
        softness = SHARPNESS / _TEACHER_TEMPERATURE
        chances = ops.sigmoid(softness * ops.stop_gradient(wanted))
        errors = ops.binary_crossentropy(chances, softness * logits, from_logits=True)
        return _TEACHER_TEMPERATURE * (errors - ops.binary_crossentropy(chances, chances))

    def of_both(targets: Any, logits: Any) -> Any:
        own, wide = ops.split(logits, 2, axis=-1)
        cells = ops.mean(imitation(wide, own), (1, 2))
        best = imitation(ops.max(wide, (1, 2)), ops.max(own, (1, 2)))
        imitated = ops.sum(_CELL_WEIGHT * cells + best, axis=-1)
        return loss(targets, wide) + (loss(targets, own) + imitated) / 2

    return of_both


def accuracy(targets: Any, logits: Any) -> Any:
    """Whether every label of the window is decided rightly."""
    right = ops.equal(ops.max(targets, (1, 2)) > 0, ops.max(logits, (1, 2)) > 0)
    return ops.cast(ops.all(right, axis=-1), "float32")


def species_loss(species: Any, features: Any) -> Any:
    """Draws the mean features of one species' calls together, and away from the batch's others."""
    cells = ops.cast(ops.not_equal(species, NO_SPECIES), "float32")
    numbers, known = ops.max(species, axis=(1, 2)), ops.max(cells, axis=(1, 2))
    means = ops.sum(features * ops.expand_dims(cells, -1), axis=(1, 2))
    means = means * ops.rsqrt(ops.sum(means * means, axis=-1, keepdims=True) + 1e-6)
    others = ops.outer(known, known) * (1 - ops.eye(ops.shape(known)[0]))
    same = others * ops.cast(ops.equal(numbers[:, None], numbers[None, :]), "float32")
    likeness = ops.matmul(means, ops.transpose(means)) / _SPECIES_TEMPERATURE
    chances = ops.log_softmax(likeness - _FAR * (1 - others))
    return -ops.sum(same * chances, axis=-1) / ops.maximum(ops.sum(same, axis=-1), 1)
