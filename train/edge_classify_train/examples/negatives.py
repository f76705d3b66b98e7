"""Synthetic windows with no animal in them, for libraries that show too few."""

from functools import lru_cache

import numpy as np

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.detect.spectrogram import spectrogram
from edge_classify_train.augment.hiss import hiss_of
from edge_classify_train.augment.scene import Scene
from edge_classify_train.examples.salience import is_ultrasonic
from edge_classify_train.synth import machines, signals, surroundings

# Only sounds that no one would train a model to find, and that resemble no call.
_CLUTTER = (surroundings.rain, surroundings.rustling, surroundings.keys, machines.card_writes)
_CLUTTER_WINDOWS = 32
_CLUTTER_SHARE = 0.5
_CLUTTER_SNR_DB = (12, 45)
_STEEPEST_DB_PER_OCTAVE = 6


def made_up_scene(
    front_end: FrontEnd, floor: Power | None, rng: np.random.Generator, seed: int
) -> Scene:
    """Hiss with this floor, or with some tilt. In ultrasound, perhaps rain, rustling or clicks."""
    hiss = hiss_of(front_end)
    if floor is None:
        octaves = np.log2(front_end.band_edges_hz[1:] / front_end.band_edges_hz[1])
        level_db = -rng.uniform(50, 80) - rng.uniform(0, _STEEPEST_DB_PER_OCTAVE) * octaves
        floor = hiss.floor * (10 ** (level_db / 10)).astype(np.float32)
    ambient, history = (hiss.over(floor, front_end.columns, rng) for _ in range(2))
    if is_ultrasonic(front_end) and rng.random() < _CLUTTER_SHARE:
        clutter = _clutter(front_end, seed, int(rng.integers(_CLUTTER_WINDOWS)))
        level = floor * np.float32(10 ** (rng.uniform(*_CLUTTER_SNR_DB) / 10))
        ambient = ambient + np.roll(clutter, rng.integers(front_end.columns), axis=0) * level
    return Scene(front_end, np.zeros_like(ambient), ambient, history)


@lru_cache(maxsize=2 * _CLUTTER_WINDOWS)
def _clutter(front_end: FrontEnd, seed: int, index: int) -> Power:
    rng = np.random.default_rng([seed, index])
    wave = _CLUTTER[index % len(_CLUTTER)](rng, front_end.window_s + 2 * front_end.column_s)
    power = np.nan_to_num(spectrogram(wave, signals.RATE, front_end))
    power = np.resize(power, front_end.shape)
    return power / max(power.max(), np.float32(1e-30))
