"""Tables that say what was searched as well as what was found: by night, by file and by visit.

`least_effort_s` is the listening that a zero needs. If None, the results folder's value holds.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import Any, Self, TextIO

from edge_classify.export.publishing import how_to_give_a_position
from edge_classify.export.tables import as_number_or_text, write_csv
from edge_classify.store.connection import Store
from edge_classify.store.records import Deployment, Position, RecordingRow
from edge_classify.store.selection import (
    Selection,
    listed_copies,
    selected_files,
    selected_recordings,
)
from edge_classify.store.totals import file_contents, has_faint_events, has_set_aside_events
from edge_classify.survey.checking import outcome_notes
from edge_classify.survey.effort import caution_lines, total_cautions
from edge_classify.survey.nights import every_night, stray_nights
from edge_classify.survey.outcomes import (
    Cell,
    NightlyCount,
    Outcome,
    Survey,
    nightly_counts,
    nights_asked_for,
    table_sites,
)
from edge_classify.survey.raised_threshold import left_out_notes
from edge_classify.survey.sheet_matching import detail_headings
from edge_classify.survey.visit_outcomes import VisitOutcome, VisitOutcomes
from edge_classify.survey.visits import SitePositions, Visit, rows_of
from edge_classify.user_table import column_key
from edge_classify.wording import hint, listed

NIGHTLY_COLUMNS = [field.name for field in fields(NightlyCount)]
MISSING = "NA"

_CONTENTS_COLUMNS = (
    *("file", "contents", "size_bytes", "events", "verified", "labels", "other_events", "rejected"),
    *("site", "recorder", "start_time", "night", "duration_s", "reason", "path"),
)

_VISIT_COLUMNS = ("site", "visit", "first_night", "last_night", "latitude", "longitude")
_COUNTED_OUTCOMES = (Outcome.DETECTED, Outcome.TO_CHECK, Outcome.NOT_DETECTED)
_NO_VISIT: list[Visit | None] = [None]
_UNDATED = "are left out, with any animals in them"

Rows = Iterator[list[object]]


def write_nightly(
    store: Store, selection: Selection, stream: TextIO, least_effort_s: float | None
) -> list[str]:
    survey = Survey(store, selection, least_effort_s)
    counts = nightly_counts(store, selection, survey)
    write_csv(stream, NIGHTLY_COLUMNS, map(_nightly_cells, counts))
    return nightly_notes(survey, "are in rows with an empty night")


def write_history(
    store: Store, selection: Selection, stream: TextIO, least_effort_s: float | None
) -> list[str]:
    survey = Survey(store, selection, least_effort_s)
    nights = nights_asked_for(selection) or every_night(night for _, night in survey.efforts)
    sites = table_sites(store, selection, survey)
    rows = (
        [site, label, *(_mark(survey.cell(site, night, label).mark) for night in nights)]
        for label in survey.labels
        for site in sites
    )
    write_csv(stream, ["site", "label", *map(str, nights)], rows)
    return nightly_notes(survey, _UNDATED)


def _nightly_cells(count: NightlyCount) -> list[object]:
    cells = ((name, getattr(count, name)) for name in NIGHTLY_COLUMNS)
    return [MISSING if value is None and name != "night" else value for name, value in cells]


def _mark(mark: int | None) -> int | str:
    return MISSING if mark is None else mark


def nightly_notes(survey: Survey, fate_of_undated: str) -> list[str]:
    notes = left_out_notes(survey) + outcome_notes(survey)
    if others := [label for label in survey.labels if label not in survey.questions]:
        notes.append(
            f"These are given as finds only, and no night waits for them: {listed(others)}. "
            "To have every night checked for one, name it with edge-classify report --target."
        )
    if undated := sum(effort.recordings for at, effort in survey.efforts.items() if not at.night):
        notes.append(f"Recordings with no date or a doubtful clock ({undated}) {fate_of_undated}.")
    if at_no_site := survey.recordings_at_no_site:
        notes.append(f"Recordings outside every deployment ({at_no_site}) are left out.")
    if stray := stray_nights((night for _, night in survey.efforts), date.today()):
        notes.append(
            f"Nights far from the rest of the survey, or in the future: {len(stray)}, from "
            f"{min(stray)}. If a clock was wrong, "
            + hint("give clock_offset_s in a deployment sheet.", "correct it under Sites.")
        )
    dated = (effort for at, effort in survey.efforts.items() if at.night)
    return notes + caution_lines(total_cautions(dated))


class Contents(StrEnum):
    """What a file holds. People delete `quiet` files, so all of one must have been searched."""

    EVENTS = "events"
    OTHER_EVENTS = "other events"
    ALL_REJECTED = "all rejected"
    BELOW_THRESHOLD = "below threshold"
    SET_ASIDE = "set aside"
    QUIET = "quiet"
    NOT_SEARCHED = "not fully searched"
    DUPLICATE = "duplicate"


def write_file_contents(store: Store, selection: Selection, stream: TextIO) -> list[str]:
    """Write which files hold events and which are quiet, for deciding what to keep."""
    files: Counter[object] = Counter()
    size_bytes: Counter[object] = Counter()

    def cells() -> Iterator[list[object]]:
        for row in _file_rows(store, selection):
            files[row["contents"]] += 1
            size_bytes[row["contents"]] += row["size_bytes"] or 0
            yield [row.get(column) for column in _CONTENTS_COLUMNS]

    write_csv(stream, _CONTENTS_COLUMNS, cells())
    totals = [
        f"{kind}: {files[kind]:,} of {files.total():,} files, {size_bytes[kind] / 1e6:,.1f} MB"
        for kind in Contents
        if files[kind]
    ]
    caution = "Quiet means that the model found nothing. It may have missed a call."
    return totals + [caution] * bool(files[Contents.QUIET])


def _file_rows(store: Store, selection: Selection) -> Iterator[dict[str, Any]]:
    copies = defaultdict(list)
    for copy in sorted(listed_copies(store), key=lambda copy: (copy.file, copy.path)):
        copies[copy.fingerprint].append(copy)
    for recording in selected_files(store, selection):
        by_label, night = file_contents(store, recording.id, selection), recording.trusted_night
        selected = sum(each.selected for each in by_label)
        if not (selected or selection.covers(date.fromisoformat(night) if night else None)):
            continue
        named = [each for each in by_label if each.final_label]
        events = sum(each.selected for each in named)
        counts = {
            "events": events,
            "verified": sum(each.verified for each in named),
            "other_events": sum(each.events for each in named) - events,
            "rejected": sum(each.events for each in by_label if not each.final_label),
        }
        row = recording._asdict() | {
            "night": night,
            "contents": _contents(store, recording, counts),
            "reason": recording.reason or recording.deafness,
            "labels": "; ".join(each.final_label for each in by_label if each.final_label),
        }
        was_searched = recording.analysis_id and not recording.excluded
        yield row | counts if was_searched or by_label else row
        for copy in copies[recording.fingerprint]:
            own = {name: getattr(copy, name) for name in ("file", "path", "size_bytes", "reason")}
            yield row | own | {"contents": Contents.DUPLICATE, "labels": None, "duration_s": None}


def _contents(store: Store, recording: RecordingRow, counts: dict[str, int]) -> Contents:
    if counts["events"]:
        return Contents.EVENTS
    if counts["other_events"]:
        return Contents.OTHER_EVENTS
    if not recording.analysed_s or recording.damaged or recording.deaf_s or recording.excluded:
        return Contents.NOT_SEARCHED
    if has_set_aside_events(store, recording.id):
        return Contents.SET_ASIDE
    if has_faint_events(store, recording.id):
        return Contents.BELOW_THRESHOLD
    return Contents.ALL_REJECTED if counts["rejected"] else Contents.QUIET


@dataclass(frozen=True, slots=True)
class DescribedVisit:
    """A visit, with its position and what the sheet's other columns say of it.

    A site with no dated night has one visit with no nights, so that it is not lost from view.
    """

    site: str
    visit: Visit | None
    position: Position | None
    details: dict[str, Decimal | str]

    @property
    def nights(self) -> list[date]:
        return self.visit.nights if self.visit else []

    @property
    def cells(self) -> list[object]:
        """Return the cells of `_VISIT_COLUMNS`."""
        visit = self.visit
        when = (visit.number, visit.first_night, visit.last_night) if visit else (1, None, None)
        return [self.site, *when, *(self.position or (None, None))]


@dataclass(frozen=True, slots=True)
class VisitTables:
    """The selected sites' visits. `headings` are those of the sheet's other columns."""

    survey: Survey
    outcomes: VisitOutcomes
    visits: list[DescribedVisit]
    headings: list[str]

    @classmethod
    def read(cls, store: Store, selection: Selection, least_effort_s: float | None) -> Self:
        survey = Survey(store, selection, least_effort_s)
        outcomes, positions = VisitOutcomes(store, survey), SitePositions()
        for recording in selected_recordings(store, selection):
            positions.add(recording)
        planned, sites = outcomes.planned, table_sites(store, selection, survey)
        visits = [
            DescribedVisit(
                site,
                visit,
                positions.of(site, visit, planned),
                _details(rows_of(site, visit, planned)),
            )
            for site in sites
            for visit in outcomes.visits.get(site) or _NO_VISIT
        ]
        headings = detail_headings(row for site in sites for row in rows_of(site, None, planned))
        return cls(survey, outcomes, visits, headings)

    def notes(self) -> list[str]:
        return nightly_notes(self.survey, _UNDATED)

    def history(self) -> tuple[list[str], Rows]:
        """Return the columns and rows of a table that unmarked's `formatWide` reads.

        It needs the nights straight after the site. Columns such as `day.1` make one covariate.
        """
        width = max([1, *(len(visit.nights) for visit in self.visits)])
        per_night = [[f"{x}.{n + 1}" for n in range(width)] for x in ("y", "effort_h", "day")]
        own = ["label", *_VISIT_COLUMNS[1:]]
        covariates = _distinct(
            map(column_key, self.headings), taken=["site", *own, "effort_h", "day"]
        )

        def rows() -> Rows:
            for label in self.survey.labels:
                for visit in self.visits:
                    cells, padding = self._cells(visit, label), [None] * (width - len(visit.nights))
                    row = [
                        visit.site,
                        *(cell.mark for cell in cells),
                        *padding,
                        label,
                        *visit.cells[1:],
                        *map(visit.details.get, self.headings),
                        *(round(cell.listened_s / 3600, 4) for cell in cells),
                        *padding,
                        *(night.timetuple().tm_yday for night in visit.nights),
                        *padding,
                    ]
                    yield [MISSING if each is None else each for each in row]

        return ["site", *per_night[0], *own, *covariates, *per_night[1], *per_night[2]], rows()

    def summary(self) -> tuple[list[str], Rows]:
        """Return a row for each visit, with each label's outcome, nights by outcome, and limit.

        A species that is none of the survey's questions has only its finds.
        """
        labels, questions = self.survey.labels, self.survey.questions
        counted = [
            (label, each)
            for label in labels
            for each in (_COUNTED_OUTCOMES if label in questions else [Outcome.DETECTED])
        ]
        counts = [f"{label}: nights {each}" for label, each in counted]
        limits = [f"{label}: limit" for label in questions]
        columns = _distinct([*_VISIT_COLUMNS, *labels, *counts, *limits, *self.headings])

        def rows() -> Rows:
            for visit in self.visits:
                results = {label: self._outcome(visit, label) for label in labels}
                yield [
                    *visit.cells,
                    *(each.outcome and each.outcome.value for each in results.values()),
                    *(results[label].nights[each] for label, each in counted),
                    *(results[label].limit or None for label in questions),
                    *map(visit.details.get, self.headings),
                ]

        return columns, rows()

    def _outcome(self, described: DescribedVisit, label: str) -> VisitOutcome:
        if described.visit:
            return self.outcomes.of_visit(described.visit, label)
        return self.outcomes.of_site(described.site, label)

    def _cells(self, visit: DescribedVisit, label: str) -> list[Cell]:
        return [self.survey.cell(visit.site, night, label) for night in visit.nights]


def write_history_by_visit(
    store: Store, selection: Selection, stream: TextIO, least_effort_s: float | None
) -> list[str]:
    tables = VisitTables.read(store, selection, least_effort_s)
    write_csv(stream, *tables.history())
    return tables.notes()


def write_geojson(
    store: Store, selection: Selection, stream: TextIO, least_effort_s: float | None
) -> list[str]:
    """Write a point for each visit to a site. One with no position has no geometry."""
    tables = VisitTables.read(store, selection, least_effort_s)
    columns, rows = tables.summary()
    features = [
        {
            "type": "Feature",
            "geometry": visit.position and {"type": "Point", "coordinates": visit.position[::-1]},
            "properties": dict(zip(columns, row, strict=True)),
        }
        for visit, row in zip(tables.visits, rows, strict=True)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    json.dump(collection, stream, ensure_ascii=False, indent=1, default=_as_json)
    stream.write("\n")
    notes = tables.notes()
    if unplaced := dict.fromkeys(visit.site for visit in tables.visits if not visit.position):
        notes.append(
            f"These sites have no position, and so will not show on a map: {listed(unplaced)}. "
            + how_to_give_a_position()
        )
    return notes


def _as_json(value: date | Decimal) -> str | float:
    return float(value) if isinstance(value, Decimal) else value.isoformat()


def _details(rows: list[Deployment]) -> dict[str, Decimal | str]:
    """Return the rows' other cells by heading. Cells that differ are joined."""
    texts: dict[str, dict[str, None]] = defaultdict(dict)
    for heading, text in (detail for row in rows for detail in row.details):
        texts[heading][text] = None
    return {heading: as_number_or_text("; ".join(each)) for heading, each in texts.items()}


def _distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Add underscores to any name that is already in use, whatever its letter case."""
    used, distinct = set(taken), []
    for name in names:
        while name.casefold() in used:
            name += "_"
        used.add(name.casefold())
        distinct.append(name)
    return distinct
