"""Choosing the events whose spectrograms best show what was found at each site."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from edge_classify.errors import UserError
from edge_classify.names import SMALL_MAMMAL, Groups, label_key
from edge_classify.report.site_results import SiteResults
from edge_classify.sound.box import Box
from edge_classify.sound.event_sound import event_sound
from edge_classify.sound.sonogram import Sonogram, close_up, draw
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow
from edge_classify.store.selection import VERIFIED, find_event
from edge_classify.store.totals import Tally

_PICTURES_OF_A_SMALL_MAMMAL = 2
_CANDIDATES = 20  # Events are kept in reserve, as some may have lost their sound.


class PicturedEvent(NamedTuple):
    label: str
    """The name under which the event counts."""
    event: EventRow
    picture: Sonogram | None
    """None if neither its clip nor its recording is at hand."""


class BestEvents:
    """Only events that count are shown: the verified first, and then those that score best.

    Each is from another recording or night.
    """

    def __init__(self, tallies: Iterable[Tally]) -> None:
        self._found: dict[tuple[str, str], list[tuple[bool, float, int]]] = defaultdict(list)
        key_of = cache(label_key)
        for tally in tallies:
            if label := tally.counts_as:
                rank = tally.verdict in VERIFIED, tally.best_score, tally.best_event_id
                self._found[tally.site, key_of(label)].append(rank)

    def of_site(self, store: Store, site: SiteResults, groups: Groups) -> list[PicturedEvent]:
        """Return an event or two for each label found at the site, with small mammals first."""
        examples = []
        for label in site.labels:
            best = heapq.nlargest(_CANDIDATES, self._found[site.name, label_key(label)])
            ranked = [event_id for *_, event_id in best]
            wanted = _PICTURES_OF_A_SMALL_MAMMAL if groups.of(label) == SMALL_MAMMAL else 1
            drawn = list(islice(_drawn(store, label, ranked), wanted))
            examples += drawn or [
                PicturedEvent(label, find_event(store, x), None) for x in ranked[:1]
            ]
        return sorted(
            examples,
            key=lambda each: (groups.of(each.label) != SMALL_MAMMAL, not each.event.verified),
        )


def _drawn(store: Store, label: str, event_ids: Iterable[int]) -> Iterator[PicturedEvent]:
    for event_id in event_ids:
        event = find_event(store, event_id)
        try:
            sound = event_sound(store.folder, event)
        except UserError:
            continue
        box = Box.of(event)
        yield PicturedEvent(label, event, draw(close_up(sound, box), box, columns=300, rows=120))
