"""Storing what people say of events. verdict_matching.py decides which events it reaches."""

import json
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from edge_classify.detect.events import Event
from edge_classify.errors import UserError
from edge_classify.names import Groups, name_key, note_with_doubt, verdict_kind
from edge_classify.store.analyses import add_events, open_analysis
from edge_classify.store.connection import Store
from edge_classify.store.labels import read_groups, respell, respell_if_new
from edge_classify.store.records import ADDED_BY_PERSON, Detection, EventRow, Method
from edge_classify.store.selection import Selection, events_of_recording, find_event
from edge_classify.store.verdict_matching import Verdict, rematch, verdict_histories
from edge_classify.wording import counted, hint

MAX_NAME_CHARACTERS = 100
MAX_NOTE_CHARACTERS = 2000

_INSERT = """
    INSERT INTO verdicts (fingerprint, time_expansion, channel, offset_s, duration_s, low_hz,
                          high_hz, label, kind, name, reviewer, note, judged_at, missed_by)
    VALUES (:fingerprint, :time_expansion, :channel, :offset_s, :duration_s, :low_hz,
            :high_hz, :detected_as, :kind, :name, :reviewer, :note, :judged_at,
            iif(:added, (SELECT found_by FROM placed_recordings WHERE id = :recording_id), NULL))
    RETURNING id
"""


class Saying(NamedTuple):
    """A verdict or a note that is to be stored. Only the kind 'named' has a `name`."""

    event: EventRow
    kind: Literal["named", "rejected", "unsure", "note"]
    name: str | None = None
    note: str | None = None
    reviewer: str = ""


class Disagreement(NamedTuple):
    """An event, and each other person's last verdict on it that the one in force contradicts."""

    event: EventRow
    overruled: list[Verdict]

    def counts_as(self, label: str, groups: Groups) -> bool:
        return bool(self.event.verified) and groups.includes(label, self.event.shown_label)

    def is_about(self, label: str, groups: Groups) -> bool:
        """Tell whether one of the people took the event for this animal, and another did not."""
        earlier = {bool(each.name and groups.includes(label, each.name)) for each in self.overruled}
        return earlier != {self.counts_as(label, groups)}


def confirm(store: Store, *event_ids: int, reviewer: str = "") -> list[int]:
    """Agree with the name that each event now has. Every verdict returns its ids, for `undo`."""
    return _judge(store, event_ids, reviewer, lambda event: meaning_of(event.shown_label, event))


def reject(store: Store, *event_ids: int, reviewer: str = "") -> list[int]:
    return _judge(store, event_ids, reviewer, lambda event: [Saying(event, "rejected")])


def mark_unsure(store: Store, *event_ids: int, reviewer: str = "") -> list[int]:
    return _judge(store, event_ids, reviewer, lambda event: [Saying(event, "unsure")])


def relabel(store: Store, *event_ids: int, name: str, reviewer: str = "") -> list[int]:
    return _judge(store, event_ids, reviewer, lambda event: meaning_of(name, event))


def write_note(store: Store, event_id: int, text: str, reviewer: str = "") -> int:
    """Replace the event's note, and leave its verdict alone. An empty text removes the note."""
    note = one_line(text, "A note", MAX_NOTE_CHARACTERS)
    return _judge(store, [event_id], reviewer, lambda event: [Saying(event, "note", note=note)])[0]


def meaning_of(typed: str, event: EventRow) -> list[Saying]:
    """Return what a typed name says. "Noise" rejects, and "possible vole" is unsure with a note."""
    name = checked_name(typed)
    if (kind := verdict_kind(name)) == "named":
        return [Saying(event, kind, name)]
    if kind == "unsure" and (note := note_with_doubt(event.note, name)) != event.note:
        return [Saying(event, kind), Saying(event, "note", note=note)]
    return [Saying(event, kind)]


def save_sayings(store: Store, sayings: Sequence[Saying]) -> list[int]:
    """Store all of them or none, and return their ids."""
    with store.transaction():
        ids = [_insert(store, saying) for saying in sayings]
        respell_if_new(store, (saying.name for saying in sayings if saying.name))
        rematch(store, {saying.event.recording_id for saying in sayings})
    return ids


def undo(store: Store, verdict_ids: Iterable[int]) -> set[int]:
    """Take verdicts and notes back, and return the ids of their recordings."""
    with store.transaction():
        undone = store.db.execute(
            "UPDATE verdicts SET undone = 1 WHERE id IN (SELECT value FROM json_each(?))"
            " RETURNING (SELECT id FROM recordings WHERE fingerprint = verdicts.fingerprint)",
            [json.dumps(list(verdict_ids))],
        ).fetchall()
        respell(store)
        recording_ids = {recording_id for (recording_id,) in undone}
        rematch(store, recording_ids)
    return recording_ids


def is_same_person(reviewer: str | None, other: str | None) -> bool:
    """Tell whether two verdicts bear one name. Two that bear none may be anyone's."""
    return bool(reviewer and other and name_key(reviewer) == name_key(other))


def disagreements(store: Store, selection: Selection) -> list[Disagreement]:
    """List the selected events on which people disagree, by site and time."""
    condition, values = selection.where_recording()
    judged_by_several = f"""
        SELECT id FROM current_recordings WHERE {condition} AND fingerprint IN (
            SELECT fingerprint FROM verdicts WHERE kind != 'note' AND NOT undone
            GROUP BY 1 HAVING count(DISTINCT coalesce(reviewer, '')) > 1
        ) ORDER BY site, julianday(start_time), file
    """
    found, groups = [], read_groups(store)
    for (recording_id,) in store.db.execute(judged_by_several, values).fetchall():
        histories = verdict_histories(store, recording_id)
        found += [
            Disagreement(event, overruled)
            for event in events_of_recording(store, recording_id, selection)
            if (overruled := _overruled(event, histories.get(event.id, []), groups))
        ]
    return found


def describe_disagreements(count: int) -> str:
    how = hint(" To see both verdicts: edge-classify export --format disagreements")
    return f"People disagree on {counted(count, 'event')}, and the later verdict holds.{how}"


def overruled_verdicts(store: Store, event: EventRow) -> list[Verdict]:
    """Return each other person's last verdict on an event, if the one in force contradicts it."""
    history = verdict_histories(store, event.recording_id) if event.verdict else {}
    return _overruled(event, history.get(event.id, []), read_groups(store))


def _overruled(event: EventRow, history: list[Verdict], groups: Groups) -> list[Verdict]:
    """To settle a doubt, or to narrow a name down, is not to disagree."""
    last_of_each = {
        name_key(verdict.reviewer or ""): verdict
        for verdict in history
        if verdict.kind != "note" and not verdict.undone
    }
    last_of_each.pop(name_key(event.reviewer or ""), None)

    def is_upheld(verdict: Verdict) -> bool:
        if verdict.name is None:
            return verdict.kind in ("unsure", event.verdict)
        return bool(event.verified) and groups.includes(verdict.name, event.shown_label)

    return [verdict for verdict in last_of_each.values() if not is_upheld(verdict)]


def add_call(
    store: Store,
    beside: EventRow,
    call: Event,
    stored_time_s: Callable[[float], float],
    reviewer: str,
) -> tuple[int, int]:
    """Add a missed call to the recording and channel of an event. Return its id and its verdict's.

    The call is an event of an analysis that is never the current one. So it adds no effort, stays
    out of precision, and counts for as long as it has a verdict.
    """
    method = Method.of(ADDED_BY_PERSON, {}, beside.time_expansion)
    with store.transaction():
        analysis_id = open_analysis(store, beside.recording_id, method)
        # The same box may have been drawn before, and then undone or rejected.
        store.db.execute(
            "DELETE FROM events"
            " WHERE (analysis_id, offset_s, channel, label, duration_s) = (?, ?, ?, ?, ?)",
            [analysis_id, call.offset_s, beside.channel, call.label, call.duration_s],
        )
        detections = [Detection(beside.channel, call)]
        [event_id] = add_events(store, analysis_id, detections, stored_time_s)
        [verdict_id] = relabel(store, event_id, name=call.label, reviewer=reviewer)
    return event_id, verdict_id


def checked_name(typed: str) -> str:
    if (name := one_line(typed, "A label", MAX_NAME_CHARACTERS)) is None:
        raise UserError(f"A label needs 1 to {MAX_NAME_CHARACTERS} printable characters.")
    return name


def one_line(text: str, what: str, most: int) -> str | None:
    """Remove line breaks and tabs, which not every export can hold. Return None for no text."""
    line = " ".join(text.split())
    if len(line) > most or any(unicodedata.category(c) in ("Cc", "Cs") for c in line):
        raise UserError(f"{what} may hold up to {most} printable characters.")
    return line or None


def _judge(
    store: Store,
    event_ids: Iterable[int],
    reviewer: str,
    sayings_on: Callable[[EventRow], list[Saying]],
) -> list[int]:
    with store.transaction():
        sayings = [saying for each in event_ids for saying in sayings_on(find_event(store, each))]
        return save_sayings(store, [saying._replace(reviewer=reviewer) for saying in sayings])


def _insert(store: Store, saying: Saying) -> int:
    event = saying.event
    said = {
        "kind": saying.kind,
        "name": event.shown_label if saying.kind == "note" else saying.name,
        "note": saying.note,
        "reviewer": one_line(saying.reviewer, "A reviewer's name", MAX_NAME_CHARACTERS),
        "judged_at": _next_time(store, event.fingerprint).isoformat(timespec="microseconds"),
    }
    [(verdict_id,)] = store.db.execute(_INSERT, event._asdict() | said).fetchall()
    return int(verdict_id)


def _next_time(store: Store, fingerprint: str) -> datetime:
    """Return the time now, or a later one if a slow clock would let an older verdict win."""
    query = "SELECT max(judged_at) FROM verdicts WHERE fingerprint = ?"
    [latest] = store.db.execute(query, [fingerprint]).fetchone()
    now = datetime.now(UTC)
    return max(now, datetime.fromisoformat(latest) + timedelta(microseconds=1)) if latest else now
