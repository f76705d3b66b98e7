"""Messages kept on disk until their destination has acknowledged them."""

import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal

from edge_classify.store.database import Store

Kind = Literal["alert", "fault", "health", "test"]

REFUSALS_TO_SET_ASIDE = 5
REFUSALS_TO_GIVE_UP = 8

_COLUMNS = "destination, kind, body, picture, refusals, last_error, key"


@dataclass(frozen=True, slots=True)
class Message:
    """`body` is JSON. `refusals` counts only those that the message itself may have caused."""

    destination: str
    kind: Kind
    body: str
    picture: bytes | None = None
    refusals: int = 0
    last_error: str | None = None
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def is_set_aside(self) -> bool:
        return self.refusals >= REFUSALS_TO_SET_ASIDE

    @property
    def is_given_up(self) -> bool:
        return self.refusals >= REFUSALS_TO_GIVE_UP


def save_messages(store: Store, changes: Mapping[str, Message | None]) -> None:
    """`changes` is by key, with None for a message to delete."""
    with store.transaction():
        for key, message in changes.items():
            if message is None:
                store.db.execute("DELETE FROM outbox WHERE key = ?", [key])
            else:
                store.db.execute(
                    f"INSERT INTO outbox ({_COLUMNS}) VALUES"
                    " (:destination, :kind, :body, :picture, :refusals, :last_error, :key)"
                    " ON CONFLICT (key) DO UPDATE"
                    " SET (picture, refusals, last_error) = (:picture, :refusals, :last_error)",
                    asdict(message),
                )


def unsent_messages(store: Store) -> list[Message]:
    """Those that may yet be tried, oldest first."""
    query = f"SELECT {_COLUMNS} FROM outbox WHERE refusals < ? ORDER BY id"
    return [Message(*row) for row in store.db.execute(query, [REFUSALS_TO_GIVE_UP])]


def backlog(store: Store) -> tuple[int, str | None]:
    """How many messages are waiting, and why for each destination, if that is known."""
    query = "SELECT count(*), max(last_error) FROM outbox WHERE refusals < ? GROUP BY destination"
    rows = store.db.execute(query, [REFUSALS_TO_SET_ASIDE]).fetchall()
    errors = sorted(error for _, error in rows if error)
    return sum(count for count, _ in rows), "; ".join(errors) or None


def set_aside(store: Store, limit: int) -> tuple[int, list[Message]]:
    """How many messages have been set aside, and the newest of them."""
    those = f"FROM outbox WHERE refusals >= {REFUSALS_TO_SET_ASIDE}"
    [count] = store.db.execute(f"SELECT count(*) {those}").fetchone()
    newest = store.db.execute(f"SELECT {_COLUMNS} {those} ORDER BY id DESC LIMIT ?", [limit])
    return count, [Message(*row) for row in newest]
