"""Whether two files are one recording. The whole rule is here.

`recorders.identity` gives each file a fingerprint. Then:

1. Files with one fingerprint are one recording if one's sound is the other's, or its beginning. If
   they differ later on they are two, and the second's fingerprint gets a variant: -2, -3...
2. If the earlier file is no longer there to compare, it is taken to have become the new one.
3. A file with no sound and no recorder is known by its place alone. A second such file in one run,
   or at another site, is another recording.
4. Of the copies of a recording the longest counts, then the largest, then the first found. The
   others are duplicates, and so is a copy with less sound than an earlier run analysed.
5. A copy that has lost its metadata is a duplicate of the file that has them.
6. A file that was first seen while it was being written keeps the results that it got then.
7. What a program cut or converted from a file is a duplicate of that file, which
   `recorders.pieces` finds by recorder, time and sound.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edge_classify.audio.file import sound_agrees
from edge_classify.audio.layout import BadAudio
from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.header import read_header
from edge_classify.recorders.identity import Identity, identify
from edge_classify.recorders.pieces import find_pieces
from edge_classify.store import recordings as stored
from edge_classify.store.analyses import analyses_of, current_analysis
from edge_classify.store.connection import Store
from edge_classify.store.deployments import placement_of
from edge_classify.store.recordings import RunFiles, SeenFile
from edge_classify.store.records import OtherFile, Recorded, Role
from edge_classify.store.selection import find_recording_row
from edge_classify.store.verdict_matching import holds_more_than

VARIANT_NOTE = "It begins as another file does, and then differs. Both are counted."
_SAME_LENGTH_WITHIN_S = 0.1


@dataclass(frozen=True, slots=True)
class Duplicates:
    store: Store
    site: str | None
    files: RunFiles

    def enter(self, found: Found, identity: Identity) -> str | None:
        """Add a file to the run. Return its fingerprint's variant, or None for a duplicate."""
        listed = self._listed_copy(found, identity)
        if (
            listed
            and listed.role == Role.PIECE
            and current_analysis(self.store, listed.recording_id)
        ):
            [original] = stored.recordings_with_ids(self.store, [listed.recording_id]).values()
            self.files.add(found, identity, original.fingerprint)
            self.files.mark_as_copy(found, original.fingerprint, Role.PIECE, listed.reason)
            return None
        variant = self._variant(found, identity)
        self.files.add(found, identity, identity.fingerprint + variant)
        if self.files.mark_if_lesser_copy(found):
            return None
        if not variant and self._mark_if_without_metadata(found, identity):
            return None
        self._adopt_unfinished(found, identity, identity.fingerprint + variant)
        return variant

    def mark_if_lesser_copy(self, found: Found, fingerprint: str, frames: int | None) -> bool:
        """Rule 4 again, now that the file has been read and more files have been found."""
        if self.files.mark_if_lesser_copy(found):
            return True
        known = stored.find_recording(self.store, fingerprint)
        if known is None or frames is None:
            return False
        if any(frames < analysis.frames for analysis in analyses_of(self.store, known.id)):
            self.files.mark_as_copy(
                found, fingerprint, Role.COPY, f"A shorter copy of {known.path}."
            )
            return True
        return False

    def finish(self) -> None:
        """Mark the duplicates that were found before their originals, and store the list."""
        for found in self.files.like_originals_without_metadata():
            self._mark_if_without_metadata(found, identify(found))
        self.files.mark_lesser_copies()
        remove_pieces(self.store, self.files)
        self.files.save_copies()

    def _variant(self, found: Found, identity: Identity) -> str:
        others = self.files.sharing(identity.fingerprint)
        path = printable(str(found.path))
        others.sort(
            key=lambda other: (
                other.path != path,
                not is_untouched(other, identity),
                other.file != found.place,
            )
        )
        in_this_run = {other.fingerprint for other in others if other.in_this_run}
        if identity.by_place:
            same = self._same_by_place(identity, others, in_this_run)
        else:
            same = self._same_by_sound(found, identity, others, in_this_run)
        if same:
            return same.removeprefix(identity.fingerprint)
        taken = {other.fingerprint.removeprefix(identity.fingerprint) for other in others}
        variants = ("", *(f"-{number}" for number in range(2, len(taken) + 2)))
        return next(variant for variant in variants if variant not in taken)

    def _same_by_sound(
        self, found: Found, identity: Identity, others: list[SeenFile], in_this_run: set[str]
    ) -> str | None:
        """Rules 1 and 2."""
        gone = None
        for other in others:
            if other.path == printable(str(found.path)):
                return other.fingerprint
            if other.in_this_run or other.fingerprint not in in_this_run:
                agrees = self._agrees(found, identity, other)
                if agrees:
                    return other.fingerprint
                if agrees is None:
                    gone = gone or other.fingerprint
        return gone

    def _same_by_place(
        self, identity: Identity, others: list[SeenFile], in_this_run: set[str]
    ) -> str | None:
        """Rule 3."""
        for other in others:
            same_site = self.site in (None, other.site) or is_untouched(other, identity)
            if same_site and other.fingerprint not in in_this_run:
                return other.fingerprint
        return None

    def _mark_if_without_metadata(self, found: Found, identity: Identity) -> bool:
        """Rule 5."""
        for original in stored.originals_with_metadata(
            self.store, identity.fingerprint, identity.length_s
        ):
            seen = SeenFile(
                original.fingerprint,
                original.path or "",
                original.file,
                original.size_bytes,
                original.modified_at,
            )
            if self._agrees(found, identity, seen) is not False:
                stored.change_fingerprint(self.store, identity.fingerprint, original.fingerprint)
                reason = (
                    f"A copy of {original.file} without its metadata. "
                    "To analyse the copy itself, read it into another results folder."
                )
                self.files.mark_as_copy(found, original.fingerprint, Role.NO_METADATA, reason)
                return True
        return False

    def _adopt_unfinished(self, found: Found, identity: Identity, as_fingerprint: str) -> None:
        """Rule 6."""
        for fingerprint in identity.earlier_fingerprints:
            earlier = stored.find_recording(self.store, fingerprint)
            if earlier is None or self.files.has_original(fingerprint):
                continue
            if (earlier.stored_duration_s or 0) > (identity.length_s or 0):
                continue
            # An empty file is known only by its place, which another card's file may share.
            elsewhere = earlier.path != printable(str(found.path))
            other_site = self.site not in (None, placement_of(self.store, earlier.id).site)
            another_card = other_site or (elsewhere and os.path.lexists(earlier.path or ""))
            if fingerprint == identity.bare or not another_card:
                stored.change_fingerprint(self.store, fingerprint, as_fingerprint)

    def _listed_copy(self, found: Found, identity: Identity) -> OtherFile | None:
        path = printable(str(found.path))
        return stored.listed_copy(self.store, path, identity.size_bytes, identity.modified_at)

    def _agrees(self, found: Found, identity: Identity, other: SeenFile) -> bool | None:
        """Compare two files' sound, unless the answer is known. None means the other has gone."""
        if not other.in_this_run and is_untouched(other, identity):
            return True
        if listed := self._listed_copy(found, identity):
            original = stored.find_recording(self.store, other.fingerprint)
            if original and original.id == listed.recording_id:
                return True
        with suppress(OSError, BadAudio):
            path = Path(other.path)
            there = identify(Found.named(path))
            ours, theirs = read_header(found.path).layout, read_header(path).layout
            if ours and theirs and identity.fingerprint in (there.fingerprint, there.bare):
                return sound_agrees(ours, theirs)
        return None


def remove_pieces(store: Store, files: RunFiles | None = None) -> None:
    """Apply rule 7 to all the results, as a piece and its original may come in different runs.

    A piece stays if it holds more than its original does here: a find of a person's that the
    original lacks, or the events that `merge --label` left out of the original.
    """
    for found in list(find_pieces(stored.timed_recordings(store))):
        piece, original = (stored.find_recording(store, each.fingerprint) for each in found[:2])
        if piece is None or original is None or find_recording_row(store, original.id).is_extract:
            continue
        if holds_more_than(store, piece.id, original.id, found.offset_s):
            continue
        is_whole = found.original.duration_s - found.file.duration_s < _SAME_LENGTH_WITHIN_S
        how = "Converted" if is_whole and not piece.is_piece else "Expanded or split"
        reason = f"{how} from {original.file}."
        with store.transaction():
            stored.list_as_piece(store, piece, original, found.offset_s, reason)
            if original.fingerprint.startswith(f"{piece.fingerprint}-"):  # It began as the piece.
                without_note = original.reason.replace(VARIANT_NOTE, "").strip()
                stored.save_recording(store, replace(original, reason=without_note))
        if files:
            files.mark_all_as_pieces(piece.fingerprint, original.fingerprint, reason)


def is_untouched(seen: SeenFile | Recorded, identity: Identity) -> bool:
    return (seen.size_bytes, seen.modified_at) == (identity.size_bytes, identity.modified_at)
