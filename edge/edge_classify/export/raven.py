"""Raven selection tables and Audacity labels.

Both programs show a file as it is stored, so times leave out skipped silence, and a time-expanded
file's times and frequencies are those of its slowed sound.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import accumulate, count
from pathlib import Path, PurePath
from typing import NamedTuple, TextIO, TypeVar

from edge_classify.errors import UserError
from edge_classify.export.output_files import SafeNames
from edge_classify.export.tables import on_one_line, write_tabbed
from edge_classify.recorders.header import stored_length_s
from edge_classify.sound.event_sound import clip_source
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow
from edge_classify.store.selection import (
    UNVERIFIED,
    Selection,
    events_by_recording,
    listed_copies,
    listed_recordings,
    selected_recordings,
)

_Path = TypeVar("_Path", bound=PurePath)

BOX_COLUMNS = [
    *("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)"),
    *("Low Freq (Hz)", "High Freq (Hz)", "Begin Path"),
]
RAVEN_COLUMNS = [
    *(*BOX_COLUMNS, "Begin File", "File Offset (s)"),
    *("Annotation", "Score", "Verdict", "Site", "Start Time", "Event ID"),
    *("Reviewer", "Note", "Added", "Revision"),
]
_MISSPELT_PATHS = (
    "Paths with a tab or line break ({}) are written with a space in its place. "
    "Rename those files or folders to match, or Raven will not find them."
)


class EventBox(NamedTuple):
    """An event, and where an audio editor shows it in its file."""

    channel: int
    start_s: float
    duration_s: float
    low_hz: float
    high_hz: float
    event: EventRow

    @property
    def label(self) -> str:
        return str(self.event.final_label or f"rejected {self.event.label}")


class BoxedFile(NamedTuple):
    path: PurePath
    duration_s: float
    boxes: list[EventBox]


class BoxedFiles:
    """The files that hold the selected events. For live events, these are their clips."""

    def __init__(self, store: Store, selection: Selection) -> None:
        self._store = store
        self._selection = selection
        self._soundless = 0

    def __iter__(self) -> Iterator[BoxedFile]:
        for recording, events in events_by_recording(self._store, self._selection):
            if recording.path:
                boxes = [_stored_box(event) for event in events]
                yield BoxedFile(PurePath(recording.path), recording.stored_duration_s or 0, boxes)
            else:
                yield from filter(None, map(self._clip, events))

    @property
    def notes(self) -> list[str]:
        note = f"Live events whose clips are gone ({self._soundless}) are left out."
        return [note] if self._soundless else []

    def _clip(self, event: EventRow) -> BoxedFile | None:
        if (source := clip_source(self._store.folder, event)) is None:
            self._soundless += 1
            return None
        box = _stored_box(event)._replace(channel=0, start_s=event.offset_s - source.offset_s)
        return BoxedFile(source.recording.path, source.recording.duration_s or 0.0, [box])


def write_raven(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    files = BoxedFiles(store, selection)
    write_tabbed(stream, RAVEN_COLUMNS, _raven_rows(files, *_sequence(store, selection)))
    paths = (recording.path or "" for recording in selected_recordings(store, selection))
    misspelt = sum(on_one_line(path) != path for path in paths)
    return files.notes + [_MISSPELT_PATHS.format(misspelt)] * bool(misspelt)


def write_audacity(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    files = BoxedFiles(store, selection)
    remaining = iter(files)
    first = next(remaining, None)
    if next(remaining, None):
        raise UserError(
            "A label track belongs to one recording, and these events are in several. "
            "Give --to a folder, for a track each, or choose one recording with --file."
        )
    stream.write(_label_track(first.boxes if first else []))
    return files.notes


def write_audacity_folder(store: Store, selection: Selection, folder: Path) -> list[str]:
    files, names = BoxedFiles(store, selection), SafeNames()
    paths = (recording.path for recording in selected_recordings(store, selection))
    stems = Counter(PurePath(path).stem for path in paths if path)
    for number, file in enumerate(files):
        # Recorders on one schedule give their files the same names.
        event, stem = file.boxes[0].event, file.path.stem
        whose = (event.site, event.recorder) if stems[stem] > 1 else ()
        track = folder / f"{names.name(number, ' '.join(dict.fromkeys([stem, *whose])))}.txt"
        track.write_text(_label_track(file.boxes), encoding="utf-8")
    return files.notes


def _stored_box(event: EventRow) -> EventBox:
    low_hz, high_hz = event.low_hz / event.time_expansion, event.high_hz / event.time_expansion
    start_s, duration_s = event.stored_offset_s, event.stored_duration_s
    return EventBox(event.channel, start_s, duration_s, low_hz, high_hz, event)


def _sequence(store: Store, selection: Selection) -> tuple[dict[PurePath, float], float]:
    """Return where each file begins, and where the last ends, when Raven opens their folders.

    Quiet files take up time too. With --file, only the files that it names are opened.
    """
    chosen = {PurePath(row.path) for row in selected_recordings(store, selection) if row.path}
    folders = {path.parent for path in chosen}

    def is_opened(path: PurePath) -> bool:
        return path in chosen if selection.file else path.parent in folders

    lengths_s = {
        PurePath(row.path): row.stored_duration_s or 0
        for row in listed_recordings(store)
        if row.path and is_opened(PurePath(row.path))
    }
    for copy in listed_copies(store):  # A copy may be shorter than the recording that it repeats.
        if is_opened(path := PurePath(copy.path)):
            lengths_s[path] = stored_length_s(Path(path)) or copy.stored_duration_s or 0
    return starts_in_raven_s(lengths_s), sum(lengths_s.values())


def starts_in_raven_s(lengths_s: Mapping[_Path, float]) -> dict[_Path, float]:
    """Return where each of these files begins when Raven opens them together, in name order."""
    order = sorted(lengths_s, key=lambda path: [part.casefold() for part in path.parts])
    return dict(
        zip(order, accumulate(map(lengths_s.__getitem__, order), initial=0.0), strict=False)
    )


def _raven_rows(
    files: BoxedFiles, begins_s: dict[PurePath, float], end_s: float
) -> Iterator[list[object]]:
    numbers = count(1)
    for file in files:
        if (elapsed_s := begins_s.get(file.path)) is None:  # Live events' clips follow the files.
            elapsed_s, end_s = end_s, end_s + file.duration_s
        path, name = str(file.path), file.path.name
        for box in file.boxes:
            begin_s, event = elapsed_s + box.start_s, box.event
            yield [
                *(next(numbers), "Spectrogram 1", box.channel + 1),
                *(round(begin_s, 6), round(begin_s + box.duration_s, 6)),
                *(round(box.low_hz, 1), round(box.high_hz, 1)),
                *(path, name, round(box.start_s, 6)),
                *(box.label, event.label_score, event.verdict or UNVERIFIED),
                *(event.site, event.start_time, event.event_id),
                *(event.reviewer, event.note, event.added, event.revision),
            ]


def _label_track(boxes: list[EventBox]) -> str:
    return "".join(
        f"{box.start_s:.6f}\t{box.start_s + box.duration_s:.6f}\t{' '.join(box.label.split())}\n"
        f"\\\t{box.low_hz:.1f}\t{box.high_hz:.1f}\n"
        for box in boxes
    )
