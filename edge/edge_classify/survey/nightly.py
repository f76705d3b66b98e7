"""A survey as rows of counts and effort, by site, night and label."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from edge_classify.errors import UserError
from edge_classify.store.database import Store
from edge_classify.store.selection import Selection, selected_sites
from edge_classify.store.sites import sites_without_recordings
from edge_classify.survey.nights import every_night, nights_from
from edge_classify.survey.outcomes import Survey

_MAX_YEARS = 100


@dataclass(frozen=True, slots=True)
class NightlyCount:
    """`events`, `verified` and `unverified` are None where `outcome` says why no zero is true."""

    site: str
    night: date | None
    label: str
    outcome: str
    events: int | None
    verified: int | None
    unverified: int | None
    rejected: int
    searched_s: float
    covered_s: float
    recordings: int
    unanalysed_recordings: int
    triggered_recordings: int
    gap_s: float
    deaf_s: float
    set_aside: int


def nightly_counts(store: Store, selection: Selection, survey: Survey) -> Iterator[NightlyCount]:
    asked, nights = nights_asked_for(selection), survey.nights_by_site()
    for site in table_sites(store, selection, survey):
        known = nights.get(site, [])
        for night in [*(asked or every_night(known)), *([None] if None in known else [])]:
            for label in survey.labels:
                yield _count(survey, site, night, label)


def table_sites(store: Store, selection: Selection, survey: Survey) -> list[str]:
    """A site stays in the table on nights when it was not surveyed, so that seasons line up."""
    sites = {*selected_sites(store, selection), *(site for site, _ in survey.efforts)}
    if not (selection.sites or selection.file):
        sites.update(sites_without_recordings(store))
    return sorted(sites)


def nights_asked_for(selection: Selection) -> list[date]:
    """Every night of the period, if it has both ends."""
    first, last = selection.first_night, selection.last_night
    if not (first and last):
        return []
    if last.year - first.year > _MAX_YEARS:
        raise UserError(f"From {first} to {last} is more than {_MAX_YEARS} years. Check the dates.")
    return nights_from(first, last)


def _count(survey: Survey, site: str, night: date | None, label: str) -> NightlyCount:
    cell, effort = survey.cell(site, night, label), survey.effort(site, night)
    counted = cell.count is not None
    return NightlyCount(
        site=site,
        night=night,
        label=label,
        outcome=cell.outcome.value,
        events=cell.count,
        verified=cell.finds.verified if counted else None,
        unverified=cell.finds.unverified if counted else None,
        rejected=cell.finds.rejected,
        searched_s=round(cell.searched_s, 3),
        covered_s=round(effort.covered_s, 3),
        recordings=effort.recordings,
        unanalysed_recordings=effort.unanalysed_recordings,
        triggered_recordings=effort.triggered_recordings,
        gap_s=round(sum(effort.gaps_s.values()), 3),
        deaf_s=round(sum(effort.deaf_s.values()), 3),
        set_aside=cell.finds.set_aside,
    )
