"""The files that the current batch has found, each exactly once, with what became of it."""

import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.identity import Identity
from edge_classify.store.connection import Store, among
from edge_classify.store.recordings import COPY_ROLES
from edge_classify.store.records import Deployment, FileStatus, RecordingRow, Role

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
    """The list is a temporary table, so that memory does not grow with the archive."""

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
