"""What happens to a call between another animal and the microphone, in that order."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from pydantic import Field
from scipy import ndimage
from scipy.linalg import toeplitz

from edge_classify.detect.front_end import Power
from edge_classify.detect.picture import recorded
from edge_classify_train.augment.air import absorption_db_per_m
from edge_classify_train.augment.hiss import hiss_of
from edge_classify_train.augment.scene import VISIBLE_POWER_RATIO, Mask, Scene
from edge_classify_train.augment.transform import Probability, Range, Sounds, Transform, from_db

_RESPONSE_KNOTS = 4, 16
_REVERBERATION_DB = 60
_PAUSE = 0.02  # Of the loudest amplitude.
_FRINGE_COLUMNS = 2
_CROWDED_POINTS = 9


class Variation(Transform):
    """Another individual, or a moving one: slightly higher or lower, faster or slower."""

    probability: Probability = 0.8
    max_pitch_change: float = Field(default=0.06, ge=0, le=0.5)
    max_tempo_change: float = Field(default=0.2, ge=0, le=0.5)

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        pitch = 1 + rng.uniform(-1, 1) * self.max_pitch_change
        tempo = 1 + rng.uniform(-1, 1) * self.max_tempo_change
        hz, columns = scene.front_end.band_centres_hz, np.arange(scene.front_end.columns)
        loudest = int(scene.calls.sum(axis=1).argmax())
        bands = np.interp(hz / pitch, hz, np.arange(len(hz)), left=-1, right=-1)
        times = loudest + (columns - loudest) * tempo

        def warped(values: Power) -> Power:
            return _resampled(_resampled(values.T, bands).T, times)

        marks = {label: warped(mark.astype(np.float32)) > 0 for label, mark in scene.marks.items()}
        return replace(scene, calls=warped(scene.calls), marks=marks)


class Solo(Transform):
    """Keeps a single call, so that no class is known only by how many calls its clips hold."""

    probability: Probability = 0.2

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        strength = np.sqrt((scene.calls / scene.floor).max(axis=1))
        runs, count = ndimage.label(strength > _PAUSE * strength.max())
        if count < 2 or not scene.marks:  # A machine is known by its repeats.
            return scene
        chosen = runs == rng.choice(runs[runs > 0])
        kept = ndimage.binary_dilation(chosen, iterations=_FRINGE_COLUMNS)[:, None]
        marks = {label: mark & kept for label, mark in scene.marks.items()}
        return replace(scene, calls=scene.calls * kept, marks=marks)


class Repeat(Transform):
    """Makes a bout of a clip that holds a single call."""

    probability: Probability = 0.6
    gap_s: Range = (0.02, 0.3)

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        columns, length = len(scene.ambient), len(recorded(scene.ambient))
        if length > columns / 3:
            return scene
        gap = rng.uniform(*np.sqrt(self.gap_s)) ** 2 / scene.front_end.column_s
        calls, marks, at = scene.calls.copy(), dict(scene.marks), 0
        while (at := at + length + round(gap * rng.uniform(0.6, 1.5))) < columns - length:
            copy = scene.rolled(at)
            calls += copy.calls * np.float32(rng.uniform(0.15, 1))
            marks = {label: mark | copy.marks[label] for label, mark in marks.items()}
        return replace(scene, calls=calls, marks=marks)


class AirAbsorption(Transform):
    """More air between animal and microphone, which takes high frequencies first."""

    probability: Probability = 0.5
    distance_m: Range = (0, 6)
    temperature_c: Range = (5, 25)
    humidity_percent: Range = (40, 95)

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        weather = rng.uniform(*self.temperature_c), rng.uniform(*self.humidity_percent)
        loss_db_per_m = absorption_db_per_m(scene.front_end.band_centres_hz, *weather)
        return _calls_filtered(scene, -loss_db_per_m * rng.uniform(*self.distance_m))


class Echoes(Transform):
    """One reflection, as from the ground, and the fading tail that leaves or walls return."""

    probability: Probability = 0.45
    delay_s: Range = (0.004, 0.03)
    echo_loss_db: Range = (8, 30)
    tail_loss_db: Range = (8, 35)
    reverberation_s: Range = (0.03, 0.3)
    """The time in which the tail falls by 60 dB."""

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        columns, column_s = scene.front_end.columns, scene.front_end.column_s
        faded = np.arange(columns) * column_s / max(column_s, rng.uniform(*self.reverberation_s))
        tail_db = -rng.uniform(*self.tail_loss_db) - _REVERBERATION_DB * faded
        response = np.where(faded < 1, 10 ** (tail_db / 10), 0)
        response[0] = 0
        delay = min(columns - 1, round(rng.uniform(*self.delay_s) / column_s))
        response[delay] += from_db(-rng.uniform(*self.echo_loss_db))
        echoing = toeplitz(response, np.zeros(columns)).astype(np.float32)
        speckle = hiss_of(scene.front_end).speckle(columns, rng)
        return replace(scene, calls=scene.calls + (echoing @ scene.calls) * speckle)


class MicrophoneResponse(Transform):
    """Smooth peaks and dips across the spectrum. The recorder's own hiss is not shaped by them."""

    probability: Probability = 0.6
    max_db: float = Field(default=8, ge=0, le=40)

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        knots_db = rng.uniform(-self.max_db, self.max_db, rng.integers(*_RESPONSE_KNOTS))
        places = np.linspace(0, len(knots_db) - 1, scene.front_end.bands)
        return _calls_filtered(scene, np.interp(places, np.arange(len(knots_db)), knots_db))


class Mix(Transform):
    """Moves the calls to other surroundings, so that no class is known by its recorder."""

    probability: Probability = 0.7
    snr_db: Range = (18, 60)
    """Of the calls' loudest point, over the noise floor of its band."""

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        return scene.moved_to(sounds.background(rng), self.snr_db, rng)


class Chorus(Transform):
    """A second animal in the same window. Each keeps its label where it is far the louder."""

    probability: Probability = 0.2
    snr_db: Range = (12, 50)

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        other = sounds.any_animal(rng).moved_to(scene, self.snr_db, rng)
        if not other.marks:
            return replace(scene, ambient=scene.ambient + other.calls)
        if not scene.marks:
            return replace(other, may_hide_calls=scene.may_hide_calls)
        marks: dict[str, Mask] = {}
        for one, rival in (scene, other), (other, scene):
            rival_nearby = ndimage.maximum_filter(rival.calls, _CROWDED_POINTS)
            louder = one.calls > VISIBLE_POWER_RATIO * rival_nearby
            for label, mark in one.marks.items():
                marks[label] = (mark & louder) | marks.get(label, False)
        return replace(scene, calls=scene.calls + other.calls, marks=marks)


def _calls_filtered(scene: Scene, gain_db: NDArray[np.float64]) -> Scene:
    return replace(scene, calls=scene.calls * (10 ** (gain_db / 10)).astype(np.float32))


def _resampled(values: Power, places: NDArray[np.floating]) -> Power:
    """The rows at fractional places, and zeros for places outside."""
    inside = (places >= 0) & (places <= len(values) - 1)
    lower = places.astype(int).clip(0, len(values) - 2)
    share = places - lower
    weights = (np.stack([1 - share, share]) * inside).astype(np.float32)[:, :, None]
    result: Power = values[lower] * weights[0] + values[lower + 1] * weights[1]
    return result
