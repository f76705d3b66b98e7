"""The commands that change a results folder without a card, and the lock that a run takes too.

Each of them ends by bringing the folder's tables and report up to date.
"""

import os
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree

from edge_classify.batch.duplicates import remove_pieces
from edge_classify.config.settings import Settings
from edge_classify.errors import UserError
from edge_classify.recorders.sidecars import is_card
from edge_classify.report.writing import refresh, refuse_other_files
from edge_classify.store.clips import cap_bytes, delete_loose_clips
from edge_classify.store.connection import DATABASE_NAME, Store
from edge_classify.store.database import existing_database, open_store, refuse_if_lost, sole_use
from edge_classify.store.deployments import known_sites
from edge_classify.store.merging import SNAPSHOT_FOLDER, Merged, merge
from edge_classify.store.selection import Selection
from edge_classify.store.survey_settings import (
    accepted_scores,
    save_daytime,
    save_least_effort_s,
    survey_thresholds,
)
from edge_classify.store.verdicts import describe_disagreements, disagreements
from edge_classify.survey.placing import Correction, Placer, StatedPlace, exclude
from edge_classify.survey.sheet import read_sheet
from edge_classify.survey.sheet_matching import Sheet
from edge_classify.survey.thresholds import (
    accept_as_typed,
    describe_acceptances,
    describe_change,
    describe_needs_of_a_zero,
    describe_thresholds,
    events_by_label,
    reset_acceptances,
    reset_thresholds,
    set_thresholds,
)
from edge_classify.wording import counted, for_terminal, hint, listed


def refuse_the_card(out: Path, paths: Sequence[Path]) -> None:
    """The default folder may lie among the recordings, unless they are plainly on a card."""
    out = out.resolve()
    by_default = out == Settings().out.resolve()
    for source in dict.fromkeys(p.resolve() if p.is_dir() else p.resolve().parent for p in paths):
        inside = out.is_relative_to(source)
        shared = [folder for folder in (source, *source.parents) if out.is_relative_to(folder)]
        named = inside and any(path.resolve() == source for path in paths)
        if (
            (named and (out == source or not by_default))
            or (inside and os.path.ismount(source) and by_default)
            or is_card(shared[0])
        ):
            raise UserError(
                f"The results would go to {out}, which is on the card or in the folder being "
                f"read ({shared[0]}). Recordings are never written to: name a folder elsewhere"
                + hint(", as in --out ~/survey-results", " for the survey.")
            )


@contextmanager
def results_folder(out: Path) -> Iterator[Store]:
    """Open the folder for this run alone. If the run finishes, refresh the tables and report."""
    refusal = (
        f"Another edge-classify run is already writing to {out}. "
        f"Wait for it to finish{hint(', or choose another --out')}."
    )
    refuse_if_lost(out)
    if not (out / DATABASE_NAME).exists():
        refuse_other_files(out, None)
    with sole_use(out / ".batch.lock", refusal), open_store(out, create=True) as store:
        refuse_other_files(out, store)
        delete_loose_clips(store, "file")
        rmtree(out / SNAPSHOT_FOLDER, ignore_errors=True)  # Left by a merge that was killed.
        yield store
        for note in refresh(store):
            print(for_terminal([note]), file=sys.stderr)


@contextmanager
def existing_results(out: Path) -> Iterator[Store]:
    existing_database(out)
    with results_folder(out) as store:
        yield store


def apply_deployments(out: Path, path: Path) -> list[str]:
    return apply_sheet(out, read_sheet(path))


def apply_sheet(out: Path, sheet: Sheet) -> list[str]:
    """Correct every stored recording that the sheet speaks of. Return what to tell the user."""
    stated = StatedPlace(sheet=sheet, correction=Correction.ALL)
    with existing_results(out) as store:
        return list(Placer(store, stated).settle().lines())


def exclude_recordings(
    out: Path, folder: Path | None, site: str | None, restore: bool
) -> list[str]:
    with existing_results(out) as store:
        return exclude(store, folder, site, restore)


def change_thresholds(
    out: Path,
    typed: Sequence[str],
    least_effort_s: float | None,
    reset: bool,
    accepted: Sequence[str] = (),
    daytime: bool | None = None,
) -> list[str]:
    """Change what a find and a zero need. Return what is then in force, and what that changed."""
    changes: list[str] = []
    if typed or accepted or reset or least_effort_s is not None or daytime is not None:
        with existing_results(out) as store, store.transaction():
            before = events_by_label(store) if typed or reset else None
            if reset:
                reset_thresholds(store)
                reset_acceptances(store)
            set_thresholds(store, typed)
            accept_as_typed(store, accepted)
            if reset or least_effort_s is not None:
                save_least_effort_s(store, least_effort_s)
            if reset or daytime is not None:
                save_daytime(store, bool(daytime))
            if before is not None:
                changes = describe_change(before, events_by_label(store))
    with open_store(out) as store:
        return [*describe_thresholds(store), *describe_acceptances(store), *changes]


def merge_folders(
    sources: Sequence[Path], settings: Settings, labels: Sequence[str] = ()
) -> Iterator[str]:
    """Yield lines for the user as each source is finished. `labels` takes only their events."""
    folders = [source.parent if source.name == DATABASE_NAME else source for source in sources]
    for folder in folders:
        existing_database(folder)
    chosen_events = 0
    with results_folder(settings.out) as store:
        for folder in folders:
            if not folder.samefile(store.folder):
                cap = cap_bytes(store, settings.clips)
                chosen_events += yield from _merge_one(store, folder, cap, labels)
    if labels and not chosen_events:
        raise UserError(
            f"No event is named {listed(map(repr, labels))}, so none was copied to {settings.out}. "
            "Check the spelling, or give a broader name such as small_mammal."
        )
    yield f"Results: {settings.out} (report.html, detections.csv, recordings.csv)"
    if labels:
        yield (
            f"Only the events under {listed(labels)} were copied, so {settings.out} can show "
            "where an animal was found, but not where it was not."
        )


def _merge_one(
    store: Store, folder: Path, cap: int, labels: Sequence[str]
) -> Generator[str, None, int]:
    """Yield lines for the user, and return the number of events that `labels` chose."""
    scores_before = {label: each.score for label, each in survey_thresholds(store).items()}
    sites_before, accepted_before = set(known_sites(store)), accepted_scores(store)
    needs_before = describe_needs_of_a_zero(store)
    merged = merge(store, folder, cap, labels)
    remove_pieces(store)
    settled = Placer(store).settle()
    yield f"{folder}: {_totals(merged)}"
    if merged.new_verdicts:
        yield f"  {counted(merged.new_verdicts, 'new verdict')} came from there."
        if disputed := disagreements(store, Selection()):
            yield f"  {describe_disagreements(len(disputed))}"
    if merged.sites_edited:
        yield (
            f"  The two sheets differed on {listed(sorted(merged.sites_edited))}. One version of "
            "each row is kept. Check it: edge-classify export --format deployments"
        )
    if set_apart := settled.set_apart - sites_before:
        yield (
            "  Kept apart, as nothing shows that they are the sites of the same name: "
            f"{listed(sorted(set_apart))}. To join sites: edge-classify deployments"
        )
    yield from (f"  {line}" for line in settled.sheet_lines)
    if moved := settled.moved - merged.new_ids:
        yield (
            f"  {counted(len(moved), 'recording')} that had been stored got a new site, zone, "
            "position or time, from what was decided there."
        )
    if kept := merged.placed_otherwise - settled.moved:
        yield (
            f"  {counted(len(kept), 'recording')} already stored kept the site, "
            "zone and position given before. To correct them: edge-classify deployments"
        )
    for label, threshold in survey_thresholds(store).items():
        if threshold.score != scores_before.get(label):
            score = f"{threshold.score:g}" if threshold.score else "the model's own"
            yield f"  The threshold of {label} is now {score} for the whole survey, as it is there."
    needs = describe_needs_of_a_zero(store)
    if merged.is_stricter:
        yield (
            f"  The stricter rule of the two folders now holds. {needs} A night with less is now "
            "'too little effort', even if one folder had it as 'not detected'. To change the "
            "rule: edge-classify thresholds --min-effort MINUTES, or --daytime"
        )
    elif needs != needs_before:
        yield f"  {needs}"
    if accepted_scores(store) != accepted_before:
        yield "  The scores that were accepted there now hold for the whole survey."
        yield from (f"  {line}" for line in describe_acceptances(store))
    return merged.extract.events


def _totals(merged: Merged) -> str:
    line = (
        f"{counted(merged.recordings, 'recording')} ({len(merged.new_ids):,} new), "
        f"{counted(merged.clips_copied, 'clip')} copied"
    )
    if merged.extract.events:
        line = f"{counted(merged.extract.events, 'event')} in {line}"
    if merged.extract.without_clip:
        line += f", no clip for {counted(merged.extract.without_clip, 'event')}"
    if merged.clips_over_cap:
        line += f", {merged.clips_over_cap:,} left behind by the disk or clips.max_gb"
    if merged.clips_missing:
        line += f", {merged.clips_missing:,} missing from its clips folder"
    return line
