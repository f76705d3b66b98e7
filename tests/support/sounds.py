"""Plain synthetic sounds, at any sample rate, whose times and frequencies are known."""

import numpy as np


def noise(seconds, rate=250_000, seed=0):
    """Its level in each band is the same at every rate."""
    level = 0.001 * (rate / 250_000) ** 0.5
    return level * np.random.default_rng(seed).standard_normal(round(seconds * rate), np.float32)


def add_call(samples, at_s, seconds, pitch_hz, rate=250_000, level=0.05):
    """`pitch_hz` is a number, or a function of the way through the call."""
    along = np.linspace(0, 1, round(seconds * rate))
    pitch = pitch_hz(along) if callable(pitch_hz) else np.full(len(along), pitch_hz)
    envelope = np.minimum(1, 5 * np.minimum(along, 1 - along))
    first = round(at_s * rate)
    wave = level * envelope * np.sin(2 * np.pi * np.cumsum(pitch) / rate)
    samples[first : first + len(wave)] += wave[: len(samples) - first].astype(np.float32)
    return samples


def add_bat(samples, from_s, to_s, rate=250_000):
    """Sweeps from about 45 down to 27 kHz. The last ends at `to_s`."""
    times_s = np.linspace(from_s, to_s - 0.01, round((to_s - from_s) / 0.13) + 1)
    times_s[1:-1] += np.random.default_rng(1).uniform(-0.015, 0.015, len(times_s[1:-1]))
    for at_s in times_s:
        add_call(samples, at_s, 0.01, lambda along: 27e3 + 18e3 * np.exp(-4 * along), rate)
    return samples


def add_mouse(samples, from_s, to_s, rate=250_000):
    """Arches between 68 and 84 kHz. The last ends at `to_s`."""
    for number, at_s in enumerate(
        np.linspace(from_s, to_s - 0.06, round((to_s - from_s) / 0.17) + 1)
    ):
        height = 10e3 + 3e3 * (number % 3)
        add_call(samples, at_s, 0.06, lambda along, h=height: 68e3 + h * np.sin(2.6 * along), rate)
    return samples
