"""How the detector uses a second look. Judges are made by hand, so that their scores are known."""

import base64
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logit

from edge_classify.detect import context
from edge_classify.detect.detector import Detector
from edge_classify.detect.judge import TREE, Judge
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import BUNDLED_MODEL, flatbuffer_in, pack
from edge_classify.detect.network import ScoredWindow
from edge_classify.detect.ridges import CELL, FRONT_END
from edge_classify.detect.second_look import BAT, MAMMAL, Rescorer, SecondLook, mammal_patches
from edge_classify.detect.windows import windows
from edge_classify.errors import UserError
from tests.support.sounds import add_bat, add_call, add_mouse, noise

RATE = 250_000
NETWORK = bytes(flatbuffer_in(BUNDLED_MODEL.read_bytes()))
bundled = cache(Model.load)


def judge(score, measure="bat_far", limit=np.inf, score_above=0.5):
    """It gives `score`, or `score_above` where a measure is above a limit."""
    tree = np.zeros(1, TREE)
    tree["limits"] = limit
    tree["leaves"] = np.repeat(logit([score, score_above]), 16)
    return Judge(inputs=[measure], trees=base64.b64encode(tree.tobytes()), bias=0)


def model_with(look, **changes):
    info = bundled().info.model_copy(update={"second_look": look, **changes})
    return Model.from_bytes(pack(NETWORK, info))


def found(model, sound, label="small_mammal"):
    """The label's events and its faint events."""
    detector = Detector(model, RATE, keep_faint=True)
    events = detector.feed(sound) + detector.finish()
    return [[x for x in own if x.label == label] for own in (events, detector.faint_events)]


def mouse():
    return add_mouse(noise(6), 2.6, 3.1)


def test_an_accepted_call_gets_a_mean_of_both_scores_and_keeps_all_else():
    [plain], _ = found(model_with(None), mouse())
    [event], faint = found(model_with(SecondLook(small_mammal=judge(0.7))), mouse())
    assert event.score == pytest.approx(0.75 * 0.7 + 0.25 * plain.score, abs=0.002)
    assert (event, faint) == (replace(plain, score=event.score), [])


@pytest.mark.parametrize("score", [0.001, 0.33])
def test_a_doubted_call_is_kept_as_a_faint_event(score):
    events, [faint] = found(model_with(SecondLook(small_mammal=judge(score))), mouse())
    assert events == [] and 0.3 <= faint.score < 0.5
    assert (faint.offset_s, faint.duration_s) == pytest.approx((2.6, 0.5), abs=0.012)


@pytest.mark.parametrize(("bat_s", "is_seen"), [(0.3, True), (4.3, True), (6.2, False)])
def test_it_sees_a_bat_two_seconds_before_or_after_a_call(bat_s, is_seen):
    model = model_with(SecondLook(small_mammal=judge(0.9, "bat_far", 0.5, 0.1)))
    sound = add_bat(add_mouse(noise(7), 2.65, 2.85), bat_s, bat_s + 0.6)
    events, faint = found(model, sound)
    assert (len(events), len(faint)) == ((0, 1) if is_seen else (1, 0))


def test_a_small_mammal_is_handed_over_two_seconds_later_and_a_clear_bat_no_later():
    sound = add_mouse(add_bat(noise(11), 0.5, 1.5), 5, 6)

    def handed_over_s(model):
        detector, blocks = Detector(model, RATE), np.split(sound, 110)
        return {x.label: at / 10 for at, block in enumerate(blocks) for x in detector.feed(block)}

    plain, looking = handed_over_s(model_with(None)), handed_over_s(bundled())
    assert looking["bat"] == plain["bat"]
    assert 0 < looking["small_mammal"] - plain["small_mammal"] <= 2.01


def test_a_waiting_call_is_decided_while_nothing_is_recorded():
    detector = Detector(bundled(), RATE)
    detector.feed(add_mouse(noise(2), 1, 1.9))
    assert detector.open_events == []
    events = detector.feed(np.zeros(4 * RATE, np.float32)) + detector.open_events
    assert [event.label for event in events] == ["small_mammal"]


def test_a_species_keeps_its_own_score_unless_it_is_doubted():
    names = {"labels": ("vole", "b", "c"), "thresholds": {"vole": 0.8}}

    def looking(score):
        network = base64.b64encode(NETWORK)
        look = SecondLook(small_mammal=judge(score), species={"vole": 0.8}, group_network=network)
        return found(model_with(look, **names), mouse(), "vole")

    assert looking(0.6) == found(model_with(None, **names), mouse(), "vole")
    assert len(looking(0.6)[0]) == 1
    events, [faint] = looking(0.01)
    assert events == [] and 0.4 <= faint.score < 0.8


def test_only_a_doubtful_bat_is_judged():
    model = model_with(SecondLook(small_mammal=judge(0.5), bat=judge(0.01)))
    lone = add_call(
        noise(3), 1.2, 0.01, lambda along: 27e3 + 18e3 * np.exp(-4 * along), level=0.0012
    )
    [plain], _ = found(model_with(None), lone, "bat")
    assert plain.score < 0.8
    assert [len(each) for each in found(model, lone, "bat")] == [0, 1]
    assert [len(each) for each in found(model, add_bat(noise(3), 1, 2), "bat")] == [1, 0]


@pytest.mark.parametrize(
    ("look", "changes"),
    [
        (SecondLook(small_mammal=judge(0.5, "no_such_measure")), {}),
        (SecondLook(small_mammal=judge(0.5), species={"bat": 0.5}), {}),
        (
            SecondLook(small_mammal=judge(0.5)),
            {"front_end": FRONT_END.model_copy(update={"range_db": 80})},
        ),
    ],
)
def test_a_second_look_that_does_not_fit_its_model_is_refused(look, changes):
    with pytest.raises(UserError, match="second look does not fit"):
        model_with(look, **changes)


@settings(max_examples=25)
@given(st.floats(0.007, 1.6), st.floats(0, 1), st.floats(1e3, 124e3), st.integers(0, 7))
def test_every_measure_is_a_number_wherever_a_call_lies(seconds, place, pitch_hz, row):
    sound = add_call(noise(seconds), place * (seconds - 0.005), 0.3, pitch_hz)
    network = bundled().network
    around = [ScoredWindow.of(each, network) for each in windows(sound, RATE, FRONT_END)]
    last = around[-1]
    for time in 0, (last.window.columns - 1) // CELL:
        assert np.isfinite(list(context.Context(last, around).measure((time, row)).values())).all()


def weight_of_judge(sound):
    """Two judges that differ by 0.4 move an event's score by 0.4 times their weight."""
    [low], [high] = (
        found(model_with(SecondLook(small_mammal=judge(score))), sound)[0] for score in (0.5, 0.9)
    )
    return (high.score - low.score) / 0.4


def test_the_second_look_counts_for_more_as_more_is_recorded_around_a_call():
    clips = [add_mouse(noise(seconds), 0.01, 0.08) for seconds in (0.09, 0.3, 0.45, 0.7)]
    assert list(map(weight_of_judge, clips)) == pytest.approx([0.41, 0.49, 0.6, 0.75], abs=0.01)


def test_time_that_a_trigger_skipped_does_not_count_as_heard():
    triggered = np.zeros(4 * RATE, np.float32)
    triggered[2 * RATE :][: RATE // 10] = add_mouse(noise(0.1), 0.01, 0.08)
    assert weight_of_judge(triggered) == pytest.approx(0.41, abs=0.015)


@pytest.mark.parametrize("accepts_high", [True, False])
def test_each_sound_in_a_window_gets_its_own_verdict(accepts_high):
    sound = noise(3)
    for at_s, pitch_hz in (1.1, 36e3), (1.35, 84e3):
        add_call(sound, at_s, 0.08, lambda x, hz=pitch_hz: hz + 8e3 * np.sin(np.pi * x))
    low, high = (0.1, 0.9) if accepts_high else (0.9, 0.1)
    model = model_with(SecondLook(small_mammal=judge(low, "pitch", np.log(60), high)))
    [both], _ = found(model_with(None), sound)
    [event], _ = found(model, sound)
    assert both.duration_s == pytest.approx(0.33, abs=0.02)
    at_s = 1.35 if accepts_high else 1.1
    assert (event.offset_s, event.duration_s) == pytest.approx((at_s, 0.08), abs=0.02)


def test_a_sound_too_weak_to_be_judged_is_not_accepted_with_the_calls_beside_it():
    window = next(windows(noise(2), RATE, FRONT_END))
    own = ScoredWindow.of(window, bundled().network)
    own.scores[:] = 0
    own.scores[[1, 5, 9, 13], 3, MAMMAL] = 0.9, 0.8, 0.7, 0.3
    own.scores[13, 3, BAT] = 0.9
    rescorer = Rescorer(SecondLook(small_mammal=judge(0.9)), context.GROUPS, bundled().network)
    [judged] = rescorer.feed([own], np.inf)
    assert judged.scores[9, 3, MAMMAL] > 0.8
    assert judged.scores[13, 3, MAMMAL] < 0.5
    assert judged.scores[13, 3, BAT] == pytest.approx(0.9)


def test_the_measures_are_the_same_if_the_quiet_windows_around_a_call_are_not_scored():
    scored = [ScoredWindow.of(x, bundled().network) for x in windows(mouse(), RATE, FRONT_END)]
    own = max(scored, key=lambda each: each.scores.max())
    is_quiet = [each.scores.max() < context.LEAST_COUNTED_SCORE for each in scored]
    skipped = [
        ScoredWindow(each.window, 0 * each.scores, 0 * each.features) if quiet else each
        for each, quiet in zip(scored, is_quiet, strict=True)
    ]
    cell = mammal_patches(own)[0].best
    assert any(is_quiet)
    assert context.Context(own, skipped).measure(cell) == context.Context(own, scored).measure(cell)


def test_a_doubt_does_not_hand_a_call_to_a_rival_species():
    plain = model_with(
        None,
        labels=("vole", "rat", "c"),
        thresholds={"vole": 0.5, "rat": 0.5},
        rivals=(("vole", "rat"),),
    )

    def weaker_rat_too(picture):
        scores = bundled().network(picture)
        scores[..., 1] = 0.8 * scores[..., 0]
        return scores

    weaker_rat_too.feature_count = 0
    network = base64.b64encode(NETWORK)
    look = SecondLook(small_mammal=judge(0.01), species={"vole": 0.5}, group_network=network)
    model = replace(
        plain,
        info=plain.info.model_copy(update={"second_look": look}),
        network=weaker_rat_too,
        network_id=None,
        group_network=bundled().network,
        screen_network=None,
    )
    assert [len(each) for each in found(model, mouse(), "vole")] == [0, 1]
    assert found(model, mouse(), "rat") == [[], []]
