"""The order of checking that settles a survey in the fewest decisions, and a map of outcomes."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from edge_classify.names import SMALL_MAMMAL
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow
from edge_classify.store.review_queue import events_in_same_band
from edge_classify.store.selection import Selection
from edge_classify.survey.effort import SiteNight
from edge_classify.survey.nights import parse_night
from edge_classify.survey.outcomes import Cell, Survey
from edge_classify.survey.waiting import WaitingNight, events_to_check, waiting_night

_SAME_BAND_HZ = 3000
_FEWEST_SHOWN_TOGETHER = 9
_NIGHTS_BESIDE = 15


class OutcomeMap(NamedTuple):
    """One label's outcome on each night of which anything is known. None is the undated night."""

    label: str
    nights: list[date | None]
    sites: dict[str, dict[date | None, Cell]]


class NightInView(NamedTuple):
    """A waiting night's first question, and that question's outcome on the nights beside it."""

    waiting: WaitingNight
    question: str
    cells: list[tuple[date | None, Cell]]
    alike: int
    """The number of like sounds, if there are enough to be worth judging together."""


def first_question(waiting_by_label: Mapping[str, int]) -> str:
    """Return the first label for which a night waits, or else the first of all."""
    return min(waiting_by_label, key=lambda label: not waiting_by_label[label])


def night_of(event: EventRow) -> SiteNight:
    return SiteNight(event.site, parse_night(event.trusted_night))


class NightsToCheck:
    """A survey's waiting nights, of which any one can be counted again after a verdict."""

    def __init__(self, store: Store, selection: Selection) -> None:
        self.survey = Survey(store, selection)
        self._by_labels: dict[tuple[str, ...], dict[SiteNight, WaitingNight | None]] = {}

    def recount(self, store: Store, recording_ids: Collection[int]) -> None:
        for at in self.survey.recount(store, recording_ids):
            for known in self._by_labels.values():
                known.pop(at, None)

    def at(self, at: SiteNight, labels: tuple[str, ...] = ()) -> WaitingNight | None:
        """Return a night if it waits for these labels, or else for the survey's questions."""
        labels = labels or tuple(self.survey.questions)
        known = self._by_labels.setdefault(labels, {})
        if at not in known:
            known[at] = waiting_night(self.survey, at, labels) if at in self.survey.events else None
        return known[at]

    def waiting(self, selection: Selection) -> list[WaitingNight]:
        """List the nights that wait, at the selection's sites and dates and for its labels.

        Whether any small mammal is there is settled for all nights first, then which species are,
        and then the other animals.
        """
        nights = [
            night
            for at in self.survey.events
            if selection.has_site(at.site) and selection.covers(at.night)
            if (night := self.at(at, selection.labels))
        ]
        ranks = {x: min(map(self._rank_of, x)) for x in {night.labels for night in nights}}
        return sorted(nights, key=lambda x: (ranks[x.labels], x.site, x.night or date.max))

    def waiting_by_label(self, asked: Iterable[str]) -> dict[str, int]:
        """Count the waiting nights of each question and asked label, in the order of checking."""
        nights = Counter(label for night in self.waiting(Selection()) for label in night.labels)
        labels = sorted([*self.survey.questions, *asked], key=self._rank_of)
        return {label: nights[label] for label in labels}

    def around(self, store: Store, event: EventRow, selection: Selection) -> NightInView | None:
        """Describe an event's night, if that waits."""
        at = night_of(event)
        if not (waiting := self.at(at, selection.labels)):
            return None
        question = min(waiting.labels, key=self._rank_of)
        cells = self.outcome_map(question, at.site).sites[at.site]
        first = max(list(cells).index(at.night) - _NIGHTS_BESIDE, 0)
        beside = list(cells.items())[first : first + 2 * _NIGHTS_BESIDE + 1]
        alike = 0 if event.verdict else len(self.sounds_like(store, event, selection))
        return NightInView(
            waiting, question, beside, alike if alike >= _FEWEST_SHOWN_TOGETHER else 0
        )

    def _rank_of(self, label: str) -> tuple[bool, bool]:
        return label != SMALL_MAMMAL, self.survey.groups.of(label) != SMALL_MAMMAL

    def next_events(
        self,
        store: Store,
        nights: Iterable[WaitingNight],
        count: int,
        passed: Collection[int] = (),
        look_again: bool = False,
    ) -> list[int]:
        """Return the likeliest event of each of the first nights, and then their next likeliest."""
        by_night = (
            [x for x in events_to_check(store, self.survey, night, look_again) if x not in passed]
            for night in nights
            if (night.judged if look_again else night.unjudged)
        )
        in_turns = chain.from_iterable(zip_longest(*islice(filter(None, by_night), count)))
        return list(islice(filter(None, in_turns), count))

    def sounds_like(self, store: Store, event: EventRow, selection: Selection) -> list[int]:
        """List the unjudged events in the event's band that keep its site's nights waiting."""
        nights = {
            night.night: night
            for at in self.survey.events
            if at.site == event.site and selection.covers(at.night)
            if (night := self.at(at, selection.labels))
        }
        analysis_ids = {
            analysis_id
            for night in nights.values()
            for kind, alike in night.kinds.items()
            if kind.detected_as == event.detected_as
            for analysis_id in alike.analysis_ids
        }
        near = events_in_same_band(store, event, analysis_ids, _SAME_BAND_HZ)
        return [each.id for each in near if parse_night(each.night) in nights]

    def outcome_map(self, label: str, only_site: str | None = None) -> OutcomeMap:
        sites = {
            site: {night: self.survey.cell(site, night, label) for night in nights}
            for site, nights in self.survey.nights_by_site().items()
            if only_site in (None, site)
        }
        nights = sorted(set(chain.from_iterable(sites.values())), key=lambda x: x or date.max)
        return OutcomeMap(label, nights, sites)
