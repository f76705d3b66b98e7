"""Counts and effort by site and night, and detection histories for occupancy models."""

from dataclasses import dataclass, fields
from datetime import date
from typing import TextIO

from edge_classify.export.spreadsheet import write_csv
from edge_classify.store.database import Store
from edge_classify.store.selection import Selection
from edge_classify.survey.cautions import caution_lines
from edge_classify.survey.effort import total_cautions
from edge_classify.survey.nightly import (
    NightlyCount,
    nightly_counts,
    nights_asked_for,
    table_sites,
)
from edge_classify.survey.nights import every_night, stray_nights
from edge_classify.survey.outcomes import Survey

_NIGHTLY_COLUMNS = [field.name for field in fields(NightlyCount)]
_MISSING = "NA"


@dataclass(frozen=True, slots=True)
class NightlyTables:
    """`least_effort_s` is what a zero needs, if not what the results folder says."""

    least_effort_s: float | None = None

    def write_nightly(self, store: Store, selection: Selection, stream: TextIO) -> list[str]:
        survey = Survey(store, selection, self.least_effort_s)
        counts = nightly_counts(store, selection, survey)
        write_csv(stream, _NIGHTLY_COLUMNS, map(_nightly_cells, counts))
        return _notes(survey, "are in rows with an empty night")

    def write_history(self, store: Store, selection: Selection, stream: TextIO) -> list[str]:
        survey = Survey(store, selection, self.least_effort_s)
        nights = nights_asked_for(selection) or every_night(night for _, night in survey.efforts)
        sites = table_sites(store, selection, survey)
        rows = (
            [site, label, *(_mark(survey.cell(site, night, label).count) for night in nights)]
            for label in survey.labels
            for site in sites
        )
        write_csv(stream, ["site", "label", *map(str, nights)], rows)
        return _notes(survey, "are left out, with any animals in them")


def _nightly_cells(count: NightlyCount) -> list[object]:
    cells = ((name, getattr(count, name)) for name in _NIGHTLY_COLUMNS)
    return [_MISSING if value is None and name != "night" else value for name, value in cells]


def _mark(events: int | None) -> int | str:
    return _MISSING if events is None else min(events, 1)


def _notes(survey: Survey, fate_of_undated: str) -> list[str]:
    notes = []
    if undated := sum(effort.recordings for at, effort in survey.efforts.items() if not at.night):
        notes.append(f"Recordings with no date or a doubtful clock ({undated}) {fate_of_undated}.")
    if at_no_site := survey.recordings_at_no_site:
        notes.append(f"Recordings outside every deployment ({at_no_site}) are left out.")
    if set_aside := survey.events_set_aside:
        notes.append(
            f"Events that a learned model set aside ({set_aside}) count as not found. "
            "Before you report a zero, check them: choose 'set aside' in review."
        )
    if stray := stray_nights((night for _, night in survey.efforts), date.today()):
        notes.append(
            f"Nights far from the rest of the survey, or in the future: {len(stray)}, from "
            f"{min(stray)}. If a clock was wrong, give clock_offset_s in a deployment sheet."
        )
    dated = (effort for at, effort in survey.efforts.items() if at.night)
    return notes + caution_lines(total_cautions(dated))
