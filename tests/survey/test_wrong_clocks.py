"""Each wrong clock is found, right clocks are left alone, and a correction puts things right."""

from datetime import datetime, timedelta

import pytest

from edge_classify.store import verdicts
from edge_classify.store.database import open_store
from edge_classify.store.deployments import planned_deployments
from edge_classify.store.selection import Selection, selected_recordings
from edge_classify.survey.placing import Correction, Placer, StatedPlace
from edge_classify.survey.sheet_matching import Sheet
from edge_classify.survey.wrong_clocks import ClockFault, wrong_clocks
from tests.support.batch import run
from tests.support.surveys import analyse, call
from tests.support.user import merge
from tests.support.wavs import audiomoth_wav, hiss, save

HOUR, YEAR = timedelta(hours=1), timedelta(days=365)
# Four nights of June, each with a recording at 22:30 and at 03:30.
TRUE = [datetime(2025, 6, 1, 22, 30) + (24 * n + h) * HOUR for n in range(4) for h in (0, 5)]
RESTART = datetime(1970, 1, 1, 1, 5)
SHOWN = {
    ClockFault.UNSET: [RESTART + (time - TRUE[0]) for time in TRUE],
    ClockFault.RESET: TRUE[:3] + [RESTART + (time - TRUE[3]) for time in TRUE[3:]],
    ClockFault.HALF_DAY: [time + 12 * HOUR for time in TRUE],
    ClockFault.YEAR: [time - YEAR for time in TRUE],
    ClockFault.WRONG_DATE: [time - 31 * 24 * HOUR for time in TRUE],
}
SHEET = """site,recorder,start,end,latitude,longitude,timezone
wood,A,2025-06-01 15:00,2025-06-05 10:00,51.5,-2.5,Europe/London
"""


def put_out(store, times, recorder="A", site="wood", events=()):
    """Store a card. Return the ids of its last recording's events."""
    for time in times:
        content = audiomoth_wav(hiss(25_000), start=time, zone="UTC+1", device=recorder)
        path = save(store.folder.parent / recorder / f"{time:%Y%m%d_%H%M%S}.WAV", content)
        ids = analyse(store, path, events if time == times[-1] else [], site=site)
    return ids


def apply(store, text=SHEET):
    run("deployments", save(store.folder.parent / "sheet.csv", text), "--out", store.folder)


@pytest.mark.parametrize(
    ("fault", "likely", "recordings", "counts"),
    [
        (ClockFault.UNSET, datetime(2025, 6, 1, 15), 8, False),
        (ClockFault.RESET, TRUE[2] + timedelta(seconds=0.1), 5, False),
        (ClockFault.HALF_DAY, TRUE[0], 8, True),
        (ClockFault.YEAR, TRUE[0], 8, False),
        (ClockFault.WRONG_DATE, TRUE[0], 8, False),
    ],
)
def test_with_a_dated_sheet_it_is_found_and_mended(store, fault, likely, recordings, counts):
    events = [call("small_mammal", 0.01, 0.01), call("bat", 0.03, 0.01), call("bat", 0.06, 0.01)]
    mouse, _, false_bat = put_out(store, SHOWN[fault], events=events)
    verdicts.relabel(store, mouse, name="Wood mouse")
    verdicts.reject(store, false_bat)
    apply(store)
    [clock] = wrong_clocks(store)
    assert (clock.fault, clock.recorder, clock.site, clock.likely) == (fault, "A", "wood", likely)
    assert (len(clock.recording_ids), clock.is_counted) == (recordings, counts)
    assert (clock.finds, clock.events.verified) == ({"Wood mouse": 1, "bat": 1}, 1)

    rows = clock.corrected(*planned_deployments(store), TRUE[-recordings])
    Placer(store, StatedPlace(sheet=Sheet("mended", rows), correction=Correction.ALL)).settle()
    placed = [(each.site, each.site_time) for each in selected_recordings(store, Selection())]
    assert placed == [("wood", time.isoformat()) for time in TRUE]
    assert wrong_clocks(store) == []


@pytest.mark.parametrize(
    ("fault", "likely"),
    [
        (ClockFault.UNSET, None),
        (ClockFault.RESET, TRUE[2] + timedelta(seconds=0.1)),
        (ClockFault.YEAR, TRUE[0]),
    ],
)
def test_without_a_sheet_it_is_known_by_its_own_files_and_the_others(store, fault, likely):
    put_out(store, SHOWN[fault])
    for other in "BC":
        put_out(store, TRUE[:2], other, site=other)
    [clock] = wrong_clocks(store)
    assert (clock.fault, clock.recorder, clock.site, clock.likely) == (fault, "A", "wood", likely)


def test_a_clock_that_is_12_hours_slow_is_told_from_one_that_is_fast(store):
    put_out(store, [time - 12 * HOUR for time in TRUE])
    apply(store)
    [clock] = wrong_clocks(store)
    assert (clock.fault, clock.offset_s(clock.likely)) == (ClockFault.HALF_DAY, 43_200)


def test_an_unset_clock_is_given_to_the_visit_that_lacks_recordings(store):
    put_out(store, TRUE + SHOWN[ClockFault.UNSET])
    apply(store, SHEET + "pond,A,2025-09-01 16:00,2025-09-05 10:00,51.5,-2.5,Europe/London")
    [clock] = wrong_clocks(store)
    assert (clock.fault, clock.site, clock.likely.month) == (ClockFault.UNSET, "pond", 9)


@pytest.mark.parametrize("has_sheet", [False, True])
@pytest.mark.parametrize(
    "times",
    [
        [TRUE[0] - 10 * HOUR, *TRUE],  # A test in the car.
        [TRUE[0] + 3 * n * HOUR for n in range(16)],  # Day and night.
        [time - YEAR for time in TRUE] + TRUE,  # Last year's survey, on an unwiped card.
    ],
)
def test_a_right_clock_is_left_alone(store, times, has_sheet):
    put_out(store, times)
    for other in "BC":
        put_out(store, TRUE[:2], other, site=other)
    if has_sheet:
        apply(store)
    assert wrong_clocks(store) == []


def test_a_suspected_clock_that_was_right_is_dismissed_in_every_copy(store, tmp_path):
    put_out(store, SHOWN[ClockFault.HALF_DAY])
    put_out(store, SHOWN[ClockFault.HALF_DAY], recorder="B", site="ride")
    put_out(store, SHOWN[ClockFault.UNSET], recorder="C", site="pond")
    report = "report", "--out", store.folder
    assert '--clock-was-right "A 2025-06-02' in run(*report)
    assert "is not one clock that is in doubt" in run(*report, "--clock-was-right", "C", expect=1)
    assert "The clock of recorder A seems" not in run(*report, "--clock-was-right", "a")
    with open_store(merge(store.folder, tmp_path / "merged")) as merged:
        assert [clock.recorder for clock in wrong_clocks(merged)] == ["C", "B"]
