"""What models said of each recording: analyses, and their events with features and names."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from edge_classify.detect.features import Features
from edge_classify.detect.naming import Naming
from edge_classify.store.clips import rank_clips
from edge_classify.store.connection import Store, among
from edge_classify.store.labels import keep_naming_model, respell
from edge_classify.store.records import (
    AnalysisRow,
    Detection,
    EventRow,
    Method,
    NamingModel,
    public_event_id,
)
from edge_classify.store.verdict_matching import rematch

_ANALYSES = """
    SELECT a.id, recording_id, model, thresholds, time_expansion, frames, checksum, analysed_s,
           is_current, namer.name, species
    FROM analyses AS a JOIN methods ON methods.id = method_id
    LEFT JOIN naming_models AS namer ON namer.id = naming_model_id
"""


class EventToName(NamedTuple):
    """`features` is None or empty where the network that was asked for has none."""

    id: int
    label: str
    faint: bool
    features: bytes | None
    shape: bytes | None


class VerifiedEvent(NamedTuple):
    id: int
    name: str
    file: str
    offset_s: float
    has_sound: bool
    features: bytes
    shape: bytes | None


def analyses_of(store: Store, recording_id: int) -> list[AnalysisRow]:
    return list(store.records(AnalysisRow, f"{_ANALYSES} WHERE recording_id = ?", [recording_id]))


def current_analyses(store: Store) -> list[AnalysisRow]:
    return list(store.records(AnalysisRow, f"{_ANALYSES} WHERE is_current ORDER BY a.id"))


def current_analysis(store: Store, recording_id: int) -> AnalysisRow | None:
    return next((each for each in analyses_of(store, recording_id) if each.is_current), None)


def find_analysis(store: Store, recording_id: int, method: Method) -> AnalysisRow | None:
    for each in analyses_of(store, recording_id):
        if Method(each.model, each.thresholds, each.time_expansion) == method:
            return each
    return None


def open_analysis(store: Store, recording_id: int, method: Method, checksum: int = 0) -> int:
    """Return the id of the recording's analysis by this method, and add an empty one if needed."""
    if stored := find_analysis(store, recording_id, method):
        return stored.id
    with store.transaction():
        [(analysis_id,)] = store.db.execute(
            "INSERT INTO analyses (recording_id, method_id, time_expansion, frames, checksum,"
            " analysed_s) VALUES (?, ?, ?, 0, ?, 0) RETURNING id",
            [recording_id, _method_id(store, method), method.time_expansion, checksum],
        ).fetchall()
        if method.naming:
            choose_naming(store, [analysis_id], method.naming)
    return int(analysis_id)


def begin_analysis(store: Store, recording_id: int, method: Method, checksum: int = 0) -> int:
    """Make an empty analysis the current one, in place of any earlier one by the same method."""
    with store.transaction():
        if earlier := find_analysis(store, recording_id, method):
            store.db.execute("DELETE FROM analyses WHERE id = ?", [earlier.id])
        analysis_id = open_analysis(store, recording_id, method, checksum)
        choose_analysis(store, recording_id, analysis_id)
    return analysis_id


def choose_analysis(store: Store, recording_id: int, analysis_id: int | None) -> None:
    """Make this the analysis whose events count. None leaves the recording without one."""
    current = current_analysis(store, recording_id)
    if (current.id if current else None) == analysis_id:
        return
    with store.transaction():
        changed = [each for each in (current and current.id, analysis_id) if each]
        for each in changed:  # The earlier one goes first, as only one may be current.
            store.db.execute("UPDATE analyses SET is_current = NOT is_current WHERE id = ?", [each])
        store.db.execute(
            "UPDATE recordings SET updated_at = max(?, updated_at + 0.001) WHERE id = ?",
            [time.time(), recording_id],
        )
        _follow_changes(store, changed)


def set_coverage(
    store: Store,
    analysis_id: int,
    *,
    frames: int,
    analysed_s: float,
    deaf_s: float | None = None,
    deafness: str | None = None,
) -> None:
    """Store how much sound was analysed, and for how much of that the microphone was deaf."""
    with store.transaction():
        store.db.execute(
            "UPDATE analyses SET frames = ?1, analysed_s = ?2, deaf_s = min(?3, ?2), deafness = ?4"
            " WHERE id = ?5",
            [frames, analysed_s, deaf_s, deafness, analysis_id],
        )


def add_events(
    store: Store,
    analysis_id: int,
    detections: Sequence[Detection],
    stored_time_s: Callable[[float], float] = float,
) -> list[int]:
    """Return the new events' ids. `stored_time_s` maps true time to time in the file as stored."""
    with store.transaction():
        ids = [_save_event(store, analysis_id, each, stored_time_s) for each in detections]
        rematch(store, _recording_ids(store, [analysis_id]))
    return ids


def update_growing_event(store: Store, analysis_id: int, event_id: int, grown: Detection) -> None:
    """Store more of an event that a station is still hearing. It keeps its id but not its clip."""
    with store.transaction():
        for table in ("clips", "namings", "event_features", "event_verdicts"):
            store.db.execute(f"DELETE FROM {table} WHERE event_id = ?", [event_id])
        _save_event(store, analysis_id, grown, float, event_id)
        rematch(store, _recording_ids(store, [analysis_id]))


def delete_growing_event(store: Store, event_id: int) -> None:
    with store.transaction():
        store.db.execute("DELETE FROM events WHERE id = ?", [event_id])


def save_features(store: Store, features_by_event: Iterable[tuple[int, Features]]) -> None:
    """Pass over any event that has gone, as one does when its recording is analysed again."""
    with store.housekeeping():
        store.db.executemany(
            "INSERT OR REPLACE INTO event_features"
            " SELECT id, ?, ?, nullif(?, x'') FROM events WHERE id = ?",
            [(*features, event_id) for event_id, features in features_by_event],
        )


def stored_features(store: Store, event_id: int, network_id: str) -> Features | None:
    """Return no values if this network found no such call, and None if it has not been asked."""
    query = "SELECT features, shape FROM event_features WHERE event_id = ? AND network_id = ?"
    row = store.db.execute(query, [event_id, network_id]).fetchone()
    return Features(network_id, row[0], row[1] or b"") if row else None


def events_without_features(
    store: Store, network_id: str, after_id: int, limit: int
) -> list[EventRow]:
    """Return events of the current analyses, in order of id."""
    rest = """
        FROM event_states WHERE id IN (
            SELECT id FROM events WHERE id > :after
            AND NOT EXISTS (
                SELECT 1 FROM event_features WHERE event_id = events.id AND network_id = :network
            )
            AND (SELECT is_current FROM analyses WHERE id = analysis_id)
            ORDER BY id LIMIT :limit
        ) ORDER BY id
    """
    values = {"after": after_id, "network": network_id, "limit": limit}
    return list(store.select(EventRow, rest, values))


def events_without_shapes(
    store: Store, network_id: str, labels: Sequence[str], after_id: int, limit: int
) -> list[EventRow]:
    """Return events of the current analyses that have features but no shape, in order of id."""
    rest = f"""
        FROM event_states WHERE id IN (
            SELECT id FROM event_features CROSS JOIN events ON id = event_id
            WHERE event_id > ? AND network_id = ? AND shape IS NULL AND length(features)
            AND label {among()} AND (SELECT is_current FROM analyses WHERE id = analysis_id)
            ORDER BY event_id LIMIT ?
        ) ORDER BY id
    """
    return list(store.select(EventRow, rest, [after_id, network_id, json.dumps(labels), limit]))


def verified_events(store: Store, network_id: str) -> list[VerifiedEvent]:
    """Return the events that count under a name which a person gave, and that have features."""
    query = """
        SELECT id, final_label, file, offset_s, coalesce(clip, path) IS NOT NULL, features, shape
        FROM event_states JOIN event_features ON event_id = id AND network_id = ?
        WHERE id IN (SELECT event_id FROM event_verdicts)
        AND verified AND state = 'counts' AND length(features) ORDER BY id
    """
    return list(store.records(VerifiedEvent, query, [network_id]))


def judged_public_ids(store: Store) -> set[str]:
    """Return the public id of every event that has had a verdict, even one that was undone."""
    query = """
        SELECT fingerprint, channel, offset_s, label FROM verdicts WHERE kind != 'note'
        UNION SELECT fingerprint, channel, offset_s, detected_as FROM event_states
        WHERE id IN (SELECT event_id FROM event_verdicts WHERE verdict_id)
    """
    return {public_event_id(*row) for row in store.db.execute(query)}


def events_to_name(store: Store, analysis_ids: Sequence[int], network_id: str) -> list[EventToName]:
    rest = (
        "FROM events LEFT JOIN event_features ON event_id = id AND network_id = ?"
        f" WHERE analysis_id {among()}"
    )
    return list(store.select(EventToName, rest, [network_id, json.dumps(analysis_ids)]))


def save_namings(store: Store, model: NamingModel, namings: Iterable[tuple[int, Naming]]) -> None:
    """Store a model's names for these events. `choose_naming` then shows them."""
    with store.transaction():
        model_id = _naming_model_id(store, model)
        store.db.executemany(
            "INSERT OR IGNORE INTO namings SELECT id, ?2, nullif(?3, label), ?4, ?5 FROM events"
            " WHERE id = ?1 AND (?3 != label OR ?4)",
            ((event_id, model_id, *each) for event_id, each in namings),
        )


def choose_naming(store: Store, analysis_ids: Sequence[int], model: NamingModel | None) -> None:
    """Show this model's names on the analyses' events. None shows the network's labels."""
    with store.transaction():
        store.db.execute(
            "UPDATE analyses SET naming_model_id = ?, named_at = max(?, named_at + 0.001)"
            f" WHERE id {among()}",
            [model and _naming_model_id(store, model), time.time(), json.dumps(analysis_ids)],
        )
        _follow_changes(store, analysis_ids)


def _follow_changes(store: Store, analysis_ids: Sequence[int]) -> None:
    rank_clips(store, analysis_ids)
    rematch(store, _recording_ids(store, analysis_ids))


def _recording_ids(store: Store, analysis_ids: Sequence[int]) -> list[int]:
    query = f"SELECT DISTINCT recording_id FROM analyses WHERE id {among()}"
    return [each for (each,) in store.db.execute(query, [json.dumps(analysis_ids)])]


def save_method(store: Store, method: Method) -> None:
    """Note a method that had no file to analyse, so that its labels are known."""
    with store.transaction():
        _method_id(store, method)


def _method_id(store: Store, method: Method) -> int:
    values = method.model, method.thresholds, method.lowest_scores
    if store.db.execute("INSERT OR IGNORE INTO methods VALUES (NULL, ?, ?, ?)", values).rowcount:
        respell(store)
    query = "SELECT id FROM methods WHERE (model, thresholds, lowest_scores) = (?, ?, ?)"
    return int(store.db.execute(query, values).fetchone()[0])


def _naming_model_id(store: Store, model: NamingModel) -> int:
    species, groups = model.species_groups.keys(), model.species_groups.values()
    now = datetime.now(UTC).isoformat(timespec="microseconds")
    if store.db.execute(
        "INSERT OR IGNORE INTO naming_models VALUES (NULL, ?, ?, ?, ?)",
        [model.name, json.dumps(list(species)), json.dumps(list(groups)), now],
    ).rowcount:
        respell(store)
    if model.file:
        keep_naming_model(store, *model.file)
    query = "SELECT id FROM naming_models WHERE name = ?"
    return int(store.db.execute(query, [model.name]).fetchone()[0])


def _save_event(
    store: Store,
    analysis_id: int,
    detection: Detection,
    stored_time_s: Callable[[float], float],
    event_id: int | None = None,
) -> int:
    event = detection.event
    [fingerprint] = store.db.execute(
        "SELECT fingerprint FROM analyses AS a JOIN recordings AS r ON r.id = recording_id"
        " WHERE a.id = ?",
        [analysis_id],
    ).fetchone()
    stored_s = stored_time_s(event.offset_s)
    stored_end_s = stored_time_s(event.offset_s + event.duration_s)
    columns = {
        "public_id": public_event_id(
            fingerprint, detection.channel, float(event.offset_s), event.detected_as
        ),
        "analysis_id": analysis_id,
        "channel": detection.channel,
        "offset_s": event.offset_s,
        "duration_s": event.duration_s,
        "stored_offset_s": round(stored_s, 6),
        "stored_duration_s": round(stored_end_s - stored_s, 6),
        "label": event.detected_as,
        "score": event.score,
        "faint": detection.faint,
        "low_hz": event.low_hz,
        "high_hz": event.high_hz,
        "calls": event.calls,
        "peak_hz": event.peak_hz,
    }
    names, values = ", ".join(columns), f":{', :'.join(columns)}"
    [(saved_id,)] = store.db.execute(
        f"INSERT INTO events (id, {names}) VALUES (:id, {values})"
        f" ON CONFLICT (id) DO UPDATE SET ({names}) = ({values}) RETURNING id",
        columns | {"id": event_id},
    ).fetchall()
    if event.named_from or event.false_alarm:
        species = event.label if event.named_from else None
        store.db.execute(
            "INSERT INTO namings SELECT ?, naming_model_id, ?, ?, ? FROM analyses"
            " WHERE id = ? AND naming_model_id IS NOT NULL",
            [saved_id, species, event.false_alarm, event.name_score, analysis_id],
        )
    if event.features:
        save_features(store, [(saved_id, event.features)])
    return int(saved_id)
