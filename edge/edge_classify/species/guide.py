"""Published figures for small mammals and their lookalikes, set against an event's own calls.

guide.csv has a row for each kind of call, with its source. A row with no figures says what is known
instead. The guide lists what fits, and never ranks or names: the published ranges overlap too much.
"""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from statistics import median

from edge_classify.detect.call_measurements import Call

CAUTION = (
    "These ranges neither identify a species nor rule one out. Most are from a few captive "
    "animals, many overlap, and for some species none was found."
)
# A measurement fits if it misses a published range by no more than this share of its nearer end.
_FREQUENCY_LEEWAY = 0.1
_DURATION_LEEWAY = 0.25
_STEP_BETWEEN_KINDS = 1.6  # Of peak frequency, with no call in between.

Range = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Measured:
    """The medians of an event's main kind of call."""

    calls: int
    peak_khz: float
    start_khz: float
    end_khz: float
    low_khz: float
    high_khz: float
    duration_ms: float
    interval_ms: float | None
    """From start to start. None for one call, and for calls too uneven to have a rhythm."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One kind of call of one animal. `address` is where its `source` can be read."""

    animal: str
    english: str
    group: str
    call: str
    khz: Range | None
    ms: Range | None
    description: str
    source: str
    address: str

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.english or self.animal, self.call]))

    @property
    def figures(self) -> str:
        stated = [_in_words(self.khz, "kHz"), _in_words(self.ms, "ms")]
        return ", ".join(filter(None, stated)) or "No figures found"

    def fits(self, measured: Measured) -> bool:
        """Tell whether the calls' peak and duration agree with all that was published."""
        return (
            self.khz is not None
            and _is_near(measured.peak_khz, self.khz, _FREQUENCY_LEEWAY)
            and (self.ms is None or _is_near(measured.duration_ms, self.ms, _DURATION_LEEWAY))
        )

    def near_miss(self, measured: Measured) -> str:
        """Say which measurements of calls that fit lie outside the published ranges."""
        pairs = {"peak": (measured.peak_khz, self.khz), "duration": (measured.duration_ms, self.ms)}
        outside = [x for x, (own, span) in pairs.items() if span and not _is_near(own, span, 0)]
        verb = "is" if len(outside) == 1 else "are"
        return f"this event's {' and '.join(outside)} {verb} just outside" if outside else ""


@dataclass(frozen=True, slots=True)
class GuideComparison:
    """Every entry of the guide, in its own order. Nothing fits if nothing could be measured."""

    measured: Measured | None
    fitting: list[Entry]
    others: list[Entry]
    without_figures: list[Entry]


def compare_with_guide(calls: Sequence[Call]) -> GuideComparison:
    measured, entries = _medians(_main_kind(calls)) if calls else None, guide_entries()
    fitting = [entry for entry in entries if measured and entry.fits(measured)]
    return GuideComparison(
        measured,
        fitting,
        others=[entry for entry in entries if entry.khz and entry not in fitting],
        without_figures=[entry for entry in entries if not entry.khz],
    )


@cache
def guide_entries() -> tuple[Entry, ...]:
    lines = files(__package__).joinpath("guide.csv").read_text("utf-8").splitlines()
    return tuple(map(_entry, csv.DictReader(lines)))


def _entry(row: dict[str, str]) -> Entry:
    khz = _range(row.pop("low_khz"), row.pop("high_khz"))
    ms = _range(row.pop("shortest_ms"), row.pop("longest_ms"))
    return Entry(khz=khz, ms=ms, **row)


def _range(least: str, most: str) -> Range | None:
    return (float(least), float(most)) if least or most else None


def _main_kind(calls: Sequence[Call]) -> list[Call]:
    """Return the calls of the pitch that fills most time, as an event may hold rustling too."""
    kinds: list[list[Call]] = []
    for call in sorted(calls, key=lambda call: call.peak_hz):
        if not kinds or call.peak_hz > _STEP_BETWEEN_KINDS * kinds[-1][-1].peak_hz:
            kinds.append([])
        kinds[-1].append(call)
    return max(kinds, key=lambda kind: sum(call.duration_s for call in kind))


def _medians(calls: Sequence[Call]) -> Measured:
    starts_s = sorted(call.offset_s for call in calls)
    interval_s = median([later - earlier for earlier, later in pairwise(starts_s)] or [0])
    duration_s = median(call.duration_s for call in calls)
    return Measured(
        calls=len(calls),
        peak_khz=median(call.peak_hz for call in calls) / 1000,
        start_khz=median(call.start_hz for call in calls) / 1000,
        end_khz=median(call.end_hz for call in calls) / 1000,
        low_khz=median(call.low_hz for call in calls) / 1000,
        high_khz=median(call.high_hz for call in calls) / 1000,
        duration_ms=duration_s * 1000,
        interval_ms=interval_s * 1000 if interval_s > duration_s else None,
    )


def _is_near(value: float, published: Range, leeway: float) -> bool:
    return published[0] * (1 - leeway) <= value <= published[1] * (1 + leeway)


def _in_words(published: Range | None, unit: str) -> str:
    if published is None:
        return ""
    least, most = published
    return f"about {least:g} {unit}" if least == most else f"{least:g}\N{EN DASH}{most:g} {unit}"
