"""Storing the edits of a table, and saying what became of each row."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from edge_classify.errors import UserError
from edge_classify.importing.edits import Edit, Opinion, Spellings, find_edit
from edge_classify.importing.matching import Matcher
from edge_classify.importing.table import EditedRow, Unclear, read_edited_rows
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow
from edge_classify.store.selection import UNVERIFIED
from edge_classify.store.verdict_matching import verdict_histories
from edge_classify.store.verdicts import Saying, save_sayings
from edge_classify.user_table import Table
from edge_classify.wording import hint

_LINES_SHOWN = 100
_CONTRADICTED = "Another row says otherwise of its event."
_ONLY_A_PART = (
    "Its event has an unedited row at another time, and a verdict is for a whole event. "
    "Add a missed call in Check."
)

_Lines = list[tuple[int, str]]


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
