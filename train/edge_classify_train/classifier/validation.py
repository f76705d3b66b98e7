"""The fixed samples that stop training, set thresholds and check the int8 model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_classify_train.augment.protocol import Sample, as_recorded
from edge_classify_train.examples.sampler import Sampler

DEFAULT_THRESHOLD = 0.5
_CANDIDATES = np.arange(15, 96, 5) / 100


@dataclass(frozen=True, slots=True)
class FixedSamples:
    """Drawn afresh on each pass, but always alike. Every other one is as it was recorded."""

    plan: Sequence[tuple[Sampler, str | None]]
    seed: int

    def __iter__(self) -> Iterator[tuple[str | None, Sample]]:
        for index, (sampler, label) in enumerate(self.plan):
            rng = np.random.default_rng([self.seed, index, len(self.plan)])
            if index % 2:
                yield label, sampler.draw(label, rng)
            else:
                yield label, as_recorded(sampler.draw_scene(label, rng))

    def truth(self, labels: Sequence[str]) -> NDArray[np.bool_]:
        return np.array([[label in sample.calls for label in labels] for _, sample in self])


def choose_threshold(scores: NDArray[np.float32], truth: NDArray[np.bool_], windows: int) -> float:
    """Of the thresholds whose F1 is within a standard error of the best, the nearest to 0.5.

    `windows` counts the distinct windows behind the true samples. With few of them the error is
    large, so that chance cannot pull the threshold far.
    """
    if not windows or not truth.any():
        return DEFAULT_THRESHOLD
    said = scores >= _CANDIDATES[:, None]
    f1 = 2 * (said & truth).sum(axis=1) / (said.sum(axis=1) + truth.sum())
    error = np.sqrt(f1.max() * (1 - f1.max()) / windows + 1 / windows**2)
    good = _CANDIDATES[f1 >= f1.max() - error]
    return float(good[np.abs(good - DEFAULT_THRESHOLD).argmin()])
