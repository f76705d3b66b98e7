"""What may be stated of an animal on a whole visit, or at a whole site.

One find outweighs every other night. Short of a find, any event that could be the animal outweighs
every zero, even if it has no date or a wrong clock keeps it from its night.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from edge_classify.store.connection import Store
from edge_classify.store.deployments import excluded_nights, planned_deployments
from edge_classify.survey.effort import SiteNight
from edge_classify.survey.outcomes import Cell, EventCounts, Outcome, Survey
from edge_classify.survey.visits import Visit, rows_by_site, site_visits
from edge_classify.survey.wrong_clocks import WrongClock, wrong_clocks


@dataclass(frozen=True, slots=True)
class VisitOutcome:
    outcome: Outcome | None
    """None for a species that was not found, and that is none of the survey's questions."""
    nights: Counter[Outcome]
    """For such a species, only the nights with a find."""
    undated: int = 0
    """The events that could be this animal, and that count on no night for lack of a date."""
    under_wrong_clock: int = 0
    """The events that could be this animal, and that a wrong clock keeps from their night."""
    limit: str = ""
    """What a reader must know beside `not detected`."""


@dataclass(frozen=True, slots=True)
class _HeldBack:
    """The events that count on no night, by the reason."""

    undated: EventCounts
    under_wrong_clock: EventCounts


class VisitOutcomes:
    """The visits and the wrong clocks within a survey's selection, and the outcomes of visits."""

    def __init__(self, store: Store, survey: Survey) -> None:
        selection, self.survey = survey.selection, survey
        self._nights = survey.nights_by_site()
        self._period = selection.first_night or date.min, selection.last_night or date.max
        self.planned = rows_by_site(planned := planned_deployments(store))
        self.visits = site_visits(planned, self._nights, selection)
        self._excluded = excluded_nights(store)
        self.clocks = [
            clock
            for clock in wrong_clocks(store)
            if any(clock.may_be_of(site, *self._period) for site in selection.sites or [clock.site])
        ]

    def clocks_of(self, site: str, visit: Visit | None = None) -> list[WrongClock]:
        """List the wrong clocks whose recordings may belong to a site, or to one visit to it."""
        period = (visit.first_night, visit.last_night) if visit else self._period
        return [clock for clock in self.clocks if clock.may_be_of(site, *period)]

    def has_excluded(self, site: str, visit: Visit | None = None) -> bool:
        """Tell whether a person excluded recordings of a site, or of one visit to it."""
        nights = {night for _, night in self._excluded.get(site, [])}
        if visit:
            return not nights.isdisjoint(visit.nights)
        return any(map(self.survey.selection.covers, nights))

    def of_visit(self, visit: Visit, label: str) -> VisitOutcome:
        return self._outcome(visit.site, visit.nights, label, self._held_back(visit.site, visit))

    def of_site(self, site: str, label: str) -> VisitOutcome:
        return self._outcome(site, self._nights.get(site, []), label, self._held_back(site, None))

    def of_undated(self, site: str, label: str) -> VisitOutcome:
        return self._outcome(site, [None], label, _HeldBack(EventCounts(), EventCounts()))

    def _held_back(self, site: str, visit: Visit | None) -> _HeldBack:
        """An undated event may be of any visit, unless what is known of its clock says which."""
        undated = self.survey.events.get(SiteNight(site, None), {})
        kinds = Counter({kind: alike.count for kind, alike in undated.items()})
        for clock in self.clocks:
            if clock.readings[0].site == site:
                kinds -= clock.held_back.kinds
        of_clocks = (clock.held_back.kinds for clock in self.clocks_of(site, visit))
        return _HeldBack(EventCounts(kinds), EventCounts(sum(of_clocks, Counter())))

    def _outcome(
        self, site: str, nights: Iterable[date | None], label: str, held: _HeldBack
    ) -> VisitOutcome:
        cells = {night: self.survey.cell(site, night, label) for night in nights}
        if None in cells and cells[None].outcome is Outcome.NOT_DETECTED:
            del cells[None]  # Silence on an unknown night is no result.
        counts = Counter(cell.outcome for cell in cells.values())
        found = counts[Outcome.DETECTED]
        if label not in self.survey.questions:
            finds = Counter({Outcome.DETECTED: found})
            return VisitOutcome(Outcome.DETECTED if found else None, finds)
        undated = held.undated.that_could_be(label, self.survey)
        under_wrong_clock = held.under_wrong_clock.that_could_be(label, self.survey)
        if found:
            return VisitOutcome(Outcome.DETECTED, counts, undated, under_wrong_clock)
        if undated or under_wrong_clock or counts[Outcome.TO_CHECK]:
            return VisitOutcome(Outcome.TO_CHECK, counts, undated, under_wrong_clock)
        if zeros := [cell for cell in cells.values() if cell.outcome is Outcome.NOT_DETECTED]:
            return VisitOutcome(Outcome.NOT_DETECTED, counts, limit=_limit_of(zeros))
        reasons = (each for each, _ in counts.most_common() if each is not Outcome.NOT_SURVEYED)
        return VisitOutcome(next(reasons, Outcome.NOT_SURVEYED), counts)


def _limit_of(zeros: list[Cell]) -> str:
    """Give the commonest limit of these nights, and say whether it holds for them all."""
    if not (limits := Counter(cell.limit for cell in zeros if cell.limit)):
        return ""
    nights = "every night" if limits.total() == len(zeros) else "some nights"
    most = ", most often as follows" * (len(limits) > 1)
    return f"There was a limit on {nights}{most}. {limits.most_common(1)[0][0]}"
