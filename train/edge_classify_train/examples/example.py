"""A window of a cached spectrogram."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.store.labels import is_negative
from edge_classify_train.augment.scene import Mask, Scene
from edge_classify_train.data.library import Entry

_HISTORY_COLUMNS = 128


class Mark(NamedTuple):
    """A call's box within its piece."""

    label: str
    first_column: int
    end_column: int
    first_band: int
    end_band: int


@dataclass(frozen=True, slots=True)
class Piece:
    """Some seconds of a recording, cached as the logarithm of power in 16-bit floats."""

    cache: Path
    offset_bytes: int
    columns: int
    marks: tuple[Mark, ...] = ()

    @classmethod
    def write(cls, cache: Path, file: BinaryIO, power: Power) -> "Piece":
        piece = cls(cache, file.tell(), len(power))
        with np.errstate(divide="ignore"):
            file.write(np.log(power).astype(np.float16).tobytes())
        return piece

    def read(self, bands: int) -> NDArray[np.float16]:
        count = self.columns * bands
        return np.fromfile(self.cache, np.float16, count, offset=self.offset_bytes).reshape(
            -1, bands
        )


@dataclass(frozen=True, slots=True)
class Example:
    """`label` is None for a quiet window of a recording that has calls elsewhere."""

    entry: Entry
    label: str | None
    piece: Piece
    first_column: int

    @property
    def is_negative(self) -> bool:
        return self.label is None or is_negative(self.label)

    def scene(self, front_end: FrontEnd, rng: np.random.Generator, slide: bool = False) -> Scene:
        first = self._slid(front_end.columns, rng) if slide else self.first_column
        stored = self.piece.read(front_end.bands)
        power = np.full(front_end.shape, np.nan, np.float32)
        inside = stored[max(first, 0) : first + front_end.columns]
        power[max(-first, 0) :][: len(inside)] = np.exp(inside, dtype=np.float32)
        heard = np.flatnonzero(~np.isnan(stored[:, 0]))
        wanted = min(len(heard), max(_HISTORY_COLUMNS, front_end.hop_columns))
        history = np.exp(stored[heard[np.arange(wanted) * len(heard) // wanted]], dtype=np.float32)
        return Scene.separate(front_end, power, history, self._masks(first, front_end), rng)

    def _slid(self, columns: int, rng: np.random.Generator) -> int:
        """Another start, at which one of this window's calls is still whole."""
        own = [
            mark
            for mark in self.piece.marks
            if mark.label == self.label and _holds(self.first_column, columns, mark)
        ]
        if own:
            mark = own[rng.integers(len(own))]
            begin = max(mark.first_column, self.first_column)
            end = min(mark.end_column, self.first_column + columns)
            bounds = end - columns, begin
        elif self.label is None:
            return self.first_column  # Beside a quiet window there may be a call.
        else:
            bounds = self.first_column - columns // 2, self.first_column + columns // 2
        earliest, latest = sorted((0, self.piece.columns - columns))
        least, most = np.clip(bounds, earliest, latest)
        return int(rng.integers(least, most + 1))

    def _masks(self, first: int, front_end: FrontEnd) -> dict[str, Mask]:
        masks: dict[str, Mask] = defaultdict(lambda: np.zeros(front_end.shape, bool))
        for mark in self.piece.marks:
            if _holds(first, front_end.columns, mark) and not is_negative(mark.label):
                columns = slice(max(0, mark.first_column - first), mark.end_column - first)
                masks[mark.label][columns, mark.first_band : mark.end_band] = True
        return dict(masks)


def _holds(first_column: int, columns: int, mark: Mark) -> bool:
    """Whether a window has enough of a call to be named after it."""
    shared = min(mark.end_column, first_column + columns) - max(mark.first_column, first_column)
    return shared >= min((mark.end_column - mark.first_column) / 2, columns / 10)
