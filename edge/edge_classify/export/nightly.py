"""Counts and effort by site and night, and detection histories for occupancy models."""

from collections.abc import Iterator
from typing import TextIO

from edge_classify.export.spreadsheet import write_csv
from edge_classify.export.survey import Survey, every_night
from edge_classify.store.database import Store
from edge_classify.store.selection import Selection

_NIGHTLY_COLUMNS = [
    *("site", "night", "label", "outcome", "events", "verified", "unverified", "rejected"),
    *(
        "searched_s",
        "covered_s",
        "recordings",
        "unanalysed_recordings",
        "triggered_recordings",
        "gap_s",
    ),
]
_MISSING = "NA"


def write_nightly(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    survey = Survey.read(store, selection)
    write_csv(stream, _NIGHTLY_COLUMNS, _nightly_rows(survey))
    return _undated_note(survey, "are in rows with an empty night")


def write_history(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    survey = Survey.read(store, selection)
    nights = every_night(night for _, night in survey.efforts)
    sites = list(survey.nights_by_site())
    marks = {True: 1, False: 0, None: _MISSING}
    rows = (
        [site, label, *(marks[survey.cell(site, night, label).detected] for night in nights)]
        for label in survey.labels
        for site in sites
    )
    write_csv(stream, ["site", "label", *map(str, nights)], rows)
    return _undated_note(survey, "are left out, with any animals in them")


def _nightly_rows(survey: Survey) -> Iterator[list[object]]:
    for site, known in survey.nights_by_site().items():
        for night in [*every_night(known), *([None] if None in known else [])]:
            for label in survey.labels:
                cell = survey.cell(site, night, label)
                finds, effort = cell.finds, cell.effort
                counts = [cell.count, finds.verified, finds.unverified]
                yield [
                    *(site, night, label, cell.outcome),
                    *(counts if cell.count is not None else [_MISSING] * len(counts)),
                    finds.rejected,
                    *(round(cell.searched_s, 3), round(effort.covered_s, 3)),
                    *(effort.recordings, effort.unanalysed_recordings, effort.triggered_recordings),
                    round(sum(effort.gaps_s.values()), 3),
                ]


def _undated_note(survey: Survey, fate: str) -> list[str]:
    undated = sum(effort.recordings for at, effort in survey.efforts.items() if at.night is None)
    return [f"Recordings with no date or a doubtful clock ({undated}) {fate}."] if undated else []
