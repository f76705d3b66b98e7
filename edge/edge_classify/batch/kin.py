"""Telling apart the files that have one fingerprint: copies, or different recordings."""

import os
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge_classify.audio.likeness import sound_agrees
from edge_classify.audio.limits import BadAudio
from edge_classify.batch.ledger import NOT_A_COPY, Ledger
from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.header import read_header
from edge_classify.recorders.identity import Identity, identify
from edge_classify.store.copies import is_known_copy
from edge_classify.store.database import Store
from edge_classify.store.recordings import change_fingerprint

_FAMILY = "fingerprint BETWEEN :fingerprint AND :fingerprint || '.'"
_KIN = f"""
    SELECT fingerprint, path, file, size_bytes, modified_at, site, FALSE AS in_this_run
    FROM recordings WHERE {_FAMILY} UNION ALL
    SELECT fingerprint, path, file, size_bytes, modified_at, NULL, TRUE
    FROM ledger WHERE {_FAMILY} AND {NOT_A_COPY}
"""
_BARE_COPIES_IN_THIS_RUN = f"""
    SELECT DISTINCT raw_path, ledger.file FROM ledger
    JOIN recordings ON bare_fingerprint = ledger.fingerprint
    WHERE ledger.{NOT_A_COPY}
"""


@dataclass(frozen=True, slots=True)
class Kin:
    store: Store
    site: str | None
    ledger: Ledger

    def variant(self, found: Found, identity: Identity) -> str:
        """What to add to the fingerprint: nothing, or "-2" and on for further recordings."""
        kin = self.store.db.execute(_KIN, {"fingerprint": identity.fingerprint}).fetchall()
        path = printable(str(found.path))
        kin.sort(
            key=lambda other: (
                other["path"] != path,
                not is_untouched(other, identity),
                other["file"] != found.place,
            )
        )
        met = {other["fingerprint"] for other in kin if other["in_this_run"]}
        if identity.by_place:
            same = self._same_by_place(identity, kin, met)
        else:
            same = self._same_by_sound(found, identity, kin, met)
        if same:
            return same.removeprefix(identity.fingerprint)
        taken = {other["fingerprint"].removeprefix(identity.fingerprint) for other in kin}
        variants = ("", *(f"-{number}" for number in range(2, len(taken) + 2)))
        return next(variant for variant in variants if variant not in taken)

    def settle_if_bare(self, found: Found, identity: Identity) -> bool:
        """Count only once a copy that a converter or a cut has left without its metadata."""
        for original in self.store.db.execute(
            "SELECT *, FALSE AS in_this_run FROM recordings"
            " WHERE bare_fingerprint = ? AND stored_duration_s >= ?",
            [identity.fingerprint, identity.length_s],
        ).fetchall():
            if self._agrees(found, identity, original) is not False:
                change_fingerprint(self.store, identity.fingerprint, original["fingerprint"])
                reason = (
                    f"A copy of {original['file']} without its metadata. "
                    "To analyse the copy itself, choose another --out."
                )
                self.ledger.settle_as_copy(found, original["fingerprint"], reason)
                return True
        return False

    def settle_bare_copies(self) -> None:
        """Those that were met before their originals were stored."""
        for raw_path, place in self.store.db.execute(_BARE_COPIES_IN_THIS_RUN).fetchall():
            found = Found(Path(os.fsdecode(raw_path)), place)
            self.settle_if_bare(found, identify(found))

    def _same_by_place(
        self, identity: Identity, kin: list[sqlite3.Row], met: set[str]
    ) -> str | None:
        """With no sound to go by, a second file in one run, or at another site, is another."""
        for other in kin:
            same_site = self.site in (None, other["site"]) or is_untouched(other, identity)
            if same_site and other["fingerprint"] not in met:
                return str(other["fingerprint"])
        return None

    def _same_by_sound(
        self, found: Found, identity: Identity, kin: list[sqlite3.Row], met: set[str]
    ) -> str | None:
        """A file that cannot be compared, as it has gone, is taken to have become this one."""
        gone = None
        for other in kin:
            if other["path"] == printable(str(found.path)):
                return str(other["fingerprint"])
            if other["in_this_run"] or other["fingerprint"] not in met:
                agrees = self._agrees(found, identity, other)
                if agrees:
                    return str(other["fingerprint"])
                if agrees is None:
                    gone = gone or other["fingerprint"]
        return gone

    def _agrees(self, found: Found, identity: Identity, other: sqlite3.Row) -> bool | None:
        """Reads both files through, unless the answer is known. None: there is no telling."""
        moved = not other["in_this_run"] and is_untouched(other, identity)
        if moved or is_known_copy(self.store, found, identity, other["fingerprint"]):
            return True
        with suppress(OSError, BadAudio):
            path = Path(other["path"])
            there = identify(Found.named(path))
            ours, theirs = read_header(found.path).layout, read_header(path).layout
            if ours and theirs and identity.fingerprint in (there.fingerprint, there.bare):
                return sound_agrees(ours, theirs)
        return None


def is_untouched(seen: sqlite3.Row, identity: Identity) -> bool:
    return (seen["size_bytes"], seen["modified_at"]) == (identity.size_bytes, identity.modified_at)
