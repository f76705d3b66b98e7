"""Scenes of several seconds, in which it is known where a small mammal calls."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.detect.picture import recorded
from edge_classify.detect.spectrogram import Hop
from edge_classify.detect.windows import Window, Windower
from edge_classify_train.augment.air import absorption_db_per_m
from edge_classify_train.augment.hiss import TINY, hiss_of, prominence, usable_floor
from edge_classify_train.second_look.sounds import AUDIBLE, BAT, MAMMAL, SCENE_S, Sound
from edge_classify_train.synth.passes import flyby
from edge_classify_train.synth.signals import log_uniform, pick

_LOUDER_THAN_RECORDED_DB = 6
_TRIGGER_COLUMNS = 16
_CUTS = {"whole": 6, "clip": 2.5, "triggered": 0.4}
_MARGINS = {1: 2, 3: 2, 8: 1, 25: 1}  # Columns.
_TOPS_HZ = {128_000: 5, 125_000: 2, 96_000: 2, 48_000: 0.5}


@dataclass(frozen=True)
class LongScene:
    front_end: FrontEnd
    mammal: Power
    """The small mammal's calls, or zeros."""
    rest: Power
    """All other sound. NaN in the columns that were not recorded."""
    sounds: tuple[Sound, ...] = ()

    @cached_property
    def floor(self) -> Power:
        return usable_floor(recorded(self.rest), self.front_end)

    @cached_property
    def loudness(self) -> NDArray[np.float64]:
        """By column, that of the small mammal or else of the rest, above wind and traffic."""
        subject = self.mammal if self.mammal.any() else self.rest
        return np.asarray((subject / self.floor)[:, 8:].max(axis=1) + TINY, np.float64)

    def windows(self) -> list[Window]:
        power, step = self.mammal + self.rest, self.front_end.hop_columns
        hops = (Hop(first, power[first : first + step]) for first in range(0, len(power), step))
        windower = Windower(self.front_end)
        return [*windower.feed(hops), *windower.finish()]

    def mammal_shows(self) -> NDArray[np.bool_]:
        """Mark the points in which the small mammal is well above all other sound."""
        return self.mammal > 3 * self.rest + 8 * self.floor


def hiss_scene(front_end: FrontEnd, rng: Generator) -> LongScene:
    """Draw a recorder's own noise, which is tilted, may swell and may hold steady tones."""
    columns = round(SCENE_S / front_end.column_s)
    octaves = np.log2(front_end.band_edges_hz[1:] / front_end.band_edges_hz[1])
    floor = (10 ** (-rng.uniform(0, 5) * rng.integers(2) * octaves / 10)).astype(np.float32)
    noise = hiss_of(front_end).over(floor, columns, rng)
    if rng.random() < 0.25:
        noise *= _smooth_gains(rng, columns, rng.uniform(0.3, 2.5), rng.integers(2, 60))[:, None]
    if rng.random() < 0.3:
        for band in rng.integers(front_end.bands, size=rng.integers(1, 12)):
            flicker = np.exp(rng.normal(0, log_uniform(rng, 0.02, 0.8), columns))
            noise[:, band] += floor[band] * log_uniform(rng, 2, 2000) * flicker
    return LongScene(front_end, np.zeros_like(noise), noise)


def scene_of(sound: Sound, front_end: FrontEnd, rng: Generator) -> LongScene:
    """Make a scene of one sound: a recording with its own noise, or any sound over hiss."""
    if sound.group == AUDIBLE:
        hiss = hiss_of(front_end)
        noise = hiss.stretch(len(sound.power), rng) / hiss.mean.mean()
        rest = sound.power / sound.power.max() + noise * np.float32(10 ** -rng.uniform(4.5, 9))
        return LongScene(front_end, np.zeros_like(rest), rest, (sound,))
    # Alone in seconds of quiet, one call from a bat's clip would be a rodent's, and never occurs.
    laid_share = (sound.group == MAMMAL) if sound.is_clip else 0.15
    if sound.source is None or rng.random() < laid_share:
        loudest_db = 60 if sound.group == MAMMAL else 70
        return with_sound(hiss_scene(front_end, rng), sound, rng.uniform(14, loudest_db), rng)
    return in_own_noise(sound, front_end, rng)


def in_own_noise(sound: Sound, front_end: FrontEnd, rng: Generator) -> LongScene:
    """Make a scene of a real recording, and of nothing else."""
    power, floor = sound.power, usable_floor(sound.power, front_end)
    if rng.random() < 0.5:  # It fades into its own noise.
        kept: Power = np.array(10 ** -rng.uniform(0, 2), np.float32)
        if sound.group == BAT:
            kept = kept**0.5 * _fading(len(power), front_end, rng)
        noise = hiss_of(front_end).over(floor * power.any(axis=0), len(power), rng)
        power = power * kept + noise * (1 - kept)
    mammal = np.zeros_like(power)
    if sound.group == MAMMAL:
        mammal = np.fmax(power - floor, 0) * (prominence(power, floor, front_end) > 1)
    return LongScene(front_end, mammal, power - mammal, (sound,))


def with_sound(scene: LongScene, sound: Sound, snr_db: float, rng: Generator) -> LongScene:
    """Add a sound at a random time, with its loudest point so far above the scene's floor."""
    front_end, floor, power = scene.front_end, scene.floor, sound.power
    if sound.source:  # Only what stands above the recording's own noise is taken.
        own_floor = usable_floor(power, front_end)
        power = power / own_floor * (prominence(power, own_floor, front_end) > 1)
        snr_db = min(snr_db, 10 * np.log10(power.max() + 1) + _LOUDER_THAN_RECORDED_DB)
        power = power * floor
    elif sound.group == BAT:
        power = power * _fading(len(power), front_end, rng) ** np.float32(rng.uniform(0, 1))
    else:
        power = power * _through_air(np.array([rng.uniform(0, 5)]), front_end, rng)
    response = _smooth_gains(rng, front_end.bands, rng.uniform(0, 5), rng.integers(4, 16))
    power = power * (response * scene.rest.any(axis=0))
    laid, spare = np.zeros_like(scene.rest), len(scene.rest) - len(power)
    at = rng.integers(abs(spare) + 1)
    if spare >= 0:
        laid[at : at + len(power)] = power
    else:
        laid[:] = power[at : at + len(laid)]
    laid *= 10 ** (snr_db / 10) / max(float((power.max(axis=0) / floor).max()), 1e-12)
    sounds = (*scene.sounds, sound)
    if sound.group == MAMMAL:
        return replace(scene, mammal=scene.mammal + laid, sounds=sounds)
    return replace(scene, rest=scene.rest + laid, sounds=sounds)


def as_recorded(scene: LongScene, rng: Generator) -> LongScene:
    """Limit the band, and perhaps keep only a clip or what a trigger would keep.

    Every kind of scene is cut alike, so that the length of a file is no cue to what it holds.
    """
    heard = scene.front_end.band_edges_hz[1:] <= pick(rng, _TOPS_HZ)
    loudness = scene.loudness
    centre = int(rng.choice(len(loudness), p=loudness / loudness.sum()))
    kept, gains = slice(None), np.ones((len(loudness), 1), np.float32)
    match pick(rng, _CUTS):
        case "clip":
            columns = round(log_uniform(rng, 0.3, 3) / scene.front_end.column_s)
            first = max(0, centre - round(columns * rng.uniform(0.1, 0.9)))
            kept = slice(first, first + columns)
        case "triggered":
            segment = np.arange(len(loudness)) // _TRIGGER_COLUMNS
            is_kept = rng.random(segment[-1] + 1) < rng.uniform(0, 0.5)
            is_kept[segment[loudness >= log_uniform(rng, 0.003, 0.5) * loudness.max()]] = True
            gains[~is_kept[segment]] = np.nan
    mammal, rest = (part[kept] * gains[kept] * heard for part in (scene.mammal, scene.rest))
    return replace(scene, mammal=mammal, rest=rest)


def one_call_of(scene: LongScene, rng: Generator) -> LongScene:
    """Cut out one call with little or nothing around it, as a library of calls does."""
    loudness = np.sqrt(scene.loudness)
    centre = rng.choice(len(loudness), p=loudness**2 / (loudness**2).sum())
    run = np.cumsum(np.diff(loudness > max(4, 0.1 * loudness[centre]), prepend=False))
    call = np.flatnonzero(run == run[centre])
    before, after = rng.integers(pick(rng, _MARGINS), size=2)
    kept = slice(max(0, call[0] - before), call[-1] + 2 + after)
    return replace(scene, mammal=scene.mammal[kept], rest=scene.rest[kept])


def _fading(columns: int, front_end: FrontEnd, rng: Generator) -> Power:
    """Draw the share of its power that a passing bat keeps, by column and band."""
    distance_m = flyby(rng, columns, columns * front_end.column_s)
    spreading = ((distance_m.min() / distance_m) ** 2).astype(np.float32)
    return np.asarray(
        spreading[:, None] * _through_air(distance_m - distance_m.min(), front_end, rng)
    )


def _through_air(distance_m: NDArray[np.float64], front_end: FrontEnd, rng: Generator) -> Power:
    weather = rng.uniform(5, 25), rng.uniform(40, 95)
    loss_db = np.outer(distance_m, absorption_db_per_m(front_end.band_centres_hz, *weather))
    return np.asarray(np.exp(-0.23 * np.minimum(loss_db, 90).astype(np.float32)))


def _smooth_gains(rng: Generator, count: int, spread_db: float, knots: int | np.integer) -> Power:
    places = np.linspace(0, knots - 1, count)
    gains_db = np.interp(places, np.arange(knots), rng.normal(0, spread_db, knots))
    return np.asarray(10 ** (gains_db / 10), np.float32)
