"""One name for each call, where a network has several species of one group."""

from collections.abc import Sequence

import numpy as np

from edge_classify.detect.faint_events import lowest_kept_score
from edge_classify.detect.model_file import ModelInfo
from edge_classify.detect.network import TOP_SCORE, ScoreMap
from edge_classify.detect.windows import Window


class Rivals:
    """Labels that can be taken for each other. Two species that call apart are both kept."""

    def __init__(self, labels: Sequence[str], info: ModelInfo) -> None:
        self._indices = np.array([info.labels.index(label) for label in labels])
        thresholds = [info.thresholds[label] for label in labels]
        self._thresholds = np.minimum(thresholds, TOP_SCORE)
        self._lowest = np.array([lowest_kept_score(each) for each in thresholds])
        self._hop_columns = info.front_end.hop_columns
        self._next_window: int | None = None
        self._overlap = np.zeros(0, np.float32)

    def silence_beaten(self, window: Window, scores: ScoreMap) -> None:
        """Zero each label that a rival, which makes an event, outscores in the label's own cells.

        Every call lies in two windows, so what the window before kept of it counts too.
        """
        own = scores[..., self._indices]
        own *= own >= self._lowest
        evidence, best, half = own.copy(), own.max(axis=(0, 1)), len(own) // 2
        if window.first_column == self._next_window:
            evidence[:half] += self._overlap
            best = np.maximum(best, self._overlap.max(axis=(0, 1), initial=0))
        totals = np.einsum("tfa,tfb->ab", own > 0, evidence)  # Of label b, in the cells of a.
        counts = (best >= self._thresholds) | np.eye(len(best), dtype=bool)
        is_beaten = own.any(axis=(0, 1)) & ((totals * counts).argmax(axis=1) != range(len(best)))
        scores[..., self._indices[is_beaten]] = 0
        self._overlap = own[len(own) - half :] * ~is_beaten
        self._next_window = window.first_column + self._hop_columns
