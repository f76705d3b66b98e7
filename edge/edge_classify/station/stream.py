"""Splitting a microphone's stream into unbroken runs and gaps, and detecting events in the runs."""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from statistics import median, mode
from typing import Generic, Self, TypeVar

import numpy as np

from edge_classify.audio import quality
from edge_classify.audio.microphone import ArrivedFrames, Capture
from edge_classify.audio.quality import Deafness, MonoSamples, flat_lead, needs_ultrasound
from edge_classify.audio.ring import OverwrittenError
from edge_classify.detect.detector import Detector
from edge_classify.detect.events import Event
from edge_classify.detect.model import Model
from edge_classify.sound.event_sound import Sound
from edge_classify.station.coverage import HeardStretch
from edge_classify.station.pending import LiveEvent, PendingResults
from edge_classify.station.state import STATE_OF_DEAFNESS, State
from edge_classify.store.records import GapCause

_FLAT_FAULT_S = 2.0
_OVERRUNS_TO_FAIL = 3
_OVERRUNS_WITHIN_S = 300

CLIP_LEAD_S = 1.0
CLIP_TAIL_S = 0.25
_ADRIFT_S = 0.25
_SETTLING_S = 2.0  # The first blocks often come in a burst.
_LONGEST_WAIT_S = 60  # The detector delivers an event well within this time of its start.
_EVENT_NUMBERS = count()

_MAX_DRIFT = 0.002  # A crystal's error is about a twentieth of this.
_LATE_S = 0.25
_CATCH_UP_S = 3.0

_CHECKS_TO_FAIL = 5
_CHECKS_TO_RECOVER = 2
_PARTS = 9

_Finding = TypeVar("_Finding")


class StreamMonitor:
    """Accounts for every moment from the first sample on, as effort or as a gap."""

    def __init__(self, model: Model, pending: PendingResults) -> None:
        self.checks = SoundChecks(needs_ultrasound(model.info.front_end.min_sample_rate))
        self.analysed_until_s: float | None = None
        self._model = model
        self._pending = pending
        self._detector: LiveDetector | None = None
        self._flat_s = 0.0
        self._skip_until_s = -math.inf
        self._overruns_s = deque([-math.inf] * _OVERRUNS_TO_FAIL, _OVERRUNS_TO_FAIL)

    def take(self, capture: Capture, arrival: ArrivedFrames) -> State | None:
        """Analyse a block, and return the state that it shows, if it shows one."""
        samples = self._read(capture, arrival)
        if samples is None:
            self.add_gap(GapCause.OVERRUN, arrival.uptime_s)
            return None
        if arrival.after_overrun or (
            self._detector and not self._detector.sample_clock.follows(arrival)
        ):
            self.add_gap(GapCause.OVERRUN, _start_s(capture, arrival))

        # A flat line is not sound. Its edges would look like loud calls to the detector.
        lead = flat_lead(samples, capture.sample_rate)
        if lead:
            start_s = _start_s(capture, arrival)
            self.add_gap(GapCause.FLAT, start_s + lead / capture.sample_rate, since_s=start_s)
        tail = flat_lead(samples[lead:][::-1], capture.sample_rate) if lead < len(samples) else 0
        sound = samples[lead : len(samples) - tail]
        if len(sound):
            self._analyse(capture, replace(arrival, start=arrival.start + lead), sound)
        if tail:
            self.add_gap(GapCause.FLAT, arrival.uptime_s)
        if lead or tail:  # A dead microphone clicks, so only a whole block ends a flat line.
            self._flat_s += (lead + tail) / capture.sample_rate
            return State.FLAT if self._flat_s >= _FLAT_FAULT_S else None
        self._flat_s = 0
        return self._state_of_sound(arrival.uptime_s)

    def add_gap(self, cause: GapCause, until_s: float, since_s: float | None = None) -> None:
        """Add a gap up to `until_s`. It begins where it breaks the audio, or else at `since_s`."""
        if self._detector:
            since_s = self._detector.end_s
            if cause == GapCause.OVERRUN:
                self._overruns_s.append(until_s)
        self._end_run()
        self._pending.add_gap(cause, since_s, until_s)

    def pause(self, now_s: float) -> None:
        """Stop on purpose. The time that follows is neither effort nor a gap."""
        self._end_run()
        self._pending.close_gap(now_s)

    def cut_stretch(self) -> None:
        if self._detector:
            self._detector.cut()

    def _state_of_sound(self, now_s: float) -> State:
        if deafness := self.checks.deafness:
            return STATE_OF_DEAFNESS[deafness]
        if now_s - self._overruns_s[0] < _OVERRUNS_WITHIN_S:
            return State.OVERRUN
        return State.CLIPPING if self.checks.is_clipping else State.LISTENING

    def _read(self, capture: Capture, arrival: ArrivedFrames) -> MonoSamples | None:
        if arrival.uptime_s < self._skip_until_s:
            return None
        try:
            return capture.ring.copy(arrival.start, arrival.end)
        except OverwrittenError:
            # Skip to the present. The oldest samples would come in scraps too short to judge.
            behind_s = (capture.ring.end - arrival.end) / capture.sample_rate
            self._skip_until_s = arrival.uptime_s + behind_s
            return None

    def _analyse(self, capture: Capture, arrival: ArrivedFrames, sound: MonoSamples) -> None:
        self._detector = self._detector or LiveDetector(
            capture, self._model, self._pending, arrival
        )
        start_s = self._detector.end_s
        self.checks.check(sound, capture.sample_rate)
        deafness = self.checks.deafness
        self._detector.feed(sound, is_effort=deafness is None)
        self.analysed_until_s = self._detector.end_s
        if deafness is None:
            self._pending.close_gap(start_s)
        else:
            cause = GapCause(STATE_OF_DEAFNESS[deafness])
            self._pending.add_gap(cause, start_s, self._detector.end_s)

    def _end_run(self) -> None:
        if self._detector:
            self._detector.finish()
            self._detector = None


def _start_s(capture: Capture, arrival: ArrivedFrames) -> float:
    return arrival.uptime_s - (arrival.end - arrival.start) / capture.sample_rate


class LiveDetector:
    """Detects events in one unbroken run of audio, and cuts their clips.

    The run is stored as stretches, and each of them is tied to the clock anew.
    """

    def __init__(
        self, capture: Capture, model: Model, pending: PendingResults, first: ArrivedFrames
    ) -> None:
        self.sample_clock = SampleClock(capture.sample_rate, first)
        self._capture = capture
        self._rate = capture.sample_rate
        self._detector = Detector(model, capture.sample_rate, keep_faint=True)
        self._pending = pending
        self._first_frame = self._end_frame = first.start
        self._stretches: dict[int, HeardStretch] = {}  # The key is the first frame.
        self._is_cut = True
        self._open: dict[Event, int] = {}  # This holds the number of each growing event.

    @property
    def end_s(self) -> float:
        """The uptime at which the audio analysed so far ends."""
        if not self._stretches:
            return self.sample_clock.uptime_s(self._end_frame)
        latest = self._stretches[max(self._stretches)]
        return latest.uptime_s + latest.duration_s

    def cut(self) -> None:
        """Let the next samples begin a new stretch."""
        self._is_cut = True

    def feed(self, samples: MonoSamples, *, is_effort: bool) -> None:
        if self._is_cut or not self._can_extend(is_effort):
            self._begin_stretch(is_effort)
        self._end_frame += len(samples)
        first = max(self._stretches)
        self._stretches[first] = replace(self._stretches[first], frames=self._end_frame - first)
        self._pending.add_stretch(self._stretches[first])
        self._note(self._detector.feed(samples))

    def finish(self) -> None:
        self._note(self._detector.finish())

    def _can_extend(self, is_effort: bool) -> bool:
        latest = self._stretches[max(self._stretches)]
        error_s = abs(self.end_s - self.sample_clock.uptime_s(self._end_frame))
        is_adrift = error_s > _ADRIFT_S and latest.duration_s > _SETTLING_S
        return latest.is_effort == is_effort and not is_adrift

    def _begin_stretch(self, is_effort: bool) -> None:
        self._stretches = {
            first: stretch
            for first, stretch in self._stretches.items()
            if first + stretch.frames > self._end_frame - _LONGEST_WAIT_S * self._rate
        }
        start_s = self.sample_clock.uptime_s(self._end_frame)
        name = self._capture.source.name
        self._stretches[self._end_frame] = HeardStretch(start_s, name, self._rate, is_effort)
        self._is_cut = False

    def _note(self, ended: list[Event]) -> None:
        while self._detector.faint_events:
            _, stretch, event = self._within_stretch(self._detector.faint_events.pop(0))
            self._pending.add_faint_event(stretch, event)
        still_open = self._detector.open_events
        if not ended and still_open == list(self._open):
            return
        numbers = {event: self._number(event) for event in [*ended, *still_open]}
        self._open = {event: numbers[event] for event in still_open}
        self._pending.add_events(
            [self._place(event, numbers[event]) for event in ended],
            [self._place(event, numbers[event]) for event in still_open],
        )

    def _number(self, event: Event) -> int:
        """Take the number of the open event from which this one grew, or else a new number."""
        for earlier in self._open:
            into_event_s = earlier.offset_s + earlier.duration_s / 2 - event.offset_s
            if earlier.label == event.detected_as and 0 <= into_event_s <= event.duration_s:
                return self._open.pop(earlier)  # If it was cut in two, only one part may have it.
        return next(_EVENT_NUMBERS)

    def _place(self, event: Event, number: int) -> LiveEvent:
        first, stretch, event = self._within_stretch(event)
        return LiveEvent(number, stretch, event, self._clip(first, event))

    def _within_stretch(self, event: Event) -> tuple[int, HeardStretch, Event]:
        """Find the event's stretch. Return its first frame, itself, and the event timed from it."""
        frame = self._first_frame + round(event.offset_s * self._rate)
        first = max((at for at in self._stretches if at <= frame), default=min(self._stretches))
        event = replace(event, offset_s=round((frame - first) / self._rate, 6))
        return first, self._stretches[first], event

    def _clip(self, first: int, event: Event) -> Sound | None:
        start = max(self._first_frame, first + round((event.offset_s - CLIP_LEAD_S) * self._rate))
        end_s = event.offset_s + event.duration_s + CLIP_TAIL_S
        end = min(self._end_frame, first + round(end_s * self._rate))
        with suppress(OverwrittenError):  # If analysis is far behind, the event gets no clip.
            samples = self._capture.ring.copy(start, end)
            return Sound(samples, self._rate, (start - first) / self._rate)
        return None


class SampleClock:
    """Ties an unbroken run of frames to uptime, following the drift of the microphone's crystal.

    A block can arrive late but never early, so the earliest arrivals tell the true time.
    """

    def __init__(self, sample_rate: int, first: ArrivedFrames) -> None:
        self._sample_rate = sample_rate
        self._frame_zero_s = self._frame_zero_by(first)
        self._late_since_s: float | None = None

    def uptime_s(self, frame: int) -> float:
        return self._frame_zero_s + frame / self._sample_rate

    def follows(self, arrival: ArrivedFrames) -> bool:
        """Take a block's arrival. Return False if blocks stay late, as samples were then lost."""
        claimed_s = self._frame_zero_by(arrival)
        drift_s = _MAX_DRIFT * (arrival.end - arrival.start) / self._sample_rate
        self._frame_zero_s = min(self._frame_zero_s + drift_s, claimed_s)
        if claimed_s - self._frame_zero_s < _LATE_S:
            self._late_since_s = None
            return True
        if self._late_since_s is None:
            self._late_since_s = arrival.uptime_s
        return arrival.uptime_s - self._late_since_s < _CATCH_UP_S

    def _frame_zero_by(self, arrival: ArrivedFrames) -> float:
        return arrival.uptime_s - arrival.end / self._sample_rate


@dataclass(slots=True)
class _Steady(Generic[_Finding]):
    """A finding that changes only after several checks in a row, so that a gust is no fault."""

    fault: _Finding
    _against: int = 0

    def check(self, found: _Finding) -> None:
        self._against = 0 if found == self.fault else self._against + 1
        if self._against >= (_CHECKS_TO_FAIL if found else _CHECKS_TO_RECOVER):
            self.fault, self._against = found, 0


class SoundChecks:
    """Watches for clipping and deafness, by checking one block in each second."""

    def __init__(self, needs_ultrasound: bool) -> None:
        self.level_dbfs: float | None = None
        self._needs_ultrasound = needs_ultrasound
        self._clipping = _Steady(False)
        self._deafness = _Steady[Deafness | None](None)
        self._due_s = 0.0

    @property
    def is_clipping(self) -> bool:
        return self._clipping.fault

    @property
    def deafness(self) -> Deafness | None:
        return self._deafness.fault

    def check(self, samples: MonoSamples, sample_rate: int) -> None:
        self._due_s -= len(samples) / sample_rate
        if self._due_s > 0:
            return
        self._due_s = 1
        deafness = quality.deafness(samples, sample_rate, self._needs_ultrasound)
        if self.level_dbfs is None:
            # The first check holds at once, or a deaf microphone would earn seconds of effort.
            self._deafness.fault = deafness
        self._deafness.check(deafness)
        self._clipping.check(quality.is_clipping(samples))
        self.level_dbfs = round(quality.level_dbfs(samples), 1)


@dataclass(frozen=True, slots=True)
class SoundQuality:
    """The quality of a few seconds of sound. `bandwidth_hz` is None if it is too quiet to tell."""

    level_dbfs: float
    bandwidth_hz: float | None
    deafness: Deafness | None

    @classmethod
    def of(cls, samples: MonoSamples, sample_rate: int, needs_ultrasound: bool = True) -> Self:
        parts = np.array_split(samples, _PARTS)
        bands = [hz for part in parts if (hz := quality.bandwidth_hz(part, sample_rate))]
        return cls(
            quality.level_dbfs(samples),
            median(bands) if bands else None,
            mode(quality.deafness(part, sample_rate, needs_ultrasound) for part in parts),
        )
