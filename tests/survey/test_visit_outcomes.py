"""The report and the map state one outcome for a visit, and no absence that an event could undo."""

import csv
import json
from datetime import datetime, timedelta

import pytest

from edge_classify.detect.model import Model
from edge_classify.store import verdicts
from edge_classify.survey.details import change_details
from edge_classify.survey.thresholds import accept
from tests.support.batch import run
from tests.support.reports import assert_in_order, night_tables, report, words
from tests.support.surveys import DUSK, SET_ASIDE, call, export, name_events, record
from tests.support.wavs import save

DORMOUSE, NIGHT, RESTART = "Hazel dormouse", timedelta(days=1), datetime(1970, 1, 1, 1, 5)
HEDGE = "hedge,A,2024-09-03 15:00,2024-09-07 10:00"


def apply(store, *rows):
    sheet = save(store.folder.parent / "sheet.csv", "\n".join(["site,recorder,start,end", *rows]))
    run("deployments", sheet, "--out", store.folder)


def mapped(store, field=DORMOUSE):
    features = json.loads(export(store.folder, "--format", "geojson").stdout)["features"]
    return [each["properties"][field] for each in features]


@pytest.fixture
def after_reset(store):
    """Store two quiet nights, and return the id of an event that followed a reset of the clock."""
    change_details(store, targets=[DORMOUSE])
    for night in range(2):
        record(store, [], DUSK + night * NIGHT, recorder="A")
    [event] = record(store, [call("small_mammal")], RESTART, recorder="A")
    apply(store, HEDGE)
    return event


@pytest.mark.parametrize(("naming", "label"), [("Wood mouse",) * 2, (SET_ASIDE, "set aside")])
def test_a_learned_model_clears_an_event_under_a_wrong_clock_only_once_accepted(
    store, after_reset, naming, label
):
    name_events(store, [after_reset], naming)
    assert "(target) Not yet decided at 1 site: hedge." in words(report(store))
    assert mapped(store) == ["to check"]
    accept(store, label, 0)
    assert "(target) Looked for, and not found, at 1 site: hedge." in words(report(store))
    assert mapped(store) == ["not detected"]


def test_a_find_under_a_wrong_clock_is_no_absence_on_the_map(store, after_reset):
    verdicts.relabel(store, after_reset, name=DORMOUSE)
    assert "Not yet decided none on 2 nights 1 event under a wrong clock" in words(report(store))
    assert mapped(store) == ["to check"]


def test_an_undated_find_is_no_absence_on_any_visit(store):
    record(store)
    [event] = record(store, [call("small_mammal")], clock_time=None)
    verdicts.relabel(store, event, name=DORMOUSE)
    assert_in_order(
        words(report(store)),
        "Found, and verified by a person, at 1 site: hedge.",
        "1 event with no date",
        "because it was found only in recordings whose date is not known",
    )
    assert mapped(store) == ["to check"]


def test_an_event_without_a_time_is_under_no_wrong_clock(store, after_reset):
    record(store, [call("small_mammal"), call("small_mammal", 0.7)], clock_time=None, recorder="A")
    apply(store, "hedge,A,,")
    assert "1 event under a wrong clock 2 events with no date may be" in words(report(store))


def test_undated_recordings_are_no_night_to_check(store):
    record(store, [call("small_mammal")], clock_time=None)
    said = export(store.folder, "--format", "nightly").stderr
    assert "The undated recordings of 1 site are still to check. 1 decision" in said
    assert "Nights to check" not in said
    record(store, [call("small_mammal")])
    assert "1 night and the undated recordings of 1 site are still to" in words(report(store))


def test_an_undecided_visit_says_why_its_nights_have_no_result(store):
    record(store, [], DUSK - timedelta(hours=9), position=(51.5, 0))
    record(store, [call("small_mammal")], clock_time=None)
    assert "listened on 1 of 1 night Not yet decided no night has a result: " in words(
        report(store)
    )


def test_only_unchecked_small_mammals_of_the_bundled_model_are_called_often_false(store):
    warning = "expect most of the unchecked small mammals to be false"
    record(store, [call("small_mammal")])
    assert warning not in words(report(store))
    events = record(store, [call("small_mammal")], DUSK + NIGHT, model=Model.load().id)
    assert warning in words(report(store))
    run("thresholds", "small_mammal=0.7", "--out", store.folder)
    assert warning not in words(report(store))
    run("thresholds", "small_mammal=0.45", "--out", store.folder)
    assert warning in words(report(store))
    for event in [*events, events[0] - 1]:
        verdicts.relabel(store, event, name=DORMOUSE)
    assert warning not in words(report(store))


def test_a_zeros_limit_is_in_the_summary_and_on_the_map(store):
    record(store)
    record(store, status="unreadable")
    limit = "There was a limit on every night. 1 recording of this night could not be searched."
    assert_in_order(words(report(store)), f"Not found with a limit, at hedge: {limit}", "Methods")
    assert mapped(store, "small_mammal: limit") == [limit]


def test_a_report_on_one_site_keeps_what_its_recorder_made_at_no_site(store, tmp_path):
    change_details(store, targets=[DORMOUSE])
    for start in (DUSK, DUSK + 20 * NIGHT):
        record(store, [], start, recorder="A")
    record(store, recorder="B")
    for start in (RESTART, DUSK - 9 * NIGHT):
        record(store, [call("small_mammal")], start, recorder="A")
    apply(store, HEDGE, "pond,A,2024-09-23 15:00,2024-09-27 10:00", "barn,B,,")

    def report_on(site):
        run("report", "--out", store.folder, "--site", site, "--to", tmp_path / f"{site}.html")
        return words((tmp_path / f"{site}.html").read_text(encoding="utf-8"))

    assert_in_order(
        report_on("hedge"),
        "(target) Not yet decided at 1 site: hedge. Not counted: 2 events of this animal",
        "The clock of recorder A was not set",
        "Not counted: 1 recording that no single row",
    )
    assert "not found, at 1 site: barn. Small mammals" in report_on("barn")
    assert mapped(store) == ["not detected", "to check", "to check"]


def test_a_bat_that_was_named_in_passing_makes_no_night_wait(store):
    verdicts.relabel(store, *record(store, [call()]), name="Common pipistrelle")
    record(store, [call()], DUSK + NIGHT)
    record(store, [call()], site="pond")
    text = words(html := report(store))
    assert_in_order(text, "No night is waiting", "On 1 night 1 verified event", "Not identified")
    assert "night to check" not in text and "?" not in night_tables(html).values()
    assert mapped(store, "Common pipistrelle") == ["detected", None]
    assert "still to check" not in export(store.folder, "--format", "nightly").stderr


def test_a_zero_that_rests_on_a_raised_threshold_says_so(store):
    def change(*arguments):
        return run("thresholds", *arguments, "--out", store.folder)

    scores = {0.1: 0.64, 0.3: 0.92, 0.5: 0.7}
    mice = record(store, [call("small_mammal", at, score=x) for at, x in scores.items()])
    found = record(store, [call("small_mammal", at) for at in (0.1, 0.3)], site="barn")
    record(store, [call("bat")], DUSK + NIGHT)
    verdicts.reject(store, mice[2])
    verdicts.relabel(store, found[0], name="small_mammal")
    assert "raised threshold" not in words(report(store))

    said = change("small_mammal=0.95", "bat=0.95")
    assert "took 3 events of small_mammal out of the count, which leaves 1." in said
    assert_in_order(
        words(report(store)),
        "Not found at 1 site: hedge. Left out by a raised threshold, at hedge: 2 unchecked events "
        "that could be this animal, scoring up to 0.92,",
        "No night is waiting to be checked at the raised threshold.",
        "Methods",
    )
    for options in (["nightly"], ["history"], ["history", "--by", "visit"], ["geojson"]):
        notes = export(store.folder, "--format", *options).stderr
        assert (
            "Left out by a raised threshold, for small_mammal at hedge: 2 unchecked events that "
            "could be this animal, scoring up to 0.92,"
        ) in notes
        assert "for bat at hedge: 1 unchecked event" in notes
        assert "rests on that change on 1 night." in notes
    table = csv.DictReader(export(store.folder, "--format", "nightly").stdout.splitlines())
    marked = [x for x in table if "raised threshold" in x["limit"]]
    assert [(x["site"], x["label"], x["outcome"]) for x in marked] == [
        ("hedge", "small_mammal", "not detected"),
        ("hedge", "bat", "not detected"),
    ]
    assert marked[0]["night"] < marked[1]["night"]
    for options in (["--site", "barn"], ["--label", "insect"], ["--min-score", 0.5]):
        assert (
            "raised threshold" not in export(store.folder, "--format", "nightly", *options).stderr
        )
    assert "brought 3 events of small_mammal into the count, which makes 4." in change("--reset")
    assert "took no event out of the count" in change("small_mammal=0.6")
    assert "raised threshold" not in words(report(store))
