"""Deciding whether a file needs any work, as a rule from its first few kilobytes."""

from dataclasses import dataclass, replace
from pathlib import Path

from edge_classify.batch.analysis import Task
from edge_classify.batch.duplicates import Duplicates, is_untouched
from edge_classify.config.settings import Settings
from edge_classify.detect.model import Model
from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.identity import Identity
from edge_classify.store.analyses import analyses_of
from edge_classify.store.connection import Store
from edge_classify.store.deployments import placement_of
from edge_classify.store.recordings import (
    RunFiles,
    find_recording,
    forget_recording,
    recordings_at,
    save_recording,
)
from edge_classify.store.records import AnalysisRow, FileStatus, Method, Recorded
from edge_classify.survey.folders import Folder
from edge_classify.survey.places import is_same_site


@dataclass(frozen=True, slots=True)
class Planner:
    store: Store
    settings: Settings
    model: Model
    files: RunFiles
    duplicates: Duplicates

    def task_for(self, found: Found, identity: Identity) -> Task | None:
        """Add a file to the run. Return None if there is nothing to do, and its status is known."""
        variant = self.duplicates.enter(found, identity)
        if variant is None:
            return None
        stored = find_recording(self.store, identity.fingerprint + variant)
        if stored is None:
            self._forget_unreadable(found, identity)
            return Task(found, self.settings.time_expansion, variant)

        expansion = self.settings.time_expansion or stored.given_expansion
        method = Method.using(self.model)
        analyses = [a for a in analyses_of(self.store, stored.id) if a.model == method.model]
        # A run that sets no thresholds is content with whichever this model had before.
        usable = [
            each
            for each in analyses
            if each.thresholds == method.thresholds or not self.settings.thresholds
        ]
        trusted = [each for each in usable if _still_holds(each, stored, identity)]
        if trusted and expansion == stored.given_expansion:
            if (moved := at_path(stored, found)) != stored:
                save_recording(self.store, moved)
            self.files.mark(found, FileStatus.ANALYSED)
            return None
        done = {
            (each.time_expansion, each.frames): None if each in trusted else each.checksum
            for each in analyses
            if each.thresholds == method.thresholds
        }
        return Task(found, expansion, variant, done)

    def _forget_unreadable(self, found: Found, identity: Identity) -> None:
        """Forget this very file, if it is now reached from another folder or has been repaired."""
        for each in recordings_at(self.store, printable(str(found.path))):
            if self.settings.site:
                same_card = is_same_site(placement_of(self.store, each.id).site, self.settings.site)
            else:
                same_card = each.source_name == (identity.card or folder_name(found.path))
            is_replaced = identity.length_s and same_card
            if each.problem is FileStatus.UNREADABLE and (each.file != found.place or is_replaced):
                forget_recording(self.store, each.fingerprint)


def at_path(stored: Recorded, found: Found) -> Recorded:
    """Note where a file now lies. Its place below the path given changes only if it has moved."""
    path = printable(str(found.path))
    return stored if path == stored.path else replace(stored, file=found.place, path=path)


def folder_name(path: Path) -> str:
    """Return the name of the folder that a person made, rather than a recorder or a program."""
    return "".join(Folder.of(path.name, printable(str(path))).named[-1:])


def _still_holds(analysis: AnalysisRow, stored: Recorded, identity: Identity) -> bool:
    """An analysis that stopped at damage is tried again, as the file may now be a better copy."""
    if not (analysis.is_current and is_untouched(stored, identity) and stored.sample_rate):
        return False
    return analysis.frames / stored.sample_rate > (stored.duration_s or 0) - 0.001
