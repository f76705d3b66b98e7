"""What was recorded: each recording as its recorder wrote it, and the files in which it lies."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from edge_classify.store.connection import Store, Values, among
from edge_classify.store.deployments import OF_SOURCES, Sources, save_placements, sources_as_json
from edge_classify.store.records import (
    FileStatus,
    OtherFile,
    Placement,
    Recorded,
    Role,
    parse_time,
)
from edge_classify.store.suggestions import move_suggestions
from edge_classify.store.verdict_matching import rematch

_FILE_COLUMNS = ("file", "path", "size_bytes", "modified_at", "problem", "reason")
RECORDING_COLUMNS = [f.name for f in fields(Recorded) if f.name not in (*_FILE_COLUMNS, "id")]
COPY_ROLES = f"'{Role.COPY}', '{Role.NO_METADATA}', '{Role.PIECE}'"

_SAVE_RECORDING = f"""
    INSERT INTO recordings ({", ".join(RECORDING_COLUMNS)}, updated_at)
    VALUES (:{", :".join(RECORDING_COLUMNS)}, :now)
    ON CONFLICT (fingerprint) DO UPDATE
    SET ({", ".join(RECORDING_COLUMNS)}) = (:{", :".join(RECORDING_COLUMNS)}),
        updated_at = max(:now, updated_at + 0.001)
    RETURNING id
"""
_SAVE_ORIGINAL = f"""
    INSERT INTO files (recording_id, role, {", ".join(_FILE_COLUMNS)}, found_at)
    VALUES (:id, 'original', :{", :".join(_FILE_COLUMNS)}, :now)
    ON CONFLICT DO UPDATE SET ({", ".join(_FILE_COLUMNS)}) = (:{", :".join(_FILE_COLUMNS)})
"""
_MOVED_VERDICT_COLUMNS = (
    "time_expansion, channel, duration_s, low_hz, high_hz, label, kind, name, reviewer, note,"
    " judged_at, missed_by, imported_from"
)


def recordings_where(
    store: Store, condition: str, values: Values = (), schema: str = "main"
) -> Iterator[Recorded]:
    """For the store's own modules: read the recordings that meet an SQL condition."""
    rows = store.db.execute(
        f"SELECT r.id, {', '.join([*RECORDING_COLUMNS, *_FILE_COLUMNS])}"
        f" FROM {schema}.recordings AS r"
        f" JOIN {schema}.files ON recording_id = r.id AND role = 'original' WHERE {condition}",
        values,
    )
    return map(_recorded, rows)


def find_recording(store: Store, fingerprint: str) -> Recorded | None:
    return next(recordings_where(store, "fingerprint = ?", [fingerprint]), None)


def recordings_with_ids(store: Store, ids: Sequence[int]) -> dict[int, Recorded]:
    return {r.id: r for r in recordings_where(store, f"r.id {among()}", [json.dumps(ids)])}


def failed_recordings(store: Store) -> list[Recorded]:
    return list(recordings_where(store, "problem = ?", [FileStatus.FAILED]))


def recordings_at(store: Store, path: str) -> list[Recorded]:
    return list(recordings_where(store, "path = ?", [path]))


def originals_with_metadata(
    store: Store, fingerprint: str, length_s: float | None
) -> list[Recorded]:
    """Return the recordings that would look like this file, or a longer one, without metadata."""
    condition = "bare_fingerprint = ? AND stored_duration_s >= ?"
    return list(recordings_where(store, condition, [fingerprint, length_s]))


def timed_recordings(store: Store) -> Iterator[Recorded]:
    """Yield the analysed files whose recorder had its clock set."""
    condition = """
        source = 'file' AND clock_time IS NOT NULL AND NOT doubtful_clock
        AND EXISTS (SELECT 1 FROM analyses WHERE analyses.recording_id = r.id AND is_current)
    """
    return recordings_where(store, condition)


def clock_times_by_source(store: Store, sources: Sources) -> Iterator[tuple[str, list[datetime]]]:
    """Yield each source name with the starts that its files state."""
    rows = store.db.execute(
        "SELECT source_name, clock_time FROM recordings"
        f" WHERE source = 'file' AND clock_time IS NOT NULL AND {OF_SOURCES} ORDER BY 1",
        [sources_as_json(sources)],
    )
    for source, own in groupby(rows, itemgetter(0)):
        yield source, [datetime.fromisoformat(clock_time) for _, clock_time in own]


def last_file_of_each_folder(store: Store) -> list[tuple[str, str]]:
    """Return the path and the recorder's time of the latest file in every folder ever seen."""
    rows = store.db.execute(
        r"""
        WITH seen AS (
            SELECT replace(coalesce(path, file), '\', '/') AS path, clock_time
            FROM files JOIN recordings ON recordings.id = recording_id
        )
        SELECT path, max(coalesce(clock_time, '')) FROM seen
        GROUP BY rtrim(path, replace(path, '/', ''))  -- This leaves the folder.
        """
    )
    return [(path, clock_time) for path, clock_time in rows]


def recorder_ids(store: Store) -> set[str]:
    return {each for (each,) in store.db.execute("SELECT DISTINCT recorder FROM recordings")}


def was_given_whole(store: Store, folder: str) -> bool:
    """Test whether a batch was run on this very folder, whose name ends in a separator."""
    query = "SELECT 1 FROM files WHERE role = 'original' AND path = ? || file"
    return store.db.execute(query, [folder]).fetchone() is not None


def other_files(store: Store, recording_ids: Sequence[int]) -> Iterator[OtherFile]:
    """List the recordings' earlier paths in the order in which they were found, then the copies."""
    rest = (
        f"FROM files WHERE recording_id {among()} AND role != 'original'"
        " ORDER BY role != 'earlier path', found_at, path"
    )
    return store.select(OtherFile, rest, [json.dumps(recording_ids)])


def listed_copy(store: Store, path: str, size_bytes: int, modified_at: float) -> OtherFile | None:
    """Return this file's row, if a run listed it as a duplicate and it is untouched since."""
    rest = (
        f"FROM files WHERE (path, size_bytes, modified_at) = (?, ?, ?) AND role IN ({COPY_ROLES})"
    )
    return next(store.select(OtherFile, rest, [path, size_bytes, modified_at]), None)


def save_recording(store: Store, recorded: Recorded, placement: Placement | None = None) -> int:
    """Add or update a recording, and return its id. A new one needs a `placement`.

    If its file now lies elsewhere, the path that it had is kept as an earlier one.
    """
    with store.transaction():
        before = find_recording(store, recorded.fingerprint)
        recording_id = before.id if before and before == recorded else _save(store, recorded)
        if placement:
            save_placements(store, [(recording_id, placement)])
    return recording_id


def change_fingerprint(store: Store, earlier: str, fingerprint: str) -> None:
    """Let a file that was first seen unfinished keep its analyses and verdicts."""
    with store.transaction():
        for table in ("recordings", "verdicts"):
            query = f"UPDATE OR IGNORE {table} SET fingerprint = ? WHERE fingerprint = ?"
            store.db.execute(query, [fingerprint, earlier])
        forget_recording(store, earlier)
        if kept := find_recording(store, fingerprint):
            store.db.execute(
                "UPDATE events SET public_id = public_event_id(?, channel, offset_s, label)"
                " WHERE analysis_id IN (SELECT id FROM analyses WHERE recording_id = ?)",
                [fingerprint, kept.id],
            )
            rematch(store, [kept.id])


def forget_recording(store: Store, fingerprint: str) -> None:
    with store.transaction():
        store.db.execute("DELETE FROM recordings WHERE fingerprint = ?", [fingerprint])


def list_as_piece(
    store: Store, piece: Recorded, original: Recorded, offset_s: float, reason: str
) -> None:
    """Make a recording's files duplicates of another, which gets its verdicts and suggestions."""
    with store.transaction():
        move_suggestions(store, piece, original, offset_s)
        store.db.execute(
            f"INSERT INTO verdicts (fingerprint, offset_s, undone, {_MOVED_VERDICT_COLUMNS})"
            f" SELECT ?, round(offset_s + ?, 6), undone, {_MOVED_VERDICT_COLUMNS} FROM verdicts"
            " WHERE fingerprint = ? ON CONFLICT DO UPDATE SET undone = 1 WHERE excluded.undone",
            [original.fingerprint, offset_s, piece.fingerprint],
        )
        store.db.execute(
            "UPDATE OR IGNORE files SET recording_id = ?, role = ?, reason = ?"
            " WHERE recording_id = ? AND role != ?",
            [original.id, Role.PIECE, reason, piece.id, Role.EARLIER_PATH],
        )
        forget_recording(store, piece.fingerprint)
        rematch(store, [original.id])


def _save(store: Store, recorded: Recorded) -> int:
    values = {name: getattr(recorded, name) for name in (*RECORDING_COLUMNS, *_FILE_COLUMNS)}
    values["clock_time"] = recorded.clock_time and recorded.clock_time.isoformat()
    values["now"] = time.time()
    [(values["id"],)] = store.db.execute(_SAVE_RECORDING, values).fetchall()
    store.db.execute(
        "UPDATE OR IGNORE files SET role = 'earlier path'"
        " WHERE recording_id = :id AND role = 'original' AND path != :path",
        values,
    )
    store.db.execute(_SAVE_ORIGINAL, values)
    return int(values["id"])


def _recorded(row: sqlite3.Row) -> Recorded:
    values = dict(zip(row.keys(), row, strict=True))
    values["clock_time"] = parse_time(values["clock_time"])
    values["problem"] = values["problem"] and FileStatus(values["problem"])
    return Recorded(**values)
