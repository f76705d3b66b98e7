"""How a station is doing, read from its results folder and put into words."""

import json
import shutil
from contextlib import suppress
from datetime import date, datetime, timedelta
from pathlib import Path, PurePosixPath

from pydantic import BaseModel

from edge_classify.errors import UserError
from edge_classify.recorders.timekeeping import survey_night
from edge_classify.station.state import (
    LOCK_NAME,
    Condition,
    Heartbeat,
    State,
    open_station_store,
    required_heartbeat,
)
from edge_classify.station.station_clock import Clock, SystemClock
from edge_classify.store import listening
from edge_classify.store.connection import Store
from edge_classify.store.database import sole_use
from edge_classify.store.totals import label_counts
from edge_classify.wording import counted, spoken_duration

_AUDIO_OVERDUE_S = 10
_IDLE_OVERDUE_S = 30
_FULL_BYTES = 1_000_000
_HELD_BACK_SHOWN = 5


class Night(BaseModel):
    night: date
    effort_s: float
    gaps_s: dict[str, float]
    events: dict[str, int]


class HeldBack(BaseModel):
    """A message that its destination will not take."""

    time: datetime
    text: str
    reason: str


class Status(BaseModel):
    site: str
    recorder: str
    state: State
    detail: str
    healthy: bool
    last_audio: datetime | None
    level_dbfs: float | None
    time: datetime
    clock_trusted: bool
    clock_given: bool
    tonight: Night
    last_night: Night
    disk_free_bytes: int
    backlog: int
    backlog_reason: str | None
    set_aside: int
    """Messages that are held back. Users' scripts read this key and the next by these names."""
    latest_set_aside: list[HeldBack]


def read_status(folder: Path) -> Status:
    with open_station_store(folder) as store:
        return current_status(store, SystemClock())


def current_status(store: Store, clock: Clock) -> Status:
    heartbeat, own = required_heartbeat(store), clock.boot()
    # The station's date may not be this computer's.
    boot = heartbeat.boot if heartbeat.boot.id == own.id else own
    now = boot.time + clock.uptime_s()
    return station_status(store, heartbeat, _true_condition(heartbeat, store.folder, now), now)


def station_status(store: Store, heartbeat: Heartbeat, condition: Condition, now: float) -> Status:
    station = heartbeat.station
    tonight = survey_night(station.site_time(now))
    waiting, reason = listening.backlog(store)
    held_back, latest = listening.held_back(store, _HELD_BACK_SHOWN)
    return Status(
        site=station.site,
        recorder=station.recorder,
        state=condition.state,
        detail=condition.detail,
        healthy=condition.state in (State.LISTENING, State.PAUSED),
        last_audio=listening.last_audio(store, station.recorder),
        level_dbfs=heartbeat.level_dbfs if condition.state == State.LISTENING else None,
        time=station.local_time(round(now)),
        clock_trusted=heartbeat.boot.clock_trusted,
        clock_given=heartbeat.boot.is_given,
        tonight=_night(store, station.recorder, tonight),
        last_night=_night(store, station.recorder, tonight - timedelta(days=1)),
        disk_free_bytes=shutil.disk_usage(store.folder).free,
        backlog=waiting,
        backlog_reason=reason,
        set_aside=held_back,
        latest_set_aside=[_held_back(message) for message in latest],
    )


def _true_condition(heartbeat: Heartbeat, folder: Path, now: float) -> Condition:
    """Return the stored condition, or a fault if the listener has since died or hung."""
    if heartbeat.condition.state == State.STOPPED:
        return heartbeat.condition
    with suppress(UserError), sole_use(folder / LOCK_NAME, "A listener holds it."):
        return Condition(State.STOPPED, "The listener is not running. It crashed or lost power.")
    if heartbeat.condition.state.can_hear and heartbeat.analysed_until_s is not None:
        silent_s, limit_s = now - heartbeat.boot.time - heartbeat.analysed_until_s, _AUDIO_OVERDUE_S
    else:
        silent_s, limit_s = now - heartbeat.unix_time, _IDLE_OVERDUE_S
    if silent_s <= limit_s:
        return heartbeat.condition
    silence = f"Nothing new has been stored for {spoken_duration(silent_s)}."
    if shutil.disk_usage(folder).free < _FULL_BYTES:
        return Condition(State.UNSTORED, f"{silence} The disk is full: free some space.")
    return Condition(State.STALLED, f"{silence} Check the disk and the microphone.")


def _held_back(message: listening.Message) -> HeldBack:
    body = json.loads(message.body)
    return HeldBack(time=body["time"], text=body["text"], reason=message.last_error or "")


def _night(store: Store, recorder: str, night: date) -> Night:
    analysis_ids = listening.analyses_of_night(store, recorder, night)
    return Night(
        night=night,
        effort_s=listening.effort_s(store, recorder, night),
        gaps_s=listening.gaps_s(store, recorder, night),
        events={each.label: each.events for each in label_counts(store, analysis_ids)},
    )


def health_text(status: Status) -> str:
    """Sum up the status for the health message."""
    night = f"Night of {status.tonight.night}" if status.clock_trusted else "Undated night"
    return (
        f"{status.state}. {night}, so far: "
        f"{_night_in_words(status.tonight)}. Night before: {_night_in_words(status.last_night)}. "
        f"Disk: {status.disk_free_bytes / 1e9:.1f} GB free."
        + (f" Messages held back: {status.set_aside}." if status.set_aside else "")
    )


def status_lines(status: Status) -> list[str]:
    return [f"{name:<17}{value}" for name, value in status_rows(status)]


def status_rows(status: Status) -> list[tuple[str, str]]:
    """Return headings and their text, for the terminal and for the station's page."""
    last_audio = status.last_audio.isoformat(" ", "seconds") if status.last_audio else "never"
    level = "" if status.level_dbfs is None else f", at {status.level_dbfs:g} dBFS"
    reason = f" ({status.backlog_reason})" if status.backlog_reason else ""
    rows = {
        "Station": f"{status.site} ({status.recorder})" if status.site else status.recorder,
        "State": str(Condition(status.state, status.detail)),
        "Last audio": last_audio + level,
        "Clock": _clock_in_words(status),
        **_night_rows(status),
        "Disk": f"{status.disk_free_bytes / 1e9:.1f} GB free",
        "Unsent": counted(status.backlog, "message") + reason,
    }
    if status.set_aside:
        rows["Held back"] = f"{status.set_aside}, which could not be delivered. The latest:"
    listed = [
        ("", f"{each.time:%Y-%m-%d %H:%M} {each.text} ({each.reason})")
        for each in status.latest_set_aside
    ]
    return [*rows.items(), *listed]


def _night_rows(status: Status) -> dict[str, str]:
    """Name nights by date, as in the morning "tonight" has ended. An untrusted clock gives none."""
    tonight, before = status.tonight, status.last_night
    headings = [f"Night of {each.night:%d %b}" for each in (tonight, before)]
    first, second = headings if status.clock_trusted else ["Undated, latest", "Undated, before"]
    return {first: f"{_night_in_words(tonight)} (so far)", second: _night_in_words(before)}


def clock_lines(folder: Path) -> list[str]:
    """Describe the station's clock, and list the boots that a deployment sheet must date."""
    with open_station_store(folder) as store:
        status, boots = current_status(store, SystemClock()), listening.undated_boots(store)
    lines = [f"The clock is {_clock_in_words(status)}."]
    if boots:
        lines += ["", "No true date is known for these boots. To give one, see docs/station.md."]
        lines += [f"{'folder':<22}{'first sound':<22}last sound, by the station's own clock"]
    for boot in boots:
        lines += [f"{PurePosixPath(boot.file).parent!s:<22}{boot.first:<22}{boot.last}"]
    return lines


def _clock_in_words(status: Status) -> str:
    trust = "trusted" if status.clock_trusted else "not trusted: what it hears is undated"
    if status.state == State.STOPPED:
        return trust
    source = ", as given, until the next power cut" if status.clock_given else ""
    return f"{trust}{source}. It reads {status.time.isoformat(' ', 'seconds')}"


def _night_in_words(night: Night) -> str:
    parts = [f"listened {spoken_duration(night.effort_s)}" if night.effort_s else "not surveyed"]
    if night.effort_s or night.events:
        parts += [", ".join(f"{n} {label}" for label, n in night.events.items()) or "no events"]
    if night.gaps_s:
        gaps = (f"{spoken_duration(s)} {cause}" for cause, s in night.gaps_s.items())
        parts += [f"gaps {', '.join(gaps)}"]
    return "; ".join(parts)
