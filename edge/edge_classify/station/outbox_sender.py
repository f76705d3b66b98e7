"""Emptying the outbox, on a thread for each destination, so that no link can hold anything up.

A message is set aside only on evidence that it is itself at fault: the destination says so, or it
has taken another message since it first refused this one. That may be chance, so what is set aside
is tried again at ever longer intervals, and is given up only on further evidence.
"""

import logging
import threading

from edge_classify.station.links.errors import LinkError, RefusedError
from edge_classify.station.links.opening import Send
from edge_classify.station.outbox import Outbox
from edge_classify.store.outbox import Message

log = logging.getLogger(__name__)

_FIRST_RETRY_S = 1
_LAST_RETRY_S = 300
_REFUSALS_TO_END_A_ROUND = 10
_SILENCES_TO_END_A_ROUND = 2


class OutboxSender(threading.Thread):
    def __init__(self, outbox: Outbox, destination: str, send: Send) -> None:
        super().__init__(name=f"sender {destination}", daemon=True)
        self._outbox = outbox
        self._destination = destination
        self._send = send
        self._is_finishing = False
        self._retry_s = _FIRST_RETRY_S
        self._second_chance_s = _LAST_RETRY_S
        # Messages by key: those refused, and those refused before another was accepted.
        self._refused: set[str] = set()
        self._suspects: set[str] = set()
        self._second_chances: set[str] = set()

    def finish(self) -> None:
        """Allow one last round. What it leaves is sent after the next start."""
        self._is_finishing = True
        self._outbox.has_news[self._destination].set()

    def run(self) -> None:
        has_news, last_failure = self._outbox.has_news[self._destination], None
        while True:
            has_news.clear()
            is_last_round = self._is_finishing
            failure = self.send_round()
            if failure and failure != last_failure:
                log.warning("A message could not be sent: %s", failure)
            elif last_failure and not failure:
                log.info("No message is waiting for %s any more.", self._destination)
            if is_last_round:
                return
            if failure:
                has_news.wait(self._retry_s)
            elif not has_news.wait(self._second_chance_s):
                self._allow_second_chances()
                self._second_chance_s *= 2
            self._retry_s = min(2 * self._retry_s, _LAST_RETRY_S) if failure else _FIRST_RETRY_S
            last_failure = failure

    def send_round(self) -> str | None:
        """Try each waiting message once, unless all fail. Return the last failure, if any."""
        tried: set[str] = set()
        failure, refusals, silences = None, 0, 0
        while refusals < _REFUSALS_TO_END_A_ROUND and silences < _SILENCES_TO_END_A_ROUND:
            if (message := self._next_message(tried, was_refused=refusals > 0)) is None:
                break
            tried.add(message.key)
            try:
                self._send(message)
            except RefusedError as error:
                failure, refusals = str(error), refusals + 1
                self._record_refusal(message, error)
            except Exception as error:  # This thread must go on. Others' text might hold a secret.
                unexpected = f"{self._destination}: unexpected {type(error).__name__}"
                failure = str(error) if isinstance(error, LinkError) else unexpected
                silences += 1
                self._outbox.mark_failed(message, failure, is_its_fault=False)
            else:
                refusals = silences = 0
                self._record_success(message)
        return failure

    def _next_message(self, tried: set[str], *, was_refused: bool) -> Message | None:
        """The newest alert. Other messages follow oldest first, so that the last one read holds.

        After a refusal they come before alerts, or many refused alerts would keep them back.
        """
        due = [
            message
            for message in self._outbox.messages(self._destination)
            if message.key not in tried
            and (not message.is_set_aside or message.key in self._second_chances)
        ]
        alerts = [message for message in due if message.kind == "alert"]
        others = [message for message in due if message.kind != "alert"]
        ordered = others + alerts[::-1] if was_refused else alerts[::-1] + others
        return min(ordered, key=lambda message: message.is_set_aside, default=None)

    def _record_refusal(self, message: Message, error: RefusedError) -> None:
        is_suspect = error.blames_message or message.key in self._suspects
        if message.is_set_aside:  # Now it takes another delivery to make it a suspect again.
            self._suspects.discard(message.key)
        else:
            is_suspect |= message.refusals > 0
            self._second_chance_s = _LAST_RETRY_S
        self._refused.add(message.key)
        self._second_chances.discard(message.key)
        self._outbox.mark_failed(message, str(error), is_its_fault=is_suspect)

    def _record_success(self, message: Message) -> None:
        self._outbox.remove(message)
        left = self._outbox.messages(self._destination)
        self._refused &= {each.key for each in left}
        self._suspects = set(self._refused)
        self._allow_second_chances()
        self._retry_s = _FIRST_RETRY_S

    def _allow_second_chances(self) -> None:
        left = self._outbox.messages(self._destination)
        self._second_chances = {each.key for each in left if each.is_set_aside}
