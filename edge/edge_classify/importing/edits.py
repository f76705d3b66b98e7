"""What a person changed in a row, found by comparing it with the event as it was exported.

A row's `revision` names the verdict, note and learned species that it had then. So an untouched row
says nothing, however old it is, and an edit is known to be stale if a newer verdict has come since.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from edge_classify.importing.table import EditedRow, Unclear
from edge_classify.names import (
    NOISE,
    known_spelling,
    label_key,
    name_key,
    note_with_doubt,
    parse_name,
    preferred_spelling,
    says_more_than_a_doubt,
    verdict_kind,
)
from edge_classify.store.connection import Store
from edge_classify.store.labels import known_labels, used_spellings
from edge_classify.store.records import EventRow
from edge_classify.store.selection import UNVERIFIED
from edge_classify.store.verdict_matching import Verdict
from edge_classify.store.verdicts import MAX_NOTE_CHARACTERS, checked_name, one_line

# Any name that only rejects or doubts, such as "wrong" or "maybe", is a verdict too.
_VERDICT_WORDS = {
    "confirmed": "confirmed confirm verified accepted accept correct right ok yes y true 1",
    "rejected": "n 0",
    "relabelled": "relabelled relabeled relabel",
}
_VERDICTS = {word: verdict for verdict, words in _VERDICT_WORDS.items() for word in words.split()}


@dataclass(frozen=True, slots=True)
class Opinion:
    """`name` is None for a rejection, and for doubt."""

    name: str | None
    unsure: bool = False

    @classmethod
    def in_force(cls, event: EventRow) -> "Opinion | None":
        if event.verdict is None:
            return None
        return cls(event.final_label if event.verified else None, event.verdict == "unsure")

    def in_words(self, model_label: str) -> str:
        if self.name is None:
            return "unsure" if self.unsure else "rejected"
        return "confirmed" if self.name == model_label else f"relabelled {self.name}"


class Edit(NamedTuple):
    """None is what the row leaves as it was. A stale edit was made without seeing a newer one."""

    opinion: Opinion | None
    opinion_is_stale: bool
    reviewer: str
    note: str | None
    note_is_stale: bool


class Spellings:
    """The results' names as they are spelled, with those that a table has added so far."""

    def __init__(self, store: Store) -> None:
        self.known = known_labels(store)
        self._used = used_spellings(store)

    def of(self, name: str) -> str:
        """Return a name as the results spell it, unless it corrects that spelling."""
        return name if self.is_correction(name) else known_spelling(name, self.known) or name

    def is_correction(self, name: str) -> bool:
        """A spelling that was used before may come from an old table, and so corrects nothing."""
        known = known_spelling(name, self.known)
        if known is None or name in self._used or parse_name(name).is_group:
            return False
        return preferred_spelling([known, name]) == name


def find_edit(
    row: EditedRow, event: EventRow, history: list[Verdict], spellings: Spellings
) -> Edit:
    model_label = _label_as_exported(row, event, spellings)
    if row.source.text("label") and not _is_same(row.model_label, model_label):
        raise Unclear("Its label is not the model's. A new name goes under final_label.")
    old_verdict, opinion_is_stale = _as_exported("v", row, event, history)
    old_note, note_is_stale = _as_exported("n", row, event, history)
    opinion = _changed_opinion(row, model_label, old_verdict, spellings)
    signed = old_verdict is None or row.reviewer != (old_verdict.reviewer or "")
    reviewer = row.reviewer if signed else ""
    if reviewer and old_verdict and not opinion:  # A second person has signed the verdict.
        name = old_verdict.name and spellings.of(old_verdict.name)
        opinion = Opinion(name, unsure=old_verdict.kind == "unsure")
    note = one_line(row.note, "A note", MAX_NOTE_CHARACTERS)
    exported_note = old_note.note if old_note else None
    if opinion and opinion.unsure and row.name:
        with_doubt = note_with_doubt(note or exported_note, row.name)
        note = one_line(with_doubt or "", "A note", MAX_NOTE_CHARACTERS)
    if note == exported_note:
        note = None
    return Edit(opinion, opinion_is_stale, reviewer, note, note_is_stale)


def _label_as_exported(row: EditedRow, event: EventRow, spellings: Spellings) -> str:
    """A learned model may have named the event, or named it anew, since the row was written."""
    if row.revision is None:
        written = row.model_label or row.name or ""
        return event.detected_as if _is_same(written, event.detected_as) else event.label
    _, species = _stamps_and_species(row.revision)
    return spellings.of(species) if species else event.detected_as


def _is_same(name: str, other: str) -> bool:
    return name == other or label_key(name) == label_key(other)


def _stamps_and_species(revision: str | None) -> tuple[str, str]:
    stamps, _, species = f" {revision or ''}".partition(" as ")
    return stamps.lower(), species


def _stamp(letter: str, revision: str | None) -> str:
    found = revision and re.search(rf"{letter}\d+", _stamps_and_species(revision)[0])
    return found[0] if found else ""


def _as_exported(
    letter: str, row: EditedRow, event: EventRow, history: list[Verdict]
) -> tuple[Verdict | None, bool]:
    """The verdict (`v`) or note (`n`) that the row was written with, and whether one is newer."""
    exported, current = _stamp(letter, row.revision), _stamp(letter, event.revision)
    earlier = {said.stamp: said for said in history if said.stamp.startswith(letter)}
    if row.revision is None or (exported and exported not in earlier):
        return None, bool(earlier)  # There is no telling what the person saw.
    return earlier.get(exported), current > exported


def _changed_opinion(
    row: EditedRow, model_label: str, old: Verdict | None, spellings: Spellings
) -> Opinion | None:
    verdict = _written_verdict(row.verdict)
    old_verdict, old_name = (old.kind, old.name and spellings.of(old.name)) if old else (None, None)
    if old_name:  # The event may have been given another label since the row was written.
        old_verdict = "confirmed" if _is_same(old_name, model_label) else "relabelled"
    if old_verdict == "rejected":
        exported_name = NOISE
    else:
        exported_name = old_name or ("" if row.name_only_if_judged else model_label)
    name = row.name or ""
    # A Raven table writes a rejection as "rejected bat".
    is_still_rejected = old_verdict == verdict_kind(name) == "rejected"

    is_new_name = not (_is_same(name, exported_name) or is_still_rejected)
    if name and (is_new_name or (old_name and spellings.is_correction(name))):
        named = _named(name, model_label, spellings)
        if verdict in (old_verdict, None) or _agrees(verdict, named):
            return named
        raise Unclear(f"It is both {verdict} and named {row.name}. Change only one of the two.")
    if verdict is None and old_verdict and "verdict" in row.source.cells:
        raise Unclear("Its verdict was emptied, and is kept. To take one back, write unsure.")
    if verdict in (old_verdict, None):
        if row.name == "" and exported_name not in ("", NOISE):
            raise Unclear("Its name was emptied. To reject an event, write noise there.")
        return None
    if verdict == "relabelled":
        raise Unclear("It is relabelled, but has no new name.")
    if verdict == "confirmed":
        return Opinion(old_name or model_label)
    return Opinion(None, unsure=verdict == "unsure")


def _written_verdict(text: str) -> str | None:
    if (word := name_key(text)) in ("", UNVERIFIED, *_VERDICTS):
        return _VERDICTS.get(word)
    if verdict_kind(text) == "named" or says_more_than_a_doubt(text):
        raise Unclear(f"'{text}' is no verdict. Write confirmed, rejected or unsure.")
    return verdict_kind(text)


def _named(name: str, model_label: str, spellings: Spellings) -> Opinion:
    if (kind := verdict_kind(name)) != "named":
        return Opinion(None, unsure=kind == "unsure")
    if re.search("[,;]", name) and name not in (model_label, *spellings.known):
        raise Unclear(f"'{name}' seems to be several names, and an event has one.")
    name = checked_name(name)
    return Opinion(spellings.of(name))


def _agrees(verdict: str | None, named: Opinion) -> bool:
    if named.unsure:
        return verdict in ("unsure", "relabelled")
    return verdict == "relabelled" or verdict == ("confirmed" if named.name else "rejected")
