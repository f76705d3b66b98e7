"""One sound's way to the microphone: when, how high, how far, and among what echoes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from edge_classify.detect.front_end import Power
from edge_classify_train.augment.air import absorption_db_per_m
from edge_classify_train.starter.bank import AUDIBLE, Bank
from edge_classify_train.starter.sounds import Mask, Sound
from edge_classify_train.synth.signals import log_uniform, pick

_REAL_SHARE = {"small_mammal": 0.35, "bat": 0.45, "insect": 0.2, "noise": 0.4}
_SINGLE_CALL_WINDOWS = 0.3
_LOWEST_HZ = {"small_mammal": 22_000, "bat": 14_000}


@dataclass(slots=True)
class Layer:
    """One window of one sound, in units of the background's mean power."""

    label: str
    power: Power
    calls: Power
    """The part of the power that is the animal's own, without echoes."""
    real: bool

    def change(self, how: Callable[[Power], Power]) -> None:
        power = how(self.power)
        self.calls = power if self.calls is self.power else how(self.calls)
        self.power = power

    def scale(self, factor: Power | float) -> None:
        self.change(lambda power: power * factor)


def _cut(power: Power | Mask, first: int, columns: int) -> Power:
    window = np.zeros((columns, power.shape[1]), np.float32)
    part = power[max(0, first) : max(0, first + columns)]
    window[max(0, -first) : max(0, -first) + len(part)] = part
    return window


def window_start(sound: Sound, columns: int, rng: Generator) -> int:
    """A first column from which a window takes in some of the sound."""
    first = int(rng.choice(sound.busy_columns) - rng.integers(columns))
    spare = len(sound.power) - columns
    return int(np.clip(first, min(0, spare), max(0, spare)))


def excerpt(sound: Sound, first: int, columns: int) -> Layer:
    power = _cut(sound.power, first, columns)
    calls = power
    if sound.calls is not None:
        calls = power * _cut(sound.calls, first, columns)
    return Layer(sound.label, power, calls, real=sound.as_recorded is not None)


def _bout(sounds: list[Sound], columns: int, column_s: float, rng: Generator) -> Layer:
    """Clips of single calls, one after another as the animal made them."""
    gap_s = log_uniform(rng, 0.01, 0.06 if sounds[0].label == "bat" else 0.5)
    at = int(rng.integers(min(columns // 2, 1 + int(gap_s / column_s))))
    empty = np.zeros((columns, sounds[0].power.shape[1]), np.float32)
    bout = Layer(sounds[0].label, empty, empty.copy(), real=True)
    while at < columns:
        sound = sounds[rng.integers(len(sounds))]
        note = excerpt(sound, 0, min(len(sound.power), columns - at))
        note.scale(1e4 * log_uniform(rng, 0.15, 1) / float(sound.power.max()))
        bout.power[at : at + len(note.power)] = note.power
        bout.calls[at : at + len(note.power)] = note.calls
        at += len(note.power) + int(gap_s / column_s * rng.uniform(0.6, 1.5))
    return bout


def _shift(layer: Layer, bands: int) -> None:
    def shifted(power: Power) -> Power:
        moved = np.roll(power, bands, axis=1)
        moved[:, slice(bands) if bands >= 0 else slice(bands, None)] = 0
        return moved

    layer.change(shifted)


def _transpose(layer: Layer, bank: Bank, rng: Generator) -> None:
    """Move real calls to a relative's pitch: laboratory mice, for one, call above wild ones."""
    edges_hz = bank.front_end.band_edges_hz
    by_band = layer.calls.max(axis=0)
    lowest_hz = edges_hz[np.argmax(by_band >= 0.03 * by_band.max())]
    down = 0.5 if layer.label == "small_mammal" else 0.15
    shift_hz = lowest_hz * rng.uniform(-down, 0.1)
    shift_hz = max(shift_hz, min(0, _LOWEST_HZ.get(layer.label, 0) - lowest_hz))
    _shift(layer, round(shift_hz / (edges_hz[1] - edges_hz[0])))


def _choose(label: str, bank: Bank, rng: Generator) -> Layer:
    columns = bank.front_end.columns
    kind = pick(rng, {label: 1, AUDIBLE: 1.5}) if label == "noise" else label
    sounds = bank.real(kind, rng) if rng.random() < _REAL_SHARE[label] else []
    sound = sounds[rng.integers(len(sounds))] if sounds else bank.synthetic(label, rng)
    if label != "noise" and len(sound.power) < _SINGLE_CALL_WINDOWS * columns:
        layer = _bout(sounds, columns, bank.front_end.column_s, rng)
    else:
        layer = excerpt(sound, window_start(sound, columns, rng), columns)
    if not layer.real:
        _shift(layer, int(rng.integers(-2, 3)))
    elif rng.random() < 0.7:
        _transpose(layer, bank, rng)
    if layer.real and label == "small_mammal" and rng.random() < 0.3:
        layer.change(lambda power: power[::-1])
    return layer


def _response(bank: Bank, rng: Generator) -> Power:
    """What air, microphone and the slope of the background together do to each band."""
    hz = bank.front_end.band_edges_hz[1:]
    khz, distance_m = hz / 1000, rng.uniform(0, 4) ** 2
    decibels = -distance_m * absorption_db_per_m(hz, rng.uniform(5, 25), rng.uniform(40, 95))
    decibels += rng.uniform(-0.05, 0.05) * khz
    knots = np.linspace(0, khz[-1], rng.integers(4, 24))
    decibels += np.interp(khz, knots, rng.normal(0, rng.uniform(0, 5), len(knots)))
    decibels -= rng.uniform(0, 25) * np.clip(1 - khz / rng.uniform(5, 20), 0, 1)
    response: Power = (10 ** (decibels / 10)).astype(np.float32)
    return response


def _add_echoes(layer: Layer, bank: Bank, rng: Generator) -> None:
    column_s = bank.front_end.column_s
    keep = np.float32(np.exp(-column_s / log_uniform(rng, 0.003, 0.045)))
    heard = np.array([0, log_uniform(rng, 0.002, 3) * (1 - keep)], np.float32)
    tail = lfilter(heard, np.array([1, -keep], np.float32), layer.power + np.float32(1e-20), axis=0)
    for _ in range(rng.integers(3)):
        delay = 1 + int(log_uniform(rng, 0.002, 0.06) / column_s)
        tail[delay:] += np.float32(log_uniform(rng, 0.001, 0.3)) * layer.power[:-delay]
    duller = np.geomspace(1, log_uniform(rng, 0.003, 1), tail.shape[1], dtype=np.float32)
    layer.power = layer.power + tail * duller * bank.hiss(rng)


def draw_layer(label: str, bank: Bank, rng: Generator) -> Layer:
    """Every label, real or synthetic, takes the same way, so that the way tells nothing."""
    layer = _choose(label, bank, rng)
    as_recorded = float(layer.calls.max())
    layer.scale(_response(bank, rng))
    if rng.random() < 0.35:
        layer.scale(bank.hiss(rng))
    if (peak := float(layer.calls.max())) < 1e-30:
        return layer
    peak_db = rng.uniform(55, 85) if rng.random() < 0.06 else 9 + 48 * rng.random() ** 1.3
    wanted = 10 ** (peak_db / 10)
    # Louder than it was recorded, a real sound would show the edges at which it was cut out.
    layer.scale((min(wanted, 3 * as_recorded) if layer.real else wanted) / peak)
    if rng.random() < (0.3 if layer.real else 0.6):
        _add_echoes(layer, bank, rng)
    if rng.random() < 0.15:  # Breath, and an overdriven converter, spread a sound over all bands.
        spread = layer.power.mean(axis=1, keepdims=True) * np.float32(log_uniform(rng, 1e-4, 0.1))
        layer.power = layer.power + spread * _response(bank, rng) * bank.hiss(rng)
    return layer
