"""The parts from which synthetic sounds are built."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import scipy.fft
from numpy.random import Generator
from numpy.typing import NDArray

RATE = 256_000
TOO_FAST = 6
"""Audible voices are also made at `RATE`, so many times too fast, and heard slowed down."""

Wave = NDArray[np.float32]
Curve = NDArray[np.float64]
Voice = Callable[[Generator, float], Wave]
"""Makes so many seconds of one kind of sound, at no particular level."""

_T = TypeVar("_T")


def pick(rng: Generator, weights: Mapping[_T, float]) -> _T:
    totals = np.cumsum(list(weights.values()))
    return list(weights)[int(np.searchsorted(totals, rng.random() * totals[-1]))]


def one_of(rng: Generator, choices: Sequence[_T]) -> _T:
    return choices[int(rng.integers(len(choices)))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def silence(seconds: float) -> Wave:
    return np.zeros(round(seconds * RATE), np.float32)


def progress(seconds: float) -> Curve:
    """From 0 to 1, a value for each sample."""
    return np.linspace(0, 1, max(8, round(seconds * RATE)))


def wander(rng: Generator, samples: int, turns_per_s: float) -> Curve:
    """A smooth random curve whose standard deviation is about 1."""
    turns = turns_per_s * samples / RATE
    place = np.linspace(0, turns, min(samples, 8 * int(turns) + 16)) + rng.random()
    knots = rng.standard_normal(int(turns) + 3)
    before = place.astype(int)
    blend = (1 - np.cos(np.pi * (place - before))) / 2
    coarse = knots[before] * (1 - blend) + knots[before + 1] * blend
    fine = np.linspace(0, len(coarse) - 1, samples)
    return np.asarray(np.interp(fine, np.arange(len(coarse)), coarse))


def swell(samples: int, rise: float, fall: float) -> Curve:
    """An envelope that rises over one share of its length and falls over another."""
    along = np.linspace(0, 1, samples)
    ramp = np.minimum(1, np.minimum(along / rise, (1 - along) / fall))
    envelope: Curve = ramp * ramp * (3 - 2 * ramp)
    return envelope


def whistle(
    pitch_hz: Curve, envelope: Curve, harmonics_db: Sequence[float] = (0,), alias_db: float = -90
) -> Wave:
    """A tone with harmonics. What passes half the sample rate folds back, `alias_db` weaker."""
    phase = (2 * np.pi * (np.cumsum(pitch_hz / RATE) % 1)).astype(np.float32)
    pitch = pitch_hz.astype(np.float32)
    wave = np.zeros(len(phase), np.float32)
    for number, level_db in enumerate(harmonics_db, 1):
        passed = np.clip((RATE / 2 - number * pitch) / 4000, gain(alias_db), 1)
        wave += gain(level_db) * passed * np.sin(number * phase)
    return wave * envelope.astype(np.float32)


def overtones_db(rng: Generator, count: int, fall_db: float) -> list[float]:
    """Levels of a fundamental and its harmonics, each about `fall_db` under the one before."""
    return [0, *(-fall_db * number + rng.normal(0, 3) for number in range(1, count))]


def shaped(wave: Wave, gain_at: Callable[[Wave], NDArray[Any]]) -> Wave:
    """Through a filter, given as its gain at each frequency in hertz."""
    length = scipy.fft.next_fast_len(len(wave) + 512, real=True)
    response = gain_at(scipy.fft.rfftfreq(length, 1 / RATE).astype(np.float32)).astype(np.float32)
    result: Wave = scipy.fft.irfft(scipy.fft.rfft(wave, length) * response, length)[: len(wave)]
    return result


def filtered(wave: Wave, centre_hz: float, octaves: float, edge: float = 2) -> Wave:
    """Keep a band, `octaves` to either side. A larger `edge` makes its sides steeper."""

    def gain_at(hz: Wave) -> NDArray[Any]:
        away = np.abs(np.log2((hz + 1) / np.float32(centre_hz)) / np.float32(octaves))
        return np.asarray(np.exp(-np.minimum(away**edge, 16)))

    return shaped(wave, gain_at)


def hiss(rng: Generator, samples: int) -> Wave:
    return rng.standard_normal(samples, np.float32)


def decay(samples: int, time_constant_s: float) -> Wave:
    elapsed = np.arange(samples, dtype=np.float32) / (time_constant_s * RATE)
    return np.asarray(np.exp(-np.minimum(elapsed, 30)))


def beats(rng: Generator, seconds: float, interval_s: float, jitter: float) -> Iterator[float]:
    """Times that cover `seconds`, from just before its start, at a roughly even interval."""
    at_s = -rng.uniform(0, interval_s)
    while at_s < seconds:
        yield at_s
        at_s += interval_s * float(np.exp(rng.normal(0, jitter)))


def lay(scene: Wave, sound: Wave, at_s: float, level_db: float = 0) -> None:
    """Add as much of a sound to a scene as fits in it."""
    start = round(at_s * RATE)
    part = sound[max(0, -start) : max(0, len(scene) - start)]
    scene[max(0, start) : max(0, start) + len(part)] += gain(level_db) * part
