"""Writing report.html, and keeping it and a results folder's tables up to date.

The report is one file for a client to read, with no scripts and nothing to fetch.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from edge_classify.atomic import FileInUse, remove_abandoned
from edge_classify.detect.model import model_id
from edge_classify.detect.model_file import BUNDLED_MODEL, ModelInfo, read_content, read_info
from edge_classify.errors import UserError
from edge_classify.export.output_files import (
    is_current,
    refuse_to_replace,
    refuse_unsafe_target,
    writing,
)
from edge_classify.export.tables import write_detections, write_recordings
from edge_classify.names import SMALL_MAMMAL, label_key, parse_name
from edge_classify.report import statements
from edge_classify.report.attention import Fieldwork, notes_on
from edge_classify.report.charts import BestEvents, activity_by_visit, chart_rows
from edge_classify.report.pages import joined, render
from edge_classify.report.recorder_use import RecordingTotals
from edge_classify.report.site_map import draw_map, without_coordinates
from edge_classify.report.site_results import (
    SiteResults,
    Total,
    in_report_order,
    read_stations,
    site_results,
)
from edge_classify.store.connection import Store
from edge_classify.store.records import Position
from edge_classify.store.selection import Selection, selected_recordings
from edge_classify.store.survey_settings import ModelUse, model_uses, survey_details
from edge_classify.store.totals import (
    HourlyCounter,
    checks_by_reviewer,
    score_tallies,
    tallies,
)
from edge_classify.store.verdicts import describe_disagreements, disagreements
from edge_classify.survey.checking import Workload, unfound_notes, waiting_nights
from edge_classify.survey.effort import describe_least_effort
from edge_classify.survey.outcomes import (
    EventCounts,
    Survey,
    recordings_at_no_site,
    shared_survey,
    table_sites,
)
from edge_classify.survey.precision import DEFAULT_TARGET, label_precisions
from edge_classify.survey.raised_threshold import left_out_by_label
from edge_classify.survey.thresholds import acceptances, small_mammal_warning
from edge_classify.survey.visit_outcomes import VisitOutcomes
from edge_classify.survey.visits import Visit, period_in_words, planned_period, rows_of
from edge_classify.wording import hint, site_order

REPORT_NAME = "report.html"
_DEFAULT_TITLE = "Acoustic survey report"
_KINDS = {"detections.csv": "csv", "recordings.csv": "recordings.csv", REPORT_NAME: "report"}


class _DeploymentLine(NamedTuple):
    site: str
    recorder: str
    nights: str
    details: dict[str, str]


def write_report(
    store: Store,
    to: Path | None = None,
    precision: float = DEFAULT_TARGET,
    least_effort_s: float | None = None,
    selection: Selection | None = None,
) -> list[str]:
    """Write the report, advising thresholds that reach `precision`. Return notes for the user.

    `selection` may limit it to some sites and nights.
    """
    path = to or store.folder / REPORT_NAME
    if store.read_only and not to:
        raise UserError(f"{store.folder} is read-only or full. Name a file elsewhere with --to.")
    refuse_unsafe_target(store, path, REPORT_NAME)
    selection = (selection or Selection()).checked(store)
    notes: list[str] = []
    with writing(store, path, "report", notes) as file, store.snapshot():
        report = _Report(store, Survey(store, selection, least_effort_s))
        file.write(report.html(precision))
    return [*report.to_settle(), *notes, hint(f"Wrote {path}")]


def render_report(store: Store) -> str:
    return _Report(store, shared_survey(store, Selection())).html(DEFAULT_TARGET)


class _Report:
    """All that a report is made from. Make it and use it within one snapshot of the store."""

    def __init__(self, store: Store, survey: Survey) -> None:
        self._store, self._survey = store, survey
        self._selection = selection = survey.selection
        self._examples = BestEvents(tallies(store, selection))
        outcomes = VisitOutcomes(store, survey)
        planned, visits, self._clocks = outcomes.planned, outcomes.visits, outcomes.clocks
        names = {*table_sites(store, selection, survey), *selection.sites}
        self._sites = site_results(outcomes, names)
        self._recordings = recordings = RecordingTotals()
        at_no_site = recordings_at_no_site(store, selection, planned)
        self._work = Fieldwork(
            selection, planned, visits, survey.efforts, recordings, self._clocks, at_no_site
        )
        self._activity = activity_by_visit(
            HourlyCounter(store, selection),
            recordings.add_and_pass_on(selected_recordings(store, selection), selection),
            visits,
        )
        self._workload = Workload.of(waiting_nights(survey))
        self._disputes = disagreements(store, selection)

    def to_settle(self) -> list[str]:
        """List what the author should put right before signing."""
        clocks = [
            f"{each.problem} {each.likely_time} {hint(each.remedy, 'Correct it under Sites.')}"
            + hint(f' If it was right, give --clock-was-right "{each.key}".') * each.may_be_right
            for each in self._clocks
        ]
        waiting = [*filter(None, [str(self._workload)]), *unfound_notes(self._survey.unfound)]
        disputes = [describe_disagreements(len(self._disputes))] if self._disputes else []
        return [*clocks, *waiting, *disputes]

    def html(self, precision: float) -> str:
        store, selection, survey, sites = self._store, self._selection, self._survey, self._sites
        groups, details, recordings = survey.groups, survey_details(store), self._recordings
        targets = list(map(label_key, details.targets))
        totals = {
            label: Total.of(
                [n.cells[label] for s in sites for v in s.visits for n in v.nights.values()]
            )
            for label in in_report_order(survey.labels, groups)
        }
        # A model may know dozens of species. Those that nobody asked for or found get no column,
        # unless no group's column would speak for them.
        whole_groups = [label for label in totals if parse_name(label).is_group]
        shown = [
            label
            for label, total in totals.items()
            if total.events
            or label_key(label) in targets
            or label in whole_groups
            or (
                label in survey.questions
                and not any(groups.includes(x, label) for x in whole_groups)
            )
        ]
        first = [
            x
            for x in shown
            if x in survey.questions
            and (label_key(x) in targets or groups.of(x) in (SMALL_MAMMAL, None))
        ]
        first.sort(key=lambda label: [*targets, label_key(label)].index(label_key(label)))
        others = [label for label in shown if label not in first]
        at_no_site = EventCounts.read(store, self._work.at_no_site)
        notes, positions = defaultdict(list), self._positions()
        for note in notes_on(store, self._work):
            notes[note.site].append(note.text)
        scores = list(score_tallies(store, Selection()))
        left_out = left_out_by_label(survey, first)
        findings = [
            statements.finding(
                label=x,
                is_target=label_key(x) in targets,
                sites=sites,
                at_no_site=at_no_site.that_could_be(x, survey),
                left_out=left_out.get(x),
            )
            for x in first
        ]
        uses = self._model_uses()
        infos = _model_infos(uses)
        return render(
            "report.html",
            title=details.title or _DEFAULT_TITLE,
            details=details,
            today=date.today(),
            period=_period(sites),
            limited_to=_limits(selection),
            sites=sites,
            findings=statements.with_disputes(findings, self._disputes, sites, groups),
            workload=self._workload,
            small_mammal_warnings=_small_mammal_warnings(totals, uses, infos),
            has_small_mammals=SMALL_MAMMAL in map(groups.of, totals),
            unfound_nights=len(survey.unfound),
            how_recorded=statements.how_it_was_recorded(sites, recordings, survey.daytime),
            how_analysed=statements.how_it_was_analysed(
                recordings, checks_by_reviewer(store, selection)
            ),
            least_effort=describe_least_effort(survey.least_effort_s, survey.daytime),
            acceptances=acceptances(store, scores),
            map=draw_map(positions),
            unmapped=[site.name for site in sites if site.name not in positions],
            deployments=(lines := list(self._deployment_lines())),
            headings=list(dict.fromkeys(heading for line in lines for heading in line.details)),
            shown_labels=[*first, *others],
            first_labels=first,
            other_labels=others,
            questions=[label for label in [*first, *others] if label in survey.questions],
            certainties=[
                statements.certainty(label, sites)
                for label in first
                if label_key(label) in targets or _is_species(label)
            ],
            untested_on={model: info.untested_on if info else [] for model, info in infos.items()},
            clocks=sorted(self._clocks, key=lambda clock: site_order(clock.site)),
            notes=dict(notes),
            examples={site.name: self._examples.of_site(store, site, groups) for site in sites},
            charts={
                part.visit: chart_rows(part, self._activity[part.visit], groups)
                for site in sites
                for part in site.visits
                if part.visit
            },
            stations=read_stations(store, selection),
            recorders=sorted(
                recordings.recorders.values(), key=lambda use: (site_order(use.site), use.recorder)
            ),
            totals=totals,
            precisions=label_precisions(store, precision, tallies=scores),
        )

    def _positions(self) -> dict[str, Position]:
        """Return where each site is, by the first of its visits that has a position."""
        work, known = self._work, dict[str, Position]()
        for site in (each.name for each in self._sites):
            for visit in [*work.visits.get(site, []), None]:
                if position := work.recordings.positions.of(site, visit, work.planned):
                    known.setdefault(site, position)
        return known

    def _deployment_lines(self) -> Iterator[_DeploymentLine]:
        """Yield each row of the sheet within its visit, and a line for each visit without one."""
        uses = defaultdict(list)
        for use in self._recordings.at_sites:
            uses[use.site].append(use)
        for site in self._sites:
            visits: Sequence[Visit | None] = self._work.visits.get(site.name, [])
            for visit in visits or [None]:
                nights = set(visit.nights if visit else ())
                out = [use for use in uses[site.name] if use.nights & nights] or uses[site.name]
                recorders = ", ".join(sorted({use.recorder for use in out} - {""}))
                rows = rows_of(site.name, visit, self._work.planned)
                periods = [(row, visit and planned_period(row, visit)) for row in rows]
                lines = [
                    _DeploymentLine(
                        site.name,
                        row.recorder or recorders,
                        period_in_words(*period) if period else "",
                        without_coordinates(row.details),
                    )
                    for row, period in periods
                ]
                yield from lines or [
                    _DeploymentLine(site.name, recorders, visit.name if visit else "", {})
                ]

    def _model_uses(self) -> list[ModelUse]:
        used = {model for model, _ in self._recordings.models}
        return [use for use in model_uses(self._store) if use.model in used]


def _model_infos(uses: Iterable[ModelUse]) -> dict[str, ModelInfo | None]:
    """Return what each model says of itself. Results keep only its id, so most say nothing."""
    content = read_content(BUNDLED_MODEL)  # Opening its networks would take 7 MB more.
    info = read_info(content, str(BUNDLED_MODEL))
    bundled = {model_id(info, content): info}
    return {use.model: bundled.get(use.found_by) for use in uses}


def _small_mammal_warnings(
    totals: dict[str, Total], uses: Iterable[ModelUse], infos: dict[str, ModelInfo | None]
) -> list[str]:
    mammals = totals.get(SMALL_MAMMAL)
    if not mammals or not (mammals.unchecked or mammals.events > mammals.verified):
        return []
    warnings = {
        small_mammal_warning(info, use.thresholds) for use in uses if (info := infos[use.model])
    }
    return sorted(warnings - {""})


def _is_species(label: str) -> bool:
    name = parse_name(label)
    return not (name.is_group or name.is_vague)


def _period(sites: Sequence[SiteResults]) -> str:
    visits = [part.visit for site in sites for part in site.visits if part.visit]
    if not visits:
        return ""
    return period_in_words(min(x.first_night for x in visits), max(x.last_night for x in visits))


def _limits(selection: Selection) -> str:
    first, last = selection.first_night, selection.last_night
    limits = [joined(selection.sites)] if selection.sites else []
    if first and last:
        limits.append(f"the night{'s' * (first != last)} of {period_in_words(first, last)}")
    elif edge := first or last:
        limits.append(f"the nights {'from' if first else 'up to'} {period_in_words(edge, edge)}")
    return ", on ".join(limits)


def refuse_other_files(folder: Path, store: Store | None) -> None:
    """Raise `UserError` if somebody's own file has the name of a table or of the report."""
    for name, kind in _KINDS.items():
        refuse_to_replace(store, folder / name, kind)


def refresh(store: Store) -> list[str]:
    """Write the tables and the report if they are out of date. Return notes for the user."""
    remove_abandoned(store.folder)
    notes: list[str] = []
    in_use = []
    for name, kind in _KINDS.items():
        if is_current(store, path := store.folder / name):
            continue
        try:
            with writing(store, path, kind, notes, whole=True) as stream, store.snapshot():
                if kind == "report":
                    stream.write(render_report(store))
                elif kind == "csv":
                    write_detections(store, Selection(), stream)
                else:
                    write_recordings(store, stream)
        except FileInUse as error:
            in_use.append(str(error))
    if in_use:
        raise UserError("\n".join(["The results are safe in the database.", *notes, *in_use]))
    return notes
