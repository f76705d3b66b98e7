import re
from datetime import date, datetime, timedelta

import pytest

from edge_classify.report.charts import activity_by_visit
from edge_classify.report.recorder_use import RecordingTotals
from edge_classify.store import verdicts
from edge_classify.store.selection import Selection, selected_recordings
from edge_classify.store.totals import HourlyCounter
from edge_classify.survey.visits import Visit
from tests.support.reports import report, words
from tests.support.surveys import DUSK, analyse, call, file_of, record

LONDON = {"position": (51.5, -0.1)}
NIGHT = timedelta(days=1)


def activity(store):
    visit, recordings = (
        Visit("hedge", 1, date.min, date.max),
        selected_recordings(store, Selection()),
    )
    noted = RecordingTotals().add_and_pass_on(recordings, Selection())
    counter = HourlyCounter(store, Selection())
    return activity_by_visit(counter, noted, {"hedge": [visit]})[visit]


@pytest.mark.parametrize(
    ("start", "zone", "place", "hour"),
    [
        # On 21 June the sun sets on London at 21:21 BST, and on Wellington at 04:58 UTC.
        (datetime(2024, 6, 21, 21, 15), "UTC+1", LONDON, -1),
        (datetime(2024, 6, 21, 21, 27), "UTC+1", LONDON, 0),
        (datetime(2024, 6, 22, 1, 0), "UTC", LONDON, 4),
        (datetime(2024, 6, 21, 7, 30), "UTC", {"position": (-41.3, 174.8)}, 2),
    ],
)
def test_activity_is_set_against_sunset(store, start, zone, place, hour):
    record(store, [call()], start, zone=zone, **place)
    hours = activity(store).after_sunset
    assert (hours.events["bat"], hours.heard_s) == ({hour: 1}, {hour: pytest.approx(1)})


@pytest.mark.parametrize("place", [{}, {"position": (78.2, 15.0)}])
def test_the_chart_against_sunset_says_how_many_events_it_rests_on(store, place):
    record(store, [call(offset_s=0.1), call()], datetime(2024, 6, 21, 23, 30), **place)
    assert "Hours after sunset" not in report(store)
    record(store, [call()], datetime(2024, 6, 22, 23, 30), **LONDON)
    text = words(report(store))
    assert "Hours after sunset. From 1 of 3 events" in text and text.count(" of 3 events") == 1


def test_each_chart_names_its_axis(store):
    record(store, [call()], datetime(2024, 6, 21, 23, 30), zone="UTC", **LONDON)
    captions = set(re.findall("<figcaption>(.*?)</figcaption>", report(store)))
    assert captions >= {"Night", "Hour of day (UTC)", "Hours after sunset"}


def test_hours_are_the_sites_own_after_summer_time_ends(store):
    path = file_of(
        store, *record(store, [call()], datetime(2025, 10, 25, 23, 30), timezone="Europe/London")
    )
    events = [call(offset_s=hours * 3600) for hours in (0, 2, 3, 5)]
    how = {"timezone": "Europe/London", "duration_s": 6 * 3600, "site": "hedge"}
    analyse(store, path, events, **how)
    hours = activity(store).by_clock
    assert {(hour + 12) % 24: n for hour, n in hours.events["bat"].items()} == {23: 1, 1: 2, 3: 1}


def test_nights_are_charted_with_their_gaps(store):
    for night in (0, 1, 3):
        record(
            store, [call(offset_s=0.05), call(offset_s=0.1)] * (night == 3), DUSK + night * NIGHT
        )
    shaded, bars = re.findall(r'<path class="[^"]+" d="([^"]*)"', html := report(store))[:2]
    assert (shaded, bars) == ("M2 0h1v1h-1z", "M3.1 1h.8v-1.000h-.8z")
    assert "Bats (events) 0 1 2 3 Sep 5 Sep Night" in words(html)


def test_hour_charts_keep_species_apart_and_leave_out_unchecked_events(store):
    for hours, name in enumerate(["Wood mouse", "Snow vole", None]):
        ids = record(store, [call("small_mammal")], DUSK + timedelta(hours=hours))
        if name:
            verdicts.relabel(store, *ids, name=name)
    charts = re.findall(
        r'(?s)aria-label="([^:"]+): events by Hour.*?"bar" d="(.*?)"', report(store)
    )
    bars = {name: re.findall(r"M(\d+)", path) for name, path in charts}  # Bar 0 is from 19:00.
    assert bars == {"Small mammals": ["3", "4"], "Snow vole": ["4"], "Wood mouse": ["3"]}
