"""What the network is held to: each cell, and each window's best cell, which makes the event."""

from typing import Any

from keras import ops

from edge_classify_train.starter.scenes import ABSENT, PRESENT

_CELL_WEIGHT = 12
_FALSE_ALARM_WEIGHT = 3
_FAR = 1e4


def located_loss(targets: Any, logits: Any) -> Any:
    """Both are by scene, time, frequency and label. Unsure cells count for nothing."""
    present = ops.cast(ops.equal(targets, PRESENT), "float32")
    absent = ops.cast(ops.equal(targets, ABSENT), "float32")
    cells = present * ops.softplus(-logits) + absent * ops.softplus(logits)

    has_call = ops.max(present, axis=(1, 2))
    best_call = ops.max(logits - _FAR * (1 - present), axis=(1, 2))
    worst_alarm = ops.max(logits - _FAR * (1 - absent), axis=(1, 2))
    misses = has_call * ops.softplus(-best_call)
    alarms = (1 - has_call) * ops.softplus(worst_alarm)
    return ops.mean(
        _CELL_WEIGHT * ops.mean(cells, axis=(1, 2)) + misses + _FALSE_ALARM_WEIGHT * alarms, axis=-1
    )
