"""What a recorder does to all that it hears."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from edge_classify.detect.picture import recorded
from edge_classify_train.augment.hiss import TINY
from edge_classify_train.augment.scene import Mask, Scene
from edge_classify_train.augment.transform import Probability, Range, Sounds, Transform

_HARMONICS = (3, 5, 7, 9, 11)
_SPLATTER_DB = -65, -30  # In each band.
_FLOOR_OF_FIRST_HALF = 0.4
_SEGMENT_S = 0.065
_LEAST_SHARE_FOR_RHYTHM = 0.2
_ONLY_ITS_PEAK = 0.25
_RAT_HZ = 35_000, 80_000


class Overload(Transform):
    """Clipping: the loudest moments are flattened, and gain noise and folded odd harmonics."""

    probability: Probability = 0.1
    excess_db: Range = (2, 25)

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        edges_hz, bands = scene.front_end.band_edges_hz, scene.front_end.bands
        loudness = scene.calls.sum(axis=1, keepdims=True)
        limit = loudness.max() * 10 ** (-rng.uniform(*self.excess_db) / 10) + TINY
        kept = np.minimum(1, limit / (loudness + TINY)).astype(np.float32)
        fold_hz = edges_hz[-1] * rng.choice([0.75, 1, 1, 1.5, 2])
        spread = np.zeros((bands, bands + 1), np.float32)
        for number in _HARMONICS:
            for part in (np.arange(number) + 0.5) / number:
                hz = number * (edges_hz[:-1] + part * np.diff(edges_hz))
                folded = np.searchsorted(edges_hz, fold_hz - np.abs(hz % (2 * fold_hz) - fold_hz))
                spread[np.arange(bands), (folded - 1).clip(0)] += number**-3
        spread += 10 ** (rng.uniform(*_SPLATTER_DB) / 10)
        harmonics = (scene.calls * kept * (1 - kept**0.5) ** 2) @ spread[:, :bands]
        return replace(scene, calls=scene.calls * kept + harmonics)


class FileStart(Transform):
    """The first window of a file, whose floor comes from the window alone.

    For noise it may come from the first half. A tone that drifts out of its floor seems to begin.
    """

    probability: Probability = 0.35

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        history = recorded(scene.power)
        if not scene.marks and rng.random() < _FLOOR_OF_FIRST_HALF:
            history = history[: scene.front_end.hop_columns]
        return replace(scene, history=history)


class TriggerGaps(Transform):
    """A triggered recorder keeps the segments with the loudest sound, and a few others."""

    probability: Probability = 0.05

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        length = max(1, round(_SEGMENT_S / scene.front_end.column_s))
        segment = (np.arange(scene.front_end.columns) + rng.integers(length)) // length
        kept = rng.random(segment[-1] + 1) < rng.uniform(0, 0.7)
        loudness = scene.calls.max(axis=1)
        kept[segment[loudness >= rng.uniform(0.05, 1) * loudness.max()]] = True
        return _only(scene, kept[segment])


class ShortClip(Transform):
    """Keeps only a moment around one sound, so that no class is known by its padding."""

    probability: Probability = 0.2
    share_of_window: Range = (0.02, 0.6)
    """Short shares are drawn more often. Noise is never cut so short that a tone becomes a call."""
    tight: Probability = 0.6
    """The chance that the clip is cut to one call instead, and perhaps faded, as in a library."""

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        columns = np.arange(scene.front_end.columns)
        loudness = scene.calls.max(axis=1).astype(np.float64)
        weights = (np.sqrt(loudness) + TINY) * ~np.isnan(scene.ambient[:, 0])
        if not weights.any():
            return scene
        centre = rng.choice(columns, p=weights / weights.sum())
        share = rng.uniform(*np.cbrt(self.share_of_window)) ** 3
        may_be_one_call = bool(scene.marks) and not _needs_its_rhythm(scene, centre)
        share = share if may_be_one_call else max(share, _LEAST_SHARE_FOR_RHYTHM)
        kept = np.abs(columns - centre) <= max(4, round(len(columns) * share)) // 2
        if may_be_one_call and rng.random() < self.tight:
            run = np.cumsum(np.diff(loudness > 0.01 * loudness[centre], prepend=False))
            call = columns[run == run[centre]]
            is_rodent = "bat" not in scene.marks and _pitch_hz(scene, centre) > _RAT_HZ[0]
            if rng.random() < _ONLY_ITS_PEAK and is_rodent:
                call = call[np.abs(call - centre) <= rng.integers(3)]
            before, after = rng.integers(rng.choice([1, 1, 2, 6]), size=2)
            kept = (columns >= call[0] - before) & (columns <= call[-1] + after)
            fade = np.ones((len(columns), 1))
            fade[columns[kept][[0, -1]]] = rng.choice([1, 1, 1, 0.3, 0.03])
            scene = scene.filtered(fade)
        return _only(scene, kept).rolled(-int(kept.argmax()))


class BandLimit(Transform):
    """A recorder with a lower sample rate, down to the lowest that the model accepts."""

    probability: Probability = 0.35

    def __call__(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        front_end = scene.front_end
        least_hz = min(front_end.min_sample_rate / 2, front_end.high_hz)
        usual_hz = [hz for hz in (48_000, 96_000, 125_000, 125_000) if hz >= least_hz]
        top_hz = rng.choice([*usual_hz, rng.uniform(least_hz, front_end.high_hz)])
        heard = (front_end.band_edges_hz[1:] <= top_hz).astype(np.float32)
        return replace(scene.filtered(heard), history=scene.history * heard)


def _needs_its_rhythm(scene: Scene, column: int) -> bool:
    """A moment of an insect, or of a bat at a rat's pitch, could as well be a rodent's call."""
    is_like_a_rat = _RAT_HZ[0] < _pitch_hz(scene, column) < _RAT_HZ[1]
    return "insect" in scene.marks or ("bat" in scene.marks and is_like_a_rat)


def _pitch_hz(scene: Scene, column: int) -> float:
    return float(scene.front_end.band_centres_hz[scene.calls[column].argmax()])


def _only(scene: Scene, kept_columns: Mask) -> Scene:
    """As if nothing else had been recorded."""
    kept = kept_columns[:, None]
    calls, ambient = scene.calls * kept, np.where(kept, scene.ambient, np.float32("nan"))
    history = recorded(calls + ambient)
    return replace(scene, calls=calls, ambient=ambient, history=history) if len(history) else scene
