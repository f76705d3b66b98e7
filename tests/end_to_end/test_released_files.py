"""Files that version 0.1.0 wrote: its bundled model, and a results folder.

The folder is of four short synthetic recordings, with verdicts. Never write either file again.
"""

import shutil
from pathlib import Path

import pytest

from edge_classify import find_events
from edge_classify.app.access import Access
from edge_classify.app.server import create_app
from tests.support.batch import query, results, run, table
from tests.support.species import RELEASED_MODEL
from tests.support.surveys import exported

# Where format 3 has the rows of each table that holds any in these results.
NOW_IN = {
    "recordings": "placed_recordings",
    "analyses": "(SELECT a.*, model, thresholds FROM analyses a, methods m WHERE m.id=method_id)",
    "events": "event_states",
    "clips": "clips",
    "clip_totals": "clip_totals",
    "verdicts": "verdicts",
}
SAID_OTHERWISE = {("verdicts", "final_label")}


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1_results.zip"), tmp_path / "old")
    assert query(tmp_path / "old", "PRAGMA user_version") == [(1,)]
    return tmp_path / "old"


def in_columns_of(rows, before):
    return [{column: row[column] for column in before[0]} for row in rows]


def test_the_upgrade_keeps_every_stored_value(old):
    def values(name, columns):
        return query(old, f"SELECT {columns} FROM {name} ORDER BY 1")

    before = {}
    for name in NOW_IN:
        listed = query(old, "SELECT name FROM pragma_table_info(?)", name)
        columns = ", ".join(each for (each,) in listed if (name, each) not in SAID_OTHERWISE)
        before[name] = columns, values(name, columns)
        assert before[name][1], name
    names, rulings = values("verdicts", "id, final_label"), values("rulings", "*")
    exported(old)
    assert query(old, "PRAGMA user_version") == [(3,)]
    for name, (columns, rows) in before.items():
        assert values(NOW_IN[name], columns) == rows, name
    assert values("verdicts", "id, name") == names
    judged = "event_states WHERE verdict IS NOT NULL"
    assert values(judged, "id, verdict_id, verdict, final_label") == rulings


def test_the_tables_say_what_they_said_and_every_clip_is_shown(old):
    before = {name: table(old, name) for name in ("detections", "recordings")}
    verdicts = [row["verdict"] for row in before["detections"]]
    assert verdicts == ["relabelled", "rejected", "confirmed", ""]
    run("merge", old, "--out", merged := old.with_name("merged"))
    run("thresholds", "--reset", "--out", old)
    for folder in old, merged:
        assert len(results(folder)[1]) == 4
        for name, rows in before.items():
            assert table(folder, name)[0].keys() > rows[0].keys()
            assert in_columns_of(table(folder, name), rows) == rows
    client = create_app(old, Access.for_host("127.0.0.1")).test_client()
    ids = client.get("/queue?verdict=any").json["event_ids"]
    assert ["<svg" in client.get(f"/events/{each}").json["html"] for each in ids] == [True] * 4


def test_the_model_finds_what_it_found(old):
    """Each clip is the whole of its recording. Processors may round int8 differently."""
    for row in table(old, "detections"):
        [event] = find_events(old / row["clip"], RELEASED_MODEL)
        assert event.label == row["label"]
        for column in "offset_s", "duration_s", "low_hz", "high_hz", "score":
            assert getattr(event, column) == pytest.approx(float(row[column]), rel=0.01)


def test_a_species_is_learned_from_its_verdicts_and_clips(old):
    said = run("learn", old, "--to", model := old.with_name("m.tflite"))
    assert "Pipistrellus pygmaeus (bat): 1 example" in said
    run("name", model, "--out", old)
    judged = [row for row in table(old, "detections") if row["verdict"]]
    assert [(row["label"], row["final_label"]) for row in judged] == [
        ("Pipistrellus pygmaeus", "Pipistrellus pygmaeus"),
        ("bat", ""),
        ("small_mammal", "small_mammal"),
    ]
