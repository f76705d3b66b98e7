"""Which events and recordings a person has asked for, and the queries that list them."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple, Self

from edge_classify.errors import UserError
from edge_classify.names import known_spelling, label_key, name_key
from edge_classify.recorders.discovery import printable
from edge_classify.store.connection import Store, among
from edge_classify.store.deployments import known_sites
from edge_classify.store.labels import known_labels, read_groups
from edge_classify.store.recordings import COPY_ROLES
from edge_classify.store.records import EventRow, RecordingRow
from edge_classify.store.suggestions import suggested_names_under

UNVERIFIED = "unverified"
VERIFIED = frozenset({"confirmed", "relabelled"})
NOT_REJECTED = VERIFIED | {UNVERIFIED, "unsure"}
ANY_VERDICT = NOT_REJECTED | {"rejected"}
VERDICT_CHOICES = {
    "any": ANY_VERDICT,
    "verified": VERIFIED,
    UNVERIFIED: frozenset({UNVERIFIED, "unsure"}),
    "unjudged": frozenset({UNVERIFIED}),
    **{verdict: frozenset({verdict}) for verdict in sorted(ANY_VERDICT - {UNVERIFIED})},
}

# Expressions over `event_states`. A rejected event is still found under the model's label.
SHOWN_LABEL = "coalesce(final_label, label)"
TRUSTED_NIGHT = "iif(doubtful_clock, NULL, night)"
HAS_VERDICT_OR_NOTE = "id IN (SELECT event_id FROM event_verdicts)"
COUNTS = "state = 'counts'"
# A lower threshold would let these count too.
BELOW_THRESHOLD = "state = 'below threshold' AND NOT (false_alarm AND verdict IS NULL)"
# The second test changes nothing, but spares reading the events that no model has set aside.
SET_ASIDE = "state = 'set aside' AND id IN (SELECT event_id FROM namings WHERE false_alarm)"

_SUGGESTED = f"EXISTS (SELECT 1 FROM event_suggestions WHERE event_id = id AND name {among()})"
_IN_ORDER_OF_TABLES = "ORDER BY site, start_time, file, fingerprint"
_IN_ORDER_OF_TIME = "ORDER BY site, recorder, julianday(start_time), file"


@dataclass(frozen=True, slots=True)
class Selection:
    """What is left empty selects everything."""

    labels: tuple[str, ...] = ()
    sites: tuple[str, ...] = ()
    file: str = ""
    first_night: date | None = None
    last_night: date | None = None
    min_score: float | None = None
    max_score: float | None = None
    verdicts: frozenset[str] = frozenset()
    min_score_is_threshold: bool = False
    """Then `min_score` replaces the thresholds in force, and so can also let more events in."""
    set_aside: bool = False
    """Select the events that a learned model took for false alarms, not those that count."""
    suggested: tuple[str, ...] = ()
    """Select the events to which another program gave one of these names."""
    narrower: tuple[tuple[str, str], ...] = ()
    """Pairs of a label and a stored name that lies under it. `checked` fills them in."""

    @property
    def names(self) -> tuple[str, ...]:
        """Return the names whose events are selected: the labels, and all that lie under them."""
        under = (name for label, name in self.narrower if label in self.labels)
        return tuple(dict.fromkeys([*self.labels, *under]))

    def checked(self, store: Store) -> Self:
        """Spell the names as the store does. A misspelt one must not look like an empty night."""
        if self.first_night and self.last_night and self.first_night > self.last_night:
            raise UserError(f"The first night, {self.first_night}, is after the last. Swap them.")
        if not (self.min_score or 0) <= (1 if self.max_score is None else self.max_score):
            raise UserError("The lowest score is above the highest. Scores run from 0 to 1.")
        query = "SELECT 1 FROM placed_recordings WHERE instr(lower(file), lower(?))"
        file = printable(self.file)
        if file and not store.db.execute(query, [file]).fetchone():
            raise UserError(f"No recording's name holds {self.file!r}. See recordings.csv.")
        labels, narrower = _with_narrower(store, self.labels) if self.labels else ((), ())
        return replace(
            self,
            file=file,
            suggested=self.suggested and suggested_names_under(store, self.suggested),
            labels=labels,
            narrower=narrower,
            sites=self.sites and _spelled("site", self.sites, known_sites(store), name_key),
        )

    def has_site(self, site: str | None) -> bool:
        return not self.sites or site in self.sites

    def covers(self, night: date | None) -> bool:
        if night is None:
            return not (self.first_night or self.last_night)
        return (self.first_night or night) <= night <= (self.last_night or night)

    @property
    def states(self) -> str:
        """Return the condition on an event's `state`."""
        if self.set_aside:
            return SET_ASIDE
        is_lowered = self.min_score_is_threshold and self.min_score is not None
        return f"({COUNTS} OR {BELOW_THRESHOLD})" if is_lowered else COUNTS

    def where(self) -> tuple[str, list[Any]]:
        """Return a condition on `event_states`, and its parameters."""
        condition, values = self.where_in_any_state()
        return f"{condition} AND {self.states}", values

    def where_in_any_state(self) -> tuple[str, list[Any]]:
        return _all_of(
            (f"{SHOWN_LABEL} {among()}", _json(self.names)),
            (f"coalesce(verdict, '{UNVERIFIED}') {among()}", _json(self.verdicts)),
            (f"{TRUSTED_NIGHT} >= ?", self.first_night and self.first_night.isoformat()),
            (f"{TRUSTED_NIGHT} <= ?", self.last_night and self.last_night.isoformat()),
            ("score >= ?", self.min_score),
            ("score <= ?", self.max_score),
            (_SUGGESTED, _json(self.suggested)),
            *self._recording_conditions(),
        )

    def where_recording(self) -> tuple[str, list[Any]]:
        """Return the part of `where` that a view of recordings can answer."""
        return _all_of(*self._recording_conditions())

    def _recording_conditions(self) -> list[tuple[str, Any]]:
        return [
            (f"site {among()}", _json(self.sites)),
            ("instr(lower(file), lower(?))", self.file or None),
        ]


class ListedRecording(NamedTuple):
    """What detections.csv needs of a recording."""

    id: int
    fingerprint: str
    file: str
    path: str | None
    site: str
    recorder: str
    start_time: str | None
    doubtful_clock: bool
    latitude: float | None
    longitude: float | None


class ListedCopy(NamedTuple):
    """A duplicate file, with the place of the recording that it repeats."""

    fingerprint: str
    file: str
    path: str
    size_bytes: int
    reason: str
    site: str
    recorder: str
    start_time: str | None
    night: str | None
    doubtful_clock: bool
    sample_rate: int | None
    stored_duration_s: float | None


def find_event(store: Store, event_id: int) -> EventRow:
    """Return an event whether or not it counts: one that was just rejected may have ceased to."""
    for event in store.select(EventRow, "FROM event_states WHERE id = ?", [event_id]):
        return event
    raise UserError(
        "This event is no longer among the results: its recording may have been "
        "analysed again. Reload the page."
    )


def find_recording_row(store: Store, recording_id: int) -> RecordingRow:
    [row] = store.select(RecordingRow, "FROM placed_recordings WHERE id = ?", [recording_id])
    return row


def ids_by_public_id(store: Store, wanted: set[str], digits: int = 36) -> dict[str, int]:
    """Find events by the last `digits` of their ids. Of several analyses, prefer the current."""
    # SQLite takes twice as long to look each of a million ids up in a long list.
    every = store.tuples("SELECT public_id, id FROM events")
    found = [event_id for public_id, event_id in every if public_id[-digits:] in wanted]
    query = f"""
        SELECT substr(public_id, -?), e.id FROM events AS e
        CROSS JOIN analyses AS a ON a.id = analysis_id
        WHERE e.id {among()} ORDER BY is_current, e.id
    """
    return dict(store.tuples(query, [digits, json.dumps(found)]))


def find_events(store: Store, event_ids: Iterable[int]) -> dict[int, EventRow]:
    rest = f"FROM event_states WHERE id {among()}"
    return {each.id: each for each in store.select(EventRow, rest, [json.dumps(list(event_ids))])}


def events_in_clips(store: Store, stems: set[str]) -> dict[str, list[EventRow]]:
    """Return the events in each stored clip of these names, the clip's owner first."""
    query = "SELECT event_id FROM shared_clips WHERE owner_id = ?"
    return {
        stem: [find_event(store, each) for (each,) in [(owner,), *store.db.execute(query, [owner])]]
        for owner, file in store.db.execute("SELECT event_id, file FROM clips").fetchall()
        if (stem := file.rpartition("/")[2].removesuffix(".wav")) in stems
    }


def events_of_recording(
    store: Store, recording_id: int, selection: Selection | None = None
) -> list[EventRow]:
    """Return a recording's selected events, in order of time."""
    rest, values = _in_one_recording(selection or Selection())
    return list(store.select(EventRow, rest, [recording_id, *values]))


def _in_one_recording(selection: Selection) -> tuple[str, list[Any]]:
    """Return a query from FROM on, and the values that follow the recording's id."""
    condition, values = selection.where()
    order = "offset_s, channel, label"
    return f"FROM event_states WHERE recording_id = ? AND {condition} ORDER BY {order}", values


def events_beside(store: Store, event: EventRow, start_s: float, end_s: float) -> list[EventRow]:
    """Return the other events that count in this part of an event's recording."""
    rest = (
        f"FROM event_states WHERE recording_id = ? AND id != ? AND {COUNTS}"
        " AND offset_s < ? AND offset_s + duration_s > ? ORDER BY offset_s"
    )
    return list(store.select(EventRow, rest, [event.recording_id, event.id, end_s, start_s]))


def events_by_recording(
    store: Store, selection: Selection
) -> Iterator[tuple[RecordingRow, list[EventRow]]]:
    """Yield each recording that holds a selected event. Only its own events are in memory."""
    for recording in selected_recordings(store, selection):
        if events := events_of_recording(store, recording.id, selection):
            yield recording, events


def selected_events(store: Store, selection: Selection) -> Iterator[EventRow]:
    """Yield the events recording by recording, in order of time."""
    for _, events in events_by_recording(store, selection):
        yield from events


def listed_events(
    store: Store, selection: Selection, own: Sequence[str], common: Sequence[str]
) -> Iterator[tuple[ListedRecording, list[tuple[Any, ...]]]]:
    """Yield each recording that holds a selected event, in the order of recordings.csv.

    There may be a million events, so each is a plain tuple: its `own` columns of `event_states`,
    and then one JSON list of the `common` ones. A doubtful clock gives no night.
    """
    rest, values = _in_one_recording(selection)
    packed = ", ".join(TRUSTED_NIGHT if column == "night" else column for column in common)
    query = f"SELECT {', '.join(own)}, json_array({packed}) {rest}"
    condition, of_recordings = selection.where_recording()
    recordings = f"FROM current_recordings WHERE {condition} {_IN_ORDER_OF_TABLES}"
    for recording in store.select(ListedRecording, recordings, of_recordings):
        if events := store.tuples(query, [recording.id, *values]).fetchall():
            yield recording, events


def has_events(store: Store, selection: Selection) -> bool:
    condition, values = selection.where()
    query = f"SELECT 1 FROM event_states WHERE {condition} LIMIT 1"
    return store.db.execute(query, values).fetchone() is not None


def decided_events(store: Store) -> list[EventRow]:
    """Return the verified and the rejected sounds, each once, the newest verdict first.

    A sound that only an earlier model found, and a person rejected, is still a false alarm.
    """
    rest = f"""
        FROM event_states AS e WHERE {HAS_VERDICT_OR_NOTE} AND verdict != 'unsure' AND NOT excluded
        AND time_expansion = (SELECT time_expansion FROM recordings WHERE id = e.recording_id)
        AND (state != 'superseded' OR verdict = 'rejected')
        ORDER BY judged_at DESC, earlier, clip IS NULL, id
    """
    analysis_of: dict[tuple[str, str | None], int] = {}  # A verdict may reach several analyses.
    return [
        event
        for event in store.select(EventRow, rest)
        if analysis_of.setdefault((event.fingerprint, event.judged_at), event.analysis_id)
        == event.analysis_id
    ]


def selected_recordings(store: Store, selection: Selection) -> Iterator[RecordingRow]:
    """Yield the recordings that are not excluded."""
    condition, values = selection.where_recording()
    rest = f"FROM current_recordings WHERE {condition} {_IN_ORDER_OF_TIME}"
    return store.select(RecordingRow, rest, values)


def selected_files(store: Store, selection: Selection) -> Iterator[RecordingRow]:
    """Yield the recordings that are files, excluded ones too."""
    condition, values = selection.where_recording()
    rest = f"FROM placed_recordings WHERE source = 'file' AND {condition} {_IN_ORDER_OF_TIME}"
    return store.select(RecordingRow, rest, values)


def listed_recordings(store: Store) -> Iterator[RecordingRow]:
    """Yield every recording, in the order of recordings.csv."""
    return store.select(RecordingRow, f"FROM placed_recordings {_IN_ORDER_OF_TABLES}")


def listed_copies(store: Store) -> Iterator[ListedCopy]:
    query = f"""
        SELECT fingerprint, copy.file, copy.path, copy.size_bytes, copy.reason, site, recorder,
               start_time, night, doubtful_clock, sample_rate, stored_duration_s
        FROM files AS copy JOIN placed_recordings AS r ON r.id = recording_id
        WHERE role IN ({COPY_ROLES}) ORDER BY site, start_time, copy.file, copy.path
    """
    return store.records(ListedCopy, query)


def selected_sites(store: Store, selection: Selection) -> list[str]:
    condition, values = selection.where_recording()
    query = f"SELECT DISTINCT site FROM current_recordings WHERE site != '' AND {condition}"
    return [site for (site,) in store.db.execute(query, values)]


def _with_narrower(
    store: Store, asked: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[tuple[str, str], ...]]:
    """Return the labels as the store spells them, and the stored names that lie under each.

    A broad name such as Apodemus may be asked for even if only its species are stored.
    """
    known, groups = known_labels(store), read_groups(store)
    only_broad = [
        label
        for label in asked
        if known_spelling(label, known) is None and any(groups.includes(label, x) for x in known)
    ]
    labels = _spelled("label", asked, known + only_broad, label_key)
    return labels, tuple((x, name) for x in labels for name in known if groups.includes(x, name))


def _spelled(
    noun: str, asked: Iterable[str], known: list[str], key: Callable[[str], str]
) -> tuple[str, ...]:
    """Return each name with its other spellings, as two networks may each have their own."""
    found = []
    for name in asked:
        if (spelling := known_spelling(name, known, key)) is None:
            choices = ", ".join(map(repr, known)) or "none"
            raise UserError(f"These results have no {noun} {name!r}. They have: {choices}.")
        found += [spelling, *(each for each in known if key(each) == key(name))]
    return tuple(dict.fromkeys(found))


def _json(names: Iterable[str]) -> str | None:
    return json.dumps(listed) if (listed := list(names)) else None


def _all_of(*conditions: tuple[str, Any]) -> tuple[str, list[Any]]:
    given = [(sql, value) for sql, value in conditions if value is not None]
    return " AND ".join(sql for sql, _ in given) or "TRUE", [value for _, value in given]
