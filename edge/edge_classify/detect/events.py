"""Scored windows to events."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.features import FeaturePool, Features
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.network import TOP_SCORE
from edge_classify.detect.windows import Window

MAX_EVENT_S = 5.0
"""Longer activity becomes several events. A model with longer windows gets two of them."""

_CALL_DEPTH_DB = 20  # A call reaches this far below its loudest point,
_CLEAR_OF_NOISE_DB = 12  # but not down to where noise alone has its peaks.
_WINDOWS_KEPT = 5  # With the default front end, enough for the beginning of a rat's longest call.
_DRIFT_BANDS = 2


@dataclass(frozen=True, slots=True)
class Event:
    """A run of calls with one label. `score` is that of its best window."""

    label: str
    offset_s: float
    duration_s: float
    score: float
    low_hz: float
    high_hz: float
    calls: int | None = None
    """Counted once the event has ended. `peak_hz` is the median of their peak frequencies."""
    peak_hz: float | None = None
    named_from: str | None = None
    """The network's label, where `label` is a species that was learned from examples."""
    false_alarm: bool = False
    """It is like the events that a person rejected, so it is stored and does not count."""
    features: Features | None = field(default=None, repr=False)

    @property
    def detected_as(self) -> str:
        return self.named_from or self.label


@dataclass(frozen=True, slots=True)
class _Box:
    first_column: int
    end_column: int
    first_band: int
    end_band: int
    score: float

    def joined(self, other: "_Box") -> "_Box":
        return _Box(
            min(self.first_column, other.first_column),
            max(self.end_column, other.end_column),
            min(self.first_band, other.first_band),
            max(self.end_band, other.end_band),
            max(self.score, other.score),
        )


class EventTracker:
    """Merges the neighbouring windows in which one label passes its threshold."""

    def __init__(
        self,
        label: str,
        threshold: float,
        front_end: FrontEnd,
        column_s: float,
        top_hz: float,
        pool: FeaturePool | None = None,
    ) -> None:
        self._label = label
        self._threshold = min(threshold, TOP_SCORE)
        self._cell_threshold = min(threshold, 0.5)
        self._pool = pool
        self._front_end = front_end
        self._column_s = column_s
        self._edges_hz = np.minimum(front_end.band_edges_hz, top_hz)
        self._max_columns = max(int(MAX_EVENT_S / column_s), 2 * front_end.columns)
        self._open: _Box | None = None
        self._reported_to = 0
        self._next_window = 0
        self._is_waiting = False
        self._earlier: deque[Window] = deque(maxlen=_WINDOWS_KEPT)

    @property
    def open_events(self) -> list[Event]:
        """The event that is still growing, as it stands, if there is one."""
        if (box := self._open) is None:
            return []
        event = Event(
            self._label,
            offset_s=round(box.first_column * self._column_s, 6),
            duration_s=round((box.end_column - box.first_column) * self._column_s, 6),
            score=round(box.score, 3),
            low_hz=round(float(self._edges_hz[box.first_band]), 1),
            high_hz=round(float(self._edges_hz[box.end_band]), 1),
            features=self._pool.features if self._pool else None,
        )
        return [event]

    def add(self, window: Window, scores: NDArray[np.float32]) -> list[Event]:
        """Take this label's scores by time and frequency, and return the events that have ended."""
        ended = [] if window.first_column == self._next_window else self.close()
        self._next_window = window.first_column + self._front_end.hop_columns
        box = self._locate(window, scores)
        if box and self._open and self._must_end_before(box, self._open):
            ended += self.close()
            box = self._locate(window, scores)
        if box and not self._open:
            box = replace(box, first_column=self._beginning(box, window))
        self._earlier.append(window)
        if box is None:
            # A long call can pass at both its ends, and not in the window between that it fills.
            was_cut = self._open is not None and self._open.end_column == self._next_window
            self._is_waiting = was_cut
            return ended if was_cut else ended + self.close()
        self._is_waiting = False
        self._open = box.joined(self._open) if self._open else box
        if self._pool:
            self._pool.add(scores >= self._cell_threshold)
        return ended

    def close(self) -> list[Event]:
        events = self.open_events
        if self._open:
            self._reported_to = self._open.end_column
            if self._pool:
                self._pool.clear()
        self._open = None
        return events

    def _must_end_before(self, box: _Box, event: _Box) -> bool:
        has_paused = self._is_waiting and box.first_column > event.end_column
        return has_paused or box.end_column - event.first_column > self._max_columns

    def _beginning(self, box: _Box, window: Window) -> int:
        """Where the box's first sound began. Of a long call, only the end may pass."""
        first, per_db = box.first_column, 1 / self._front_end.range_db
        level = window.picture[first - window.first_column :, box.first_band : box.end_band]
        least = max(float(level.max()) - _CALL_DEPTH_DB * per_db, _CLEAR_OF_NOISE_DB * per_db)
        band = box.first_band + int(level[0].argmax())
        bands = slice(max(0, band - _DRIFT_BANDS), band + _DRIFT_BANDS + 1)
        for each in window, *reversed(self._earlier):
            columns = first - each.first_column
            if not 0 <= columns <= each.columns:
                break
            quiet = np.flatnonzero(each.picture[:columns, bands].max(axis=1) < least)
            if len(quiet):
                first = each.first_column + int(quiet[-1]) + 1
                break
            first = each.first_column
        return max(first, self._reported_to)

    def _locate(self, window: Window, scores: NDArray[np.float32]) -> _Box | None:
        """The extent of the sound in the cells that pass, less what an earlier event holds."""
        score = float(scores.max())
        if score < self._threshold:
            return None
        passed = scores >= self._cell_threshold
        cell_columns, cell_bands = -(-np.array(window.picture.shape) // scores.shape)
        heard = np.flatnonzero(passed.any(axis=0))
        passed = passed[:, heard[0] : heard[-1] + 1].repeat(cell_bands, 1).repeat(cell_columns, 0)
        first_band = int(heard[0] * cell_bands)
        level = window.picture[: window.columns, first_band : first_band + passed.shape[1]]
        level = level * passed[: len(level), : level.shape[1]]
        peak = float(level.max(initial=0))
        if peak == 0:
            return None
        per_db = 1 / self._front_end.range_db
        clear = min(_CLEAR_OF_NOISE_DB * per_db, 0.85 * peak)
        first = max(0, self._reported_to - window.first_column)
        sound = level[first:] >= max(peak - _CALL_DEPTH_DB * per_db, clear)
        when, where = np.flatnonzero(sound.any(axis=1)), np.flatnonzero(sound.any(axis=0))
        if not len(when):
            return None
        start = window.first_column + first
        return _Box(
            start + int(when[0]),
            start + int(when[-1]) + 1,
            first_band + int(where[0]),
            first_band + int(where[-1]) + 1,
            score,
        )
