"""The nights that wait, kept up to date between requests.

Counting a large survey takes seconds. So that is done in the background, and a verdict from the
page counts only its own night again.
"""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_classify.app.requests import NightsRequest
from edge_classify.errors import UserError
from edge_classify.store.connection import Store
from edge_classify.store.database import open_store
from edge_classify.store.deployments import known_sites
from edge_classify.store.review_queue import rough_size
from edge_classify.store.selection import Selection, find_event
from edge_classify.survey.checking import NightsToCheck, Workload, night_of

SMALL_SURVEY_EVENTS = 10_000
_EVENTS_PER_RECORDING = 10  # Counting a recording's effort takes about as long as so many events.
_REST = 3  # While a batch writes, counting rests so many times as long as it works.


class Count:
    """The nights of a survey, or of its first site, as they were after so many changes."""

    def __init__(self, store: Store, only_site: str | None = None) -> None:
        self.is_whole = only_site is None
        with store.snapshot():
            self.changes = store.count_changes()
            self.nights = NightsToCheck(store, Selection(sites=(only_site,) if only_site else ()))

    def is_current(self, store: Store) -> bool:
        return self.is_whole and self.changes == store.count_changes()

    def follow(self, store: Store, changes: range, recording_ids: Collection[int]) -> None:
        """Take in a decision. It stays out of date if anything else had changed before that."""
        self.nights.recount(store, recording_ids)
        if self.changes == changes.start:
            self.changes = changes.stop


class Checklist:
    """One for each open survey. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._count: Count | None = None
        self._counting: threading.Thread | None = None
        self._rested_at = 0.0
        self._decided_meanwhile: list[tuple[range, set[int]]] = []

    @contextmanager
    def latest(self, store: Store, site: str | None = None) -> Iterator[Count]:
        """Answer at once. In a large survey the count may be old, or at first only of `site`."""
        with self._lock:
            recordings, events = rough_size(store)
            if self._count is None or not self._count.is_current(store):
                if events + _EVENTS_PER_RECORDING * recordings <= SMALL_SURVEY_EVENTS:
                    self._count = Count(store)
                elif self._count is None:
                    first_site = site or next(filter(None, known_sites(store)), None)
                    self._count = Count(store, first_site)
                elif time.monotonic() >= self._rested_at:
                    self._start_counting(store.folder)
            yield self._count

    @contextmanager
    def current(self, store: Store) -> Iterator[Count]:
        """Wait for a count of the whole survey that holds every change made so far."""
        wanted = store.count_changes()
        for _ in range(2):  # A count that is under way may have begun before the last change.
            with self.latest(store) as count:
                if count.is_whole and count.changes >= wanted:
                    break
                counting = self._start_counting(store.folder)
            counting.join()
        with self.latest(store) as count:
            yield count

    def workload(self, store: Store) -> Workload:
        with self.current(store) as count:
            return Workload.of(count.nights.waiting(Selection()))

    def next_events(self, store: Store, asked: NightsRequest) -> list[int]:
        """Return the ids of the events to show next, night by night."""
        selection, again = asked.selection.checked(store), asked.verdict == "look again"
        left = {night_of(find_event(store, each)) for each in asked.passed_nights}

        def events_in(count: Count) -> list[int]:
            nights = [x for x in count.nights.waiting(selection) if (x.site, x.night) not in left]
            return count.nights.next_events(store, nights, asked.count, set(asked.passed), again)

        with self.latest(store, *selection.sites[:1]) as count:
            if ids := events_in(count):
                return ids
        with self.current(store) as count:  # Only a current count may say that nothing is left.
            return events_in(count)

    @contextmanager
    def deciding(self, store: Store) -> Iterator[set[int]]:
        """Run a transaction, in which the caller adds the recordings whose verdicts it changes."""
        recording_ids: set[int] = set()
        with self._lock:
            with store.transaction():
                before, rows_before = store.count_changes(), store.count_written_rows()
                yield recording_ids
                changes = range(before, before + (store.count_written_rows() > rows_before))
            if self._count:
                self._count.follow(store, changes, recording_ids)
            if self._counting:
                self._decided_meanwhile.append((changes, recording_ids))

    def _start_counting(self, folder: Path) -> threading.Thread:
        if self._counting is None:
            self._counting = threading.Thread(target=self._count_all, args=[folder], daemon=True)
            self._counting.start()
        return self._counting

    def _count_all(self, folder: Path) -> None:
        started_at = time.monotonic()
        try:
            # The next request meets the same fault of the disk, and reports it.
            with suppress(UserError, OSError), open_store(folder) as store:
                count = Count(store)
                with self._lock:
                    for changes, recording_ids in self._decided_meanwhile:
                        count.follow(store, changes, recording_ids)
                    self._count = count
        finally:
            with self._lock:
                self._rested_at = time.monotonic() + _REST * (time.monotonic() - started_at)
                self._counting, self._decided_meanwhile = None, []
