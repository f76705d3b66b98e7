"""Results that wait in memory to be stored.

The listener adds to them and never waits. The slower the storage, the more goes into each update.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from edge_classify.detect.events import Event
from edge_classify.sound.event_sound import Sound
from edge_classify.station.coverage import Gap, HeardStretch
from edge_classify.store.records import GapCause

MAX_WAITING_CLIP_BYTES = 24_000_000


@dataclass(frozen=True, slots=True)
class LiveEvent:
    """An event, timed from the start of its stretch. It keeps its `number` as it grows."""

    number: int
    stretch: HeardStretch
    event: Event
    clip: Sound | None = None

    @property
    def uptime_s(self) -> float:
        return self.stretch.uptime_s + self.event.offset_s


@dataclass(slots=True)
class Update:
    """What one transaction stores. Stretches and gaps grow, so they are keyed by their start."""

    stretches: dict[float, HeardStretch] = field(default_factory=dict)
    gaps: dict[float, Gap] = field(default_factory=dict)
    ended: list[LiveEvent] = field(default_factory=list)
    still_open: list[LiveEvent] = field(default_factory=list)
    faint: list[tuple[HeardStretch, Event]] = field(default_factory=list)
    clip_bytes: int = 0
    alert_state: str = "{}"
    wants_health_message: bool = False
    preview: Sound | str | None = None

    def add_ended(self, events: Iterable[LiveEvent]) -> None:
        for live in events:
            self.clip_bytes += live.clip.samples.nbytes if live.clip else 0
            has_room = self.clip_bytes <= MAX_WAITING_CLIP_BYTES
            self.ended.append(live if has_room else replace(live, clip=None))

    def followed_by(self, later: Self) -> Self:
        """Join this update and a later one. This update must not be used afterwards."""
        self.add_ended(later.ended)
        self.faint += later.faint
        return replace(
            later,
            stretches=self.stretches | later.stretches,
            gaps=self.gaps | later.gaps,
            ended=self.ended,
            faint=self.faint,
            clip_bytes=self.clip_bytes,
            wants_health_message=self.wants_health_message or later.wants_health_message,
        )


class PendingResults:
    """Collects the next update. `is_urgent` asks for it to be stored at once."""

    def __init__(self) -> None:
        self._update = Update()
        self._gap: Gap | None = None
        self._changed_events: list[LiveEvent] = []
        self.is_urgent = False

    def take(self) -> Update:
        update, self._update = self._update, Update(still_open=self._update.still_open)
        self.is_urgent = False
        return update

    def take_changed_events(self) -> list[LiveEvent]:
        """Return the events that began, grew or ended since the last call, stored or not."""
        events, self._changed_events = self._changed_events, []
        return events

    def add_stretch(self, stretch: HeardStretch) -> None:
        self._update.stretches[stretch.uptime_s] = stretch

    def add_events(self, ended: list[LiveEvent], still_open: list[LiveEvent]) -> None:
        self._update.add_ended(ended)
        self._update.still_open = still_open
        self._changed_events += [*ended, *still_open]
        self.is_urgent = True

    def add_faint_event(self, stretch: HeardStretch, event: Event) -> None:
        """Add an event below the threshold. It raises no alert, and waits for the next write."""
        self._update.faint.append((stretch, event))

    def add_gap(self, cause: GapCause, start_s: float | None, end_s: float) -> None:
        """Lengthen the open gap if it has the same cause. Any other lasts until this one begins.

        Without `start_s`, it begins where the open gap ends or, if none is open, at `end_s`.
        """
        if self._gap is not None and self._gap.cause != cause:
            open_until_s = self._gap.uptime_s + self._gap.duration_s
            start_s = open_until_s if start_s is None else max(start_s, open_until_s)
            self.close_gap(start_s)
        self._gap = self._gap or Gap(end_s if start_s is None else start_s, 0, cause)
        self._extend_gap(end_s)

    def close_gap(self, end_s: float) -> None:
        self._extend_gap(end_s)
        self._gap = None

    def _extend_gap(self, end_s: float) -> None:
        if self._gap is not None:
            self._gap = replace(self._gap, duration_s=max(0, end_s - self._gap.uptime_s))
            self._update.gaps[self._gap.uptime_s] = self._gap
