"""What the second look sees: small pictures that are centred on one call.

They are cut from the pictures of the bundled model's front end, so a column is 4 ms and a band is
1 kHz. A model file's second look is trained on these views, so they must not change.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.windows import Window

FRONT_END = FrontEnd()
CELL = 16
"""The columns, and the bands, in a cell of the network's score map."""
WINDOWS_AFTER = 4
"""The second look sees this many windows after the one that it judges, and as many before."""
VIEWS_SHAPE = 3, 64, 32, 4
"""Sets, columns, bands, and views in a set."""
STEPS_PER_DB = 255 / FRONT_END.range_db

Levels = NDArray[np.uint8]
"""A picture of any length, with a byte for each point. Time that was not recorded is 0."""

_, _COLUMNS, _BANDS, _ = VIEWS_SHAPE
_ZOOM = 4  # From each view to the next longer or wider one.
_REACH = _COLUMNS * _ZOOM**2 // 2  # Columns on each side of the call.
_HISS = round(9 * STEPS_PER_DB)  # Noise alone reaches this.
_CALL_COLUMNS = 12  # On each side of a call's strongest point, when it is compared with others.
_BLUR = sum(np.eye(_BANDS // 2, k=k, dtype=np.float32) / (1 + abs(k)) for k in (-1, 0, 1))


def levels_of(windows: Sequence[Window]) -> Levels:
    """Join windows into one picture. Where two overlap, the later knows the noise floor better."""
    origin, last = windows[0].first_column, windows[-1]
    end = last.first_column + last.columns - origin
    levels = np.zeros((end, FRONT_END.bands), np.uint8)
    for window in reversed(windows):
        first = window.first_column - origin
        part = window.picture[: min(window.columns, end - first)]
        levels[first : first + len(part)] = np.rint(part * np.float32(255))
        end = first
    return levels


def strongest_point(levels: Levels, column: int, band: int) -> tuple[int, int]:
    """Find the strongest lasting sound in the cell that begins at this column and band."""
    part = _cut(levels, column - 4, CELL + 8, band - 2, CELL + 4).astype(np.int16)
    wide = np.maximum(np.maximum(part[:, :-2], part[:, 2:]), part[:, 1:-1])
    later, above = divmod(int((wide[:-2] + part[1:-1, 1:-1] + wide[2:]).argmax()), CELL + 2)
    return column - 3 + later, min(max(band - 1 + above, 0), FRONT_END.bands - 1)


def views(levels: Levels, column: int, band: int) -> Levels:
    """Draw three sets of four views of the strongest sound in a cell.

    The first set shows a quarter of a second around the call's pitch: the call, the sound that is
    most like it, and the loudest other sound. The second shows those bands for one second, and for
    four by their peaks and by their means. The third shows all bands for a quarter of a second,
    one and four. The last view of each set marks the pitch.
    """
    at, pitch = strongest_point(levels, column, band)
    lowest = pitch - _BANDS // 2
    whole = _cut(levels, at - _REACH, 2 * _REACH, 0, FRONT_END.bands)
    near = _cut(whole, 0, 2 * _REACH, lowest, _BANDS)
    heights = (2 * (lowest + np.arange(_BANDS))).clip(0, 255)
    means = near.reshape(_COLUMNS, -1, _BANDS).sum(axis=1, dtype=np.uint16) // _ZOOM**2
    wide = np.maximum(whole[:, ::2], whole[:, 1::2])
    wide = np.maximum(wide[:, ::2], wide[:, 1::2])
    close = [_cut(near, x - _COLUMNS // 2, _COLUMNS, 0, _BANDS) for x in (_REACH, *_others(near))]
    sets = (
        [*close, heights],
        [*_zoomed_out(near)[1:], means, heights],
        [*_zoomed_out(wide), 255 * (np.arange(_BANDS) == pitch // _ZOOM)],
    )
    drawn = np.empty(VIEWS_SHAPE, np.uint8)
    for own, four in zip(drawn, sets, strict=True):
        for index, view in enumerate(four):
            own[..., index] = view
    return drawn


def _cut(levels: Levels, column: int, columns: int, band: int, bands: int) -> Levels:
    """Copy a part of a picture, with zeros where the part lies beyond it."""
    part = np.zeros((columns, bands), np.uint8)
    inside = levels[max(0, column) : max(0, column + columns), max(0, band) : max(0, band + bands)]
    part[max(0, -column) :, max(0, -band) :][: len(inside), : inside.shape[1]] = inside
    return part


def _zoomed_out(levels: Levels) -> list[Levels]:
    """Show the middle of a picture at three scales of time, by the peaks of its columns."""
    scales = [levels]
    for _ in range(2):
        halved = np.maximum(scales[-1][::2], scales[-1][1::2])
        scales.append(np.maximum(halved[::2], halved[1::2]))
    return [each[(len(each) - _COLUMNS) // 2 :][:_COLUMNS] for each in scales]


def _others(near: Levels) -> tuple[int, int]:
    """Find the column of the sound that is most like the call, and that of the loudest other."""
    own = slice(_REACH - _CALL_COLUMNS, _REACH + _CALL_COLUMNS)
    sound = near[:, _BANDS // 4 : -_BANDS // 4].astype(np.float32) - _HISS
    sound *= sound > 0
    call = sound[own] @ _BLUR
    products = sliding_window_view(sound @ (call - call.mean()).T, len(call), axis=0)
    energy = np.concatenate([np.zeros(1), np.einsum("tb,tb->t", sound, sound)]).cumsum()
    spread = np.sqrt(energy[len(call) :] - energy[: -len(call)] + _HISS**2)
    likeness = np.einsum("tkk->t", products) / spread
    likeness[own.start - _CALL_COLUMNS : own.start + _CALL_COLUMNS] = -np.inf
    likest = int(likeness.argmax()) + _CALL_COLUMNS
    loudness = sound[:, _BANDS // 8 : -_BANDS // 8] @ np.ones(_BANDS // 4, np.float32)
    for taken in _REACH, likest:
        loudness[max(0, taken - _CALL_COLUMNS) : taken + _CALL_COLUMNS] = -1
    return likest, int(loudness.argmax())
