"""Deciding whether a file needs any work, as a rule from its first few kilobytes."""

import os
import sqlite3
from dataclasses import dataclass

from edge_classify.batch.analysis import Task
from edge_classify.batch.description import placed, stand_in_site, stored_survey, survey_for
from edge_classify.batch.kin import Kin, is_untouched
from edge_classify.batch.ledger import UNREADABLE, Ledger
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
    kin: Kin

    def task_for(self, found: Found, identity: Identity) -> Task | None:
        """Enters the file in the ledger, and settles it there if there is nothing to do."""
        variant = self.kin.variant(found, identity)
        fingerprint = identity.fingerprint + variant
        self.ledger.enter(found, identity, variant)
        if self.ledger.settle_if_outdone(found):
            return None
        if not variant and self.kin.settle_if_bare(found, identity):
            return None
        self._adopt_unfinished(found, identity, fingerprint)
        stored = find_recording(self.store, fingerprint)
        survey = survey_for(self.settings, stored)
        if stored is None:
            self._forget_unreadable(found, identity)
            return Task(found, survey, variant)

        analyses = self._analyses_by_this_model(stored)
        trusted = [each for each in analyses if _still_holds(each, stored, identity)]
        if trusted and survey == stored_survey(stored):
            row = placed(recording_row(stored), found, self.settings.site, stored, identity)
            if row != recording_row(stored):
                save_recording(self.store, row)
            self.ledger.settle(found, ANALYSED)
            return None
        done = {
            (each["time_expansion"], each["frames"]): None if each in trusted else each["checksum"]
            for each in analyses
        }
        return Task(found, survey, variant, done)

    def _analyses_by_this_model(self, stored: sqlite3.Row) -> list[sqlite3.Row]:
        method = Method.of(self.model.id, self.model.info.thresholds)
        return self.store.db.execute(
            "SELECT * FROM analyses WHERE recording_id = ? AND model = ? AND thresholds = ?",
            [stored["id"], method.model, method.thresholds],
        ).fetchall()

    def _forget_unreadable(self, found: Found, identity: Identity) -> None:
        """The row of this very file, now reached from another folder or replaced by a good copy."""
        site = self.settings.site or stand_in_site(found.path, identity)
        for (fingerprint,) in self.store.db.execute(
            "SELECT fingerprint FROM recordings"
            " WHERE path = ? AND status = ? AND (file != ? OR (? AND site = ?))",
            [printable(str(found.path)), UNREADABLE, found.place, bool(identity.length_s), site],
        ).fetchall():
            forget_recording(self.store, fingerprint)

    def _adopt_unfinished(self, found: Found, identity: Identity, as_fingerprint: str) -> None:
        """Take over the row that this file got while it was still being written or copied."""
        for fingerprint in identity.earlier_fingerprints:
            earlier = find_recording(self.store, fingerprint)
            if earlier is None or self.ledger.has(fingerprint):
                continue
            if (earlier["stored_duration_s"] or 0) > (identity.length_s or 0):
                continue
            # An empty file is known only by its place, which another card's file may share.
            elsewhere = earlier["path"] != printable(str(found.path))
            other_site = self.settings.site not in (None, earlier["site"])
            another_card = other_site or (elsewhere and os.path.lexists(earlier["path"]))
            if fingerprint == identity.bare or not another_card:
                change_fingerprint(self.store, fingerprint, as_fingerprint)


def _still_holds(analysis: sqlite3.Row, stored: sqlite3.Row, identity: Identity) -> bool:
    """One that stopped at damage is tried again, as the file may now be a better copy."""
    if analysis["id"] != stored["analysis_id"] or not is_untouched(stored, identity):
        return False
    return bool(analysis["frames"] / stored["sample_rate"] > stored["duration_s"] - 0.001)
