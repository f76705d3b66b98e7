"""One name for each call, where a network has several species of one group."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from edge_classify.detect.faint_events import lowest_kept_score
from edge_classify.detect.model_file import ModelInfo
from edge_classify.detect.network import TOP_SCORE, ScoreMap
from edge_classify.detect.windows import Window

_CLEAR_LEAD = 0.15  # Allows for one call scoring differently in its two windows.


class _Patch(NamedTuple):
    """Neighbouring cells in which one label scores enough for at least a faint event."""

    passes: bool
    peak: float
    label_index: int
    cells: NDArray[np.bool_]


class Rivals:
    """Labels that can be taken for each other. Two species that call apart are both kept."""

    def __init__(self, labels: Sequence[str], info: ModelInfo) -> None:
        self._thresholds = {info.labels.index(label): info.thresholds[label] for label in labels}
        self._hop_columns = info.front_end.hop_columns
        self._next_window: int | None = None
        self._overlap = np.zeros(0, np.float32)

    def without_beaten(self, window: Window, scores: ScoreMap) -> ScoreMap:
        """Return the scores with zeros for each patch that lies mostly in a rival's better one.

        Every call lies in two windows. The name that it got in the first stands, unless a rival
        has a clear lead in the second.
        """
        scores, half = scores.copy(), len(scores) // 2
        to_beat, kept = np.zeros_like(scores), np.zeros_like(scores)
        if window.first_column == self._next_window:
            to_beat[:half] = self._overlap
        patches = sorted(self._patches(scores), key=lambda each: each[:2], reverse=True)
        for passes, peak, index, cells in patches:
            own = scores[cells, index]
            is_taken = np.delete(to_beat[cells], index, axis=1).max(axis=1) >= peak
            if own[is_taken].sum() > own.sum() / 2:
                scores[cells, index] = 0
            else:
                to_beat[cells, index] = 1
                kept[cells, index] = (peak + _CLEAR_LEAD) * passes
        self._overlap = kept[len(scores) - half :]
        self._next_window = window.first_column + self._hop_columns
        return scores

    def _patches(self, scores: ScoreMap) -> Iterator[_Patch]:
        for index, threshold in self._thresholds.items():
            numbers, count = ndimage.label(scores[..., index] >= lowest_kept_score(threshold))
            for cells in (numbers == number for number in range(1, count + 1)):
                peak = float(scores[cells, index].max())
                yield _Patch(peak >= min(threshold, TOP_SCORE), peak, index, cells)
