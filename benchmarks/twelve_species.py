"""The library on which MacIsaac et al.'s studies run: twelve synthetic species in real noise.

    python benchmarks/twelve_species.py CORPUS FOLDER

It writes 3 GB of clips, and two manifests for `edge-train experiment`: even.csv, and uneven.csv,
in which some species are rare. Each species is three draws of a training voice, and four share each
voice. The noise is the corpus's. No call and no noise file is in both training and the test.
"""

import argparse
import csv
import os
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly
from starter_audio import FIELD_RATE, field_noises, gain_for
from starter_trials import read_table

from edge_classify_train.processes import mapper
from edge_classify_train.synth import mammals
from edge_classify_train.synth.recording import reverberant
from edge_classify_train.synth.signals import RATE, log_uniform, one_of

VOICES = [mammals.wood_mouse] * 4 + [mammals.vole] * 4 + [mammals.rat_short_calls] * 4
CLIP = round(0.256 * RATE)
TRAINING_CLIPS, TEST_CLIPS = 1800, 200
"""Of each class. A few are too faint to learn from."""
UNEVEN_CLIPS = np.geomspace(40, TRAINING_CLIPS, len(VOICES) + 1).round().astype(int)
DRAWS_OF_A_VOICE, CALLING_S = 3, 70
"""Each draw adds up to five kinds of call to a species' repertoire."""
SPEED = 0.75, 1.33
"""Individuals differ in pitch and tempo, so that the species overlap."""
SNR_DB = 16, 32
NOISE_RMS = 0.01


def callings_of(number: int, rng: np.random.Generator) -> list[np.ndarray]:
    """For training, and for the test, which gets the last fifth of each draw."""
    draws = [VOICES[number](rng, CALLING_S) for _ in range(DRAWS_OF_A_VOICE)]
    parts = [np.split(draw / np.abs(draw).max(), [len(draw) * 4 // 5]) for draw in draws]
    return [np.concatenate(side) for side in zip(*parts, strict=True)]


def clip_of(calling: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The noise, with a stretch of the calling that has a call at any place in it."""
    steps = np.arange(CLIP) * log_uniform(rng, *SPEED)
    sound = np.zeros(CLIP, np.float32)
    while np.abs(sound).max() < 0.1:
        stretch = calling[rng.integers(len(calling) - 2 * CLIP) :][: 2 * CLIP]
        sound = np.interp(steps, np.arange(len(stretch)), stretch).astype(np.float32)
    if rng.random() < 0.5:
        sound = reverberant(sound, log_uniform(rng, 0.002, 0.02), rng)
    return noise + gain_for(sound, noise, RATE, rng.uniform(*SNR_DB)) * sound


def write_class(folder: Path, noises: list[np.ndarray], number: int) -> list[list[str]]:
    """Returns its rows of the manifest, the test's first. The last class is the noise alone."""
    rng, rows = np.random.default_rng([12, number]), []
    callings = callings_of(number, rng) if number < len(VOICES) else None
    label = f"species {number + 1}" if callings else "noise"
    for index in range(TEST_CLIPS + TRAINING_CLIPS):
        is_test = index < TEST_CLIPS
        noise = one_of(rng, [x for at, x in enumerate(noises) if (at % 4 == 0) == is_test])
        noise = noise[rng.integers(len(noise) - CLIP) :][:CLIP]
        samples = clip_of(callings[is_test], noise, rng) if callings else noise
        name = f"{number}-{index}.wav"
        soundfile.write(folder / name, samples.clip(-1, 1), RATE, "PCM_16")
        rows.append([name, label, "evaluate" if is_test else "train", name])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    noises = field_noises(options.corpus, read_table(options.corpus / "manifest.csv"))
    noises = [resample_poly(each * NOISE_RMS / each.std(), RATE, FIELD_RATE) for each in noises]
    with mapper(partial(write_class, options.folder, noises), os.cpu_count()) as write_each:
        classes = list(write_each(range(len(VOICES) + 1)))
    counts = np.random.default_rng(0).permutation(UNEVEN_CLIPS)
    uneven = [rows[: TEST_CLIPS + count] for rows, count in zip(classes, counts, strict=True)]
    for name, chosen in ("even.csv", classes), ("uneven.csv", uneven):
        with (options.folder / name).open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["file", "label", "use", "group"])
            writer.writerows(row for rows in chosen for row in rows)


if __name__ == "__main__":
    main()
