"""Spectrograms kept in a file, so that memory holds only their index."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import Power

Logarithms = NDArray[np.float16]


def logarithms(power: Power) -> Logarithms:
    with np.errstate(divide="ignore"):
        return np.log(power).astype(np.float16)


@dataclass(frozen=True, slots=True)
class Piece:
    """Some seconds of sound, cached as the logarithm of power in 16-bit floats."""

    cache: Path
    offset_bytes: int
    columns: int
    bands: int

    @classmethod
    def append(cls, cache: Path, stored: Logarithms) -> "Piece":
        with cache.open("ab") as file:
            piece = cls(cache, file.tell(), *stored.shape)
            file.write(stored.tobytes())
        return piece

    def window(self, first: int, columns: int) -> Power:
        """NaN where it reaches past the piece."""
        power = np.full((columns, self.bands), np.nan, np.float32)
        inside = self._read(max(first, 0), min(first + columns, self.columns))
        np.exp(inside, out=power[max(-first, 0) :][: len(inside)], dtype=np.float32)
        return power

    def sampled_columns(self, most: int) -> Power:
        """Recorded columns from all over the piece."""
        stored = self._read(0, self.columns)
        heard = np.flatnonzero(~np.isnan(stored[:, 0]))
        count = min(len(heard), most)
        return np.exp(stored[heard[np.arange(count) * len(heard) // count]], dtype=np.float32)

    def _read(self, first: int, end: int) -> Logarithms:
        offset = self.offset_bytes + 2 * first * self.bands
        stored = np.fromfile(self.cache, np.float16, (end - first) * self.bands, offset=offset)
        return stored.reshape(-1, self.bands)
