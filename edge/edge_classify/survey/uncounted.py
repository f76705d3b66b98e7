"""Recordings that count on no night at any site, and the events that they hold."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from edge_classify.store.analyses import analyses_of
from edge_classify.store.connection import Store
from edge_classify.store.records import NO_SITE, Deployment
from edge_classify.store.selection import VERIFIED, Selection, selected_recordings
from edge_classify.store.survey_settings import SET_ASIDE_LABEL
from edge_classify.store.totals import tallies_of
from edge_classify.survey.nights import night_parts
from edge_classify.survey.outcomes import Bearing, EventKind, Survey
from edge_classify.survey.sheet_matching import speaks_of


@dataclass(frozen=True, slots=True)
class EventCounts:
    """The events of some recordings by kind, so that the survey's own rule can judge them."""

    kinds: Counter[EventKind] = field(default_factory=Counter)

    @classmethod
    def read(cls, store: Store, recording_ids: Iterable[int]) -> Self:
        kinds: Counter[EventKind] = Counter()
        if analysis_ids := [a.id for each in recording_ids for a in analyses_of(store, each)]:
            for set_aside in (False, True):
                for tally in tallies_of(store, Selection(set_aside=set_aside), analysis_ids):
                    kinds[EventKind.of(tally, set_aside)] += tally.events
        return cls(kinds)

    @property
    def by_label(self) -> dict[str, int]:
        """Count the events that neither a person nor an accepted model has dismissed."""
        events: Counter[str] = Counter()
        for kind, count in self.kinds.items():
            if kind.final_label and kind.accepted_as != SET_ASIDE_LABEL:
                events[kind.final_label] += count
        return dict(sorted(events.items()))

    @property
    def verified(self) -> int:
        return sum(count for kind, count in self.kinds.items() if kind.verdict in VERIFIED)

    def that_could_be(self, label: str, survey: Survey) -> int:
        """Count the events that are this animal, or may yet prove to be."""
        return sum(
            count
            for kind, count in self.kinds.items()
            if survey.bearing(kind, label) is not Bearing.IS_NOT_IT
        )


def recordings_at_no_site(
    store: Store, selection: Selection, planned: Sequence[Deployment]
) -> list[int]:
    """List their ids. For some sites only, list those whose recorder has a row at one of them."""
    rows = [row for row in planned if row.site in selection.sites]
    return [
        each.id
        for each in selected_recordings(store, replace(selection, sites=(NO_SITE,)))
        if any(selection.covers(part.night) for part in night_parts(each))
        if not selection.sites
        or any(speaks_of(row, each.recorder, each.file, each.path) for row in rows)
    ]
