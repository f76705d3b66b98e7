"""Sunset and sunrise, anywhere on Earth and in any season."""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache

from astral import Observer
from astral.sun import elevation

_HORIZON_DEGREES = -0.833  # This allows for the sun's radius and standard refraction.
_STEPS = 2**16  # From noon to midnight. Each is under a second.
_DAY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Darkness:
    """The part of one night, from solar noon to solar noon, when the sun is down. In UTC."""

    start: datetime
    end: datetime
    sunset: datetime | None  # In the polar winter this is None, and `start` is noon.
    sunrise: datetime | None


@lru_cache(maxsize=4096)
def darkness(
    night: date, latitude: float, longitude: float, zone: tzinfo | None = None
) -> Darkness | None:
    """Return the darkness that begins on the evening of `night`, or None under the midnight sun.

    `zone` matters only where the calendar is a day off the sun, as in Samoa or the Chathams.
    """
    observer = Observer(latitude, longitude)
    noon = datetime.combine(night, time(12), UTC) - timedelta(hours=longitude / 15)
    if zone is not None:
        noon += round((datetime.combine(night, time(12), zone) - noon) / _DAY) * _DAY
    midnight = noon + _DAY / 2
    if (lowest := _height(observer, midnight)) > 0:
        return None
    sunset, sunrise = (_crossing(observer, each, midnight, lowest) for each in (noon, noon + _DAY))
    return Darkness(sunset or noon, sunrise or noon + _DAY, sunset, sunrise)


def _height(observer: Observer, moment: datetime) -> float:
    """Return the sine of the sun's elevation, less that of the horizon's."""
    degrees = elevation(observer, moment, with_refraction=False)
    return math.sin(math.radians(degrees)) - math.sin(math.radians(_HORIZON_DEGREES))


def _crossing(
    observer: Observer, noon: datetime, midnight: datetime, lowest: float
) -> datetime | None:
    """Find the dark moment nearest to noon. astral's own sunset() fails when that is near midnight.

    The height is nearly proportional to the cosine of the hour angle, so a few guesses are enough.
    """
    above, below = _height(observer, noon), lowest
    if above <= 0:
        return None
    light, dark = 0, _STEPS
    while dark - light > 1:
        first, last = (math.cos(math.pi * step / _STEPS) for step in (light, dark))
        angle = math.acos(max(first + (last - first) * above / (above - below), -1))
        guess = min(max(round(_STEPS * angle / math.pi), light + 1), dark - 1)
        if (height := _height(observer, noon + (midnight - noon) * guess / _STEPS)) > 0:
            light, above = guess, height
        else:
            dark, below = guess, height
    return (noon + (midnight - noon) * dark / _STEPS).replace(microsecond=0)
