"""Sparing the network the windows that would change no event, which are most of a night.

Every second window is taken first, as those alone hold all of the sound. A very small network,
the screen, passes over the empty ones. A window between two of them is scored only if they leave
some doubt about it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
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


class Screen(BaseModel):
    """What a model file holds of its screen."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    network: Base64Bytes = Field(repr=False)
    threshold: float = Field(ge=0, le=1)
    """A window in which no cell scores this much is empty."""


class _Neighbour(NamedTuple):
    """A scored window, with each label's best score in it and in each half. Halves share a cell."""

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
        """Score a window, unless it follows no clear call and the screen marks nothing in it."""
        follows_a_call = self._before and max(self._before.later) >= _CLEAR_SCORE
        if follows_a_call or self._screen_network(window.picture).max() >= self._screen_threshold:
            scored = ScoredWindow.of(window, self._network)
            by_time = scored.scores.max(axis=1)
            parts = by_time, by_time[: self._half + 1], by_time[self._half - 1 :]
            return _Neighbour(scored, *(part.max(axis=0).tolist() for part in parts))
        scores, zeros = np.zeros(self._network.map_shape, np.float32), [0.0] * len(self._clear)
        return _Neighbour(ScoredWindow(window, scores, self._no_features), zeros, zeros, zeros)

    def _score_between(self, after: _Neighbour | None) -> Iterator[ScoredWindow]:
        """Score the window that waits, from the halves of its neighbours if those agree."""
        before, window, self._between = self._before, self._between, None
        if window is None:
            return
        if not (before and after and self._agree(before, after)):
            yield self._screened(window).scored
            return
        first, second, half = before.scored, after.scored, self._half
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
        """Tell whether the screen passed over the sound, or it holds clear calls and nothing else.

        Low scores alone prove nothing, as the network may miss a call at the edge of a window.
        """
        by_label = zip(highest, lowest, self._clear, strict=True)
        heard = [low >= clear for high, low, clear in by_label if high >= _EMPTY_SCORE]
        return all(heard) if heard else not any(highest)
