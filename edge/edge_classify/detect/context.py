"""The numbers from which the second look judges a call: its shape, and the seconds around it.

A model file refers to these numbers, and to those of ridges.py, by name. So what a name means
must never change: give a changed measure a new name.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_classify.detect.features import unit_length
from edge_classify.detect.network import Network, ScoredWindow
from edge_classify.detect.ridges import (
    AUDIBLE_BANDS,
    CELL,
    CLEAR_DB,
    FRONT_END,
    SECOND,
    Levels,
    Measures,
    Ridge,
    follow,
    overtones,
    shape,
)
from edge_classify.detect.windows import Window

GROUPS = "small_mammal", "bat", "insect"
"""The labels that the network must give, in this order."""
WINDOWS_BEFORE, WINDOWS_AFTER = 5, 4
LEAST_COUNTED_SCORE = 0.2
"""A lower score counts as 0, and its cell's features are not used. So a window without any call
gives the same measures whether or not the network has scored it."""

Cell = tuple[int, int]
"""A time and a row of frequency in a window's map of scores."""

_LONGEST_TEMPLATE = 48  # Columns.


class _Cells:
    """The cells of all the windows in one list, by time and then by row of frequency."""

    def __init__(self, around: Sequence[ScoredWindow], origin: int) -> None:
        counts = [-(-each.window.columns // CELL) for each in around]
        parts = list(zip(around, counts, strict=True))
        self.middles = np.concatenate(
            [x.window.first_column - origin + CELL * np.arange(n) + CELL // 2 for x, n in parts]
        )
        scores = np.concatenate([each.scores[:count] for each, count in parts])
        self.scores = scores * (scores >= LEAST_COUNTED_SCORE)
        self.features = unit_length(np.concatenate([x.features[:count] for x, count in parts]))


def around(own: ScoredWindow, windows: Iterable[ScoredWindow]) -> list[ScoredWindow]:
    """Pick the windows that the second look sees when it judges one of them."""
    first, hop = own.window.first_column, FRONT_END.hop_columns
    reach = range(first - WINDOWS_BEFORE * hop, first + WINDOWS_AFTER * hop + 1)
    return [each for each in windows if each.window.first_column in reach]


class Context:
    """A window amid its neighbours. `around` is in order, and includes `own`."""

    def __init__(self, own: ScoredWindow, around: Sequence[ScoredWindow]) -> None:
        self._own, self._origin = own, around[0].window.first_column
        last = around[-1].window
        columns = last.first_column + last.columns - self._origin
        self._level = np.zeros((columns, FRONT_END.bands), np.float32)
        for window in (each.window for each in (*around, own)):
            first = window.first_column - self._origin
            self._level[first : first + window.columns] = window.picture[: window.columns]
        self._level *= FRONT_END.range_db
        self._by_band = self._level.T.copy()
        self._is_recorded = np.asarray(self._level.any(axis=1))
        self._cells = _Cells(around, self._origin)

    @property
    def recorded_s(self) -> float:
        """The length of the sound, less the time that a triggered recorder skipped."""
        return np.count_nonzero(self._is_recorded) / SECOND

    def measure(self, cell: Cell) -> Measures:
        """Measure the sound in one cell of the window."""
        own, level, cells, (time, row) = self._own, self._level, self._cells, cell
        column = own.window.first_column - self._origin + CELL * time
        call = follow(level, column, CELL * row)
        measures = {
            **shape(level, call),
            **overtones(level, call),
            **_surroundings(self._by_band, self._is_recorded, call),
            **_repeats(level, call, cells, row),
            **_scores(own, cells, call, column + CELL // 2, time, row),
        }
        return {name: float(value) for name, value in measures.items()}


def measure_names(network: Network) -> list[str]:
    empty = ScoredWindow.of(Window(0, CELL, np.zeros(FRONT_END.shape, np.float32).copy), network)
    return list(Context(empty, [empty]).measure((0, 0)))


def _surroundings(by_band: Levels, is_recorded: NDArray[np.bool_], call: Ridge) -> Measures:
    """Measure the other sounds at the call's pitch, in its bands, in ultrasound and below that."""
    columns, peak = np.arange(len(is_recorded)), float(call.levels.max())
    away = np.maximum(call.first - columns, columns + 1 - call.end)
    is_other = (away > 2) & is_recorded
    pitch = int(call.bands[call.levels.argmax()])
    found: Measures = {}
    for name, bands in {
        "pitch": slice(max(0, pitch - 1), pitch + 2),
        "band": call.span,
        "ultrasound": slice(18, None),
        "audible": slice(1, AUDIBLE_BANDS),
    }.items():
        loudest = by_band[bands].max(axis=0) * is_other
        for reach, within in ("near", away <= SECOND // 4), ("far", away > SECOND // 4):
            heard = loudest[is_other & within]
            found[f"{name}_{reach}_db"] = heard.max(initial=0) - peak
            found[f"{name}_{reach}_busy"] = np.sqrt((heard > CLEAR_DB).sum() / (len(heard) + 5))
        if name in ("pitch", "audible"):
            found[f"{name}_median_db"] = np.median(loudest[is_other]) if is_other.any() else 6
            continue
        is_loud = loudest > max(CLEAR_DB + 2, min(peak, loudest.max()) - 18)
        firsts, ends = (
            np.flatnonzero(np.diff(is_loud, prepend=False, append=False)).reshape(-1, 2).T
        )
        length = np.median(ends - firsts) if len(firsts) else len(call.bands)
        intervals = np.log(np.diff(firsts)) if len(firsts) > 2 else np.array([4.0, 7.0])
        interval = np.median(intervals)
        found |= {
            f"{name}_sounds": np.log1p(len(firsts)),
            f"{name}_length_ratio": np.log(len(call.bands) / length),
            f"{name}_longest_ratio": np.log(len(call.bands) / (ends - firsts).max(initial=1)),
            f"{name}_interval": interval,
            f"{name}_unevenness": np.sqrt(np.median(np.abs(intervals - interval))),
            f"{name}_gap_before": np.log(away[is_loud & (columns < call.first)].min(initial=600)),
            f"{name}_gap_after": np.log(away[is_loud & (columns >= call.end)].min(initial=600)),
        }
    # A bat's calls have one pitch at which they are strongest. A rodent's need not share it.
    spectrum = (np.maximum(by_band - CLEAR_DB, 0) @ is_other.astype(np.float32))[12:]
    commonest = 12 + int(spectrum.argmax())
    return found | {
        "pitch_over_commonest": np.log((pitch + 1) / (commonest + 1)) * (spectrum.max() > 20),
        "share_at_pitch": spectrum[max(0, pitch - 13) : max(1, pitch - 10)].max()
        / (spectrum.max() + 20),
    }


def _repeats(level: Levels, call: Ridge, cells: _Cells, row: int) -> Measures:
    """Find the sounds that are most like the call, and what the network took them for."""
    middle = call.first + int(call.levels.argmax())
    first = max(call.first - 2, middle - _LONGEST_TEMPLATE // 2, 0)
    end = min(call.end + 2, first + _LONGEST_TEMPLATE, len(level))
    span = slice(max(0, call.span.start - 4), call.span.stop + 4)
    sound = np.maximum(level[:, span] - 9, 0)
    template = sound[first:end] - sound[first:end].mean()
    length, norm = len(template), np.linalg.norm(template) + 1e-3
    box = np.ones(length, np.float32)
    sums, squares = (np.convolve(x.sum(axis=1), box, "valid") for x in (sound, sound**2))
    spread = np.sqrt(np.maximum(squares - sums**2 / template.size, 0) + 4)
    shifted = []
    for shift in 0, -1, 1, -2, 2:
        products = sliding_window_view(sound @ np.roll(template, shift, axis=1).T, length, axis=0)
        shifted.append(np.einsum("tkk->t", products) / (norm * spread))
    exact, likeness = shifted[0], np.max(shifted, axis=0)
    for each in exact, likeness:
        each[max(0, call.first - length) : call.end + 1] = 0
    places, matches = [], []
    for _ in range(8):
        places.append(at := int(likeness.argmax()))
        matches.append(max(0, float(likeness[at])))
        likeness[max(0, at - length) : at + length] = 0
    weights = np.array(matches) ** 4
    is_there = np.abs(cells.middles - np.array(places)[:, None] - (middle - first)) <= CELL * 0.75
    scores = (is_there[..., None] * cells.scores[:, row]).max(axis=1)
    taken_for = weights @ scores / (weights.sum() + 0.02)
    louder_db = 20 * np.log10(spread[places] / norm)
    return {
        "exact_match": exact.max(),
        "match_1": matches[0],
        "match_2": matches[1],
        "match_4": matches[3],
        "match_8": matches[7],
        "matches_louder": np.arcsinh(weights @ louder_db.clip(-20, 20) / (weights.sum() + 0.02)),
        "match_distance": np.log1p(abs(places[0] - first)),
        **{f"matches_{name}": score for name, score in zip(GROUPS, taken_for, strict=True)},
        "match_as_bat": (np.array(matches) * scores[:, 1]).max(),
    }


def _scores(
    own: ScoredWindow, cells: _Cells, call: Ridge, middle: int, time: int, row: int
) -> Measures:
    """Collect each label's scores at the call and around it, and how alike those cells sound."""
    away = np.maximum(call.first - cells.middles, cells.middles - call.end)
    is_here, is_other = np.abs(cells.middles - middle) <= CELL // 2, away > CELL
    likeness = cells.features @ unit_length(own.features[time, row])
    found: Measures = {}
    for index, name in enumerate(GROUPS):
        scores = cells.scores[..., index]
        in_row, beside = scores[:, row], scores[:, max(0, row - 1) : row + 2].max(axis=1)
        anywhere, passes = scores.max(axis=1), (scores >= 0.45) & is_other[:, None]
        is_near = is_other & (away <= SECOND // 2)
        found |= {
            f"{name}_score": own.scores[time, row, index],
            f"{name}_here_most": in_row[is_here].max(initial=0),
            f"{name}_here_least": in_row[is_here].min(initial=1),
            f"{name}_during": anywhere[~is_other].max(initial=0),
            f"{name}_along": in_row[away <= 0].mean()
            if (away <= 0).any()
            else in_row[is_here].max(initial=0),
            f"{name}_row_near": in_row[is_near].max(initial=0),
            f"{name}_row_far": in_row[is_other & ~is_near].max(initial=0),
            f"{name}_beside": beside[is_other].max(initial=0),
            f"{name}_near": anywhere[is_near].max(initial=0),
            f"{name}_far": anywhere[is_other & ~is_near].max(initial=0),
            f"{name}_row_cells": np.log1p(passes[:, row].sum()),
            f"{name}_cells": np.log1p(passes.sum()),
            f"{name}_likest": likeness[passes].max(initial=0),
            f"{name}_likeness": likeness[passes].sum() / (passes.sum() + 1),
            f"{name}_of_alike": (np.maximum(likeness, 0) ** 4 * scores)[is_other].max(initial=0),
        }
    return found | {
        "window_cells": np.log1p((own.scores[..., 0] >= 0.8 * found["small_mammal_score"]).sum())
    }
