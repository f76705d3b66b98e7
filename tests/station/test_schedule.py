from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from edge_classify.config.settings import Settings
from edge_classify.station.station_clock import is_scheduled, next_start, scheduled_spans

at = datetime.fromisoformat


def at_night(latitude, longitude, **offsets):
    return Settings(latitude=latitude, longitude=longitude, schedule={"mode": "night", **offsets})


@pytest.mark.parametrize(
    ("local", "is_on"),
    [("16:35", False), ("16:50", True), ("00:00", True), ("07:55", True), ("08:10", False)],
)
def test_a_winter_night_in_auckland(local, is_on):
    # The sun sets at 17:11 and rises at 07:33.
    assert is_scheduled(at_night(-36.85, 174.76), at(f"2026-06-21T{local}+12:00")) == is_on


def test_negative_offsets_start_after_sunset_in_honolulu():
    # The sun sets at 19:16.
    settings = at_night(21.31, -157.86, minutes_before_sunset=-60)
    start = next_start(settings, at("2026-06-21T12:00-10:00"))
    assert abs(start - at("2026-06-21T20:16-10:00")) < timedelta(minutes=2)


def test_svalbard_listens_all_winter_and_waits_out_the_midnight_sun():
    settings = at_night(78.2, 15.6, minutes_before_sunset=-30, minutes_after_sunrise=-30)
    winter = scheduled_spans(settings, at("2026-12-10T00:00Z"), at("2026-12-30T00:00Z"))
    assert sum((end - start for start, end in winter), timedelta()) == timedelta(days=20)
    assert next_start(settings, at("2026-06-21T00:00Z")).month == 8


def test_short_days_do_not_make_nights_overlap():
    settings = at_night(69.6, 18.9, minutes_before_sunset=120, minutes_after_sunrise=120)
    spans = list(scheduled_spans(settings, at("2026-01-01T00:00Z"), at("2026-12-31T00:00Z")))
    assert len(spans) > 280
    assert all(before[1] <= after[0] for before, after in pairwise(spans))


def test_fixed_hours_follow_the_local_clock_when_it_changes():
    hours = {"mode": "hours", "start": "20:00", "end": "06:00"}
    settings = Settings(timezone="Europe/London", schedule=hours)
    spans = scheduled_spans(settings, at("2026-10-24T12:00Z"), at("2026-10-26T12:00Z"))
    assert list(spans) == [
        (at("2026-10-24T19:00Z"), at("2026-10-25T06:00Z")),
        (at("2026-10-25T20:00Z"), at("2026-10-26T06:00Z")),
    ]
