"""What each row of an edited CSV, Raven table or Kaleidoscope id.csv says, in common terms."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from edge_classify.errors import UserError
from edge_classify.export.raven import RAVEN_COLUMNS
from edge_classify.export.tables import DETECTION_COLUMNS, KALEIDOSCOPE_COLUMNS
from edge_classify.user_table import Row, Table, column_key, original_text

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
