"""A survey has one threshold for each label, whichever card, model or folder an event came from."""

import json

import pytest

from tests.support.batch import run
from tests.support.species import RELEASED_MODEL, put_voice
from tests.support.user import classify, copy_of, export, merge, view

ABOVE_EVERY_SCORE = 0.999


@pytest.fixture
def cards(tmp_path):
    return [put_voice(tmp_path / f"card{n}", "mouse", n).parent for n in range(3)]


@pytest.fixture
def out(cards, tmp_path):
    classify(cards[0], tmp_path / "out")
    return tmp_path / "out"


def in_force(out):
    """Return every threshold for small mammals that some recording has."""
    rows = view(out, "current_recordings")
    return {json.loads(row["thresholds"])["small_mammal"] for row in rows}


def files_with_mice(out):
    return {row["file"] for row in export(out) if row["group"] == "small_mammal"}


def set_threshold(out, score):
    run("thresholds", f"small_mammal={score}", "--out", out)


def test_merged_recordings_and_the_next_card_take_the_surveys_threshold(cards, out, tmp_path):
    set_threshold(out, ABOVE_EVERY_SCORE)
    classify(cards[1], other := tmp_path / "other")
    assert files_with_mice(other) == {"mouse1.wav"}
    for merged in merge(other, copy_of(out, "ours")), merge(out, copy_of(other, "theirs")):
        assert in_force(merged) == {ABOVE_EVERY_SCORE}
        classify(cards[2], merged)
        assert in_force(merged) == {ABOVE_EVERY_SCORE}
        assert files_with_mice(merged) == set()


def test_a_card_of_another_model_takes_the_surveys_threshold(cards, out):
    set_threshold(out, ABOVE_EVERY_SCORE)
    classify(cards[1], out, "--model", RELEASED_MODEL)
    assert in_force(out) == {ABOVE_EVERY_SCORE}


def test_a_reset_gives_every_card_the_models_own_threshold(cards, out):
    own = in_force(out)
    set_threshold(out, ABOVE_EVERY_SCORE)
    classify(cards[1], out)
    run("thresholds", "--reset", "--out", out)
    classify(cards[2], out)
    assert in_force(out) == own
    assert files_with_mice(out) == {"mouse0.wav", "mouse1.wav", "mouse2.wav"}


def test_a_reset_gives_every_card_the_threshold_of_the_settings(cards, out):
    classify(cards[0], out, thresholds={"small_mammal": 0.61})
    set_threshold(out, ABOVE_EVERY_SCORE)
    classify(cards[1], out)
    run("thresholds", "--reset", "--out", out)
    classify(cards[2], out)
    assert in_force(out) == {0.61}


def test_the_same_settings_on_the_next_card_leave_a_chosen_threshold(cards, out):
    classify(cards[0], out, thresholds={"small_mammal": 0.61})
    set_threshold(out, ABOVE_EVERY_SCORE)
    classify(cards[1], out, thresholds={"small_mammal": 0.61})
    assert in_force(out) == {ABOVE_EVERY_SCORE}


@pytest.mark.parametrize("earlier", [None, 0.61])
def test_the_settings_of_a_later_run_decide_for_earlier_cards_too(earlier, cards, out):
    if earlier:
        set_threshold(out, earlier)
    classify(cards[1], out, thresholds={"small_mammal": ABOVE_EVERY_SCORE})
    assert in_force(out) == {ABOVE_EVERY_SCORE}
    assert files_with_mice(out) == set()


@pytest.mark.parametrize("scores", [(0.61, 0.97), (0.97, 0.61)])
def test_the_latest_threshold_decides_in_a_merge(scores, out):
    other = copy_of(out, "other")
    set_threshold(out, scores[0])
    set_threshold(other, scores[1])
    assert in_force(merge(out, copy_of(other, "theirs"))) == {scores[1]}
    assert in_force(merge(other, out)) == {scores[1]}


def test_a_repeated_merge_brings_a_reset(out, tmp_path):
    own = in_force(out)
    set_threshold(out, ABOVE_EVERY_SCORE)
    merge(out, merged := tmp_path / "merged")
    run("thresholds", "--reset", "--out", out)
    assert in_force(merge(merged, copy_of(out, "back"))) == own
    assert in_force(merge(out, merged)) == own


def test_a_merge_keeps_what_each_side_chose_for_another_label(out):
    other = copy_of(out, "other")
    set_threshold(out, 0.61)
    run("thresholds", "bat=0.71", "--out", other)
    for merged in merge(out, copy_of(other, "theirs")), merge(other, out):
        [recording] = view(merged, "current_recordings")
        thresholds = json.loads(recording["thresholds"])
        assert (thresholds["small_mammal"], thresholds["bat"]) == (0.61, 0.71)


def test_a_run_warns_of_false_small_mammals_only_until_the_threshold_is_raised(cards, out):
    warning = "to be false at the default threshold"
    assert warning in " ".join(run(cards[0], "--out", out).split())
    set_threshold(out, 0.6)
    assert warning not in " ".join(run(cards[0], "--out", out).split())
    assert files_with_mice(out)
