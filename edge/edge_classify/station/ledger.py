"""What has happened and is not yet stored.

The listener adds to it and never waits. The slower the storage, the more goes into each entry.
"""

from dataclasses import dataclass, field, replace

from edge_classify.detect.events import Event
from edge_classify.store.clips import Clip
from edge_classify.store.gaps import Gap, GapCause
from edge_classify.store.stretches import Stretch

MAX_WAITING_CLIP_BYTES = 24_000_000


@dataclass(frozen=True, slots=True)
class Heard:
    """An event, timed from the start of its stretch."""

    stretch: Stretch
    event: Event
    clip: Clip | None = None

    @property
    def uptime_s(self) -> float:
        return self.stretch.uptime_s + self.event.offset_s


@dataclass(slots=True)
class Entry:
    """One transaction. Stretches and gaps are keyed by their start, as they come again longer."""

    stretches: dict[float, Stretch] = field(default_factory=dict)
    gaps: dict[float, Gap] = field(default_factory=dict)
    ended: list[Heard] = field(default_factory=list)
    still_open: list[Heard] = field(default_factory=list)


class Ledger:
    def __init__(self) -> None:
        self._entry = Entry()
        self._gap: Gap | None = None
        self._clip_bytes = 0
        self.is_urgent = False

    def take(self) -> Entry:
        entry, self._entry = self._entry, Entry(still_open=self._entry.still_open)
        self._clip_bytes, self.is_urgent = 0, False
        return entry

    def note_stretch(self, stretch: Stretch) -> None:
        self._entry.stretches[stretch.uptime_s] = stretch

    def note_events(self, ended: list[Heard], still_open: list[Heard]) -> None:
        for heard in ended:
            self._clip_bytes += heard.clip.samples.nbytes if heard.clip else 0
            has_room = self._clip_bytes <= MAX_WAITING_CLIP_BYTES
            self._entry.ended.append(heard if has_room else replace(heard, clip=None))
        if ended or _events(still_open) != _events(self._entry.still_open):
            self.is_urgent = True
        self._entry.still_open = still_open

    def note_gap(self, cause: GapCause, start_s: float, end_s: float) -> None:
        """The station has heard nothing since `start_s`, or since an open gap with this cause."""
        if self._gap is not None and self._gap.cause != cause:
            start_s = self._gap.uptime_s + self._gap.duration_s
            self._gap = None
        self._gap = self._gap or Gap(start_s, 0, cause)
        self._extend_gap(end_s)

    def close_gap(self, end_s: float) -> None:
        self._extend_gap(end_s)
        self._gap = None

    def _extend_gap(self, end_s: float) -> None:
        if self._gap is not None:
            self._gap = replace(self._gap, duration_s=max(0, end_s - self._gap.uptime_s))
            self._entry.gaps[self._gap.uptime_s] = self._gap


def _events(heard: list[Heard]) -> list[Event]:
    return [each.event for each in heard]
