"""The messages that wait to be sent. They are kept in memory, and the store holds a copy."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from edge_classify.store.outbox import REFUSALS_TO_GIVE_UP, REFUSALS_TO_SET_ASIDE, Kind, Message

MAX_WAITING = 1000
"""For each destination. Beyond it the oldest are set aside."""
MAX_PICTURES = 50


class Outbox:
    """Shared by the listener, the writer and the senders. No method waits for a disk or a link."""

    def __init__(self, destinations: Sequence[str]) -> None:
        self.has_news = {destination: threading.Event() for destination in destinations}
        self._messages: dict[str, Message] = {}  # By key, oldest first.
        self._unsaved: dict[str, Message | None] = {}
        self._lock = threading.RLock()

    def add(self, kind: Kind, body: str, picture: bytes | None = None) -> None:
        """Queue a message for every destination. One on health replaces any that still waits."""
        with self._lock:
            for destination, has_news in self.has_news.items():
                for earlier in self.messages(destination):
                    if kind == earlier.kind == "health":
                        self.remove(earlier)
                shown = picture if destination.startswith("notify") else None
                self._put(Message(destination, kind, body, shown))
                self._keep_within_limits(destination)
                has_news.set()

    def restore(self, stored: Sequence[Message]) -> None:
        """Take up the messages that an earlier run left."""
        with self._lock:
            self._messages = {message.key: message for message in stored} | self._messages
            for message in stored:
                if message.destination in self.has_news:
                    self.has_news[message.destination].set()
                else:
                    self._pass_on(message)

    def messages(self, destination: str) -> list[Message]:
        """Oldest first."""
        with self._lock:
            return [each for each in self._messages.values() if each.destination == destination]

    def remove(self, message: Message) -> None:
        with self._lock:
            self._messages.pop(message.key, None)
            self._unsaved[message.key] = None

    def mark_failed(self, message: Message, error: str, *, is_its_fault: bool) -> None:
        with self._lock:
            if now := self._messages.get(message.key):
                self._put(replace(now, last_error=error, refusals=now.refusals + is_its_fault))

    @contextmanager
    def saving(self) -> Iterator[Mapping[str, Message | None]]:
        """Yield the changes that the store lacks. They count as saved unless an error is raised."""
        with self._lock:
            changes, self._unsaved = self._unsaved, {}
        try:
            yield changes
        except BaseException:
            with self._lock:
                self._unsaved = changes | self._unsaved
            raise

    def _put(self, message: Message) -> None:
        if message == self._messages.get(message.key):
            return
        if message.is_given_up:
            self._messages.pop(message.key, None)
            self._unsaved[message.key] = replace(message, picture=None)
        else:
            self._messages[message.key] = self._unsaved[message.key] = message

    def _pass_on(self, message: Message) -> None:
        """Its address is gone. Any other of the same service may be that one, corrected."""
        service = message.destination.split(".")[:2]
        heirs = [each for each in self.has_news if each.split(".")[:2] == service]
        if heirs:
            self.remove(message)
        elif not message.is_set_aside:
            reason = f"its address under alerts.{service[0]} is no longer in the settings"
            self._put(replace(message, refusals=REFUSALS_TO_SET_ASIDE, last_error=reason))
        for heir in heirs:
            if all(each.body != message.body for each in self.messages(heir)):
                self._put(Message(heir, message.kind, message.body, message.picture))
                self.has_news[heir].set()

    def _keep_within_limits(self, destination: str) -> None:
        with_pictures = [each for each in self.messages(destination) if each.picture]
        for message in with_pictures[:-MAX_PICTURES]:
            self._put(replace(message, picture=None))
        for message in self.messages(destination)[:-MAX_WAITING]:
            reason = f"{MAX_WAITING:,} newer messages were waiting"
            self._put(replace(message, refusals=REFUSALS_TO_GIVE_UP, last_error=reason))
