"""Synthetic audible calls of a few kinds, at any sample rate."""

import numpy as np

from tests.support.sounds import add_call, noise
from tests.support.wavs import save, wav

RATE = 16_000
KINDS = {
    "rise": (0.3, lambda along: 1500 + 1500 * along),
    "fall": (0.3, lambda along: 3000 - 1500 * along),
    "warble": (0.4, lambda along: 2200 + 400 * np.sin(25 * along)),
    "hoot": (0.2, lambda along: 700 + 150 * np.sin(np.pi * along)),
}


def song(calls, seconds, seed=0, rate=RATE):
    """Hiss with a call for each (kind, start in seconds), each a little different."""
    rng = np.random.default_rng(seed)
    samples = 4 * noise(seconds, rate, seed)
    for kind, start_s in calls:
        length_s, contour = KINDS[kind]
        pitch = rng.uniform(0.97, 1.03)
        level = rng.uniform(0.03, 0.1)
        add_call(samples, start_s, length_s, lambda x, c=contour, p=pitch: p * c(x), rate, level)
    return samples


def record(path, calls, seconds, seed=0, rate=RATE):
    return save(path, wav((32767 * song(calls, seconds, seed, rate)).astype(np.int16), rate))


def clips(root, kinds, count, seed=0, rate=RATE):
    """Class folders of two-second clips with one call each."""
    rng = np.random.default_rng(seed)
    for kind in kinds:
        for number in range(count):
            calls = [(kind, rng.uniform(0.1, 1.4))] if kind in KINDS else []
            record(root / kind / f"{number}.wav", calls, 2, rng.integers(2**31), rate)
    return root


def in_turn(kinds, times):
    """Calls at intervals that fall on every part of a window."""
    return [(kind, 0.5 + 0.83 * index) for index, kind in enumerate(list(kinds) * times)]


def with_table(path, calls, seed=0):
    """A recording, and a Raven table beside it."""
    record(path, calls, calls[-1][1] + 1, seed)
    rows = ["Selection\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tSonotype"]
    for number, (kind, start_s) in enumerate(calls, 1):
        rows.append(f"{number}\t{start_s}\t{start_s + KINDS[kind][0]}\t400\t3500\t{kind}")
    path.with_suffix(".Table.1.selections.txt").write_text("\n".join(rows))
    return path
