"""Named combinations of effects, applied so that no label outlives its call."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import AfterValidator

from edge_classify.config.loading import Section
from edge_classify_train.augment import field, macisaac, recorder, sun
from edge_classify_train.augment.sample import Sample, as_recorded, sample_of
from edge_classify_train.augment.scene import Mask, Scene
from edge_classify_train.augment.transform import Sounds, Transform

EFFECTS = {
    "VARY": "variation",
    "SOLO": "solo",
    "REPEAT": "repeat",
    "AIR": "air_absorption",
    "ECHO": "echoes",
    "MIC": "microphone_response",
    "OVER": "overload",
    "MIX": "mix",
    "CHORUS": "chorus",
    "TS": "time_shift",
    "N": "background_noise",
    "BSF": "band_stop",
    "G": "gaussian_noise",
    "TM": "time_mask",
    "START": "file_start",
    "GAPS": "trigger_gaps",
    "SHORT": "short_clip",
    "LIMIT": "band_limit",
    "SUN": "view_changes",
}
"""Each effect's code and its key in a recipe, in the order in which they apply."""

PAPER_PROTOCOLS = (
    *("TS", "BSF", "TM", "G", "N"),
    *("TS+BSF", "TS+TM", "TS+G", "TS+N", "BSF+G", "BSF+N", "BSF+TM", "TM+G", "TM+N"),
    *("TS+BSF+G", "TS+BSF+N", "TS+TM+G", "TS+TM+N", "TS+BSF+TM+G", "TS+BSF+TM+N"),
)
PAPER_BEST_FIVE = ("TS+BSF+N", "TS", "TS+TM", "TS+BSF", "TS+N")
_FIELD = EFFECTS.keys() - {"TS", "BSF", "TM", "G", "N", "CHORUS", "SUN"}
_SHORTHAND = {"NONE": set(), "FIELD": _FIELD}

_ATTEMPTS = 4
_ENOUGH_POINTS = 6
_ENOUGH_SHARE = 0.08


def codes_of(protocol: str) -> set[str]:
    parts = [part.strip().upper() for part in protocol.split("+")]
    codes = {code for part in parts for code in _SHORTHAND.get(part, {part})}
    if unknown := codes - EFFECTS.keys():
        raise ValueError(
            f"there is no effect '{min(unknown)}'. Use none, field, or any of "
            f"{', '.join(EFFECTS)} joined by +"
        )
    return codes


def _checked(protocol: str) -> str:
    codes_of(protocol)
    return protocol


Protocol = Annotated[str, AfterValidator(_checked)]


class Augmentation(Section):
    """The `augmentation` section of a recipe."""

    protocol: Protocol = "field"
    slide: bool = True
    """Cut each window at a random place around its call, rather than always at the same one."""
    redraw_hidden: bool = True
    """Draw the effects again if they hide the call. After four tries, use it as recorded."""
    variation: field.Variation = field.Variation()
    solo: field.Solo = field.Solo()
    repeat: field.Repeat = field.Repeat()
    air_absorption: field.AirAbsorption = field.AirAbsorption()
    echoes: field.Echoes = field.Echoes()
    microphone_response: field.MicrophoneResponse = field.MicrophoneResponse()
    mix: field.Mix = field.Mix()
    chorus: field.Chorus = field.Chorus()
    overload: recorder.Overload = recorder.Overload()
    file_start: recorder.FileStart = recorder.FileStart()
    trigger_gaps: recorder.TriggerGaps = recorder.TriggerGaps()
    short_clip: recorder.ShortClip = recorder.ShortClip()
    band_limit: recorder.BandLimit = recorder.BandLimit()
    view_changes: sun.ViewChanges = sun.ViewChanges()
    time_shift: macisaac.TimeShift = macisaac.TimeShift()
    background_noise: macisaac.BackgroundNoise = macisaac.BackgroundNoise()
    band_stop: macisaac.BandStop = macisaac.BandStop()
    gaussian_noise: macisaac.GaussianNoise = macisaac.GaussianNoise()
    time_mask: macisaac.TimeMask = macisaac.TimeMask()

    @property
    def transforms(self) -> list[Transform]:
        codes = codes_of(self.protocol)
        return [getattr(self, key) for code, key in EFFECTS.items() if code in codes]

    def apply(self, scene: Scene, label: str | None, rng: Generator, sounds: Sounds) -> Sample:
        """An augmented sample. Calls that the effects erase are no longer among its `calls`."""
        if not (self.redraw_hidden and scene.marks):
            return sample_of(self.changed(scene, rng, sounds), label)
        original = as_recorded(scene, label)
        fewest = {name: _points_needed(points) for name, points in original.calls.items()}
        for _ in range(_ATTEMPTS):
            sample = sample_of(self.changed(scene, rng, sounds), label, fewest)
            if label in sample.calls or label not in scene.marks:
                return sample
        return original

    def changed(self, scene: Scene, rng: Generator, sounds: Sounds) -> Scene:
        for transform in self.transforms:
            if rng.random() < transform.probability:
                scene = transform(scene, rng, sounds)
        return scene


def _points_needed(visible: Mask) -> float:
    points = int(np.count_nonzero(visible))
    return max(min(points, _ENOUGH_POINTS), _ENOUGH_SHARE * points)
