"""`merge --label` makes an extract, which gives no zeros and takes nothing away when it returns."""

from datetime import timedelta

import pytest

from edge_classify.store import verdicts
from edge_classify.store.clips import share_clips
from edge_classify.store.database import open_store
from edge_classify.store.selection import Selection, selected_events
from edge_classify.store.survey_settings import save_least_effort_s
from tests.support.batch import clips_on_disk, make_card, run
from tests.support.surveys import DUSK, SET_ASIDE, call, name_events, record
from tests.support.user import classify, copy_of, export, merge

TABLES = "csv", "nightly", "recordings"


@pytest.fixture
def survey(tmp_path):
    """Night 1: a bat and two small mammals. Night 2: a bat alone. Night 3: a small mammal."""
    with open_store(tmp_path / "survey", create=True) as store:
        save_least_effort_s(store, 0.1)
        events = [call("bat", 0.2), call("small_mammal", 0.4), call("small_mammal", 0.6)]
        bat, _, vole = record(store, events, clips=True)
        record(store, [call()], DUSK + timedelta(days=1), clips=True)
        record(store, [call("small_mammal")], DUSK + timedelta(days=2), clips=True, triggered=True)
        verdicts.relabel(store, vole, name="Field vole", reviewer="Ann")
        verdicts.relabel(store, bat, name="Myotis", reviewer="Ann")
    return store.folder


def extract(source, label="small_mammal", name="small"):
    run("merge", source, "--label", label, "--out", source.with_name(name))
    return source.with_name(name)


def everything(out):
    """Return the rows of three tables and the clips, but not the times of the verdicts."""
    rows = [
        row | {"revision": ""} for name in TABLES for row in export(out, name, "--min-effort", 0)
    ]
    return [*rows, *sorted(clips_on_disk(out))]


def names(out):
    return [row["final_label"] for row in export(out)]


def event_ids(store):
    return [event.id for event in selected_events(store, Selection())]


def test_an_extract_holds_only_the_chosen_events_and_gives_no_zero(survey):
    before, small = everything(survey), extract(survey)
    assert export(small) == export(survey, "csv", "--label", "small_mammal")
    assert names(small) == ["small_mammal", "Field vole", "small_mammal"]
    assert {row["clip"] for row in export(small)} == set(clips_on_disk(small))
    assert len(clips_on_disk(small)) == 3
    with open_store(small) as store:
        verdicts.reject(store, *event_ids(store))
    outcomes = {row["outcome"] for row in export(small, "nightly", "--min-effort", 0)}
    assert outcomes == {"not analysed", "not surveyed"}
    assert "quiet" not in {row["contents"] for row in export(small, "recordings")}
    assert everything(survey) == before


def test_verdicts_come_back_and_nothing_else_changes_in_either_direction(survey):
    small, expected = extract(survey), copy_of(survey, "expected")
    for out in small, expected:
        with open_store(out) as store:
            first, _, last = selected_events(
                store, Selection(labels=("small_mammal",)).checked(store)
            )
            verdicts.relabel(store, first.id, name="Hazel dormouse", reviewer="Expert")
            verdicts.reject(store, last.id, reviewer="Expert")

    for source, into in (small, copy_of(survey, "a")), (survey, copy_of(small, "b")):
        assert everything(merge(source, into)) == everything(expected)
    assert everything(merge(small, into)) == everything(expected)


def test_a_merge_says_that_a_second_opinion_overruled_a_verdict(survey):
    small = extract(survey)
    with open_store(small) as store:
        first, vole, _ = event_ids(store)
        verdicts.reject(store, first, reviewer="Expert")
        verdicts.relabel(store, vole, name="Wood mouse", reviewer="Expert")

    said = run("merge", small, "--out", survey)
    assert "2 new verdicts came" in said and "People disagree on 1 event," in said
    assert "verdict" not in run("merge", small, "--out", survey)


def test_other_recordings_of_its_night_give_no_zero_for_what_an_extract_left_out(survey):
    with open_store(small := extract(survey)) as store:
        record(store, [], DUSK + timedelta(hours=1))
    first_night, *_ = export(small, "nightly", "--label", "bat", "--min-effort", 0)
    assert (first_night["outcome"], first_night["searched_s"]) == ("not analysed", "1.0")
    assert "Only some of the night's events" in first_night["reason"]


def test_two_extracts_add_up_and_still_give_no_zero(survey):
    extract(survey, "Field vole")
    small = extract(survey, "Myotis")
    assert names(small) == ["Myotis", "Field vole"]
    assert "not detected" not in {row["outcome"] for row in export(small, "nightly")}


def test_a_verdict_on_an_event_that_is_left_out_does_not_pass_to_its_neighbour(tmp_path):
    with open_store(tmp_path / "survey", create=True) as store:
        events = [call("small_mammal", 0.4, 0.2), call("small_mammal", 0.45, 0.2)]
        for event, name in zip(record(store, events), ["Wood mouse", "Brown rat"], strict=True):
            verdicts.relabel(store, event, name=name)
    assert names(extract(store.folder, "mouse")) == ["Wood mouse"]


def test_an_event_takes_along_a_clip_that_it_shares_with_one_that_is_left_out(tmp_path):
    with open_store(tmp_path / "survey", create=True) as store:
        bat, *mice = record(
            store, [call("bat"), *(call("small_mammal", x) for x in (0.41, 0.42))], clips=True
        )
        with store.transaction():
            store.db.execute("DELETE FROM clips WHERE event_id != ?", [bat])
            share_clips(store, [(mouse, bat) for mouse in mice])
    small = extract(store.folder)
    [clip] = clips_on_disk(small)
    assert [row["clip"] for row in export(small)] == [clip] * 2
    assert [row["clip"] for row in export(merge(store.folder, small))] == [clip] * 3


def test_a_model_that_names_the_extract_takes_no_names_from_the_survey(survey):
    with open_store(survey) as store:
        name_events(store, event_ids(store)[1:2], "Wood mouse")
        name_events(store, event_ids(store)[-1:], SET_ASIDE)
    before, small = everything(survey), extract(survey)
    with open_store(small) as store:
        assert len(list(selected_events(store, Selection(set_aside=True)))) == 1
    run("name", "--reset", "--out", small)
    assert everything(merge(small, survey)) == before


def test_a_name_that_no_event_has_is_an_error(survey):
    said = run("merge", survey, "--label", "dormose", "--out", survey.with_name("x"), expect=1)
    assert "No event is named 'dormose'" in said


def test_classifying_the_card_into_an_extract_makes_it_whole(tmp_path):
    card, survey = make_card(tmp_path / "card", 1), tmp_path / "survey"
    classify(card, survey)
    small = extract(survey, "bat")
    assert {row["searched_s"] for row in export(small, "nightly")} == {"0.0"}
    classify(card, small)
    assert export(small, "nightly") == export(survey, "nightly")
