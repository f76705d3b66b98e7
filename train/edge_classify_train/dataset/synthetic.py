"""Synthetic sounds, cached like real ones, and the plain backgrounds on which they are laid."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify_train.augment.hiss import hiss_of
from edge_classify_train.augment.scene import Mask, Scene
from edge_classify_train.console import progress_bar
from edge_classify_train.dataset.cache import Logarithms, Piece, logarithms
from edge_classify_train.processes import mapper
from edge_classify_train.synth.recording import heard_rate, record
from edge_classify_train.synth.signals import RATE, Wave, log_uniform, pick
from edge_classify_train.synth.voices import Voices

_RECORDINGS_OF_EACH = 3
_WINDOWS_IN_RECORDING = 1.25
_SHARES = {"small_mammal": 0.33, "bat": 0.29, "insect": 0.07, "noise": 0.37}
_SHARES |= {"audible": 1.5, "wildlife": 0.5}
_PART_OF_SOUND = 1e-4  # Of its peak.
_STEEPEST_DB_PER_OCTAVE = 6


@dataclass(frozen=True, slots=True)
class SyntheticSpecies:
    """One draw of a voice's parameters, heard in several places and through several recorders."""

    number: int
    group: str
    recordings: tuple[Piece, ...]

    def power(self, columns: int, rng: Generator) -> Power:
        piece = self.recordings[rng.integers(len(self.recordings))]
        first = int(rng.integers(max(0, piece.columns - columns) + 1))
        return np.fmax(piece.window(first, columns), 0)


def synthesise(
    voices: Mapping[str, Voices],
    count: int,
    front_end: FrontEnd,
    seed: int,
    cache: Path,
    workers: int = 1,
    first_number: int = 0,
) -> list[SyntheticSpecies]:
    """So many species of these groups' voices. `cache` is written anew."""
    species = []
    numbers = range(first_number, first_number + count)
    cache.unlink(missing_ok=True)
    with (
        mapper(partial(_draw_species, voices, front_end, seed), workers) as draw_each,
        progress_bar("Synthesising", len(numbers)) as advance,
    ):
        for number, (group, powers) in enumerate(draw_each(numbers), first_number):
            advance()
            if powers:
                pieces = tuple(Piece.append(cache, power) for power in powers)
                species.append(SyntheticSpecies(number, group, pieces))
    return species


def _draw_species(
    voices: Mapping[str, Voices], front_end: FrontEnd, seed: int, number: int
) -> tuple[str, list[Logarithms]]:
    rng = np.random.default_rng([seed, number])
    # The first few are one of each group, so that no group is missing from a small set.
    groups = list(voices)[number : number + 1] or list(voices)
    group = pick(rng, {name: _SHARES[name] for name in groups})
    seconds = _WINDOWS_IN_RECORDING * front_end.window_s * heard_rate(front_end) / RATE
    wave = pick(rng, voices[group])(rng, _RECORDINGS_OF_EACH * seconds)
    return group, list(_recordings(wave, front_end, rng))


def _recordings(wave: Wave, front_end: FrontEnd, rng: Generator) -> Iterator[Logarithms]:
    for part in np.array_split(wave, _RECORDINGS_OF_EACH):
        # A part that holds only the residue of a filter would be raised to a sound of its own.
        if np.abs(part).max() > 1e-3 * np.abs(wave).max():
            power = record(part, front_end, rng)
            if power.any():
                yield logarithms(power)


def scene_without_noise(
    power: Power, label: str | None, front_end: FrontEnd, rng: Generator
) -> Scene:
    """A sound with next to nothing behind it, under the tilt that a recorder's own hiss gives."""
    khz = front_end.band_edges_hz[1:] / front_end.high_hz * 128
    tilt_db = rng.uniform(0, 25) * np.clip(1 - khz / rng.uniform(5, 25), 0, 1)
    tilt_db += rng.uniform(-0.04, 0.08) * khz
    floor = (1e-12 * 10 ** (tilt_db / 10)).astype(np.float32)
    peak = power.max()  # If it is faint, the window missed the calls and holds only an echo.
    marks = {label: _whole_calls((power > _PART_OF_SOUND * peak) & (peak > 0.01))} if label else {}
    history = np.broadcast_to(floor, (front_end.hop_columns, front_end.bands))
    return Scene(front_end, power, np.zeros_like(power), history, marks)


def _whole_calls(sound: Mask) -> Mask:
    """Without calls that the window's edge cuts short, which the next window holds more of.

    Such a scrap could as well be of a machine or of another animal, and so could a tone that
    fills the window.
    """
    whole = sound & ~sound.all(axis=0).any()
    for from_edge in whole, whole[::-1]:
        columns = int(from_edge.any(axis=1).argmin())
        if columns < len(whole) / 2:
            from_edge[:columns] = False
    return whole


def hiss_scene(front_end: FrontEnd, floor: Power | None, rng: Generator) -> Scene:
    """Hiss with this floor, or with some tilt. It may swell, and may hold steady tones."""
    hiss, columns = hiss_of(front_end), front_end.columns
    if floor is None:
        octaves = np.log2(front_end.band_edges_hz[1:] / front_end.band_edges_hz[1])
        level_db = -rng.uniform(50, 80) - rng.uniform(0, _STEEPEST_DB_PER_OCTAVE) * octaves
        floor = hiss.floor * (10 ** (level_db / 10)).astype(np.float32)
    noise = hiss.over(floor, columns, rng)
    if rng.random() < 0.25:  # Wind and water come and go.
        swells_db = rng.normal(0, rng.uniform(0.3, 3), rng.integers(2, 40))
        places = np.linspace(0, len(swells_db) - 1, columns)
        noise *= 10 ** (np.interp(places, range(len(swells_db)), swells_db)[:, None] / 10)
    if rng.random() < 0.3:  # Tones beat against the noise.
        for band in rng.integers(front_end.bands, size=rng.integers(1, 6)):
            flicker = np.exp(rng.normal(0, log_uniform(rng, 0.02, 0.8), columns))
            noise[:, band] += floor[band] * log_uniform(rng, 2, 2000) * flicker
    return Scene(front_end, np.zeros_like(noise), noise, noise)
