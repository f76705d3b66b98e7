"""Joining another results folder to this one: the union of what was recorded, said and decided.

Where both hold a row that can change, a rule that ignores which side is which chooses one. So a
merge can be repeated, and gives the same results in either direction. The caller places afterwards.

A merge of some labels only first cuts its snapshot of the source down to an extract (extracts.py).
"""

import os
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from shutil import rmtree
from typing import Any

from edge_classify.names import name_key
from edge_classify.sound.event_sound import clip_path
from edge_classify.store import clips
from edge_classify.store.connection import DATABASE_NAME, Store
from edge_classify.store.database import (
    connect_without_upgrading,
    existing_database,
    explained_faults,
)
from edge_classify.store.deployments import KEEP_STRONGER_ASSIGNMENT, placements_of, save_placements
from edge_classify.store.extracts import Extract, cut_down
from edge_classify.store.labels import respell
from edge_classify.store.migration import bring_up_to_date
from edge_classify.store.recordings import COPY_ROLES, RECORDING_COLUMNS
from edge_classify.store.records import ADDED_BY_PERSON, SOURCES_OF_SOUND, Placement
from edge_classify.store.sheet_merging import joining_sheets
from edge_classify.store.suggestions import SUGGESTION_COLUMNS
from edge_classify.store.survey_settings import (
    DEFAULT_LEAST_EFFORT_S,
    save_daytime,
    save_least_effort_s,
)
from edge_classify.store.verdict_matching import rematch

SNAPSHOT_FOLDER = ".merging"
_VERDICT = """
    fingerprint, time_expansion, channel, offset_s, duration_s, low_hz, high_hz, label, kind, name,
    reviewer, note, judged_at, missed_by, undone, imported_from
"""
_DEPLOYMENT = """
    digest, origin, site, folder, recorder, start_time, end_time, latitude, longitude, timezone,
    clock_offset_s, line, guessed_from, grid_reference, details, given_at, withdrawn_at
"""
_EVENT = """
    channel, offset_s, duration_s, stored_offset_s, stored_duration_s, label, score, faint,
    low_hz, high_hz, calls, peak_hz, public_id
"""
_RECORDING = ", ".join([*RECORDING_COLUMNS, "updated_at"])
_FILE = "file, path, size_bytes, modified_at, problem, reason, found_at"
_COVERAGE = "frames, checksum, analysed_s, deaf_s, deafness, is_extract"
_THEIR_COVERAGE = f":{_COVERAGE.replace(', ', ', :')}"

_COPY_SURVEY = [
    """
    INSERT INTO main.imports SELECT * FROM other.imports WHERE TRUE ON CONFLICT DO UPDATE
    SET file = iif(excluded.imported_at > imported_at, excluded.file, file),
        path = iif(excluded.imported_at > imported_at, excluded.path, path),
        imported_at = max(imported_at, excluded.imported_at),
        undone_at = max(undone_at, excluded.undone_at)
    WHERE excluded.imported_at > imported_at OR excluded.undone_at > undone_at
    """,
    """
    INSERT OR REPLACE INTO main.library SELECT * FROM other.library AS theirs
    WHERE NOT EXISTS (
        SELECT 1 FROM main.library WHERE model = theirs.model AND decided_at >= theirs.decided_at
    )
    """,
    """
    INSERT OR IGNORE INTO main.methods (model, thresholds, lowest_scores)
    SELECT model, thresholds, lowest_scores FROM other.methods
    """,
    """
    INSERT INTO main.naming_models (name, species, label_groups, first_used_at)
    SELECT name, species, label_groups, first_used_at FROM other.naming_models WHERE TRUE
    ON CONFLICT DO UPDATE SET first_used_at = excluded.first_used_at
    WHERE excluded.first_used_at < first_used_at
    """,
    f"""
    INSERT INTO main.deployments ({_DEPLOYMENT}) SELECT {_DEPLOYMENT} FROM other.deployments
    WHERE TRUE ON CONFLICT DO UPDATE SET
        grid_reference = iif(excluded.given_at > given_at, excluded.grid_reference, grid_reference),
        details = iif(excluded.given_at > given_at, excluded.details, details),
        given_at = max(given_at, excluded.given_at),
        withdrawn_at = max(withdrawn_at, excluded.withdrawn_at)
    WHERE excluded.given_at > given_at OR excluded.withdrawn_at > withdrawn_at
    """,
    """
    INSERT OR REPLACE INTO main.thresholds SELECT * FROM other.thresholds AS theirs
    WHERE NOT EXISTS (
        SELECT 1 FROM main.thresholds WHERE label = theirs.label AND decided_at >= theirs.decided_at
    )
    """,
    """
    INSERT INTO main.survey_settings SELECT * FROM other.survey_settings
    WHERE name NOT IN ('least_effort_s', 'daytime')
    ON CONFLICT DO UPDATE SET (value, decided_at) = (excluded.value, excluded.decided_at)
    WHERE (excluded.decided_at, quote(excluded.value)) > (decided_at, quote(value))
    """,
    # What either side undid stays undone.
    f"""
    INSERT INTO main.verdicts ({_VERDICT}) SELECT {_VERDICT} FROM other.verdicts WHERE TRUE
    ON CONFLICT DO UPDATE SET undone = 1 WHERE excluded.undone AND NOT undone
    """,
]
_VERDICTS_SINCE = """
    SELECT count(*) FROM main.verdicts WHERE id > ? AND kind != 'note' AND NOT undone
"""
_COPY_SUGGESTIONS = f"""
    INSERT OR IGNORE INTO main.suggestions (recording_id, {SUGGESTION_COLUMNS})
    SELECT :ours, {SUGGESTION_COLUMNS} FROM other.suggestions WHERE recording_id = :theirs
"""
_COPY_ASSIGNMENTS = f"""
    INSERT INTO main.assignments
    SELECT :ours, our_deployment.id, weight, decided_at, clock_time FROM other.assignments
    JOIN other.deployments AS their_deployment ON their_deployment.id = deployment_id
    JOIN main.deployments AS our_deployment USING (digest)
    WHERE recording_id = :theirs {KEEP_STRONGER_ASSIGNMENT}
"""
# A duplicate is listed once for each place on a card, wherever that card was mounted.
_COPY_OTHER_FILES = f"""
    INSERT OR IGNORE INTO main.files (recording_id, role, {_FILE})
    SELECT :ours, iif(role = 'original', 'earlier path', role), {_FILE} FROM other.files AS theirs
    WHERE recording_id = :theirs AND path IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM main.files AS ours WHERE recording_id = :ours AND (
            ours.role = 'original' AND theirs.role = 'original' AND ours.path = theirs.path
            OR ours.role IN ({COPY_ROLES}) AND theirs.role IN ({COPY_ROLES})
               AND ours.file = theirs.file
        )
    )
"""
_THEIR_ANALYSES = """
    SELECT a.*, model, thresholds, our_method.id AS our_method_id, our_namer.id AS our_namer_id,
           (SELECT total(duration_s) FROM other.events WHERE analysis_id = a.id) AS events_s
    FROM other.analyses AS a
    JOIN other.methods AS their_method ON their_method.id = method_id
    JOIN main.methods AS our_method USING (model, thresholds, lowest_scores)
    LEFT JOIN other.naming_models AS their_namer ON their_namer.id = naming_model_id
    LEFT JOIN main.naming_models AS our_namer USING (name)
    WHERE recording_id = ?
"""
_OUR_ANALYSIS = """
    SELECT a.*, (SELECT total(duration_s) FROM main.events WHERE analysis_id = a.id) AS events_s
    FROM main.analyses AS a JOIN main.methods ON methods.id = method_id
    WHERE (recording_id, model, thresholds, time_expansion) = (?, ?, ?, ?)
"""
# Each event of one of their analyses, with the same event in ours.
_TWINS = """
    WITH twins AS (
        SELECT ours.id, theirs.id AS their_id FROM other.events AS theirs
        JOIN main.events AS ours USING (offset_s, channel, label, duration_s)
        WHERE theirs.analysis_id = :theirs AND ours.analysis_id = :ours
    )
"""
_COPY_FEATURES_AND_NAMINGS = [
    f"""
    {_TWINS} INSERT INTO main.event_features
    SELECT id, network_id, features, shape
    FROM twins JOIN other.event_features ON event_id = their_id
    WHERE TRUE ON CONFLICT DO UPDATE SET shape = excluded.shape
    WHERE shape IS NULL AND excluded.shape IS NOT NULL
    """,
    f"""
    {_TWINS} INSERT OR IGNORE INTO main.namings
    SELECT twins.id, our_namer.id, namings.species, false_alarm, score
    FROM twins JOIN other.namings ON event_id = their_id
    JOIN other.naming_models AS their_namer ON their_namer.id = naming_model_id
    JOIN main.naming_models AS our_namer USING (name)
    """,
]
_LACKS_A_CLIP = """
    twins.id NOT IN (SELECT event_id FROM main.clips)
    AND twins.id NOT IN (SELECT event_id FROM main.shared_clips)
"""
_CLIPS_THAT_WE_LACK = f"""
    {_TWINS} SELECT id, theirs.*,
        NOT (SELECT is_current FROM main.analyses WHERE id = :ours) AS outdated,
        id IN (SELECT event_id FROM main.event_verdicts) OR EXISTS (
            SELECT 1 FROM other.shared_clips JOIN other.event_verdicts USING (event_id)
            WHERE owner_id = their_id
        ) AS reviewed
    FROM twins JOIN other.clips AS theirs ON theirs.event_id = their_id
    WHERE (:replaced OR {_LACKS_A_CLIP})
      AND NOT EXISTS (SELECT 1 FROM main.clips WHERE file = theirs.file)
"""
_SHARES_THAT_WE_LACK = f"""
    {_TWINS} SELECT twins.id, ours.event_id FROM twins
    LEFT JOIN other.shared_clips AS shared ON shared.event_id = their_id
    JOIN other.clips AS theirs ON theirs.event_id = coalesce(shared.owner_id, their_id)
    JOIN main.clips AS ours USING (file, size_bytes)
    WHERE {_LACKS_A_CLIP}
"""
# The ids of one analysis, "ours" and "theirs", and whether theirs has "replaced" ours.
_Pair = dict[str, int]


@dataclass(slots=True)
class Merged:
    recordings: int = 0
    new_ids: set[int] = field(default_factory=set)
    """The recordings that only the source held, without its gaps."""
    placed_otherwise: set[int] = field(default_factory=set)
    """The recordings that the source has at another site, zone or position."""
    new_verdicts: int = 0
    """The verdicts that only the source held, without notes and those that were undone."""
    sites_edited: set[str] = field(default_factory=set)
    """The sites for which the two sheets held two versions of a row."""
    is_stricter: bool = False
    """A zero now needs more than it did on one of the sides."""
    clips_copied: int = 0
    clips_missing: int = 0
    clips_over_cap: int = 0
    extract: Extract = field(default_factory=Extract)
    """It is empty unless labels were asked for."""


def merge(store: Store, source: Path, cap: int, labels: Sequence[str] = ()) -> Merged:
    """Merge the source or, with `labels`, only their events and the recordings that hold them.

    Each recording is committed by itself, so a merge that is cut short is finished by the next.
    """
    with _attached_as_other(store, source, labels) as extract:
        merged, analyses = Merged(extract=extract), []
        with store.transaction():
            (last_id,) = store.db.execute("SELECT max(id) FROM main.verdicts").fetchone()
            with joining_sheets(store) as merged.sites_edited:
                for statement in _COPY_SURVEY:
                    store.db.execute(statement)
            (merged.new_verdicts,) = store.db.execute(_VERDICTS_SINCE, [last_id or 0]).fetchone()
            merged.is_stricter = _merge_needs_of_a_zero(store)
            respell(store)
        their_ids = store.db.execute("SELECT id FROM other.recordings ORDER BY id").fetchall()
        for (their_id,) in their_ids:
            with store.transaction():
                analyses += _merge_recording(store, their_id, merged)
        # The best of the source's clips get the room that is free. No stored clip gives way.
        claims = [
            _claim(row) for ids in analyses for row in store.db.execute(_CLIPS_THAT_WE_LACK, ids)
        ]
        left_behind = clips.beyond_free_room(store, cap, claims)
        for ids in analyses:
            _copy_clips(store, source, ids, left_behind, merged)
    return merged


@contextmanager
def _attached_as_other(store: Store, source: Path, labels: Sequence[str]) -> Iterator[Extract]:
    """Attach a snapshot, as the source may be in use, read-only, or of an older format."""
    path = existing_database(source)
    snapshot = store.folder / SNAPSHOT_FOLDER
    rmtree(snapshot, ignore_errors=True)
    snapshot.mkdir()
    try:
        with (
            explained_faults(path),
            closing(connect_without_upgrading(path)) as original,
            closing(sqlite3.connect(snapshot / DATABASE_NAME, isolation_level=None)) as copy,
        ):
            original.backup(copy)
            bring_up_to_date(copy, path)
            extract = cut_down(Store(snapshot, copy), labels) if labels else Extract()
        store.db.execute("ATTACH ? AS other", [os.fsencode(snapshot / DATABASE_NAME)])
        yield extract
        store.db.execute("DETACH other")
    finally:
        rmtree(snapshot, ignore_errors=True)


def _merge_needs_of_a_zero(store: Store) -> bool:
    """Let a zero need what the stricter side asks. Return whether the other side asked less."""
    efforts_s, daytimes = (_asked(store, name) for name in ("least_effort_s", "daytime"))

    def in_force_s(seconds: float | None) -> float:
        return DEFAULT_LEAST_EFFORT_S if seconds is None else seconds

    if efforts_s:
        save_least_effort_s(store, max(efforts_s, key=in_force_s))
    if daytimes:
        save_daytime(store, all(daytimes))
    return len(set(map(in_force_s, efforts_s))) > 1 or len(set(map(bool, daytimes))) > 1


def _asked(store: Store, setting: str) -> list[Any]:
    """Return each side's value of a setting, where None is the default.

    A default that nobody chose speaks only for recordings that the other side lacks. So an older
    copy of a survey takes no zeros away, and a lax folder gives none to another's recordings.
    """
    query = """
        SELECT (SELECT value FROM {0}.survey_settings WHERE name = ?1)
        WHERE EXISTS (SELECT 1 FROM {0}.survey_settings WHERE name = ?1)
              AND EXISTS (SELECT 1 FROM {0}.recordings)
           OR EXISTS (
               SELECT 1 FROM {0}.recordings
               WHERE fingerprint NOT IN (SELECT fingerprint FROM {1}.recordings)
           )
    """
    sides = query.format("main", "other"), query.format("other", "main")
    return [value for side in sides for (value,) in store.db.execute(side, [setting])]


def _merge_recording(store: Store, their_id: int, merged: Merged) -> list[_Pair]:
    """Merge one recording with all that hangs on it. Return the ids of its analyses."""
    db = store.db
    theirs = _recording(store, "other", "id", their_id)
    ours = _recording(store, "main", "fingerprint", theirs["fingerprint"])
    # Keep the copy with more audio analysed. On a tie, keep the newer.
    they_win = ours is None or _standing(theirs) > _standing(ours)
    our_id = _take_their_recording(store, their_id) if they_win else ours["id"]
    ids = {"ours": our_id, "theirs": their_id}
    db.execute(_COPY_OTHER_FILES, ids)
    db.execute(_COPY_ASSIGNMENTS, ids)
    db.execute(_COPY_SUGGESTIONS, ids)

    is_counted = theirs["source"] in SOURCES_OF_SOUND
    their_placement = placements_of(store, [their_id], "other")[their_id]
    merged.recordings += is_counted
    if ours is None:
        save_placements(store, [(our_id, their_placement)])
        merged.new_ids.update([our_id] * is_counted)
    elif is_counted and _contradict(placements_of(store, [our_id])[our_id], their_placement):
        merged.placed_otherwise.add(our_id)

    if they_win:
        db.execute("UPDATE main.analyses SET is_current = 0 WHERE recording_id = ?", [our_id])
    analyses = [
        _merge_analysis(store, our_id, each, they_win)
        for each in db.execute(_THEIR_ANALYSES, [their_id]).fetchall()
    ]
    query = "SELECT id FROM main.analyses WHERE recording_id = ?"
    clips.rank_clips(store, [each for (each,) in db.execute(query, [our_id])])
    rematch(store, [our_id])
    return analyses


def _recording(store: Store, schema: str, key: str, value: object) -> sqlite3.Row:
    row: sqlite3.Row = store.db.execute(
        "SELECT r.id, fingerprint, source, updated_at, is_current, is_extract, frames"
        f" FROM {schema}.recordings AS r"
        f" LEFT JOIN {schema}.analyses ON recording_id = r.id AND is_current WHERE r.{key} = ?",
        [value],
    ).fetchone()
    return row


def _standing(recording: sqlite3.Row) -> tuple[object, ...]:
    return _extent(recording) if recording["is_current"] else (), recording["updated_at"]


def _extent(analysis: sqlite3.Row) -> tuple[bool, int]:
    """Rank an analysis by how much it covers. Any whole one outranks an extract."""
    return not analysis["is_extract"], analysis["frames"]


def _take_their_recording(store: Store, their_id: int) -> int:
    """Store their row and their original file. A different path of ours becomes an earlier one."""
    [(our_id,)] = store.db.execute(
        f"INSERT INTO main.recordings ({_RECORDING}) SELECT {_RECORDING} FROM other.recordings"
        f" WHERE id = ?1 ON CONFLICT DO UPDATE SET ({_RECORDING}) ="
        f" (SELECT {_RECORDING} FROM other.recordings WHERE id = ?1) RETURNING id",
        [their_id],
    ).fetchall()
    ids = {"ours": our_id, "theirs": their_id}
    original = "FROM other.files WHERE recording_id = :theirs AND role = 'original'"
    store.db.execute(
        "UPDATE OR IGNORE main.files SET role = 'earlier path'"
        f" WHERE recording_id = :ours AND role = 'original' AND path != (SELECT path {original})",
        ids,
    )
    store.db.execute(
        f"INSERT OR REPLACE INTO main.files (recording_id, role, {_FILE})"
        f" SELECT :ours, role, {_FILE} {original}",
        ids,
    )
    return int(our_id)


def _contradict(ours: Placement, theirs: Placement) -> bool:
    both_stated = ours.site_stated and theirs.site_stated
    pairs = (ours.timezone, theirs.timezone), (ours.position, theirs.position)
    return (both_stated and name_key(ours.site) != name_key(theirs.site)) or any(
        None not in pair and pair[0] != pair[1] for pair in pairs
    )


def _merge_analysis(store: Store, recording_id: int, theirs: sqlite3.Row, they_win: bool) -> _Pair:
    db = store.db
    key = [recording_id, theirs["model"], theirs["thresholds"], theirs["time_expansion"]]
    ours = db.execute(_OUR_ANALYSIS, key).fetchone()
    they_are_part, we_are_part = (row and row["is_extract"] for row in (theirs, ours))
    is_union = theirs["model"] == ADDED_BY_PERSON or (they_are_part and we_are_part)
    takes_theirs = ours is None or (not is_union and _gives_way(ours, theirs, they_win))
    values = dict(theirs) | {"recording": recording_id, "ours": ours and ours["id"]}
    if takes_theirs:
        [(values["ours"],)] = db.execute(
            f"""
            INSERT INTO main.analyses (id, recording_id, method_id, time_expansion, {_COVERAGE})
            VALUES (:ours, :recording, :our_method_id, :time_expansion,
                    {_THEIR_COVERAGE})
            ON CONFLICT (id) DO UPDATE
            SET (method_id, {_COVERAGE}) = (:our_method_id, {_THEIR_COVERAGE})
            RETURNING id
            """,
            values,
        ).fetchall()
    ids = {"ours": values["ours"], "theirs": theirs["id"], "replaced": bool(takes_theirs and ours)}
    if ids["replaced"]:  # Events that both sides have stay, and keep their clips until theirs come.
        db.execute(
            f"{_TWINS} DELETE FROM main.events WHERE analysis_id = :ours"
            " AND id NOT IN (SELECT id FROM twins)",
            ids,
        )
    if takes_theirs or is_union:
        db.execute(
            f"{_TWINS} INSERT INTO main.events (analysis_id, {_EVENT}) SELECT :ours, {_EVENT}"
            " FROM other.events WHERE analysis_id = :theirs"
            " AND id NOT IN (SELECT their_id FROM twins)",
            ids,
        )
    for statement in _COPY_FEATURES_AND_NAMINGS:
        db.execute(statement, ids)
    # A model that named only an extract has no names for the events that were left out of it.
    if ours is None or (we_are_part, theirs["named_at"]) > (they_are_part, ours["named_at"]):
        db.execute(
            "UPDATE main.analyses SET (naming_model_id, named_at) = (:our_namer_id, :named_at)"
            " WHERE id = :ours",
            values,
        )
    if they_win and theirs["is_current"]:
        db.execute("UPDATE main.analyses SET is_current = 1 WHERE id = :ours", ids)
    return ids


def _gives_way(ours: sqlite3.Row, theirs: sqlite3.Row, they_win: bool) -> bool:
    """Test whether their analysis is of more sound than ours, or of a later edit of it.

    A station's last event may also have grown after its stretch had ended.
    """
    if _extent(ours) != _extent(theirs):
        return _extent(ours) < _extent(theirs)
    if ours["checksum"] != theirs["checksum"]:
        return they_win
    return bool(round(ours["events_s"], 6) < round(theirs["events_s"], 6))


def _claim(row: sqlite3.Row) -> clips.Claim:
    columns = ("file", "label", "score", "size_bytes", "outdated", "reviewed")
    return clips.Claim(*(row[column] for column in columns))


def _copy_clips(
    store: Store, source: Path, ids: _Pair, left_behind: set[str], merged: Merged
) -> None:
    lacking = store.db.execute(_CLIPS_THAT_WE_LACK, ids).fetchall()
    rows = [row for row in lacking if row["file"] not in left_behind]
    written, missing, no_cap = {}, 0, sys.maxsize
    with clips.writing_clips(store, "file", [_claim(row) for row in rows], no_cap):
        for row in rows:
            try:
                wav = clip_path(source, row["file"]).read_bytes()
            except FileNotFoundError:
                missing += 1
            else:
                with clips.unless_disk_is_full():
                    written[row["id"]] = clips.write_clip(store, _claim(row), row["offset_s"], wav)
        with store.transaction():
            for table in ("clips", "shared_clips"):
                store.db.executemany(f"DELETE FROM main.{table} WHERE event_id = ?", zip(written))
            clips.attach_clips(store, written, no_cap)
            clips.share_clips(store, store.db.execute(_SHARES_THAT_WE_LACK, ids).fetchall())
            clips.rank_clips(store, [ids["ours"]] if written else [])
    merged.clips_copied += len(written)
    merged.clips_missing += missing
    merged.clips_over_cap += len(lacking) - len(written) - missing
