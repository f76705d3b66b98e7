"""Finding what a person changed in each row of an exported table, and storing those edits.

A row's `revision` names the verdict, note and learned species that it had then. So an untouched row
says nothing, however old it is, and an edit is known to be stale if a newer verdict has come since.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from edge_classify.errors import UserError
from edge_classify.importing.table import EditedRow, Matcher, Unclear, read_edited_rows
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
from edge_classify.store.verdict_matching import Verdict, verdict_histories
from edge_classify.store.verdicts import (
    MAX_NOTE_CHARACTERS,
    Saying,
    checked_name,
    one_line,
    save_sayings,
)
from edge_classify.user_table import Table
from edge_classify.wording import hint

# Any name that only rejects or doubts, such as "wrong" or "maybe", is a verdict too.
_VERDICT_WORDS = {
    "confirmed": "confirmed confirm verified accepted accept correct right ok yes y true 1",
    "rejected": "n 0",
    "relabelled": "relabelled relabeled relabel",
}
_VERDICTS = {word: verdict for verdict, words in _VERDICT_WORDS.items() for word in words.split()}

_LINES_SHOWN = 100
_CONTRADICTED = "Another row says otherwise of its event."
_ONLY_A_PART = (
    "Its event has an unedited row at another time, and a verdict is for a whole event. "
    "Add a missed call in Check."
)

_Lines = list[tuple[int, str]]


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


@dataclass(slots=True)
class _Tally:
    """What became of the rows, by their line in the file."""

    changed: _Lines = field(default_factory=list)
    stale: _Lines = field(default_factory=list)
    unclear: _Lines = field(default_factory=list)
    unmatched: _Lines = field(default_factory=list)

    @property
    def not_taken(self) -> _Lines:
        return self.stale + self.unclear + self.unmatched


def import_verdicts(
    store: Store, table: Table, reviewer: str, site: str, overrule: bool, dry_run: bool
) -> tuple[list[str], list[int]]:
    """Return the lines to show and the ids of the verdicts that were stored.

    With `overrule`, the table's edits also replace newer verdicts.
    """
    path, (rows, unread) = table.path, read_edited_rows(table)
    matcher, tally = Matcher(store, rows, site), _Tally()
    sayings = [
        saying
        for event, line, edit in _edits(store, matcher, rows, tally)
        for saying in _sayings(event, line, edit, edit.reviewer or reviewer, overrule, tally)
    ]
    verdict_ids = [] if dry_run else save_sayings(store, sayings)
    if rows and len(tally.unmatched) == len(rows):
        line, reason = tally.unmatched[0]
        raise UserError(
            f"No row of {path} matches an event in {store.folder}. Line {line}: {reason} "
            f"Check that {hint('--out is the folder', 'this is the survey')} "
            "that it was exported from."
        )
    lines = _summary(path, len(rows), tally, dry_run)
    if unread:
        lines.append(
            f"Columns that were not read: {', '.join(unread)}. Names belong under final_label, "
            "Annotation or MANUAL ID, verdicts under verdict, and remarks under note."
        )
    return lines, verdict_ids


def _edits(
    store: Store, matcher: Matcher, rows: list[EditedRow], tally: _Tally
) -> list[tuple[EventRow, int, Edit]]:
    """Return an edit for each event that has one. Raven repeats a row for each of its views."""
    spellings, histories = Spellings(store), lru_cache(64)(partial(verdict_histories, store))
    by_event: dict[int, list[tuple[EventRow, int, Edit]]] = defaultdict(list)
    rows_of: dict[int, list[EditedRow]] = defaultdict(list)
    unedited: set[int] = set()
    for row in rows:
        line = row.source.line
        try:
            event = matcher.event_for(row)
        except Unclear as reason:
            tally.unmatched.append((line, str(reason)))
            continue
        try:
            edit = find_edit(row, event, histories(event.recording_id)[event.id], spellings)
        except (Unclear, UserError) as reason:
            tally.unclear.append((line, str(reason)))
            continue
        if edit.opinion and edit.opinion.name and edit.opinion.name not in spellings.known:
            spellings.known.insert(0, edit.opinion.name)
        rows_of[event.id].append(row)
        if edit.opinion or edit.note:
            by_event[event.id].append((event, line, edit))
        else:
            unedited.add(event.id)

    agreed = []
    for event_id, found in by_event.items():
        starts = {row.start_as_written for row in rows_of[event_id]}
        if len({edit for *_, edit in found}) > 1:
            tally.unclear += [(line, _CONTRADICTED) for _, line, _ in found]
        elif event_id in unedited and len(starts) > 1:  # A copied row, or a single call.
            tally.unclear += [(line, _ONLY_A_PART) for _, line, _ in found]
        else:
            agreed.append(found[0])
    return agreed


def _sayings(
    event: EventRow,
    line: int,
    edit: Edit,
    reviewer: str,
    overrule: bool,
    tally: _Tally,
) -> Iterator[Saying]:
    """Yield what is to be stored of one edit, and note in `tally` what became of it."""
    label, current = event.label, Opinion.in_force(event)
    where = f"{event.file} at {event.offset_s:.2f} s, {label}"
    newly_signed = edit.reviewer not in ("", event.reviewer) and not edit.opinion_is_stale
    if edit.opinion and (edit.opinion != current or newly_signed):
        now, wanted = (
            current.in_words(label) if current else UNVERIFIED,
            edit.opinion.in_words(label),
        )
        if edit.opinion_is_stale and not overrule:
            by = f" by {event.reviewer}" if event.reviewer else ""
            tally.stale.append((line, f"{where}: {wanted} in the file, but {now}{by} here"))
        else:
            if name := edit.opinion.name:
                yield Saying(event, "named", name, reviewer=reviewer)
            else:
                yield Saying(
                    event, "unsure" if edit.opinion.unsure else "rejected", reviewer=reviewer
                )
            tally.changed.append((line, f"{where}: {now} -> {wanted}"))
    if edit.note and edit.note != event.note:
        if edit.note_is_stale and not overrule:
            tally.stale.append((line, f'{where}: its note here is "{event.note or ""}"'))
        else:
            yield Saying(event, "note", note=edit.note, reviewer=reviewer)
            tally.changed.append((line, f'{where}: note "{edit.note}"'))


def _summary(path: Path, rows: int, tally: _Tally, dry_run: bool) -> list[str]:
    sections = {
        "Would change" if dry_run else "Changed": tally.changed,
        "Not taken, as the results may be newer"
        + hint(" (--overrule takes them anyway)"): tally.stale,
        "Not understood": tally.unclear,
        "Not matched to an event": tally.unmatched,
    }
    lines = []
    for heading, entries in sections.items():
        if entries:
            lines.append(f"{heading}:")
            lines += [f"  line {line}: {text}" for line, text in sorted(entries)[:_LINES_SHOWN]]
        if len(entries) > _LINES_SHOWN:
            lines.append(f"  and {len(entries) - _LINES_SHOWN:,} more")
    changed, refused = (len(dict(each)) for each in (tally.changed, tally.not_taken))
    rest = rows - len(dict(tally.changed + tally.not_taken))
    taken = "would be taken" if dry_run else "taken"
    return [
        *lines,
        f"Rows of {path}: {changed:,} {taken}, {refused:,} not taken, {rest:,} with nothing new.",
    ]
