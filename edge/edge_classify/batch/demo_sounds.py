"""Synthetic night sounds, with the frequencies and rhythms of real ones. Full scale is 1."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

SAMPLE_RATE = 250_000

Sound = NDArray[np.float64]


def background(rng: Generator, seconds: float) -> Sound:
    """Microphone hiss, with more energy at the low frequencies where wind and leaves are."""
    frames = _frames(seconds)
    hz = np.fft.rfftfreq(frames, 1 / SAMPLE_RATE)
    spectrum = np.fft.rfft(rng.standard_normal(frames)) * (1 + 4 / (1 + (hz / 4000) ** 2))
    return 0.002 * np.fft.irfft(spectrum, frames)


def mouse_whistles(rng: Generator, seconds: float) -> Sound:
    """A bout of thin, wavering whistles at 55 to 80 kHz, one to each breath."""
    sound = np.zeros(_frames(seconds))
    voice_hz = rng.uniform(60_000, 72_000)
    at_s = rng.uniform(0.3, 0.7)
    for _ in range(rng.integers(8, 14)):
        length_s = rng.uniform(0.03, 0.08)
        along = np.linspace(0, 1, _frames(length_s))
        hz = voice_hz + rng.uniform(-3000, 3000) + rng.uniform(-7000, 9000) * (along - 0.5)
        hz += rng.uniform(2000, 6000) * np.sin(np.pi * rng.uniform(1, 2.5) * along)
        if rng.random() < 0.3:  # The sudden jump in pitch that marks a whistle from a voice.
            hz[along > rng.uniform(0.55, 0.8)] += rng.choice([-9000, 9000])
        _add(sound, at_s, rng.uniform(0.02, 0.06) * _tone(hz) * np.sin(np.pi * along) ** 0.5)
        at_s += length_s + rng.uniform(0.06, 0.11)
    return sound


def bat_pass(rng: Generator, seconds: float) -> Sound:
    """A pipistrelle flying by: steep sweeps that level out, a wingbeat apart, and their echoes."""
    sound = np.zeros(_frames(seconds))
    end_hz = rng.choice([45_500, 54_500]) + rng.uniform(-1000, 1000)
    nearest_s = seconds * rng.uniform(0.4, 0.6)
    at_s = nearest_s - 0.9
    while at_s < nearest_s + 0.9:
        along = np.linspace(0, 1, _frames(rng.uniform(0.0045, 0.0065)))
        hz = end_hz + rng.uniform(28_000, 42_000) * np.exp(-5.5 * along) - 600 * along
        range_m = np.hypot(3, 5 * (at_s - nearest_s))
        call = 0.5 / range_m * _tone(hz) * np.sin(np.pi * along**1.4)
        _add(sound, at_s, call)
        for delay_s in rng.uniform(0.003, 0.03, 12):
            _add(sound, at_s + delay_s, 0.06 * np.exp(-delay_s / 0.01) * call)
        at_s += rng.normal(0.085, 0.005)
    return sound


def bush_cricket(rng: Generator, seconds: float) -> Sound:
    """A train of rasps at 15 to 45 kHz: on each stroke, a file of teeth sets the wing ringing."""
    sound = np.zeros(_frames(seconds))
    ringing_s = np.arange(_frames(0.0003)) / SAMPLE_RATE
    wing_hz = rng.uniform(24_000, 32_000)
    strike = np.sin(2 * np.pi * wing_hz * ringing_s) * np.exp(-ringing_s / 0.00005)
    stroke_s = rng.uniform(0.02, 0.04)
    along = np.linspace(0, 1, _frames(0.6 * stroke_s))
    for at_s in np.arange(0.2, seconds - 0.2, stroke_s):
        teeth = (rng.random(len(along)) < 4000 / SAMPLE_RATE) * np.sin(np.pi * along**1.5)
        _add(sound, at_s, 0.12 * np.convolve(teeth, strike))
    return sound


def _frames(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


def _tone(hz: Sound) -> Sound:
    return np.sin(2 * np.pi * np.cumsum(hz) / SAMPLE_RATE)


def _add(sound: Sound, at_s: float, part: Sound) -> None:
    room = sound[_frames(at_s) :][: len(part)]
    room += part[: len(room)]
