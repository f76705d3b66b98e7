"""The made-up recordings on which starter_model.py tests a model, beside the corpus itself."""

import csv
from fractions import Fraction
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.spectrogram import spectrogram
from edge_classify.store.labels import NOISE
from edge_classify_train.synth.signals import RATE, hiss, pick
from edge_classify_train.synth.voices import VOICES

FIELD_RATE = 384_000
FIELD_S = 3
FIELD_SOURCES = ("joekbullard/bat-acoustic-tools", "YvesBas/Tadarida-L")
SCENE_S = 10
UNTRAINED_SEED = 987_654_321  # Training draws from its own seed, 0 for the bundled model.


def manifest(corpus: Path) -> list[dict[str, str]]:
    with (corpus / "manifest.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def read_at(path: Path, rate: int) -> np.ndarray:
    samples, own_rate = soundfile.read(path, dtype="float32", always_2d=True)
    ratio = Fraction(rate, own_rate).limit_denominator(1000)
    # A gentler filter would leave images of audible sound above hearing.
    return resample_poly(samples[:, 0], ratio.numerator, ratio.denominator, window=("kaiser", 12))


def write(path: Path, samples: np.ndarray, rate: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples * (0.9 / np.abs(samples).max()), rate, "PCM_16")


def gain_for(sound: np.ndarray, noise: np.ndarray, rate: int, snr_db: float, low_hz=0) -> float:
    """Puts the sound's loudest 4 ms by 1 kHz so far above the noise's median in that band."""
    front_end = FrontEnd()
    floor = np.nanmedian(spectrogram(noise, rate, front_end), axis=0)
    power = np.nan_to_num(spectrogram(np.pad(sound, 2000), rate, front_end))
    bands = (front_end.band_edges_hz[:-1] >= low_hz) & (floor > 0)
    return (10 ** (snr_db / 10) / max((power[:, bands] / floor[bands]).max(), 1e-20)) ** 0.5


def audible_over_hiss(corpus: Path, row: dict[str, str], number: int, path: Path) -> None:
    """At 250 kHz, with white noise 40 to 70 dB under the recording's peak sample."""
    rng = np.random.default_rng([UNTRAINED_SEED, number])
    sound = read_at(corpus / row["file"], 250_000)
    floor = np.abs(sound).max() * 10 ** (-rng.uniform(40, 70) / 20)
    write(path, sound + floor * hiss(rng, len(sound)), 250_000)


def field_noises(corpus: Path) -> list[np.ndarray]:
    return [
        read_at(corpus / row["file"], FIELD_RATE)[: FIELD_S * FIELD_RATE]
        for row in manifest(corpus)
        if row["label"] == "noise"
        and row["source"] in FIELD_SOURCES
        and int(row["sample_rate"]) == FIELD_RATE
        and float(row["seconds"]) >= FIELD_S
    ]


def laid_in_noise(clip: Path, noise: np.ndarray, snr_db: float, number: int, path: Path) -> None:
    """Up to three seconds of a recording, at a random place in real field noise."""
    sound = read_at(clip, FIELD_RATE)[: len(noise)]
    sound -= sound.mean()
    fade = np.linspace(0, 1, FIELD_RATE // 2000)
    sound[: len(fade)] *= fade
    sound[-len(fade) :] *= fade[::-1]
    at = np.random.default_rng([UNTRAINED_SEED, number]).integers(len(noise) - len(sound) + 1)
    mixed = noise.copy()
    mixed[at : at + len(sound)] += gain_for(sound, noise, FIELD_RATE, snr_db, 15_000) * sound
    write(path, mixed, FIELD_RATE)


def synthetic_hour(folder: Path) -> None:
    """Scenes of non-animal sound, each 15 to 55 dB above white noise."""
    for number in range(3600 // SCENE_S):
        rng = np.random.default_rng([UNTRAINED_SEED, 1, number])
        voice = pick(rng, VOICES[NOISE])
        sound, noise = voice(rng, SCENE_S), hiss(rng, SCENE_S * RATE)
        gain = gain_for(sound, noise[:RATE], RATE, rng.uniform(15, 55))
        write(folder / f"{voice.__name__}-{number}.wav", noise + gain * sound, RATE)
