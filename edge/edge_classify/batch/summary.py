"""What a run found, in a few lines."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edge_classify.batch.inventory import Inventory, Progress
from edge_classify.detect.model import Model
from edge_classify.names import SMALL_MAMMAL
from edge_classify.recorders.discovery import printable
from edge_classify.store.connection import Store
from edge_classify.store.recordings import RunFiles
from edge_classify.store.records import NOT_ANALYSED, FileStatus
from edge_classify.store.totals import count_set_aside, label_counts
from edge_classify.survey.effort import Caution, cautions_of
from edge_classify.wording import MOST_LISTED, counted, for_terminal, hint, spoken_duration

_CAUTIONS: dict[str | Caution, str] = {
    "damaged": "damaged; the audio that is there was analysed",
    "variant": "with the same beginning as another file, but not the same sound: both are counted",
    "no_sound": "without any sound, so not a sign of absence",
    "deaf": "from a microphone that was silent or heard no ultrasound, so not a sign of absence",
    Caution.DOUBTFUL_CLOCK: (
        "with a doubtful date: the recorder's clock was not set, or is contradicted"
    ),
    Caution.NO_TIME: "without a start time, in the name or the file",
    Caution.UNKNOWN_ZONE: "in an unknown time zone",
    Caution.UTC_AT_UNKNOWN_PLACE: "on UTC at an unknown place, so nights divide at noon UTC",
}


@dataclass(frozen=True, slots=True)
class Summary:
    text: str
    all_analysed: bool


def summarise(
    store: Store,
    files: RunFiles,
    model: Model,
    inventory: Inventory,
    progress: Progress,
    notes: Sequence[str],
    nights: Sequence[str],
    small_mammal_warning: str,
) -> Summary:
    """Sum up the files that this run was given, whether it or an earlier run analysed them.

    `nights` speaks of the nights of the whole survey.
    """
    counts = files.counts()
    folder = printable(str(store.folder))
    folders = [
        f"{printable(str(each.path))}: {each.reason}" for each in inventory.unreadable_folders
    ]
    paragraphs: list[Sequence[str]] = [
        _listing("Folders that could not be read", folders, len(folders)),
        _files(files, "Not analysed", NOT_ANALYSED, counts),
        _files(files, "Counted once", [FileStatus.DUPLICATE], counts),
        [*_totals(files, counts, progress), *_cautions(files)],
        notes,
        _labels(store, files, model, small_mammal_warning),
        nights,
        [hint(f"Results: {folder} (report.html, detections.csv, recordings.csv)")],
    ]
    lines = [line for paragraph in paragraphs if any(paragraph) for line in (*paragraph, "")][:-1]
    return Summary(for_terminal(lines), not folders and not counts.keys() & NOT_ANALYSED)


def _listing(title: str, lines: Sequence[str], total: int) -> list[str]:
    shown = [f"  {line}" for line in lines[:MOST_LISTED]]
    more = [f"  and {total - len(shown):,} more"] * (total > len(shown))
    return [f"{title}:", *shown, *more] if lines else []


def _files(
    files: RunFiles, title: str, statuses: Sequence[str], counts: dict[str, int]
) -> list[str]:
    rows = files.first_reasons(statuses, MOST_LISTED)
    total = sum(counts.get(status, 0) for status in statuses)
    return _listing(title, [f"{file}: {reason}" for file, reason in rows], total)


def _totals(files: RunFiles, counts: dict[str, int], progress: Progress) -> list[str]:
    statuses = [
        f"{counts[status]:,} {status.replace('_', ' ')}"
        for status in FileStatus
        if status in counts
    ]
    lines = [f"{counted(progress.files_done, 'file')} found: {', '.join(statuses)}"]
    if earlier := files.count_analysed_earlier():
        lines.append(f"  {earlier:,} already done by an earlier run")
    if excluded := files.count_excluded():
        lines.append(
            f"  {excluded:,} excluded from the results{hint(': see edge-classify exclude')}"
        )
    if progress.audio_s:
        lines.append(
            f"  {spoken_duration(progress.audio_s)} of audio in "
            f"{spoken_duration(progress.elapsed_s)} "
            f"({progress.audio_s / progress.elapsed_s:,.0f}x real time)"
        )
    return lines


def _cautions(files: RunFiles) -> list[str]:
    counts: Counter[str | Caution] = Counter({"variant": files.count_variants()})
    for recording in files.analysed_recordings():
        counts.update(cautions_of(recording))
        counts["damaged"] += recording.damaged
        counts["no_sound"] += not (recording.analysed_s or recording.triggered)
        counts["deaf"] += (recording.deaf_s or 0) > recording.analysed_s / 2
    remedies: dict[str | Caution, str] = {
        Caution.UNKNOWN_ZONE: hint(": give it with --timezone", ": give it under Sites"),
        Caution.UTC_AT_UNKNOWN_PLACE: hint(
            ": give the site's --timezone", ": give the time zone under Sites"
        ),
    }
    lines = [
        f"  {counts[name]:,} {caution}{remedies.get(name, '')}"
        for name, caution in _CAUTIONS.items()
        if counts[name]
    ]
    return [*lines, "  (recordings.csv shows which)"] if lines else []


def set_aside_note(events: int) -> list[str]:
    note = (
        f"Set aside, because they resemble rejected events: {counted(events, 'event')}. "
        f"To see them, choose the verdict filter 'Set aside' {hint('in review', 'under Check')}."
    )
    return [note] if events else []


def label_lines(model: Model, found: Mapping[str, str]) -> list[str]:
    """A group's line leaves out its species' events, and says so, or "none" would be untrue."""
    with_species = set(model.info.species_groups.values())
    headings = {
        label: f"{label}, not named" if label in with_species else label
        for label in model.info.event_labels
    }
    width = max(map(len, headings.values()), default=0)
    return [
        hint(f"  {text:{width}}  ", f"  {text.replace('_', ' ')}: ") + found.get(label, "none")
        for label, text in headings.items()
    ]


def _labels(store: Store, files: RunFiles, model: Model, small_mammal_warning: str) -> list[str]:
    analysed_s = {each.analysis_id: each.analysed_s for each in files.analysed_recordings()}
    if not any(analysed_s.values()):
        return ["No sound was analysed."]
    counts = label_counts(store, analysed_s, with_species=bool(model.namer))
    found = {
        label: f"{counted(events, 'event')} in {counted(recordings, 'file')}"
        for label, events, recordings in counts
    }
    has_mammals = SMALL_MAMMAL in {model.info.species_groups.get(x, x) for x in found}
    warning = printable(small_mammal_warning) if has_mammals else ""
    return [
        f"Detected by {model.id}:",
        *label_lines(model, found),
        *([warning] if warning else []),
        *set_aside_note(count_set_aside(store, analysed_s)),
    ]
