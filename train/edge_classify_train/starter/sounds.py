"""Sounds lifted off their own backgrounds, ready to be laid onto others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.detect.picture import noise_floor, recorded
from edge_classify_train.data.library import Call

Mask = NDArray[np.bool_]

MEAN_OVER_FLOOR = 1.8
"""How far the mean of plain noise lies above the quantile that is its floor."""

_LOWEST_CALL_HZ = 15_000
_CALL_OVER_NOISE = 8
_CALL_UNDER_PEAK = 1e-3
_CALL_OVER_SURROUNDINGS = 6


@dataclass(frozen=True, slots=True)
class Sound:
    label: str
    power: Power
    """Without its background, in units of that background where it had one."""
    calls: Mask | None = None
    """Which of the power is the labelled animal. None: all of it."""
    as_recorded: Power | None = None
    """With its background, flattened to a mean of 1."""

    @property
    def busy_columns(self) -> NDArray[np.intp]:
        """The columns that hold a call or, for other sound, its louder moments."""
        if self.calls is not None:
            return np.flatnonzero(self.calls.any(axis=1))
        loudness = self.power.max(axis=1)
        return np.flatnonzero(loudness >= 0.03 * loudness.max())


def lifted(label: str, power: Power, table: Sequence[Call], front_end: FrontEnd) -> Sound:
    """Part a real recording from its steady background, and find the calls in what is left."""
    allowed = _allowed(power, table, front_end)[~np.isnan(power[:, 0])]
    power = recorded(power)
    floor = np.maximum(noise_floor(power, front_end), power.max() * 1e-9)
    level = power / (MEAN_OVER_FLOOR * floor)
    stands_out = (ndimage.uniform_filter(level, 3) > 2) | (level > 5)
    above = np.maximum(level - 1, 0) * stands_out
    calls = None
    if label in ("small_mammal", "bat"):
        calls = _find_calls(label, level, allowed, front_end)
    elif label == "insect":
        calls = (level > _CALL_OVER_NOISE / 2) & stands_out & allowed
    return Sound(label, above, calls, level)


def _find_calls(label: str, level: Power, allowed: Mask, front_end: FrontEnd) -> Mask:
    """Calls are narrow in frequency or, for bats, in time. Rustling and handling are neither."""
    beside = ndimage.median_filter(level, size=(1, 15))
    if label == "bat":
        beside = np.minimum(beside, ndimage.percentile_filter(level, 35, size=(15, 1)))
    calls: Mask = (level > _CALL_OVER_NOISE) & (level > _CALL_OVER_SURROUNDINGS * beside)
    calls &= allowed & (front_end.band_edges_hz[1:] > _LOWEST_CALL_HZ)
    return calls & (level > _CALL_UNDER_PEAK * float(level.max(where=calls, initial=0)))


def _allowed(power: Power, table: Sequence[Call], front_end: FrontEnd) -> Mask:
    """Where the call table, if there is one, puts a call."""
    allowed = np.full(power.shape, not table)
    for call in table:
        first, last = (int(at_s / front_end.column_s) for at_s in (call.start_s, call.end_s))
        low, high = np.searchsorted(
            front_end.band_edges_hz, [call.low_hz or 0, call.high_hz or front_end.high_hz]
        )
        allowed[max(0, first - 1) : last + 2, max(0, low - 2) : high + 1] = True
    return allowed
