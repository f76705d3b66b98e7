import numpy as np
import pytest

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.spectrogram import spectrogram
from edge_classify_train.augment.hiss import prominence, usable_floor
from edge_classify_train.dataset.calls import likely_calls, sounds_in
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.dataset.synthetic import scene_without_noise, synthesise
from edge_classify_train.dataset.targets import NO_SPECIES, PRESENT, Encoder, draw_arrays
from edge_classify_train.synth.voices import VOICES
from edge_classify_train.training.recipe import load_recipe
from tests.support.sounds import add_mouse, noise

PLAIN = FrontEnd()
STARTER = load_recipe("starter")
LABELS = tuple(STARTER.synthetic.shares)


@pytest.fixture(scope="module")
def synthetic(tmp_path_factory):
    return synthesise(VOICES, 30, PLAIN, 0, tmp_path_factory.mktemp("synthetic") / "cache")


@pytest.fixture(scope="module")
def arrays(synthetic):
    sampler = Sampler([], synthetic, PLAIN, STARTER.effects, True, STARTER.synthetic.shares)
    return draw_arrays(sampler, Encoder(LABELS, (16, 8)), 600, np.random.default_rng(0))


def test_only_what_can_be_seen_is_labelled(arrays):
    for sample, time, band, _ in np.argwhere(arrays.targets == PRESENT):
        assert arrays.pictures[sample, time * 16 :, band * 16 :][:16, :16].max() / 255 * 60 > 8


@pytest.mark.parametrize("region", [np.s_[200:], np.s_[:, 100:]], ids=["padding", "band limit"])
def test_every_label_and_none_meet_the_same_recorders(arrays, region):
    is_cut = np.array([not picture[region].any() for picture in arrays.pictures])
    present = (arrays.targets == PRESENT).any(axis=(1, 2))
    for has in (present[:, 0], present[:, 1], ~present.any(axis=1)):
        assert is_cut[has].mean() == pytest.approx(is_cut.mean(), rel=0.5)


def test_a_synthetic_animal_comes_twice_running_in_different_pictures(arrays):
    first, second = arrays.species.max(axis=(1, 2)).reshape(-1, 2).T
    both = np.minimum(first, second) > NO_SPECIES
    assert both.mean() > 0.4 and (first == second)[both].all()
    assert (arrays.pictures[::2] != arrays.pictures[1::2]).any(axis=(1, 2, 3)).all()


def test_groups_that_are_no_label_are_drawn_as_negatives(synthetic):
    sampler, rng = Sampler([], synthetic, PLAIN, STARTER.effects), np.random.default_rng(0)
    sources = [sampler.draw_source(None, rng) for _ in range(200)]
    assert {source.group for source in sources if source} == VOICES.keys()
    assert not any(sampler.sample(source, None, rng).calls for source in sources)


def test_calls_are_told_from_a_steady_tone_and_a_louder_rustle():
    samples = add_mouse(noise(3), 0.2, 1.4)
    samples += 0.02 * np.sin(2 * np.pi * 40_400 / 250_000 * np.arange(len(samples)))
    samples[500_000:550_000] += 100 * noise(0.2, seed=1)
    power = spectrogram(samples, 250_000, PLAIN)
    sounds = sounds_in(prominence(power, usable_floor(power, PLAIN), PLAIN), PLAIN)
    boxes = [sound.box for sound in likely_calls(sounds)]
    assert len(boxes) > 5 and max(box.end_column for box in boxes) < 360
    assert min(box.first_band for box in boxes) > 60


@pytest.mark.parametrize(
    ("first", "end", "is_target"),
    [(0, 20, False), (230, 250, False), (1, 21, True), (0, 140, True), (0, 250, False)],
)
def test_a_scrap_at_the_edge_and_a_tone_that_fills_the_window_are_no_targets(first, end, is_target):
    power = np.zeros(PLAIN.shape, np.float32)
    power[first:end, 22] = 1
    scene = scene_without_noise(power, "small_mammal", PLAIN, np.random.default_rng(0))
    assert scene.marks["small_mammal"].any() == is_target
