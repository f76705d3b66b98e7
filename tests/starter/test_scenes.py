from functools import cache

import numpy as np
import pytest

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.spectrogram import spectrogram
from edge_classify_train.data.library import Call
from edge_classify_train.starter.bank import Bank, Clip, synthesise, synthetic_labels
from edge_classify_train.starter.batches import Batches
from edge_classify_train.starter.loss import located_loss
from edge_classify_train.starter.scenes import ABSENT, CELL, PRESENT, UNSURE, Scene, draw_scene
from edge_classify_train.starter.sounds import lifted
from tests.support.sounds import add_bat, add_call, add_mouse, noise

PLAIN = FrontEnd()


def power_of(samples):
    return spectrogram(samples, 250_000, PLAIN)


@cache
def scenes():
    rng = np.random.default_rng(0)
    clips = [
        Clip("bat", "a", power_of(add_bat(noise(2), 0.1, 1.9))),
        Clip("small_mammal", "b", power_of(add_call(noise(0.08), 0.01, 0.06, 60e3))),
        Clip("noise", "c", power_of(noise(0.4))),
        Clip("noise", "c", power_of(noise(0.001))),
    ]
    bank = Bank(clips, [synthesise(label, rng, PLAIN) for label in synthetic_labels(20)], PLAIN)
    return [draw_scene(bank, rng) for _ in range(400)]


def test_only_what_can_be_seen_is_labelled():
    for scene in scenes():
        assert 0 <= scene.picture.min() <= scene.picture.max() <= 1
        for time, band, _ in np.argwhere(scene.targets == PRESENT):
            assert scene.picture[time * CELL :, band * CELL :][:CELL, :CELL].max() * 60 > 9


@pytest.mark.parametrize("region", [np.s_[200:], np.s_[:, 100:]], ids=["padding", "band limit"])
def test_every_label_and_none_meet_the_same_recorders(region):
    cut = [scene for scene in scenes() if not scene.picture[region].any()]
    present = np.array([(scene.targets == PRESENT).any(axis=(0, 1)) for scene in cut])
    mammal, bat, insect = present.mean(axis=0)
    assert min(mammal, bat) > 0.15
    assert insect > 0
    assert 0.25 < (~present.any(axis=1)).mean() < 0.7


def test_calls_are_lifted_without_tones_rustles_or_what_their_table_omits():
    samples = add_mouse(noise(3), 0.2, 1.4)
    samples += 0.02 * np.sin(2 * np.pi * 40_400 / 250_000 * np.arange(len(samples)))
    samples[500_000:550_000] += 30 * noise(0.2, seed=1)
    columns, bands = np.nonzero(lifted("small_mammal", power_of(samples), [], PLAIN).calls)
    assert np.percentile(bands, [2, 98]) == pytest.approx([68, 84], abs=2)
    assert np.percentile(columns, 98) < 351
    tabled = lifted("small_mammal", power_of(samples), [Call(0.2, 0.26, "mouse")], PLAIN)
    assert set(tabled.busy_columns) <= set(range(48, 68))
    samples[:25_000] = 0  # Columns that were not recorded are dropped, and the table follows.
    padded = lifted("small_mammal", power_of(samples), [Call(0.2, 0.26, "mouse")], PLAIN)
    assert set(padded.busy_columns) <= set(range(24, 44))


def test_unsure_cells_cost_nothing_and_false_alarms_cost_more_than_misses():
    def loss(target, logit):
        targets, logits = np.full((1, 4, 4, 1), ABSENT), np.full((1, 4, 4, 1), -20, np.float32)
        targets[0, 1, 1], logits[0, 1, 1] = target, logit
        return float(located_loss(targets, logits)[0])

    assert loss(UNSURE, 5) == pytest.approx(0, abs=1e-6)
    assert loss(PRESENT, 20) == pytest.approx(0, abs=1e-6)
    assert loss(ABSENT, 5) > 2 * loss(PRESENT, -5) > 10


def test_the_scenes_that_alarm_the_network_most_are_shown_again():
    class Brightness:
        def predict_on_batch(self, pictures):
            return pictures

    def draw(rng, mining=False):
        return Scene(rng.random((1, 1), np.float32), np.full((1, 1, 1), ABSENT, np.int8))

    pictures, _ = Batches(draw, Brightness(), 200, 0.25)(np.random.default_rng(0))
    assert pictures[:150].mean() == pytest.approx(0.5, abs=0.1)
    assert pictures[150:].min() > 0.75
