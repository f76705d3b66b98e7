"""People's verdicts on events. schema/3_review.sql says which events each one speaks for."""

import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from edge_classify.errors import UserError
from edge_classify.store.database import Store
from edge_classify.store.labels import is_negative, known_spelling

MAX_LABEL_CHARACTERS = 100

_SPAN = "fingerprint, time_expansion, channel, offset_s, duration_s, low_hz, high_hz, label"


def confirm(store: Store, *event_ids: int) -> list[int]:
    """Agree with the model. Like `reject` and `relabel`, returns the ids that `undo` takes."""
    with store.transaction():
        return [_judge(store, each, find_event(store, each)["label"]) for each in event_ids]


def reject(store: Store, *event_ids: int) -> list[int]:
    with store.transaction():
        return [_judge(store, each, None) for each in event_ids]


def relabel(store: Store, *event_ids: int, name: str) -> list[int]:
    """To name an event noise is to reject it."""
    label = None if is_negative(name) else _label_for(store, name)
    with store.transaction():
        return [_judge(store, each, label) for each in event_ids]


def undo(store: Store, verdict_ids: Iterable[int]) -> None:
    with store.transaction():
        store.db.executemany("UPDATE verdicts SET undone = 1 WHERE id = ?", zip(verdict_ids))


def merge_verdicts(db: sqlite3.Connection, other: str) -> None:
    """Take in the verdicts of the database attached as `other`. What either undid stays undone."""
    columns = f"{_SPAN}, final_label, judged_at, undone"
    db.execute(
        f"INSERT INTO main.verdicts ({columns}) SELECT {columns} FROM {other}.verdicts WHERE TRUE"
        " ON CONFLICT DO UPDATE SET undone = 1 WHERE excluded.undone AND NOT undone"
    )


def find_event(store: Store, event_id: int) -> sqlite3.Row:
    query = "SELECT * FROM judged_events WHERE id = ?"
    event: sqlite3.Row | None = store.db.execute(query, [event_id]).fetchone()
    if event is None:
        raise UserError(
            "This event is no longer among the results: its recording may have been "
            "analysed again. Reload the page."
        )
    return event


def ruled_events(store: Store) -> sqlite3.Cursor:
    """Judged events of every analysis, current or not, by recording and newest verdict first.

    `shared` is true where an event that is not rejected lies at the same time in the same analysis.
    """
    return store.db.execute(
        """
        SELECT e.*, rulings.final_label, r.fingerprint, r.file, path, site, doubtful_clock,
               a.time_expansion, clips.file AS clip, clips.offset_s AS clip_offset_s,
               EXISTS (
                   SELECT 1 FROM events AS o LEFT JOIN rulings AS theirs ON theirs.event_id = o.id
                   WHERE o.analysis_id = e.analysis_id AND o.channel = e.channel AND o.id != e.id
                     AND o.offset_s < e.offset_s + e.duration_s
                     AND e.offset_s < o.offset_s + o.duration_s
                     AND theirs.verdict IS NOT 'rejected'
               ) AS shared
        FROM rulings
        CROSS JOIN events AS e ON e.id = rulings.event_id
        JOIN verdicts ON verdicts.id = rulings.verdict_id
        JOIN analyses AS a ON a.id = e.analysis_id
        JOIN recordings AS r ON r.id = a.recording_id AND r.time_expansion = a.time_expansion
        LEFT JOIN clips ON clips.event_id = e.id
        ORDER BY r.fingerprint, e.channel, judged_at DESC, clip IS NULL, e.id
        """
    )


def known_labels(store: Store) -> list[str]:
    """Every label that a current model knows or a person has given."""
    rows = store.db.execute(
        "SELECT key FROM (SELECT DISTINCT thresholds FROM current_recordings),"
        " json_each(thresholds)"
        " UNION SELECT final_label FROM rulings WHERE final_label IS NOT NULL ORDER BY 1"
    )
    return [label for (label,) in rows]


def tally_of_changes(store: Store) -> int:
    """Rises with every verdict and every undoing."""
    return int(store.db.execute("SELECT total(1 + undone) FROM verdicts").fetchone()[0])


def _label_for(store: Store, name: str) -> str:
    """A name already in use keeps its spelling, so that one species is not counted as two."""
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_LABEL_CHARACTERS or not name.isprintable():
        raise UserError(f"A label needs 1 to {MAX_LABEL_CHARACTERS} printable characters.")
    return known_spelling(name, known_labels(store)) or name


def _judge(store: Store, event_id: int, final_label: str | None) -> int:
    judged_at = _next_time(store, find_event(store, event_id)["fingerprint"])
    [(verdict_id,)] = store.db.execute(
        f"INSERT INTO verdicts ({_SPAN}, final_label, judged_at)"
        f" SELECT {_SPAN}, ?, ? FROM current_events WHERE id = ? RETURNING id",
        [final_label, judged_at.isoformat(timespec="microseconds"), event_id],
    ).fetchall()
    return int(verdict_id)


def _next_time(store: Store, fingerprint: str) -> datetime:
    """Now, unless a clock that runs behind would let an older verdict outrank this one."""
    query = "SELECT max(judged_at) FROM verdicts WHERE fingerprint = ?"
    [latest] = store.db.execute(query, [fingerprint]).fetchone()
    now = datetime.now(UTC)
    return max(now, datetime.fromisoformat(latest) + timedelta(microseconds=1)) if latest else now
