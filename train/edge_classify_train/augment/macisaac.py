"""The five effects of MacIsaac et al. (2024), with the paper's values as defaults."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from pydantic import Field

from edge_classify_train.augment.hiss import hiss_of
from edge_classify_train.augment.scene import Scene
from edge_classify_train.augment.transform import Range, Sounds, Transform

_DB_PER_OCTAVE_AND_ORDER = 6


class TimeShift(Transform):
    """What leaves at one end of the window comes back at the other."""

    max_s: float = Field(default=0.5, ge=0, le=60)

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        shift_s = rng.uniform(-self.max_s, self.max_s)
        return scene.rolled(round(shift_s / scene.front_end.column_s))


class BandStop(Transform):
    """A Butterworth band-stop filter. The paper gives no ranges, so these are its scripts'."""

    centre_hz: Range = (1000, 100_000)
    width_of_centre: Range = (0.5, 1)
    slope_db_per_octave: Range = (12, 24)

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        # Uniform in mel, as the paper's library draws it.
        bounds = 700 + np.minimum(self.centre_hz, scene.front_end.high_hz)
        centre = np.exp(rng.uniform(*np.log(bounds))) - 700
        width = centre * rng.uniform(*self.width_of_centre)
        order = round(rng.uniform(*self.slope_db_per_octave) / _DB_PER_OCTAVE_AND_ORDER)
        hz = scene.front_end.band_centres_hz
        with np.errstate(divide="ignore", over="ignore"):
            nearness = width * hz / np.abs(centre**2 - width**2 / 4 - hz**2)
            return scene.filtered(1 / (1 + nearness ** (2 * order)))


class TimeMask(Transform):
    duration_s: Range = (0.01, 0.2)

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        columns = scene.front_end.columns
        length = min(columns, round(rng.uniform(*self.duration_s) / scene.front_end.column_s))
        first = int(rng.integers(columns - length + 1))
        gain = np.ones((columns, 1))
        gain[first : first + length] = 0
        return scene.filtered(gain)


class GaussianNoise(Transform):
    amplitude: Range = (0.01, 0.015)
    """The standard deviation, where full scale is 1."""

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        hiss, variance = hiss_of(scene.front_end), rng.uniform(*self.amplitude) ** 2
        return scene.with_noise(
            variance * hiss.stretch(len(scene.ambient), rng),
            variance * hiss.stretch(len(scene.history), rng),
        )


class BackgroundNoise(Transform):
    """Adds a window of non-target sound at the level at which it was recorded."""

    call_gain: Range = (1, 1)
    noise_gain: Range = (1, 1)
    """Both multiply amplitudes."""

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        other = sounds.background(rng)
        own, added = rng.uniform(*self.call_gain) ** 2, rng.uniform(*self.noise_gain) ** 2
        scaled = replace(scene.filtered(np.array(own)), history=scene.history * own)
        return scaled.with_noise(added * other.power, added * other.history)
