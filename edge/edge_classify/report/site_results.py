"""The figures in the report's tables: each visit's nights and totals, and each station's cover."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property

from edge_classify.names import SMALL_MAMMAL, Groups, parse_name
from edge_classify.store.connection import Store
from edge_classify.store.listening import OutageTotal, outage_totals, station_totals
from edge_classify.store.selection import Selection
from edge_classify.survey.effort import Effort
from edge_classify.survey.outcomes import Cell, Outcome
from edge_classify.survey.visit_outcomes import VisitOutcome, VisitOutcomes
from edge_classify.survey.visits import Visit
from edge_classify.survey.wrong_clocks import WrongClock
from edge_classify.wording import site_order

_SILENT_AFTER = timedelta(days=1)
_NIGHTS_ACROSS_A_PAGE = 21
_MOST_EMPTY_BLOCKS = 5


@dataclass(frozen=True, slots=True)
class NightResults:
    """A night of which anything is known."""

    effort: Effort
    cells: dict[str, Cell]

    @property
    def listened_s(self) -> float:
        """A triggered recorder also listens as it waits, and saves only what sets it off."""
        return max([self.effort.heard_s, *(cell.listened_s for cell in self.cells.values())])


@dataclass(frozen=True, slots=True)
class Total:
    """One label over some nights. `events` are those that count: verified or accepted."""

    found_nights: int
    verified_nights: int
    empty_nights: int
    waiting_nights: int
    events: int
    verified: int
    unchecked: int
    rejected: int
    set_aside: int
    why_not: list[Outcome]
    """The outcomes of the nights that have no result, and do not wait for one."""
    limits: list[str]
    """What limits the nights on which nothing was found."""

    @classmethod
    def of(cls, cells: Sequence[Cell]) -> "Total":
        outcomes = [cell.outcome for cell in cells]
        answers = Outcome.DETECTED, Outcome.NOT_DETECTED, Outcome.TO_CHECK
        return cls(
            found_nights=outcomes.count(Outcome.DETECTED),
            verified_nights=sum(cell.finds.verified > 0 for cell in cells),
            empty_nights=outcomes.count(Outcome.NOT_DETECTED),
            waiting_nights=outcomes.count(Outcome.TO_CHECK),
            events=sum(cell.count or 0 for cell in cells),
            verified=sum(cell.finds.verified for cell in cells),
            unchecked=sum(cell.finds.unverified - cell.finds.accepted for cell in cells),
            rejected=sum(cell.finds.rejected for cell in cells),
            set_aside=sum(cell.finds.set_aside for cell in cells),
            why_not=[each for each in dict.fromkeys(outcomes) if each not in answers],
            limits=list(dict.fromkeys(cell.limit for cell in cells if cell.limit)),
        )

    @property
    def answered_nights(self) -> int:
        return self.found_nights + self.empty_nights


@dataclass(frozen=True)
class VisitResults:
    """A visit or, where `visit` is None, the site's recordings that have no trusted date."""

    visit: Visit | None
    labels: list[str]
    nights: dict[date | None, NightResults]
    clocks: list[WrongClock]
    """The wrong clocks whose recordings probably belong to this visit."""
    outcomes: dict[str, VisitOutcome]
    has_excluded: bool = False

    @cached_property
    def totals(self) -> dict[str, Total]:
        return _totals(self.nights.values(), self.labels)

    @property
    def found(self) -> list[str]:
        return [label for label, total in self.totals.items() if total.events]

    @property
    def listened_s(self) -> float:
        return sum(night.listened_s for night in self.nights.values())

    @property
    def listened_nights(self) -> int:
        return sum(night.listened_s > 0 for night in self.nights.values())

    @property
    def blocks(self) -> list[list[date]]:
        """Cut the visit into equal runs that fit across a page. Leave out months of nothing."""
        if not (dates := self.visit.nights if self.visit else []):
            return []
        size = math.ceil(len(dates) / math.ceil(len(dates) / _NIGHTS_ACROSS_A_PAGE))
        blocks = [dates[first : first + size] for first in range(0, len(dates), size)]
        known = [block for block in blocks if any(night in self.nights for night in block)]
        return known if len(blocks) - len(known) > _MOST_EMPTY_BLOCKS else blocks

    def reasons(self, labels: Sequence[str]) -> list[tuple[list[date | None], list[str], str]]:
        """List why nights with recordings have no result: the nights, the labels and the reason."""
        nights: dict[tuple[tuple[str, ...], str], list[date | None]] = defaultdict(list)
        for day, night in self.nights.items():
            by_reason = defaultdict(list)
            for cell in (night.cells[label] for label in labels):
                if cell.mark is None and cell.outcome is not Outcome.TO_CHECK:
                    by_reason[cell.reason].append(cell.label)
            for reason, names in by_reason.items():
                nights[() if len(names) == len(labels) else tuple(names), reason].append(day)
        return [(days, list(names), reason) for (names, reason), days in nights.items()]


@dataclass(frozen=True)
class SiteResults:
    name: str
    labels: list[str]
    visits: list[VisitResults]
    clocks: list[WrongClock]
    outcomes: dict[str, VisitOutcome]
    has_excluded: bool

    @cached_property
    def totals(self) -> dict[str, Total]:
        nights = [night for visit in self.visits for night in visit.nights.values()]
        return _totals(nights, self.labels)

    @property
    def dated(self) -> list[VisitResults]:
        return [each for each in self.visits if each.visit]


def site_results(outcomes: VisitOutcomes, names: Iterable[str]) -> list[SiteResults]:
    survey = outcomes.survey
    labels, nights_by_site = in_report_order(survey.labels, survey.groups), survey.nights_by_site()
    sites = []
    for site in sorted(names, key=site_order):
        known = {
            day: NightResults(
                survey.effort(site, day), {x: survey.cell(site, day, x) for x in labels}
            )
            for day in nights_by_site.get(site, [])
        }
        parts = []
        for visit in outcomes.visits.get(site, []):
            first, last = visit.first_night, visit.last_night
            nights: dict[date | None, NightResults] = {
                day: night for day, night in known.items() if day and first <= day <= last
            }
            of_visit = {label: outcomes.of_visit(visit, label) for label in labels}
            clocks, has_excluded = (
                outcomes.clocks_of(site, visit),
                outcomes.has_excluded(site, visit),
            )
            parts.append(VisitResults(visit, labels, nights, clocks, of_visit, has_excluded))
        if None in known:
            of_undated = {label: outcomes.of_undated(site, label) for label in labels}
            parts.append(VisitResults(None, labels, {None: known[None]}, [], of_undated))
        of_site = {label: outcomes.of_site(site, label) for label in labels}
        clocks, has_excluded = outcomes.clocks_of(site), outcomes.has_excluded(site)
        sites.append(SiteResults(site, labels, parts, clocks, of_site, has_excluded))
    return sites


def _totals(nights: Collection[NightResults], labels: list[str]) -> dict[str, Total]:
    return {label: Total.of([night.cells[label] for night in nights]) for label in labels}


def in_report_order(labels: list[str], groups: Groups) -> list[str]:
    """Put small mammals first, then names of no known group. A group precedes its species."""

    def rank(label: str) -> tuple[int, str, bool, str]:
        group = groups.of(label)
        order = {SMALL_MAMMAL: 0, None: 1}.get(group, 2)
        return order, group or "", not parse_name(label).is_group, label.casefold()

    return sorted(labels, key=rank)


@dataclass(slots=True)
class StationRow:
    """When a station was last heard, what it covered, and its faults.

    `days_silent` counts from `last_heard` to when any of the stations was last heard.
    """

    site: str
    recorder: str
    effort_s: float = 0
    undated_s: float = 0
    last_heard: datetime | None = None
    days_silent: int = 0
    faults: list[OutageTotal] = field(default_factory=list)

    @property
    def share_covered(self) -> float:
        """Return effort as a share of effort and gaps together, which is the scheduled time."""
        scheduled_s = self.effort_s + sum(fault.duration_s for fault in self.faults)
        return self.effort_s / scheduled_s if scheduled_s else 0

    @property
    def may_lack_outages(self) -> bool:
        """Tell whether a power cut may be missing, as the date was unknown on one side of it."""
        return self.undated_s > 0 or any(fault.undated for fault in self.faults)


def read_stations(store: Store, selection: Selection) -> list[StationRow]:
    """Return a row for each station at the selected sites, including one that has only gaps."""
    stations = {}
    for row in station_totals(store):
        station = StationRow(row.site, row.recorder, row.effort_s, row.undated_s)
        if row.last_day is not None:
            last_start = datetime.fromisoformat(row.last_start)
            station.last_heard = last_start + timedelta(seconds=row.last_duration_s or 0)
        stations[station.site, station.recorder] = station
    for fault in outage_totals(store):
        key = fault.site, fault.recorder
        stations.setdefault(key, StationRow(*key)).faults.append(fault)
    heard = [each.last_heard for each in stations.values() if each.last_heard]
    for station in stations.values():
        if station.last_heard:
            station.days_silent = (max(heard) - station.last_heard) // _SILENT_AFTER
    return [stations[key] for key in sorted(stations) if selection.has_site(key[0])]
