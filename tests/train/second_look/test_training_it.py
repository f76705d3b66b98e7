import numpy as np
import pytest
import soundfile

from edge_classify.detect.context import FRONT_END, STEPS_PER_DB
from edge_classify.detect.model_file import BUNDLED_MODEL, flatbuffer_in
from edge_classify.detect.network import Network
from edge_classify_train.data.library import Entry
from edge_classify_train.second_look.candidates import (
    Candidate,
    Finder,
    MarkedScene,
    Marks,
    find_candidates,
)
from edge_classify_train.second_look.lessons import Lessons
from edge_classify_train.second_look.scenes import hiss_scene, one_call_of, with_sound
from edge_classify_train.second_look.sounds import MAMMAL, Sound, synthetic_sound
from edge_classify_train.synth.passes import OTHER_LOOKALIKES, PASSES
from edge_classify_train.synth.signals import RATE
from edge_classify_train.training.judges import fit_second_look
from edge_classify_train.training.recipe import SecondLookPlan
from tests.support.sounds import add_bat, add_mouse, noise

ROUNDS = {"usual": 10, "hard": 4, "bouts": 2, "clips": 4}
NETWORK = bytes(flatbuffer_in(BUNDLED_MODEL.read_bytes()))


def drawn_scene(is_mammal, source=()):
    """A level note is a small mammal, and a click is a false alarm. All bands from 96 are empty."""
    levels = np.random.default_rng(0).integers(1, 30, (600, FRONT_END.bands), np.uint8)
    levels[(slice(295, 312), 50) if is_mammal else (300, slice(42, 60))] = 140
    levels[:, 96:] = 0
    found = [Candidate(296, 48, 0.6)]
    true, false = (found, []) if is_mammal else ([], found)
    group = MAMMAL if is_mammal else "noise"
    return MarkedScene(levels, Marks(true, false, [], (group,), ("drawn",), source))


def test_lessons_change_true_and_false_calls_alike_and_add_nothing_where_nothing_was_recorded():
    note = drawn_scene(True)
    same_but_false = MarkedScene(note.levels, drawn_scene(False).marks)
    views, truths = Lessons([note, same_but_false]).draw(600, np.random.default_rng(0))
    is_true, peaks_db = truths[:, 0] > 0, views[:, 0, 32, 16, 0] / STEPS_PER_DB
    assert is_true.mean() == pytest.approx(4 / 7, abs=0.06)
    assert peaks_db.min() < 20 and peaks_db.max() > 45
    assert peaks_db[is_true].mean() == pytest.approx(peaks_db[~is_true].mean(), abs=1.5)
    assert not views[:, 2, :, 24:, :3].any()


def test_a_judge_learns_its_scenes_and_keeps_that_in_int8(tmp_path):
    scenes = [drawn_scene(True), drawn_scene(False), drawn_scene(False, ("a site",))]
    plan = SecondLookPlan(rehearsal_steps=25, steps=20)
    judge = Network(fit_second_look(scenes, plan, 0, tmp_path).network)
    views, truths = Lessons(scenes).draw(50, np.random.default_rng(5))
    scores = np.array([judge(each / np.float32(255))[0, 0] for each in views])
    assert ((scores > 0.5) == truths).mean() > 0.9
    assert fit_second_look(scenes[:1], plan, 0, tmp_path) is None


def test_candidates_are_found_in_every_kind_of_round_and_kept_for_the_next_run(tmp_path):
    entries = []
    for label, add in ("bat", add_bat), (MAMMAL, add_mouse):
        soundfile.write(path := tmp_path / f"{label}.wav", add(noise(2), 0.2, 1.8), 250_000)
        entries.append(Entry(path, f"{label} site", label))
    found = find_candidates(Finder(entries, NETWORK, NETWORK, 0), ROUNDS, tmp_path / "kept")
    marks = [scene.marks for scene in found]
    assert any(each.true_mammals and "small_mammal site" in each.sources for each in marks)
    assert not any(each.true_mammals for each in marks if MAMMAL not in each.groups)
    false_scores = [x.score for each in marks for x in each.false_mammals]
    assert min(false_scores) < 0.25 < max(false_scores)
    again = find_candidates(Finder([], b"", b"", 0), ROUNDS, tmp_path / "kept")
    assert [scene.marks for scene in again] == marks
    first = next(Finder(entries, NETWORK, NETWORK, 0).of_round("usual", 0))
    assert np.array_equal(again[0].levels, first.levels)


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
