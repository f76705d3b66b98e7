"""Runs of nights: a recording cut into them, and a survey's periods."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta, timezone
from typing import NamedTuple

from edge_classify.config.sun import Darkness, darkness
from edge_classify.config.zones import parse_zone
from edge_classify.recorders.timekeeping import night_end, survey_night
from edge_classify.store.records import ArmedRow, EventRow, Position, RecordingRow, position_of

DAY = timedelta(days=1)
HOUR_S = 3600.0
DUSK_HOUR, DAWN_HOUR = 18, 6  # By the clock, where the position is not known.
LONGEST_BREAK = timedelta(days=90)
_STRAY_BEYOND = timedelta(days=400)  # Yearly surveys lie closer together than this.


class NightPart(NamedTuple):
    """The part of a recording that falls in one night. Times are offsets into the recording."""

    night: date | None
    noon_s: float  # The noon that began that night.
    start_s: float
    end_s: float
    share: float  # Of the recording's length.


def night_parts(recording: RecordingRow | ArmedRow) -> Iterator[NightPart]:
    """Cut a recording at each noon."""
    duration_s = recording.duration_s or 0.0
    if not recording.start_time or recording.doubtful_clock:
        yield NightPart(None, 0.0, 0.0, duration_s, 1.0)
        return
    start, zone = datetime.fromisoformat(recording.start_time), None
    at_site = datetime.fromisoformat(recording.site_time or recording.start_time)
    if recording.timezone and start.tzinfo:  # So that a night can have 23 or 25 hours.
        zone = parse_zone(recording.timezone)
    else:
        start = at_site.replace(tzinfo=None)

    def noon_s(night: date) -> float:
        return (night_end(night - DAY, zone) - start).total_seconds()

    night = survey_night(at_site)
    while (begins_s := noon_s(night)) <= 0 or begins_s < duration_s:
        start_s, end_s = max(begins_s, 0.0), min(noon_s(night + DAY), duration_s)
        share = (end_s - start_s) / duration_s if duration_s else 0.0
        yield NightPart(night, begins_s, start_s, end_s, share)
        night += DAY


def dark_span_s(recording: RecordingRow | ArmedRow, part: NightPart) -> tuple[float, float] | None:
    """Return when a part's night is dark, as offsets into the recording. None if it never is.

    The sun decides where the position is known, and else the clock. No undated part is dark.
    """
    if not (part.night and recording.start_time and recording.site_time):
        return None
    if (position := position_of(recording.latitude, recording.longitude)) is None:
        return part.noon_s + (DUSK_HOUR - 12) * HOUR_S, part.noon_s + (DAWN_HOUR + 12) * HOUR_S
    start = datetime.fromisoformat(recording.start_time)
    if not start.tzinfo:  # A clock in an unknown zone is taken to show the zone of its longitude.
        start = start.replace(tzinfo=timezone(timedelta(hours=round(position[1] / 15))))
    dark = darkness_at(part.night, position, start, datetime.fromisoformat(recording.site_time))
    if dark is None:
        return None
    return (dark.start - start).total_seconds(), (dark.end - start).total_seconds()


def darkness_at(
    night: date, position: Position, moment: datetime, at_site: datetime
) -> Darkness | None:
    """Return a night's darkness at a site whose clocks showed `at_site` at `moment`."""
    ahead_h = round((at_site.replace(tzinfo=UTC) - moment).total_seconds() / HOUR_S)
    # A GPS fix wanders. Rounding moves the sunset by under a minute, and lets it be cached.
    latitude, longitude = round(position[0], 1), round(position[1], 1)
    return darkness(night, latitude, longitude, timezone(timedelta(hours=ahead_h)))


def parse_night(text: str | None) -> date | None:
    return date.fromisoformat(text) if text else None


def runs(nights: Iterable[date | None], longest_step: timedelta = DAY) -> list[tuple[date, date]]:
    """Return the first and last of each run of these nights."""
    found: list[tuple[date, date]] = []
    for night in sorted(filter(None, nights)):
        if found and night - found[-1][1] <= longest_step:
            found[-1] = found[-1][0], night
        else:
            found.append((night, night))
    return found


def nights_from(first: date, last: date) -> list[date]:
    return [first + day * DAY for day in range((last - first).days + 1)]


def every_night(nights: Iterable[date | None]) -> list[date]:
    """Return these nights and those between them, but for breaks longer than `LONGEST_BREAK`."""
    return [night for period in runs(nights, LONGEST_BREAK) for night in nights_from(*period)]


def stray_nights(nights: Iterable[date | None], today: date) -> set[date]:
    """Return the nights so far from the rest, or so far ahead, that a clock was probably wrong."""
    dated = set(filter(None, nights))
    periods = [
        {night for night in dated if first <= night <= last}
        for first, last in runs(dated, _STRAY_BEYOND)
    ]
    main = max(reversed(periods), key=len, default=set())
    return {night for night in dated if night not in main or night > today + DAY}


def heard_at_in_words(event: EventRow) -> str:
    """Give an event's time as the people at its site would, with what is not known about it."""
    if (time := event.heard_at) is None:
        return "time unknown"
    doubt = " (doubtful clock)" if event.doubtful_clock else ""
    return f"{time:%Y-%m-%d %H:%M:%S} {time.tzname() or '(zone unknown)'}{doubt}"
