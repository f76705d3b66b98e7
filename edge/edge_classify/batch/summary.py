"""What a run found, in a few lines."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge_classify.batch.inventory import Inventory
from edge_classify.batch.ledger import NOT_ANALYSED
from edge_classify.batch.progress import Progress, spoken_duration
from edge_classify.detect.model import Model
from edge_classify.recorders.discovery import printable
from edge_classify.store.copies import DUPLICATE
from edge_classify.store.database import Store
from edge_classify.store.recordings import ANALYSED

_MOST_LISTED = 10
_ANALYSED_HERE = (
    f"(SELECT current_recordings.* FROM ledger JOIN current_recordings USING (fingerprint)"
    f" WHERE ledger.status = '{ANALYSED}')"
)
_CAUTIONS = {
    "damaged": "damaged; the audio that is there was analysed",
    "fingerprint LIKE '%-%' AND analysed_s > 0": (
        "with the same beginning as another file, but not the same sound: both are counted"
    ),
    "analysed_s = 0": "without any sound, so not a sign of absence",
    "doubtful_clock": "with a doubtful date: the recorder's clock was not set",
    "start_time IS NULL": "without a start time, in the name or the file",
    "start_time = site_time": "in an unknown time zone: give it with --timezone",
    "start_time LIKE '%+00:00' AND timezone IS NULL AND longitude IS NULL": (
        "on UTC at an unknown place, so nights divide at noon UTC: give the site's --timezone"
    ),
}


@dataclass(frozen=True, slots=True)
class Summary:
    text: str
    all_analysed: bool


def summarise(store: Store, model: Model, inventory: Inventory, progress: Progress) -> Summary:
    """Covers the files that this run was given, whether it or an earlier run analysed them."""
    counts = dict(store.db.execute("SELECT status, count(*) FROM ledger GROUP BY status"))
    folders = [
        f"{printable(str(each.path))}: {each.reason}" for each in inventory.unreadable_folders
    ]
    paragraphs = [
        _listing("Folders that could not be read", folders, len(folders)),
        _files(store, "Not analysed", NOT_ANALYSED, counts),
        _files(store, "Counted once", [DUPLICATE], counts),
        [*_totals(store, counts, progress), *_cautions(store)],
        _labels(store, model),
        [f"Results: {printable(str(store.folder))} (report.html, detections.csv, recordings.csv)"],
    ]
    # A file's name must not be able to move the cursor or recolour the terminal.
    lines = [line for paragraph in paragraphs if paragraph for line in (*paragraph, "")][:-1]
    text = "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in lines)
    return Summary(text, not folders and not counts.keys() & NOT_ANALYSED)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _listing(title: str, lines: Sequence[str], total: int) -> list[str]:
    shown = [f"  {line}" for line in lines[:_MOST_LISTED]]
    more = [f"  and {total - len(shown):,} more"] * (total > len(shown))
    return [f"{title}:", *shown, *more] if lines else []


def _files(store: Store, title: str, statuses: Sequence[str], counts: dict[str, int]) -> list[str]:
    rows = store.db.execute(
        f"SELECT file, reason FROM ledger WHERE status IN ({', '.join('?' * len(statuses))})"
        f" ORDER BY rowid LIMIT {_MOST_LISTED}",
        statuses,
    )
    total = sum(counts.get(status, 0) for status in statuses)
    return _listing(title, [f"{file}: {reason}" for file, reason in rows], total)


def _totals(store: Store, counts: dict[str, int], progress: Progress) -> list[str]:
    statuses = [
        f"{counts[status]:,} {status.replace('_', ' ')}"
        for status in (ANALYSED, *NOT_ANALYSED, DUPLICATE)
        if status in counts
    ]
    lines = [f"{counted(progress.files_done, 'file')} found: {', '.join(statuses)}"]
    query = "SELECT count(*) FROM ledger WHERE status = ? AND NOT fresh"
    if earlier := store.db.execute(query, [ANALYSED]).fetchone()[0]:
        lines.append(f"  {earlier:,} already done by an earlier run")
    if progress.audio_s:
        lines.append(
            f"  {spoken_duration(progress.audio_s)} of audio in "
            f"{spoken_duration(progress.elapsed_s)} "
            f"({progress.audio_s / progress.elapsed_s:,.0f}x real time)"
        )
    return lines


def _cautions(store: Store) -> list[str]:
    tests = ", ".join(f"total({test})" for test in _CAUTIONS)
    counts = store.db.execute(f"SELECT {tests} FROM {_ANALYSED_HERE}").fetchone()
    cautions = zip(counts, _CAUTIONS.values(), strict=True)
    lines = [f"  {count:,.0f} {caution}" for count, caution in cautions if count]
    return [*lines, "  (recordings.csv shows which)"] if lines else []


def _labels(store: Store, model: Model) -> list[str]:
    if not store.db.execute(f"SELECT total(analysed_s) FROM {_ANALYSED_HERE}").fetchone()[0]:
        return ["No sound was analysed, so nothing can be said of what was there."]
    found = {
        label: f"{counted(events, 'event')} in {counted(files, 'file')}"
        for label, events, files in store.db.execute(
            "SELECT label, count(*), count(DISTINCT analysis_id)"
            f" FROM {_ANALYSED_HERE} JOIN events USING (analysis_id) GROUP BY label"
        )
    }
    labels = [label for label in model.info.labels if label in model.info.thresholds]
    width = max(map(len, labels), default=0)
    return [
        f"Detected by {model.id}:",
        *(f"  {label:{width}}  {found.get(label, 'none')}" for label in labels),
    ]
