"""The one Jinja environment, for every HTML page, and the ways in which pages write values.

Values are escaped, so names stay text.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import cache
from itertools import groupby
from operator import getitem

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from edge_classify.names import name_key, parse_name
from edge_classify.sound.sonogram import Span
from edge_classify.survey.nights import heard_at_in_words, runs
from edge_classify.survey.outcomes import EventCounts, Outcome
from edge_classify.survey.precision import LabelPrecision
from edge_classify.survey.visits import period_in_words
from edge_classify.wording import counted, listed

_NOTHING = "\N{EN DASH}"
_OUR_LABELS = {
    "small_mammal": "Small mammals",
    "bat": "Bats",
    "insect": "Insects",
    "set aside": "Dismissed as noise",
}
_PLAIN_OUTCOMES = {
    Outcome.NOT_ANALYSED: "no usable recordings",
    Outcome.TOO_LITTLE_EFFORT: "too little listening",
    Outcome.NOT_SEARCHED: "not searched for",
    Outcome.OUT_OF_BAND: "recorder not set to hear it",
}
_TIME_UNITS = [("hours", 3600), ("minutes", 60), ("seconds", 1)]


def render(template: str, /, package: str = __package__, **values: object) -> str:
    """Fill in a template from `package`'s templates folder, or else from the report's."""
    return _environment(package).get_template(template).render(values)


@cache
def _environment(package: str) -> Environment:
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(__package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # A batch renders each template once, so compiling is the cost.
    )
    pages.filters.update(_FILTERS)
    return pages


def duration(seconds: float) -> str:
    if not seconds:
        return _NOTHING
    if seconds < 1:
        return f"{seconds * 1000:.3g} ms"
    if seconds < 90:
        return f"{seconds:.3g} s"
    if seconds < 5400:
        return f"{seconds / 60:.3g} min"
    return f"{seconds / 3600:,.1f}".removesuffix(".0") + " h"


def joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def spread(values: Iterable[float | None], unit: float = 1) -> str:
    """Write the lowest and the highest of the values that are known."""
    if not (known := [each / unit for each in values if each is not None]):
        return _NOTHING
    return " to ".join(f"{each:g}" for each in sorted({min(known), max(known)}))


def in_a_sentence(label: str) -> str:
    return _OUR_LABELS[label].lower() if label in _OUR_LABELS else _as_listed(label)


def nights_in_words(nights: Collection[date | None]) -> str:
    dated = [night for night in nights if night]
    periods = listed(period_in_words(*period) for period in runs(dated))
    parts = [f"{counted(len(dated), 'night')} ({periods})"] if dated else []
    return " and ".join(parts + ["undated recordings"] * (None in nights))


def finds_in_words(counts: EventCounts) -> str:
    """Write events by name, as in "4 events (bats 3, Wood mouse 1), 1 of them verified"."""
    events, verified = counts.by_label, counts.verified
    if not (count := sum(events.values())):
        return "no events"
    names = ", ".join(f"{in_a_sentence(label)} {each:,}" for label, each in events.items())
    return (
        f"{counted(count, 'event')} ({names}), {f'{verified:,}' if verified else 'none'} verified"
    )


def _number(value: float | None) -> str:
    if value is None:
        return _NOTHING
    return f"{value:,}" if isinstance(value, int) else f"{value:g}"


def _short_number(value: float) -> str:
    """Write a number in at most four characters, for a narrow column."""
    if value >= 10_000:
        return f"{value / 1000:.0f}k"
    if value >= 10:
        return f"{value:.0f}"
    return "<0.1" if 0 < value < 0.05 else f"{round(value, 1):g}"


def time_unit(seconds: Iterable[float]) -> tuple[str, int]:
    """Return the name and the length in seconds of the unit that suits the longest time."""
    longest_s = max(seconds, default=0)
    return next((unit for unit in _TIME_UNITS if longest_s >= 2 * unit[1]), _TIME_UNITS[-1])


def _by_month(days: Iterable[date]) -> list[tuple[str, int]]:
    """Return each month's name, short if it has few of these days, and how many it has."""
    months = (list(each) for _, each in groupby(days, lambda day: day.month))
    return [(f"{each[0]:%B}" if len(each) > 2 else f"{each[0]:%b}", len(each)) for each in months]


def _percent(share: float) -> str:
    """Write a share in per cent, and never round it to 0% or 100%."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _between(low: float | None, high: float | None) -> str:
    return spread([low, high])


def _bands(filters_hz: Iterable[tuple[float | None, float | None]]) -> str:
    """Write the narrowest band, in kHz, that a recorder's filters left."""
    lows, highs = (list(filter(None, each)) for each in zip(*filters_hz, strict=True))
    low, high = max(lows, default=0) / 1000, min(highs, default=0) / 1000
    if low and high:
        return f"{low:g} to {high:g}"
    return f"above {low:g}" if low else f"below {high:g}" if high else _NOTHING


def _outcome(outcome: Outcome) -> str:
    return _PLAIN_OUTCOMES.get(outcome, outcome)


def _site(site: str) -> str:
    return site or "No site"


def _label(label: str) -> str:
    return _OUR_LABELS.get(label) or _as_listed(label)


def _as_listed(label: str) -> str:
    """Give a listed animal's name the list's letter case. The words stay those that were typed."""
    taxon = parse_name(label).taxon
    names = (taxon.english, taxon.name) if taxon else ()
    return next((name for name in names if name_key(name) == name_key(label)), label)


def _score_axis(precision: LabelPrecision) -> Span:
    """Return an axis from the round value below the lowest score up to 1."""
    return Span(math.ceil(10 * precision.curve[0].threshold - 1) / 10, 1.0)


_FILTERS = {
    "number": _number,
    "short_number": _short_number,
    "counted": counted,
    "percent": _percent,
    "duration": duration,
    "time_unit": time_unit,
    "by_month": _by_month,
    "outcome": _outcome,
    "spread": spread,
    "between": _between,
    "bands": _bands,
    "period": period_in_words,
    "nights": nights_in_words,
    "finds": finds_in_words,
    "joined": joined,
    "heard_at": heard_at_in_words,
    "site": _site,
    "label": _label,
    "in_a_sentence": in_a_sentence,
    "item": getitem,
    "score_axis": _score_axis,
}
