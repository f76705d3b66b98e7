"""Exporting a selection of events in one of the formats that ecologists use."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

from edge_classify.errors import UserError
from edge_classify.export.output_files import filling, refuse_unsafe_target, writing
from edge_classify.export.publishing import Publishing
from edge_classify.export.raven import write_audacity, write_audacity_folder, write_raven
from edge_classify.export.search_tables import (
    write_file_contents,
    write_geojson,
    write_history,
    write_history_by_visit,
    write_nightly,
)
from edge_classify.export.sound_formats import write_calls, write_clips, write_figures
from edge_classify.export.species_records import write_darwin_core, write_records
from edge_classify.export.spreadsheet import write_workbook
from edge_classify.export.tables import (
    write_detections,
    write_disagreements,
    write_kaleidoscope,
    write_sheet,
)
from edge_classify.store.connection import Store
from edge_classify.store.selection import NOT_REJECTED, Selection, has_events
from edge_classify.store.survey_settings import survey_details
from edge_classify.survey.thresholds import min_score_notes
from edge_classify.wording import hint

# A writer returns what its user must be told, such as what it left out.
TextWriter = Callable[[Store, Selection, TextIO], list[str]]
FolderWriter = Callable[[Store, Selection, Path], list[str]]


class ExportFormat(NamedTuple):
    """A format as it is offered to a biologist. One that is a folder of files has no suffix."""

    name: str
    purpose: str
    holds: str
    suffix: str


_MOST_WANTED_FIRST = [
    ExportFormat(
        name="records",
        purpose="For the records centre",
        holds="A row for each verified species, site and night, ready for iRecord.",
        suffix=".csv",
    ),
    ExportFormat(
        name="workbook",
        purpose="For Excel",
        holds="All the tables in one workbook: sites, records, nights, events and recordings.",
        suffix=".xlsx",
    ),
    ExportFormat(
        name="geojson",
        purpose="For QGIS, or another map",
        holds="A point for each site and visit, with what was found there.",
        suffix=".geojson",
    ),
    ExportFormat(
        name="history",
        purpose="For R",
        holds="Detected, not detected or unknown for each site and night, for occupancy models.",
        suffix=".csv",
    ),
    ExportFormat(
        name="nightly",
        purpose="Counts and effort, night by night",
        holds="A row for each site, night and animal, with its outcome and the time listened.",
        suffix=".csv",
    ),
    ExportFormat(
        name="csv",
        purpose="Every event that was found",
        holds="A row for each event, with its time, site, name and verdict.",
        suffix=".csv",
    ),
    ExportFormat(
        name="darwin-core",
        purpose="For the NBN Atlas or GBIF",
        holds="Darwin Core occurrences, a row for each event, with sites blurred.",
        suffix=".csv",
    ),
    ExportFormat(
        name="clips",
        purpose="Clips to listen to, or to send for naming",
        holds="A short WAV file of each event, in a folder for each name.",
        suffix="",
    ),
    ExportFormat(
        name="figures",
        purpose="Sonograms for a report",
        holds="A picture of each event, with axes and a caption.",
        suffix="",
    ),
    ExportFormat(
        name="calls",
        purpose="Measurements of calls",
        holds="A row for each call, with its duration and frequencies.",
        suffix=".csv",
    ),
    ExportFormat(
        name="kaleidoscope",
        purpose="For Kaleidoscope",
        holds="The columns of its id.csv, with a row for each event.",
        suffix=".csv",
    ),
    ExportFormat(
        name="raven",
        purpose="For Raven",
        holds="One selection table, with a box for each event.",
        suffix=".txt",
    ),
    ExportFormat(
        name="audacity",
        purpose="For Audacity",
        holds="A label track for each recording.",
        suffix="",
    ),
    ExportFormat(
        name="recordings",
        purpose="To choose which recordings to keep",
        holds="Which files hold animals and which are quiet, with their sizes.",
        suffix=".csv",
    ),
    ExportFormat(
        name="disagreements",
        purpose="Where two people disagree",
        holds="A row for each verdict that another person has replaced with one at odds with it.",
        suffix=".csv",
    ),
    ExportFormat(
        name="deployments",
        purpose="The deployment sheet",
        holds="Where and when each recorder stood, as a sheet that can be edited and read again.",
        suffix=".csv",
    ),
]
FORMATS = {each.name: each for each in _MOST_WANTED_FIRST}

_FOLDER_WRITERS: dict[str, FolderWriter] = {
    "audacity": write_audacity_folder,
    "clips": write_clips,
    "figures": write_figures,
}
_WITH_A_VERDICT_COLUMN = ("csv", "kaleidoscope", "workbook", "disagreements")
_NEEDING_NO_EVENTS = ("nightly", "history", "recordings", "deployments", "geojson", "workbook")
_NO_EVENTS = "No events match. To see whether anything was searched, "


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportOptions:
    """Each format uses those that bear on it. Without a least effort, the stored one holds."""

    least_effort_s: float | None = None
    by_visit: bool = False
    publishing: Publishing = field(default_factory=Publishing)


def export(
    store: Store,
    name: str,
    selection: Selection,
    to: Path | TextIO,
    options: ExportOptions | None = None,
) -> list[str]:
    """Write the selected events in the format `name`, and return notes for the user.

    By default, a format with no column for the verdict leaves rejected events out.
    """
    text_writers = _text_writers(store, options or ExportOptions())
    if name == "workbook" and not (isinstance(to, Path) and to.suffix.lower() == ".xlsx"):
        raise UserError("A workbook is an .xlsx file. Name it like this: --to survey.xlsx")
    if not selection.verdicts and name not in _WITH_A_VERDICT_COLUMN:
        selection = replace(selection, verdicts=NOT_REJECTED)
    selection = selection.checked(store)
    is_many = name not in text_writers
    notes: list[str] = []
    with ExitStack() as stack:
        target: Path | TextIO = to
        if isinstance(to, Path):
            is_whole_table = name == "csv" and selection.where() == Selection().where()
            own_name = "detections.csv" if is_whole_table else None
            refuse_unsafe_target(store, to, own_name, suffix=FORMATS[name].suffix)
            done = f"{'Replaced' if to.is_file() else 'Wrote'} {to}"
            if is_many or (name in _FOLDER_WRITERS and to.suffix.lower() != ".txt"):
                target = stack.enter_context(filling(to))
            elif to.is_dir():
                raise UserError(f"{to} is a folder, and '{name}' is one file. Name the file.")
            else:
                target = stack.enter_context(writing(store, to, name, notes))
        elif is_many:
            raise UserError(f"The format '{name}' is many files. Name their folder with --to.")
        stack.enter_context(store.snapshot())
        if name not in _NEEDING_NO_EVENTS and not has_events(store, selection):
            notes.append(_NO_EVENTS + hint("use --format nightly.", "download the nightly counts."))
        notes += min_score_notes(store, selection.min_score, selection.labels)
        if isinstance(target, Path):
            notes += _FOLDER_WRITERS[name](store, selection, target)
        else:
            notes += text_writers[name](store, selection, target)
    return [*notes, hint(done)] if isinstance(to, Path) else notes


def _text_writers(store: Store, options: ExportOptions) -> dict[str, TextWriter]:
    least_effort_s, publishing = options.least_effort_s, options.publishing
    if not publishing.recorded_by:
        publishing = replace(publishing, recorded_by=survey_details(store).author)
    history = write_history_by_visit if options.by_visit else write_history
    return {
        "csv": write_detections,
        "raven": write_raven,
        "audacity": write_audacity,
        "kaleidoscope": write_kaleidoscope,
        "nightly": partial(write_nightly, least_effort_s=least_effort_s),
        "history": partial(history, least_effort_s=least_effort_s),
        "geojson": partial(write_geojson, least_effort_s=least_effort_s),
        "workbook": partial(write_workbook, least_effort_s=least_effort_s, publishing=publishing),
        "records": partial(write_records, publishing=publishing),
        "darwin-core": partial(write_darwin_core, publishing=publishing),
        "calls": write_calls,
        "disagreements": write_disagreements,
        "recordings": write_file_contents,
        "deployments": write_sheet,
    }
