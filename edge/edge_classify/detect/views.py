"""What a sonotypes network is shown: part of a picture at full size, with a caption.

The caption is the sound's duration, lowest band and highest band, each from 0 to 1. It takes the
place of three corner cells, so that these networks, like all others, have a single input. In a
soundscape the loudest sound is seldom the wanted one, so that view's caption is blank.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from edge_classify.detect.boxes import PictureBox, enclose, whole_boxes
from edge_classify.detect.front_end import FrontEnd, Picture
from edge_classify.detect.windows import Window

CAPTION_CELLS = 3
DEPTH_DB = 42.0
"""A view shows this much below its loudest point."""

_LEAST_RISE_DB = 20  # Above a band's median, at which a soundscape's view can be brightest.
_STEADY_RANGE_DB = 60  # Of a soundscape's range, for the medians. The rest is for what rises.
_STEADY_BRIGHTNESS = 0.1
_SMOOTHING = 1, 3  # Columns and bands.
_BANDS_IN_CELL = 8
_EDGE_COLUMNS = 4
_LONGEST_CUT_SHARE = 3 / 8  # Of a window. More is enough to name a sound by.


def cut(
    picture: Picture, box: PictureBox, front_end: FrontEnd, depth_db: float = DEPTH_DB
) -> Picture:
    """The box, stretched to the size of the picture. What lies outside the picture is dark."""
    columns, bands = picture.shape
    when = _spread(box.first_column, box.columns, columns)
    where = _spread(box.first_band, box.bands, bands)
    part = picture.take(when, axis=0, mode="clip").take(where, axis=1, mode="clip")
    part[(when < 0) | (when >= columns)] = 0
    part[:, (where < 0) | (where >= bands)] = 0
    level = 1 + (part - part.max()) * np.float32(front_end.range_db / depth_db)
    stretch = max(1, columns // box.columns), max(1, bands // box.bands)
    shown: Picture = uniform_filter(level.clip(0) * (part > 0), stretch, mode="nearest")
    return shown


def captioned(shown: Picture, sound: PictureBox) -> Picture:
    columns, bands = shown.shape
    caption = math.log(sound.columns, columns), sound.first_band / bands, sound.end_band / bands
    result = shown.copy()
    result[0, :CAPTION_CELLS] = np.clip(caption, 0, 1)
    return result


def above_steady_sound(picture: Picture, front_end: FrontEnd) -> Picture:
    """Draw what rises above each band's median brightly, and the medians themselves dimly.

    A chorus or a recorder then changes the view little, and a cicada that never pauses still shows.
    The highest rise is the brightest, so that a loud call keeps its shape.
    A recording that is shorter than the window is repeated, so that its length is no cue.
    """
    heard = picture[picture.any(axis=1)]
    if not len(heard):
        return np.zeros_like(picture)
    power = 10 ** ((np.resize(heard, picture.shape) - 1) * np.float32(front_end.range_db / 10))
    level_db = 10 * np.log10(uniform_filter(power, _SMOOTHING, mode="nearest"))
    steady_db = np.median(level_db, axis=0)
    steady = (1 + (steady_db - steady_db.max()) / DEPTH_DB).clip(0)
    rise_db = level_db - steady_db
    top_db = min(float(rise_db.max()), front_end.range_db - _STEADY_RANGE_DB)
    rise = (rise_db / max(top_db, _LEAST_RISE_DB)).clip(0, 1)
    shown: Picture = _STEADY_BRIGHTNESS * steady + (1 - _STEADY_BRIGHTNESS) * rise
    shown[0, :CAPTION_CELLS] = 0
    return shown


def framing(sound: PictureBox, front_end: FrontEnd) -> PictureBox:
    """The part of a picture that is shown for a sound."""
    return (
        sound if front_end.view == "boxes" else PictureBox(0, front_end.columns, 0, front_end.bands)
    )


def view(
    picture: Picture,
    sound: PictureBox,
    front_end: FrontEnd,
    frame: PictureBox | None = None,
    depth_db: float = DEPTH_DB,
) -> Picture:
    """Draw what the network is shown of a sound. Training varies `frame` and `depth_db`."""
    frame = frame or framing(sound, front_end)
    if front_end.view == "soundscape":
        return above_steady_sound(cut(picture, frame, front_end, front_end.range_db), front_end)
    return captioned(cut(picture, frame, front_end, depth_db), sound)


def score_views(
    network: Callable[[Picture], NDArray[np.float32]],
    label_count: int,
    window: Window,
    front_end: FrontEnd,
) -> NDArray[np.float32]:
    """A score map for the window as one sound, or with each box's scores in its own cells."""
    picture = window.picture
    if front_end.view != "boxes":
        sound = enclose(picture, front_end)
        if front_end.view == "window" and _is_cut_short(sound, window, front_end):
            return np.zeros((1, 1, label_count), np.float32)
        return network(view(picture, sound, front_end))
    cells = math.ceil(front_end.bands / _BANDS_IN_CELL)
    scores = np.zeros((front_end.columns, cells, label_count), np.float32)
    for box in whole_boxes(window, front_end):
        low, high = (band * cells // front_end.bands for band in (box.first_band, box.end_band - 1))
        covered = scores[box.first_column : box.end_column, low : high + 1]
        np.maximum(covered, network(view(picture, box, front_end)), out=covered)
    return scores


def _is_cut_short(sound: PictureBox, window: Window, front_end: FrontEnd) -> bool:
    """Whether a neighbouring window holds more of it. The start of a crow may pass as a bark."""
    at_start = window.first_column > 0 and sound.first_column < _EDGE_COLUMNS
    at_end = window.columns == front_end.columns < sound.end_column + _EDGE_COLUMNS
    return (at_start or at_end) and sound.columns <= _LONGEST_CUT_SHARE * front_end.columns


def _spread(first: int, count: int, size: int) -> NDArray[np.intp]:
    return first + (2 * np.arange(size) + 1) * count // (2 * size)
