"""Synthetic audible sounds: the paper's noises, and cries and knocks of no particular animal."""

import numpy as np
from numpy.random import Generator

from edge_classify_train.synth.signals import (
    RATE,
    TOO_FAST,
    Curve,
    Voice,
    Wave,
    beats,
    decay,
    filtered,
    hiss,
    lay,
    log_uniform,
    progress,
    shaped,
    silence,
    swell,
    wander,
)
from edge_classify_train.synth.surroundings import rain
from edge_classify_train.synth.voices import VOICES
from edge_classify_train.synth.wildlife import chorus


def _coloured(rng: Generator, wave: Wave) -> Wave:
    """Through a body with resonances of its own."""
    knots = int(log_uniform(rng, 4, 60))
    octaves = np.linspace(0, 8, knots)
    above = (octaves - rng.uniform(1, 6.5)).clip(0)
    below = (rng.uniform(-3, 4) - octaves).clip(0)
    level_db = rng.normal(0, rng.uniform(1, 7), knots) - rng.uniform(2, 22) * above - 12 * below
    gains = 10 ** (level_db / 20)
    return shaped(wave, lambda hz: np.interp(np.log2(1 + 255 * hz / hz[-1]), octaves, gains))


def _buzz(rng: Generator, pitch_hz: Curve, breath: float) -> Wave:
    """A pulse for each period, as vocal folds or pistons give, with noise that beats in step."""
    phase = (np.cumsum(pitch_hz * TOO_FAST / RATE) % 1).astype(np.float32)
    pulses = np.exp(-np.square((phase - 0.5) / pitch_hz * (RATE / TOO_FAST)))
    pulses -= pulses.mean()
    noise = hiss(rng, len(phase)) * (1 - phase) ** rng.uniform(0, 6)
    wave: Wave = (pulses / (pulses.std() or 1) + breath * noise).astype(np.float32)
    return wave


def steady(rng: Generator, seconds: float) -> Wave:
    """A recorder's own noise, or a distant stream."""
    return filtered(hiss(rng, len(progress(seconds))), 1e3, log_uniform(rng, 1.5, 60), 1)


def wind(rng: Generator, seconds: float) -> Wave:
    """Gusts, or moving water: noises of different colours that swell and fade."""
    samples = len(progress(seconds))
    turns_per_s, depth = TOO_FAST * log_uniform(rng, 0.15, 4), log_uniform(rng, 0.02, 0.5)
    layers = (
        _coloured(rng, hiss(rng, samples)) * 10 ** (depth * wander(rng, samples, turns_per_s))
        for _ in range(rng.integers(1, 3))
    )
    wave: Wave = np.sum(list(layers), axis=0, dtype=np.float32)
    return wave


def thunder(rng: Generator, seconds: float) -> Wave:
    """A clap, and a low rumble that dies away unevenly."""
    scene = silence(seconds)
    rolling = 10 ** (0.25 * wander(rng, len(scene), TOO_FAST * log_uniform(rng, 2, 15)))
    rumble = filtered(hiss(rng, len(scene)), TOO_FAST * rng.uniform(50, 200), rng.uniform(1, 2), 1)
    rumble *= decay(len(scene), rng.uniform(0.5, 3) / TOO_FAST) * rolling
    lay(scene, rumble, rng.uniform(-0.2, 0.7) * seconds)
    return scene


def engine(rng: Generator, seconds: float) -> Wave:
    """From an aircraft's slow beat to a chainsaw's whine."""
    samples = len(progress(seconds))
    revving = log_uniform(rng, 0.002, 0.3) * wander(
        rng, samples, TOO_FAST * log_uniform(rng, 0.2, 2)
    )
    pitch_hz = log_uniform(rng, 6, 300) * np.exp(revving)
    wave = _buzz(rng, pitch_hz, log_uniform(rng, 0.1, 6)) * np.exp(3 * revving).astype(np.float32)
    return _coloured(rng, wave)


def _repeated(rng: Generator, seconds: float, notes: list[Wave], interval_s: float) -> Wave:
    """Notes at a regular or ragged interval, throughout or for a while."""
    scene = silence(seconds)
    start_s = rng.uniform(0, 0.5 * seconds) * rng.integers(2)
    length_s = seconds * min(1, log_uniform(rng, 0.1, 3))
    spread_db = rng.uniform(0, 7)
    for at_s in beats(rng, length_s, interval_s, log_uniform(rng, 0.003, 1)):
        if at_s > 0 or not scene.any():
            note = notes[rng.integers(len(notes))]
            lay(scene, note, start_s + max(0, at_s), rng.normal(0, spread_db))
    return _coloured(rng, scene)


def cries(rng: Generator, seconds: float) -> Wave:
    """Voiced calls, from pure to hoarse."""
    pitch_hz, note_s = log_uniform(rng, 90, 3000), log_uniform(rng, 0.05, 2.5) / TOO_FAST
    breath, rough = log_uniform(rng, 0.005, 3), log_uniform(rng, 0.001, 0.08)
    notes = []
    for _ in range(rng.integers(1, 4)):
        along = progress(note_s * rng.uniform(0.6, 1.4))
        octaves = (
            rng.normal(0, 0.3) * along
            + rng.normal(0.15, 0.2) * np.sin(np.pi * along) ** rng.uniform(0.3, 2)
            + rng.uniform(0, 0.15) * wander(rng, len(along), TOO_FAST * log_uniform(rng, 2, 25))
            + rough * wander(rng, len(along), TOO_FAST * 150)
        )
        envelope = swell(len(along), log_uniform(rng, 0.02, 0.5), rng.uniform(0.1, 0.9))
        envelope *= 10 ** (0.15 * wander(rng, len(along), 4 / note_s))
        notes.append(_buzz(rng, pitch_hz * 2**octaves, breath) * envelope.astype(np.float32))
    return _repeated(rng, seconds, notes, note_s * log_uniform(rng, 1.1, 6))


def knocks(rng: Generator, seconds: float) -> Wave:
    """Clicks, taps and puffs: noise with a quick start."""
    ring_s = log_uniform(rng, 0.0005, 0.25) / TOO_FAST
    samples = round(6 * ring_s * RATE) + 64
    envelope = decay(samples, ring_s) * swell(samples, log_uniform(rng, 0.001, 0.3), 0.1)
    notes = [hiss(rng, samples) * envelope.astype(np.float32) for _ in range(rng.integers(1, 5))]
    notes = [_coloured(rng, note) if rng.random() < 0.5 else note for note in notes]
    return _repeated(rng, seconds, notes, max(2 * ring_s, log_uniform(rng, 0.01, 3) / TOO_FAST))


NOISES: dict[Voice, float] = {rain: 3, thunder: 1, engine: 3, wind: 1}
"""What Sun et al. add to their examples, in their proportions, and wind."""

EVERYTHING: dict[Voice, float] = {
    cries: 5,
    chorus: 4,
    knocks: 4,
    engine: 2.5,
    wind: 2,
    thunder: 0.3,
    steady: 0.5,
} | {
    voice: 1.5 * weight / sum(kind.values())
    for kind in VOICES.values()
    for voice, weight in kind.items()
}
