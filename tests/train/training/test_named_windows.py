from types import SimpleNamespace

import numpy as np

from edge_classify_train.data.loading import load_library
from edge_classify_train.dataset.labelled_sounds import labelled_sounds
from edge_classify_train.training.inputs import dataset_for, sampler_of, synthetic_for
from edge_classify_train.training.job import Job
from edge_classify_train.training.named_windows import folds_of, presence_in
from edge_classify_train.training.recipe import Recipe
from edge_classify_train.training.transfer import Embedders
from tests.support import songs

RECIPE = Recipe(
    method="sonotypes",
    backbone="slim",
    split={"validation": 0},
    synthetic={"species": 8},
    front_end={"frame_s": 0.032, "columns": 64, "bands": 64, "high_hz": 4000, "level": "peak"}
    | {"view": "window", "min_sample_rate": 8000},
)
BEATS_S = np.arange(0.1, 7.6, 0.5)


def located(folder, calls_of):
    """Clips of 8 s, in windows of 2 s, three of each class. Return each window's presence."""
    for seed, kind in enumerate(["rise", "warble"] * 3):
        songs.record(folder / "data" / kind / f"{seed}.wav", calls_of(kind, seed), 8, seed)
    job = Job(load_library(folder / "data"), folder / "model.tflite")
    job.work_folder.mkdir()
    dataset = dataset_for(job, RECIPE)
    sampler = sampler_of([], synthetic_for(job, RECIPE, dataset), RECIPE, dataset)
    sounds = labelled_sounds(dataset.train, 100, 0)
    presence = presence_in(sounds, Embedders(sampler, 0)(RECIPE), dataset.front_end)
    return [window for each in sounds for window in each.windows], np.concatenate(presence)


def test_only_the_windows_with_the_named_sound_keep_the_label(tmp_path):
    def calls_of(kind, seed):
        own = [(kind, 0.5 + seed + 0.5 * number) for number in range(3)]
        return own + [("hoot", at_s) for at_s in BEATS_S]

    def seconds_from_call(window):
        middle_s = (window.first_column + 32) * RECIPE.front_end.column_s
        return abs(middle_s - (1.2 + int(window.entry.path.stem)))

    windows, presence = located(tmp_path, calls_of)
    distances_s = np.array([seconds_from_call(window) for window in windows])
    assert distances_s[presence > 0.9].max() < 1.2
    assert (presence == 0).sum() >= 18 and distances_s[presence == 0].min() > 0.5


def test_a_sound_that_fills_its_clips_is_seldom_taken_for_background(tmp_path):
    _, presence = located(tmp_path, lambda kind, _: [(kind, at_s) for at_s in BEATS_S])
    assert (presence > 0.5).sum() >= 30 and (presence == 0).sum() <= 4  # Of 42.


def test_a_labels_examples_are_left_out_by_group_unless_it_has_only_one():
    named = [("owl", "oak"), ("owl", "oak"), ("owl", "ash"), ("frog", "oak"), ("frog", "oak")]
    sounds = [SimpleNamespace(label=label, group=group) for label, group in named]
    assert folds_of(sounds).tolist() == [0, 0, 1, 2, 3]
