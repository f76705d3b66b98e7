import shutil
from datetime import timedelta

import pytest

from edge_classify.errors import UserError
from edge_classify.store import verdicts
from edge_classify_train.data.library import Call
from edge_classify_train.data.loading import load_library
from tests.support.surveys import DUSK, analyse, call, file_of, record, store

__all__ = ["store"]


def labels(library):
    return sorted(each.label for entry in library.entries for each in entry.calls)


def test_verified_events_are_examples_and_rejected_ones_negatives(store):
    ids = record(store, [call(offset_s=at) for at in (0.1, 0.3, 0.5, 0.7)])
    verdicts.confirm(store, ids[0])
    verdicts.reject(store, ids[1])
    verdicts.relabel(store, ids[2], name="Glis glis")
    library = load_library(store.folder)
    assert labels(library) == ["Glis glis", "bat", "noise"]
    assert [entry.path for entry in library.entries] == [file_of(store, ids[0])]


def test_clips_serve_once_the_card_is_gone_and_a_night_is_one_group(store, tmp_path):
    for hours, clips in [(0, True), (3, True), (24, True), (48, False)]:
        verdicts.confirm(
            store, *record(store, [call()], DUSK + timedelta(hours=hours), clips=clips)
        )
    shutil.rmtree(tmp_path / "card")
    library = load_library(store.folder)
    in_clip = Call(pytest.approx(0.2), pytest.approx(0.25), "bat", 42_000, 48_000)
    assert [entry.calls for entry in library.entries] == [(in_clip,)] * 3
    assert len({entry.group for entry in library.entries}) == 2
    assert ["no clip" in each.reason for each in library.left_out] == [True]


def test_a_wrong_label_on_an_animal_does_not_teach_that_it_is_noise(store):
    wrong, right = record(store, [call("bat"), call("small_mammal")])
    verdicts.reject(store, wrong)
    verdicts.confirm(store, right)
    assert labels(load_library(store.folder)) == ["small_mammal"]


def test_a_sound_that_several_models_found_is_one_example_under_its_last_name(store):
    both, dropped = record(store, [call(offset_s=0.1), call(offset_s=0.5)])
    verdicts.confirm(store, both)
    verdicts.reject(store, dropped)
    again = analyse(store, file_of(store, both), [call(offset_s=0.11)], model="second")
    assert labels(load_library(store.folder)) == ["bat", "noise"]
    verdicts.relabel(store, *again, name="Glis glis")
    assert labels(load_library(store.folder)) == ["Glis glis", "noise"]


@pytest.mark.parametrize(
    ("judge", "expected"), [(verdicts.reject, ["bat"]), (verdicts.confirm, ["bat", "insect"])]
)
def test_a_later_verdict_at_another_pitch_leaves_a_verified_animal_alone(store, judge, expected):
    [bat] = record(store, [call("bat", khz=60)])
    verdicts.confirm(store, bat)
    judge(store, *analyse(store, file_of(store, bat), [call("insect", khz=20)], model="second"))
    assert labels(load_library(store.folder)) == expected


def test_unverified_results_are_not_a_library(store):
    record(store, [call()])
    with pytest.raises(UserError, match="edge-classify review"):
        load_library(store.folder)
