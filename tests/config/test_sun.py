from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest
from astral import Observer, sun

from edge_classify.config.sun import darkness

SVALBARD = (78.2, 15.6)


@pytest.mark.parametrize(
    ("latitude", "longitude", "zone"),
    [
        (51.5, -0.1, "Europe/London"),
        (-36.8, 174.8, "Pacific/Auckland"),
        (21.3, -157.9, "Pacific/Honolulu"),
        (-13.8, -171.8, "Pacific/Apia"),
    ],
)
@pytest.mark.parametrize("night", [date(2026, 6, 21), date(2026, 11, 3)])
def test_a_night_runs_from_that_evening_to_the_next_morning(latitude, longitude, zone, night):
    place, zone = Observer(latitude, longitude), ZoneInfo(zone)
    dark = darkness(night, latitude, longitude, zone)
    assert abs(dark.sunset - sun.sunset(place, night, zone)) < timedelta(minutes=1)
    assert abs(dark.sunrise - sun.sunrise(place, night + timedelta(1), zone)) < timedelta(minutes=1)


def test_the_polar_summer_has_no_darkness_and_the_winter_no_end_to_it():
    assert darkness(date(2026, 6, 21), *SVALBARD) is None
    first, second = (darkness(date(2026, 12, day), *SVALBARD) for day in (21, 22))
    assert (first.sunset, first.sunrise) == (None, None)
    assert first.end == second.start == first.start + timedelta(days=1)
