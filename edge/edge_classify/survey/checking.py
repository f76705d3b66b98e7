"""The nights that wait for a person, and the order that settles them in the fewest decisions."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain, islice, zip_longest
from typing import NamedTuple, Self

from edge_classify.names import SMALL_MAMMAL
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow
from edge_classify.store.review_queue import events_in_same_band
from edge_classify.store.selection import UNVERIFIED, Selection
from edge_classify.store.totals import UnfoundMammal, tallied_events
from edge_classify.survey.effort import SiteNight, describe_least_effort
from edge_classify.survey.nights import parse_night
from edge_classify.survey.outcomes import (
    UNFOUND_REMEDY,
    AlikeEvents,
    Bearing,
    Cell,
    EventKind,
    Survey,
)
from edge_classify.survey.zeros import DAYLIGHT_ONLY, Outcome
from edge_classify.wording import counted, hint, listed

_SAME_BAND_HZ = 3000
_FEWEST_SHOWN_TOGETHER = 9
_NIGHTS_BESIDE = 15


@dataclass(frozen=True, slots=True)
class WaitingNight:
    """A night at a site that is `to check` for these labels."""

    site: str
    night: date | None
    labels: tuple[str, ...]
    unjudged: int
    """The events that could be one of the labels, and that nobody has judged."""
    judged: int
    """Those that were marked unsure or named too broadly, and so need another look."""
    fewest_decisions: int
    kinds: dict[EventKind, AlikeEvents] = field(compare=False, repr=False)


class Workload(NamedTuple):
    """A night is settled by one confirmed event for each label, or by a decision on every event."""

    nights: int
    fewest_decisions: int
    most_decisions: int
    to_look_at_again: int
    undated: int = 0
    """A site's undated recordings wait as one of `nights`. This is the number of such sites."""

    @classmethod
    def of(cls, waiting: Sequence[WaitingNight]) -> Self:
        return cls(
            nights=len(waiting),
            fewest_decisions=sum(each.fewest_decisions for each in waiting),
            most_decisions=sum(each.unjudged + each.judged for each in waiting),
            to_look_at_again=sum(each.judged for each in waiting),
            undated=sum(each.night is None for each in waiting),
        )

    @property
    def what_waits(self) -> str:
        nights = counted(dated := self.nights - self.undated, "night")
        if not self.undated:
            return nights
        undated = f"the undated recordings of {counted(self.undated, 'site')}"
        return f"{nights} and {undated}" if dated else undated

    def __str__(self) -> str:
        if not self.nights:
            return ""
        decisions = counted(self.most_decisions, "decision")
        if self.fewest_decisions < self.most_decisions:
            decisions = f"Between {self.fewest_decisions:,} and {decisions}"
        verb, pronoun = ("is", "it") if self.nights == 1 and not self.undated else ("are", "them")
        text = f"{self.what_waits.capitalize()} {verb} still to check. "
        text += f"{decisions} would settle {pronoun}."
        if self.to_look_at_again:
            events = counted(self.to_look_at_again, "event")
            text += f" That includes another look at {events} marked unsure or named too broadly."
        return text


def waiting_nights(survey: Survey, labels: Sequence[str] | None = None) -> list[WaitingNight]:
    """List the nights that are `to check` for these labels, or else for the survey's questions."""
    labels = survey.questions if labels is None else labels
    return [night for at in survey.events if (night := waiting_night(survey, at, labels))]


def events_to_check(
    store: Store, survey: Survey, waiting: WaitingNight, judged: bool = False
) -> list[int]:
    """Return the ids of a night's unjudged events, or of its `judged` ones, the likeliest first."""
    night, ranked = waiting.night and waiting.night.isoformat(), []
    for set_aside in (False, True):
        kinds = {
            kind: _priority(survey, kind, waiting.labels)
            for kind in waiting.kinds
            if kind.set_aside == set_aside and (kind.verdict != UNVERIFIED) == judged
        }
        if not kinds:
            continue
        events = tallied_events(
            store,
            replace(survey.unfiltered, set_aside=set_aside),
            {each for kind in kinds for each in waiting.kinds[kind].analysis_ids},
            {kind.detected_as for kind in kinds},
        )
        ranked += [
            (kinds[kind], event.score, event.id)
            for event in events
            if event.night == night and (kind := EventKind.of(event, set_aside)) in kinds
        ]
    return [event_id for *_, event_id in sorted(ranked, reverse=True)]


def outcome_notes(survey: Survey) -> list[str]:
    """Say how many nights wait for the survey's questions, and what keeps others from a zero."""
    labels, notes = survey.questions, []
    if waiting := waiting_nights(survey, labels):
        nights = Counter(label for each in waiting if each.night for label in each.labels)
        by_label = listed(
            f"{hint(x, x.replace('_', ' '))} {nights[x]:,}" for x in labels if nights[x]
        )
        of_nights = (
            f"Nights to check, by label: {by_label}. They count as neither found nor not found "
            "(NA in tables) until you check "
        )
        notes += [
            str(Workload.of(waiting)),
            (of_nights if nights else "Their events do not count until you check ")
            + hint(
                "them (edge-classify review) or accept a score "
                "(edge-classify thresholds --accept).",
                "them or accept a score, under Check.",
            ),
        ]
    notes += unfound_notes(survey.unfound)
    if survey.daytime:
        needed = describe_least_effort(survey.least_effort_s, daytime=True)
        notes.append(f"This is a daytime survey: a zero needs {needed}.")
    cells = [[survey.cell(*at, label) for label in labels] for at in survey.efforts if at.night]
    if in_daylight := sum(any(cell.reason == DAYLIGHT_ONLY for cell in row) for row in cells):
        notes.append(
            f"No zero on {counted(in_daylight, 'night')}, as the recorder listened only in "
            "daylight. If this is a daytime survey, say so"
            + hint(": edge-classify thresholds --daytime", " under Survey.")
        )
    every = [cell for row in cells for cell in row]
    shut_out = [cell for cell in every if cell.outcome is Outcome.OUT_OF_BAND]
    limited = [cell for cell in every if cell.limit]
    return notes + _summed_up("No zero", shut_out) + _summed_up("A zero with a limit", limited)


def unfound_notes(unfound: Mapping[SiteNight, list[UnfoundMammal]]) -> list[str]:
    """Say which nights wait although they have no event to check."""
    return [
        f"No zero on {counted(len(unfound), 'night')} for a small mammal that only another program "
        f"found. {first} {UNFOUND_REMEDY}"
        for first, *_ in islice(unfound.values(), 1)
    ]


def _summed_up(heading: str, cells: Iterable[Cell]) -> list[str]:
    """Say how many nights each label has among these cells, and give their commonest sentence."""
    sentences: dict[str, Counter[str]] = defaultdict(Counter)
    for cell in cells:
        sentences[cell.label][cell.reason or cell.limit] += 1
    labels_by_text = defaultdict(list)
    for label, own in sentences.items():
        most = ", most often as follows" * (len(own) > 1)
        text = f"on {counted(own.total(), 'night')}{most}. {own.most_common(1)[0][0]}"
        labels_by_text[text].append(label)
    return [f"{heading} for {listed(labels)} {text}" for text, labels in labels_by_text.items()]


def waiting_night(survey: Survey, at: SiteNight, labels: Sequence[str]) -> WaitingNight | None:
    events = survey.events[at]

    def bearing_on(label: str, bearing: Bearing) -> list[EventKind]:
        return [kind for kind in events if survey.bearing(kind, label) is bearing]

    candidates = {
        label: could_be
        for label in labels
        if (could_be := bearing_on(label, Bearing.COULD_BE_IT))
        and not bearing_on(label, Bearing.IS_IT)
    }
    if not candidates:
        return None
    kinds = {kind: events[kind] for own in candidates.values() for kind in own}
    unjudged = {kind: alike for kind, alike in kinds.items() if kind.verdict == UNVERIFIED}
    counts = [sum(alike.count for alike in each.values()) for each in (kinds, unjudged)]
    # A confirmed species also settles its genus and its group.
    narrowest = [
        a for a in candidates if not any(a != b and survey.includes(a, b) for b in candidates)
    ]
    return WaitingNight(
        site=at.site,
        night=at.night,
        labels=tuple(candidates),
        unjudged=counts[1],
        judged=counts[0] - counts[1],
        fewest_decisions=min(len(narrowest) or 1, counts[0]),
        kinds=kinds,
    )


def _priority(survey: Survey, kind: EventKind, labels: Iterable[str]) -> tuple[bool, bool, int]:
    """Rank small mammals first and what was set aside last. Prefer a name that answers more."""
    return (
        survey.groups.of(kind.detected_as) == SMALL_MAMMAL,
        not kind.set_aside,
        sum(survey.includes(label, kind.label) for label in labels),
    )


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
