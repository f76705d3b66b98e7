"""Synthetic windows: what a model learns to stay quiet on, and what the slim one starts from."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from edge_classify.detect.front_end import FrontEnd, Picture, Power
from edge_classify.detect.picture import picture
from edge_classify_train.augment.hiss import TINY
from edge_classify_train.sonotypes.voices import EVERYTHING, heard, steady, wind
from edge_classify_train.synth.signals import pick


def voices_and_beds(
    front_end: FrontEnd, count: int, rng: Generator
) -> tuple[list[Power], list[Power]]:
    """So many sounds, and a quarter as many steady noises for them to lie on."""
    sounds = [heard(pick(rng, EVERYTHING), front_end, rng) for _ in range(count)]
    beds = [heard(pick(rng, {steady: 2, wind: 1}), front_end, rng) for _ in range(count // 4)]
    # No recorder is quite silent in any band.
    levels = [bed.mean(axis=0) + TINY for bed in beds]
    return sounds, [
        bed * (1 + 1e-3 * own.max() / own) for bed, own in zip(beds, levels, strict=True)
    ]


def soundscape(
    sounds: Sequence[Power], beds: Sequence[Power], front_end: FrontEnd, rng: Generator
) -> Picture:
    """Up to three sounds, each moved and stretched, over a bed of noise."""
    bed = beds[int(rng.integers(len(beds)))]
    bed = np.roll(bed, rng.integers(len(bed)), axis=0) * (10 ** -rng.uniform(0.5, 5) / bed.max())
    power = bed.copy()
    for layer in range(pick(rng, {0: 1, 1: 9, 2: 6, 3: 3}) if sounds else 0):
        sound = _moved(sounds[int(rng.integers(len(sounds)))], rng)
        power += sound * (10 ** -rng.uniform(0, 2.5 * bool(layer)) / (sound.max() or 1))
    knots_db = rng.normal(0, 4, 6)
    power *= 10 ** np.interp(np.linspace(0, 5, front_end.bands), range(6), knots_db / 10)
    if rng.random() < 0.12:
        power = power[: rng.integers(8, len(power))]  # A recording that ends within the window.
    return picture(power, power, front_end)


def _moved(sound: Power, rng: Generator) -> Power:
    columns, bands = sound.shape
    when = np.arange(columns) * np.exp(rng.normal(0, 0.12)) + rng.integers(columns) * rng.integers(
        2
    )
    where = np.arange(bands) * np.exp(rng.normal(0, 0.12)) + rng.normal(0, 0.04 * bands)
    mirrored = bands - 1 - np.abs(bands - 1 - np.abs(where))
    moved: Power = sound[np.ix_(when.astype(int) % columns, mirrored.astype(int).clip(0))]
    return moved
