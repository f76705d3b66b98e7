"""Deciding, from its first few kilobytes, whether a file needs any work."""

import os
import sqlite3
from dataclasses import dataclass

from edge_classify.batch.analysis import Task
from edge_classify.batch.description import placed, stored_survey, survey_for
from edge_classify.batch.ledger import DUPLICATE, UNREADABLE, Ledger
from edge_classify.config.settings import Settings
from edge_classify.detect.model import Model
from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.identity import Identity
from edge_classify.store.analyses import Method
from edge_classify.store.database import Store
from edge_classify.store.recordings import (
    ANALYSED,
    change_fingerprint,
    find_recording,
    forget_recording,
    recording_row,
    save_recording,
)


@dataclass(frozen=True, slots=True)
class Planner:
    store: Store
    settings: Settings
    model: Model
    ledger: Ledger

    def task_for(self, found: Found, identity: Identity) -> Task | None:
        """Enters the file in the ledger, and settles it there if there is nothing to do."""
        twin = self.ledger.largest_copy(identity.fingerprint)
        self.ledger.enter(found, identity.fingerprint, identity.size_bytes)
        if twin and twin["size_bytes"] >= identity.size_bytes:
            self.ledger.settle(found, DUPLICATE, f"The same recording as {twin['file']}.")
            return None
        self._adopt_unfinished(found, identity)
        stored = find_recording(self.store, identity.fingerprint)
        survey = survey_for(self.settings, stored)
        if stored is None:
            self._forget_other_places(found)
            return Task(found, survey)

        analyses = self._analyses_by_this_model(stored)
        if (
            stored["size_bytes"] == identity.size_bytes
            and survey == stored_survey(stored)
            and any(_is_current_and_whole(analysis, stored) for analysis in analyses)
        ):
            row = placed(recording_row(stored), found, self.settings.site, stored)
            if row != recording_row(stored):
                save_recording(self.store, row)
            self.ledger.settle(found, ANALYSED)
            return None
        done = frozenset((each["time_expansion"], each["frames"]) for each in analyses)
        return Task(found, survey, done)

    def _analyses_by_this_model(self, stored: sqlite3.Row) -> list[sqlite3.Row]:
        method = Method.of(self.model.id, self.model.info.thresholds)
        return self.store.db.execute(
            "SELECT * FROM analyses WHERE recording_id = ? AND model = ? AND thresholds = ?",
            [stored["id"], method.model, method.thresholds],
        ).fetchall()

    def _forget_other_places(self, found: Found) -> None:
        """An empty file gets a new identity if it is reached from a higher or lower folder."""
        query = "SELECT fingerprint FROM recordings WHERE path = ? AND status = ? AND file != ?"
        values = [printable(str(found.path)), UNREADABLE, found.place]
        for (fingerprint,) in self.store.db.execute(query, values).fetchall():
            forget_recording(self.store, fingerprint)

    def _adopt_unfinished(self, found: Found, identity: Identity) -> None:
        """Take over the row that this file got while it was still being written or copied."""
        for fingerprint in identity.earlier_fingerprints:
            earlier = find_recording(self.store, fingerprint)
            if earlier is None or earlier["size_bytes"] >= identity.size_bytes:
                continue
            # An empty file is known only by its place, which another card's file may share.
            elsewhere = earlier["path"] != printable(str(found.path))
            other_site = self.settings.site not in (None, earlier["site"])
            another_card = other_site or (elsewhere and os.path.lexists(earlier["path"]))
            if earlier["analysis_id"] or not another_card:
                change_fingerprint(self.store, fingerprint, identity.fingerprint)


def _is_current_and_whole(analysis: sqlite3.Row, stored: sqlite3.Row) -> bool:
    """One that stopped at damage is tried again, as the file may now be a better copy."""
    if analysis["id"] != stored["analysis_id"]:
        return False
    return bool(analysis["frames"] / stored["sample_rate"] > stored["duration_s"] - 0.001)
