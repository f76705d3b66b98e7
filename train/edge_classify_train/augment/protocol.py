"""Named combinations of effects, applied so that no label outlives its call."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import field_validator

from edge_classify.config.loading import Section
from edge_classify.detect.front_end import Picture
from edge_classify_train.augment import field, macisaac
from edge_classify_train.augment.scene import Backgrounds, Mask, Scene
from edge_classify_train.augment.transform import Transform

EFFECTS = {
    "VARY": "variation",
    "SOLO": "solo",
    "AIR": "air_absorption",
    "ECHO": "echoes",
    "MIC": "microphone_response",
    "MIX": "mix",
    "TS": "time_shift",
    "N": "background_noise",
    "BSF": "band_stop",
    "G": "gaussian_noise",
    "TM": "time_mask",
    "SHORT": "short_clip",
    "LIMIT": "band_limit",
}
"""Each effect's code and its key in a recipe, in the order in which they apply."""

PAPER_PROTOCOLS = (
    *("TS", "BSF", "TM", "G", "N"),
    *("TS+BSF", "TS+TM", "TS+G", "TS+N", "BSF+G", "BSF+N", "BSF+TM", "TM+G", "TM+N"),
    *("TS+BSF+G", "TS+BSF+N", "TS+TM+G", "TS+TM+N", "TS+BSF+TM+G", "TS+BSF+TM+N"),
)
PAPER_BEST_FIVE = ("TS+BSF+N", "TS", "TS+TM", "TS+BSF", "TS+N")
_SHORTHAND = {"NONE": [], "FIELD": ["VARY", "SOLO", "AIR", "ECHO", "MIC", "MIX", "SHORT", "LIMIT"]}

_ATTEMPTS = 4
_ENOUGH_CELLS = 6
_ENOUGH_SHARE = 0.08


def codes_of(protocol: str) -> set[str]:
    parts = [part.strip().upper() for part in protocol.split("+")]
    codes = {code for part in parts for code in _SHORTHAND.get(part, [part])}
    if unknown := codes - EFFECTS.keys():
        raise ValueError(
            f"there is no effect '{min(unknown)}'. Use none, field, or any of "
            f"{', '.join(EFFECTS)} joined by +"
        )
    return codes


@dataclass(frozen=True, slots=True)
class Sample:
    """A picture for the network, and the truth about it."""

    picture: Picture
    sounding: Mask
    calls: Mapping[str, Mask]
    """The labels that can be seen in it, and where."""


def as_recorded(scene: Scene) -> Sample:
    """A call that a person marked keeps its label here, even where it does not stand out."""
    drawn = scene.picture()
    calls = {
        label: visible if visible.any() else scene.marks[label]
        for label, visible in scene.visible(drawn).items()
    }
    return Sample(drawn, scene.sounding(drawn), calls)


class Augmentation(Section):
    """The `augmentation` section of a recipe."""

    protocol: str = "field"
    slide: bool = True
    """Cut each window at a random place around its call, rather than always at the same one."""
    variation: field.Variation = field.Variation()
    solo: field.Solo = field.Solo()
    air_absorption: field.AirAbsorption = field.AirAbsorption()
    echoes: field.Echoes = field.Echoes()
    microphone_response: field.MicrophoneResponse = field.MicrophoneResponse()
    mix: field.Mix = field.Mix()
    short_clip: field.ShortClip = field.ShortClip()
    band_limit: field.BandLimit = field.BandLimit()
    time_shift: macisaac.TimeShift = macisaac.TimeShift()
    background_noise: macisaac.BackgroundNoise = macisaac.BackgroundNoise()
    band_stop: macisaac.BandStop = macisaac.BandStop()
    gaussian_noise: macisaac.GaussianNoise = macisaac.GaussianNoise()
    time_mask: macisaac.TimeMask = macisaac.TimeMask()

    @field_validator("protocol")
    @classmethod
    def _check_protocol(cls, protocol: str) -> str:
        codes_of(protocol)
        return protocol

    @property
    def transforms(self) -> list[Transform]:
        codes = codes_of(self.protocol)
        return [getattr(self, key) for code, key in EFFECTS.items() if code in codes]

    def apply(
        self, scene: Scene, label: str | None, rng: np.random.Generator, backgrounds: Backgrounds
    ) -> Sample:
        """An augmented sample in which `label` still shows, or else the scene as recorded.

        Any other label that the effects erase is dropped.
        """
        before = scene.visible(scene.picture()) if scene.marks else {}
        needed = {name: _cells_needed(visible) for name, visible in before.items()}
        for _ in range(_ATTEMPTS):
            changed = scene
            for transform in self.transforms:
                if rng.random() < transform.probability:
                    changed = transform(changed, rng, backgrounds)
            drawn = changed.picture()
            calls = {
                name: visible
                for name, visible in changed.visible(drawn).items()
                if np.count_nonzero(visible) >= needed[name]
            }
            if label in calls or label not in scene.marks:
                return Sample(drawn, changed.sounding(drawn), calls)
        return as_recorded(scene)


def _cells_needed(visible: Mask) -> float:
    cells = int(np.count_nonzero(visible))
    return max(1, min(cells, _ENOUGH_CELLS), _ENOUGH_SHARE * cells)
