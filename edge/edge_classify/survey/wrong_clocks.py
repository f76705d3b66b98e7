"""Finding recorders whose clocks were wrong, and working out what they should have shown.

A wrong clock puts finds on the wrong night, or at no site. Nothing is corrected here: the report
and the app show each case, and a person gives the true time or says that the clock was right.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum
from functools import lru_cache
from itertools import groupby

from edge_classify.config.zones import parse_zone
from edge_classify.errors import UserError
from edge_classify.recorders.timekeeping import in_zone, is_doubtful, survey_night
from edge_classify.store.connection import Store
from edge_classify.store.deployments import (
    ClockReading,
    clock_readings,
    planned_deployments,
)
from edge_classify.store.records import NO_SITE, Deployment
from edge_classify.store.survey_settings import is_daytime_survey, right_clocks, save_right_clock
from edge_classify.survey.folders import Folder
from edge_classify.survey.nights import DAY, darkness_at, stray_nights
from edge_classify.survey.outcomes import EventCounts
from edge_classify.survey.places import LONGEST_PAUSE
from edge_classify.survey.sheet_matching import Sheet, recorder_key
from edge_classify.survey.visits import period_in_words
from edge_classify.wording import counted, listed

_HALF_DAY = timedelta(hours=12)
_TWILIGHT = timedelta(hours=1)  # Schedules often begin before sunset, and end after sunrise.
_DARK_BY_THE_CLOCK = timedelta(hours=19), timedelta(hours=31)  # From the evening's midnight.
_LEAST_SCHEDULE = timedelta(hours=3)  # Recordings that span less may be a test.
_NEARLY_ALL = 0.9
_MOST_SAMPLED = 200
_LARGEST_DRIFT_S = 900  # A larger offset is a person's word on the time.


class ClockFault(StrEnum):
    UNSET = "was not set"
    RESET = "was reset"
    HALF_DAY = "seems to be 12 hours out"
    YEAR = "seems to show the wrong year"
    WRONG_DATE = "seems to show the wrong date"


@dataclass(frozen=True, slots=True)
class WrongClock:
    """The recordings that one recorder made while its clock was wrong. Times are the site's."""

    fault: ClockFault
    recorder: str
    site: str
    """Where they were probably made, or `NO_SITE` if nothing shows that."""
    row: Deployment | None
    """The row of the sheet to which they probably belong."""
    likely: datetime | None
    """When `file` was probably made. For an unset or reset clock, the earliest time possible."""
    readings: Sequence[ClockReading]
    possible_rows: Sequence[Deployment] = ()
    """Where nothing shows the site, the recorder's rows. It may be that of any of them."""
    events: EventCounts = field(default_factory=EventCounts)
    held_back: EventCounts = field(default_factory=EventCounts)
    """The events of those of the recordings that count on no night."""

    @property
    def finds(self) -> dict[str, int]:
        return self.events.by_label

    @property
    def file(self) -> str:
        return self.readings[0].file

    @property
    def shown(self) -> datetime:
        """Return the time that the first recording now bears."""
        return self.readings[0].site_time

    @property
    def recording_ids(self) -> list[int]:
        return [each.recording_id for each in self.readings]

    @property
    def key(self) -> str:
        """Return a text that names this suspicion in every copy of the results."""
        return f"{self.recorder} {self.readings[0].clock_time.isoformat()}"

    @property
    def may_be_right(self) -> bool:
        return not is_doubtful(self.shown)

    @property
    def is_counted(self) -> bool:
        """Tell whether these recordings count on some night at some site, wrong as that may be."""
        return any(map(_is_counted, self.readings))

    def may_be_of(self, site: str, first_night: date, last_night: date) -> bool:
        """Tell whether the recordings count at this site in this period, or may belong there."""
        if site != self.site:
            rows = (row for row in self.possible_rows if row.site == site)
            return any(_overlaps(row, first_night, last_night) for row in rows)
        length = self.readings[-1].site_time - self.shown
        if self.likely is None and not self.is_counted:
            return not self.row or _overlaps(self.row, first_night, last_night)
        starts = [self.shown] * self.is_counted + ([self.likely] if self.likely else [])
        return any(
            survey_night(start) <= last_night and (start + length).date() >= first_night
            for start in starts
        )

    def offset_s(self, true_time: datetime) -> int:
        """Return the `clock_offset_s` that makes `true_time`, at the site, the start of `file`."""
        first = self.readings[0]
        zone = (self.row and self.row.timezone) or first.timezone
        if first.clock_time.tzinfo and zone:
            true_time = in_zone(true_time, parse_zone(zone))
        elif first.clock_time.tzinfo and not true_time.tzinfo:  # The site's time is the sun's.
            return round((true_time - self.shown).total_seconds() + (first.clock_offset_s or 0))
        else:
            true_time = true_time.replace(tzinfo=None)
        return round((true_time - first.clock_time).total_seconds())

    def corrected(self, row: Deployment, true_time: datetime) -> list[Deployment]:
        """Return the rows that replace `row`. What came before a reset keeps a row of its own."""
        mended = replace(row, clock_offset_s=self.offset_s(true_time) or None)
        if self.fault is not ClockFault.RESET:
            return [mended]
        parting = true_time.replace(second=0, microsecond=0)
        return [replace(row, end=parting), replace(mended, start=parting)]

    @property
    def problem(self) -> str:
        days = period_in_words(self.shown.date(), self.readings[-1].site_time.date())
        evidence = f"{counted(len(self.readings), 'recording')} dated {days}"
        if self.fault is ClockFault.HALF_DAY:
            evidence += ", mostly in daylight by that clock"
        fate = (
            "They count" if self.is_counted else "They count on no night, until that is corrected"
        )
        if self.is_counted:
            fate += " at the times that they show, until that is corrected"
        return f"The clock of recorder {self.recorder} {self.fault}: it made {evidence}. {fate}."

    @property
    def likely_time(self) -> str:
        """Say when the first recording was probably made."""
        shown = f"{self.file} shows {_in_words(self.shown)}"
        if self.likely is None:
            return f"{shown}. When it was really made is not known."
        likely = _in_words(self.likely)
        guess = {
            ClockFault.UNSET: f"was made no earlier than {likely}, when the recorder was put out",
            ClockFault.RESET: f"was made no earlier than {likely}, when the last good one ended",
        }.get(self.fault, f"was probably made at {likely}")
        return f"{shown}, and {guess}."

    @property
    def remedy(self) -> str:
        """Tell the surveyor what to do. This follows `likely_time`."""
        if self.likely is None:
            return (
                "Find that out, and give the difference in seconds as clock_offset_s in the "
                "deployment sheet."
            )
        is_reset = self.fault is ClockFault.RESET
        where = "a second row that starts then" if is_reset else "this recorder's row"
        offset = f"clock_offset_s {self.offset_s(self.likely)} in the deployment sheet, in {where}"
        if is_reset or self.fault is ClockFault.UNSET:
            return (
                "The true time may be hours later, so find it in your field notes. For the "
                f"earliest time, give {offset}. Add 3600 for each hour that the true time is later."
            )
        return f"If that is its time, give {offset}."


@dataclass(slots=True)
class _Stint:
    """One recorder's recordings in one folder and at one site, with no long pause among them."""

    readings: list[ClockReading]

    @property
    def source(self) -> str:
        return self.readings[0].source_name

    @property
    def site(self) -> str:
        return next((each.site for each in self.readings if each.site), NO_SITE)

    @property
    def start(self) -> datetime:
        return self.readings[0].site_time

    @property
    def end(self) -> datetime:
        last = self.readings[-1]
        return last.site_time + timedelta(seconds=last.duration_s or 0)

    @property
    def is_undated(self) -> bool:
        return is_doubtful(self.start)

    def share_within(self, start: datetime, end: datetime, shift: timedelta = timedelta()) -> float:
        first, after = (
            bisect_left(self.readings, edge, key=lambda each: each.site_time + shift)
            for edge in (start, end)
        )
        return (after - first) / len(self.readings)


def wrong_clocks(store: Store) -> list[WrongClock]:
    """Return each stint of recordings whose clock was, or seems to have been, wrong."""
    stints = list(_stints(clock_readings(store)))
    checker = _ClockChecker(stints, planned_deployments(store))
    found, is_by_day, were_right = [], is_daytime_survey(store), right_clocks(store)
    for clock in filter(None, map(checker.wrong_clock_of, stints)):
        if clock.key in were_right or (is_by_day and clock.fault is ClockFault.HALF_DAY):
            continue
        held = EventCounts.read(
            store, (x.recording_id for x in clock.readings if not _is_counted(x))
        )
        rest = EventCounts.read(store, (x.recording_id for x in clock.readings if _is_counted(x)))
        found.append(replace(clock, events=EventCounts(held.kinds + rest.kinds), held_back=held))
    return sorted(found, key=lambda clock: (clock.site, clock.recorder, clock.shown))


def dismiss_clock(store: Store, name: str) -> str:
    """Take a person's word that a suspected clock was right. `name` is its key or its recorder."""
    suspected = [clock for clock in wrong_clocks(store) if clock.may_be_right]
    meant = [
        x for x in suspected if name == x.key or recorder_key(name) == recorder_key(x.recorder)
    ]
    if len(meant) != 1:
        choices = listed(repr(clock.key) for clock in meant or suspected) or "none"
        raise UserError(f"{name!r} is not one clock that is in doubt. Those are: {choices}.")
    save_right_clock(store, meant[0].key)
    return f"The clock of recorder {meant[0].recorder} is now taken to have been right."


def _stints(readings: Iterable[ClockReading]) -> Iterator[_Stint]:
    """The readings come recorder by recorder, in order of time."""
    for _, of_recorder in groupby(readings, lambda each: each.source_name):
        by_folder = defaultdict(list)
        for each in of_recorder:
            # A clock that was unset on two visits gives both the same dates.
            folder = _folder(each.file, each.path).named if is_doubtful(each.site_time) else ()
            by_folder[folder].append(each)
        for first, *rest in by_folder.values():
            stint, site = _Stint([first]), first.site
            for each in rest:
                pause = each.site_time - stint.readings[-1].site_time
                is_moved = bool(site and each.site and each.site != site)
                if is_moved or pause > LONGEST_PAUSE:
                    yield stint
                    stint, site = _Stint([]), NO_SITE
                stint.readings.append(each)
                site = site or each.site
            yield stint


class _ClockChecker:
    """Compares each stint with the sheet, with its recorder's other stints, and with the survey."""

    def __init__(self, stints: list[_Stint], rows: list[Deployment]) -> None:
        self._sheet, self._today = Sheet("", rows), date.today()
        self._dated = [stint for stint in stints if not stint.is_undated]
        self._by_source = defaultdict(list)
        for stint in self._dated:
            self._by_source[stint.source].append(stint)
        days = (time.date() for stint in self._dated for time in _days_of(stint))
        self._stray_days = stray_nights(days, self._today)

    def wrong_clock_of(self, stint: _Stint) -> WrongClock | None:
        first = stint.readings[0]
        rows = self._sheet.rows_for(stint.source, first.file, first.path)
        if stint.is_undated:
            return self._restarted(stint, rows)
        if any(each.doubtful_clock for each in stint.readings):
            return None  # Its metadata contradict each other, and its caution says how.
        if not stint.site:
            return self._outside_the_sheet(stint, rows)
        row = max(rows, key=lambda row: stint.share_within(*row.span), default=None)
        is_vouched_for = bool(row and row.start and row.end and stint.share_within(*row.span))
        is_vouched_for |= abs(stint.readings[0].clock_offset_s or 0) >= _LARGEST_DRIFT_S
        return (None if is_vouched_for else self._far_from_the_rest(stint, row)) or _half_day(
            stint, row
        )

    def _restarted(self, stint: _Stint, rows: list[Deployment]) -> WrongClock:
        """Find the time that the recorder lost which best matches the length of this stint."""
        length, guesses = stint.end - stint.start, []
        for row in rows:
            before = self._last_good(stint, *row.span)
            start = before.end if before else row.span[0] if row.start else None
            spare = row.span[1] - (start or datetime.min) - length
            if spare >= -DAY or len(rows) == 1:
                guesses.append((abs(spare), before, start, row))
        before = None if rows else self._last_good(stint, datetime.min, datetime.max)
        if before and _is_same_folder(before.readings[-1], stint.readings[0]):
            return _clock(ClockFault.RESET, stint, None, before.end, before.site)
        guesses.sort(key=lambda guess: guess[0])
        if not guesses or (len(guesses) > 1 and guesses[1][0] - guesses[0][0] < DAY):
            clock = _clock(ClockFault.UNSET, stint, None, None)
            return clock if clock.site else replace(clock, possible_rows=rows)
        _, before, start, row = guesses[0]
        return _clock(ClockFault.RESET if before else ClockFault.UNSET, stint, row, start)

    def _outside_the_sheet(self, stint: _Stint, rows: list[Deployment]) -> WrongClock | None:
        """Look for a row that lacks recordings. Without one, these may be last year's or a test."""
        empty = [row for row in rows if row.start and not self._last_good(stint, *row.span)]
        for row in empty:
            for years in {row.span[0].year - stint.start.year + more for more in (-1, 0, 1)} - {0}:
                likely = _years_later(stint.start, years)
                share = stint.share_within(*row.span, shift=likely - stint.start)
                if share > 0.5 and (row.end or likely - row.span[0] < LONGEST_PAUSE):
                    return _clock(ClockFault.YEAR, stint, row, likely)
        if rows and _is_new_year(stint):
            return self._restarted(stint, rows)
        for row in empty:
            if clock := _half_day(stint, row):
                start, end = row.span
                if any(stint.share_within(start, end, shift) for shift in (_HALF_DAY, -_HALF_DAY)):
                    return clock
        if len(empty) == 1 and stint.end - stint.start >= DAY:
            start = empty[0].span[0]
            likely = start + (stint.start - start) % DAY
            return _clock(ClockFault.WRONG_DATE, stint, empty[0], likely)
        return None

    def _far_from_the_rest(self, stint: _Stint, row: Deployment | None) -> WrongClock | None:
        """With no dates in a sheet, go by when the other recorders were out."""
        is_future = stint.start.date() > self._today + DAY

        def others() -> Iterator[_Stint]:
            return (other for other in self._dated if other.source != stint.source and other.site)

        def company(shift: timedelta) -> Iterator[_Stint]:
            start, end = stint.start + shift - LONGEST_PAUSE, stint.end + shift + LONGEST_PAUSE
            return (each for each in others() if each.start <= end and each.end >= start)

        if is_future or not any(company(timedelta())):
            years = Counter(other.start.year - stint.start.year for other in others())
            for later in [each for each, _ in years.most_common() if each] + [-1] * is_future:
                likely = _years_later(stint.start, later)
                shift = likely - stint.start
                was_free = not self._last_good(stint, likely, stint.end + shift)
                has_company = len({each.source for each in company(shift)}) > 1
                if was_free and likely.date() <= self._today and (is_future or has_company):
                    return _clock(ClockFault.YEAR, stint, row, likely)
        if stint.start.date() not in self._stray_days:
            return None
        if _is_new_year(stint):
            return self._restarted(stint, [row] if row else [])
        return _clock(ClockFault.WRONG_DATE, stint, row, None)

    def _last_good(self, stint: _Stint, start: datetime, end: datetime) -> _Stint | None:
        """Return the recorder's last other stint at a site that has a recording in the period."""
        others = (each for each in self._by_source[stint.source] if each is not stint and each.site)
        within = [each for each in others if each.share_within(start, end)]
        return max(within, key=lambda each: each.end, default=None)


def _half_day(stint: _Stint, row: Deployment | None) -> WrongClock | None:
    """Test for a schedule that ran by day, and would have fitted the night 12 hours apart."""
    if stint.end - stint.start < _LEAST_SCHEDULE:
        return None
    if abs(stint.readings[0].clock_offset_s or 0) >= _LARGEST_DRIFT_S:
        return None
    some = stint.readings[:: -(-len(stint.readings) // _MOST_SAMPLED)]
    if sum(_is_dark(each, row, timedelta(), timedelta()) for each in some) > len(some) / 2:
        return None
    if sum(_is_dark(each, row, _HALF_DAY, _TWILIGHT) for each in some) < _NEARLY_ALL * len(some):
        return None
    # On a tie the clock is taken to be slow, as recorders are mostly set up in the afternoon.
    span = row.span if row else (datetime.min, datetime.max)
    shift = max(_HALF_DAY, -_HALF_DAY, key=lambda shift: stint.share_within(*span, shift))
    return _clock(ClockFault.HALF_DAY, stint, row, stint.start + shift)


def _is_dark(
    reading: ClockReading, row: Deployment | None, shift: timedelta, twilight: timedelta
) -> bool:
    """Tell whether the middle of a recording is in the dark, by the sun or else by the clock."""
    later = shift + timedelta(seconds=reading.duration_s or 0) / 2
    at_site = reading.site_time + later
    evening = (at_site - _HALF_DAY).replace(hour=0, minute=0, second=0, microsecond=0)
    dusk, dawn = (evening + each for each in _DARK_BY_THE_CLOCK)
    position = reading.position or (row and row.position)
    if position and reading.start_time.tzinfo:
        ahead = reading.site_time.replace(tzinfo=UTC) - reading.start_time
        if dark := darkness_at(evening.date(), position, reading.start_time, reading.site_time):
            dusk, dawn = ((each + ahead).replace(tzinfo=None) for each in (dark.start, dark.end))
    return dusk - twilight <= at_site <= dawn + twilight


def _clock(
    fault: ClockFault,
    stint: _Stint,
    row: Deployment | None,
    likely: datetime | None,
    site: str = "",
) -> WrongClock:
    site = stint.site or site or (row and row.site) or NO_SITE
    return WrongClock(fault, stint.source, site, row, likely, stint.readings)


def _is_counted(reading: ClockReading) -> bool:
    return bool(reading.site) and not reading.doubtful_clock


def _overlaps(row: Deployment, first_night: date, last_night: date) -> bool:
    return row.span[0].date() <= last_night and row.span[1].date() >= first_night


def _is_new_year(stint: _Stint) -> bool:
    """Tell whether a stint begins as a clock does that has restarted in the year it was made."""
    return (stint.start.month, stint.start.day) == (1, 1)


def _is_same_folder(one: ClockReading, other: ClockReading) -> bool:
    return _folder(one.file, one.path).named == _folder(other.file, other.path).named


def _days_of(stint: _Stint) -> Iterator[datetime]:
    return (stint.start + day * DAY for day in range((stint.end - stint.start).days + 1))


def _years_later(time: datetime, years: int) -> datetime:
    return time.replace(year=time.year + years, day=1) + (time.day - 1) * DAY


def _in_words(time: datetime) -> str:
    return f"{time:%H:%M} on {period_in_words(time.date(), time.date())}"


_folder = lru_cache(maxsize=16)(Folder.of)
