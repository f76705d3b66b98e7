"""Writing an export's files without harming any file that is there.

A file replaces only one that we wrote as the same kind, and one that was edited since is kept.
Many files go into a new or empty folder, under names that stay inside it.
"""

import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from shutil import rmtree
from typing import TextIO

from edge_classify.atomic import is_stream, rename, replacing
from edge_classify.errors import UserError
from edge_classify.recorders.discovery import RECORDING_NAME, printable
from edge_classify.recorders.sidecars import is_card
from edge_classify.store.connection import DATABASE_NAME, Store
from edge_classify.store.database import TABLE_NAMES, WrittenFile, find_written, save_written
from edge_classify.store.recordings import was_given_whole

_UNSAFE = re.compile(r"[^\w.-]+")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_MAX_NAME_BYTES = 100
_UNFINISHED = ".edge-classify-unfinished"
_LISTING = "files.json"
_OFFICE_SUFFIXES = {".doc", ".docx", ".numbers", ".ods", ".odt", ".pdf", ".xls", ".xlsx"}

# The database has a checksum of each file that was written from it. A file that came from other
# results, from read-only ones or from training has none, and is known by how its kind begins.
_BEGINNINGS = {
    "csv": r"file,channel,site,recorder,start_time,night,offset_s,duration_s,label,score,low_hz,",
    "recordings.csv": r"file,status,reason,site,recorder,start_time,sample_rate,duration_s,",
    "raven": r"Selection\tView\t.*\tAnnotation\tScore\tVerdict\tSite\tStart Time",
    "kaleidoscope": r"INDIR,FOLDER,IN FILE,.*,MANUAL ID,SCORE,SITE,NIGHT",
    "nightly": r"site,night,label,outcome,events,verified,",
    "history": r"site,(label(,[-\d]+)*\n|(y\.\d+,)+label,visit,)",
    "darwin-core": r"occurrenceID,basisOfRecord,occurrenceStatus,eventDate,samplingProtocol,",
    "records": r"External record ID,Species or taxon name,Common name,Taxon Version Key,Date,Time,",
    "calls": r"event_id,call,start_time,offset_s,duration_s,start_hz,",
    "recordings": r"file,contents,size_bytes,events,",
    "report": r"(?s)<!doctype html>.*(img-src data:.*<title>Acoustic survey report</title>"
    r'|<meta name="generator" content="edge-classify report">)',
    "model report": r"(?s)<!doctype html>.{0,500}: model report</title>",
}
_BEGINNING_BYTES = 1 << 16
_version = cache(partial(version, "edge-classify"))


def refuse_unsafe_target(
    store: Store, path: Path, own_name: str | None = None, suffix: str = ""
) -> None:
    """Refuse a `--to` on a card, over a recording or the results, or with an office suffix.

    `own_name` is the one file of the results folder that the caller may replace, and `suffix`
    is that of the kind of file that it writes.
    """
    target = path.resolve()
    if target.suffix.lower() in _OFFICE_SUFFIXES - {suffix}:
        raise UserError(
            f"{path} would not open, as this is no {path.suffix} file. Name a table .csv or .txt, "
            "which spreadsheets open, and the report .html, which a browser prints. For one .xlsx "
            "file of all the tables, use export --format workbook."
        )
    if target.name.startswith(DATABASE_NAME) or RECORDING_NAME.fullmatch(target.name):
        raise UserError(
            f"{path} is the name of a recording or of the results. Choose another --to."
        )
    own = own_name and target == store.folder.resolve() / own_name
    reserved = target.name.lower() in (*TABLE_NAMES, "report.html")
    if reserved and not own and (target.parent / DATABASE_NAME).exists():
        raise UserError(f"{path} is one of the results' own files. Choose another --to.")
    if target.is_relative_to((store.folder / "clips").resolve()):
        raise UserError(f"{path} is among the results' own clips. Choose another --to.")
    for folder in (target, *target.parents):
        if not store.folder.resolve().is_relative_to(folder) and _holds_originals(store, folder):
            raise UserError(
                f"{path} is on a recorder's card or a copy of one ({folder}), "
                "which is never written to. Choose another --to."
            )


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a place to write many files, and then move them into `folder`.

    The files are listed before they move, so that the next export can take back what a killed one
    had moved.
    """
    if folder.is_file():
        raise UserError(f"{folder} is a file, and this format is many. Give --to a new folder.")
    _take_back_unfinished(folder)
    # Files from an earlier export would keep labels that have since been corrected.
    if folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise UserError(f"{folder} is not empty. Give --to a new folder, or empty that one.")
    staged, listing = folder / _UNFINISHED / "files", folder / _UNFINISHED / _LISTING
    staged.mkdir(parents=True, exist_ok=True)
    try:
        yield staged
        with replacing(listing) as stream:
            json.dump(_stamps(staged), stream)
        for path in sorted(staged.iterdir()):
            path.replace(folder / path.name)
        listing.unlink()
    finally:
        _take_back_unfinished(folder)


def _take_back_unfinished(folder: Path) -> None:
    """Delete what an unfinished export left. A file that was changed or added since stays."""
    listing = folder / _UNFINISHED / _LISTING
    with suppress(FileNotFoundError, ValueError):  # A power cut may leave the listing empty.
        listed = json.loads(listing.read_bytes())
        for name, stamp in _stamps(folder).items():
            if listed.get(name) == stamp:
                (folder / name).unlink()
        for path in folder.iterdir():
            if any(name.startswith(f"{path.name}/") for name in listed):
                with suppress(OSError):
                    path.rmdir()
    rmtree(folder / _UNFINISHED, ignore_errors=True)


def _stamps(folder: Path) -> dict[str, list[int]]:
    """Return the size and modification time of each file, by its path below `folder`."""
    statuses = ((path, path.stat()) for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): [status.st_size, status.st_mtime_ns]
        for path, status in statuses
    }


def _holds_originals(store: Store, folder: Path) -> bool:
    """Tell a card, or any other disk that was classified whole."""
    return is_card(folder) or (
        os.path.ismount(folder) and was_given_whole(store, printable(f"{folder}{os.sep}"))
    )


def safe_name(text: str) -> str:
    """Return a file name that reads like `text` and is valid on any file system."""
    name = _UNSAFE.sub("_", text).encode()[:_MAX_NAME_BYTES].decode(errors="ignore").strip("._-")
    return f"_{name}" if not name or _RESERVED_ON_WINDOWS.match(name) else name


class SafeNames:
    """Gives each key a safe name of its own, even on a file system that ignores letter case."""

    def __init__(self) -> None:
        self._given: dict[object, str] = {}
        self._taken: set[str] = set()
        self._repeats: dict[str, int] = {}

    def name(self, key: object, text: str) -> str:
        if key not in self._given:
            name = base = safe_name(text)
            while name.casefold() in self._taken:
                self._repeats[base] = self._repeats.get(base, 1) + 1
                name = f"{base}-{self._repeats[base]}"
            self._taken.add(name.casefold())
            self._given[key] = name
        return self._given[key]


def refuse_to_replace(store: Store | None, path: Path, kind: str) -> None:
    """Raise `UserError` if `path` holds anything but a file that we wrote as this kind."""
    if is_stream(path) or not path.exists() or not path.stat().st_size:
        return
    if store and (written := find_written(store, path)) and written.kind == kind:
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        if not re.match(_BEGINNINGS.get(kind, "(?!)"), file.read(_BEGINNING_BYTES)):
            raise UserError(
                f"{path} is there already, and edge-classify did not write it as '{kind}'. "
                "It was left alone. Move it away, or choose another --to or --out."
            )


def is_current(store: Store, path: Path) -> bool:
    """Tell whether writing the file again would change nothing."""
    written = find_written(store, path)
    if written and written.current_for == _edition(store):
        with suppress(OSError):
            return _checksum_now(store, path) == written.checksum
    return False


@contextmanager
def writing(
    store: Store, path: Path, kind: str, notes: list[str], *, whole: bool = False
) -> Iterator[TextIO]:
    """Yield a stream whose text will replace `path`. Enter this before taking a snapshot.

    `whole` says that the file holds all the results, so that `is_current` can vouch for it.
    A file that somebody has edited is kept under another name, and `notes` says so.
    """
    refuse_to_replace(store, path, kind)
    edition = _edition(store) if whole else None
    with replacing(path) as stream:
        yield stream
        if is_stream(path):
            return
        stream.flush()
        new = Path(stream.name)
        checksum = _checksum(new)
        replaced = _keep_if_edited(store, path, kind, checksum, notes)
        if not store.read_only:
            size_bytes, modified_ns = new.stat().st_size, new.stat().st_mtime_ns
            written = WrittenFile(kind, size_bytes, modified_ns, checksum, replaced, edition)
            save_written(store, path, written)


def _edition(store: Store) -> str:
    """Return a text that changes whenever the results or the program do."""
    return f"{_version()} {store.count_changes()}"


def _keep_if_edited(
    store: Store, path: Path, kind: str, new_checksum: int, notes: list[str]
) -> int | None:
    """Rename the file at `path` if it may hold edits. Return its checksum if it is to be replaced.

    A table of which the database has no record may be edited, or be the last copy of lost results.
    """
    if not path.exists() or not path.stat().st_size:
        return None
    written, checksum = find_written(store, path), _checksum_now(store, path)
    if written and checksum in (written.checksum, written.replaced_checksum):
        return checksum
    if checksum == new_checksum or (not written and kind.endswith("report")):
        return checksum
    stem, number = f"{path.stem}.edited-{datetime.now():%Y%m%d}", 1
    while (kept := path.with_name(f"{stem}-{number}{path.suffix}")).exists():
        number += 1
    rename(path, kept, shown=path)
    why = "had been edited" if written else "may hold edits, or results that the database lacks"
    notes.append(f"{path} {why}, so it is kept as {kept.name}")
    return None


def _checksum_now(store: Store, path: Path) -> int:
    written, status = find_written(store, path), path.stat()
    stamp = status.st_size, status.st_mtime_ns
    untouched = written and stamp == (written.size_bytes, written.modified_ns)
    return written.checksum if written and untouched else _checksum(path)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
