"""Finding cards, showing what is on them, and reading them in runs that can be resumed."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple, Self

from pydantic import BaseModel, TypeAdapter, ValidationError

from edge_classify.app.jobs import give_way_to_the_pages
from edge_classify.atomic import replacing_bytes
from edge_classify.batch.inventory import Inventory, RunStatus, card_has_gone, size_of
from edge_classify.batch.results_folder import refuse_the_card
from edge_classify.batch.run import classify
from edge_classify.batch.summary import Summary
from edge_classify.config.settings import load_settings
from edge_classify.config.zones import parse_zone, zone_name
from edge_classify.errors import UserError
from edge_classify.recorders.discovery import Found, printable, walk
from edge_classify.recorders.header import read_header
from edge_classify.recorders.identity import identify
from edge_classify.recorders.metadata import believed_facts, read_sources
from edge_classify.recorders.sidecars import folders_in, holds_recordings, is_card
from edge_classify.recorders.timekeeping import is_doubtful, survey_night
from edge_classify.store.connection import DATABASE_NAME

MOST_FOLDERS_LISTED = 1000
_MOUNT_POINTS = ("Volumes/*", "media/*", "media/*/*", "run/media/*/*", "mnt/*")
_REMOVABLE_DRIVE, _FIXED_DRIVE = 2, 3
_UNFINISHED_RUNS = ".unfinished-runs.json"
_SHOW_EVERY_S = 0.3


class Listing(NamedTuple):
    """A folder, as the page's folder chooser shows it."""

    folder: Path
    children: list[Path]
    has_more: bool
    places: list[Path]
    """The home folder and the disks, to jump to."""
    holds_recordings: bool
    holds_results: bool


@dataclass(slots=True)
class RecorderOnCard:
    name: str
    device: str
    files: int = 0
    size_bytes: int = 0
    nights: set[date] = field(default_factory=set)
    with_unset_clock: int = 0


class CardContents(NamedTuple):
    folder: Path
    recorders: list[RecorderOnCard]
    unreadable: list[str]


class Run(BaseModel, frozen=True):
    """What to read, and how. A run is kept in the results folder until it has finished."""

    folder: str
    timezone: str | None = None
    time_expansion: int | None = None
    first_recording: str | None = None
    """Its fingerprint tells this card from another that is put in the same reader."""

    @classmethod
    def typed(cls, folder: str, timezone: str, time_expansion: str) -> Self:
        if time_expansion and time_expansion not in map(str, range(1, 101)):
            raise UserError("Time expansion is a whole number from 1 to 100, most often 10.")
        return cls(
            folder=str(typed_folder(folder)),
            timezone=zone_name(parse_zone(timezone)) if timezone.strip() else None,
            time_expansion=int(time_expansion) if time_expansion else None,
        )


_RUNS = TypeAdapter(list[Run])


def typed_folder(text: str) -> Path:
    """Read a folder as people paste it. Windows' "Copy as path" adds quotation marks."""
    typed = text.strip().strip('"')
    path = Path(os.path.expanduser(typed + os.sep * typed.endswith(":")))  # noqa: PTH111 (Path's raises for an unknown user)
    if "\0" in typed or not path.is_absolute():
        raise UserError(f"Choose a folder with Browse, or type its whole path, as in {Path.home()}")
    return path


def disks() -> list[Path]:
    """List the cards and disks that are plugged in, without the system's own or a network's."""
    if sys.platform == "win32":
        import ctypes

        kind_of, system = ctypes.windll.kernel32.GetDriveTypeW, Path.home().anchor
        roots = (f"{letter}:\\" for letter in ascii_uppercase)
        local = [root for root in roots if kind_of(root) in (_REMOVABLE_DRIVE, _FIXED_DRIVE)]
        return [Path(root) for root in local if root != system and os.path.isdir(root)]  # noqa: PTH112 (Path's raises for an empty reader)
    found = (path for pattern in _MOUNT_POINTS for path in Path("/").glob(pattern))
    return sorted(filter(os.path.ismount, found))


def plugged_in_cards() -> list[Path]:
    return list(filter(is_card, disks()))


def card_holding(folder: Path) -> Path | None:
    """Return the card, or the folder of recordings, to which writing in `folder` would add."""
    folder = folder.resolve()
    if holds_recordings(folder) and not (folder / DATABASE_NAME).exists():
        return folder
    return next(filter(is_card, (folder, *folder.parents)), None)


def list_folder(folder: Path) -> Listing:
    """List the folder or, if it is not there, the nearest one above it that is."""
    folder = next(filter(os.path.isdir, (folder, *folder.parents)), Path.home())
    children = sorted(folders_in(folder), key=lambda path: path.name.casefold())
    return Listing(
        folder=folder,
        children=children[:MOST_FOLDERS_LISTED],
        has_more=len(children) > MOST_FOLDERS_LISTED,
        places=[Path.home(), *disks()],
        holds_recordings=holds_recordings(folder),
        holds_results=os.path.lexists(folder / DATABASE_NAME),
    )


def look_at(folder: Path, out: Path, show: Callable[[str], None]) -> CardContents:
    """Read the header of each recording, and none of its sound."""
    inventory = Inventory([folder])
    refuse_the_card(out, [folder])
    recorders: dict[str, RecorderOnCard] = {}
    shown = 0.0
    for number, found in enumerate(inventory):
        if time.monotonic() - shown > _SHOW_EVERY_S:
            shown = time.monotonic()
            show(f"{number:,} of {inventory.count:,} files")
        _add_file(recorders, found)
    unreadable = [f"{printable(str(e.path))}: {e.reason}" for e in inventory.unreadable_folders]
    return CardContents(folder, list(recorders.values()), unreadable)


def read_card(out: Path, run: Run, watch: Callable[[RunStatus], None]) -> Summary:
    """Classify a folder into the results in `out`. Until that is done, it is an unfinished run."""
    folder = Path(run.folder)
    settings = load_settings(
        None, out=out, timezone=run.timezone, time_expansion=run.time_expansion
    )
    refuse_the_card(out, [folder])
    first_recording = _first_fingerprint(folder)
    if run.first_recording and not first_recording:
        raise card_has_gone(folder)
    if run.first_recording not in (None, first_recording):
        raise UserError(
            f"{printable(run.folder)} now holds other recordings. Put the first card back, or "
            "choose this one as a new card."
        )
    if first_recording:
        others = [each for each in unfinished_runs(out) if each.first_recording != first_recording]
        _save_runs(out, [*others, run.model_copy(update={"first_recording": first_recording})])
    give_way_to_the_pages()
    summary = classify([folder], settings, watch=watch)
    forget_run(out, first_recording or "")
    return summary


def unfinished_runs(out: Path) -> list[Run]:
    with suppress(FileNotFoundError, ValidationError):  # A power cut may leave the file empty.
        return _RUNS.validate_json((out / _UNFINISHED_RUNS).read_bytes())
    return []


def unfinished_run(out: Path, first_recording: str) -> Run:
    for run in unfinished_runs(out):
        if run.first_recording == first_recording:
            return run
    raise UserError("That card has been read to its end since. Reload the page.")


def forget_run(out: Path, first_recording: str) -> None:
    _save_runs(out, [run for run in unfinished_runs(out) if run.first_recording != first_recording])


def _save_runs(out: Path, runs: list[Run]) -> None:
    if not runs:
        (out / _UNFINISHED_RUNS).unlink(missing_ok=True)
        return
    with replacing_bytes(out / _UNFINISHED_RUNS) as stream:
        stream.write(_RUNS.dump_json(runs))


def _first_fingerprint(folder: Path) -> str | None:
    for found in walk([folder]) if os.path.lexists(folder) else ():
        if isinstance(found, Found):
            with suppress(OSError):
                return identify(found).fingerprint
    return None


def _add_file(recorders: dict[str, RecorderOnCard], found: Found) -> None:
    name, device, start = printable(found.path.parent.name), "", None
    with suppress(OSError):  # The run lists each file that cannot be read, with its cause.
        facts = believed_facts(found.path, read_sources(found.path, read_header(found.path)))
        name, device = facts.recorder or name, facts.model or facts.make or ""
        start = facts.start_time
    recorder = recorders.setdefault(name, RecorderOnCard(name, device))
    recorder.files += 1
    recorder.size_bytes += size_of(found)
    if start and is_doubtful(start):
        recorder.with_unset_clock += 1
    elif start:
        recorder.nights.add(survey_night(start.replace(tzinfo=None)))
