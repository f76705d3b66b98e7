"""Where the calls are in a spectrogram: from a table, or from what stands out."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from edge_classify.detect.boxes import PictureBox, enclose, find_boxes
from edge_classify.detect.front_end import FrontEnd, Picture, Power
from edge_classify_train.data.library import Call
from edge_classify_train.synth.recording import is_ultrasonic

MIN_PROMINENCE = 2.0
"""The prominence from which a sound is more than a flicker of the noise."""

_BELOW_STRONGEST = 100  # 20 dB
_EVERYDAY_SOUND_HZ = 10_000
_NARROW, _NARROW_IN_FREQUENCY = (15, 15), (1, 11)  # Columns and bands.
_ABOVE_BROAD_SOUND = 8
_SAME_SOUND = 0.5


@dataclass(frozen=True, slots=True)
class Sound:
    box: PictureBox
    prominence: float
    is_call_like: bool = True
    """In ultrasound: above everyday sound, and narrow in time or frequency, unlike a rustle."""


def sounds_in(
    prominence: Power, front_end: FrontEnd, narrow: tuple[int, int] = _NARROW
) -> list[Sound]:
    """Each connected patch that stands clear of the noise."""
    is_call_like = np.ones(prominence.shape, bool)
    if is_ultrasonic(front_end):
        is_call_like = prominence > _ABOVE_BROAD_SOUND * ndimage.grey_opening(prominence, narrow)
        is_call_like &= front_end.band_edges_hz[:-1] >= _EVERYDAY_SOUND_HZ
    patches, _ = ndimage.label(prominence > 1, np.ones((3, 3)))
    boxes, sounds = ndimage.find_objects(patches), []
    for patch in np.unique(patches[prominence > MIN_PROMINENCE]):
        columns, bands = cells = boxes[patch - 1]
        own = prominence[cells] * (patches[cells] == patch)
        box = PictureBox(columns.start, columns.stop, bands.start, bands.stop)
        sounds.append(Sound(box, float(own.max()), bool(is_call_like[cells].flat[own.argmax()])))
    return sounds


def likely_calls(sounds: list[Sound]) -> set[Sound]:
    """A recording's strongest sounds. Footsteps and voices count only if there is nothing else."""
    sounds = [sound for sound in sounds if sound.is_call_like] or sounds
    strongest = max((sound.prominence for sound in sounds), default=0)
    return {sound for sound in sounds if sound.prominence * _BELOW_STRONGEST >= strongest}


def box_of_call(
    call: Call, start_s: float, columns: int, column_s: float, front_end: FrontEnd
) -> PictureBox | None:
    """A call's box among `columns` from `start_s`. It has a margin, as people mark calls by eye."""
    first = max(0, math.floor((call.start_s - start_s) / column_s) - 1)
    end = min(columns, math.ceil((call.end_s - start_s) / column_s) + 1)
    low, high = np.searchsorted(front_end.band_edges_hz, [call.low_hz or 0, call.high_hz or np.inf])
    box = PictureBox(first, end, max(0, int(low) - 2), min(front_end.bands, int(high) + 1))
    is_heard = min(box.columns, box.bands) > 0 and (call.low_hz or 0) < front_end.high_hz
    return box if is_heard else None


def above_everyday_sound(box: PictureBox, prominence: Power, front_end: FrontEnd) -> PictureBox:
    """The box of a call whose table gives no frequencies, less the noise below the call."""
    if not is_ultrasonic(front_end):
        return box
    calls = likely_calls(sounds_in(prominence[box.cells[0]], front_end, _NARROW_IN_FREQUENCY))
    return replace(box, first_band=min((each.box.first_band for each in calls), default=0))


def found_box(picture: Picture, marked: PictureBox, front_end: FrontEnd) -> PictureBox | None:
    """The detector's own box for a marked call, if it finds one."""

    def is_the_call(box: PictureBox) -> bool:
        in_time = box.shared_columns(marked) / box.joined(marked).columns
        return in_time >= _SAME_SOUND and box.shared_bands(marked) >= _SAME_SOUND * box.bands

    found = filter(is_the_call, find_boxes(picture, front_end))
    return max(found, key=lambda box: box.shared_bands(marked) * box.columns, default=None)


def box_to_show(picture: Picture, marked: PictureBox | None, front_end: FrontEnd) -> PictureBox:
    """The box that the detector would give the network: the marked call's, or the loudest."""
    if front_end.view != "boxes":
        return enclose(picture, front_end)
    if marked is None:
        boxes = find_boxes(picture, front_end) or [enclose(picture, front_end)]
        return max(boxes, key=lambda box: picture[box.cells].max())
    within = np.zeros_like(picture)
    within[marked.cells] = picture[marked.cells]
    return found_box(picture, marked, front_end) or enclose(within, front_end)
