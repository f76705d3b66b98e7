"""Tables as people and spreadsheets really save them: delimited text, or an .xlsx workbook."""

import csv
import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from edge_classify.errors import UserError
from edge_classify.workbook import is_workbook, open_workbook

log = logging.getLogger(__name__)

NumberedCells = tuple[int, list[str]]
"""The number of a line or worksheet row, and its cells."""
HeaderTest = Callable[[Collection[str]], bool]
"""Tells from a line's column keys whether that line is the header."""

UNREAD_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
_NAMES_SHOWN, _CHARACTERS_SHOWN = 20, 60
_MAX_LINES_ABOVE_HEADER = 50
_DELIMITERS = "\t;,|"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SUSPECT_STARTS = {*_FORMULA_STARTS, "'"}
_NO_VALUE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}
_NO_NAME = {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"}
_TYPOGRAPHY = str.maketrans("\xa0\u202f\u2212", "  -")  # Fixed spaces, and the minus sign.
_DIGITS = re.compile(r"[-+]?[\d.,]+")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")
_DIGIT_SPACING = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}\b)")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|.+")
_ENDS_INSIDE_QUOTES = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*+\Z')
_CONTINUES_QUOTED_CELL = re.compile(r'(?:[^"\t]|"")*+(?:\Z|"(?:[\t\r\n]|\Z))')


@dataclass(frozen=True, slots=True)
class Limits:
    """The largest table that is read. A workbook's size is that of its cells, unpacked."""

    rows: int = 2_000_000
    megabytes: int = 200

    def error(self, path: Path) -> UserError:
        return UserError(
            f"{path}: this is too large. Such a table may have {self.rows:,} rows, and "
            f"{self.megabytes} MB of cells. Check that it is the right file, or split it up."
        )

    def check_size(self, path: Path, size_bytes: int) -> None:
        if size_bytes > self.megabytes * 10**6:
            raise self.error(path)


USUAL_LIMITS = Limits()


@dataclass(frozen=True, slots=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]
    decimal_mark: str | None

    def text(self, column: str | None) -> str:
        return self.cells.get(column or "", "")

    def name(self, column: str | None) -> str:
        """Return the cell without spare spaces. What R writes for a missing value is empty."""
        text = self.text(column)
        return "" if not text or text in _NO_NAME else " ".join(text.split())

    def number(self, column: str | None) -> float | None:
        text = self.text(column)
        if text.casefold() in _NO_VALUE:
            return None
        digits = _DIGIT_SPACING.sub("", text)
        mark = _decimal_mark_of(digits) or self.decimal_mark
        if mark is None and "," in digits:
            raise self.error(
                f"'{text}' under '{column}' may hold a decimal comma or a thousands separator. "
                "Write numbers with a decimal point, and without thousands separators."
            )
        try:
            value = float(digits.replace("." if mark == "," else ",", "").replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(f"'{text}' under '{column}' is not a number. Write it like 12.5.")
        return value

    def error(self, problem: str) -> UserError:
        return UserError(f"{self.path}, line {self.line}: {problem}")


@dataclass(frozen=True, slots=True)
class Table:
    path: Path
    columns: list[str]
    rows: list[Row]
    headings: Mapping[str, str] = field(default_factory=dict)
    """Each column's heading as it was typed."""

    def first_of(self, names: Iterable[str]) -> str | None:
        return next((name for name in names if name in self.columns), None)


class Header(NamedTuple):
    line: int
    columns: list[str]
    delimiter: str
    headings: list[str]


def column_key(heading: str) -> str:
    """Spell a heading in one way, so that 'Begin Time (s)' and 'begin_time_s' are one column."""
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def safe_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text[:1] in _SUSPECT_STARTS and _is_formula(text) else text


def original_text(cell: str) -> str:
    """Undo `safe_cell`."""
    return cell[1:] if cell.startswith("'") and _is_formula(cell) else cell


def _is_formula(text: str) -> bool:
    """Look for a formula behind any apostrophes, so that `original_text` can undo ours."""
    return text.lstrip("'").startswith(_FORMULA_STARTS)


def read_table(path: Path, is_header: HeaderTest, limits: Limits = USUAL_LIMITS) -> Table | None:
    """Read the rows under the first line that passes `is_header`. Return None if no line does."""
    if path.suffix.casefold() in UNREAD_SUFFIXES:
        raise UserError(f"{path}: this kind of workbook is not read. Save it as .xlsx or CSV.")
    if is_workbook(path):
        return _read_workbook(path, is_header, limits)
    text, encoding = _decode(path, limits)
    lines = _lines_of(text)
    top = list(islice(lines, _MAX_LINES_ABOVE_HEADER))
    with _explaining_csv_errors(path):
        if not (header := find_header(top, is_header)):
            return None
        body = split_lines(chain(top[header.line :], lines), header.delimiter, header.line + 1)
        table = _table_of(path, header.headings, body, header.delimiter, limits)
    _show_guessed_letters(table, encoding)
    return table


def read_headless_table(
    path: Path,
    columns: list[str],
    rows_in: Callable[[Iterator[NumberedCells]], Iterable[NumberedCells]],
) -> Table:
    """Read text that has tabs and no header. `rows_in` makes the rows from its lines."""
    text, encoding = _decode(path, USUAL_LIMITS)
    with _explaining_csv_errors(path):
        body = rows_in(split_lines(_lines_of(text), "\t"))
        table = _table_of(path, columns, body, "\t", USUAL_LIMITS)
    _show_guessed_letters(table, encoding)
    return table


def first_lines(path: Path) -> str:
    """Return the beginning of a file, or of each worksheet, as text."""
    if not is_workbook(path):
        return "".join(islice(_lines_of(_decode(path, USUAL_LIMITS)[0]), _MAX_LINES_ABOVE_HEADER))
    with open_workbook(path) as book:
        tops = (islice(book.rows(name), _MAX_LINES_ABOVE_HEADER) for name in book.visible_sheets())
        return "\n".join("\t".join(cells) for top in tops for _, cells in top)


def _read_workbook(path: Path, is_header: HeaderTest, limits: Limits) -> Table | None:
    """Read the one visible worksheet that has rows under such a header."""
    tables = {}
    with open_workbook(path) as book:
        limits.check_size(path, book.unpacked_bytes())
        for sheet in book.visible_sheets():
            for line, headings in islice(book.rows(sheet), _MAX_LINES_ABOVE_HEADER):
                if is_header(columns := [column_key(heading) for heading in headings]):
                    width = max(at for at, column in enumerate(columns, 1) if column)
                    rows = islice(book.rows(sheet, width), line, None)
                    body = ((number, _tidy(cells)) for number, cells in rows)
                    tables[sheet] = _table_of(path, _tidy(headings), body, None, limits)
                    break
    filled = [sheet for sheet, table in tables.items() if table.rows]
    if len(filled) > 1:
        raise UserError(
            f"{path}: the worksheets {filled[0]!r} and {filled[1]!r} both have the headings of "
            "such a table. Put the rows on one worksheet, or hide the one that is not meant."
        )
    return tables[filled[0]] if filled else next(iter(tables.values()), None)


def decode_text(raw: bytes) -> tuple[str, str] | None:
    """Return the text and the name of its encoding, or None if the bytes are not text."""
    from charset_normalizer import from_bytes

    # The library would judge by how much the text looks like prose, which a table does not. So it
    # is asked for every encoding that fits, and cp1252, which fits almost anything, comes last.
    fitting = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    match = min(fitting, key=lambda each: each.encoding == "cp1252", default=None)
    return None if match is None else (str(match), match.encoding)


def _decode(path: Path, limits: Limits) -> tuple[str, str]:
    """Return a file's text, and the name of its encoding."""
    limits.check_size(path, path.stat().st_size)
    if (decoded := decode_text(path.read_bytes())) is None:
        raise UserError(f"{path}: its text cannot be read. Save it as .xlsx or 'CSV UTF-8'.")
    return decoded


def _show_guessed_letters(table: Table, encoding: str) -> None:
    """Central European text also passes for cp1252, so the user has to see the names as read."""
    if encoding != "cp1252" or not table.rows:
        return
    cells = (cell for row in table.rows for cell in row.cells.values() if not cell.isascii())
    # Names come first, as they are shorter than notes.
    names = sorted(dict.fromkeys(cells), key=len)
    shown = ", ".join(repr(name[:_CHARACTERS_SHOWN]) for name in names[:_NAMES_SHOWN])
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    check = f" Check these: {shown}{more}. If a letter is wrong, save it as .xlsx or 'CSV UTF-8'."
    log.warning(
        "%s was read as Western European text (cp1252).%s", table.path, check if names else ""
    )


def _lines_of(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


@contextmanager
def _explaining_csv_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise UserError(f"{path}: {error}. Look for a stray quotation mark.") from error


def find_header(lines: Sequence[str], is_header: HeaderTest) -> Header | None:
    for number, line in enumerate(lines[:_MAX_LINES_ABOVE_HEADER], 1):
        for delimiter in _DELIMITERS:
            _, headings = next(split_lines([line], delimiter, strict=False), (0, []))
            columns = [column_key(heading) for heading in headings]
            if is_header(columns):
                return Header(number, columns, delimiter, headings)
    return None


def _table_of(
    path: Path,
    headings: list[str],
    body: Iterable[NumberedCells],
    delimiter: str | None,
    limits: Limits,
) -> Table:
    """Make a table, leaving out empty rows and repeated headers. A worksheet has no delimiter."""
    columns = [column_key(heading) for heading in headings]
    if twice := [column for column, count in Counter(columns).items() if column and count > 1]:
        raise UserError(f"{path}: two columns are called '{min(twice)}'. Rename or remove one.")
    key_of = lru_cache(column_key)

    def is_the_header(cells: list[str]) -> bool:
        return key_of(cells[0]) == columns[0] and list(map(key_of, cells[:2])) == columns[:2]

    filled = ((line, cells) for line, cells in body if any(cells) and not is_the_header(cells))
    lines = list(islice(filled, limits.rows + 1))
    if len(lines) > limits.rows:
        raise limits.error(path)
    # A worksheet's numbers come with a point, which says nothing of those that were typed as text.
    values = set(chain.from_iterable(cells for _, cells in lines))
    mark = delimiter and _decimal_mark(values, delimiter)
    rows = []
    for line, cells in lines:
        rows.append(Row(path, line, dict(zip(columns, cells, strict=False)), mark))
        if any(cells[len(columns) :]):
            raise rows[-1].error(
                f"{len(cells)} values stand under {len(columns)} headings. "
                f"Put quotation marks around any value that holds {delimiter!r}."
            )
    named = {column: text for column, text in zip(columns, headings, strict=True) if column}
    return Table(path, list(named), rows, named)


def split_lines(
    lines: Iterable[str], delimiter: str, first_line: int = 1, strict: bool = True
) -> Iterator[NumberedCells]:
    if delimiter == "\t":
        for number, record in _tabbed_records(lines, first_line):
            yield number, _tidy(next(csv.reader(record, delimiter="\t"), []))
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for cells in reader:
        yield first_line + reader.line_num - 1, _tidy(cells)


def _tabbed_records(lines: Iterable[str], first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Group the lines that make one row, and number each row by its last line.

    Excel quotes a cell that holds a line break. Raven quotes nothing, so a quotation mark in its
    notes must not swallow the rows below. Those rows hold tabs, which Excel's cells do not.
    """
    record: list[str] = []
    is_open, number = False, 0
    for number, line in enumerate(lines, first_line):
        continues = is_open and _CONTINUES_QUOTED_CELL.match(line)
        if record and not continues:
            yield number - 1, record
            record = []
        record.append(line)
        is_open = bool(_ENDS_INSIDE_QUOTES.search(f'"{line}' if continues else line))
    if record:
        yield number, record


def _tidy(cells: list[str]) -> list[str]:
    return list(map(_tidy_cell, cells))


@lru_cache(maxsize=4096)  # Equal cells then also share their memory.
def _tidy_cell(cell: str) -> str:
    return (cell if cell.isascii() else cell.translate(_TYPOGRAPHY)).strip()


def _decimal_mark_of(cell: str) -> str | None:
    """Return the decimal mark, if this one number shows which it is."""
    if not _DIGITS.fullmatch(cell) or _MAYBE_THOUSANDS.fullmatch(cell):
        return None
    marks = re.findall("[.,]", cell)
    return marks[-1] if marks and marks.count(marks[-1]) == 1 else None


def _decimal_mark(cells: Collection[str], delimiter: str) -> str | None:
    """Return the decimal mark of a text table, or None if nothing shows which it is."""
    shown = {mark for cell in cells if (mark := _decimal_mark_of(cell))}
    if len(shown) == 1:
        return shown.pop()
    if shown or delimiter == ",":
        return None
    return "," if any("," in cell and _DIGITS.fullmatch(cell) for cell in cells) else "."
