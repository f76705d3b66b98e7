"""How often a label is right at each score threshold, estimated from verdicts.

People seldom judge a random sample: they look at the doubtful events, or at the best ones. So
each band of scores counts by the events it holds, not by the verdicts it happened to get.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from edge_classify.names import label_key, parse_name
from edge_classify.store.connection import Store
from edge_classify.store.labels import read_groups
from edge_classify.store.review_queue import score_band
from edge_classify.store.selection import Selection
from edge_classify.store.survey_settings import SET_ASIDE_LABEL, least_score
from edge_classify.store.totals import ScoreTally, score_tallies

DEFAULT_TARGET = 0.9
_Z_95 = 1.959964


@dataclass(slots=True)
class ScoreBand:
    """The events of one label whose scores are alike."""

    low_score: float = 1.0
    events: int = 0
    judged: int = 0
    right: int = 0
    unknown_names: int = 0
    """Judged events whose new name may or may not be in the label's group. Not counted as right."""


@dataclass(frozen=True, slots=True)
class Precision:
    """Of the events that score at least `threshold`, the share that is right (95 % interval).

    The estimate says nothing of the `unsampled` events, which are in bands with no verdicts.
    """

    threshold: float
    events: int
    judged: int
    right: int
    unknown_names: int
    unsampled: int
    lowest_band_judged: bool
    estimate: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class LabelPrecision:
    """The lowest thresholds at which `target` is possible, and at which it is all but certain."""

    model: str
    label: str
    curve: list[Precision]
    target: float

    @property
    def judged_points(self) -> list[Precision]:
        """A threshold is drawn or advised only if someone has judged events that score like it."""
        return [point for point in self.curve if point.lowest_band_judged]

    @property
    def possible(self) -> Precision | None:
        return next((point for point in self.judged_points if point.high >= self.target), None)

    @property
    def assured(self) -> Precision | None:
        """Only this threshold is advised: its whole interval reaches the target."""
        return next((point for point in self.judged_points if point.low >= self.target), None)


def label_precisions(
    store: Store,
    target: float = DEFAULT_TARGET,
    selection: Selection | None = None,
    tallies: Iterable[ScoreTally] | None = None,
) -> list[LabelPrecision]:
    """Return a curve for each label that has verdicts. Scores of two models are never mixed.

    `tallies` saves a pass over the events, for a caller that has read them already.
    """
    if tallies is None:
        tallies = score_tallies(store, selection or Selection())
    bands = _score_bands(store, tallies)
    return [
        LabelPrecision(model, label, curve, target)
        for model, label in sorted(bands)
        if (curve := precision_curve(bands[model, label].values()))
    ]


def precisions_from(
    store: Store, scores: Mapping[str, float], tallies: Iterable[ScoreTally] | None = None
) -> dict[tuple[str, str], Precision]:
    """Return the precision of these labels from these scores up, by model and label."""
    least = {label_key(label): least_score(score) for label, score in scores.items()}
    reaching = (
        tally
        for tally in (score_tallies(store, Selection()) if tallies is None else tallies)
        if tally.score >= least.get(label_key(tally.label), math.inf)
    )
    return {
        key: curve[0]
        for key, bands in sorted(_score_bands(store, reaching).items())
        if (curve := precision_curve(bands.values()))
    }


def _score_bands(
    store: Store, tallies: Iterable[ScoreTally]
) -> dict[tuple[str, str], dict[int, ScoreBand]]:
    """Sort tallies into bands, by model and label. A rejected event was rightly set aside."""
    groups = read_groups(store)
    bands: dict[tuple[str, str], dict[int, ScoreBand]] = defaultdict(lambda: defaultdict(ScoreBand))
    for tally in tallies:
        band = bands[tally.model, tally.label][score_band(tally.score)]
        band.low_score = min(band.low_score, tally.score)
        band.events += tally.events
        if tally.verdict in (None, "unsure"):
            continue
        band.judged += tally.events
        if (name := tally.final_label) is None:
            band.right += tally.events * (tally.label == SET_ASIDE_LABEL)
        elif groups.includes(tally.label, name):
            band.right += tally.events
        elif name == groups.of(tally.label) or (
            groups.of(name) is None and parse_name(tally.label).is_group
        ):
            band.unknown_names += tally.events
    return bands


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    pull = _Z_95**2 / trials
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def precision_curve(bands: Iterable[ScoreBand]) -> list[Precision]:
    """One point per band with a verdict in or above it, by rising threshold."""
    rising = sorted(bands, key=lambda band: band.low_score)
    tails = (rising[first:] for first in range(len(rising)))
    return [_precision(tail) for tail in tails if any(band.judged for band in tail)]


def _precision(bands: Sequence[ScoreBand]) -> Precision:
    sampled = [band for band in bands if band.judged]
    events = sum(band.events for band in bands)
    represented = sum(band.events for band in sampled)
    estimate = sum(band.events * band.right / band.judged for band in sampled) / represented
    unknown = sum(band.events * band.unknown_names / band.judged for band in sampled) / represented
    # Kish's effective sample size: unequal weights are worth fewer verdicts than equal ones.
    trials = represented**2 / sum(band.events**2 / band.judged for band in sampled)
    low = wilson_interval(estimate, trials)[0]
    high = wilson_interval(min(estimate + unknown, 1), trials)[1]
    # The events of a band that nobody looked at may all be wrong, or all right.
    known = represented / events
    return Precision(
        threshold=bands[0].low_score,
        events=events,
        judged=sum(band.judged for band in sampled),
        right=sum(band.right for band in sampled),
        unknown_names=sum(band.unknown_names for band in sampled),
        unsampled=events - represented,
        lowest_band_judged=bands[0].judged > 0,
        estimate=estimate,
        low=low * known,
        high=high * known + 1 - known,
    )
