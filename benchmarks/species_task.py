"""How well `edge-train fit`, with no options, learns a real ultrasonic task.

    python benchmarks/species_task.py [CORPUS] [--out DIR] [--seed N] [--manifest-only]

CORPUS defaults to corpus/ under EDGE_CLASSIFY_TEST_AUDIO. The classes are mouse, rat, insect,
noise, and each bat genus that has three groups to train on. The model learns from the corpus's
`train` rows and is tested on its `evaluate` rows, which come from other people's recorders.
It is a measurement only: the model is never shipped.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from edge_classify_train.data.library import Entry, is_negative
from edge_classify_train.data.loading import load_library

MIN_GROUPS = 3
RODENTS = {"Mus": "mouse", "Rattus": "rat"}
UNNAMED_BATS = "Chiroptera"


def class_of(kind: str, species: str) -> str | None:
    genus = species.split()[0]
    if kind == "bat":
        return None if genus == UNNAMED_BATS else genus
    return {"small_mammal": RODENTS.get(genus), "insect": "insect", "noise": "noise"}.get(kind)


def write_manifest(corpus: Path, path: Path, *, hold_out: bool = True) -> None:
    """A row for each recording, and one for each call where the corpus has a table of them."""
    by_species = load_library(corpus / "manifest.csv")
    by_kind = load_library(corpus / "manifest.csv", label_column="kind")
    kinds = {entry.path: entry for entry in (*by_kind.entries, *by_kind.held_out)}
    entries: list[tuple[Entry, str]] = [
        (entry, label)
        for entry in (*by_species.entries, *by_species.held_out)
        if (label := class_of(entry.columns["kind"], entry.columns["label"]))
    ]
    groups = defaultdict(set)
    for entry, label in entries:
        if not entry.evaluate_only:
            groups[label].add(entry.group)
    classes = {label for label, own in groups.items() if len(own) >= MIN_GROUPS} | {"rat"}
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["file", "group", "use", "label", "start_s", "end_s", "low_hz", "high_hz"])
        for entry, label in entries:
            if label not in classes:
                continue
            use = "evaluate" if hold_out and entry.evaluate_only else "train"
            writer.writerow([entry.path, entry.group, use, label])
            kind_at = {(call.start_s, call.low_hz): call.label for call in kinds[entry.path].calls}
            for call in () if is_negative(label) else entry.calls:
                own = class_of(kind_at[call.start_s, call.low_hz], call.label)
                if own in classes:
                    times = call.start_s, call.end_s, call.low_hz, call.high_hz
                    writer.writerow([entry.path, entry.group, use, own, *times])


def run(program: str, *arguments: object) -> str:
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(manifest: Path, seed: int) -> None:
    model, results = manifest.with_name("species.tflite"), manifest.with_name("results")
    started = time.monotonic()
    run("edge-train", "fit", manifest, "--out", model, "--seed", seed)
    wall_s, usage = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    figures = json.loads(run("edge-train", "evaluate", model, manifest, "--json"))
    mice = [entry.path for entry in load_library(manifest).held_out if entry.label == "mouse"]
    run("edge-classify", *mice, "--model", model, "--out", results)
    with (results / "detections.csv").open(encoding="utf-8-sig") as stream:
        found = {row["file"] for row in csv.DictReader(stream) if row["label"] == "mouse"}

    low, high = figures["intervals"]["balanced_accuracy"]
    print(f"fit: {wall_s:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, ", end="")
    print(f"{usage.ru_maxrss / 1e6:.1f} GB at most")
    print(f"balanced accuracy: {figures['balanced_accuracy']:.1%} ({low:.0%} to {high:.0%})")
    for index, (name, each) in enumerate(figures["per_class"].items()):
        print(f"  {name}: {figures['confusion'][index][index]} of {each['trials']} recordings")
    print(f"edge-classify --model: a mouse event in {len(found)} of {len(mice)} mouse recordings")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    audio = Path(os.environ.get("EDGE_CLASSIFY_TEST_AUDIO", "."))
    parser.add_argument("corpus", nargs="?", type=Path, default=audio / "corpus")
    parser.add_argument("--out", type=Path, help="keep the manifests, model and report here")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--manifest-only", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.out or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        write_manifest(arguments.corpus, folder / "task.csv")
        write_manifest(arguments.corpus, folder / "pooled.csv", hold_out=False)
        if not arguments.manifest_only:
            measure(folder / "task.csv", arguments.seed)


if __name__ == "__main__":
    main()
