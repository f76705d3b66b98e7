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
    """For each example that is not noise, its label's best score in the views that it wins.

    The detector gives a view only its best label."""
    wrong: NDArray[np.float32]
    """For each of those examples, the best winning score of another label. Empty with one label."""
    background: NDArray[np.float32]
    """For each view of real background, the best score of a label that its clip does not have."""
    synthetic: NDArray[np.float32]
    """For each view of synthetic background, the best score of any label."""
    lacks_background: bool = False
    """Whether real background is scarce. Other classes' examples, if any, then stand in for it."""

    @classmethod
    def of(cls, views: TrainingViews, scores: NDArray[np.float32]) -> Self:
        """Sort the scores, which are by fixed view and class."""
        real, synthetic = np.split(scores[:, :-1], [views.real_count])
        targets = views.fixed_targets[: views.real_count, :-1]
        starts = np.flatnonzero(np.diff(views.examples, prepend=-1))
        is_own = np.maximum.reduceat(targets, starts) > 0
        winning = real * (real == real.max(axis=1, keepdims=True))
        of_others, wrong = ((x * ~is_own[views.examples]).max(axis=1) for x in (real, winning))
        background = of_others[~targets.any(axis=1)]
        lacks_background, has_others = len(background) < _ENOUGH_BACKGROUND, targets.shape[1] > 1
        return cls(
            own=np.maximum.reduceat(winning, starts)[is_own],
            wrong=np.maximum.reduceat(wrong, starts)[is_own.any(axis=1) & has_others],
            background=of_others if lacks_background and has_others else background,
            synthetic=synthetic.max(axis=1),
            lacks_background=lacks_background,
        )

    def threshold(self, false_alarm_rate: float) -> float:
        """Return the lowest threshold that real and synthetic background each pass at this rate.

        It goes under 0.5 only as far as is needed to find nine in ten of the examples whose
        label wins a view. It never goes over 0.9, even if more background then passes.
        """
        findable = self.own[self.own > 0] if self.own.any() else self.own
        needed = float(np.quantile(findable, 1 - _ENOUGH_FOUND, method="lower"))
        quiet = max(
            float(np.quantile(each, 1 - false_alarm_rate, method="inverted_cdf"))
            for each in (self.background, self.synthetic)
            if len(each)
        )
        steps = max(min(needed, DEFAULT_THRESHOLD) / _STEP, quiet / _STEP + 1)
        return round(float(np.clip(int(steps) * _STEP, _LOWEST, _HIGHEST)), 3)

    def summary(self, threshold: float, false_alarm_rate: float) -> list[str]:
        """Say in short paragraphs what was measured at this threshold, and how to change it."""
        return [
            f"The threshold is {threshold:g}. A sound that scores less gets no label.",
            self._examples_summary(threshold),
            self._background_summary(threshold, false_alarm_rate),
            "This is a guide and not a test: expect more false alarms at a new site.",
            'To change a threshold in your results, run: edge-classify thresholds "LABEL=SCORE"',
        ]

    def _examples_summary(self, threshold: float) -> str:
        is_found = self.own >= threshold
        is_wrong = self.wrong >= threshold if len(self.wrong) else np.zeros_like(is_found)
        counts = f"{is_found.sum()} of {len(is_found)} then got their own label"
        if both := (is_found & is_wrong).sum():  # In different windows of one clip.
            counts += f" ({both} of them with a wrong one too)"
        if len(self.wrong):
            counts += f", {(is_wrong & ~is_found).sum()} got only a wrong one"
        return (
            f"The threshold was chosen by leaving out your examples in turn: {counts}, "
            f"and {(~is_found & ~is_wrong).sum()} got none and would be missed."
        )

    def _background_summary(self, threshold: float, false_alarm_rate: float) -> str:
        others_stand_in = self.lacks_background and len(self.wrong) > 0
        real = "other labels' examples" if others_stand_in else "your recordings"
        kinds = {real: self.background, "synthetic background": self.synthetic}
        passing = {kind: each >= threshold for kind, each in kinds.items() if len(each)}
        counts = [
            f"{each.sum()} of {len(each)} windows of {kind} ({100 * each.mean():.1f} %)"
            for kind, each in passing.items()
        ]
        sentences = [f"There was a false alarm in {', and in '.join(counts)}."]
        if any(each.mean() > false_alarm_rate for each in passing.values()):
            sentences.append(
                f"That is more than the false_alarm_rate of {false_alarm_rate:g}, "
                f"as the threshold goes no higher than {_HIGHEST:g}."
            )
        sentences.append("A window is one short stretch of sound that the model scores.")
        if self.lacks_background:
            sentences.append(
                "Your recordings hold too little background to measure false alarms on it reliably"
                + ", so other labels' examples stood in for it" * others_stand_in
                + ". Add a folder called 'noise', with recordings of your sites when none of your "
                "animals is calling."
            )
        return " ".join(sentences)
