"""For few_examples.py: ESC-10 as a soundscape holds it, faint and brief among other animals."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from starter_audio import read_at, write

from edge_classify_train.data.library import Entry

RATE = 16_000
LENGTH_S = 6, 20
LEVEL_DB = -3, 9
"""Of a sound's loudest half second, against the mean power of the chorus."""
CHORUSES_AT_ONCE = 2


def laid_in_choruses(
    clips: list[Entry], wildlife: list[Path], folder: Path, seed: int
) -> list[Entry]:
    """Each clip at a random time in stretches of wildlife that say nothing of its class."""
    choruses = [read_at(path, RATE) for path in wildlife]
    laid = []
    for number, clip in enumerate(clips):
        rng, sound = np.random.default_rng([seed, number]), read_at(clip.path, RATE)
        mixed = np.zeros(max(len(sound), round(rng.uniform(*LENGTH_S) * RATE)))
        for index in rng.choice(len(choruses), CHORUSES_AT_ONCE, replace=False):
            start = rng.integers(len(choruses[index]) - len(mixed))
            stretch = choruses[index][start : start + len(mixed)]
            mixed += stretch / stretch.std()
        energy = np.cumsum(np.square(sound, dtype=float))
        loudest = (energy[RATE // 2 :] - energy[: -RATE // 2]).max() / (RATE // 2)
        gain = mixed.std() / loudest**0.5 * 10 ** (rng.uniform(*LEVEL_DB) / 20)
        mixed[rng.integers(len(mixed) - len(sound) + 1) :][: len(sound)] += gain * sound
        laid.append(replace(clip, path=folder / f"{number}.wav"))
        write(laid[-1].path, mixed, RATE)
    return laid
