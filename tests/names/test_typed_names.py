"""A typed name means the same on the review page and in an imported table."""

import csv

import pytest

from edge_classify.app.access import Access
from edge_classify.app.server import create_app
from edge_classify.store import verdicts
from edge_classify.store.selection import find_event
from edge_classify_train.data.library import LeftOut
from edge_classify_train.data.results import read_results
from tests.support.batch import run
from tests.support.surveys import call, exported, record, store

__all__ = ["store"]

STATES = {
    "wrong": ("rejected", "", ""),
    "False positive": ("rejected", "", ""),
    "not a call": ("rejected", "", ""),
    "unknown": ("unsure", "bat", ""),
    "NoID": ("unsure", "bat", ""),
    "Sorex?": ("unsure", "bat", "Sorex?"),
    "possible Wood mouse, faint": ("unsure", "bat", "possible Wood mouse, faint"),
    "not a vole": ("unsure", "bat", "not a vole"),
    "Myotis sp.": ("relabelled", "Myotis sp.", ""),
    "Apodemus cf. sylvaticus": ("relabelled", "Apodemus cf. sylvaticus", ""),
    "unknown vole": ("relabelled", "unknown vole", ""),
}


def post(store, path, **body):
    client = create_app(store.folder, Access.for_host("127.0.0.1")).test_client()
    return client.post(path, json=body).json


def type_on_page(store, ids, names):
    given = []
    for event_id, name in zip(ids, names, strict=True):
        event = find_event(store, event_id)
        shown = {"id": event_id, "revision": event.revision, "replaces": event.judged_at}
        answer = post(store, "/verdicts", events=[shown], verdict="relabelled", label=name)
        given += answer["verdicts"]
    return given


def type_in_table(store, _, cells, column="final_label"):
    path = store.folder.parent / "edited.csv"
    rows = [row | {column: cell} for row, cell in zip(exported(store.folder), cells, strict=True)]
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    said = run("import", path, "--out", store.folder)
    assert ": 0 taken" in run("import", path, "--out", store.folder)
    return said


def events(store, count):
    return record(store, [call("bat", 0.05 + 0.08 * n, 0.02) for n in range(count)])


def states(store):
    return [(row["verdict"], row["final_label"], row["note"]) for row in exported(store.folder)]


@pytest.mark.parametrize("type_names", [type_on_page, type_in_table])
def test_a_rejection_or_a_doubt_is_no_species_and_no_class(store, type_names):
    type_names(store, events(store, len(STATES)), STATES)
    assert states(store) == list(STATES.values())
    occurrences = exported(store.folder, "--format", "darwin-core", "--verdict", "verified")
    assert [row["scientificName"] for row in occurrences] == ["Myotis", "Apodemus"]
    read = read_results(store.folder)
    learned = {call.label for each in read if not isinstance(each, LeftOut) for call in each.calls}
    assert learned == {"noise", "Myotis sp."}


@pytest.mark.parametrize("type_names", [type_on_page, type_in_table])
def test_a_doubt_is_added_to_the_note_once(store, type_names):
    ids = events(store, 1)
    verdicts.write_note(store, *ids, "Faint")
    for _ in range(2):
        type_names(store, ids, ["Sorex?"])
        assert states(store) == [("unsure", "bat", "Faint; Sorex?")]


def test_undo_takes_back_the_doubt_and_its_note(store):
    post(store, "/undo", verdicts=type_on_page(store, events(store, 1), ["Sorex?"]))
    assert states(store) == [("", "bat", "")]


def test_the_verdict_column_takes_the_same_words_but_no_name(store):
    said = type_in_table(store, events(store, 4), ["junk", "No", "tbc", "Sorex?"], "verdict")
    assert [verdict for verdict, *_ in states(store)] == ["rejected", "rejected", "unsure", ""]
    assert "'Sorex?' is no verdict" in said


@pytest.mark.parametrize(("name", "reason"), [("unknown", "sure of"), ("wrong", "needs no box")])
def test_a_missed_call_needs_a_name(store, name, reason):
    box = {"start_ms": 300, "end_ms": 360, "low_khz": 46, "high_khz": 50, "label": name}
    [beside] = events(store, 1)
    assert reason in post(store, f"/events/{beside}/missed-calls", **box)["error"]
    assert len(states(store)) == 1


def test_gerbils_and_their_like_count_as_small_mammals(store):
    names = ["Mongolian gerbil", "gerbils", "Libyan jird", "Syrian hamsters", "European mole"]
    names += ["Red squirrel", "chipmunks", "Desert woodrat", "Talpa europaea", "mole cricket"]
    type_on_page(store, events(store, len(names)), names)
    assert [row["group"] for row in exported(store.folder)] == ["small_mammal"] * 9 + ["insect"]
    [night] = exported(store.folder, "--format", "nightly", "--label", "small_mammal")
    assert (night["outcome"], night["events"]) == ("detected", "9")
