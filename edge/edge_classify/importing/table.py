"""What each row of an edited CSV, Raven table or id.csv says, and which event it is about."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import islice, takewhile
from typing import NamedTuple, TypeVar

from edge_classify.errors import UserError
from edge_classify.export.raven import RAVEN_COLUMNS
from edge_classify.export.tables import DETECTION_COLUMNS, KALEIDOSCOPE_COLUMNS, on_one_line
from edge_classify.names import label_key
from edge_classify.sound.box import Box
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow, RecordingRow
from edge_classify.store.selection import (
    Selection,
    events_of_recording,
    find_events,
    ids_by_public_id,
    selected_recordings,
)
from edge_classify.user_table import Row, Table, column_key, original_text
from edge_classify.wording import hint

_NAME_COLUMNS = ("final_label", "manual_id", "annotation", "species")
_PLACE_COLUMNS = ("event_id", "offset_s", "begin_time_s", "in_file")
# No other program writes any of these sets of columns.
_OUR_MARKS = (
    {"event_id"},
    {"revision"},
    {"offset_s", "verdict"},
    {"offset_s", "final_label"},
    {"verdict", "score", "site"},
)
_NOTE_COLUMNS = ("note", "notes", "comment", "comments")
_KNOWN_COLUMNS = {
    *map(column_key, (*DETECTION_COLUMNS, *RAVEN_COLUMNS, *KALEIDOSCOPE_COLUMNS)),
    *(*_NAME_COLUMNS, *_NOTE_COLUMNS, "review_userid"),
}

_ROUNDING_S = 0.006  # A spreadsheet may save only two decimals.
_READ_AHEAD = 1000
_T = TypeVar("_T")


class Unclear(Exception):
    """A row cannot be taken. The message says why, and the other rows go ahead."""


@dataclass(frozen=True, slots=True)
class RowPlace:
    """Where a row says its sound is. `as_stored` times are those that an audio editor shows."""

    path: str
    start_s: float | None
    duration_s: float | None
    channel: float | None
    as_stored: bool
    low_hz: float | None = None
    high_hz: float | None = None


class EditedRow(NamedTuple):
    """Empty text is an empty cell. `name` and `revision` are None if there is no such column."""

    source: Row
    event_id: str
    model_label: str
    verdict: str
    name: str | None
    name_only_if_judged: bool
    """True of Kaleidoscope's MANUAL ID. The other formats fill in the model's label."""
    reviewer: str
    note: str
    revision: str | None

    @property
    def start_as_written(self) -> tuple[str, ...]:
        return tuple(map(self.source.text, ("offset_s", "begin_time_s", "offset")))

    @property
    def place(self) -> RowPlace:
        """Read only for rows with no id, so that a spreadsheet's numbers matter to no other."""
        row = self.source
        if "in_file" in row.cells:
            path = "/".join(map(row.text, ("indir", "folder", "in_file")))
            start_s = row.number("offset") if "offset" in row.cells else 0.0
            return RowPlace(path, start_s, row.number("duration"), row.number("channel"), True)
        if "begin_time_s" in row.cells:
            return raven_place(row)
        path = original_text(row.text("path") or row.text("file"))
        start_s, duration_s, channel = map(row.number, ("offset_s", "duration_s", "channel"))
        low_hz, high_hz = map(row.number, ("low_hz", "high_hz"))
        return RowPlace(path, start_s, duration_s, channel, False, low_hz, high_hz)


def read_edited_rows(table: Table) -> tuple[list[EditedRow], list[str]]:
    """Return the rows, and the columns that someone added and filled in, which cannot be read."""
    in_question = (x for x in table.columns if x in _NAME_COLUMNS or x not in _KNOWN_COLUMNS)
    filled = [column for column in in_question if any(row.name(column) for row in table.rows)]
    named = [column for column in _NAME_COLUMNS if column in filled]
    if len(named) > 1:
        raise UserError(
            f"{table.path} has names under both '{named[0]}' and '{named[1]}'. "
            f"Copy those that should count to '{named[0]}', and delete '{named[1]}'."
        )
    name_column = named[0] if named else table.first_of(_NAME_COLUMNS)
    rows = [_edited(table, row, name_column) for row in table.rows]
    return rows, [column for column in filled if column not in _KNOWN_COLUMNS]


def is_our_table(columns: Collection[str]) -> bool:
    """Tell whether we exported a table, and it still says what each event is, and where."""
    says_what = any(name in columns for name in ("verdict", *_NAME_COLUMNS))
    says_where = any(name in columns for name in _PLACE_COLUMNS)
    return says_what and says_where and any(mark <= {*columns} for mark in _OUR_MARKS)


def _edited(table: Table, row: Row, name_column: str | None) -> EditedRow:
    def text(column: str | None) -> str:
        return original_text(row.name(column)) if row.cells.get(column or "") else ""

    return EditedRow(
        source=row,
        event_id=text("event_id").lower().removeprefix("urn:uuid:"),
        model_label=text("label") or text("auto_id"),
        verdict=text("verdict"),
        name=name_column and text(name_column),
        name_only_if_judged="manual_id" in table.columns,
        reviewer=text("reviewer") or text("review_userid"),
        note="; ".join(filter(None, map(text, _NOTE_COLUMNS))),
        revision=text("revision") if "revision" in table.columns else None,
    )


def raven_place(row: Row) -> RowPlace:
    """Raven names a table that does not list its files after the one recording that it is for."""
    path = row.text("begin_path") or row.text("begin_file") or row.path.name.split(".Table.")[0]
    begin_s, end_s, offset_s = map(row.number, ("begin_time_s", "end_time_s", "file_offset_s"))
    duration_s = None if begin_s is None or end_s is None else end_s - begin_s
    channel = row.number("channel")
    start_s = begin_s if offset_s is None else offset_s
    low_hz, high_hz = map(row.number, ("low_freq_hz", "high_freq_hz"))
    return RowPlace(path, start_s, duration_s, channel and channel - 1, True, low_hz, high_hz)


class NamedRecordings:
    """The recordings that a table may name: those of one site, or all."""

    def __init__(self, store: Store, site: str) -> None:
        self._store = store
        self._selection = Selection(sites=(site,) if site else ())

    @cached_property
    def by_stem(self) -> dict[str, list[RecordingRow]]:
        by_stem = defaultdict(list)
        for recording in selected_recordings(self._store, self._selection):
            by_stem[path_parts(recording.file)[0]].append(recording)
        return by_stem

    @staticmethod
    def choose(named: list[RecordingRow], folders: list[str], site: str = "") -> RecordingRow:
        """Of recordings with one name, choose the one in these folders, or else at this site."""
        named = _best(named, lambda each: shared_folders(folders, each.path or each.file))
        named = _best(named, lambda each: each.site == site)
        if len(named) > 1:
            raise Unclear(
                f"{len(named)} recordings have its name." + hint(" Say which with --site.")
            )
        return named[0]


class Matcher:
    def __init__(self, store: Store, rows: Sequence[EditedRow], site: str) -> None:
        self._store = store
        self._recordings = NamedRecordings(store, site)
        self._events_of = lru_cache(64)(partial(events_of_recording, store))
        wanted = {row.event_id for row in rows} - {""}
        self._by_id = ids_by_public_id(store, wanted) if wanted else {}
        self._with_own_row = set(self._by_id.values())
        self._unread = filter(None, (self._by_id.get(row.event_id) for row in rows))
        self._read: dict[int, EventRow] = {}

    def event_for(self, row: EditedRow) -> EventRow:
        if not row.event_id:
            return self._event_at(row, row.place)
        if row.event_id not in self._by_id:
            raise Unclear("These results hold no event with its event_id.")
        if (event_id := self._by_id[row.event_id]) not in self._read:
            self._read = find_events(self._store, [event_id, *islice(self._unread, _READ_AHEAD)])
        return self._read[event_id]

    def _event_at(self, row: EditedRow, place: RowPlace) -> EventRow:
        """The event with the row's own times, or else the only one that lies mostly within them."""
        if place.start_s is None:
            raise Unclear("It has neither an event_id nor a time.")
        stem, *folders = path_parts(place.path)
        if not (named := self._recordings.by_stem.get(stem)):
            raise Unclear("These results hold no recording of its name.")
        recording = self._recordings.choose(named, folders, row.source.text("site"))
        events = self._events_of(recording.id)
        if found := [event for event in events if _has_times(event, place)]:
            label = label_key(row.model_label or row.name or "")
            found = _best(found, lambda event: event.channel == place.channel)
            found = _best(found, lambda event: label_key(event.label) == label)
        else:
            # A box beside an event's own row was drawn round another sound.
            found = [event for event in events if event.id not in self._with_own_row]
            found = [event for event in found if _lies_within(event, place)]
        if len(found) > 1:
            raise Unclear(
                f"{len(found)} events lie at its time. Edit an export that has event ids."
            )
        if not found:
            raise Unclear("No event matches its time and frequencies. Add a missed call in Check.")
        return found[0]


def path_parts(path: str) -> list[str]:
    """Return the file's name without its suffix, and then its folders from the inside out."""
    name, *folders = reversed(re.split(r"[\\/]+", on_one_line(path).casefold()))
    return [re.sub(r"\.[a-z]\w{1,3}$", "", name), *folders]


def shared_folders(folders: list[str], path: str) -> int:
    pairs = zip(folders, path_parts(path)[1:], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _best(items: list[_T], merit: Callable[[_T], int]) -> list[_T]:
    most = max(map(merit, items))
    return [item for item in items if merit(item) == most]


def _times(event: EventRow, place: RowPlace) -> tuple[float, float]:
    if place.as_stored:
        return event.stored_offset_s, event.stored_duration_s
    return event.offset_s, event.duration_s


def _has_times(event: EventRow, place: RowPlace) -> bool:
    pairs = zip(_times(event, place), (place.start_s, place.duration_s), strict=True)
    return all(given is None or abs(own - given) <= _ROUNDING_S for own, given in pairs)


def _lies_within(event: EventRow, place: RowPlace) -> bool:
    """Tell whether the row's box holds half of the event. A row with no band has every band."""
    if place.start_s is None or place.duration_s is None:
        return False
    slowed = event.time_expansion if place.as_stored else 1
    own = Box(*_times(event, place), event.low_hz / slowed, event.high_hz / slowed)
    drawn = Box(place.start_s, place.duration_s, 0, math.inf)
    if place.low_hz is not None and place.high_hz is not None:
        drawn = replace(drawn, low_hz=place.low_hz, high_hz=place.high_hz)
    is_mostly_inside = own.shares_band(drawn) and own.shared_s(drawn) >= own.duration_s / 2
    return is_mostly_inside and place.channel in (None, event.channel)
