"""The status of each file that the current batch has found. Every file is entered exactly once."""

import os
import sqlite3
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.identity import Identity
from edge_classify.store.copies import VARIANT_NOTE
from edge_classify.store.database import Store
from edge_classify.store.recordings import ANALYSED, DUPLICATE, FAILED

_NOT_A_COPY = f"status IS NOT '{DUPLICATE}'"
_ANALYSED_RECORDINGS = f"""(
    SELECT current_recordings.* FROM file_status JOIN current_recordings USING (fingerprint)
    WHERE file_status.status = '{ANALYSED}'
)"""
_WITH_ANY_VARIANT = "fingerprint BETWEEN :fingerprint AND :fingerprint || '.'"
_SHARING_A_FINGERPRINT = f"""
    SELECT fingerprint, path, file, size_bytes, modified_at, site, FALSE AS in_this_run
    FROM recordings WHERE {_WITH_ANY_VARIANT} UNION ALL
    SELECT fingerprint, path, file, size_bytes, modified_at, NULL, TRUE
    FROM file_status WHERE {_WITH_ANY_VARIANT} AND {_NOT_A_COPY}
"""
_MARK_LESSER_COPIES = f"""
    UPDATE file_status AS this SET status = '{DUPLICATE}', reason = iif(
        better.length_s > this.length_s, 'A shorter copy of ', 'The same recording as '
    ) || better.file || '.'
    FROM file_status AS better
    WHERE better.fingerprint = this.fingerprint AND this.{_NOT_A_COPY} AND better.{_NOT_A_COPY}
      AND (better.length_s, better.size_bytes, this.rowid)
        > (this.length_s, this.size_bytes, better.rowid)
"""
_CAUTIONS = {
    "damaged": "damaged",
    "variant": f"instr(reason, '{VARIANT_NOTE}')",
    "no_sound": "analysed_s = 0",
    "deaf": "deaf_s > 0.5 * analysed_s",
    "doubtful_clock": "doubtful_clock",
    "no_time": "start_time IS NULL",
    "no_zone": "start_time = site_time",
    "utc_at_unknown_place": "start_time LIKE '%+00:00' AND timezone IS NULL AND longitude IS NULL",
}


class FileStatus:
    """Kept in a temporary table, so that memory does not grow with the archive."""

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self._db.execute(
            "CREATE TEMP TABLE file_status (raw_path BLOB PRIMARY KEY, path TEXT, file TEXT,"
            " fingerprint TEXT, length_s, size_bytes, modified_at, status, reason, fresh)"
        )
        self._db.execute("CREATE INDEX temp.all_by_fingerprint ON file_status (fingerprint)")
        self._db.execute(
            f"CREATE INDEX temp.originals ON file_status (fingerprint) WHERE {_NOT_A_COPY}"
        )

    def add(self, found: Found, identity: Identity, fingerprint: str) -> None:
        """Enter a file whose status is not yet known."""
        self._db.execute(
            "INSERT INTO file_status VALUES (?, ?, ?, ?, ?, ?, ?, NULL, '', 0)",
            [
                *(bytes(found.path), printable(str(found.path)), found.place, fingerprint),
                *(identity.length_s or 0, identity.size_bytes, identity.modified_at),
            ],
        )

    def mark(self, found: Found, status: str, reason: str = "", *, fresh: bool = False) -> None:
        """`fresh`: the analysis was made in this run."""
        self._db.execute(
            "INSERT INTO file_status (raw_path, path, file, status, reason, fresh)"
            " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (raw_path) DO UPDATE"
            " SET (status, reason, fresh) = (excluded.status, excluded.reason, excluded.fresh)",
            [bytes(found.path), printable(str(found.path)), found.place, status, reason, fresh],
        )

    def mark_as_copy(self, found: Found, of_fingerprint: str, reason: str) -> None:
        self._db.execute(
            "UPDATE file_status SET status = ?, reason = ?, fingerprint = ? WHERE raw_path = ?",
            [DUPLICATE, reason, of_fingerprint, bytes(found.path)],
        )

    def mark_if_lesser_copy(self, found: Found) -> bool:
        """Mark it a duplicate if this run has found a better copy, and that has not failed."""
        query = f"{_MARK_LESSER_COPIES} AND this.raw_path = ? AND better.status IS NOT '{FAILED}'"
        return self._db.execute(query, [bytes(found.path)]).rowcount > 0

    def mark_lesser_copies(self) -> None:
        """Those that a better copy followed."""
        self._db.execute(f"{_MARK_LESSER_COPIES} AND better.status = '{ANALYSED}'")

    def mark_all_as_copies(self, fingerprint: str, of_fingerprint: str, reason: str) -> None:
        self._db.execute(
            "UPDATE file_status SET status = ?, reason = ?, fingerprint = ? WHERE fingerprint = ?",
            [DUPLICATE, reason, of_fingerprint, fingerprint],
        )

    def save_copies(self) -> None:
        """Store this run's list of duplicates. Rows that are already right are left alone."""
        ours = (
            "SELECT path, file, fingerprint, reason, size_bytes, modified_at FROM file_status"
            f" WHERE status = '{DUPLICATE}'"
        )
        with self._store.transaction():
            self._db.execute(
                "DELETE FROM copies WHERE (path IN (SELECT path FROM file_status)"
                f" OR (fingerprint, file) IN (SELECT fingerprint, file FROM ({ours})))"
                f" AND path IN (SELECT path FROM (SELECT * FROM copies EXCEPT {ours}))"
            )
            self._db.execute(f"INSERT OR IGNORE INTO copies {ours}")

    def __contains__(self, fingerprint: object) -> bool:
        """Whether the run has met this recording, or a copy of it."""
        query = "SELECT 1 FROM file_status WHERE fingerprint = ?"
        return self._db.execute(query, [fingerprint]).fetchone() is not None

    def has_original(self, fingerprint: str) -> bool:
        """Whether the run has met it in a file that is no duplicate."""
        query = f"SELECT 1 FROM file_status WHERE fingerprint = ? AND {_NOT_A_COPY}"
        return self._db.execute(query, [fingerprint]).fetchone() is not None

    def sharing(self, fingerprint: str) -> list[sqlite3.Row]:
        """The stored recordings, and this run's files, with this fingerprint or a variant of it."""
        return self._db.execute(_SHARING_A_FINGERPRINT, {"fingerprint": fingerprint}).fetchall()

    def like_originals_without_metadata(self) -> list[Found]:
        """The files with the fingerprint that a stored recording would have without metadata."""
        rows = self._db.execute(
            "SELECT DISTINCT raw_path, file_status.file FROM file_status"
            " JOIN recordings ON bare_fingerprint = file_status.fingerprint"
            f" WHERE file_status.{_NOT_A_COPY}"
        )
        return [Found(Path(os.fsdecode(raw_path)), place) for raw_path, place in rows]

    def counts(self) -> Counter[str]:
        query = "SELECT status, count(*) FROM file_status GROUP BY status"
        return Counter(dict(self._db.execute(query)))

    def count_analysed_earlier(self) -> int:
        query = "SELECT count(*) FROM file_status WHERE status = ? AND NOT fresh"
        return int(self._db.execute(query, [ANALYSED]).fetchone()[0])

    def first_reasons(self, statuses: Sequence[str], limit: int) -> list[sqlite3.Row]:
        """Rows of `file` and `reason`."""
        marks = ", ".join("?" * len(statuses))
        query = f"SELECT file, reason FROM file_status WHERE status IN ({marks}) ORDER BY rowid"
        return self._db.execute(f"{query} LIMIT ?", [*statuses, limit]).fetchall()

    def caution_counts(self) -> dict[str, int]:
        """How many of the analysed files call for each caution."""
        totals = ", ".join(f"total({condition})" for condition in _CAUTIONS.values())
        counts = self._db.execute(f"SELECT {totals} FROM {_ANALYSED_RECORDINGS}").fetchone()
        return dict(zip(_CAUTIONS, map(int, counts), strict=True))

    def count_excluded(self) -> int:
        query = "SELECT total(excluded) FROM file_status JOIN recordings USING (fingerprint)"
        return int(self._db.execute(query).fetchone()[0])

    def analysed_s(self) -> float:
        query = f"SELECT total(analysed_s) FROM {_ANALYSED_RECORDINGS}"
        return float(self._db.execute(query).fetchone()[0])

    def events_by_label(self, *, with_species: bool) -> list[sqlite3.Row]:
        """Rows of label, number of events and number of files."""
        label = "label" if with_species else "detected_as"
        return self._db.execute(
            f"SELECT {label}, count(*), count(DISTINCT analysis_id)"
            f" FROM {_ANALYSED_RECORDINGS} JOIN events USING (analysis_id)"
            " WHERE NOT (faint OR repeated OR false_alarm) GROUP BY 1"
        ).fetchall()

    def count_set_aside(self) -> int:
        """Only a learned model sets events aside, so without one they are not read."""
        if not self._db.execute("SELECT 1 FROM naming_models").fetchone():
            return 0
        query = (
            f"SELECT count(*) FROM {_ANALYSED_RECORDINGS} JOIN set_aside_events USING (analysis_id)"
        )
        return int(self._db.execute(query).fetchone()[0])
