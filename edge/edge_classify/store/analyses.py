"""Analyses of a recording, and the events that each found."""

import json
import sqlite3
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Self

from edge_classify.detect.events import Event
from edge_classify.detect.model import Model
from edge_classify.store.database import Store
from edge_classify.store.features import save_features
from edge_classify.store.label_groups import save_built_in_groups
from edge_classify.store.naming_models import NamingModel, save_naming_model
from edge_classify.store.recordings import RecordingRow


@dataclass(frozen=True, slots=True)
class Method:
    """All that decides which events a recording yields."""

    model: str
    thresholds: str
    time_expansion: float
    naming: NamingModel | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, model_id: str, thresholds: Mapping[str, float], time_expansion: float = 1) -> Self:
        return cls(model_id, json.dumps(dict(thresholds), sort_keys=True), time_expansion)

    @classmethod
    def using(cls, model: Model, time_expansion: float = 1) -> Self:
        learned = model.info.learned
        naming = NamingModel(learned.base_model, learned.species_groups) if learned else None
        return replace(cls.of(model.id, model.info.thresholds, time_expansion), naming=naming)


@dataclass(frozen=True, slots=True)
class Detection:
    """An event, and the channel that heard it best. A `faint` one is below the threshold."""

    channel: int
    event: Event
    faint: bool = False


def stored_event(row: sqlite3.Row) -> Event:
    unstored = "features", "call_spans"
    return Event(*(row[each.name] for each in fields(Event) if each.name not in unstored))


def find_analysis(store: Store, recording_id: int, method: Method) -> sqlite3.Row | None:
    row: sqlite3.Row | None = store.db.execute(
        "SELECT * FROM analyses"
        " WHERE recording_id = ? AND model = ? AND thresholds = ? AND time_expansion = ?",
        [recording_id, method.model, method.thresholds, method.time_expansion],
    ).fetchone()
    return row


def analyses_by_model(store: Store, recording_id: int, model: str) -> list[sqlite3.Row]:
    """With any thresholds and time expansion."""
    query = "SELECT * FROM analyses WHERE recording_id = ? AND model = ?"
    return store.db.execute(query, [recording_id, model]).fetchall()


def most_frames_analysed(store: Store, recording_id: int) -> int:
    query = "SELECT coalesce(max(frames), 0) FROM analyses WHERE recording_id = ?"
    return int(store.db.execute(query, [recording_id]).fetchone()[0])


def begin_analysis(store: Store, recording_id: int, method: Method, checksum: int = 0) -> int:
    """Make an empty analysis the current one, in place of any earlier one by the same method."""
    with store.transaction():
        if earlier := find_analysis(store, recording_id, method):
            store.db.execute("DELETE FROM analyses WHERE id = ?", [earlier["id"]])
        [(analysis_id,)] = store.db.execute(
            "INSERT INTO analyses (recording_id, model, thresholds, time_expansion, frames,"
            " analysed_s, checksum) VALUES (?, ?, ?, ?, 0, 0, ?) RETURNING id",
            [recording_id, method.model, method.thresholds, method.time_expansion, checksum],
        ).fetchall()
        choose_analysis(store, recording_id, analysis_id)
        save_built_in_groups(store, json.loads(method.thresholds))
        if method.naming:
            save_naming_model(store, method.model, method.naming)
    return int(analysis_id)


def choose_analysis(store: Store, recording_id: int, analysis_id: int | None) -> None:
    """Make this the analysis whose events count."""
    store.db.execute(
        "UPDATE recordings SET analysis_id = :analysis, updated_at = max(:now, updated_at + 0.001)"
        " WHERE id = :recording AND analysis_id IS NOT :analysis",
        {"recording": recording_id, "analysis": analysis_id, "now": time.time()},
    )


def set_progress(store: Store, analysis_id: int, *, frames: int, analysed_s: float) -> None:
    store.db.execute(
        "UPDATE analyses SET frames = ?, analysed_s = ? WHERE id = ?",
        [frames, analysed_s, analysis_id],
    )


def set_hearing(store: Store, analysis_id: int, deaf_s: float | None, cause: str | None) -> None:
    """Store for how much of the analysed time the microphone could not hear."""
    store.db.execute(
        "UPDATE analyses SET deaf_s = min(?, analysed_s), deafness = ? WHERE id = ?",
        [deaf_s, cause, analysis_id],
    )


def add_events(
    store: Store,
    analysis_id: int,
    recording: RecordingRow,
    detections: Sequence[Detection],
    stored_time_s: Callable[[float], float] = float,
) -> list[int]:
    """Return the new events' ids. `stored_time_s` maps true time to time in the file as stored."""
    ids = []
    with store.transaction():
        for detection in detections:
            event = detection.event
            stored_s = stored_time_s(event.offset_s)
            stored_end_s = stored_time_s(event.offset_s + event.duration_s)
            [(event_id,)] = store.db.execute(
                "INSERT INTO events (analysis_id, channel, offset_s, duration_s, stored_offset_s,"
                " stored_duration_s, start_time, night, label, score, low_hz, high_hz, faint,"
                f" calls, peak_hz, named_from, false_alarm) VALUES (?{', ?' * 16}) RETURNING id",
                [
                    *(analysis_id, detection.channel, event.offset_s, event.duration_s),
                    *(round(stored_s, 6), round(stored_end_s - stored_s, 6)),
                    *recording.time_and_night(event.offset_s),
                    *(event.label, event.score, event.low_hz, event.high_hz),
                    *(detection.faint, event.calls, event.peak_hz),
                    *(event.named_from, event.false_alarm),
                ],
            ).fetchall()
            ids.append(event_id)
            if event.features:
                save_features(store, event_id, event.features)
    return ids
