"""Replacing only the files that we wrote, as the same kind, and that nobody has changed since."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TextIO

from edge_classify.atomic import is_stream, rename, replacing
from edge_classify.errors import UserError
from edge_classify.store.database import Store
from edge_classify.store.written_files import begin_writing, find_written, finish_writing

# How each kind begins, for a file that another results folder or an earlier release wrote.
_BEGINNINGS = {
    "csv": r"file,channel,site,recorder,start_time,night,offset_s,duration_s,label,score,low_hz,",
    "recordings.csv": r"file,status,reason,site,recorder,start_time,sample_rate,duration_s,",
    "raven": r"Selection\tView\t.*\tAnnotation\tScore\tVerdict\tSite\tStart Time",
    "kaleidoscope": r"INDIR,FOLDER,IN FILE,.*,MANUAL ID,SCORE,SITE,NIGHT",
    "nightly": r"site,night,label,outcome,events,verified,",
    "history": r"site,label(,[-\d]+)*\n",
    "darwin-core": r"occurrenceID,basisOfRecord,occurrenceStatus,eventDate,samplingProtocol,",
    "calls": r"event_id,call,start_time,offset_s,duration_s,start_hz,",
    "recordings": r"file,contents,size_bytes,events,",
    "report": r"(?s)<!doctype html>.*img-src data:.*<title>Acoustic survey report</title>",
    "model report": r"(?s)<!doctype html>.{0,500}: model report</title>",
}
_BEGINNING_BYTES = 1 << 16
_version = cache(partial(version, "edge-classify"))


def refuse_to_replace(store: Store | None, path: Path, kind: str) -> None:
    """Unless there is nothing there, or what we wrote as this kind."""
    if is_stream(path) or not path.exists() or not path.stat().st_size:
        return
    if store and (written := find_written(store, path)) and written["kind"] == kind:
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        if not re.match(_BEGINNINGS.get(kind, "(?!)"), file.read(_BEGINNING_BYTES)):
            raise UserError(
                f"{path} is there already, and edge-classify did not write it as '{kind}'. "
                "It was left alone. Move it away, or choose another --to or --out."
            )


def is_current(store: Store, path: Path) -> bool:
    """Whether writing it again would change nothing."""
    written = find_written(store, path)
    if written and written["current_for"] == _version():
        with suppress(OSError):
            return bool(_checksum_now(store, path) == written["checksum"])
    return False


@contextmanager
def writing(
    store: Store, path: Path, kind: str, notes: list[str], *, whole: bool = False
) -> Iterator[TextIO]:
    """Enter before taking a snapshot. `whole`: it is to hold all the results, as by default.

    A file that somebody has edited is kept under another name, and `notes` says so.
    """
    refuse_to_replace(store, path, kind)
    recorded = not (store.read_only or is_stream(path))
    if recorded:
        begin_writing(store, path, kind)
    with replacing(path) as stream:
        yield stream
        if is_stream(path):
            return
        stream.flush()
        new = Path(stream.name)
        checksum = _checksum(new)
        replaced = _keep_if_edited(store, path, kind, checksum, notes)
        if recorded:
            finish_writing(
                *(store, path),
                kind=kind,
                size_bytes=new.stat().st_size,
                modified_ns=new.stat().st_mtime_ns,
                checksum=checksum,
                replaced=replaced,
                version=_version() if whole else None,
            )


def _keep_if_edited(
    store: Store, path: Path, kind: str, new_checksum: int, notes: list[str]
) -> int | None:
    """Returns the checksum of the file that is about to be replaced.

    A table that its database has no record of may be edited, or the last copy of lost results.
    """
    if not path.exists() or not path.stat().st_size:
        return None
    written, checksum = find_written(store, path), _checksum_now(store, path)
    if written and checksum in (written["checksum"], written["replaced_checksum"]):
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
    untouched = written and stamp == (written["size_bytes"], written["modified_ns"])
    return int(written["checksum"]) if written and untouched else _checksum(path)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum
