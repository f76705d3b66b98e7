"""Writing tables that a spreadsheet shows as they were written.

The tables here list what is stored: detections.csv, recordings.csv, the deployment sheet,
Kaleidoscope's id.csv, and the verdicts that contradict each other.
"""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from pathlib import PurePath
from typing import Any, TextIO

from edge_classify.store.connection import Store
from edge_classify.store.deployments import planned_deployments
from edge_classify.store.labels import read_groups
from edge_classify.store.records import EventRow, FileStatus
from edge_classify.store.selection import (
    ListedRecording,
    Selection,
    listed_copies,
    listed_events,
    listed_recordings,
    selected_events,
)
from edge_classify.store.suggestions import has_suggestions, suggestions_in
from edge_classify.store.totals import tallies
from edge_classify.store.verdict_matching import Verdict
from edge_classify.store.verdicts import disagreements
from edge_classify.survey.nights import parse_night
from edge_classify.survey.sheet import sheet_table
from edge_classify.user_table import safe_cell

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,9})(\.[0-9]{1,6})?")
_MOST_REMEMBERED = 20_000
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
_HALF_DAY = timedelta(hours=12)
_MANUAL_IDS = {None: "", "unsure": "", "rejected": "Noise"}

_EVENT_COLUMNS = (
    *("event_id", "site", "night", "start_time", "file", "channel", "offset_s", "duration_s"),
    *("label", "score", "clip", "note"),
)
_DISAGREEMENT_COLUMNS = (
    *_EVENT_COLUMNS,
    *("standing", "standing_by", "standing_at", "overruled", "overruled_by", "overruled_at"),
)

_PlacedRow = tuple[tuple[str, str, tuple[str, str]], tuple[Any, ...]]


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    _write_table(stream, chain([columns], rows), ",", _csv_text)


def write_tabbed(stream: TextIO, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a line for each row. Raven knows no quoting, so tabs and line breaks become spaces."""
    _write_table(stream, chain([columns], rows), "\t", _tabbed_text)


def on_one_line(text: str) -> str:
    """Put a space in place of each tab and line break."""
    return text if text.isprintable() else _TAB_OR_LINE_BREAK.sub(" ", text)


class _Memo(dict[Any, Any]):
    """A function's results by argument. To look one up takes a third of `lru_cache`'s time."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __missing__(self, argument: Any) -> Any:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        self[argument] = result = self._function(argument)
        return result


def _write_table(
    stream: TextIO, rows: Iterable[Iterable[object]], separator: str, escape: Callable[[str], str]
) -> None:
    """Most texts come again and again, so this takes half the time of `csv.writer`."""
    escaped = _Memo(escape)
    for row in rows:
        cells = ["" if x is None else escaped[x] if isinstance(x, str) else str(x) for x in row]
        stream.write(separator.join(cells) + "\n")


def _csv_text(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = safe_cell(value)
    return _quoted(text) if "," in text or '"' in text or "\n" in text or "\r" in text else text


def _tabbed_text(value: str) -> str:
    """A spreadsheet would take an opening quotation mark for the start of a quoted cell."""
    text = on_one_line(safe_cell(value))
    return _quoted(text) if text.startswith('"') else text


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))


def write_detections(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    write_csv(stream, DETECTION_COLUMNS, [])
    for rows in _detection_rows(store, selection, _csv_text):
        stream.write("\n".join([*map(",".join, rows), ""]))
    return []


def detection_rows(store: Store, selection: Selection) -> Iterator[Sequence[object]]:
    return chain.from_iterable(_detection_rows(store, selection, lambda value: value))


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


def _detection_rows(
    store: Store, selection: Selection, make_cell: Callable[[Any], Any]
) -> Iterator[Iterable[tuple[Any, ...]]]:
    """Yield some rows at a time, by site, time and file. A row waits until none can precede it."""
    maker, place = _DetectionRows(store, make_cell), itemgetter(0)
    waiting: list[_PlacedRow] = []
    left_over = 0
    for recording, events in listed_events(store, selection, maker.OWN, maker.COMMON):
        if len(waiting) >= 2 * left_over:  # Or a long recording's rows would be sorted many times.
            waiting.sort(key=place)
            start = (recording.start_time or "")[:19], (recording.file, recording.fingerprint)
            ready = bisect_left(waiting, (recording.site, *start), key=place)
            yield map(itemgetter(1), waiting[:ready])
            del waiting[:ready]
            left_over = len(waiting)
        waiting += maker.placed_rows(recording, events)
    yield map(itemgetter(1), sorted(waiting, key=place))


class _DetectionRows:
    """Makes the rows of detections.csv, which may have a million. A value's cell is made once."""

    OWN = (
        *("id", "public_id", "start_time", "offset_s", "duration_s", "score", "low_hz", "high_hz"),
        *("calls", "peak_hz", "name_score", "clip"),
    )
    COMMON = (
        *("label", "final_label", "channel", "night", "model", "added", "verdict", "reviewer"),
        *("note", "revision"),
    )
    """Most events of a recording share these values, so their cells are made together."""

    def __init__(self, store: Store, make_cell: Callable[[Any], Any]) -> None:
        self._store, self._any_suggested = store, has_suggestions(store)
        self._group_of = _Memo(read_groups(store).of)
        self._cell = _Memo(make_cell)
        self._real = _Memo(make_cell)  # Kept apart, as 1.0 would be taken for 1.
        self._common = _Memo(self._group_and_common_cells)

    def placed_rows(
        self, recording: ListedRecording, events: list[tuple[Any, ...]]
    ) -> list[_PlacedRow]:
        """Return the cells of `DETECTION_COLUMNS` for each event, after the key that sorts them."""
        cell, real, common = self._cell, self._real, self._common
        file, site, path = cell[recording.file], cell[recording.site], cell[recording.path]
        recorder, doubtful_clock = cell[recording.recorder], cell[recording.doubtful_clock]
        latitude, longitude = real[recording.latitude], real[recording.longitude]
        in_site, in_file = recording.site, (recording.file, recording.fingerprint)
        suggested, rows = self._suggestions(recording), list[_PlacedRow]()
        for (
            row_id, event_id, start_time, offset_s, duration_s, score, low_hz, high_hz,
            calls, peak_hz, name_score, clip, as_json,
        ) in events:  # fmt: skip
            (
                group, label, final_label, channel, night, model, added, verdict, reviewer,
                note, revision,
            ) = common[as_json]  # fmt: skip
            cells = (
                file, channel, site, recorder, start_time or cell[None], night,
                real[offset_s], real[duration_s], label, real[score], real[low_hz], real[high_hz],
                verdict, model, final_label, doubtful_clock, cell[clip], path,
                event_id, group, latitude, longitude, cell[calls], real[peak_hz],
                reviewer, note, added, revision, real[name_score], suggested.get(row_id, ""),
            )  # fmt: skip
            rows.append(((in_site, start_time or "", in_file), cells))
        return rows

    def _group_and_common_cells(self, as_json: str) -> tuple[Any, ...]:
        label, final_label, *_ = values = json.loads(as_json)
        return tuple(self._cell[each] for each in [self._group_of[final_label or label], *values])

    def _suggestions(self, recording: ListedRecording) -> dict[int, Any]:
        found = suggestions_in(self._store, recording.id) if self._any_suggested else {}
        return {row_id: self._cell["; ".join(map(str, x))] for row_id, x in found.items()}


def _recording_rows(store: Store) -> Iterator[dict[str, Any]]:
    """Give no count to a recording that was not analysed, nor a count or length to a duplicate."""
    events = Counter[int]()
    for tally in tallies(store, Selection()):
        events[tally.recording_id] += tally.events
    for recording in listed_recordings(store):
        detections = events[recording.id] if recording.analysis_id else None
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
    if event.clip and not event.path:
        offset_s = round(event.offset_s - event.clip_offset_s, 6)
        place = _folders_and_name(str(store.folder.resolve() / event.clip), event.clip)
        return [*place, 0, offset_s, event.stored_duration_s]
    place = _folders_and_name(event.path or event.file, event.file)
    return [*place, event.channel, event.stored_offset_s, event.stored_duration_s]


@lru_cache(maxsize=1)
def _folders_and_name(path: str, file: str) -> tuple[str, str, str]:
    """Part a path into the folder that was given, the folders below that, and the file's name."""
    folders, below = PurePath(path).parent.parts, PurePath(file).parent.parts
    top = len(folders) - len(below) if folders[-len(below) :] == below else len(folders)
    indir, folder = (str(PurePath(*p)) if p else "" for p in (folders[:top], folders[top:]))
    return indir, folder, PurePath(path).name


def _time_cells(event: EventRow) -> list[object]:
    if (time := event.heard_at) is None:
        return [""] * 6
    return [
        cell
        for shifted in (time, time - _HALF_DAY)
        for cell in (shifted.date(), shifted.time().isoformat("seconds"), shifted.hour)
    ]


def _identification_cells(event: EventRow) -> list[object]:
    return [
        *(event.label, round(event.high_hz / 1000, 3), round(event.low_hz / 1000, 3)),
        _MANUAL_IDS.get(event.verdict, event.final_label),
        *(event.label_score, event.site, event.trusted_night),
        event.event_id,
        *(event.calls, event.verdict, event.reviewer, event.note, event.added, event.revision),
    ]


def write_disagreements(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    """Write a row for each verdict that another person's has replaced and contradicts."""
    found = disagreements(store, selection)
    rows = (
        _disagreement_row(event, verdict) for event, overruled in found for verdict in overruled
    )
    write_csv(stream, _DISAGREEMENT_COLUMNS, rows)
    return [] if found else ["Nobody has contradicted another person's verdict."]


def _disagreement_row(event: EventRow, overruled: Verdict) -> list[object]:
    dated = event._replace(night=event.trusted_night)
    return [
        *(getattr(dated, column) for column in _EVENT_COLUMNS),
        event.final_label if event.verified else event.verdict,
        event.reviewer,
        event.judged_at,
        overruled.name or overruled.kind,
        overruled.reviewer,
        overruled.judged_at,
    ]
