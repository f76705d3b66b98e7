"""Whatever the user gave as DATA, read into a library."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from edge_classify.errors import UserError
from edge_classify.names import label_key
from edge_classify.recorders.discovery import RECORDING_NAME, Found, discover
from edge_classify.species.sources import class_folder_of
from edge_classify.store.connection import DATABASE_NAME
from edge_classify.user_table import UNREAD_SUFFIXES, first_lines
from edge_classify.workbook import WORKBOOK_SUFFIXES
from edge_classify_train.data.annotations import TABLE_NAME, Annotations, read_annotations
from edge_classify_train.data.library import Entry, LeftOut, Library, first_reasons
from edge_classify_train.data.locating import Locator
from edge_classify_train.data.results import read_results
from edge_classify_train.data.table_set import TableSet

_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation", "evaluate"}
_UNREAD_WORKBOOK_NAME = re.compile(f".*({'|'.join(map(re.escape, UNREAD_SUFFIXES))})", re.I | re.S)
_TWO_TIMES = re.compile(r"\d[.,]\d+\W{1,4}\d|\d\W{1,4}\d+[.,]\d")
_WHAT_DATA_IS = (
    "Give a folder with a folder of recordings for each class, a table with the columns "
    "'file' and 'label', or a folder of recordings with Raven, Audacity or start/end tables."
)


def load_library(
    source: Path, label_column: str | None = None, time_expansion: float | None = None
) -> Library:
    if not source.exists():
        raise UserError(f"{source} does not exist. {_WHAT_DATA_IS}")
    locator = Locator(source if source.is_dir() else source.parent)
    table_set = TableSet(locator, label_column, time_expansion)
    if (source / DATABASE_NAME).is_file():
        library = Library.of(source, read_results(source))
    elif source.is_dir():
        library = Library.of(source, _read_folder(source, table_set))
    else:
        library = Library.of(source, _read_table(source, table_set))
    if not library.entries and not library.held_out:
        causes = first_reasons(library.left_out)
        raise UserError(f"{source} holds no labelled recordings. {_WHAT_DATA_IS}{causes}")
    return library


def _read_table(path: Path, table_set: TableSet) -> Iterator[Entry | LeftOut]:
    if RECORDING_NAME.fullmatch(path.name):
        raise UserError(f"{path} is not a table. {_WHAT_DATA_IS}")
    table = read_annotations(path, table_set.label_column)
    if table is None:
        label = table_set.label_column or "label"
        raise UserError(
            f"{path}: no row names the columns 'file' and '{label}', or 'start_s' and 'end_s'. "
            "Add such a row above the data, or name the labels' column with --label-column."
        )
    table_set.add(table)
    return table_set.entries({})


def _read_folder(root: Path, table_set: TableSet) -> Iterator[Entry | LeftOut]:
    discovery = discover([root], RECORDING_NAME)
    yield from (LeftOut(each.path, each.reason) for each in discovery.unreadable_folders)
    for found in discover([root], _UNREAD_WORKBOOK_NAME).files:
        yield LeftOut(found.path, "If it holds labels, save it as .xlsx or CSV.")
    tables = []
    for found in discover([root], TABLE_NAME).files:
        table = _table_in_folder(found.path, table_set)
        if isinstance(table, Annotations):
            tables.append(table)
        elif table:
            yield table
    if len(parts := [each for each in tables if each.path.stem.casefold() in _SPLIT_NAMES]) > 1:
        raise UserError(f"{root} has tables for several uses. Give one, such as {parts[0].path}.")
    # Manifests come first, as they may claim other tables through their `calls` column.
    for table in sorted(tables, key=lambda table: not table.names_files):
        if table.path.resolve() not in table_set.tables:
            table_set.add(table)

    in_folders = [found for found in discovery.files if found.class_folder]
    by_folder = {
        found.path: (class_folder_of(found).name, _group_of(found)) for found in in_folders
    }
    described = list(table_set.entries(by_folder))
    yield from described
    # Where tables are in use, a folder such as audio/ or site1/ is not a class.
    labels = {
        label_key(name) for each in described if isinstance(each, Entry) for name in each.labels
    }
    tabled = {class_folder_of(found).name for found in in_folders if found.path in table_set.notes}
    has_manifest = any(table.names_files and not table.as_stored for table in tables)
    by_class = defaultdict(list)
    for found in discovery.files:
        if found.path in table_set.notes:
            continue
        folder = class_folder_of(found)
        name = folder.name
        if has_manifest:
            yield LeftOut(found.path, "The manifest does not list it.")
        elif not name or (name in tabled and label_key(name) not in labels):
            yield LeftOut(found.path, "It has no table, and is in no class's folder.")
        elif folder.states_a_doubt:
            yield LeftOut(found.path, f"Its folder, {name}, names no class.")
        else:
            by_class[name].append(found)
    yield from _class_folders(root, by_class, table_set.time_expansion)


def _table_in_folder(path: Path, table_set: TableSet) -> Annotations | LeftOut | None:
    """A file that is no table is passed over, like a recorder's log, unless its name says it is."""
    try:
        table = read_annotations(path, table_set.label_column)
    except UserError as error:
        if path.suffix.casefold() == ".csv" or "selections" in path.name.casefold():
            raise
        if table_set.locator.beside(path):
            raise
        cause = str(error).removeprefix(str(path)).lstrip(":, ")
        return LeftOut(path, f"It could not be read as a table of labels: {cause}")
    if table is None and table_set.locator.beside(path) and _TWO_TIMES.search(first_lines(path)):
        raise UserError(
            f"{path} is named after a recording and seems to hold times, but no columns that are "
            "known. Name them 'start_s' and 'end_s', or move the file away."
        )
    is_named_as_table = path.suffix.casefold() in (".csv", *WORKBOOK_SUFFIXES)
    if table is None and (is_named_as_table or table_set.locator.beside(path)):
        return LeftOut(path, "It has no columns for start and end, nor for file and label.")
    return table


def _group_of(found: Found) -> str:
    return class_folder_of(found).subfolder or str(found.path)


def _class_folders(
    root: Path, by_class: dict[str, list[Found]], time_expansion: float | None
) -> Iterator[Entry]:
    if splits := sorted(name for name in by_class if name.casefold() in _SPLIT_NAMES):
        raise UserError(
            f"{root}: '{splits[0]}' would be taken for a class. Give the folder that holds the "
            f"class folders, such as {root / splits[0]}."
        )
    for label, files in by_class.items():
        for found in files:
            yield Entry(found.path, _group_of(found), label, time_expansion=time_expansion)
