"""Cutting a copy of the results down to the events of some labels, as for a second opinion.

An extract's analyses cover no sound, so their nights get no zero, and a batch analyses their files
again. In a merge they give way to the whole analyses.
"""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from edge_classify.store.connection import Store, among
from edge_classify.store.labels import known_labels, read_groups
from edge_classify.store.records import ADDED_BY_PERSON
from edge_classify.store.selection import Selection
from edge_classify.store.verdict_matching import verdict_histories

# These run on the snapshot, once the table `kept` lists the events of the extract.
_CUT_DOWN = [
    # A clip whose owner is left out passes to an event that shares it.
    """
    CREATE TEMP TABLE heirs AS SELECT owner_id AS old_id, min(event_id) AS new_id FROM shared_clips
    WHERE event_id IN kept AND owner_id NOT IN kept GROUP BY owner_id
    """,
    "UPDATE clips SET event_id = new_id FROM heirs WHERE event_id = old_id",
    "UPDATE shared_clips SET owner_id = new_id FROM heirs WHERE owner_id = old_id",
    "DELETE FROM shared_clips WHERE event_id = owner_id",
    """
    DELETE FROM recordings WHERE id NOT IN (
        SELECT recording_id FROM events JOIN analyses ON analyses.id = analysis_id
        WHERE events.id IN kept
    )
    """,
    "DELETE FROM events WHERE id NOT IN kept",
    "DELETE FROM analyses WHERE NOT is_current AND id NOT IN (SELECT analysis_id FROM events)",
    f"""
    UPDATE analyses SET (is_extract, frames, analysed_s, deaf_s, deafness) = (TRUE, 0, 0, 0, NULL)
    WHERE method_id IN (SELECT id FROM methods WHERE model != '{ADDED_BY_PERSON}')
    """,
]


class Extract(NamedTuple):
    events: int = 0
    without_clip: int = 0


def cut_down(snapshot: Store, labels: Sequence[str]) -> Extract:
    """Keep the events under these labels, with any that were set aside, and their verdicts."""
    db, groups = snapshot.db, read_groups(snapshot)
    db.row_factory = sqlite3.Row
    db.execute("PRAGMA foreign_keys = ON")
    names = [x for x in known_labels(snapshot) if any(groups.includes(y, x) for y in labels)]
    chosen = Selection(labels=(*labels, *names))
    with snapshot.housekeeping():
        db.execute("PRAGMA defer_foreign_keys = ON")
        db.execute("CREATE TEMP TABLE kept (id INTEGER PRIMARY KEY)")
        for condition, values in chosen.where(), replace(chosen, set_aside=True).where():
            db.execute(f"INSERT INTO kept SELECT id FROM event_states WHERE {condition}", values)
        query = "SELECT id, recording_id, clip FROM event_states WHERE id IN kept"
        kept = {row["id"]: row for row in db.execute(query)}
        # The verdict on an event that is left out would otherwise pass to its neighbour.
        verdict_ids = [
            verdict.id
            for recording_id in {row["recording_id"] for row in kept.values()}
            for event_id, history in verdict_histories(snapshot, recording_id).items()
            if event_id in kept
            for verdict in history
        ]
        db.execute(f"DELETE FROM verdicts WHERE id NOT {among()}", [json.dumps(verdict_ids)])
        for statement in _CUT_DOWN:
            db.execute(statement)
    return Extract(len(kept), sum(row["clip"] is None for row in kept.values()))
