"""A report's pictures: bar charts of when the animals called, and each site's best sonograms."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import islice
from typing import NamedTuple

from edge_classify.errors import UserError
from edge_classify.names import SMALL_MAMMAL, Groups, label_key, parse_name
from edge_classify.report.pages import time_unit
from edge_classify.report.recorder_use import SelectedRecording
from edge_classify.report.site_results import SiteResults, VisitResults
from edge_classify.sound.box import Box
from edge_classify.sound.event_sound import event_sound
from edge_classify.sound.sonogram import Sonogram, close_up, draw
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow, RecordingRow, position_of
from edge_classify.store.selection import VERIFIED, find_event
from edge_classify.store.totals import HourlyCount, HourlyCounter, Tally
from edge_classify.survey.nights import NightPart, darkness_at
from edge_classify.survey.visits import Visit
from edge_classify.wording import counted

_HOUR_S = 3600

_EFFORT = "Sound recorded"

_PICTURES_OF_A_SMALL_MAMMAL = 2
_CANDIDATES = 20  # Events are kept in reserve, as some may have lost their sound.


@dataclass(slots=True)
class Hours:
    """Listening time by hour and, for each label, the hours searched and their events."""

    heard_s: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    searched: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    events: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))

    def add_effort(self, hour: int, seconds: float, labels: tuple[str, ...]) -> None:
        if seconds:
            self.heard_s[hour] += seconds
            for label in labels:
                self.searched[label].add(hour)


@dataclass(slots=True)
class Activity:
    """The hours of one visit's recordings. Hour 0 of `by_clock` begins at noon."""

    by_clock: Hours = field(default_factory=Hours)
    after_sunset: Hours = field(default_factory=Hours)
    zones: set[str] = field(default_factory=set)


def activity_by_visit(
    counter: HourlyCounter,
    recordings: Iterable[SelectedRecording],
    visits: Mapping[str, list[Visit]],
) -> dict[Visit, Activity]:
    """Add up each visit's hours."""
    found: dict[Visit, Activity] = defaultdict(Activity)
    for recording, parts in recordings:
        for part in parts if recording.duration_s else ():
            for visit in visits.get(recording.site, ()):
                if part.night and visit.first_night <= part.night <= visit.last_night:
                    _add(found[visit], counter, recording, part, part.night)
    return found


def _add(
    activity: Activity,
    counter: HourlyCounter,
    recording: RecordingRow,
    part: NightPart,
    night: date,
) -> None:
    start = recording.heard_at
    assert start is not None
    activity.zones.add(recording.timezone or start.tzname() or "zone unknown")
    on_the_hour = start.replace(minute=0, second=0, microsecond=0)
    hour_s, sunset_s = (on_the_hour - start).total_seconds(), _sunset_offset_s(recording, night)

    def by_clock(hours_later: int) -> int:
        """Return the hour since noon. Count in UTC, as summer time may begin or end meanwhile."""
        first = on_the_hour.astimezone(UTC) if start.tzinfo else on_the_hour
        later = first + timedelta(hours=hours_later)
        return ((later.astimezone(start.tzinfo) if start.tzinfo else later).hour + 12) % 24

    labels = recording.labels
    heard_share = recording.heard_s / (recording.duration_s or 1)
    for hour, seconds in _by_hour(part, hour_s):
        activity.by_clock.add_effort(by_clock(hour), heard_share * seconds, labels)
    for hour, seconds in _by_hour(part, sunset_s) if sunset_s is not None else ():
        activity.after_sunset.add_effort(hour, heard_share * seconds, labels)
    zeros_s = hour_s, sunset_s or 0
    first, last = ([int((s - z) // _HOUR_S) for z in zeros_s] for s in (part.start_s, part.end_s))
    totals = counter.total(recording.id, night).items()
    counts: Iterable[HourlyCount] = (HourlyCount(x, first[0], first[1], n) for x, n in totals)
    if totals and first != last:
        counts = counter.count(recording.id, night, zeros_s)
    for label, hour, after_sunset, events in counts:
        activity.by_clock.events[label][by_clock(hour)] += events
        if sunset_s is not None:
            activity.after_sunset.events[label][after_sunset] += events


def _by_hour(part: NightPart, zero_s: float) -> Iterator[tuple[int, float]]:
    """Yield each hour after `zero_s` that the part touches, with the seconds that it covers."""
    start_h, end_h = ((s - zero_s) / _HOUR_S for s in (part.start_s, part.end_s))
    for hour in range(math.floor(start_h), math.ceil(end_h)):
        yield hour, (min(end_h, hour + 1) - max(start_h, hour)) * _HOUR_S


def _sunset_offset_s(recording: RecordingRow, night: date) -> float | None:
    """Return how far into the recording the sun set, or None without a position, zone or sunset."""
    assert recording.start_time and recording.site_time
    start, at_site = map(datetime.fromisoformat, (recording.start_time, recording.site_time))
    position = position_of(recording.latitude, recording.longitude)
    dark = start.tzinfo and position and darkness_at(night, position, start, at_site)
    return (dark.sunset - start).total_seconds() if dark and dark.sunset else None


@dataclass(frozen=True, slots=True)
class BarChart:
    """A bar chart, drawn as SVG paths in which a bar is one unit wide. None is drawn shaded."""

    title: str
    unit: str
    values: Sequence[float | None]
    axis: str
    ticks: dict[float, str]  # The keys are places along the axis, in bars.
    note: str = ""

    @property
    def is_effort(self) -> bool:
        return self.title == _EFFORT

    @property
    def levels(self) -> list[float]:
        """Return round values from zero to the chart's top. For events they are whole numbers."""
        peak = max(filter(None, self.values), default=1)
        power = 10.0 ** math.floor(math.log10(peak / 2))
        step_size = next(d * power for d in (1, 2, 3, 4, 5, 10) if 2 * d * power >= peak)
        step_size = step_size if self.is_effort else max(1, round(step_size))
        return [round(n * step_size, 6) for n in range(math.ceil(peak / step_size - 1e-9) + 1)]

    @property
    def shaded_path(self) -> str:
        return "".join(f"M{at} 0h1v1h-1z" for at, value in enumerate(self.values) if value is None)

    @property
    def bars_path(self) -> str:
        top = self.levels[-1]
        return "".join(
            f"M{at}.1 1h.8v-{value / top:.3f}h-.8z" for at, value in enumerate(self.values) if value
        )


def chart_rows(results: VisitResults, activity: Activity, groups: Groups) -> list[list[BarChart]]:
    """Return a row for each animal that was found, and one for listening. Columns share an axis."""
    labels = [x for x in results.found if not _repeats_a_species(x, results, groups)]
    if results.visit is None or not labels:
        return []
    axis = f"Hour of day ({', '.join(sorted(activity.zones))})"
    columns = [
        _across_nights(results, results.visit.nights, labels),
        _hourly(results, labels, activity.by_clock, groups, axis, 8, _hour_of_day),
        _hourly(results, labels, activity.after_sunset, groups, "Hours after sunset", 0, str),
    ]
    return [list(row) for row in zip(*filter(None, columns), strict=True)]


def _repeats_a_species(label: str, results: VisitResults, groups: Groups) -> bool:
    """Tell whether all of a group's events are those of one species, which has its own charts."""
    events = results.totals[label].events
    others = (x for x in results.found if x != label and groups.includes(label, x))
    return parse_name(label).is_group and any(results.totals[x].events == events for x in others)


def _hour_of_day(hours_after_noon: int) -> str:
    return f"{(hours_after_noon + 12) % 24:02}"


def _across_nights(results: VisitResults, days: list[date], labels: list[str]) -> list[BarChart]:
    step = math.ceil(len(days) / 3)
    ticks = {at + 0.5: f"{day.day} {day:%b}" for at, day in enumerate(days) if at % step == 0}
    nights = [results.nights.get(day) for day in days]
    counts = {x: [night.cells[x].count if night else None for night in nights] for x in labels}
    charts = [BarChart(label, "events", counts[label], "Night", ticks) for label in labels]
    recorded_s = [night.effort.heard_s if night else 0 for night in nights]
    return [*charts, _effort_chart(results, recorded_s, "Night", ticks)]


def _hourly(
    results: VisitResults,
    labels: list[str],
    data: Hours,
    groups: Groups,
    axis: str,
    dusk: int,
    hour_name: Callable[[int], str],
) -> list[BarChart]:
    """Return charts over at least a short night, or none if no recording has such hours."""
    if not (known := {*data.heard_s, *(h for hours in data.events.values() for h in hours)}):
        return []
    hours = range(min(dusk - 1, *known), max(dusk + 8, *known) + 1)
    step = math.ceil(len(hours) / 6)
    ticks = {float(at): hour_name(hour) for at, hour in enumerate(hours) if hour % step == 0}
    charts = []
    for label in labels:
        members = [counts for name, counts in data.events.items() if groups.includes(label, name)]
        events = sum(members, Counter[int]())
        searched = [each for name, each in data.searched.items() if groups.includes(name, label)]
        counted_in = set(events).union(*searched)
        values = [events[hour] if hour in counted_in else None for hour in hours]
        every = results.totals[label].events
        note = f"From {events.total():,} of {counted(every, 'event')}" * (events.total() != every)
        charts.append(BarChart(label, "events", values, axis, ticks, note))
    return [
        *charts,
        _effort_chart(results, [data.heard_s.get(hour, 0) for hour in hours], axis, ticks),
    ]


def _effort_chart(
    results: VisitResults, seconds: Sequence[float], axis: str, ticks: dict[float, str]
) -> BarChart:
    """A visit's three charts share one heading, and so one unit."""
    unit, unit_s = time_unit(night.effort.heard_s for night in results.nights.values())
    return BarChart(_EFFORT, unit, [each / unit_s or None for each in seconds], axis, ticks)


class PicturedEvent(NamedTuple):
    label: str
    """The name under which the event counts."""
    event: EventRow
    picture: Sonogram | None
    """None if neither its clip nor its recording is at hand."""


class BestEvents:
    """Only events that count are shown: the verified first, and then those that score best.

    Each is from another recording or night.
    """

    def __init__(self, tallies: Iterable[Tally]) -> None:
        self._found: dict[tuple[str, str], list[tuple[bool, float, int]]] = defaultdict(list)
        key_of = cache(label_key)
        for tally in tallies:
            if label := tally.counts_as:
                rank = tally.verdict in VERIFIED, tally.best_score, tally.best_event_id
                self._found[tally.site, key_of(label)].append(rank)

    def of_site(self, store: Store, site: SiteResults, groups: Groups) -> list[PicturedEvent]:
        """Return an event or two for each label found at the site, with small mammals first."""
        examples = []
        for label in site.labels:
            best = heapq.nlargest(_CANDIDATES, self._found[site.name, label_key(label)])
            ranked = [event_id for *_, event_id in best]
            wanted = _PICTURES_OF_A_SMALL_MAMMAL if groups.of(label) == SMALL_MAMMAL else 1
            drawn = list(islice(_drawn(store, label, ranked), wanted))
            examples += drawn or [
                PicturedEvent(label, find_event(store, x), None) for x in ranked[:1]
            ]
        return sorted(
            examples,
            key=lambda each: (groups.of(each.label) != SMALL_MAMMAL, not each.event.verified),
        )


def _drawn(store: Store, label: str, event_ids: Iterable[int]) -> Iterator[PicturedEvent]:
    for event_id in event_ids:
        event = find_event(store, event_id)
        try:
            sound = event_sound(store.folder, event)
        except UserError:
            continue
        box = Box.of(event)
        yield PicturedEvent(label, event, draw(close_up(sound, box), box, columns=300, rows=120))
