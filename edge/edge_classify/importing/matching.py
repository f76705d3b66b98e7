"""Which event a row of an edited table is about."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import islice, takewhile
from typing import TypeVar

from edge_classify.export.tables import on_one_line
from edge_classify.importing.table import EditedRow, RowPlace, Unclear
from edge_classify.names import label_key
from edge_classify.sound.box import Box
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow, RecordingRow
from edge_classify.store.selection import (
    Selection,
    events_of_recording,
    find_events,
    ids_by_public_id,
    selected_recordings,
)
from edge_classify.wording import hint

_ROUNDING_S = 0.006  # A spreadsheet may save only two decimals.
_READ_AHEAD = 1000
_T = TypeVar("_T")


class NamedRecordings:
    """The recordings that a table may name: those of one site, or all."""

    def __init__(self, store: Store, site: str) -> None:
        self._store = store
        self._selection = Selection(sites=(site,) if site else ())

    @cached_property
    def by_stem(self) -> dict[str, list[RecordingRow]]:
        by_stem = defaultdict(list)
        for recording in selected_recordings(self._store, self._selection):
            by_stem[path_parts(recording.file)[0]].append(recording)
        return by_stem

    @staticmethod
    def choose(named: list[RecordingRow], folders: list[str], site: str = "") -> RecordingRow:
        """Of recordings with one name, choose the one in these folders, or else at this site."""
        named = _best(named, lambda each: shared_folders(folders, each.path or each.file))
        named = _best(named, lambda each: each.site == site)
        if len(named) > 1:
            raise Unclear(
                f"{len(named)} recordings have its name." + hint(" Say which with --site.")
            )
        return named[0]


class Matcher:
    def __init__(self, store: Store, rows: Sequence[EditedRow], site: str) -> None:
        self._store = store
        self._recordings = NamedRecordings(store, site)
        self._events_of = lru_cache(64)(partial(events_of_recording, store))
        wanted = {row.event_id for row in rows} - {""}
        self._by_id = ids_by_public_id(store, wanted) if wanted else {}
        self._with_own_row = set(self._by_id.values())
        self._unread = filter(None, (self._by_id.get(row.event_id) for row in rows))
        self._read: dict[int, EventRow] = {}

    def event_for(self, row: EditedRow) -> EventRow:
        if not row.event_id:
            return self._event_at(row, row.place)
        if row.event_id not in self._by_id:
            raise Unclear("These results hold no event with its event_id.")
        if (event_id := self._by_id[row.event_id]) not in self._read:
            self._read = find_events(self._store, [event_id, *islice(self._unread, _READ_AHEAD)])
        return self._read[event_id]

    def _event_at(self, row: EditedRow, place: RowPlace) -> EventRow:
        """The event with the row's own times, or else the only one that lies mostly within them."""
        if place.start_s is None:
            raise Unclear("It has neither an event_id nor a time.")
        stem, *folders = path_parts(place.path)
        if not (named := self._recordings.by_stem.get(stem)):
            raise Unclear("These results hold no recording of its name.")
        recording = self._recordings.choose(named, folders, row.source.text("site"))
        events = self._events_of(recording.id)
        if found := [event for event in events if _has_times(event, place)]:
            label = label_key(row.model_label or row.name or "")
            found = _best(found, lambda event: event.channel == place.channel)
            found = _best(found, lambda event: label_key(event.label) == label)
        else:
            # A box beside an event's own row was drawn round another sound.
            found = [event for event in events if event.id not in self._with_own_row]
            found = [event for event in found if _lies_within(event, place)]
        if len(found) > 1:
            raise Unclear(
                f"{len(found)} events lie at its time. Edit an export that has event ids."
            )
        if not found:
            raise Unclear("No event is the sound that it marks. Add a missed call in Check.")
        return found[0]


def path_parts(path: str) -> list[str]:
    """Return the file's name without its suffix, and then its folders from the inside out."""
    name, *folders = reversed(re.split(r"[\\/]+", on_one_line(path).casefold()))
    return [re.sub(r"\.[a-z]\w{1,3}$", "", name), *folders]


def shared_folders(folders: list[str], path: str) -> int:
    pairs = zip(folders, path_parts(path)[1:], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _best(items: list[_T], merit: Callable[[_T], int]) -> list[_T]:
    most = max(map(merit, items))
    return [item for item in items if merit(item) == most]


def _times(event: EventRow, place: RowPlace) -> tuple[float, float]:
    if place.as_stored:
        return event.stored_offset_s, event.stored_duration_s
    return event.offset_s, event.duration_s


def _has_times(event: EventRow, place: RowPlace) -> bool:
    pairs = zip(_times(event, place), (place.start_s, place.duration_s), strict=True)
    return all(given is None or abs(own - given) <= _ROUNDING_S for own, given in pairs)


def _lies_within(event: EventRow, place: RowPlace) -> bool:
    """Tell whether the row's box holds half of the event. A row with no band has every band."""
    if place.start_s is None or place.duration_s is None:
        return False
    slowed = event.time_expansion if place.as_stored else 1
    own = Box(*_times(event, place), event.low_hz / slowed, event.high_hz / slowed)
    drawn = Box(place.start_s, place.duration_s, 0, math.inf)
    if place.low_hz is not None and place.high_hz is not None:
        drawn = replace(drawn, low_hz=place.low_hz, high_hz=place.high_hz)
    is_mostly_inside = own.shares_band(drawn) and own.shared_s(drawn) >= own.duration_s / 2
    return is_mostly_inside and place.channel in (None, event.channel)
