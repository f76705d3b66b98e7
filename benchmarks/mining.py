"""Recall and precision of `edge-train mine`, with four mouse calls as templates.

    python benchmarks/mining.py [CORPUS]

Each mouse recording that has a call table gives the templates in turn: four calls, chosen by
their rank in duration alone. The other recordings are
searched. A call is found if a candidate overlaps it in time, and a candidate is right if it
overlaps a call.
"""

import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge_classify.errors import UserError
from edge_classify_train.data.library import Entry
from edge_classify_train.data.loading import load_library
from edge_classify_train.mining.matching import Matcher
from edge_classify_train.mining.mine import search_all
from edge_classify_train.mining.templates import load_templates

THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)
PITCH_RANGES = (0.15, 0)
DURATION_QUANTILES = (0.35, 0.55, 0.75, 0.95)


def matcher_from(entry: Entry, pitch_range: float, folder: Path) -> Matcher:
    """Where a call is refused as too faint, the next shorter one stands in."""
    calls = sorted(entry.calls, key=lambda call: call.end_s - call.start_s)
    table, templates = folder / "template.csv", []
    for share in DURATION_QUANTILES:
        for call in reversed(calls[: int(share * len(calls)) + 1]):
            table.write_text(
                f"file,label,start,end\n{entry.path},mouse,{call.start_s},{call.end_s}"
            )
            with suppress(UserError):
                front_end, [template] = load_templates(table, None)
                templates.append(template)
                break
    return Matcher(front_end, templates, min(THRESHOLDS), pitch_range)


def counts(matcher: Matcher, entries: list[Entry]) -> np.ndarray:
    """For each threshold: calls found, calls, right candidates, candidates."""
    totals = np.zeros((len(THRESHOLDS), 4))
    for entry in entries:
        candidates = list(search_all(matcher, [entry], []))
        for total, threshold in zip(totals, THRESHOLDS, strict=True):
            kept = [each for each in candidates if each.score >= threshold]
            hits = [
                [call.overlaps(each.start_s, each.end_s) for each in kept] for call in entry.calls
            ]
            met = np.array(hits, bool).reshape(len(entry.calls), len(kept))
            total += met.any(axis=1).sum(), len(entry.calls), met.any(axis=0).sum(), len(kept)
    return totals


def main() -> None:
    default = Path(os.environ.get("EDGE_CLASSIFY_TEST_AUDIO", ".")) / "corpus"
    library = load_library(Path(sys.argv[1] if sys.argv[1:] else default) / "manifest.csv")
    mice = [entry for entry in library.entries if entry.label == "Mus musculus" and entry.calls]
    print(f"{sum(len(entry.calls) for entry in mice)} calls in {len(mice)} recordings")
    covered_s = sum(call.end_s - call.start_s for entry in mice for call in entry.calls)
    mice_s = sum(float(entry.columns["seconds"]) for entry in mice)
    print(f"They fill {covered_s / mice_s:.0%} of {mice_s:.0f} s, which is what chance would hit")
    noise = [entry for entry in library.held_out if entry.label == "noise"]
    noise_s = sum(float(entry.columns["seconds"]) for entry in noise)
    for pitch_range in PITCH_RANGES:
        started, folds, in_noise = time.process_time(), [], np.zeros(len(THRESHOLDS))
        for source in mice:
            with tempfile.TemporaryDirectory() as folder:
                matcher = matcher_from(source, pitch_range, Path(folder))
            folds.append(counts(matcher, [entry for entry in mice if entry is not source]))
            in_noise += counts(matcher, noise)[:, -1] * 60 / noise_s / len(mice)
        searched_s = (len(mice) - 1) * mice_s + len(mice) * noise_s
        speed = searched_s / (time.process_time() - started)
        print(f"pitch range {pitch_range}: {speed:.0f} s of sound per CPU second")
        for threshold, rows, false in zip(
            THRESHOLDS, np.swapaxes(folds, 0, 1), in_noise, strict=True
        ):
            found, calls, right, candidates = rows.sum(axis=0)
            recalls = rows[:, 0] / rows[:, 1]
            print(
                f"  threshold {threshold}: recall {found / calls:.0%} ({recalls.min():.0%} to "
                f"{recalls.max():.0%} by templates), precision {right / candidates:.0%}, "
                f"{false:.1f} candidates a minute in {noise_s:.0f} s of field noise"
            )


if __name__ == "__main__":
    main()
