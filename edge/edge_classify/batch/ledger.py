"""What became of each file that this run found. Every file is entered exactly once."""

from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.identity import Identity
from edge_classify.store.copies import DUPLICATE
from edge_classify.store.database import Store
from edge_classify.store.recordings import ANALYSED

UNREADABLE = "unreadable"
RATE_TOO_LOW = "rate_too_low"
FAILED = "failed"
NOT_ANALYSED = (UNREADABLE, RATE_TOO_LOW, FAILED)
NOT_A_COPY = f"status IS NOT '{DUPLICATE}'"

# Of the copies of one recording the longest counts, then the largest, then the first.
_SETTLE_OUTDONE = f"""
    UPDATE ledger AS this SET status = '{DUPLICATE}', reason = iif(
        better.length_s > this.length_s, 'A shorter copy of ', 'The same recording as '
    ) || better.file || '.'
    FROM ledger AS better
    WHERE better.fingerprint = this.fingerprint AND this.{NOT_A_COPY} AND better.{NOT_A_COPY}
      AND (better.length_s, better.size_bytes, this.rowid)
        > (this.length_s, this.size_bytes, better.rowid)
"""


class Ledger:
    """Kept in a temporary table, `ledger`, so that memory does not grow with the archive."""

    def __init__(self, store: Store) -> None:
        self._store, self._db = store, store.db
        self._db.execute(
            "CREATE TEMP TABLE ledger (raw_path BLOB PRIMARY KEY, path TEXT, file TEXT,"
            " fingerprint TEXT, length_s, size_bytes, modified_at, status, reason, fresh)"
        )
        self._db.execute(f"CREATE INDEX temp.originals ON ledger (fingerprint) WHERE {NOT_A_COPY}")

    def enter(self, found: Found, identity: Identity, variant: str) -> None:
        self._db.execute(
            "INSERT INTO ledger VALUES (?, ?, ?, ?, ?, ?, ?, NULL, '', 0)",
            [
                *(bytes(found.path), printable(str(found.path)), found.place),
                identity.fingerprint + variant,
                *(identity.length_s or 0, identity.size_bytes, identity.modified_at),
            ],
        )

    def has(self, fingerprint: str) -> bool:
        query = f"SELECT 1 FROM ledger WHERE fingerprint = ? AND {NOT_A_COPY}"
        return self._db.execute(query, [fingerprint]).fetchone() is not None

    def settle(self, found: Found, status: str, reason: str = "", *, fresh: bool = False) -> None:
        """`fresh`: the analysis was made in this run."""
        self._db.execute(
            "INSERT INTO ledger (raw_path, path, file, status, reason, fresh)"
            " VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (raw_path) DO UPDATE"
            " SET (status, reason, fresh) = (excluded.status, excluded.reason, excluded.fresh)",
            [bytes(found.path), printable(str(found.path)), found.place, status, reason, fresh],
        )

    def settle_as_copy(self, found: Found, of_fingerprint: str, reason: str) -> None:
        self._db.execute(
            "UPDATE ledger SET status = ?, reason = ?, fingerprint = ? WHERE raw_path = ?",
            [DUPLICATE, reason, of_fingerprint, bytes(found.path)],
        )

    def settle_if_outdone(self, found: Found) -> bool:
        """By a better copy of the same recording, unless that one has failed."""
        query = f"{_SETTLE_OUTDONE} AND this.raw_path = ? AND better.status IS NOT '{FAILED}'"
        return self._db.execute(query, [bytes(found.path)]).rowcount > 0

    def close(self) -> None:
        """Settle the files that a better copy followed, and list this run's copies."""
        with self._store.transaction():
            self._db.execute(f"{_SETTLE_OUTDONE} AND better.status = '{ANALYSED}'")
            self._db.execute(
                "DELETE FROM copies WHERE path IN (SELECT path FROM ledger)"
                " OR (fingerprint, file) IN (SELECT fingerprint, file FROM ledger"
                f" WHERE status = '{DUPLICATE}')"
            )
            self._db.execute(
                "INSERT OR REPLACE INTO copies SELECT path, file, fingerprint, reason, size_bytes,"
                f" modified_at FROM ledger WHERE status = '{DUPLICATE}'"
            )
