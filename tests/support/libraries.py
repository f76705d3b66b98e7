"""Small synthetic libraries of calls."""

import numpy as np

from edge_classify.detect.front_end import FrontEnd
from tests.support.wavs import save, wav

RATE = 96_000
SMALL = FrontEnd(columns=64, bands=32, high_hz=48_000, floor_s=2)
SMALL_YAML = "front_end: {columns: 64, bands: 32, high_hz: 48000, floor_s: 2}\n"
SWEEPS_HZ = {"up": (16_000, 28_000), "down": (44_000, 32_000), "flat": (30_000, 30_000)}
CALL_S = 0.04


def sound(calls=(), seconds=0.3, seed=0, rate=RATE, level=4000):
    """Hiss with a sweep for each (kind, start in seconds)."""
    rng = np.random.default_rng(seed)
    samples = rng.normal(0, 60, round(seconds * rate))
    for kind, start_s in calls:
        hz = np.linspace(*SWEEPS_HZ[kind], round(CALL_S * rate)) * rng.uniform(0.98, 1.02)
        call = level * np.hanning(len(hz)) ** 0.3 * np.sin(2 * np.pi * hz.cumsum() / rate)
        samples[round(start_s * rate) :][: len(call)] += call
    return samples.round().astype(np.int16)


def record(path, calls=(), seconds=0.3, seed=0, rate=RATE, level=4000):
    return save(path, wav(sound(calls, seconds, seed, rate, level), rate))


def class_folders(root, counts, seed=0):
    """`counts` gives the clips of each kind of sweep. Any other name gets plain hiss."""
    rng = np.random.default_rng(seed)
    for name, count in counts.items():
        for number in range(count):
            calls = [(name, rng.uniform(0.02, 0.2))] if name in SWEEPS_HZ else []
            rate = int(rng.choice([RATE, 192_000]))
            record(root / name / f"{number}.wav", calls, 0.3, rng.integers(2**31), rate)
    return root
