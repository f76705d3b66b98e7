"""What was recorded: each recording as its recorder wrote it, and the files in which it lies.

`RunFiles` lists the files of a batch while it runs, and then stores the duplicates among them.
"""

import json
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.identity import Identity
from edge_classify.recorders.pieces import TimedFile
from edge_classify.store.connection import Store, Values, among
from edge_classify.store.deployments import OF_SOURCES, Sources, save_placements, sources_as_json
from edge_classify.store.records import (
    Deployment,
    FileStatus,
    OtherFile,
    Placement,
    Recorded,
    RecordingRow,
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

_NOT_A_COPY = f"status IS NOT '{FileStatus.DUPLICATE}'"
_ANALYSED = (
    f"fingerprint IN (SELECT fingerprint FROM run_files WHERE status = '{FileStatus.ANALYSED}')"
)
_WITH_ANY_VARIANT = "fingerprint BETWEEN :fingerprint AND :fingerprint || '.'"
_MARK_LESSER_COPIES = f"""
    UPDATE run_files AS this
    SET status = '{FileStatus.DUPLICATE}', role = '{Role.COPY}', reason = iif(
        better.length_s > this.length_s, 'A shorter copy of ', 'The same recording as '
    ) || better.file || '.'
    FROM run_files AS better
    WHERE better.fingerprint = this.fingerprint AND this.{_NOT_A_COPY} AND better.{_NOT_A_COPY}
      AND (better.length_s, better.size_bytes, this.rowid)
        > (this.length_s, this.size_bytes, better.rowid)
"""
_COPY_COLUMNS = "recording_id, role, file, path, size_bytes, modified_at, reason"
_COPIES = f"""
    SELECT id AS recording_id, role, file, path, size_bytes, modified_at, reason
    FROM run_files JOIN recordings USING (fingerprint) WHERE status = '{FileStatus.DUPLICATE}'
"""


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


def timed_recordings(store: Store) -> Iterator[TimedFile]:
    """Yield the analysed files whose recorder had its clock set."""
    query = """
        SELECT fingerprint, path, recorder, device, clock_time, coalesce(duration_s, 0),
               coalesce(stored_duration_s, 0), coalesce(sample_rate, 0), coalesce(channels, 0),
               time_expansion, is_piece
        FROM recordings AS r JOIN files ON recording_id = r.id AND role = 'original'
        WHERE source = 'file' AND clock_time IS NOT NULL AND NOT doubtful_clock
        AND EXISTS (SELECT 1 FROM analyses WHERE analyses.recording_id = r.id AND is_current)
    """
    for fingerprint, path, recorder, device, clock_time, *rest in store.tuples(query):
        clock = datetime.fromisoformat(clock_time).replace(tzinfo=None)
        yield TimedFile(fingerprint, path, recorder, device, clock, *rest)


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


class SeenFile(NamedTuple):
    """A stored recording's file, or one that this run has found. Only the first has a `site`."""

    fingerprint: str
    path: str
    file: str
    size_bytes: int | None
    modified_at: float | None
    site: str | None = None
    in_this_run: bool = False


class TimedRunFile(NamedTuple):
    clock_time: str
    path: str
    recording_id: int


class RunFiles:
    """The files that the current batch has found, each exactly once, with what became of it.

    The list is a temporary table, so that memory does not grow with the archive.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self.armed_fingerprints: set[str] = set()
        self._db.execute(
            "CREATE TEMP TABLE run_files (raw_path BLOB PRIMARY KEY, path TEXT, file TEXT,"
            " fingerprint TEXT, length_s, size_bytes, modified_at, status, role, reason, fresh)"
        )
        self._db.execute("CREATE INDEX temp.run_files_by_fingerprint ON run_files (fingerprint)")
        self._db.execute(
            f"CREATE INDEX temp.run_originals ON run_files (fingerprint) WHERE {_NOT_A_COPY}"
        )

    def add(self, found: Found, identity: Identity, fingerprint: str) -> None:
        """Enter a file whose status is not yet known."""
        self._db.execute(
            "INSERT INTO run_files VALUES (:raw_path, :path, :file, :fingerprint, :length_s,"
            " :size_bytes, :modified_at, NULL, NULL, '', 0)",
            _names_of(found)
            | {
                "fingerprint": fingerprint,
                "length_s": identity.length_s or 0,
                "size_bytes": identity.size_bytes,
                "modified_at": identity.modified_at,
            },
        )

    def mark(
        self, found: Found, status: FileStatus, reason: str = "", *, fresh: bool = False
    ) -> None:
        """`fresh` means that the analysis was made in this run."""
        self._db.execute(
            "INSERT INTO run_files (raw_path, path, file, status, reason, fresh)"
            " VALUES (:raw_path, :path, :file, :status, :reason, :fresh) ON CONFLICT (raw_path)"
            " DO UPDATE SET (status, reason, fresh) = (:status, :reason, :fresh)",
            _names_of(found) | {"status": status, "reason": reason, "fresh": fresh},
        )

    def mark_as_copy(self, found: Found, of_fingerprint: str, role: Role, reason: str) -> None:
        self._db.execute(
            "UPDATE run_files SET (status, role, reason, fingerprint) = (?, ?, ?, ?)"
            " WHERE raw_path = ?",
            [FileStatus.DUPLICATE, role, reason, of_fingerprint, bytes(found.path)],
        )

    def mark_all_as_pieces(self, fingerprint: str, of_fingerprint: str, reason: str) -> None:
        self._db.execute(
            "UPDATE run_files SET (status, role, reason, fingerprint) = (?, ?, ?, ?)"
            " WHERE fingerprint = ?",
            [FileStatus.DUPLICATE, Role.PIECE, reason, of_fingerprint, fingerprint],
        )

    def mark_if_lesser_copy(self, found: Found) -> bool:
        """Mark a file as a duplicate if this run has found a better copy, which has not failed."""
        query = f"{_MARK_LESSER_COPIES} AND this.raw_path = ? AND better.status IS NOT ?"
        return self._db.execute(query, [bytes(found.path), FileStatus.FAILED]).rowcount > 0

    def mark_lesser_copies(self) -> None:
        """Mark the files that were found before a better copy."""
        self._db.execute(f"{_MARK_LESSER_COPIES} AND better.status = ?", [FileStatus.ANALYSED])

    def save_copies(self) -> None:
        """Store this run's duplicates in `files`. Rows that are already right are left alone."""
        with self._store.transaction():
            self._db.execute(
                f"""
                DELETE FROM files WHERE role IN ({COPY_ROLES})
                AND (path IN (SELECT path FROM run_files)
                     OR (recording_id, file) IN (SELECT recording_id, file FROM ({_COPIES})))
                AND ({_COPY_COLUMNS}) NOT IN ({_COPIES})
                """
            )
            self._db.execute(
                f"INSERT OR IGNORE INTO files ({_COPY_COLUMNS}, found_at)"
                f" SELECT *, ? FROM ({_COPIES})",
                [time.time()],
            )

    def __contains__(self, fingerprint: object) -> bool:
        """Test whether the run has met this recording, or a copy of it."""
        query = "SELECT 1 FROM run_files WHERE fingerprint = ?"
        is_a_file = self._db.execute(query, [fingerprint]).fetchone() is not None
        return is_a_file or fingerprint in self.armed_fingerprints

    def has_original(self, fingerprint: str) -> bool:
        """Test whether the run has met this recording in a file that is no duplicate."""
        query = f"SELECT 1 FROM run_files WHERE fingerprint = ? AND {_NOT_A_COPY}"
        return self._db.execute(query, [fingerprint]).fetchone() is not None

    def has_any_assigned(self, deployments: Iterable[Deployment]) -> bool:
        """Test whether an earlier run assigned one of these to a recording of this run."""
        query = f"""
            SELECT 1 FROM run_files JOIN recordings AS r USING (fingerprint)
            JOIN assignments ON recording_id = r.id
            WHERE deployment_id IN (SELECT id FROM deployments WHERE digest {among()})
        """
        digests = json.dumps([each.digest for each in deployments])
        return self._db.execute(query, [digests]).fetchone() is not None

    def timed_files(self, folder: Path) -> Iterator[TimedRunFile]:
        """Yield the files in and below a folder that state a start, duplicates too, in order."""
        first = bytes(folder / "_")[:-1]  # The folder's path, with one separator after it.
        query = (
            "SELECT clock_time, path, id FROM run_files JOIN recordings USING (fingerprint)"
            " WHERE raw_path BETWEEN ? AND ? AND clock_time IS NOT NULL ORDER BY 1, 2"
        )
        return self._store.records(TimedRunFile, query, [first, first + b"\xff"])

    def source_names(self) -> set[str]:
        query = "SELECT DISTINCT source_name FROM run_files JOIN recordings USING (fingerprint)"
        return {each for (each,) in self._db.execute(query)}

    def sharing(self, fingerprint: str) -> list[SeenFile]:
        """Return the stored and this run's files with this fingerprint or a variant of it."""
        query = f"""
            SELECT fingerprint, path, file, size_bytes, modified_at, site, FALSE
            FROM placed_recordings WHERE {_WITH_ANY_VARIANT} UNION ALL
            SELECT fingerprint, path, file, size_bytes, modified_at, NULL, TRUE
            FROM run_files WHERE {_WITH_ANY_VARIANT} AND {_NOT_A_COPY}
        """
        return list(self._store.records(SeenFile, query, {"fingerprint": fingerprint}))

    def like_originals_without_metadata(self) -> list[Found]:
        """Return the files with the fingerprint that a recording would have without metadata."""
        rows = self._db.execute(
            "SELECT DISTINCT raw_path, file FROM run_files"
            f" JOIN recordings ON bare_fingerprint = run_files.fingerprint WHERE {_NOT_A_COPY}"
        )
        return [Found(Path(os.fsdecode(raw_path)), place) for raw_path, place in rows]

    def counts(self) -> Counter[str]:
        """Return the number of files with each status."""
        query = "SELECT status, count(*) FROM run_files GROUP BY status"
        return Counter(dict(self._db.execute(query)))

    def count_analysed_earlier(self) -> int:
        query = "SELECT count(*) FROM run_files WHERE status = ? AND NOT fresh"
        return int(self._db.execute(query, [FileStatus.ANALYSED]).fetchone()[0])

    def count_excluded(self) -> int:
        query = "SELECT total(excluded) FROM run_files JOIN placed_recordings USING (fingerprint)"
        return int(self._db.execute(query).fetchone()[0])

    def first_reasons(self, statuses: Sequence[str], limit: int) -> list[tuple[str, str]]:
        """Return the names of the first files that have these statuses, each with its reason."""
        query = f"SELECT file, reason FROM run_files WHERE status {among()} ORDER BY rowid LIMIT ?"
        return [(f, why) for f, why in self._db.execute(query, [json.dumps(statuses), limit])]

    def analysed_recordings(self) -> Iterator[RecordingRow]:
        return self._store.select(RecordingRow, f"FROM current_recordings WHERE {_ANALYSED}")

    def count_variants(self) -> int:
        """Count the analysed files that begin as another recording does, and then differ."""
        query = f"""
            SELECT count(*) FROM current_recordings WHERE {_ANALYSED} AND instr(fingerprint, '-')
            AND substr(fingerprint, 1, instr(fingerprint, '-') - 1)
                IN (SELECT fingerprint FROM recordings)
        """
        return int(self._db.execute(query).fetchone()[0])


def _names_of(found: Found) -> dict[str, object]:
    return {"raw_path": bytes(found.path), "path": printable(str(found.path)), "file": found.place}
