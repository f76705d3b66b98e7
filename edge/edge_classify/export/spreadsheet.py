"""All the tables in one .xlsx workbook. Each row goes to disk as it is made."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple, TextIO

from edge_classify.export.publishing import Publishing, Remarks
from edge_classify.export.search_tables import NIGHTLY_COLUMNS, VisitTables
from edge_classify.export.species_records import RECORD_COLUMNS, record_rows
from edge_classify.export.tables import (
    DETECTION_COLUMNS,
    RECORDING_COLUMNS,
    detection_rows,
    recording_rows,
    sheet_rows,
)
from edge_classify.store.connection import Store
from edge_classify.store.selection import Selection
from edge_classify.survey.outcomes import nightly_counts
from edge_classify.wording import hint

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
# XML cannot hold these characters, and Excel reads _x0041_ as the character with that number.
_NEEDS_ESCAPING = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ROWS_MEASURED = 100
_LEAST_WIDTH, _GREATEST_WIDTH = 8, 45


class _Table(NamedTuple):
    title: str
    holds: str
    columns: Sequence[str]
    rows: Callable[[], Iterable[Sequence[object]]]
    instead: str
    """Where to find the table, if it is too large for a worksheet."""
    date_columns: Sequence[str] = ()
    """The columns whose dates come as text."""


def write_workbook(
    store: Store,
    selection: Selection,
    stream: TextIO,
    least_effort_s: float | None,
    publishing: Publishing,
) -> list[str]:
    """Write a worksheet for each table that fits on one. The last worksheet explains them."""
    import openpyxl  # It takes longer to import than most commands take to start.

    visits = VisitTables.read(store, selection, least_effort_s)
    book, remarks, left_out, about = openpyxl.Workbook(write_only=True), Remarks(), [], []
    for table in _tables(store, selection, visits, publishing, remarks):
        if excess := _excess(table):
            left_out.append(
                f"The table '{table.title}' is left out, as it has more than the {excess} that "
                "Excel allows. "
                + hint(
                    f"{table.instead} Or choose less, with --label, --site or nights.",
                    "Download that table by itself, or choose a part of the survey.",
                )
            )
            _add_worksheet(book, table.title, ["Left out"], [[left_out[-1]]])
        else:
            _add_worksheet(book, table.title, table.columns, table.rows(), table.date_columns)
        about.append([table.title, table.holds])
    notes = [*left_out, *visits.notes(), *(f"Records: {line}" for line in remarks.lines())]
    _add_worksheet(book, "About", ["Worksheet", "Holds"], [*about, *(["Note", x] for x in notes)])
    book.save(stream.buffer)
    return notes


def _tables(
    store: Store,
    selection: Selection,
    visits: VisitTables,
    publishing: Publishing,
    remarks: Remarks,
) -> list[_Table]:
    # The other tables show where the sites are, so blurring the records would hide nothing.
    in_full = replace(publishing, exact_positions=True)
    records = list(record_rows(store, selection, in_full, remarks))
    sheet_headings, sheet = sheet_rows(store, selection)
    nightly_cells = attrgetter(*NIGHTLY_COLUMNS)
    return [
        _Table(
            title="Sites",
            holds="The outcome for each animal, by site and visit.",
            columns=visits.summary()[0],
            rows=lambda: visits.summary()[1],
            instead="It is in --format geojson.",
        ),
        _Table(
            title="Records",
            holds="Each verified species, by site and night, with exact positions.",
            columns=RECORD_COLUMNS,
            rows=lambda: records,
            instead="Use --format records.",
        ),
        _Table(
            title="Nights",
            holds="Outcome, counts and effort for each site, night and animal.",
            columns=NIGHTLY_COLUMNS,
            rows=lambda: map(nightly_cells, nightly_counts(store, selection, visits.survey)),
            instead="Use --format nightly.",
        ),
        _Table(
            title="History",
            holds="For occupancy models: 1 is detected, 0 is not detected, and NA is unknown.",
            columns=visits.history()[0],
            rows=lambda: visits.history()[1],
            instead="Use --format history --by visit.",
        ),
        _Table(
            title="Deployments",
            holds="Where and when each recorder stood, from the deployment sheet.",
            columns=sheet_headings,
            rows=lambda: sheet,
            instead="Use --format deployments.",
        ),
        _Table(
            title="Events",
            holds="Each event that was found, with its verdict.",
            columns=DETECTION_COLUMNS,
            rows=lambda: detection_rows(store, selection),
            instead="Use --format csv.",
            date_columns=["night"],
        ),
        _Table(
            title="Recordings",
            holds="Each recording, and what became of it.",
            columns=RECORDING_COLUMNS,
            rows=lambda: recording_rows(store, selection),
            instead="It is in recordings.csv, in the results folder.",
            date_columns=["night"],
        ),
    ]


def _excess(table: _Table) -> str:
    """Name the limit of a worksheet that the table would pass, if any. The headings take a row."""
    if len(table.columns) > MAX_COLUMNS:
        return f"{MAX_COLUMNS:,} columns"
    is_too_long = any(True for _ in islice(table.rows(), MAX_ROWS - 1, MAX_ROWS))
    return f"{MAX_ROWS:,} rows" if is_too_long else ""


def _add_worksheet(
    book: Any,
    title: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    date_columns: Sequence[str] = (),
) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet, rows = book.create_sheet(title), iter(rows)

    def text_cell(text: str) -> Any:
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"  # The library would take =A1 for a formula, and #N/A for an error.
        return cell

    def cell_of(column: str, value: object) -> object:
        if not isinstance(value, str):
            return value
        if column in date_columns:
            return date.fromisoformat(value)
        text = _escaped(value)
        return text_cell(text) if text.startswith(("=", "#")) else text or None

    first_rows = list(islice(rows, _ROWS_MEASURED))
    for number, cells in enumerate(zip(columns, *first_rows, strict=True), 1):
        width = max(_LEAST_WIDTH, *(len(str(cell or "")) for cell in cells)) + 3
        sheet.column_dimensions[get_column_letter(number)].width = min(width, _GREATEST_WIDTH)
    sheet.freeze_panes = "A2"
    headings = [text_cell(_escaped(column)) for column in columns]
    for heading in headings:
        heading.font = Font(bold=True)
    sheet.append(headings)
    last_row = 1
    for row in chain(first_rows, rows):
        sheet.append(list(map(cell_of, columns, row)))
        last_row += 1
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{last_row}"


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPING.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
