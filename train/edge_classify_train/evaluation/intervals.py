"""95 % intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from edge_classify.survey.precision import wilson_interval

_CORRELATION_IN_A_GROUP = 0.5  # Assumed, since a flawless test cannot show it.


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value and its 95 % interval. NaN stands for what the data cannot tell."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "n/a"
        spread = "" if math.isnan(self.low) else f" ({100 * self.low:.0f}-{100 * self.high:.0f})"
        return f"{100 * self.value:.1f} %{spread}"


def wilson(share: float, count: float) -> Estimate:
    """The interval of a share of `count` independent trials."""
    if not count or math.isnan(share):
        return Estimate(math.nan)
    return Estimate(share, *wilson_interval(share, count))


def independent_trials(groups: NDArray[np.str_]) -> float:
    """How many independent trials these are worth, given each one's group (Kish's formula)."""
    sizes = np.unique(groups, return_counts=True)[1]
    alike = float((sizes * (sizes - 1)).sum())
    return len(groups) ** 2 / ((len(groups) + _CORRELATION_IN_A_GROUP * alike) or 1)


def mean_of_repeats(values: Sequence[float]) -> Estimate:
    """The mean of independent runs, with Student's interval."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean)
    half = float(stdtrit(len(values) - 1, 0.975) * np.std(values, ddof=1)) / len(values) ** 0.5
    return Estimate(mean, mean - half, mean + half)


def resampling_weights(
    classes: NDArray[np.intp], groups: Sequence[str], draws: int
) -> NDArray[np.uint16]:
    """How often each trial counts in each bootstrap draw; row 0 is the sample itself.

    Within each class, groups are drawn and then trials, because calls of one animal are alike.
    """
    rng = np.random.default_rng(0)
    names = np.asarray(groups)
    weights = np.ones((draws + 1, len(classes)), np.uint16)
    for each in np.unique(classes):
        members = np.flatnonzero(classes == each)
        _, group_of, sizes = np.unique(names[members], return_inverse=True, return_counts=True)
        picks = rng.multinomial(len(sizes), np.full(len(sizes), 1 / len(sizes)), size=draws)
        for group, size in enumerate(sizes):
            drawn = rng.multinomial(picks[:, group] * size, np.full(size, 1 / size))
            weights[1:, members[group_of == group]] = drawn
    return weights


def from_draws(draws: NDArray[np.float64], count: float) -> Estimate:
    """The interval of bootstrap draws, of which the first is the sample's own value.

    Resampling a small, flawless test gives no spread at all, so the interval is at least as
    wide as Wilson's for the `count` independent trials on which the figure rests.
    """
    value = float(draws[0])
    if math.isnan(value):
        return Estimate(value)
    low, high = (float(bound) for bound in np.nanpercentile(draws, [2.5, 97.5]))
    if count:
        least = wilson(value, count)
        low, high = min(low, least.low), max(high, least.high)
    return Estimate(value, low, high)
