"""Audible wildlife of no particular species: songbirds, frogs and crickets, alone or in chorus."""

import numpy as np
from numpy.random import Generator

from edge_classify_train.synth.recording import reverberant
from edge_classify_train.synth.signals import (
    RATE,
    TOO_FAST,
    Wave,
    beats,
    filtered,
    hiss,
    lay,
    log_uniform,
    one_of,
    overtones_db,
    pick,
    progress,
    silence,
    swell,
    wander,
    whistle,
)


def _note(rng: Generator, pitch_hz: float, note_s: float, fall_db: float) -> Wave:
    along = progress(note_s)
    octaves = rng.normal(0, 0.4) * (along - 0.5)
    octaves += log_uniform(rng, 0.01, 0.3) * wander(rng, len(along), rng.uniform(1, 6) / note_s)
    if rng.random() < 0.25:  # A buzz.
        turns = TOO_FAST * rng.uniform(30, 150) * note_s
        octaves += rng.uniform(0.03, 0.25) * np.sin(2 * np.pi * turns * along)
    envelope = swell(len(along), *rng.uniform(0.1, 0.5, 2))
    return whistle(pitch_hz * 2**octaves, envelope, overtones_db(rng, 3, fall_db))


def _phrase(rng: Generator) -> Wave:
    """A few kinds of note, each repeated."""
    pitch_hz, fall_db = TOO_FAST * log_uniform(rng, 1500, 7000), rng.uniform(5, 40)
    parts = []
    for _ in range(rng.integers(1, 7)):
        note_s = log_uniform(rng, 0.02, 0.35) / TOO_FAST
        note = _note(rng, pitch_hz * 2 ** rng.normal(0, 0.3), note_s, fall_db)
        note = np.pad(note * log_uniform(rng, 0.2, 1), (0, int(len(note) * rng.uniform(0.1, 1.5))))
        parts += [note] * int(log_uniform(rng, 1, 0.7 / TOO_FAST / note_s))
    return np.concatenate(parts)


def _pulses(rng: Generator, pulse: Wave, count: int) -> Wave:
    spaced = np.pad(pulse, (0, int(len(pulse) * log_uniform(rng, 0.1, 3))))
    return np.concatenate([spaced * level for level in np.linspace(rng.uniform(0.2, 1), 1, count)])


def _croak(rng: Generator) -> Wave:
    pitch_hz, pulse_s = log_uniform(rng, 400, 4500), log_uniform(rng, 0.004, 0.04)
    pulse = _note(rng, TOO_FAST * pitch_hz, pulse_s / TOO_FAST, rng.uniform(3, 30))
    return _pulses(rng, pulse, int(log_uniform(rng, 3, 40)))


def _chirp(rng: Generator) -> Wave:
    along = progress(log_uniform(rng, 0.008, 0.03) / TOO_FAST)
    pitch_hz = TOO_FAST * log_uniform(rng, 2000, 10_000) * (1 - rng.uniform(0, 0.08) * along)
    pulse = whistle(pitch_hz, swell(len(along), 0.4, 0.4), overtones_db(rng, 3, 25))
    return _pulses(rng, pulse, int(log_uniform(rng, 2, 60)))


def _callers(rng: Generator, seconds: float) -> Wave:
    """One to many animals of a species, each at its own pitch and distance."""
    call_of = pick(rng, {_phrase: 3, _croak: 1, _chirp: 1})
    calls = [call_of(rng) for _ in range(rng.integers(1, 4) if call_of is _phrase else 1)]
    scene, interval_s = silence(seconds), len(calls[0]) / RATE * log_uniform(rng, 1.1, 4)
    for _ in range(int(log_uniform(rng, 1, 3 if call_of is _phrase else 12))):
        speed, level_db = rng.uniform(0.9, 1.1), rng.normal(0, 5)
        own = [x[np.arange(0, len(x) - 1, speed).astype(int)] for x in calls]
        for at_s in beats(rng, seconds, interval_s, 0.2):
            lay(scene, one_of(rng, own), at_s, level_db + rng.normal(0, 2))
    return scene


def chorus(rng: Generator, seconds: float) -> Wave:
    """Up to five species, over the rumble of wind, water or traffic."""
    scene = silence(seconds)
    for _ in range(int(log_uniform(rng, 1, 6))):
        callers = _callers(rng, seconds)
        lay(scene, callers / (callers.std() or 1), 0, rng.normal(0, 5))
    scene = reverberant(scene, log_uniform(rng, 0.03, 0.3) / TOO_FAST, rng)
    rumble_hz, octaves = TOO_FAST * log_uniform(rng, 30, 600), log_uniform(rng, 0.7, 3)
    rumble = filtered(hiss(rng, len(scene)), rumble_hz, octaves, 1)
    lay(scene, rumble / rumble.std(), 0, rng.uniform(-30, 8))
    return scene
