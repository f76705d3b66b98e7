"""The station's time: uptime, which never jumps, the date, which may be wrong, and its schedule.

A person can give the date to a station that has no time server and no clock chip. The computer's
own clock is left alone, as setting it takes privileges. The given date is stored with the id of the
present boot, so it lapses at the next power cut.
"""

import ctypes
import sys
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Protocol

from pydantic import TypeAdapter

from edge_classify.config.settings import Settings
from edge_classify.config.sun import darkness
from edge_classify.errors import UserError
from edge_classify.station.coverage import Boot
from edge_classify.station.state import Heartbeat, open_station_store, required_heartbeat
from edge_classify.store.connection import Store
from edge_classify.store.listening import read_note, write_note
from edge_classify.user_dates import parse_date
from edge_classify.wording import spoken_duration

_STEP_S = 0.5
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_CLOCK_CHIP = Path("/sys/class/rtc/rtc0/since_epoch")
_CHIP_TOLERANCE_S = 300
EARLIEST_TRUE_TIME = 1_735_689_600  # 2025: a chip with no battery starts from 1970 or 2000.
_TIME_ERROR = 5  # adjtimex returns this when the clock is not synchronised.

_NOTE = "given time"
_BOOT = TypeAdapter(Boot)
_LATEST_TIME = datetime(2100, 1, 1, tzinfo=UTC).timestamp()
_YEAR_S = 365.25 * 86_400
_MOST_YEARS_EARLIER = 1
_MOST_YEARS_LATER = 5
_SAME_TIME_S = 5

_DAY = timedelta(days=1)
Span = tuple[datetime, datetime]


class Clock(Protocol):
    def uptime_s(self) -> float: ...

    def boot(self) -> Boot:
        """Return this boot, with the time at which it began by the present date."""

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def __init__(self, last_boot: Boot | None = None) -> None:
        """Keep trusting the clock if an earlier run trusted it in this boot, `last_boot`."""
        self._boot_id = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else str(uuid.uuid4())
        self._trusted = bool(
            last_boot
            and last_boot.id == self._boot_id
            and last_boot.clock_trusted
            and not last_boot.is_given
        )

    def uptime_s(self) -> float:
        if sys.platform == "linux":
            return time.clock_gettime(time.CLOCK_BOOTTIME)  # This counts time asleep too.
        return time.monotonic()

    def boot(self) -> Boot:
        # Trust lasts: losing the time server does not make the date wrong. It is read before the
        # date so that a date from before the synchronisation is never called trusted.
        self._trusted = self._trusted or _is_synchronised() or agrees_with_chip(_CLOCK_CHIP)
        while True:
            before, date, after = self.uptime_s(), time.time(), self.uptime_s()
            if after - before < 0.01:  # A pause between the readings would look like a step.
                return Boot(self._boot_id, date - after, self._trusted)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def was_set(before: Boot, after: Boot) -> bool:
    """Tell whether the date has jumped, or has a new source, between two readings."""
    is_same_source = (after.clock_trusted, after.is_given) == (
        before.clock_trusted,
        before.is_given,
    )
    return abs(after.time - before.time) > _STEP_S or not is_same_source


def agrees_with_chip(since_epoch: Path) -> bool:
    """Tell whether a clock chip confirms the date. A date restored from disk will differ."""
    try:
        chip_time = int(since_epoch.read_text())
    except (OSError, ValueError):
        return False
    return chip_time > EARLIEST_TRUE_TIME and abs(chip_time - time.time()) < _CHIP_TOLERANCE_S


if sys.platform == "linux":
    _adjtimex = ctypes.CDLL(None).adjtimex

    def _is_synchronised() -> bool:
        query = ctypes.create_string_buffer(512)  # A struct timex of zeros sets nothing.
        return 0 <= int(_adjtimex(query)) < _TIME_ERROR

else:

    def _is_synchronised() -> bool:
        return True  # Macs and Windows computers have a clock chip.


def read_given_time(store: Store) -> Boot | None:
    note = read_note(store, _NOTE)
    return _BOOT.validate_json(note) if note else None


def best_date(own: Boot, given: Boot | None) -> Boot:
    """Choose the date that a person gave, unless the computer's own clock is trusted."""
    return given if given and given.id == own.id and not own.clock_trusted else own


def give_time(folder: Path, unix_time: float, clock: Clock, *, force: bool = False) -> str:
    """Tell the station that it is now `unix_time`, and say in words what that changes.

    With `force`, the time may be years from that of the computer's own clock.
    """
    own, uptime_s = clock.boot(), clock.uptime_s()
    if not EARLIEST_TRUE_TIME < unix_time < _LATEST_TIME:
        raise UserError("That cannot be the time now. Check the year.")
    given = Boot(own.id, unix_time - uptime_s, clock_trusted=True, is_given=True)
    with open_station_store(folder) as store, store.transaction():
        heartbeat = required_heartbeat(store)
        if not takes_given_time(heartbeat, own):
            raise UserError(_refusal(heartbeat, own))
        if not force:
            _check_the_year(unix_time, own.time + uptime_s)
        earlier = best_date(own, read_given_time(store))
        write_note(store, _NOTE, _BOOT.dump_json(given).decode())
    now = heartbeat.station.local_time(unix_time).isoformat(" ", "seconds")
    # The comparison is with the computer's clock, so giving a time twice has the same answer.
    changes = f"the clock was {_error_in_words(given.time - own.time)}"
    if earlier.is_given and abs(given.time - earlier.time) >= _SAME_TIME_S:
        changes += f", and the time given before was {_error_in_words(given.time - earlier.time)}"
    return (
        f"The time is now {now}: {changes}. All that the station has heard since it was "
        "switched on will be dated by it, until the next power cut."
    )


def _check_the_year(unix_time: float, own_time: float) -> None:
    """Refuse a likely slip. A Pi's clock starts from when it last ran, so it is seldom ahead."""
    years_later = (unix_time - max(own_time, EARLIEST_TRUE_TIME)) / _YEAR_S
    if not -_MOST_YEARS_EARLIER < years_later < _MOST_YEARS_LATER:
        given, own = (datetime.fromtimestamp(each, UTC) for each in (unix_time, own_time))
        raise UserError(
            f"{given:%Y-%m-%d} is far from the date of the station's computer, {own:%Y-%m-%d}. "
            "Check the year. If it is right, give it with `edge-classify clock --force`."
        )


def _error_in_words(correction_s: float) -> str:
    """Say how wrong a clock was, in units that show a mistyped day or year."""
    if abs(correction_s) < 1:
        return "right"
    days = abs(correction_s) / 86_400
    size = f"{days:,.0f} days" if days >= 2 else spoken_duration(abs(correction_s))
    return f"{size} {'behind' if correction_s > 0 else 'ahead'}"


def parse_moment(text: str, zone: tzinfo | None) -> float:
    """Read a typed date and time as Unix time. One with no offset is taken to be in `zone`."""
    example = "Write it like '2026-06-25 21:30:00+12:00'."
    readings = {parse_date(text, "day first"), parse_date(text, "month first")} - {None}
    if len(readings) > 1:
        raise UserError(f"'{text[:50]}' may give the day or the month first. {example}")
    if not isinstance(moment := next(iter(readings), None), datetime):
        raise UserError(f"'{text[:50]}' is not a date with a time of day. {example}")
    if moment.tzinfo is not None:
        return moment.timestamp()
    if zone is None:
        raise UserError(f"The settings have no timezone, so the time needs its offset. {example}")
    earlier, later = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if earlier != later:
        raise UserError(f"The clocks change in that hour, so the time needs its offset. {example}")
    return earlier


def takes_given_time(heartbeat: Heartbeat, own: Boot) -> bool:
    """Tell whether the station has run in this boot, with no time server or clock chip."""
    has_true_clock = own.clock_trusted or (
        heartbeat.boot.clock_trusted and not heartbeat.boot.is_given
    )
    return heartbeat.boot.id == own.id and not has_true_clock


def _refusal(heartbeat: Heartbeat, own: Boot) -> str:
    if heartbeat.boot.id == own.id:
        return "The station already has the time, from a time server or a clock chip."
    return (
        "The station has not run on this computer since it was switched on. Start it first. "
        "To date the results of earlier boots, use clock_offset_s in a deployment sheet."
    )


def is_scheduled(settings: Settings, moment: datetime) -> bool:
    return any(scheduled_spans(settings, moment, moment + timedelta(microseconds=1)))


def next_start(settings: Settings, moment: datetime) -> datetime | None:
    """Find when listening next begins. Return None if the offsets leave no night for a year."""
    return next(
        (start for start, _ in scheduled_spans(settings, moment, moment + 366 * _DAY)), None
    )


def scheduled_spans(settings: Settings, start: datetime, end: datetime) -> Iterator[Span]:
    """Yield the parts of `start` to `end` that are for listening, in order and without overlap."""
    if settings.schedule.mode == "always":
        if start < end:
            yield start, end
        return
    day = start.astimezone(UTC).date() - 2 * _DAY
    while day <= end.astimezone(UTC).date() + _DAY:
        span = _night(settings, day) if settings.schedule.mode == "night" else _hours(settings, day)
        if span and (first := max(start, span[0])) < (last := min(end, span[1])):
            yield first, last
            start = last
        day += _DAY


def _hours(settings: Settings, day: date) -> Span | None:
    first, last = settings.schedule.start, settings.schedule.end
    if first is None or last is None:
        return None
    return (
        datetime.combine(day, first, settings.timezone).astimezone(UTC),
        datetime.combine(day + _DAY * (last < first), last, settings.timezone).astimezone(UTC),
    )


def _night(settings: Settings, day: date) -> Span | None:
    dark = darkness(day, settings.latitude, settings.longitude)
    if dark is None:
        return None
    before = timedelta(minutes=settings.schedule.minutes_before_sunset if dark.sunset else 0)
    after = timedelta(minutes=settings.schedule.minutes_after_sunrise if dark.sunrise else 0)
    return dark.start - before, dark.end + after
