"""Scored windows to events."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.extents import WINDOWS_FOLLOWED, Extent, RecentWindows
from edge_classify.detect.features import FeaturePool, Features
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.network import NO_FEATURES, TOP_SCORE
from edge_classify.detect.windows import Window

MAX_EVENT_S = 5.0
"""Longer activity becomes several events. A model with longer windows gets two of them."""


class CallSpan(NamedTuple):
    start_s: float
    end_s: float
    peak_hz: float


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
    name_score: float | None = None
    """The chance that such a species is right."""
    false_alarm: bool = False
    """It is like the events that a person rejected, so it is stored and does not count."""
    features: Features | None = field(default=None, repr=False)
    call_spans: tuple[CallSpan, ...] = field(default=(), repr=False, compare=False)
    """Those that were counted. They are not stored."""

    def with_calls(self, spans: Sequence[CallSpan]) -> "Event":
        peaks_hz = sorted(span.peak_hz for span in spans)
        peak_hz = round(peaks_hz[(len(spans) - 1) // 2], -2) if spans else None
        return replace(self, calls=len(spans), peak_hz=peak_hz, call_spans=tuple(spans))

    @property
    def detected_as(self) -> str:
        return self.named_from or self.label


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
        self._open: Extent | None = None
        self._reported_to = 0
        self._followed_to = 0
        self._windows_waited = 0
        self._recent = RecentWindows(front_end)

    @property
    def is_open(self) -> bool:
        return self._open is not None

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

    def add(
        self,
        window: Window,
        scores: NDArray[np.float32],
        best_score: float,
        features: NDArray[np.float32] = NO_FEATURES,
    ) -> list[Event]:
        """Take this label's scores by time and frequency, and return the events that have ended."""
        if self._open is None and best_score < self._threshold:
            self._recent.add(window)  # A long call that passes later may have begun in it.
            return []
        ended = [] if self._recent.is_next(window) else self.close()
        self._recent.add(window)
        if self._open:
            self._followed_to = self._recent.ending(self._open, self._followed_to)
        found = self._passing_sound(scores, best_score)
        if found is None:
            return ended + self._wait(window)
        if self._windows_waited and found.first_column > self._followed_to:
            ended += self.close()
        ended += self._grow(found)
        self._windows_waited = 0
        if self._pool:
            self._pool.add(features[scores >= self._cell_threshold])
        return ended

    def close(self) -> list[Event]:
        events = self.open_events
        if self._open:
            self._reported_to = self._open.end_column
            if self._pool:
                self._pool.clear()
        self._open = None
        return events

    def _passing_sound(self, scores: NDArray[np.float32], score: float) -> Extent | None:
        """The sound in the cells that pass, less what an earlier event holds."""
        if score < self._threshold:
            return None
        return self._recent.sound_in(scores >= self._cell_threshold, self._reported_to, score)

    def _wait(self, window: Window) -> list[Event]:
        """Keep the event open while its last sound goes on. A long call may pass again later."""
        if self._open is None:
            return []
        if self._open.is_tonal:
            end = min(self._followed_to, self._open.first_column + self._max_columns)
            self._open = replace(self._open, end_column=end)
        self._windows_waited += 1
        goes_on = self._followed_to >= window.first_column + self._front_end.hop_columns
        return [] if goes_on and self._windows_waited <= WINDOWS_FOLLOWED else self.close()

    def _grow(self, found: Extent) -> list[Event]:
        """Add the sound to the open event, or begin one. Returns what had to be parted from it."""
        ended = []
        if (so_far := self._open) is None:
            first = self._recent.beginning(found) if found.is_tonal else found.first_column
            whole = replace(found, first_column=max(first, self._reported_to))
        else:
            whole = found.joined(so_far)
            if whole.end_column - whole.first_column > self._max_columns:
                self._open, whole = self._split(so_far, found)
                ended = self.close()
        self._open = whole
        self._followed_to = self._recent.ending(whole, whole.end_column)
        return ended

    def _split(self, so_far: Extent, found: Extent) -> tuple[Extent, Extent]:
        """An event that has grown too long, as two. They part between calls, if they can."""
        whole = found.joined(so_far)
        if pause := self._recent.last_pause(whole, begun_by=so_far.end_column):
            rest = replace(whole, first_column=pause.stop, score=found.score)
            return replace(so_far, end_column=pause.start), rest
        return so_far, replace(found, first_column=max(found.first_column, so_far.end_column))
