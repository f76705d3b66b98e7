"""The thread that writes to the store, so that slow storage never holds up listening."""

import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue

from edge_classify.config.settings import Settings
from edge_classify.errors import UserError
from edge_classify.station.book import Book
from edge_classify.station.ledger import Entry
from edge_classify.station.state import Heartbeat, State
from edge_classify.station.systemd import notify
from edge_classify.store.analyses import Method
from edge_classify.store.database import open_store

log = logging.getLogger(__name__)

_RETRY_S = 5


class Scribe(threading.Thread):
    """Takes one entry at a time, and keeps trying until the store has it."""

    def __init__(self, settings: Settings, method: Method, on_mail: Callable[[], None]) -> None:
        super().__init__(name="scribe", daemon=True)
        self._settings = settings
        self._method = method
        self._on_mail = on_mail
        self._desk: SimpleQueue[tuple[Entry, Heartbeat] | None] = SimpleQueue()
        self._free = threading.Event()
        self._free.set()
        self._finishing = threading.Event()
        self._failure: Exception | None = None

    def is_free(self, wait_s: float = 0) -> bool:
        if self._failure:
            raise self._failure
        return self._free.wait(wait_s)

    def hand(self, entry: Entry, heartbeat: Heartbeat) -> None:
        self._free.clear()
        self._desk.put((entry, heartbeat))

    def finish(self, entry: Entry, heartbeat: Heartbeat) -> None:
        self.hand(entry, heartbeat)
        self._desk.put(None)
        self._finishing.set()
        self.join()
        if self._failure:
            raise self._failure

    def run(self) -> None:
        try:
            with open_store(self._settings.out) as store:
                book = Book(store, self._settings, self._method)
                for entry, heartbeat in iter(self._desk.get, None):
                    if self._write(book, entry, heartbeat):
                        self._on_mail()
                    book.keep_clips()
                    # The watchdog is fed from here because this is the end of the whole path.
                    is_well = _shows_progress(entry, heartbeat.condition.state)
                    notify(f"STATUS={heartbeat.condition}", *["WATCHDOG=1"] * is_well)
                    self._free.set()
        except Exception as error:
            self._failure = error

    def _write(self, book: Book, entry: Entry, heartbeat: Heartbeat) -> bool:
        has_failed = False
        while True:
            is_last_try = self._finishing.is_set()
            try:
                has_mail = book.write(entry, heartbeat)
            except UserError as error:
                if is_last_try:
                    raise
                if not has_failed:
                    log.error("Results are waiting in memory. %s", error)
                has_failed = True
                self._finishing.wait(_RETRY_S)
            else:
                if has_failed:
                    log.info("Results are being stored again.")
                return has_mail


def _shows_progress(entry: Entry, state: State) -> bool:
    has_effort = any(stretch.is_effort for stretch in entry.stretches.values())
    return state == State.PAUSED or (has_effort and state.can_hear)
