"""What only a station stores: its notes, its outbox, and the totals of what it heard and missed."""

import hashlib
import math
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

from edge_classify.store.connection import Store
from edge_classify.store.recordings import recordings_where
from edge_classify.store.records import Recorded

Kind = Literal["alert", "fault", "health", "test"]

REFUSALS_TO_HOLD_BACK = 5
REFUSALS_TO_GIVE_UP = 8

_MESSAGE_COLUMNS = "destination, kind, body, picture, refusals, last_error, key"
_ANALYSES_OF_NIGHT = (
    "SELECT analysis_id FROM placed_recordings WHERE source = 'live' AND recorder = ? AND night = ?"
)
_SAID_BY_MODEL = "source = 'live' AND recorder = ? AND NOT (faint OR false_alarm OR earlier)"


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
    def is_held_back(self) -> bool:
        return self.refusals >= REFUSALS_TO_HOLD_BACK

    @property
    def is_given_up(self) -> bool:
        return self.refusals >= REFUSALS_TO_GIVE_UP


class LatestEvent(NamedTuple):
    start_time: str
    label: str
    score: float


class UndatedBoot(NamedTuple):
    """A boot that has no true date: one of its files, and its first and last time."""

    file: str
    first: str
    last: str


class StationTotal(NamedTuple):
    """One station at one site. The last two fields are of its latest dated effort, if any."""

    site: str
    recorder: str
    effort_s: float
    undated_s: float
    last_day: float | None
    last_start: str
    last_duration_s: float | None


class OutageTotal(NamedTuple):
    """The gaps with one cause, at one station and site."""

    site: str
    recorder: str
    cause: str
    gaps: int
    duration_s: float
    undated: int


def read_note(store: Store, name: str) -> str | None:
    """Return one of the small JSON documents that the listener keeps about itself."""
    row = store.db.execute("SELECT body FROM station_notes WHERE name = ?", [name]).fetchone()
    return row["body"] if row else None


def write_note(store: Store, name: str, body: str) -> None:
    with store.housekeeping():
        store.db.execute(
            "INSERT INTO station_notes VALUES (:name, :body)"
            " ON CONFLICT (name) DO UPDATE SET body = :body WHERE body != :body",
            {"name": name, "body": body},
        )


def stretch_fingerprint(recorder: str, boot_id: str, uptime_s: float) -> str:
    return hashlib.sha256(f"{recorder} {boot_id} {uptime_s!r}".encode()).hexdigest()[:32]


def gap_fingerprint(recorder: str, boot_id: str, uptime_s: float) -> str:
    return stretch_fingerprint(f"gap of {recorder}", boot_id, float(uptime_s))


def recordings_of_boot(
    store: Store, boot_id: str, source: str, from_s: float = -math.inf, to_s: float = math.inf
) -> list[Recorded]:
    """Return the stretches or the gaps that began between these uptimes."""
    condition = "boot_id = ? AND source = ? AND uptime_s BETWEEN ? AND ?"
    return list(recordings_where(store, condition, [boot_id, source, from_s, to_s]))


def lengthen_stretch(store: Store, recording_id: int, duration_s: float) -> None:
    """Unlike `save_recording`, this does not write every index of the table again each second."""
    with store.transaction():
        query = "UPDATE recordings SET duration_s = ?1, stored_duration_s = ?1 WHERE id = ?2"
        store.db.execute(query, [duration_s, recording_id])


def save_messages(store: Store, changes: Mapping[str, Message | None]) -> None:
    """Store changes to the outbox. They are given by key, with None for a message to delete."""
    with store.housekeeping():
        for key, message in changes.items():
            if message is None:
                store.db.execute("DELETE FROM outbox WHERE key = ?", [key])
            else:
                store.db.execute(
                    f"INSERT INTO outbox ({_MESSAGE_COLUMNS}) VALUES"
                    " (:destination, :kind, :body, :picture, :refusals, :last_error, :key)"
                    " ON CONFLICT (key) DO UPDATE"
                    " SET (picture, refusals, last_error) = (:picture, :refusals, :last_error)",
                    asdict(message),
                )


def unsent_messages(store: Store) -> list[Message]:
    """Return the messages that may yet be tried, the oldest first."""
    query = f"SELECT {_MESSAGE_COLUMNS} FROM outbox WHERE refusals < ? ORDER BY id"
    return [Message(*row) for row in store.db.execute(query, [REFUSALS_TO_GIVE_UP])]


def backlog(store: Store) -> tuple[int, str | None]:
    """Return how many messages are waiting, and why for each destination, if that is known."""
    query = "SELECT count(*), max(last_error) FROM outbox WHERE refusals < ? GROUP BY destination"
    rows = store.db.execute(query, [REFUSALS_TO_HOLD_BACK]).fetchall()
    errors = sorted(error for _, error in rows if error)
    return sum(count for count, _ in rows), "; ".join(errors) or None


def held_back(store: Store, limit: int) -> tuple[int, list[Message]]:
    """Return how many messages have been held back, and the newest of them."""
    those = f"FROM outbox WHERE refusals >= {REFUSALS_TO_HOLD_BACK}"
    [count] = store.db.execute(f"SELECT count(*) {those}").fetchone()
    newest = store.db.execute(
        f"SELECT {_MESSAGE_COLUMNS} {those} ORDER BY id DESC LIMIT ?", [limit]
    )
    return count, [Message(*row) for row in newest]


def last_audio(store: Store, recorder: str) -> datetime | None:
    """Return the time at which the latest stretch ends."""
    row = store.db.execute(
        "SELECT start_time, duration_s FROM recordings CROSS JOIN placements ON recording_id = id"
        " WHERE source = 'live' AND recorder = ? ORDER BY id DESC LIMIT 1",
        [recorder],
    ).fetchone()
    return datetime.fromisoformat(row[0]) + timedelta(seconds=row[1]) if row else None


def effort_s(store: Store, recorder: str, night: date) -> float:
    query = f"SELECT round(total(analysed_s), 1) FROM analyses WHERE id IN ({_ANALYSES_OF_NIGHT})"
    return float(store.db.execute(query, [recorder, night.isoformat()]).fetchone()[0])


def gaps_s(store: Store, recorder: str, night: date) -> dict[str, float]:
    """Return the seconds that were lost in a night, by cause."""
    query = (
        "SELECT cause, round(total(duration_s), 1) FROM gaps"
        " WHERE recorder = ? AND night = ? GROUP BY cause"
    )
    return dict(store.db.execute(query, [recorder, night.isoformat()]).fetchall())


def analyses_of_night(store: Store, recorder: str, night: date) -> list[int]:
    return [each for (each,) in store.db.execute(_ANALYSES_OF_NIGHT, [recorder, night.isoformat()])]


def latest_events(store: Store, recorder: str, limit: int) -> list[LatestEvent]:
    """Return a station's events, the newest first."""
    rest = f"FROM event_states WHERE {_SAID_BY_MODEL} ORDER BY id DESC LIMIT ?"
    return list(store.select(LatestEvent, rest, [recorder, limit]))


def undated_boots(store: Store) -> list[UndatedBoot]:
    query = """
        SELECT min(file), datetime(min(site_time)),
               datetime(max(datetime(site_time, '+' || r.duration_s || ' seconds')))
        FROM placed_recordings AS placed JOIN recordings AS r USING (id)
        WHERE placed.doubtful_clock AND boot_id IS NOT NULL GROUP BY boot_id ORDER BY min(id)
    """
    return list(store.records(UndatedBoot, query))


def station_totals(store: Store) -> list[StationTotal]:
    query = """
        SELECT site, recorder, total(analysed_s), total(analysed_s * doubtful_clock),
               max(iif(doubtful_clock OR NOT analysed_s, NULL, julianday(start_time))),
               start_time, duration_s
        FROM current_recordings WHERE source = 'live' GROUP BY site, recorder
    """
    return list(store.records(StationTotal, query))


def outage_totals(store: Store) -> list[OutageTotal]:
    """Return the totals, the longest first."""
    query = """
        SELECT site, recorder, cause, count(*), total(duration_s), sum(NOT clock_trusted)
        FROM gaps GROUP BY site, recorder, cause ORDER BY 5 DESC
    """
    return list(store.records(OutageTotal, query))
