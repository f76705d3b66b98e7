"""Writing tables that a spreadsheet shows as they were written.

The tables here list what is stored: detections.csv, recordings.csv, the deployment sheet and
Kaleidoscope's id.csv.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache, partial
from itertools import chain
from operator import attrgetter
from pathlib import PurePath
from typing import Any, NamedTuple, TextIO

from edge_classify.store.connection import Store
from edge_classify.store.deployments import planned_deployments
from edge_classify.store.labels import read_groups
from edge_classify.store.records import EventRow, FileStatus
from edge_classify.store.selection import (
    Selection,
    listed_copies,
    listed_events,
    listed_recordings,
    selected_events,
)
from edge_classify.store.suggestions import has_suggestions, suggestions_in
from edge_classify.store.totals import count_events_of
from edge_classify.survey.nights import parse_night
from edge_classify.survey.sheet import sheet_table
from edge_classify.user_table import safe_cell

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,9})(\.[0-9]{1,6})?")
_TAB_OR_LINE_BREAK = re.compile("[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")

DETECTION_COLUMNS = (
    *("file", "channel", "site", "recorder", "start_time", "night", "offset_s", "duration_s"),
    *("label", "score", "low_hz", "high_hz", "verdict", "model"),
    *("final_label", "doubtful_clock", "clip", "path"),
    *("event_id", "group", "latitude", "longitude", "calls", "peak_hz"),
    *("reviewer", "note", "added", "revision", "name_score", "suggestions"),
)
RECORDING_COLUMNS = (
    *("file", "status", "reason", "site", "recorder", "start_time", "sample_rate", "duration_s"),
    *("analysed_s", "detections", "night", "channels", "time_expansion", "triggered", "damaged"),
    *("doubtful_clock", "device", "latitude", "longitude", "temperature_c", "battery_v"),
    *("filter_low_hz", "filter_high_hz", "model", "path"),
    *("deaf_s", "deafness", "clock_offset_s", "excluded"),
)

KALEIDOSCOPE_COLUMNS = [
    *("INDIR", "FOLDER", "IN FILE", "CHANNEL", "OFFSET", "DURATION"),
    *("DATE", "TIME", "HOUR", "DATE-12", "TIME-12", "HOUR-12"),
    *("AUTO ID*", "Fmax", "Fmin", "MANUAL ID", "SCORE", "SITE", "NIGHT", "EVENT_ID"),
    *("PULSES", "VERDICT", "REVIEWER", "NOTE", "ADDED", "REVISION"),
]
_MANUAL_IDS = {None: "", "unsure": "", "rejected": "Noise"}


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    # Before Python 3.11.9, a cell is quoted for a carriage return only if rows end in one.
    writer = csv.writer(_WithoutCarriageReturn(stream), lineterminator="\r\n")
    writer.writerow(map(safe_cell, columns))
    writer.writerows(map(safe_cell, row) for row in rows)


class _WithoutCarriageReturn(NamedTuple):
    """A stream for `csv.writer` that ends each row in a line feed alone."""

    stream: TextIO

    def write(self, row: str) -> None:
        self.stream.write(f"{row[:-2]}\n")


def write_tabbed(stream: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a line for each row. Raven knows no quoting, so tabs and line breaks become spaces."""
    for row in chain([columns], rows):
        stream.write("\t".join(map(_tabbed_cell, row)) + "\n")


def on_one_line(text: str) -> str:
    """Put a space in place of each tab and line break."""
    return _TAB_OR_LINE_BREAK.sub(" ", text)


def _tabbed_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = on_one_line(str(safe_cell(value)))
    # A spreadsheet would take an opening quotation mark for the start of a quoted cell.
    return '"{}"'.format(text.replace('"', '""')) if text.startswith('"') else text


def write_detections(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    write_csv(stream, DETECTION_COLUMNS, detection_rows(store, selection))
    return []


def detection_rows(store: Store, selection: Selection) -> Iterator[list[object]]:
    return _detection_cells(store, listed_events(store, selection))


def write_recordings(store: Store, stream: TextIO) -> None:
    write_csv(stream, RECORDING_COLUMNS, recording_rows(store, Selection()))


def recording_rows(store: Store, selection: Selection) -> Iterator[list[object]]:
    """Yield the rows of recordings.csv that are of the selected sites, files and nights."""
    for row in _recording_rows(store):
        if (
            selection.has_site(row["site"])
            and selection.file.lower() in row["file"].lower()
            and selection.covers(parse_night(row["night"]))
        ):
            yield list(map(row.get, RECORDING_COLUMNS))


def _detection_cells(store: Store, events: Iterable[EventRow]) -> Iterator[list[object]]:
    groups, any_suggested = read_groups(store), has_suggestions(store)
    suggested_in = lru_cache(64)(partial(suggestions_in, store))
    at, night = DETECTION_COLUMNS.index("group"), DETECTION_COLUMNS.index("night")
    stored_cells = attrgetter(*DETECTION_COLUMNS[:at], *DETECTION_COLUMNS[at + 1 : -1])
    for event in events:
        cells = list(stored_cells(event))
        cells.insert(at, groups.of(event.final_label or event.label))
        suggested = suggested_in(event.recording_id).get(event.id, ()) if any_suggested else ()
        cells.append("; ".join(map(str, suggested)))
        if event.doubtful_clock:
            cells[night] = None
        yield cells


def _recording_rows(store: Store) -> Iterator[dict[str, Any]]:
    """Give no count to a recording that was not analysed, nor a count or length to a duplicate."""
    for recording in listed_recordings(store):
        detections = count_events_of(store, recording.id) if recording.analysis_id else None
        yield recording._asdict() | {"night": recording.trusted_night, "detections": detections}
    for copy in listed_copies(store):
        night = None if copy.doubtful_clock else copy.night
        yield copy._asdict() | {"night": night, "status": FileStatus.DUPLICATE, "analysed_s": 0.0}


def write_sheet(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    """Write the stored deployment sheet, in a form that `read_sheet` reads again."""
    headings, rows = sheet_rows(store, selection)
    write_csv(stream, headings, rows)
    return [] if rows else ["No deployment sheet has been given for these sites."]


def sheet_rows(store: Store, selection: Selection) -> tuple[list[str], list[list[object]]]:
    planned = planned_deployments(store)
    headings, rows = sheet_table([row for row in planned if selection.has_site(row.site)])
    return headings, [[site, *map(as_number_or_text, others)] for site, *others in rows]


def as_number_or_text(cell: str) -> Decimal | str:
    """Give a number its type, or `safe_cell` would mark a negative one as text."""
    return Decimal(cell) if _PLAIN_NUMBER.fullmatch(cell) else cell


def write_kaleidoscope(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    """Write those columns of Kaleidoscope's id.csv that events can fill."""
    rows = (
        [*_place_cells(store, event), *_time_cells(event), *_identification_cells(event)]
        for event in selected_events(store, selection)
    )
    write_csv(stream, KALEIDOSCOPE_COLUMNS, rows)
    return []


def _place_cells(store: Store, event: EventRow) -> list[object]:
    """Return the cells from INDIR to DURATION. A live event is placed in its clip."""
    channel, offset_s = event.channel, event.stored_offset_s
    path, below = PurePath(event.path or event.file), PurePath(event.file).parent.parts
    if event.clip and not event.path:
        channel, offset_s = 0, round(event.offset_s - event.clip_offset_s, 6)
        path, below = store.folder.resolve() / event.clip, PurePath(event.clip).parent.parts
    folders = path.parent.parts
    top = len(folders) - len(below) if folders[-len(below) :] == below else len(folders)
    indir, folder = (str(PurePath(*p)) if p else "" for p in (folders[:top], folders[top:]))
    return [indir, folder, path.name, channel, offset_s, event.stored_duration_s]


def _time_cells(event: EventRow) -> list[object]:
    if (time := event.heard_at) is None:
        return [""] * 6
    return [
        cell
        for shifted in (time, time - timedelta(hours=12))
        for cell in (shifted.date().isoformat(), f"{shifted:%H:%M:%S}", shifted.hour)
    ]


def _identification_cells(event: EventRow) -> list[object]:
    return [
        *(event.label, round(event.high_hz / 1000, 3), round(event.low_hz / 1000, 3)),
        _MANUAL_IDS.get(event.verdict, event.final_label),
        *(event.label_score, event.site, event.trusted_night),
        event.event_id,
        *(event.calls, event.verdict, event.reviewer, event.note, event.added, event.revision),
    ]
