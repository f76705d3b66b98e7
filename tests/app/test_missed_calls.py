import shutil

import pytest

from edge_classify.app.access import Access
from edge_classify.app.server import create_app
from edge_classify.store import verdicts
from edge_classify.store.database import open_store
from edge_classify.survey.precision import label_precisions
from edge_classify_train.data.results import read_results
from tests.support.batch import run
from tests.support.surveys import analyse, call, exported, file_of, record

BAT = call("bat", 0.1, 0.7, khz=45)
MOUSE = call("small_mammal", 0.5, 0.05, khz=47)
BOX = {"start_ms": 390, "end_ms": 460, "low_khz": 46, "high_khz": 50, "label": "small_mammal"}


@pytest.fixture
def bat(store):
    """The id of the one event that the model found, in a recording that also holds a mouse."""
    [mouse] = record(store, [MOUSE])
    return analyse(store, file_of(store, mouse), [BAT])[0]


def add(folder, beside, **changes):
    client = create_app(folder, Access.for_host("127.0.0.1")).test_client()
    return client.post(f"/events/{beside}/missed-calls", json=BOX | changes).json


def rows(folder):
    return [(row["final_label"], row["verdict"], row["added"]) for row in exported(folder)]


def test_a_missed_call_is_verified_marked_and_no_part_of_precision(store, bat):
    add(store.folder, bat, reviewer="Second")
    assert rows(store.folder) == [("bat", "", "0"), ("small_mammal", "confirmed", "1")]
    added = exported(store.folder)[1]
    assert (added["offset_s"], added["duration_s"], added["calls"]) == ("0.49", "0.07", "1")
    assert float(added["peak_hz"]) == pytest.approx(47_000, abs=500)
    [occurrence] = exported(store.folder, "--format", "darwin-core", "--verdict", "verified")
    assert occurrence["identifiedBy"] == "Second"
    assert "added by a person" in occurrence["identificationRemarks"]
    [night] = exported(store.folder, "--format", "nightly", "--label", "small_mammal")
    assert (night["events"], float(night["searched_s"])) == ("1", 1.0)
    assert label_precisions(store) == []


def test_it_is_learned_from_without_the_card_beside_the_event_that_it_lies_in(store, bat, tmp_path):
    add(store.folder, bat)
    verdicts.confirm(store, bat)
    learned = [each.label for entry in read_results(store.folder) for each in entry.calls]
    assert sorted(learned) == ["bat", "small_mammal"]
    shutil.rmtree(tmp_path / "card")
    [[mouse]] = [entry.calls for entry in read_results(store.folder) if hasattr(entry, "calls")]
    assert (mouse.label, mouse.start_s, mouse.end_s) == ("small_mammal", 0.49, pytest.approx(0.56))


def test_undoing_removes_it_and_it_can_be_drawn_again(store, bat):
    verdicts.undo(store, add(store.folder, bat)["verdicts"])
    assert rows(store.folder) == [("bat", "", "0")]
    add(store.folder, bat)
    assert len(rows(store.folder)) == 2


def test_it_counts_once_when_a_later_model_finds_it(store, bat):
    add(store.folder, bat)
    analyse(store, file_of(store, bat), [BAT, MOUSE], model="second")
    assert rows(store.folder) == [("bat", "", "0"), ("small_mammal", "confirmed", "0")]


def test_it_gives_no_verdict_to_an_event_of_the_model_that_missed_it(store, bat):
    verdicts.relabel(store, bat, name="insect")
    add(store.folder, bat, label="bat")
    assert rows(store.folder) == [("insect", "relabelled", "0"), ("bat", "confirmed", "1")]


def test_an_event_cannot_later_be_given_the_name_of_a_call_added_over_it(store, bat):
    add(store.folder, bat)
    client = create_app(store.folder, Access.for_host("127.0.0.1")).test_client()
    said = {"events": [{"id": bat, "revision": None}], "verdict": "relabelled", "label": "Rattus"}
    assert "count twice" in client.post("/verdicts", json=said).json["error"]
    assert rows(store.folder) == [("bat", "", "0"), ("small_mammal", "confirmed", "1")]


def test_calls_added_in_two_copies_are_merged(store, bat, tmp_path):
    run("merge", store.folder, "--out", tmp_path / "copy")
    with open_store(tmp_path / "copy") as copy:
        [(same_bat,)] = copy.db.execute("SELECT id FROM judged_events")
    add(tmp_path / "copy", same_bat, start_ms=0, end_ms=50, label="Glis glis")
    add(store.folder, bat)
    for _ in range(2):
        run("merge", tmp_path / "copy", "--out", store.folder)
        assert sorted(row[0] for row in rows(store.folder)) == ["Glis glis", "bat", "small_mammal"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"label": "bat"}, "count twice"),
        ({"label": "Myotis myotis"}, "count twice"),
        ({"label": "bat", "start_ms": 690, "end_ms": 850}, "count twice"),
        ({"label": "bat", "start_ms": -90, "end_ms": 10}, "count twice"),
        ({"label": "noise"}, "needs no box"),
        ({"start_ms": 5000, "end_ms": 5100}, "too little"),
        ({"low_khz": 200, "high_khz": 300}, "too little"),
    ],
)
def test_a_box_that_adds_nothing_is_refused(store, bat, changes, reason):
    assert reason in add(store.folder, bat, **changes)["error"]
    assert len(rows(store.folder)) == 1
