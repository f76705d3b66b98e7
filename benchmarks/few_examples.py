"""How well int8 models learn ESC-10 from a few examples, and how quiet they stay on other sound.

    python benchmarks/few_examples.py [--recipe NAME] [--examples N] [--draws N] [--chorus]
    python benchmarks/few_examples.py --manifest esc-10.csv

Each draw takes N clips a class, fits a model as `edge-train fit` does, and tests it as
`edge-train evaluate` does on every clip that shares no source recording with them. The model then
hears the corpus's birds, frogs, crickets and ultrasonic field noise, none of which is a class.
The corpus is corpus/ under EDGE_CLASSIFY_TEST_AUDIO. A draw takes half a minute with the slim
network and two with ResNet50. `--manifest` only lists the clips, for `edge-train experiment`.
`--chorus` first lays each clip in a longer stretch of that wildlife.
"""

import argparse
import csv
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from chorus import laid_in_choruses

from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify_train.console import console
from edge_classify_train.data.audio import open_entry, sample_rate_of
from edge_classify_train.data.library import Entry, Library
from edge_classify_train.evaluation.evaluate import evaluate
from edge_classify_train.evaluation.intervals import mean_of_repeats
from edge_classify_train.studies.sun_run import draw
from edge_classify_train.training.fit import fit
from edge_classify_train.training.job import Job
from edge_classify_train.training.recipe import load_recipe

ESC_10 = "karolpiczak/ESC-10"
CHORUS_SOURCES = "rosuH/YSL", "rafaelmardojai/blanket"
KINDS = {
    "animal": ["Dog bark", "Rooster"],
    "person": ["Baby cry", "Person sneeze"],
    "elements": ["Rain", "Sea waves", "Fire crackling"],
    "machine": ["Helicopter", "Chainsaw", "Clock tick"],
}


def share_with_a_label(model: Model, entries: list[Entry]) -> float:
    """Of the windows, those in which any label passes its threshold."""
    thresholds = np.array([model.info.thresholds.get(label, 2) for label in model.info.labels])
    passed = []
    for entry in entries:
        recording = open_entry(entry)
        if recording.rate_problem(model.info.front_end.min_sample_rate):
            continue
        detector = Detector(
            model,
            sample_rate_of(recording),
            lambda _, scores: passed.append((scores >= thresholds).any()),
        )
        detector.feed(recording.span().samples[:, 0])
        detector.finish()
    return float(np.mean(passed))


def one_draw(
    clips: list[Entry], others: dict[str, list[Entry]], recipe: str, examples: int, seed: int
) -> dict[str, float]:
    sizes = dict.fromkeys(sorted({clip.label for clip in clips}), examples)
    training, test = draw(clips, sizes, np.random.default_rng(seed))
    with tempfile.TemporaryDirectory() as folder:
        out, started = Path(folder) / "few.tflite", time.process_time()
        fit(Job(Library(Path(ESC_10), tuple(training)), out, seed), load_recipe(recipe))
        print(f"draw {seed}: fit took {time.process_time() - started:.0f} CPU s", end="")
        model = Model.load(out)
    evaluation = evaluate(model, test)
    passed = [
        each.scores[each.truth] >= model.info.thresholds[evaluation.classes[each.truth]]
        for each in evaluation.outcomes
    ]
    return {
        "balanced accuracy": evaluation.metrics.overall["balanced_accuracy"].value,
        "clips whose own label passes": float(np.mean(passed)),
        **{f"false alarms, {name}": share_with_a_label(model, own) for name, own in others.items()},
    }


def main(scratch: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--recipe", default="few-examples")
    parser.add_argument("--examples", type=int, default=10)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--chorus", action="store_true", help="lay the clips in animal choruses")
    parser.add_argument("--manifest", type=Path)
    arguments = parser.parse_args()
    corpus = Path(os.environ["EDGE_CLASSIFY_TEST_AUDIO"]).resolve() / "corpus"
    with (corpus / "manifest.csv").open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream))

    def entries(wanted) -> list[Entry]:
        return [Entry(corpus / r["file"], r["group"], r["label"]) for r in rows if wanted(r)]

    clips = entries(lambda row: row["source"] == ESC_10)
    if arguments.manifest:
        kind_of = {label: kind for kind, labels in KINDS.items() for label in labels}
        with arguments.manifest.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream)
            writer.writerow(["file", "label", "group", "taxon"])
            writer.writerows(
                [each.path, each.label, each.group, kind_of[each.label]] for each in clips
            )
        return
    others = {
        "wildlife": entries(lambda row: row["kind"] == "audible" and row["source"] != ESC_10),
        "recorder noise": entries(lambda row: row["kind"] == "noise"),
    }
    if arguments.chorus:
        choruses = entries(lambda row: row["source"] in CHORUS_SOURCES)
        clips = laid_in_choruses(clips, [each.path for each in choruses], scratch, seed=0)
    console.quiet = True
    draws = []
    for seed in range(arguments.draws):
        draws.append(one_draw(clips, others, arguments.recipe, arguments.examples, seed))
        print("".join(f"; {name} {value:.1%}" for name, value in draws[-1].items()), flush=True)
    for name in draws[0]:
        print(f"{name}: {mean_of_repeats([each[name] for each in draws])}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
