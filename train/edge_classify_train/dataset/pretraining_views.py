"""The views of synthetic sound on which the slim backbone is pretrained."""

import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.front_end import Picture
from edge_classify_train.augment.protocol import Augmentation
from edge_classify_train.augment.sun import ViewChanges
from edge_classify_train.dataset.front_ends import SIDE, view_front_end
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.dataset.synthetic import synthesise
from edge_classify_train.synth.audible import EVERYTHING
from edge_classify_train.synth.signals import log_uniform, one_of, pick

_SPECIES_EACH, _SCENES_EACH, _VIEWS_EACH = 12, 40, 200  # For each front end.
_DEPTH_DB = 60  # Of a scene, so that a filter can bring out its faint parts.
_ALONG = np.linspace(0, 1, SIDE)


def endless_views() -> Iterator[Picture]:
    """Through one random front end after another."""
    for seed in count():
        rng = np.random.default_rng(seed)
        scenes = _scenes(seed, rng)
        yield from (_varied(scenes, rng) for _ in range(_VIEWS_EACH))


def _scenes(seed: int, rng: Generator) -> list[Picture]:
    high_hz = pick(rng, {4e3: 1, 8e3: 3, 20e3: 4, 120e3: 1})
    window_s = log_uniform(rng, 25e3, 125e3) / high_hz
    front_end = view_front_end(0, high_hz, window_s, "boxes" if rng.random() < 0.12 else "window")
    changes = ViewChanges(noise=0, depth_db=(_DEPTH_DB, _DEPTH_DB))
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder, "sounds.f16")
        species = synthesise({"audible": EVERYTHING}, _SPECIES_EACH, front_end, seed, cache)
        effects = Augmentation(protocol="SUN", view_changes=changes)
        sampler = Sampler([], species, front_end, effects)
        return [sampler.draw(None, rng).picture for _ in range(_SCENES_EACH)]


def _varied(scenes: list[Picture], rng: Generator) -> Picture:
    """One scene, or one over another. Varying a picture costs far less than synthesising one."""
    level_db = _moved_and_filtered(one_of(rng, scenes), rng)
    if rng.random() < 0.4:
        other_db = _moved_and_filtered(one_of(rng, scenes), rng) - rng.uniform(0, 30)
        level_db = np.maximum(level_db, other_db)
    view: Picture = (1 + level_db / rng.uniform(30, 55)).clip(0).astype(np.float32)
    return view


def _moved_and_filtered(scene: Picture, rng: Generator) -> NDArray[np.float64]:
    """In decibels below its peak."""
    columns = (np.arange(SIDE) * log_uniform(rng, 0.8, 1.25) + rng.integers(SIDE)).astype(int)
    bands = (np.arange(SIDE) * log_uniform(rng, 0.8, 1.25) + rng.uniform(-10, 20)).astype(int)
    mirrored = np.hstack([scene, scene[:, ::-1]])
    moved = mirrored.take(columns, axis=0, mode="wrap").take(bands, axis=1, mode="wrap")
    knots = np.linspace(0, 1, rng.integers(2, 12))
    gain_db = np.interp(_ALONG, knots, rng.normal(0, rng.uniform(0, 5), len(knots)))
    if rng.random() < 0.6:  # Distance, and compression, take the top off real sound.
        gain_db -= log_uniform(rng, 10, 200) * (_ALONG - rng.uniform(0, 1)).clip(0)
    level_db = np.where(moved > 0, _DEPTH_DB * moved + gain_db, -1000)
    return np.asarray(level_db - max(0, level_db.max()))
