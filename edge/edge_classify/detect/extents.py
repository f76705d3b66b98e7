"""Where a sound lies in the latest windows, also beyond the cells that passed a threshold."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.windows import Window

WINDOWS_FOLLOWED = 5
"""With the default front end, enough for a rat's longest call."""

_CALL_DEPTH_DB = 20  # A call reaches this far below its loudest point,
_CLEAR_OF_NOISE_DB = 12  # but not down to where noise alone has its peaks.
_DRIFT_BANDS = 2
_TONAL_BANDS = 10  # Enough for a rat's long call and its harmonics.
_SHORTEST_PAUSE_COLUMNS = 3


@dataclass(frozen=True, slots=True)
class Extent:
    """Columns count from the start of the stream. Each end lies just after the sound."""

    first_column: int
    end_column: int
    first_band: int
    end_band: int
    score: float
    is_tonal: bool
    """It fills few bands. Beside broad calls, a sound that goes on is another animal's."""

    @property
    def bands(self) -> slice:
        return slice(self.first_band, self.end_band)

    def joined(self, other: "Extent") -> "Extent":
        return Extent(
            min(self.first_column, other.first_column),
            max(self.end_column, other.end_column),
            min(self.first_band, other.first_band),
            max(self.end_band, other.end_band),
            max(self.score, other.score),
            self.is_tonal and other.is_tonal,
        )


class RecentWindows:
    """The windows since time was last skipped, or the last few of them."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._hop_columns = front_end.hop_columns
        self._depth = _CALL_DEPTH_DB / front_end.range_db
        self._clear = _CLEAR_OF_NOISE_DB / front_end.range_db
        self._windows: deque[Window] = deque(maxlen=WINDOWS_FOLLOWED + 1)

    def is_next(self, window: Window) -> bool:
        last = self._windows[-1] if self._windows else None
        return last is not None and window.first_column == last.first_column + self._hop_columns

    def add(self, window: Window) -> None:
        if not self.is_next(window):
            self._windows.clear()
        self._windows.append(window)

    def sound_in(self, cells: NDArray[np.bool_], from_column: int, score: float) -> Extent | None:
        """The extent of the sound in these cells of the latest window."""
        window = self._windows[-1]
        (columns, bands), (times, rows) = window.picture.shape, cells.shape
        cell_columns, cell_bands = -(-columns // times), -(-bands // rows)
        heard = cells.nonzero()[1].tolist()
        kept = cells[:, min(heard) : max(heard) + 1].astype(np.float32)
        kept = kept.repeat(cell_bands, 1).repeat(cell_columns, 0)
        first_band = min(heard) * cell_bands
        level = window.picture[: window.columns, first_band : first_band + kept.shape[1]].copy()
        level *= kept[: len(level), : level.shape[1]]
        peak = float(level.max(initial=0))
        if peak == 0:
            return None
        first = max(0, from_column - window.first_column)
        sound = level[first:] >= max(peak - self._depth, min(self._clear, 0.85 * peak))
        when, band_of_each = np.divmod(sound.ravel().nonzero()[0], sound.shape[1])
        if not len(when):
            return None
        [where] = np.bincount(band_of_each).nonzero()
        start = window.first_column + first
        return Extent(
            start + int(when[0]),
            start + int(when[-1]) + 1,
            first_band + int(where[0]),
            first_band + int(where[-1]) + 1,
            score,
            is_tonal=len(where) <= _TONAL_BANDS,
        )

    def beginning(self, extent: Extent) -> int:
        """Where its first sound began. Of a long call, only the end may pass."""
        first, latest = extent.first_column, self._windows[-1]
        level = latest.picture[first - latest.first_column :, extent.bands]
        bands, least = self._to_follow(level, extent.first_band)
        for window in reversed(self._windows):
            before = window.picture[: first - window.first_column, bands]
            if len(quiet := np.flatnonzero(before.max(axis=1) < least)):
                return window.first_column + int(quiet[-1]) + 1
            first = window.first_column
        return first

    def ending(self, extent: Extent, heard_to: int) -> int:
        """How far the sound that its bands hold up to this column goes on in the latest window."""
        window = self._windows[-1]
        end = heard_to - window.first_column
        if not 0 < end < window.columns:
            return heard_to
        near = slice(max(0, extent.first_band - _DRIFT_BANDS), extent.end_band + _DRIFT_BANDS)
        if window.picture[end, near].max() < self._clear:  # Most calls end at once.
            return heard_to
        bands, least = self._to_follow(
            window.picture[end - 1 :: -1, extent.bands], extent.first_band
        )
        quiet = np.flatnonzero(window.picture[end : window.columns, bands].max(axis=1) < least)
        return window.first_column + (end + int(quiet[0]) if len(quiet) else window.columns)

    def last_pause(self, extent: Extent, begun_by: int) -> range | None:
        """The columns of the last pause within it that has begun by this column."""
        *earlier, latest = self._windows
        parts = [window.picture[: self._hop_columns, extent.bands] for window in earlier]
        level = np.vstack([*parts, latest.picture[:, extent.bands]]).max(axis=1)
        loud = self._windows[0].first_column + np.flatnonzero(level >= self._clear)
        loud = loud[(extent.first_column <= loud) & (loud < extent.end_column)]
        pauses = np.flatnonzero((np.diff(loud) > _SHORTEST_PAUSE_COLUMNS) & (loud[:-1] < begun_by))
        return range(loud[pauses[-1]] + 1, loud[pauses[-1] + 1]) if len(pauses) else None

    def _to_follow(self, from_edge: NDArray[np.float32], first_band: int) -> tuple[slice, float]:
        """The bands of the sound at an edge, and the level at which it has ceased."""
        band = first_band + int(from_edge[0].argmax())
        least = max(float(from_edge.max()) - self._depth, self._clear)
        return slice(max(0, band - _DRIFT_BANDS), band + _DRIFT_BANDS + 1), least
