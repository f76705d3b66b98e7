"""How well `edge-train discover` recovers a Bengalese finch's syllables without their labels.

    python benchmarks/discovery.py [--backbone NAME] [--swap]

The last five of the corpus's ten recordings are searched, and compared with their published
Raven tables in time only, as the tables' frequencies are placeholders. A sound matches a
syllable if they share half of their joint length. For novelty, the first five recordings are the
known classes, with each syllable left out in turn. `--swap` exchanges the two halves.
The corpus is corpus/ under EDGE_CLASSIFY_TEST_AUDIO.
"""

import argparse
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score, homogeneity_completeness_v_measure

from edge_classify_train.console import console
from edge_classify_train.data.library import Entry
from edge_classify_train.data.loading import load_library
from edge_classify_train.discover.inventory import Inventory, Search, take_inventory

UNLISTED = "-"


def syllable_of_each(inventory: Inventory, entries: list[Entry]) -> np.ndarray:
    unmatched = {entry.path: list(entry.calls) for entry in entries}
    labels = []
    for find in inventory.finds:
        labels.append(UNLISTED)
        for call in unmatched[find.recording.path]:
            shared_s = min(call.end_s, find.end_s) - max(call.start_s, find.start_s)
            if shared_s >= (max(call.end_s, find.end_s) - min(call.start_s, find.start_s)) / 2:
                unmatched[find.recording.path].remove(call)
                labels[-1] = call.label
                break
    return np.array(labels)


def names_given(inventory: Inventory) -> np.ndarray:
    names = np.full(len(inventory.finds), "ungrouped", object)
    for cluster in inventory.clusters:
        names[cluster.members] = cluster.known_as or "new"
    return names


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--backbone", default="slim")
    parser.add_argument("--swap", action="store_true")
    arguments = parser.parse_args()
    console.quiet = True
    library = load_library(
        Path(os.environ["EDGE_CLASSIFY_TEST_AUDIO"], "corpus/train/audible/evfuncs")
    )
    entries = sorted(library.entries, key=lambda entry: entry.path, reverse=arguments.swap)
    known, searched = entries[:5], entries[5:]
    paths, search = [entry.path for entry in searched], Search(backbone=arguments.backbone)

    inventory = take_inventory(paths, search)
    truth = syllable_of_each(inventory, searched)
    listed, matched = sum(len(entry.calls) for entry in searched), truth != UNLISTED
    print(f"Found {matched.sum()} of {listed} syllables, and {(~matched).sum()} unlisted sounds.")
    # Each ungrouped sound counts as a cluster of its own.
    numbers = -1 - np.arange(len(truth))
    for number, cluster in enumerate(inventory.clusters):
        numbers[cluster.members] = number
    pair = truth[matched], numbers[matched]
    homogeneity, completeness, _ = homogeneity_completeness_v_measure(*pair)
    print(
        f"{len(inventory.clusters)} clusters for {len(library.labels)} syllables, "
        f"{(pair[1] < 0).sum()} syllables ungrouped. "
        f"Adjusted Rand {adjusted_rand_score(*pair):.2f}, "
        f"homogeneity {homogeneity:.2f}, completeness {completeness:.2f}."
    )

    held_back, taught = Counter(), Counter()
    for label in library.labels:
        without = [
            replace(entry, calls=tuple(call for call in entry.calls if call.label != label))
            for entry in known
        ]
        inventory = take_inventory(paths, replace(search, known=replace(library, entries=without)))
        names = names_given(inventory)
        own = Counter(names[truth == label].tolist())
        print(f"Without '{label}', its sounds are called: {dict(own)}")
        held_back.update(
            name if name in ("new", "ungrouped") else "known" for name in own.elements()
        )
        for name, true in zip(names[matched], truth[matched], strict=True):
            if true != label:
                taught[
                    "right" if name == true else name if name in ("new", "ungrouped") else "wrong"
                ] += 1
    for title, counts in ("Left out", held_back), ("Known", taught):
        print(title, {name: f"{count / counts.total():.1%}" for name, count in counts.items()})


if __name__ == "__main__":
    main()
