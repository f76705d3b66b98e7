"""Deciding which messages to send: alerts, faults, and the periodic health message.

This works in memory, on the listening thread, so that no fault of the disk can stop a message.
"""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from edge_classify.config.settings import AlertSettings
from edge_classify.sound.sonogram import draw_whole_band
from edge_classify.station.coverage import Boot, Station
from edge_classify.station.delivery import Outbox
from edge_classify.station.pending import LiveEvent
from edge_classify.station.rules import Alert, RuleCounter, Watch, as_alerted
from edge_classify.station.state import Heartbeat, State
from edge_classify.store.listening import Kind

_RECOVERED_AFTER_S = 60
# During a pause the microphone is only opened, so only these faults can be seen to end.
_WILL_NOT_OPEN = {State.UNPLUGGED, State.UNUSABLE}
_PICTURE_S = 0.75
_PICTURE_LEAD_S = 0.1


class AlertState(BaseModel):
    """What the alerter remembers. It is stored, so that a restart repeats and forgets nothing."""

    boot_id: str = ""
    boot_time: float = 0
    # Times are seconds of that boot's uptime, which setting the clock does not disturb.
    recent_s: dict[str, list[float]] = Field(default_factory=dict)
    since_s: dict[str, float] = Field(default_factory=dict)
    faults_told: list[State] = Field(default_factory=list)

    def follow(self, heartbeat: Heartbeat) -> None:
        """Count times from the present boot. Drop any in the future: they would silence a rule."""
        boot, now_s = heartbeat.boot, heartbeat.uptime_s
        if boot.id != self.boot_id:
            shift_s = self.boot_time - boot.time
            for times in self.recent_s.values():
                times[:] = [s + shift_s for s in times if s + shift_s < now_s]
            for key in list(self.since_s):
                self.since_s[key] += shift_s
                if self.since_s[key] >= now_s:
                    del self.since_s[key]
        self.boot_id, self.boot_time = boot.id, round(boot.time)


class Alerter:
    """Puts alerts and fault messages in the outbox, and says when a health message is due."""

    def __init__(
        self, settings: AlertSettings, rules: Sequence[Watch], outbox: Outbox, state: AlertState
    ) -> None:
        self.state = state
        self._settings = settings
        self._outbox = outbox
        self._counters = [RuleCounter(watch, state.recent_s, state.since_s) for watch in rules]

    def apply_rules(self, events: Sequence[LiveEvent], heartbeat: Heartbeat) -> None:
        """Count events that have begun, grown or ended, and send the alerts that they raise."""
        self.state.follow(heartbeat)
        for live in (each for each in events if each.stretch.is_effort):
            for counter in self._counters:
                if alert := counter.count(live.number, live.event, live.uptime_s):
                    self._send_alert(alert, live, heartbeat)

    def watch_microphone(self, heartbeat: Heartbeat) -> None:
        """Report each kind of fault once. A fault is over only after a good minute."""
        self.state.follow(heartbeat)
        state, now_s = heartbeat.condition.state, heartbeat.uptime_s
        since_s, told = self.state.since_s, self.state.faults_told
        if state.is_fault:
            since_s.pop("recovery", None)
            lasted_s = now_s - since_s.setdefault("fault", now_s)
            if state not in told and lasted_s >= 60 * self._settings.deaf_after_minutes:
                told.append(state)
                self._report_fault(heartbeat, str(heartbeat.condition), state, since_s["fault"])
        elif state == State.LISTENING or (state == State.PAUSED and set(told) <= _WILL_NOT_OPEN):
            well_s = now_s - since_s.setdefault("recovery", now_s)
            if well_s >= _RECOVERED_AFTER_S:
                since_s.pop("fault", None)
                if told:
                    told.clear()
                    text = (
                        "the microphone opens again" if state == State.PAUSED else "listening again"
                    )
                    self._report_fault(heartbeat, text, state, since_s["recovery"])

    def watch_storage(self, heartbeat: Heartbeat, problem: str | None) -> None:
        """Report at once that results cannot be stored, and after a minute that they are again."""
        self.state.follow(heartbeat)
        since_s, now_s = self.state.since_s, heartbeat.uptime_s
        if problem:
            since_s.pop("stored", None)
            if "unstored" not in since_s:
                since_s["unstored"] = now_s
                self._report_fault(heartbeat, f"{State.UNSTORED}: {problem}", State.UNSTORED, now_s)
        elif "unstored" in since_s:
            well_s = now_s - since_s.setdefault("stored", now_s)
            if well_s >= _RECOVERED_AFTER_S:
                del since_s["unstored"]
                state = heartbeat.condition.state
                self._report_fault(heartbeat, "storing results again", state, since_s.pop("stored"))

    def take_health_turn(self, heartbeat: Heartbeat) -> bool:
        """Tell whether a health message is due. If so, begin the wait for the next."""
        self.state.follow(heartbeat)
        every_s, now_s = 3600 * self._settings.health_every_hours, heartbeat.uptime_s
        if not every_s or heartbeat.condition.state in (State.STARTING, State.STOPPED):
            return False
        last_s = self.state.since_s.get("health")
        if last_s is not None and now_s - last_s < every_s:
            return False
        self.state.since_s["health"] = now_s
        return True

    def _send_alert(self, alert: Alert, live: LiveEvent, heartbeat: Heartbeat) -> None:
        event = as_alerted(live.event)
        body = {
            "text": f"{alert.text} (not yet checked)",
            "label": event.label,
            "events": len(alert.times_s),
            "score": event.score,
            **({"name_score": event.name_score} if event.name_score else {}),
            "first_event": time_text(heartbeat.station, heartbeat.boot, alert.times_s[0]),
            "last_event": time_text(heartbeat.station, heartbeat.boot, alert.times_s[-1]),
        }
        self._send("alert", heartbeat, body, _picture(live) if self._settings.notify else None)

    def _report_fault(self, heartbeat: Heartbeat, text: str, state: State, since_s: float) -> None:
        since = time_text(heartbeat.station, heartbeat.boot, since_s)
        self._send("fault", heartbeat, {"text": text, "state": state, "since": since})

    def _send(
        self, kind: Kind, heartbeat: Heartbeat, body: dict[str, Any], picture: bytes | None = None
    ) -> None:
        message = compose(kind, heartbeat.station, heartbeat.boot, heartbeat.uptime_s, body)
        self._outbox.add(kind, message, picture)


def _picture(live: LiveEvent) -> bytes | None:
    if live.clip is None:
        return None
    start_s = live.event.offset_s - _PICTURE_LEAD_S
    return draw_whole_band(live.clip.between(start_s, start_s + _PICTURE_S), columns=480, rows=240)


def compose(kind: Kind, station: Station, boot: Boot, uptime_s: float, body: dict[str, Any]) -> str:
    """Make a message's JSON from a `body` with a `text`. It has an id, as it may arrive twice."""
    envelope = {
        "id": str(uuid.uuid4()),
        "kind": kind,
        "text": f"{station.site or station.recorder}: {body['text']}",
        "site": station.site,
        "recorder": station.recorder,
        "time": time_text(station, boot, uptime_s),
        "clock_trusted": boot.clock_trusted,
    }
    return json.dumps(body | envelope)


def time_text(station: Station, boot: Boot, uptime_s: float) -> str:
    return station.local_time(boot.time + uptime_s).isoformat(timespec="seconds")
