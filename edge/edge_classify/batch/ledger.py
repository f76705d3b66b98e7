"""What became of each file that this run found. Every file is entered exactly once."""

import sqlite3

from edge_classify.recorders.discovery import Found
from edge_classify.store.database import Store
from edge_classify.store.recordings import ANALYSED

UNREADABLE = "unreadable"
RATE_TOO_LOW = "rate_too_low"
FAILED = "failed"
DUPLICATE = "duplicate"
NOT_ANALYSED = (UNREADABLE, RATE_TOO_LOW, FAILED)


class Ledger:
    """Kept in a temporary table, `ledger`, so that memory does not grow with the archive."""

    def __init__(self, store: Store) -> None:
        self._db = store.db
        self._db.execute(
            "CREATE TEMP TABLE ledger (path BLOB PRIMARY KEY, file, fingerprint, size_bytes,"
            " status, reason, fresh)"
        )
        self._db.execute("CREATE INDEX temp.ledger_by_fingerprint ON ledger (fingerprint)")

    def enter(self, found: Found, fingerprint: str | None, size_bytes: int = 0) -> None:
        self._db.execute(
            "INSERT INTO ledger VALUES (?, ?, ?, ?, NULL, '', 0)",
            [bytes(found.path), found.place, fingerprint, size_bytes],
        )

    def settle(self, found: Found, status: str, reason: str = "", *, fresh: bool = False) -> None:
        """`fresh`: the analysis was made in this run."""
        self._db.execute(
            "UPDATE ledger SET status = ?, reason = ?, fresh = ? WHERE path = ?",
            [status, reason, fresh, bytes(found.path)],
        )

    def largest_copy(self, fingerprint: str) -> sqlite3.Row | None:
        query = "SELECT * FROM ledger WHERE fingerprint = ? ORDER BY size_bytes DESC LIMIT 1"
        row: sqlite3.Row | None = self._db.execute(query, [fingerprint]).fetchone()
        return row

    def close(self) -> None:
        """Where a longer copy of a recording turned up after a shorter, only the longer counts."""
        self._db.execute(
            "UPDATE ledger SET status = :duplicate, reason = 'A shorter copy of another file.'"
            " WHERE status != :duplicate AND size_bytes < (SELECT max(size_bytes) FROM ledger AS"
            " other WHERE other.fingerprint = ledger.fingerprint AND other.status = :analysed)",
            {"duplicate": DUPLICATE, "analysed": ANALYSED},
        )
