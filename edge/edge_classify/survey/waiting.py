"""The nights that wait for a person, and the decisions that would settle them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import islice
from typing import NamedTuple, Self

from edge_classify.names import SMALL_MAMMAL
from edge_classify.store.connection import Store
from edge_classify.store.selection import UNVERIFIED
from edge_classify.store.totals import UnfoundMammal, tallied_events
from edge_classify.survey.effort import SiteNight, describe_least_effort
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

    @classmethod
    def of(cls, waiting: Sequence[WaitingNight]) -> Self:
        return cls(
            nights=len(waiting),
            fewest_decisions=sum(each.fewest_decisions for each in waiting),
            most_decisions=sum(each.unjudged + each.judged for each in waiting),
            to_look_at_again=sum(each.judged for each in waiting),
        )

    def __str__(self) -> str:
        if not self.nights:
            return ""
        decisions = counted(self.most_decisions, "decision")
        if self.fewest_decisions < self.most_decisions:
            decisions = f"Between {self.fewest_decisions:,} and {decisions}"
        verb, pronoun = ("is", "it") if self.nights == 1 else ("are", "them")
        text = f"{counted(self.nights, 'night')} {verb} still to check. "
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
        nights = Counter(label for each in waiting for label in each.labels)
        by_label = listed(
            f"{hint(x, x.replace('_', ' '))} {nights[x]:,}" for x in labels if nights[x]
        )
        notes += [
            str(Workload.of(waiting)),
            f"Nights to check, by label: {by_label}. They are NA until you decide, "
            + hint(
                "in edge-classify review, or accept a score, with "
                "edge-classify thresholds --accept.",
                "or accept a score, under Check.",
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
