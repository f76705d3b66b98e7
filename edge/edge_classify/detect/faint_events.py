"""Events somewhat below the threshold, kept so that it can be lowered without the recordings."""

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.events import Event, EventTracker
from edge_classify.detect.features import FeaturePool
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.network import NO_FEATURES, TOP_SCORE
from edge_classify.detect.windows import Window


def lowest_kept_score(threshold: float) -> float:
    return round(min(0.6 * threshold, 0.4), 3) or threshold


class FaintTracker:
    """Finds the runs of windows that come near a label's threshold and never reach it.

    A run that does reach it is that label's ordinary event, which this leaves as it is.
    """

    def __init__(
        self,
        label: str,
        threshold: float,
        front_end: FrontEnd,
        column_s: float,
        top_hz: float,
        pool: FeaturePool | None = None,
    ) -> None:
        self._threshold = min(threshold, TOP_SCORE)
        self._lowest = lowest_kept_score(threshold)
        self._tracker = EventTracker(label, self._lowest, front_end, column_s, top_hz, pool)
        self._run_has_event = False
        self._hop_columns, self._next_window = front_end.hop_columns, 0

    def add(
        self,
        window: Window,
        scores: NDArray[np.float32],
        best_score: float,
        in_event: bool,
        features: NDArray[np.float32] = NO_FEATURES,
    ) -> list[Event]:
        """`in_event` says whether the label's ordinary event is open, as along a long call."""
        ended = []
        is_next = window.first_column == self._next_window
        self._next_window = window.first_column + self._hop_columns
        if not is_next:
            ended = self.close()
        if best_score < self._lowest or not is_next:
            self._run_has_event = False
        if best_score >= self._threshold or in_event:
            self._run_has_event = True
            self.close()
        elif not self._run_has_event and (best_score >= self._lowest or self._tracker.is_open):
            ended += self._tracker.add(window, scores, best_score, features)
        return ended

    def close(self) -> list[Event]:
        return self._tracker.close()
