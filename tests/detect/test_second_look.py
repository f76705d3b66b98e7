"""How the detector uses a second look. Judges are made by hand, so that their scores are known."""

import base64
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edge_classify.detect.context import FRONT_END, STEPS_PER_DB
from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import BUNDLED_MODEL, flatbuffer_in, pack
from edge_classify.detect.network import NO_FEATURES, Network, ScoredWindow
from edge_classify.detect.second_look import BAT, GROUPS, MAMMAL, Rescorer, SecondLook
from edge_classify.detect.windows import windows
from edge_classify.errors import UserError
from tests.support.sounds import add_bat, add_call, add_mouse, noise

RATE = 250_000
NETWORK = bytes(flatbuffer_in(BUNDLED_MODEL.read_bytes()))
bundled = cache(Model.load)


def judge(small_mammal, bat=0.9):
    """`small_mammal` is a score, or a function of the views."""

    def scores(views):
        return np.array([[[small_mammal(views) if callable(small_mammal) else small_mammal, bat]]])

    return scores


def look_for(**species):
    return bundled().info.second_look.model_copy(update={"species": species})


def model_with(judge, look=None, **changes):
    look = look or (look_for() if judge else None)
    info = bundled().info.model_copy(update={"second_look": look, **changes})
    return replace(Model.from_bytes(pack(NETWORK, info)), judge_network=judge)


class Unsure(Network):
    def __call__(self, picture):
        return np.minimum(super().__call__(picture), 0.7)


def unsure_model_with(judge):
    """The network is surer of these plain calls than a judge could overrule, so hold it to 0.7."""
    return replace(model_with(judge), network=Unsure(NETWORK))


def found(model, sound, label="small_mammal"):
    """The label's events and its faint events."""
    detector = Detector(model, RATE, keep_faint=True)
    events = detector.feed(sound) + detector.finish()
    return [[x for x in own if x.label == label] for own in (events, detector.faint_events)]


def mouse():
    return add_mouse(noise(6), 2.6, 3.1)


def test_an_accepted_call_gets_a_mean_of_both_scores_and_keeps_all_else():
    [plain], _ = found(model_with(None), mouse())
    [event], faint = found(model_with(judge(0.7)), mouse())
    assert event.score == pytest.approx(0.4 * 0.7 + 0.6 * plain.score, abs=0.002)
    assert (event, faint) == (replace(plain, score=event.score), [])


@pytest.mark.parametrize("score", [0.001, 0.19])
def test_a_doubted_call_is_kept_as_a_faint_event(score):
    events, [faint] = found(unsure_model_with(judge(score)), mouse())
    assert events == [] and 0.3 <= faint.score < 0.5
    assert (faint.offset_s, faint.duration_s) == pytest.approx((2.6, 0.5), abs=0.012)


@pytest.mark.parametrize(("bat_s", "is_seen"), [(0.3, True), (4.3, True), (5.2, False)])
def test_it_sees_a_bat_two_seconds_before_or_after_a_call(bat_s, is_seen):
    def unless_a_low_call_shows(views):
        return 0.01 if 255 * views[2, :, :12, 2].max() > 20 * STEPS_PER_DB else 0.9

    sound = add_bat(add_mouse(noise(7), 2.65, 2.85), bat_s, bat_s + 0.6)
    events, faint = found(unsure_model_with(judge(unless_a_low_call_shows)), sound)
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
        return found(model_with(judge(score), look_for(vole=0.8), **names), mouse(), "vole")

    assert looking(0.6) == found(model_with(None, **names), mouse(), "vole")
    assert len(looking(0.6)[0]) == 1
    events, [faint] = looking(0.01)
    assert events == [] and 0.4 <= faint.score < 0.8


def test_only_a_doubtful_bat_is_judged():
    model = model_with(judge(0.5, bat=0.01))
    lone = add_call(
        noise(3), 1.2, 0.01, lambda along: 27e3 + 18e3 * np.exp(-4 * along), level=0.0012
    )
    [plain], _ = found(model_with(None), lone, "bat")
    assert plain.score < 0.8
    assert [len(each) for each in found(model, lone, "bat")] == [0, 1]
    assert [len(each) for each in found(model, add_bat(noise(3), 1, 2), "bat")] == [1, 0]


def test_a_faint_bat_above_the_pitch_of_birds_is_not_doubted():
    lone = add_call(
        noise(3), 1.2, 0.01, lambda along: 47e3 + 18e3 * np.exp(-4 * along), level=0.0012
    )
    [plain], _ = found(model_with(None), lone, "bat")
    assert plain.score < 0.8
    assert found(model_with(judge(0.5, bat=0.01)), lone, "bat") == [[plain], []]


@pytest.mark.parametrize(
    "changes",
    [
        {"look": SecondLook(network=base64.b64encode(NETWORK))},
        {"front_end": FRONT_END.model_copy(update={"range_db": 80})},
    ],
)
def test_a_second_look_that_does_not_fit_its_model_is_refused(changes):
    with pytest.raises(UserError, match="second look does not fit"):
        model_with(judge(0.5), **changes)


def test_a_damaged_judge_is_refused():
    with pytest.raises(UserError, match="does not run"):
        model_with(None, SecondLook(network=base64.b64encode(b"no network")))


@pytest.mark.parametrize("accepts_high", [True, False])
def test_each_sound_in_a_window_gets_its_own_verdict(accepts_high):
    sound = noise(3)
    for at_s, pitch_hz in (1.1, 36e3), (1.35, 84e3):
        add_call(sound, at_s, 0.08, lambda x, hz=pitch_hz: hz + 8e3 * np.sin(np.pi * x))
    low, high = (0.01, 0.9) if accepts_high else (0.9, 0.01)
    model = unsure_model_with(judge(lambda views: high if views[2, 0, 15:, 3].any() else low))
    [both], _ = found(model_with(None), sound)
    [event], _ = found(model, sound)
    assert both.duration_s == pytest.approx(0.33, abs=0.02)
    at_s = 1.35 if accepts_high else 1.1
    assert (event.offset_s, event.duration_s) == pytest.approx((at_s, 0.08), abs=0.02)


def test_a_sound_too_weak_to_be_judged_is_not_accepted_with_the_calls_beside_it():
    window = next(windows(noise(2), RATE, FRONT_END))
    scores = np.zeros((16, 8, 3), np.float32)
    scores[[1, 5, 9, 13], 3, MAMMAL] = 0.9, 0.8, 0.7, 0.3
    scores[13, 3, BAT] = 0.9
    own = ScoredWindow(window, scores, NO_FEATURES)
    rescorer = Rescorer(look_for(), GROUPS, judge(0.9))
    [judged] = rescorer.feed([own], np.inf)
    assert judged.scores[9, 3, MAMMAL] > 0.75
    assert judged.scores[13, 3, MAMMAL] < 0.5
    assert judged.scores[13, 3, BAT] == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("score", "bat_score", "is_found"), [(0.46, 0, True), (0.3, 0, False), (0.3, 0.9, True)]
)
def test_a_weak_call_is_raised_only_where_a_bat_may_have_hidden_it(score, bat_score, is_found):
    drawn = list(windows(noise(3), RATE, FRONT_END))
    scores = np.zeros((len(drawn), 16, 8, 3), np.float32)
    scores[0, 5, 3, MAMMAL], scores[-1, 5, 2, BAT] = score, bat_score
    scored = [ScoredWindow(*each, NO_FEATURES) for each in zip(drawn, scores, strict=True)]
    rescorer = Rescorer(look_for(), GROUPS, judge(0.95))
    first, *_ = (x for each in scored for x in rescorer.feed([each], each.window.first_column))
    assert (first.scores[5, 3, MAMMAL] >= 0.5) == is_found


def test_a_doubt_does_not_hand_a_call_to_a_rival_species():
    plain = model_with(
        judge(0.01),
        look_for(vole=0.5),
        labels=("vole", "rat", "c"),
        thresholds={"vole": 0.5, "rat": 0.5},
        rivals=(("vole", "rat"),),
    )

    def weaker_rat_too(picture):
        scores = bundled().network(picture)
        scores[..., 1] = 0.8 * scores[..., 0]
        return scores

    weaker_rat_too.feature_count = 0
    model = replace(plain, network=weaker_rat_too, network_id=None, screen=None)
    assert [len(each) for each in found(model, mouse(), "vole")] == [0, 1]
    assert found(model, mouse(), "rat") == [[], []]
