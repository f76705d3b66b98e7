"""The names that other programs gave, and the record of the tables that were imported.

A suggestion names a span of a recording, so it outlasts any analysis. It is never a verdict or a
find, but a small mammal's name stops a zero. The view `event_suggestions` gives its events.
"""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple
from unicodedata import normalize

from edge_classify.errors import UserError
from edge_classify.names import (
    SMALL_MAMMAL,
    group_of,
    is_negative,
    name_key,
    parse_name,
    verdict_kind,
)
from edge_classify.store.connection import Store
from edge_classify.store.labels import read_groups
from edge_classify.store.records import Recorded, RecordingRow

_NOISE, _NO_ID = "Noise", "NoID"
_FROM_METADATA = ""
"""Stands in for an import's digest where the name was in the file itself."""


class Reach(StrEnum):
    """What the other program listened to when it gave a name."""

    SOUND = "sound"
    CLIP = "clip"
    FILE = "file"


_REACH_IN_WORDS = {
    Reach.SOUND: "this sound",
    Reach.CLIP: "this event's clip",
    Reach.FILE: "this file, or this part of it",
}


class Suggestion(NamedTuple):
    name: str
    source: str
    score: float | None = None
    reach: Reach = Reach.FILE
    remark: str = ""

    def __str__(self) -> str:
        score = "" if self.score is None else f", {self.score:.2f}"
        return f"{self.name} ({self.source}{score})"

    @property
    def about(self) -> str:
        return _REACH_IN_WORDS[self.reach]

    @property
    def names_an_animal(self) -> bool:
        """False of Noise and NoID. From a bat program, these only say that it named no bat."""
        return verdict_kind(self.name) == "named"

    @property
    def names_a_small_mammal(self) -> bool:
        return group_of(self.name) == SMALL_MAMMAL


class SuggestedSpan(NamedTuple):
    """A part of a recording, in the seconds that an audio editor shows and in true hertz."""

    recording_id: int
    start_s: float = 0
    end_s: float = math.inf
    low_hz: float = 0
    high_hz: float = math.inf
    label: str = ""
    """If it is given, only events with this label of the network's are meant."""


class Import(NamedTuple):
    """A table that was imported. One that we exported has no `program`, and gave verdicts."""

    digest: str
    file: str
    path: str
    program: str
    imported_at: float
    suggestions: int
    verdicts: int


_SUGGESTION = ", ".join(Suggestion._fields)
SUGGESTION_COLUMNS = ", ".join(
    [*SuggestedSpan._fields[1:], _SUGGESTION, "imported_from", "is_small_mammal"]
)
_INSERT = f"""
    INSERT INTO suggestions (recording_id, {SUGGESTION_COLUMNS})
    VALUES (?{", ?" * (SUGGESTION_COLUMNS.count(",") + 1)})
    ON CONFLICT DO UPDATE SET score = excluded.score WHERE excluded.score > score
"""


@lru_cache(maxsize=1024)
def common_spelling(text: str) -> str:
    """Spell every program's word for one thing alike: PIPPIP is Pipistrellus pipistrellus."""
    name = parse_name(text)
    if name_key(text) in ("noid", "no id"):
        return _NO_ID
    if is_negative(text):
        return _NOISE
    if name.taxon and name.is_group:
        return name.group or text
    return name.taxon.name if name.taxon and name.is_wholly_known else normalize("NFC", text)


def suggestions_for(store: Store, event_id: int) -> list[Suggestion]:
    """Return each source's names for an event, with their best scores. Animals come first."""
    return _by_event(store, "event_id", event_id).get(event_id, [])


def suggestions_in(store: Store, recording_id: int) -> dict[int, list[Suggestion]]:
    """Return `suggestions_for` each event of a recording that has any."""
    return _by_event(store, "recording_id", recording_id)


def _by_event(store: Store, column: str, value: int) -> dict[int, list[Suggestion]]:
    rows = store.db.execute(
        f"SELECT event_id, {_SUGGESTION} FROM event_suggestions WHERE {column} = ?"
        " ORDER BY score DESC, source, name, reach DESC, remark",
        [value],
    )
    best: dict[int, dict[tuple[str, str], Suggestion]] = defaultdict(dict)
    for event_id, name, source, score, reach, remark in rows:
        best[event_id].setdefault((name, source), Suggestion(name, source, score, reach, remark))
    return {
        event_id: sorted(own.values(), key=lambda each: not each.names_an_animal)
        for event_id, own in best.items()
    }


def has_suggestions(store: Store) -> bool:
    return store.db.execute("SELECT 1 FROM standing_suggestions LIMIT 1").fetchone() is not None


def suggested_names(store: Store) -> list[str]:
    query = "SELECT DISTINCT name FROM standing_suggestions ORDER BY 1"
    return [name for (name,) in store.db.execute(query)]


def suggested_names_under(store: Store, asked: Iterable[str]) -> tuple[str, ...]:
    """Return the suggested names that are meant. A group or a genus takes in its species."""
    known, groups, found = suggested_names(store), read_groups(store), []
    # An archive may lack either of these, and a user asks for both.
    choices = sorted({*known, _NOISE, _NO_ID}) if known else []
    for name in asked:
        meant = [each for each in choices if groups.includes(common_spelling(name), each)]
        if not meant:
            remedy = "Import that program's table first, with edge-classify import."
            if known:
                remedy = f"Their names are: {', '.join(map(repr, known))}."
            raise UserError(f"No other program suggested {name!r}. {remedy}")
        found += meant
    return tuple(dict.fromkeys(found))


def save_names_in_file(store: Store, recording_id: int, names: Iterable[tuple[str, str]]) -> None:
    """Keep the names in a file's metadata, each with its source, in place of any that it had."""
    wanted = {(common_spelling(name), source) for name, source in names}
    own = "FROM suggestions WHERE (recording_id, imported_from, start_s, end_s) = (?, ?, ?, ?)"
    whole = SuggestedSpan(recording_id)
    key = [recording_id, _FROM_METADATA, whole.start_s, whole.end_s]
    if wanted != set(map(tuple, store.db.execute(f"SELECT name, source {own}", key))):
        with store.transaction():
            store.db.execute(f"DELETE {own}", key)
            save_suggestions(store, _FROM_METADATA, [(whole, Suggestion(*each)) for each in wanted])


def save_suggestions(
    store: Store, digest: str, found: Iterable[tuple[SuggestedSpan, Suggestion]]
) -> None:
    spelled = ((span, said._replace(name=common_spelling(said.name))) for span, said in found)
    rows = ((*span, *said, digest, said.names_a_small_mammal) for span, said in spelled)
    with store.transaction():
        store.db.executemany(_INSERT, rows)


def move_suggestions(store: Store, piece: Recorded, original: Recorded, offset_s: float) -> None:
    """Give a recording the suggestions of a piece that was cut from it, `offset_s` in."""
    if not has_no_gaps(piece) or not has_no_gaps(original):
        return  # Only the files themselves could say where the piece lies.
    others = SUGGESTION_COLUMNS.removeprefix("start_s, end_s, ")
    store.db.execute(
        f"""
        INSERT OR IGNORE INTO suggestions (recording_id, {SUGGESTION_COLUMNS})
        SELECT :original, :offset_s + :scale * start_s, :offset_s + :scale * min(end_s, :length_s),
               {others}
        FROM suggestions WHERE recording_id = :piece
        """,
        {
            "original": original.id,
            "piece": piece.id,
            "offset_s": offset_s * original.time_expansion,
            "scale": original.time_expansion / piece.time_expansion,
            "length_s": piece.stored_duration_s,
        },
    )


def has_no_gaps(recording: Recorded | RecordingRow) -> bool:
    """Tell whether a file holds all its time, as a triggered AudioMoth file does not."""
    slowed_s = (recording.duration_s or 0) * recording.time_expansion
    return math.isclose(slowed_s, recording.stored_duration_s or 0, abs_tol=0.01)


def count_events_reached(store: Store, digest: str) -> int:
    query = """
        SELECT count(DISTINCT event_id) FROM event_suggestions
        WHERE imported_from = ? AND is_current
    """
    return int(store.db.execute(query, [digest]).fetchone()[0])


def save_import(
    store: Store, digest: str, path: str, program: str, verdict_ids: Sequence[int] = ()
) -> None:
    """Record that a table was imported, and which verdicts it gave."""
    with store.transaction():
        store.db.execute(
            """
            INSERT INTO imports VALUES (:digest, :file, :path, :program, :now, 0)
            ON CONFLICT DO UPDATE SET file = :file, path = :path,
                imported_at = max(:now, imported_at + 0.001, undone_at + 0.001)
            """,
            {
                "digest": digest,
                "file": PurePath(path).name,
                "path": path,
                "program": program,
                "now": time.time(),
            },
        )
        store.db.executemany(
            "UPDATE verdicts SET imported_from = ? WHERE id = ?",
            [(digest, each) for each in verdict_ids],
        )


def standing_imports(store: Store) -> list[Import]:
    """List the imports that were not taken back, the newest first."""
    query = """
        SELECT digest, file, path, program, imported_at, coalesce(s.count, 0), coalesce(v.count, 0)
        FROM imports
        LEFT JOIN (SELECT imported_from, count(*) AS count FROM suggestions GROUP BY 1) AS s
            ON s.imported_from = digest
        LEFT JOIN (
            SELECT imported_from, count(*) AS count FROM verdicts WHERE NOT undone GROUP BY 1
        ) AS v ON v.imported_from = digest
        WHERE imported_at > undone_at ORDER BY imported_at DESC
    """
    return list(store.records(Import, query))


def was_imported(store: Store, digest: str) -> bool:
    """Tell whether a table was ever imported, even if that was taken back."""
    return bool(store.db.execute("SELECT 1 FROM imports WHERE digest = ?", [digest]).fetchone())


def withdraw_import(store: Store, digest: str) -> list[int]:
    """Hide an import's suggestions. Return the ids of its verdicts, for the caller to undo."""
    with store.transaction():
        store.db.execute(
            "UPDATE imports SET undone_at = max(?, imported_at) WHERE digest = ?",
            [time.time(), digest],
        )
        query = "SELECT id FROM verdicts WHERE imported_from = ? AND NOT undone"
        return [each for (each,) in store.db.execute(query, [digest])]
