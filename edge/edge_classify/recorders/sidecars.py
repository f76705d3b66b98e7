"""Finding the logs and settings beside a recorder's files, and so telling a card from a folder.

Each folder is listed, and each file parsed, only once while it stays unchanged.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from edge_classify.recorders import audiomoth, facts
from edge_classify.recorders.discovery import RECORDING_NAME, Found, walk
from edge_classify.recorders.facts import Facts
from edge_classify.recorders.file_names import is_daily_folder
from edge_classify.recorders.other_makers import (
    is_batcorder_name,
    read_batcorder_log,
    read_batlogger_xml,
)
from edge_classify.recorders.wildlife_acoustics import MAKE, SongMeterSummary
from edge_classify.user_table import decode_text

# A Song Meter that never sleeps logs about 30 MB a year. Only so much of each file is read.
MAX_SUMMARY_BYTES = 64 << 20
MAX_SIDECAR_BYTES = 1 << 16

_SIDECAR = re.compile(r"(config|logfile)\.txt|.*summary.{0,20}\.(txt|csv)|.*\.xml")
_SM3_CHANNEL_TAG = re.compile(r"_+(?:0\+1|0|1)$")
# A summary's name may hold a card's slot, an SM5's counter, and what a computer adds to a copy's.
_SUMMARY_ENDING = re.compile(r"(_[a-d])?_summary([-_ (].*)?\.(txt|csv)")
_SUMMARY_NAME = re.compile(rf"([^.].*?){_SUMMARY_ENDING.pattern}", re.IGNORECASE)
Parsed = TypeVar("Parsed")

_ENTRIES_TO_GLANCE_AT = 200
_FOLDERS_TO_GLANCE_INTO = 20
_MADE_BY_A_RECORDER = re.compile(r"data|[a-z]{0,2}\d{4}[-_]?\d\d[-_]?\d\d", re.IGNORECASE)


class SummaryFile(NamedTuple):
    """A Song Meter's summary. `prefix` is that of the names of its recordings."""

    found: Found
    prefix: str

    def read(self) -> SongMeterSummary:
        return _parse(str(self.found.path), SongMeterSummary, MAX_SUMMARY_BYTES)

    def has_prefix(self, prefix: str) -> bool:
        stems = prefix, _SM3_CHANNEL_TAG.sub("", prefix)
        return self.prefix.lower() in map(str.lower, stems)


def find_summaries(paths: Sequence[Path]) -> Iterator[SummaryFile]:
    """Yield the summaries in these folders, and those beside a card's `Data` folder."""
    folders = [path.resolve() for path in paths if path.is_dir()]
    beside = [
        Found.named(Path(path))
        for folder in folders
        if folder.name.lower() == "data"
        for path in _summaries(folder.parent, version_of(folder.parent)).values()
    ]
    for found in [*walk(folders, _SUMMARY_NAME), *beside]:
        if isinstance(found, Found) and (name := _SUMMARY_NAME.fullmatch(found.path.name)):
            yield SummaryFile(found, name[1])


def audiomoth_config(path: Path) -> Facts:
    """Read the CONFIG.TXT beside a file, or above its daily folder."""
    folder = path.parent
    config = _sidecars(folder).get("config.txt")
    if config is None and is_daily_folder(folder.name):
        config = _sidecars(folder.parent).get("config.txt")
    return _parse(config, audiomoth.read_config, MAX_SIDECAR_BYTES) if config else Facts()


def has_recorders_files(folder: Path) -> bool:
    """Tell whether a folder holds a recorder's own settings, summary or log."""
    with suppress(OSError):
        song_meter = (folder / "Data").is_dir() and any(folder.glob("*_Summary*.txt"))
        from_batcorder = (folder / "LOGFILE.TXT").is_file() and any(folder.glob("*.RAW"))
        return (
            song_meter
            or from_batcorder
            or audiomoth_config(folder / "any.wav").recorder is not None
        )
    return False


def batlogger_xml(path: Path) -> Facts:
    """Read the XML file that has the same name as a recording."""
    xml = _sidecars(path.parent).get(f"{path.stem.lower()}.xml")
    return read_batlogger_xml(_text(xml, MAX_SIDECAR_BYTES)) if xml else Facts()


def batcorder_log(path: Path) -> Facts:
    """Look up a file's time in the LOGFILE.TXT beside it, or one folder up."""
    for folder in (path.parent, path.parent.parent) if is_batcorder_name(path) else ():
        if log := _sidecars(folder).get("logfile.txt"):
            times = _parse(log, read_batcorder_log, MAX_SUMMARY_BYTES)
            return Facts(start_time=times.get(path.stem.lower()))
    return Facts()


def song_meter_summary(path: Path, prefix: str, time: datetime | None) -> Facts:
    """Look up a time in the summaries with this prefix, beside the file or one folder up."""
    if not prefix or time is None:
        return Facts()
    folders = [_summaries(each, version_of(each)) for each in (path.parent, path.parent.parent)]
    for stem in (prefix, _SM3_CHANNEL_TAG.sub("", prefix)):
        summaries = [
            summary
            for folder in folders
            for name, summary in folder.items()
            if name.startswith(stem.lower()) and _SUMMARY_ENDING.fullmatch(name, len(stem))
        ]
        if summaries:
            rows = (
                _parse(summary, SongMeterSummary, MAX_SUMMARY_BYTES).at(time)
                for summary in summaries
            )
            return facts.merge(*rows, Facts(recorder=facts.label(stem), make=MAKE))
    return Facts()


@lru_cache(maxsize=16)
def _summaries(folder: Path, _version: object) -> dict[str, str]:
    return {name: path for name, path in sorted(_sidecars(folder).items()) if "_summary" in name}


def _sidecars(folder: Path) -> dict[str, str]:
    """Return the paths of a folder's logs and settings, by their names in lower case."""
    return _list_sidecars(folder, version_of(folder))


@lru_cache(maxsize=16)
def _list_sidecars(folder: Path, _version: object) -> dict[str, str]:
    try:
        with os.scandir(folder) as entries:
            return {
                entry.name.lower(): entry.path
                for entry in entries
                if _SIDECAR.fullmatch(entry.name.lower()) and os.path.isfile(entry)  # noqa: PTH113
            }
    except PermissionError:
        return {}


def _parse(path: str, parse: Callable[[str], Parsed], max_bytes: int) -> Parsed:
    return cast(Parsed, _parse_version(path, parse, max_bytes, version_of(Path(path))))


@lru_cache(maxsize=32)
def _parse_version(
    path: str, parse: Callable[[str], object], max_bytes: int, _version: object
) -> object:
    return parse(_text(path, max_bytes))


def version_of(path: Path) -> object:
    """Return a value that changes with the file, or when another card is mounted in its place.

    It is part of each cache's key, as a cluster's worker outlives a card.
    """
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _text(path: str, max_bytes: int) -> str:
    try:
        with Path(path).open("rb") as file:
            raw = file.read(max_bytes)
    except PermissionError:
        return ""
    # Only a spreadsheet saves a log in another encoding. Whatever is left of a damaged one is read.
    decoded = None if raw.isascii() else decode_text(raw)
    return decoded[0] if decoded else facts.decode(raw)


def is_card(folder: Path) -> bool:
    """Tell the top of a card, or of a whole copy of one.

    It holds a recorder's own files, or else is a disk with recordings where a recorder puts them.
    """
    if has_recorders_files(folder):
        return True
    if not os.path.ismount(folder) or Path.home().is_relative_to(folder):
        return False
    own = (each for each in folders_in(folder) if _MADE_BY_A_RECORDER.fullmatch(each.name))
    return any(map(holds_recordings, [folder, *islice(own, _FOLDERS_TO_GLANCE_INTO)]))


def holds_recordings(folder: Path) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        glanced_at = islice(entries, _ENTRIES_TO_GLANCE_AT)
        return any(RECORDING_NAME.fullmatch(entry.name) for entry in glanced_at)
    return False


def folders_in(folder: Path) -> Iterator[Path]:
    """Yield the folders that are not hidden."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_dir() and not entry.name.startswith((".", "$")):
                    yield Path(entry)
