"""One threshold for all labels, from the scores of examples that were left out of the learning."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_classify_train.training.training_views import TrainingViews
from edge_classify_train.training.validation import DEFAULT_THRESHOLD

_LOWEST, _HIGHEST = 0.02, 0.9  # An int8 score moves in steps of 0.004.
_STEP = 0.005
_ENOUGH_FOUND = 0.9
_ENOUGH_BACKGROUND = 25  # Views. With fewer, other classes' examples count as background too.


@dataclass(frozen=True, slots=True)
class LeftOutScores:
    """The scores of real and synthetic sounds, each from a classifier that did not learn them."""

    own: NDArray[np.float32]
    """For each example that is not noise, its label's best score in any of its views."""
    wrong: NDArray[np.float32]
    """For each of those examples, the best score of any other label."""
    background: NDArray[np.float32]
    """For each view of real background, the best score of a label that its clip does not have."""
    synthetic: NDArray[np.float32]
    """For each view of synthetic background, the best score of any label."""

    @classmethod
    def of(cls, views: TrainingViews, scores: NDArray[np.float32]) -> Self:
        """Sort the scores, which are by fixed view and class."""
        real, synthetic = np.split(scores[:, :-1], [views.real_count])
        targets = views.fixed_targets[: views.real_count, :-1]
        starts = np.flatnonzero(np.diff(views.examples, prepend=-1))
        is_own = np.maximum.reduceat(targets, starts) > 0
        wrong = (real * ~is_own[views.examples]).max(axis=1)
        background = wrong[~targets.any(axis=1)]
        return cls(
            own=np.maximum.reduceat(real, starts)[is_own],
            wrong=np.maximum.reduceat(wrong, starts)[is_own.any(axis=1)],
            background=background if len(background) >= _ENOUGH_BACKGROUND else wrong,
            synthetic=synthetic.max(axis=1),
        )

    def threshold(self, false_alarm_rate: float) -> float:
        """Return the lowest threshold that real and synthetic background each pass at this rate.

        It goes under 0.5 only as far as is needed to find nine in ten of the examples.
        """
        needed = float(np.quantile(self.own, 1 - _ENOUGH_FOUND, method="lower"))
        quiet = max(
            float(np.quantile(each, 1 - false_alarm_rate, method="inverted_cdf"))
            for each in (self.background, self.synthetic)
        )
        steps = max(min(needed, DEFAULT_THRESHOLD) / _STEP, quiet / _STEP + 1)
        return round(float(np.clip(int(steps) * _STEP, _LOWEST, _HIGHEST)), 3)

    def summary(self, threshold: float) -> str:
        found, wrong = (self.own >= threshold).sum(), (self.wrong >= threshold).sum()
        return (
            f"The threshold is {threshold:g}. It was set by leaving out the examples in turn: "
            f"{found} of {len(self.own)} then got their own label, and {wrong} got a wrong one. "
            "This is a guide and not a test: expect more false alarms at a new site."
        )
