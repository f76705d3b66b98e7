"""The frame around every page: the survey's name, and the steps with what each has left to do."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from flask import g

from edge_classify.app.cards import unfinished_runs
from edge_classify.app.checklist import Checklist
from edge_classify.app.handling import kept, render, results, workspace
from edge_classify.app.surveys import title_of
from edge_classify.app.workspace import OpenSurvey
from edge_classify.batch.inventory import RunStatus
from edge_classify.names import parse_name
from edge_classify.report.attention import Note, survey_notes
from edge_classify.station.state import read_heartbeat
from edge_classify.store.connection import Store
from edge_classify.store.deployments import count_recordings, known_sites, planned_deployments
from edge_classify.store.labels import verified_counts
from edge_classify.store.survey_settings import is_daytime_survey, right_clocks, survey_details
from edge_classify.survey.checking import Workload
from edge_classify.survey.sheet_editing import clocks_of_stays, table_rows
from edge_classify.survey.wrong_clocks import wrong_clocks
from edge_classify.wording import counted

_Count = TypeVar("_Count")


class StepStatus(NamedTuple):
    """`state` is 'done', 'next', 'busy', 'attention', or empty for a step that is not yet due."""

    state: str
    words: str


NOT_YET_DUE = {
    "cards": StepStatus("", "Read a card"),
    "sites": StepStatus("", "Where and when"),
    "check": StepStatus("", "Look and listen"),
    "species": StepStatus("", "Optional"),
    "results": StepStatus("", "Report and records"),
}


class SiteCounts(NamedTuple):
    sites: int
    to_name: int
    wrong_clocks: int


class _Slow(Generic[_Count]):
    """A count that reads every recording or event, and so is only made again after a change."""

    def __init__(self, count: Callable[[Store], _Count], stamp: Callable[[Store], Hashable]):
        self.latest: _Count | None = None
        self._count, self._stamp = count, stamp
        self._counted_at: Hashable = None
        self._lock = threading.Lock()

    def current(self, store: Store) -> _Count:
        with self._lock:
            stamp = self._stamp(store)
            if self.latest is None or stamp != self._counted_at:
                self.latest, self._counted_at = self._count(store), stamp
            return self.latest


class Overview:
    """One survey's slow counts."""

    def __init__(self) -> None:
        self.clocks = _Slow(wrong_clocks, Store.count_changes)
        self.stays = _Slow(clocks_of_stays, Store.count_changes)
        self.sites = _Slow(self._count_sites, _placing_stamp)
        self.notes = _Slow(self._list_notes, Store.count_changes)
        self.workload = _Slow(_count_workload, Store.count_changes)

    def count(self, survey: OpenSurvey, store: Store) -> None:
        """Bring the counts up to date, unless a job is about to outdate them."""
        if survey.is_being_changed:
            self.sites.latest = self.workload.latest = None
        else:
            self.sites.current(store)
            self.workload.current(store)

    def statuses(self, survey: OpenSurvey, store: Store) -> dict[str, StepStatus]:
        """Answer at once, from the latest counts. Only the first step with work left is 'next'."""
        recordings, details = count_recordings(store), survey_details(store)
        has_counts = recordings and not survey.is_being_changed
        statuses = {
            "survey": _survey_status(details.title, len(details.targets)),
            "cards": _cards_status(survey, recordings),
            "sites": _sites_status(self.sites.latest if has_counts else None),
            "check": _check_status(self.workload.latest if has_counts else None),
            "species": _species_status(store),
            "results": NOT_YET_DUE["results"]._replace(state="next" if recordings else ""),
        }
        is_due = True
        for step, status in statuses.items():
            if survey.is_running(step):
                statuses[step] = status = StepStatus("busy", _progress_of(survey, step))
            elif status.state == "next" and not is_due:
                statuses[step] = status._replace(state="")
            is_due &= status.state == "done" or step == "species"
        return statuses

    def _count_sites(self, store: Store) -> SiteCounts:
        to_name = sum(row.needs_a_name for row in table_rows(store))
        return SiteCounts(len(known_sites(store)), to_name, len(self.clocks.current(store)))

    def _list_notes(self, store: Store) -> list[Note]:
        return survey_notes(store, self.clocks.current(store))


def named_species(store: Store) -> dict[str, int]:
    """Count the verified events of each name that says more than a group."""
    return {name: n for name, n in verified_counts(store).items() if not parse_name(name).is_group}


def _survey_status(title: str, targets: int) -> StepStatus:
    if not title:
        return StepStatus("next", "Give it a title")
    return StepStatus("done", counted(targets, "target") if targets else "No target species")


def _cards_status(survey: OpenSurvey, recordings: int) -> StepStatus:
    if unfinished_runs(survey.folder):
        return StepStatus("attention", "Not read to the end")
    if recordings:
        return StepStatus("done", counted(recordings, "recording"))
    return NOT_YET_DUE["cards"]._replace(state="next")


def _sites_status(counts: SiteCounts | None) -> StepStatus:
    if counts is None:
        return NOT_YET_DUE["sites"]
    if counts.wrong_clocks:
        return StepStatus("attention", f"{counted(counts.wrong_clocks, 'clock')} to correct")
    if counts.to_name:
        return StepStatus("next", f"{counts.to_name:,} to name")
    return StepStatus("done", counted(counts.sites, "site"))


def _check_status(workload: Workload | None) -> StepStatus:
    if workload is None:
        return NOT_YET_DUE["check"]
    if workload.nights:
        return StepStatus("next", f"{workload.what_waits.capitalize()} to check")
    return StepStatus("done", "Nothing left to check")


def _species_status(store: Store) -> StepStatus:
    if species := named_species(store):
        return StepStatus("done", f"{len(species):,} species")
    return NOT_YET_DUE["species"]


def _progress_of(survey: OpenSurvey, step: str) -> str:
    job = survey.jobs.get(step)
    status = job and job.progress
    return f"Reading: {status.share_done:.0%}" if isinstance(status, RunStatus) else "Working…"


def _placing_stamp(store: Store) -> Hashable:
    """Return what changes with the sites and the clocks, but not with a verdict."""
    doubts = right_clocks(store), is_daytime_survey(store)
    return count_recordings(store), doubts, *known_sites(store), *planned_deployments(store)


def _count_workload(store: Store) -> Workload:
    return kept(Checklist).workload(store)


_NUMBERED = ("survey", "cards", "sites", "check", "species", "results")
_NO_SURVEY = NOT_YET_DUE | {"survey": StepStatus("next", "Start here")}


class Step(NamedTuple):
    """The station has no number, nor has Check where it stands alone."""

    name: str
    number: int | None = None
    state: str = ""
    status: str = ""

    @property
    def title(self) -> str:
        return self.name.capitalize()


class Frame(NamedTuple):
    step: str
    survey_name: str
    survey_key: str
    steps: list[Step]

    @property
    def title(self) -> str:
        return self.step.capitalize()

    @property
    def following(self) -> Step | None:
        is_on_the_way = self.survey_key and self.step in _NUMBERED[1:-1] and self.steps[0].number
        return self.steps[_NUMBERED.index(self.step) + 1] if is_on_the_way else None


def render_step(step: str, template: str, **values: object) -> str:
    """Fill in a template that extends frame.html."""
    return render(template, frame=_frame(step), **values)


def counted_steps() -> list[Step]:
    """Return the steps after counting what is left, which can take seconds in a large survey."""
    if g.survey:
        with results() as store:
            kept(Overview).count(g.survey, store)
    return _frame("").steps


def next_step() -> str:
    """Return the step at which to take up the survey, without waiting for a count."""
    steps = _frame("").steps
    due = (step.name for step in steps if step.state in ("next", "busy", "attention"))
    return next(due, "sites")


def _frame(step: str) -> Frame:
    if g.survey is None:
        return Frame(step, "edge-classify", "", _numbered(_NO_SURVEY))
    with results() as store:
        steps = [Step("check")]
        if workspace().is_whole:
            steps = _numbered(kept(Overview).statuses(g.survey, store))
        steps += [Step("station")] * (read_heartbeat(store) is not None)
        return Frame(step, title_of(store), g.survey.key, steps)


def _numbered(statuses: dict[str, StepStatus]) -> list[Step]:
    return [Step(name, number, *statuses[name]) for number, name in enumerate(_NUMBERED, 1)]
