"""An open results folder: its transactions, and queries that return typed records."""

import sqlite3
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial, wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

DATABASE_NAME = "detections.sqlite"
LOG_BYTES = 4_000_000

Values = Sequence[Any] | Mapping[str, Any]
_Asked = TypeVar("_Asked", bound=Hashable)
_Answer = TypeVar("_Answer")
_Record = TypeVar("_Record", bound=NamedTuple)


@dataclass(frozen=True, slots=True)
class Store:
    """An open results folder, for one thread. Only the store's own modules use `db`."""

    folder: Path
    db: sqlite3.Connection
    read_only: bool = False
    remembered: dict[Hashable, tuple[int, Any]] = field(default_factory=dict, compare=False)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Change the results wholly or not at all. Keep it short: a station may be waiting."""
        is_outermost, rows_before = not self.db.in_transaction, self.db.total_changes
        try:
            with self.housekeeping():
                yield
                if is_outermost and self.db.in_transaction and self.db.total_changes != rows_before:
                    self.db.execute("UPDATE changes SET count = count + 1")
        finally:
            self.remembered.clear()

    @contextmanager
    def housekeeping(self) -> Iterator[None]:
        """Run a transaction that changes nothing in the tables, the exports or the report."""
        if self.db.in_transaction:
            yield
            return
        self._checkpoint_if_due()
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Make several queries agree, while a station or a batch goes on writing."""
        self.db.execute("BEGIN")
        with self.db:
            yield

    def count_changes(self) -> int:
        """Return a number that rises whenever the results change."""
        return int(self.db.execute("SELECT count FROM changes").fetchone()[0])

    def count_written_rows(self) -> int:
        """Return the number of rows that this connection has added, changed or deleted."""
        return self.db.total_changes

    def tuples(self, query: str, values: Values = ()) -> sqlite3.Cursor:
        cursor = self.db.cursor()
        cursor.row_factory = None
        return cursor.execute(query, values)

    def records(self, record: type[_Record], query: str, values: Values = ()) -> Iterator[_Record]:
        """Run a query whose columns are the record's fields, in their order."""
        return map(partial(tuple.__new__, record), self.tuples(query, values))

    def select(self, record: type[_Record], rest: str, values: Values = ()) -> Iterator[_Record]:
        """Select the columns that the record's fields name. `rest` begins with FROM."""
        return self.records(record, f"SELECT {', '.join(record._fields)} {rest}", values)

    def _checkpoint_if_due(self) -> None:
        """Copy the write-ahead log into the database, while this connection bars all writers.

        SQLite 3.7.0 to 3.51.2 can lose a commit, or corrupt the file, if one connection checkpoints
        while another starts the log afresh. Pi OS has 3.40 or 3.46, and a station has several
        writers. So `take_over_checkpoints` turns off the automatic ones, which take no write lock.
        """
        path = self.folder / DATABASE_NAME
        if _log_bytes(path) <= LOG_BYTES:
            return
        self.db.execute("BEGIN IMMEDIATE")
        # If the disk is full, the log keeps everything, and the next transaction reports the fault.
        with self.db, suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as copier:
            copier.execute("PRAGMA wal_checkpoint(PASSIVE)")


def once_for_each_change(
    read: Callable[[Store, _Asked], _Answer],
) -> Callable[[Store, _Asked], _Answer]:
    """Remember a slow reading until the results change. Its callers must not change the answer."""

    @wraps(read)
    def remembering(store: Store, asked: _Asked) -> _Answer:
        key, changes = (read, asked), store.count_changes()
        if key not in store.remembered or store.remembered[key][0] != changes:
            store.remembered[key] = changes, read(store, asked)
        return cast(_Answer, store.remembered[key][1])

    return remembering


def take_over_checkpoints(db: sqlite3.Connection) -> None:
    """The checkpoint on closing stays. It is safe, as only the last connection makes it."""
    db.execute("PRAGMA wal_autocheckpoint = 0")
    # The file is cut back to this whenever the log starts afresh, so its size tells when it is due.
    db.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")


def among(parameter: str = "?") -> str:
    """Return the SQL that tests a value against a JSON list, which may be of any length."""
    return f"IN (SELECT value FROM json_each({parameter}))"


def _log_bytes(path: Path) -> int:
    with suppress(OSError):
        return path.with_name(f"{path.name}-wal").stat().st_size
    return 0
