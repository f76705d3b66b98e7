"""Power to the picture that a network sees, which no gain or microphone response alters."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_classify.detect.front_end import FrontEnd, Picture, Power

_FLOOR_QUANTILE = 0.15  # Low enough to lie under calls that fill most of the time.
_FLOOR_SAMPLE_COLUMNS = 128
_NEIGHBOUR_BANDS = 8
_DEEPEST_FLOOR = 1e-9  # Of the peak. Below it lie only the residues of filters and rounding.
_SMALLEST_POWER = np.finfo(np.float32).smallest_subnormal


def recorded(power: Power) -> Power:
    """The columns that hold sound."""
    missing = np.isnan(power[:, 0])
    return power[~missing] if np.count_nonzero(missing) else power


def noise_floor(history: Power, front_end: FrontEnd) -> Power:
    """Each band's quiet level in some recorded columns. Steady tones are part of it."""
    return _floor_of(_sample_of(history), len(history), front_end)


def ranked(rows: Power, rank: int) -> Power:
    """Sort each row in place, and return its value of this rank. No value may be negative."""
    rows.view(f"i{rows.itemsize}").sort()  # As integers, they have the same order and sort faster.
    return rows[:, rank]


def _sample_of(history: Power) -> Power:
    stride = max(1, -(-len(history) // _FLOOR_SAMPLE_COLUMNS))
    return history[::stride].copy()


def _floor_of(sample: Power, history_columns: int, front_end: FrontEnd) -> Power:
    floor = ranked(sample.T.copy(), int(_FLOOR_QUANTILE * len(sample)))
    if history_columns < front_end.hop_columns:
        # One call may fill so short a clip, so the bands beside it have to tell the floor.
        around = sliding_window_view(
            np.pad(floor, _NEIGHBOUR_BANDS, "edge"), 2 * _NEIGHBOUR_BANDS + 1
        )
        floor = np.minimum(floor, np.sort(around)[:, _NEIGHBOUR_BANDS])
    return floor


def picture(window: Power, history: Power, front_end: FrontEnd) -> Picture:
    """Draw a window, padded if short. `history` is the recorded columns up to its end."""
    return picture_for_later([window], history, front_end)()


def picture_for_later(
    parts: Sequence[Power], history: Power, front_end: FrontEnd
) -> Callable[[], Picture]:
    """Return a function that draws the window with these parts. `history` may change meanwhile."""
    return partial(_draw, parts, _sample_of(history), len(history), front_end)


def _draw(
    parts: Sequence[Power], sample: Power, history_columns: int, front_end: FrontEnd
) -> Picture:
    result = np.zeros(front_end.shape, np.float32)
    level = np.concatenate(parts, out=result[: sum(map(len, parts))])
    peak = float(np.fmax.reduce(level, axis=None, initial=0))
    if peak == 0:
        return np.zeros_like(result)
    if front_end.level == "peak":
        floor = np.full(front_end.bands, peak * 10 ** (-front_end.range_db / 10), np.float32)
    else:
        floor = np.maximum(_floor_of(sample, history_columns, front_end), peak * _DEEPEST_FLOOR)
    level /= np.maximum(floor, _SMALLEST_POWER)
    ones = _ones(front_end.shape)[: len(level)]
    np.fmax(level, ones, out=level)
    np.log(level, out=level)  # Without AVX-512, the other bases take twice as long.
    level *= np.float32(10 / np.log(10) / front_end.range_db)
    np.minimum(level, ones, out=level)
    return result


@lru_cache(maxsize=1)
def _ones(shape: tuple[int, int]) -> Picture:
    """Comparing with an array is four times as fast as with a number."""
    return np.ones(shape, np.float32)


def picture_at(power: Power, first_column: int, front_end: FrontEnd) -> Picture:
    """Draw the window that starts at any column of a clip, with the clip before it as history."""
    end = first_column + front_end.columns
    history = recorded(power[max(0, end - front_end.floor_columns) : end])
    return picture(power[first_column:end], history, front_end)
