"""The listening loop: keep the microphone open, follow the schedule, alert, and store results."""

import ctypes
import logging
import math
import os
import platform
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from edge_classify.audio.microphone import (
    ArrivedFrames,
    Capture,
    MicrophoneMissingError,
    SoundSystemHungError,
)
from edge_classify.config.settings import Settings
from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.sound.event_sound import Sound
from edge_classify.station.alerts import Alerter
from edge_classify.station.coverage import Station
from edge_classify.station.pending import PendingResults, Update
from edge_classify.station.preview import latest_sound
from edge_classify.station.state import ADVICE, Condition, Heartbeat, State
from edge_classify.station.station_clock import Clock, best_date, is_scheduled, next_start, was_set
from edge_classify.station.stream import StreamMonitor
from edge_classify.station.writer import WriterThread
from edge_classify.store.records import GapCause

_LIBRARY = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8

log = logging.getLogger(__name__)

STRETCH_S = 900  # With this length, noon in any zone falls between two stretches.
_RELEASE_MEMORY_EVERY_S = 60
_IDLE_UPDATE_S = 10.0

STALL_S = 5.0
_TURN_S = 0.2
_REOPEN_S = 2.0
_REOPEN_DEAF_S = 60.0
_CHECK_WHILE_PAUSED_S = 900.0

OpenCapture = Callable[[str | None], Capture]
"""Opens the microphone with the given name, or raises UserError."""


def tell_systemd(*assignments: str) -> None:
    """Send lines such as READY=1, as sd_notify(3) describes. Without systemd, do nothing."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    message = "\n".join(assignment.replace("\n", " ") for assignment in assignments)
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        channel.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


def use_one_heap() -> None:
    """Make all threads share one heap. Call this before they start.

    Under glibc each would get a heap of its own, whose free end is never given back.
    """
    if _LIBRARY:
        _LIBRARY.mallopt(_M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    """Give the holes in the heap back to the system, which glibc does not do by itself.

    Reopening the microphone can leave a hole as large as its ring, 10 MB. Clips can too.
    """
    if _LIBRARY:
        _LIBRARY.malloc_trim(0)


class Listener:
    def __init__(
        self,
        settings: Settings,
        station: Station,
        model: Model,
        clock: Clock,
        open_capture: OpenCapture,
        writer: WriterThread,
        alerter: Alerter,
    ) -> None:
        self.condition = Condition(State.STARTING)
        self.has_heard = False
        self.writer = writer
        self._settings = settings
        self._station = station
        self._clock = clock
        self._alerter = alerter
        self._pending = PendingResults()
        self._monitor = StreamMonitor(model, self._pending)
        device = settings.microphone.device
        self._microphone = MicrophoneKeeper(device, open_capture, clock, self._monitor)
        self._boot = best_date(clock.boot(), writer.given_time)
        self._pause: Condition | None = None
        self._started_s: float | None = None
        self._update_due_s = self._tick_due_s = self._release_due_s = -math.inf
        self._stretch_number = 0
        self._is_stopping = False

    def stop(self) -> None:
        """Ask the loop to end. A signal handler may call this."""
        self._is_stopping = True

    def run(self, duration_s: float | None = None) -> Condition:
        """Listen until stopped or for `duration_s`, and return the last condition before that."""
        end_s = self._clock.uptime_s() + (duration_s or math.inf)
        try:
            while not self._is_stopping and (now_s := self._clock.uptime_s()) < end_s:
                if now_s >= self._tick_due_s:
                    self._tick(now_s)
                if self._pause and not self.writer.is_watched:
                    self._microphone.rest()
                else:
                    self._microphone.turn()
                found = self._microphone.condition
                self._enter(self._pause if self._pause and not found.state.is_fault else found)
                self._raise_alerts()
                self._store()
            return self.condition
        finally:
            self._microphone.reset()
            self._monitor.pause(self._clock.uptime_s())
            self._raise_alerts()
            self._enter(Condition(State.STOPPED))
            heartbeat = self._heartbeat(will_return=duration_s is None)
            self.writer.finish(self._take_update(heartbeat), heartbeat)

    def _tick(self, now_s: float) -> None:
        """Follow the date and the schedule. The loop calls this once a second."""
        self._tick_due_s = now_s + 1
        boot = best_date(self._clock.boot(), self.writer.given_time)
        stretch_number = int((boot.time + now_s) // STRETCH_S)
        is_new_date = was_set(self._boot, boot)
        if is_new_date or stretch_number != self._stretch_number:
            self._monitor.cut_stretch()
        if now_s >= self._release_due_s:
            self._release_due_s = now_s + _RELEASE_MEMORY_EVERY_S
            release_freed_memory()
        self._boot, self._stretch_number = boot, stretch_number
        self._pending.is_urgent |= is_new_date

        now = datetime.fromtimestamp(boot.time + now_s, UTC)
        # With a doubtful clock, a schedule could sleep through every night.
        is_on = not boot.clock_trusted or is_scheduled(self._settings, now)
        if not is_on and (self._pause is None or is_new_date):
            self._begin_pause(now)
        elif is_on and self._pause:
            self._microphone.reset()
            self._pause, self._microphone.monitor = None, self._monitor
        if self._started_s is not None:
            self._watch_for_faults()

    def _begin_pause(self, now: datetime) -> None:
        self._microphone.reset()
        self._microphone.monitor = None
        self._monitor.pause(self._clock.uptime_s())
        start = next_start(self._settings, now)
        until = start and f"until {self._station.local_time(start.timestamp()):%Y-%m-%d %H:%M}"
        self._pause = Condition(State.PAUSED, until or "the schedule has no hours")

    def _watch_for_faults(self) -> None:
        heartbeat = self._heartbeat()
        problem = self.writer.problem(heartbeat.uptime_s)
        self._alerter.watch_microphone(heartbeat)
        self._alerter.watch_storage(heartbeat, problem)
        if problem:  # A restart would cure nothing, and lose the results that wait in memory.
            tell_systemd(f"STATUS={Condition(State.UNSTORED, problem)}", "WATCHDOG=1")

    def _raise_alerts(self) -> None:
        if events := self._pending.take_changed_events():
            self._alerter.apply_rules(events, self._heartbeat())

    def _enter(self, condition: Condition) -> None:
        before, self.condition = self.condition, condition
        if condition.state != before.state:
            log.log(logging.WARNING if condition.state.is_fault else logging.INFO, "%s", condition)
            self.has_heard |= condition.state.can_hear
            self._pending.is_urgent = True

    def _store(self) -> None:
        now_s, state = self._clock.uptime_s(), self.condition.state
        is_due = self._pending.is_urgent or now_s >= self._update_due_s
        if not is_due or not self.writer.is_free():
            return
        is_failing = self.writer.problem(now_s) is not None
        if is_failing and now_s < self._update_due_s:
            return
        is_idle = self._microphone.capture is None or state == State.FLAT
        is_slow = is_failing or (is_idle and not self.writer.is_watched)
        self._update_due_s = now_s + (_IDLE_UPDATE_S if is_slow else 1)
        heartbeat = self._heartbeat()
        update = self._take_update(heartbeat)
        if not is_failing:
            has_effort = any(stretch.is_effort for stretch in update.stretches.values())
            is_well = self._pause is not None or (has_effort and state.can_hear)
            tell_systemd(f"STATUS={self.condition}", *["WATCHDOG=1"] * is_well)
        self.writer.submit(update, heartbeat)

    def _take_update(self, heartbeat: Heartbeat) -> Update:
        update = self._pending.take()
        update.wants_health_message = self._alerter.take_health_turn(heartbeat)
        update.alert_state = self._alerter.state.model_dump_json()
        update.preview = self._preview() if self.writer.is_watched else None
        return update

    def _preview(self) -> Sound | str | None:
        """Return the latest sound, or the reason why there is none."""
        microphone = self._microphone
        if microphone.capture:
            return latest_sound(microphone.capture)
        return microphone.condition.detail or None

    def _heartbeat(self, will_return: bool = True) -> Heartbeat:
        now_s = self._clock.uptime_s()
        if self._started_s is None:
            self._started_s = now_s
        return Heartbeat(
            station=self._station,
            boot=self._boot,
            started_s=self._started_s,
            uptime_s=now_s,
            analysed_until_s=self._monitor.analysed_until_s,
            condition=self.condition,
            level_dbfs=self._monitor.checks.level_dbfs,
            will_return=will_return,
        )


class MicrophoneKeeper:
    """Keeps a microphone open and its audio analysed, and names the fault when that fails.

    With no `monitor` the audio is only captured, as for a preview outside the schedule.
    """

    def __init__(
        self, name: str | None, open_capture: OpenCapture, clock: Clock, monitor: StreamMonitor
    ) -> None:
        self.capture: Capture | None = None
        self.condition = Condition(State.STARTING)
        self.monitor: StreamMonitor | None = monitor
        self._name = name
        self._open_capture = open_capture
        self._clock = clock
        self._arrived_s = self._opened_s = self._changed_s = -math.inf

    def turn(self) -> None:
        """Take one block of audio, or spend a moment trying to."""
        if self.capture:
            self._listen(self.capture)
        elif self._clock.uptime_s() >= self._opened_s + _REOPEN_S:
            self._open()
        else:
            self._clock.sleep(_TURN_S)

    def rest(self) -> None:
        """Keep the microphone closed, but try it now and then, so that a fault shows by day."""
        self._close()
        wait_s = _REOPEN_S if self.condition.state.is_fault else _CHECK_WHILE_PAUSED_S
        if self._clock.uptime_s() >= self._opened_s + wait_s:
            self._open()
            self._close()
        self._clock.sleep(_TURN_S)

    def reset(self) -> None:
        """Close the microphone on purpose."""
        self._close()
        self.condition, self._opened_s = Condition(State.STARTING), -math.inf

    def _open(self) -> None:
        try:
            self.capture = self._open_capture(self._name)
        except MicrophoneMissingError as error:
            self._fail(State.UNPLUGGED, str(error))
        except SoundSystemHungError as error:
            self._fail(State.STALLED, str(error))
        except UserError as error:
            self._fail(State.UNUSABLE, str(error))
        else:
            # If this microphone is unplugged, a laptop's own must not take its place.
            self._name = self._name or self.capture.source.lasting_name
            if not self.monitor:  # The sound is not checked, so opening must end an earlier fault.
                self._enter(State.STARTING, "")
        self._arrived_s = self._opened_s = self._clock.uptime_s()

    def _listen(self, capture: Capture) -> None:
        if arrival := capture.next_arrival(_TURN_S):
            self._take(capture, arrival)
            is_deaf = self.condition.state in (State.FLAT, State.RESAMPLED)
            if is_deaf and arrival.uptime_s > max(self._opened_s, self._changed_s) + _REOPEN_DEAF_S:
                self._fail(self.condition.state)  # Reopening may cure it, or find a better input.
        elif not capture.is_running:
            self._fail(State.UNPLUGGED, f"'{capture.source.name}' has gone. Check its cable.")
        elif self._clock.uptime_s() > self._arrived_s + STALL_S:
            self._fail(State.STALLED)

    def _take(self, capture: Capture, arrival: ArrivedFrames) -> None:
        self._arrived_s = arrival.uptime_s
        state = self.monitor.take(capture, arrival) if self.monitor else None
        if state is not None and state != self.condition.state:
            source = f"'{capture.source.name}' at {capture.sample_rate / 1000:g} kHz"
            self._enter(state, ADVICE.get(state, source))

    def _fail(self, state: State, detail: str = "") -> None:
        self._close()
        if self.monitor:
            self.monitor.add_gap(GapCause(state), self._clock.uptime_s())
        self._enter(state, detail or ADVICE[state])

    def _close(self) -> None:
        capture, self.capture = self.capture, None
        if capture:
            capture.close()
            while self.monitor and (arrival := capture.next_arrival(0)):
                self.monitor.take(capture, arrival)

    def _enter(self, state: State, detail: str) -> None:
        if state != self.condition.state:
            self._changed_s = self._clock.uptime_s()
        self.condition = Condition(state, detail)
