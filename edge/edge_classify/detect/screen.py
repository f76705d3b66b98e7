"""Sparing the network the windows that would change no event, which are most of a night.

Every second window is taken first, as those alone hold all of the sound. A very small network,
the screen, passes over the empty ones. A window between two of them is scored only if they leave
some doubt about it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from edge_classify.detect.network import Network, ScoredWindow
from edge_classify.detect.windows import Window
from edge_classify.names import SMALL_MAMMAL

LOWEST_THRESHOLD = 0.5
"""A screen is made to keep the windows that score this much. Below it, it passes over some."""

_EMPTY_SCORE = 0.2
_CLEAR_SCORE = 0.8
_EDGE_CELLS = 3  # The network may miss a call that lies this near to a window's end.


class Screen(BaseModel):
    """What a model file holds of its screen."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    network: Base64Bytes = Field(repr=False)
    threshold: float = Field(ge=0, le=1)
    """A window in which no cell scores this much is empty."""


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
        screen_network: Network,
        screen_threshold: float,
        labels: Sequence[str],
        thresholds: Mapping[str, float],
    ) -> None:
        self._network = network
        self._screen_network, self._screen_threshold = screen_network, screen_threshold
        self._hop_columns, self._half = network.input_shape[1] // 2, network.map_shape[0] // 2
        # However clear a small mammal is, each of its windows is scored for the second look.
        least = {**thresholds, SMALL_MAMMAL: math.inf}
        self._clear = [max(_CLEAR_SCORE, least.get(label, 0)) for label in labels]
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
        """Score a window, unless the screen marks nothing in it."""
        marked, zeros = self._marked_times(window), [0.0] * len(self._clear)
        if not any(marked):
            scores = np.zeros(self._network.map_shape, np.float32)
            return _Neighbour(ScoredWindow(window, scores, self._no_features), zeros, zeros, zeros)
        scored = ScoredWindow.of(window, self._network)
        by_time = scored.scores.max(axis=1)

        def best(cells: slice, edges: list[bool]) -> list[float]:
            highest: list[float] = by_time[cells].max(axis=0).tolist()
            return highest if any(edges) or max(highest) >= _EMPTY_SCORE else zeros

        first, last = marked[:_EDGE_CELLS], marked[-_EDGE_CELLS:]
        return _Neighbour(
            scored,
            whole=best(slice(None), last),
            earlier=best(slice(self._half + 1), first),
            later=best(slice(self._half - 1, None), last),
        )

    def _marked_times(self, window: Window) -> list[bool]:
        """Tell for each time in the map of scores whether a call may lie there.

        The screen is not asked about a clip of one call, which shows it too little.
        """
        follows_a_call = self._before and max(self._before.later) >= _CLEAR_SCORE
        if follows_a_call or window.columns <= self._hop_columns:
            return [True] * 2 * self._half
        marks = self._screen_network(window.picture).max(axis=(1, 2))
        return [mark >= self._screen_threshold for mark in marks.tolist()]

    def _score_between(self, after: _Neighbour | None) -> Iterator[ScoredWindow]:
        """Score the window that waits, from the halves of its neighbours if those agree."""
        before, window, self._between = self._before, self._between, None
        if window is None:
            return
        if not (before and after and self._agree(before, after)):
            yield self._screened(window).scored
            return
        first, second, half = before.scored, after.scored, self._half
        if any(before.later):  # Its calls need a picture, which the halves give at little cost.
            halves = (
                first.window.picture[self._hop_columns :],
                second.window.picture[: self._hop_columns],
            )
            window = replace(window, draw=partial(np.concatenate, halves))
        yield ScoredWindow(
            window,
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
        heard = [low >= clear for high, low, clear in by_label if high >= _EMPTY_SCORE]
        return all(heard) if heard else not any(highest)
