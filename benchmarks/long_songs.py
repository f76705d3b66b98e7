"""For few_examples.py: six synthetic songs that fill their clips, as those of a rainforest do.

They are low series of hoots, 6 to 20 s long, with echoes. Behind them are real choruses, one of
them slowed into the songs' own band, and synthetic insects that tell one site from another.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from chorus import LENGTH_S, RATE
from numpy.random import Generator
from scipy.signal import oaconvolve
from starter_audio import read_at, write

from edge_classify_train.data.library import Entry

SITES, CLIPS_AT_SITE = 12, 3
LEVEL_DB = -24, -6
"""Of a song's mean power, against that of all else."""
SLOWED = 3


class Song(NamedTuple):
    """A pair is the value at the song's start and at its end."""

    pitch_hz: tuple[float, float]
    interval_s: tuple[float, float]
    sounding: float
    """The share of each interval that the note fills."""
    sweep_octaves: float
    harmonics: int = 1


SONGS = {
    "quickening whoops": Song((700, 1000), (2.0, 0.15), 0.7, 0.6),
    "quickening hoots": Song((500, 600), (1.5, 0.3), 0.2, 0.1, 2),
    "honks": Song((600, 600), (0.9, 0.7), 0.25, -0.15, 4),
    "climbing hoots": Song((800, 1000), (0.9, 1.1), 0.35, 0.15),
    "rare wails": Song((1000, 1000), (4.0, 4.0), 0.2, -0.3),
    "short whoops": Song((950, 950), (0.8, 0.8), 0.3, 0.5),
}


def long_songs(wildlife: list[Path], folder: Path, seed: int) -> list[Entry]:
    """Write each song's clips to `folder`. A site is a group."""
    rng, entries = np.random.default_rng(seed), []
    choruses = [read_at(path, RATE) for path in wildlife]
    slowed = [read_at(path, SLOWED * RATE) for path in wildlife]
    for site in range(SITES):
        response = site_response(rng)
        behind = [own[rng.integers(len(own))] for own in (choruses, choruses, slowed)]
        for label in [*SONGS] * CLIPS_AT_SITE:
            sound = sung(SONGS[label], rng.uniform(*LENGTH_S), rng)
            hz = np.fft.rfftfreq(len(sound), 1 / RATE)
            insects = np.fft.irfft(np.fft.rfft(rng.normal(size=len(sound))) * response(hz))
            mixed = 2 * insects / insects.std()
            for chorus in behind:
                stretch = chorus[rng.integers(len(chorus) - len(mixed)) :][: len(mixed)]
                mixed += stretch / stretch.std() * rng.uniform(0.1, 1)
            mixed += sound / sound.std() * mixed.std() * 10 ** (rng.uniform(*LEVEL_DB) / 20)
            entries.append(Entry(folder / f"song-{len(entries)}.wav", f"site {site}", label))
            write(entries[-1].path, mixed, RATE)
    return entries


def site_response(rng: Generator):
    """Return a site's steady sound as amplitude by frequency: a rumble, and bands of insects."""
    bands = rng.uniform((1800, 40, 0.3), (7500, 500, 3), (rng.integers(2, 7), 3))
    corner_hz = rng.uniform(100, 600)

    def response(hz: np.ndarray) -> np.ndarray:
        insects = sum(gain * np.exp(-(((hz - at) / width) ** 2)) for at, width, gain in bands)
        return insects + 0.1 + 1 / (1 + hz / corner_hz)

    return response


def sung(song: Song, seconds: float, rng: Generator) -> np.ndarray:
    """Synthesise one singer's version of a song, with a pitch, tempo and echo of its own."""
    samples = np.zeros(round(seconds * 2) * RATE // 2)
    pitch, tempo = np.exp(rng.normal(0, (0.08, 0.2)))
    at_s = rng.uniform(0.1, 1)
    while at_s < seconds - 0.5:
        note_hz, interval_s = (a * (b / a) ** (at_s / seconds) for a, b in song[:2])
        interval_s *= tempo * rng.uniform(0.85, 1.15)
        along = np.linspace(0, 1, round(song.sounding * interval_s * RATE))
        octaves = rng.normal(0, 0.04) + rng.normal(song.sweep_octaves, 0.1) * (along - 0.5)
        phase = 2 * np.pi * np.cumsum(pitch * note_hz * 2**octaves) / RATE
        note = sum(np.sin(n * phase) / n**1.5 for n in range(1, song.harmonics + 1))
        place = samples[round(at_s * RATE) :][: len(note)]
        place += (note * np.sin(np.pi * along) ** 0.5 * rng.uniform(0.4, 1))[: len(place)]
        at_s += interval_s
    echo = rng.normal(size=RATE) * np.exp(-np.arange(RATE) / RATE / rng.uniform(0.03, 0.25))
    return oaconvolve(samples, echo)[: len(samples)]
