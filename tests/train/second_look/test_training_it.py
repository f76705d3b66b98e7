import numpy as np
import pytest
import soundfile
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from edge_classify.detect.judge import DEPTH
from edge_classify.detect.model_file import BUNDLED_MODEL, flatbuffer_in
from edge_classify.detect.ridges import FRONT_END
from edge_classify_train.data.library import Entry
from edge_classify_train.second_look.candidates import Finder, find_candidates
from edge_classify_train.second_look.fitting import SecondLookPlan, fit_second_look, judge_of
from edge_classify_train.second_look.scenes import hiss_scene, one_call_of, with_sound
from edge_classify_train.second_look.sounds import MAMMAL, Sound, synthetic_sound
from edge_classify_train.synth.passes import OTHER_LOOKALIKES, PASSES
from edge_classify_train.synth.signals import RATE
from tests.support.sounds import add_bat, add_mouse, noise

ROUNDS = {"usual": 14, "hard": 4, "bouts": 2, "clips": 4}
NETWORK = bytes(flatbuffer_in(BUNDLED_MODEL.read_bytes()))


def test_a_judge_scores_as_the_classifier_that_it_was_copied_from():
    values = np.random.default_rng(0).standard_normal((600, 4)).astype(np.float32)
    truth = values[:, 0] * values[:, 1] + values[:, 2] > 0
    forest = HistGradientBoostingClassifier(max_iter=30, max_depth=DEPTH).fit(
        values[:500], truth[:500]
    )
    judge = judge_of(forest, "abcd", caution=1)
    scores = [judge.score(dict(zip("abcd", row, strict=True))) for row in values[500:]]
    assert scores == pytest.approx(
        expit((forest.decision_function(values[500:]) - 1) / 2.5), abs=2e-3
    )


def test_candidates_are_found_in_every_kind_of_round_and_kept_for_the_next_run(tmp_path):
    entries = []
    for label, add in ("bat", add_bat), (MAMMAL, add_mouse):
        soundfile.write(path := tmp_path / f"{label}.wav", add(noise(2), 0.2, 1.8), 250_000)
        entries.append(Entry(path, f"{label} site", label))
    found = find_candidates(Finder(entries, NETWORK, NETWORK, 0), ROUNDS, tmp_path / "kept")
    mammals = [each for each in found if each.group == MAMMAL]
    assert {each.is_true for each in mammals} == {True, False}
    assert any(each.is_true and "small_mammal site" in each.sources for each in mammals)
    assert find_candidates(Finder([], b"", b"", 0), ROUNDS, tmp_path / "kept") == found
    assert fit_second_look(found, SecondLookPlan(), 0).small_mammal.inputs == tuple(
        found[0].measures
    )
    assert fit_second_look([each for each in found if each.is_true], SecondLookPlan(), 0) is None


@pytest.mark.parametrize("seed", range(4))
def test_a_laid_call_is_as_loud_as_asked(seed):
    rng = np.random.default_rng(seed)
    sound = synthetic_sound(MAMMAL, FRONT_END, rng)
    scene = with_sound(hiss_scene(FRONT_END, rng), sound, 30, rng)
    assert 10 * np.log10((scene.mammal / scene.floor).max()) == pytest.approx(30, abs=0.1)
    assert scene.mammal_shows().any()


@pytest.mark.parametrize("seed", range(4))
def test_a_clip_of_one_call_holds_one_whole_call_of_a_bout(seed):
    rng, power = np.random.default_rng(seed), np.zeros((300, FRONT_END.bands), np.float32)
    for first in 40, 140, 240:
        power[first : first + 12, 50] = 1
    scene = with_sound(hiss_scene(FRONT_END, rng), Sound(MAMMAL, power, "bout"), 40, rng)
    clip = one_call_of(scene, rng)
    assert np.count_nonzero(clip.mammal[:, 50]) == 12 and len(clip.rest) < 65


@pytest.mark.parametrize("voice", [*PASSES, *OTHER_LOOKALIKES])
def test_a_voice_fills_the_seconds_asked(voice):
    wave = voice(np.random.default_rng(0), 2)
    assert len(wave) == 2 * RATE and np.isfinite(wave).all() and wave.any()
