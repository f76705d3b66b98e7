"""Giving stored events the names of another model. They keep their ids, clips and verdicts."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence

from edge_classify.detect.naming import Naming
from edge_classify.store.database import Store

_AMONG = "IN (SELECT value FROM json_each(?))"


def current_analyses(store: Store) -> list[sqlite3.Row]:
    """Rows of `id`, `model`, `found_by`, `thresholds` and `species`."""
    return store.db.execute(
        "SELECT analysis_id AS id, model, found_by, thresholds, species FROM stored_recordings"
        " WHERE analysis_id IS NOT NULL ORDER BY analysis_id"
    ).fetchall()


def events_to_name(
    store: Store, analysis_ids: Sequence[int], network_id: str | None
) -> list[sqlite3.Row]:
    """`features` is NULL or empty where this network has none."""
    return store.db.execute(
        "SELECT id, label, detected_as, false_alarm, faint OR repeated AS hidden, features"
        " FROM events LEFT JOIN event_features ON event_id = id AND network_id = ?"
        f" WHERE analysis_id {_AMONG}",
        [network_id, json.dumps(analysis_ids)],
    ).fetchall()


def rename_events(store: Store, namings: Iterable[tuple[int, Naming]]) -> None:
    """Follow it with `rule_again`."""
    store.db.executemany(
        "UPDATE OR IGNORE events"
        " SET label = ?2, named_from = nullif(detected_as, ?2), false_alarm = ?3 WHERE id = ?1",
        ((event_id, *naming) for event_id, naming in namings),
    )


def rule_again(store: Store, analysis_ids: Sequence[int]) -> None:
    """Bring the events' verdicts, and the ranking of their clips, into line with new labels."""
    ids = [json.dumps(analysis_ids)]
    events = f"SELECT id FROM events WHERE analysis_id {_AMONG}"
    store.db.execute(
        "UPDATE clips SET label = events.label FROM events"
        f" WHERE events.id = event_id AND analysis_id {_AMONG} AND clips.label != events.label",
        ids,
    )
    store.db.execute(
        f"INSERT INTO events_to_rule SELECT event_id FROM rulings WHERE event_id IN ({events})", ids
    )
    store.db.execute(
        "INSERT INTO verdicts_to_apply SELECT verdicts.id FROM recordings"
        f" CROSS JOIN verdicts USING (fingerprint) WHERE analysis_id {_AMONG}",
        ids,
    )


def credit_to(store: Store, analysis_id: int, model: str) -> None:
    """It takes the place of any earlier analysis by that model, which found the same events."""
    store.db.execute(
        "DELETE FROM analyses WHERE id != :id AND model = :model"
        " AND (recording_id, thresholds, time_expansion)"
        " = (SELECT recording_id, thresholds, time_expansion FROM analyses WHERE id = :id)",
        {"id": analysis_id, "model": model},
    )
    store.db.execute("UPDATE analyses SET model = ? WHERE id = ?", [model, analysis_id])
    store.db.execute(
        "UPDATE recordings SET updated_at = max(?, updated_at + 0.001) WHERE analysis_id = ?",
        [time.time(), analysis_id],
    )


def judged_examples(store: Store) -> list[sqlite3.Row]:
    """The verified and the rejected events that count, each sound once, newest verdict first."""
    return store.db.execute(
        "SELECT * FROM judged_events"
        " WHERE id IN (SELECT event_id FROM rulings WHERE verdict != 'unsure')"
        " ORDER BY judged_at DESC, id"
    ).fetchall()


def label_counts(store: Store) -> dict[str, int]:
    """Of the events that count, by the model's label."""
    return dict(store.db.execute("SELECT label, count(*) FROM current_events GROUP BY label"))


def count_set_aside(store: Store) -> int:
    return int(store.db.execute("SELECT count(*) FROM set_aside_events").fetchone()[0])
