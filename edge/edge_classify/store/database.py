"""The results folder: opening it, explaining its faults, and the record of its written files.

All of this also works on a disk that is read-only or full.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import quote_from_bytes

from edge_classify.errors import UserError
from edge_classify.locked_files import locked_by_sqlite
from edge_classify.recorders.discovery import printable
from edge_classify.store.connection import DATABASE_NAME, Store, take_over_checkpoints
from edge_classify.store.migration import bring_up_to_date, is_up_to_date
from edge_classify.wording import hint

DatabaseError = sqlite3.Error

TABLE_NAMES = ("detections.csv", "recordings.csv")
_SMALLEST_DATABASE_BYTES = 512
_SMALLEST_INDEX_BYTES = 32_768
_WAIT_FOR_OTHER_WRITER_S = 60
_DISK_ADVICE = "Check the disk and its free space, then try again."
_DAMAGE_ADVICE = "Restore it from a backup, or classify the recordings into a new folder."
_ADVICE = {
    sqlite3.SQLITE_FULL: "Free some space and try again: finished work is kept.",
    sqlite3.SQLITE_IOERR: _DISK_ADVICE,
    sqlite3.SQLITE_BUSY: "Another program is writing to it. Close that one and try again.",
    sqlite3.SQLITE_CANTOPEN: "Check that you may write to its folder.",
    sqlite3.SQLITE_READONLY: "Its disk is read-only or full. To save anything, free some space, "
    "or copy the folder to a disk you can write to.",
    sqlite3.SQLITE_NOTADB: _DAMAGE_ADVICE,
    sqlite3.SQLITE_CORRUPT: _DAMAGE_ADVICE,
}


class InUseError(UserError):
    """Another program holds the lock."""


@contextmanager
def open_store(folder: Path, *, create: bool = False) -> Iterator[Store]:
    """Open the results in `folder`. Faults of the disk or the file become a `UserError`.

    Results that exist are opened read-only if their disk is read-only, or has no room for a log.
    """
    if create:
        refuse_if_lost(folder)
        folder.mkdir(parents=True, exist_ok=True)
    path = folder / DATABASE_NAME if create else existing_database(folder)
    with explained_faults(path), ExitStack() as stack:
        store = None
        if create or not is_read_only(path):
            try:
                store = Store(folder, stack.enter_context(_connected(path)))
            except sqlite3.OperationalError as error:
                if create or not is_out_of_room(error):
                    raise
        if store is None:
            db = stack.enter_context(closing(connect_read_only(path)))
            store = Store(folder, db, read_only=True)
        store.db.row_factory = sqlite3.Row
        yield store


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    with (
        locked_by_sqlite(path),
        closing(
            sqlite3.connect(path, timeout=_WAIT_FOR_OTHER_WRITER_S, isolation_level=None)
        ) as db,
    ):
        take_over_checkpoints(db)
        bring_up_to_date(db, path)
        # With a write-ahead log readers never wait, and a power cut leaves whole commits only.
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA foreign_keys = ON")
        yield db


def existing_database(folder: Path) -> Path:
    path = folder / DATABASE_NAME
    if path.is_file():
        refuse_if_lost(folder)
    else:
        raise UserError(
            f"{folder} holds no results ({DATABASE_NAME} is not there). "
            "Name the folder that was given as --out, or classify some recordings first."
        )
    return path


def refuse_if_lost(folder: Path) -> None:
    """SQLite takes an emptied or missing database for a new one. What is left must not be wiped."""
    path = folder / DATABASE_NAME
    if _size(path) >= _SMALLEST_DATABASE_BYTES:
        return
    names = [*TABLE_NAMES, *([f"{DATABASE_NAME}-wal", "clips"] if path.exists() else [])]
    if left := [name for name in names if _size(folder / name) or (folder / name).is_dir()]:
        raise UserError(
            f"{path} is {'empty' if path.exists() else 'not there'}, but the folder holds "
            f"{' and '.join(left)}, which new results would replace. Nothing was changed. "
            "Restore the database from a backup, move those files away, or choose another "
            + hint("--out.", "folder.")
        )


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


@contextmanager
def explained_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if advice is None:
            raise
        raise UserError(f"{path}: {error}. {advice}") from error


@contextmanager
def sole_use(path: Path, refusal: str, wait_s: float = 0) -> Iterator[None]:
    """Let one program of a kind use a results folder.

    SQLite's lock works on every system, and ends with its process however that ends.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with explained_faults(path):
        lock = sqlite3.connect(path, timeout=wait_s, isolation_level=None)
    with locked_by_sqlite(path), closing(lock):
        with explained_faults(path):
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    raise InUseError(refusal) from error
                raise
        yield


def is_read_only(path: Path) -> bool:
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def is_out_of_room(error: sqlite3.OperationalError) -> bool:
    """Tell whether a full disk or a quota can have caused this error."""
    causes = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN
    return error.sqlite_errorcode & 0xFF in causes


def connect_without_upgrading(path: Path) -> sqlite3.Connection:
    """Connect to a database that is only to be read, also on a disk that is read-only or full."""
    if not is_read_only(path):
        db = sqlite3.connect(path)
        try:
            db.execute("PRAGMA schema_version")  # The first read makes the log and its index.
        except sqlite3.OperationalError as error:
            db.close()
            if not is_out_of_room(error):
                raise
        else:
            return db
    return connect_read_only(path)


def connect_read_only(path: Path) -> sqlite3.Connection:
    """Connect to the file itself, or to a copy if it needs an upgrade or has a log to recover."""
    log = path.with_name(f"{path.name}-wal")
    # With no log in use nobody is writing, and SQLite must be told so, or it tries to make one.
    db = _connect(path, "mode=ro" if _may_be_in_use(path, log) else "immutable=1")
    try:
        if is_up_to_date(db, path):
            return db
    except sqlite3.OperationalError:
        pass
    db.close()
    stamps = tuple(each.stat().st_mtime_ns for each in (path, log) if each.exists())
    return _connect(Path(_upgraded_copy(path, log, stamps).name) / path.name, "immutable=1")


def _may_be_in_use(path: Path, log: Path) -> bool:
    """Tell a log in use from the empty log and index that a failed start leaves on a full disk."""
    index = path.with_name(f"{path.name}-shm")
    has_index = index.exists() and index.stat().st_size >= _SMALLEST_INDEX_BYTES
    return log.exists() and (has_index or log.stat().st_size > 0)


def _connect(path: Path, option: str) -> sqlite3.Connection:
    # Not `as_uri`: SQLite takes the server in a Windows network path for a URI's host.
    name = quote_from_bytes(os.fsencode(path.resolve()))
    return sqlite3.connect(f"file:{name}?{option}", uri=True, isolation_level=None)


@lru_cache(maxsize=2)  # The review page opens the results for every request.
def _upgraded_copy(path: Path, log: Path, _stamps: object) -> TemporaryDirectory[str]:
    folder = TemporaryDirectory(prefix="edge-classify-")
    for source in filter(Path.exists, (path, log)):
        shutil.copyfile(source, Path(folder.name, source.name))
    with closing(sqlite3.connect(Path(folder.name, path.name), isolation_level=None)) as copy:
        bring_up_to_date(copy, path)
    return folder


class WrittenFile(NamedTuple):
    """A table, report or export as it was when it was written from the results."""

    kind: str
    size_bytes: int
    modified_ns: int
    checksum: int
    replaced_checksum: int | None
    current_for: str | None
    """For a file that holds all the results, the program's version and the count of changes."""


def find_written(store: Store, path: Path) -> WrittenFile | None:
    rest = "FROM written_files WHERE path = ?"
    return next(store.select(WrittenFile, rest, [_written_key(store, path)]), None)


def save_written(store: Store, path: Path, written: WrittenFile) -> None:
    """Do without the record on a full disk, so that its results can be exported to another."""
    try:
        with store.housekeeping():
            query = "INSERT OR REPLACE INTO written_files VALUES (?, ?, ?, ?, ?, ?, ?)"
            store.db.execute(query, [_written_key(store, path), *written])
    except sqlite3.OperationalError as error:
        if not is_out_of_room(error):
            raise


def _written_key(store: Store, path: Path) -> str:
    beside = path.parent.resolve() == store.folder.resolve()
    return printable(path.name if beside else str(path.resolve()))
