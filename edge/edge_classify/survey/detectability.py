"""How likely one night is to reveal a species that is present, and so what silence is worth.

This is the single-season occupancy model of MacKenzie et al. (2002, Ecology 83: 2248-2255) with no
covariates. A species is present throughout a visit to a site or not at all, and where it is present
each night reveals it with the same chance. The interval comes from the profile likelihood.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

CONFIDENCE = 0.95
LEAST_VERIFIED_NIGHTS = 5
LEAST_VISITS_WITH_FINDS = 2

_HALF_CHI_SQUARED_95 = 1.920729
_EDGE = 1e-9
_GOLDEN = (math.sqrt(5) - 1) / 2
_TOLERANCE = 1e-7


class History(NamedTuple):
    """One species on one visit to a site. Nights without a result are left out."""

    nights: int
    found_nights: int
    verified_nights: int


class Range(NamedTuple):
    """An estimate and the ends of its 95 % interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Detectability:
    """`nightly` is the chance of finding the species in one night where it is present."""

    nightly: Range
    occupancy: float

    def chance_of_missing(self, nights: int) -> Range:
        """Return the chance that so many nights reveal nothing of a species that is present."""
        estimate, low, high = ((1 - chance) ** nights for chance in self.nightly)
        return Range(estimate, high, low)

    @property
    def nights_needed(self) -> Range:
        """Return the nights that find a species which is present, 95 times in 100."""
        estimate, low, high = (
            max(1, math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-min(chance, 1 - _EDGE))))
            for chance in self.nightly
        )
        return Range(estimate, high, low)


def why_no_estimate(histories: Iterable[History]) -> str | None:
    """Say why these finds cannot tell how easily a species is found. Return None if they can."""
    with_finds = [each for each in histories if each.found_nights]
    verified = sum(each.verified_nights for each in with_finds)
    if not with_finds:
        return "it was not found"
    if verified < LEAST_VERIFIED_NIGHTS:
        nights = f"{verified} night{'s' * (verified != 1)}"
        return f"it was verified on {nights}, and an estimate needs {LEAST_VERIFIED_NIGHTS}"
    if sum(each.verified_nights > 0 for each in with_finds) < LEAST_VISITS_WITH_FINDS:
        return "it was verified on only one visit to one site"
    if all(each.found_nights == 1 for each in with_finds):
        return "it was never found on two nights of one visit"
    return None


def estimate_detectability(histories: Iterable[History]) -> Detectability:
    """Fit the model by maximum likelihood. The histories must hold at least one find."""
    likelihood = _Likelihood(list(histories))
    best = _maximum(likelihood.profile)
    least = likelihood.profile(best) - _HALF_CHI_SQUARED_95
    low, high = (
        _last_true(lambda chance: likelihood.profile(chance) >= least, best, edge)
        for edge in (_EDGE, 1 - _EDGE)
    )
    return Detectability(Range(best, low, high), likelihood.best_occupancy(best))


class _Likelihood:
    def __init__(self, histories: list[History]) -> None:
        with_finds = [each for each in histories if each.found_nights]
        self._occupied = len(with_finds)
        self._hits = sum(each.found_nights for each in with_finds)
        self._misses = sum(each.nights for each in with_finds) - self._hits
        self._silent_by_nights = Counter(each.nights for each in histories if not each.found_nights)

    def profile(self, nightly: float) -> float:
        """Return the log likelihood of a nightly chance, at the occupancy that best suits it."""
        occupancy = self.best_occupancy(nightly)
        return (
            self._occupied * math.log(occupancy)
            + self._hits * math.log(nightly)
            + self._misses * math.log1p(-nightly)
            + sum(count * math.log1p(-occupancy * found) for found, count in self._silent(nightly))
        )

    def best_occupancy(self, nightly: float) -> float:
        """Find where the slope of the log likelihood, which only falls, ceases to be positive."""
        silent = self._silent(nightly)

        def is_rising(occupancy: float) -> bool:
            pull = sum(count * found / (1 - occupancy * found) for found, count in silent)
            return self._occupied / occupancy > pull

        return _last_true(is_rising, _EDGE, 1 - _EDGE)

    def _silent(self, nightly: float) -> list[tuple[float, int]]:
        """Return, for the silent visits of each length, their chance of a find and their number."""
        return [(1 - (1 - nightly) ** n, count) for n, count in self._silent_by_nights.items()]


def _maximum(function: Callable[[float], float]) -> float:
    """Find the chance at which a function with one peak is greatest, by golden section."""
    low, high = _EDGE, 1 - _EDGE
    while high - low > _TOLERANCE:
        step = _GOLDEN * (high - low)
        if function(high - step) > function(low + step):
            high = low + step
        else:
            low = high - step
    return (low + high) / 2


def _last_true(holds: Callable[[float], bool], start: float, end: float) -> float:
    """Find how far from `start` towards `end` a condition still holds, by bisection."""
    while abs(end - start) > _TOLERANCE * min(start, end, 1e-2) and not math.isclose(start, end):
        middle = (start + end) / 2
        start, end = (middle, end) if holds(middle) else (start, middle)
    return start
