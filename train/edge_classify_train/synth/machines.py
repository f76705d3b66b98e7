"""Electronics and machines, whose tones are steadier and more regular than any animal's."""

import numpy as np
from numpy.random import Generator

from edge_classify_train.synth.signals import (
    RATE,
    Curve,
    Voice,
    Wave,
    beats,
    decay,
    filtered,
    hiss,
    lay,
    log_uniform,
    overtones_db,
    progress,
    silence,
    wander,
    whistle,
)


def _switched(rng: Generator, seconds: float, period_s: float, share_on: float) -> Curve:
    """An envelope that a switch turns on and off."""
    since_on_s = (progress(seconds) * seconds + rng.uniform(0, period_s)) % period_s
    edge_s = log_uniform(rng, 0.00005, 0.002)
    return np.clip(np.minimum(since_on_s, share_on * period_s - since_on_s) / edge_s, 0, 1)


def _harmonics_db(rng: Generator) -> list[float]:
    return overtones_db(rng, int(rng.integers(1, 6)), rng.uniform(2, 30))


def steady_tone(rng: Generator, seconds: float) -> Wave:
    """A power supply or a screen, which may come on or go off."""
    envelope = _switched(rng, seconds, rng.uniform(1, 6), rng.uniform(0.5, 1.3))
    envelope *= 10 ** (rng.uniform(0, 0.15) * wander(rng, len(envelope), log_uniform(rng, 2, 100)))
    pitch_hz = np.full(len(envelope), log_uniform(rng, 10e3, 125e3))
    return whistle(pitch_hz, envelope, _harmonics_db(rng), rng.uniform(-50, 0))


def drifting_tone(rng: Generator, seconds: float) -> Wave:
    """An oscillator that follows its load or its temperature."""
    samples = len(progress(seconds))
    drift = log_uniform(rng, 0.003, 0.08) * wander(rng, samples, log_uniform(rng, 0.2, 2))
    ripple = log_uniform(rng, 1e-4, 0.02) * np.sin(2 * np.pi * 100 * np.arange(samples) / RATE)
    pitch_hz = log_uniform(rng, 12e3, 120e3) * (1 + drift + ripple)
    return whistle(pitch_hz, np.ones(samples), _harmonics_db(rng), rng.uniform(-50, 0))


def wavering_tone(rng: Generator, seconds: float) -> Wave:
    """A recorder's own oscillator, high up, which flickers in pitch and level."""
    samples, turns_per_s = len(progress(seconds)), log_uniform(rng, 2, 200)
    waver_hz = log_uniform(rng, 100, 1500) * wander(rng, samples, turns_per_s)
    envelope = 10 ** (rng.uniform(0, 0.3) * wander(rng, samples, turns_per_s))
    return whistle(rng.uniform(60e3, 126e3) + waver_hz, envelope)


def beeps(rng: Generator, seconds: float) -> Wave:
    """A sensor or an alarm, which keeps perfect time and pitch."""
    envelope = _switched(rng, seconds, log_uniform(rng, 0.02, 0.45), rng.uniform(0.1, 0.7))
    pitch_hz = np.full(len(envelope), log_uniform(rng, 3e3, 60e3))
    return whistle(pitch_hz, envelope, _harmonics_db(rng), rng.uniform(-50, 0))


def pest_repeller(rng: Generator, seconds: float) -> Wave:
    """A siren above hearing: the same sweep over and over."""
    cycle = (progress(seconds) * seconds / log_uniform(rng, 0.02, 2) + rng.random()) % 1
    shapes = cycle, 1 - cycle, np.abs(2 * cycle - 1), np.sin(np.pi * cycle) ** 2, cycle.round()
    pitch_hz = log_uniform(rng, 15e3, 45e3) * (
        1 + log_uniform(rng, 0.08, 1) * shapes[rng.integers(len(shapes))]
    )
    envelope = _switched(rng, seconds, rng.uniform(1.5, 6), rng.uniform(0.6, 2))
    envelope *= 10 ** (rng.uniform(0, 0.4) * np.sin(pitch_hz / rng.uniform(1500, 8000)))
    return whistle(pitch_hz, envelope, _harmonics_db(rng), rng.uniform(-50, 0))


def card_writes(rng: Generator, seconds: float) -> Wave:
    """Clicks at an even pace, sometimes with a burst of whine between a pair of them."""
    scene = silence(seconds)
    burst = silence(log_uniform(rng, 0.003, 0.08))
    burst[:: int(RATE / log_uniform(rng, 100, 15e3))] = rng.uniform(0, 0.3)
    burst += log_uniform(rng, 0.001, 0.05) * hiss(rng, len(burst))
    if rng.random() < 0.4:
        burst[:] = 0
    lay(burst, hiss(rng, 256) * decay(256, log_uniform(rng, 1e-5, 3e-4)), 0)
    burst[-1] = rng.uniform(-2, 0)
    for at_s in beats(rng, seconds, log_uniform(rng, 0.03, 0.7), log_uniform(rng, 0.002, 0.1)):
        lay(scene, burst, at_s, rng.normal(0, 1.5))
    return filtered(scene, log_uniform(rng, 10e3, 80e3), rng.uniform(1, 5))


def squeal(rng: Generator, seconds: float) -> Wave:
    """Brakes, a hinge or a bearing: a stack of harmonics on an audible note."""
    scene = silence(seconds)
    for at_s in beats(rng, seconds, rng.uniform(0.3, 1.2), 0.4):
        samples = len(progress(log_uniform(rng, 0.04, 0.7)))
        pitch_hz = log_uniform(rng, 400, 9e3) * (
            1 + log_uniform(rng, 0.001, 0.04) * wander(rng, samples, 12)
        )
        envelope = np.hanning(samples) ** 0.5 * 10 ** (0.25 * wander(rng, samples, 40))
        harmonics_db = rng.normal(0, 6, 12) - rng.uniform(1, 9) * np.arange(12)
        lay(scene, whistle(pitch_hz, envelope, list(harmonics_db)), at_s, rng.normal(0, 4))
    return scene


MACHINES: dict[Voice, float] = {
    steady_tone: 4,
    drifting_tone: 3,
    wavering_tone: 4,
    beeps: 3.5,
    pest_repeller: 6,
    card_writes: 2.5,
    squeal: 1.5,
}
