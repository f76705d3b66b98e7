"""Where the calls are, in a recording that has one label for all of it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify_train.examples.example import Mark

CLEAR = 2.0
"""The prominence from which a sound is more than a flicker of the noise."""

_BELOW_STRONGEST = 100  # 20 dB
_ULTRASONIC_HZ = 48_000
_EVERYDAY_SOUND_HZ = 10_000


@dataclass(frozen=True, slots=True)
class Sound:
    mark: Mark
    prominence: float
    peak_hz: float


def is_ultrasonic(front_end: FrontEnd) -> bool:
    return front_end.high_hz > _ULTRASONIC_HZ


def sounds_in(prominence: Power, label: str, front_end: FrontEnd) -> list[Sound]:
    """Each connected patch that stands clear of the noise."""
    patches, _ = ndimage.label(prominence > 1, np.ones((3, 3)))
    boxes, edges_hz = ndimage.find_objects(patches), front_end.band_edges_hz
    sounds = []
    for patch in np.unique(patches[prominence > CLEAR]):
        columns, bands = boxes[patch - 1]
        by_band = (prominence[columns, bands] * (patches[columns, bands] == patch)).max(axis=0)
        mark = Mark(label, columns.start, columns.stop, bands.start, bands.stop)
        peak_hz = float(edges_hz[bands.start + by_band.argmax()])
        sounds.append(Sound(mark, float(by_band.max()), peak_hz))
    return sounds


def likely_calls(sounds: list[Sound], front_end: FrontEnd) -> set[Sound]:
    """A recording's strongest sounds. In ultrasound, footsteps and voices count only if alone."""
    if is_ultrasonic(front_end):
        sounds = [sound for sound in sounds if sound.peak_hz >= _EVERYDAY_SOUND_HZ] or sounds
    strongest = max((sound.prominence for sound in sounds), default=0)
    return {sound for sound in sounds if sound.prominence * _BELOW_STRONGEST >= strongest}
