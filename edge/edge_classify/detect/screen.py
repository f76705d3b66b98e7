"""Sparing the network the windows that would change no event, which are most of a night.

Every second window is taken first, as those alone hold all of the sound. The screen passes over
the empty ones in two steps: a very small network marks what may be a call, and a small copy of the
network checks the marks that are not clear. A window between two of them is scored only if they
leave some doubt about it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from edge_classify.detect.network import Network, ScoredWindow, ScoreMap
from edge_classify.detect.windows import Window
from edge_classify.names import SMALL_MAMMAL

LOWEST_THRESHOLD = 0.5
"""A screen is made to keep the windows that score this much. Below it, it passes over some."""

EMPTY_SCORE = 0.2
"""A window holds no call if the network scores it under this."""
CLEAR_SCORE = 0.8
COPIED_ROWS = 4
"""The small copy scores only these rows of cells, up to 64 kHz. Few clicks or rustles go higher."""

_DOUBT = 0.01  # Beside a marked edge, no score counts as a sure zero.
_EDGE_CELLS = 3  # The network may miss a call that lies this near to a window's end.


class Screen(BaseModel):
    """What a model file holds of its screen."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    marker: Base64Bytes = Field(repr=False)
    least_mark: float = Field(ge=0, le=1)
    """A window is empty if the marker gives none of its cells this much."""
    small_copy: Base64Bytes = Field(repr=False)
    least_score: float = Field(ge=0, le=1)
    """A window is also empty if its marks may be noise, and the small copy scores it under this."""


def may_be_noise(marks: ScoreMap, least_mark: float) -> bool:
    """Tell whether the small copy is to be asked: no mark is clear, or higher than it sees."""
    return bool(marks.max() < CLEAR_SCORE and marks[:, COPIED_ROWS:].max() < least_mark)


class ScreenNetworks(NamedTuple):
    """A screen that is ready to run."""

    marker: Network
    least_mark: float
    small_copy: Network
    least_score: float

    @classmethod
    def of(cls, screen: Screen) -> Self:
        marker, small_copy = Network(screen.marker), Network(screen.small_copy)
        return cls(marker, screen.least_mark, small_copy, screen.least_score)

    def suits(self, network: Network) -> bool:
        """Tell whether the marker and the copy match the shapes of `network`'s picture and map."""
        times, rows, label_count = network.map_shape
        return (
            self.marker.input_shape == self.small_copy.input_shape == network.input_shape
            and self.marker.map_shape == (times, rows, 1)
            and self.small_copy.map_shape == (times, COPIED_ROWS, label_count)
        )


class _Neighbour(NamedTuple):
    """A scored window, with each label's best score in it and in each half. Halves share a cell.

    A part that surely holds no call has zeros.
    """

    scored: ScoredWindow
    whole: list[float]
    earlier: list[float]
    later: list[float]


class ScreeningScorer:
    """Scores windows in the order in which they come. One may wait for the next."""

    def __init__(
        self,
        network: Network,
        screen: ScreenNetworks,
        labels: Sequence[str],
        thresholds: Mapping[str, float],
    ) -> None:
        self._network, self._screen = network, screen
        self._hop_columns, self._half = network.input_shape[1] // 2, network.map_shape[0] // 2
        # However clear a small mammal is, each of its windows is scored for the second look.
        least = {**thresholds, SMALL_MAMMAL: math.inf}
        self._clear = [max(CLEAR_SCORE, least.get(label, 0)) for label in labels]
        self._no_scores = np.zeros(network.map_shape, np.float32)
        self._no_features = np.zeros((*network.map_shape[:2], network.feature_count), np.float32)
        self._before: _Neighbour | None = None
        self._between: Window | None = None

    def feed(self, windows: Iterable[Window], drawn_to: float) -> tuple[list[ScoredWindow], float]:
        """Take the next windows, which are all of those that begin by the column `drawn_to`.

        Return the scored windows, and the column by which all have been scored.
        """
        scored: list[ScoredWindow] = []
        for window in windows:
            if window.first_column // self._hop_columns % 2 == 0:
                after = self._screened(window)
                scored += [*self._score_between(after), after.scored]
                self._before = after
                continue
            scored += self._score_between(None)
            self._between = window
            if not (self._before and self._is_plain(self._before.whole, self._before.later)):
                scored += self._score_between(None)  # So an event ends as soon as it can.
        if self._between and drawn_to < self._between.first_column + self._hop_columns:
            return scored, self._between.first_column - 1
        return [*scored, *self._score_between(None)], drawn_to

    def _screened(self, window: Window) -> _Neighbour:
        """Score a window, unless the screen finds it empty."""
        marks, least_mark = self._marks(window), self._screen.least_mark
        zeros = [0.0] * len(self._clear)
        if marks.max() < least_mark:
            return _Neighbour(self._empty(window), zeros, zeros, zeros)
        is_empty = (
            may_be_noise(marks, least_mark)
            and self._screen.small_copy(window.picture).max() < self._screen.least_score
        )
        scored = self._empty(window) if is_empty else ScoredWindow.of(window, self._network)
        by_time = scored.scores.max(axis=1)

        def best(cells: slice, is_edge_marked: bool) -> list[float]:
            highest: list[float] = by_time[cells].max(axis=0, initial=_DOUBT).tolist()
            return highest if is_edge_marked or max(highest) >= EMPTY_SCORE else zeros

        first, last = (x.max() >= least_mark for x in (marks[:_EDGE_CELLS], marks[-_EDGE_CELLS:]))
        return _Neighbour(
            scored,
            whole=best(slice(None), last),
            earlier=best(slice(self._half + 1), first),
            later=best(slice(self._half - 1, None), last),
        )

    def _empty(self, window: Window) -> ScoredWindow:
        return ScoredWindow(window, self._no_scores, self._no_features)

    def _marks(self, window: Window) -> ScoreMap:
        """Return the marker's score for each cell, or ones where the network has to decide.

        The marker is not asked about a clip of one call, which shows it too little.
        """
        follows_a_call = self._before and max(self._before.later) >= CLEAR_SCORE
        if follows_a_call or window.columns <= self._hop_columns:
            return np.ones_like(self._no_scores)
        return self._screen.marker(window.picture)

    def _score_between(self, after: _Neighbour | None) -> Iterator[ScoredWindow]:
        """Score the window that waits, from the halves of its neighbours if those agree."""
        before, window, self._between = self._before, self._between, None
        if window is None:
            return
        if not (before and after and self._agree(before, after)):
            yield self._screened(window).scored
            return
        if not any(before.later):
            yield self._empty(window)
            return
        first, second, half = before.scored, after.scored, self._half
        halves = (
            first.window.picture[self._hop_columns :],
            second.window.picture[: self._hop_columns],
        )
        yield ScoredWindow(
            replace(window, draw=partial(np.concatenate, halves)),
            np.concatenate([first.scores[half:], second.scores[:half]]),
            np.concatenate([first.features[half:], second.features[:half]]),
        )

    def _agree(self, before: _Neighbour, after: _Neighbour) -> bool:
        apart = after.scored.window.first_column - before.scored.window.first_column
        highest, lowest = ([*map(pick, before.later, after.earlier)] for pick in (max, min))
        return apart == 2 * self._hop_columns and self._is_plain(highest, lowest)

    def _is_plain(self, highest: Sequence[float], lowest: Sequence[float]) -> bool:
        """Tell whether the sound surely holds no call, or holds clear calls and nothing else."""
        by_label = zip(highest, lowest, self._clear, strict=True)
        heard = [low >= clear for high, low, clear in by_label if high >= EMPTY_SCORE]
        return all(heard) if heard else not any(highest)
