"""How well models learn from a few examples, and how quiet they stay on other sound.

    python benchmarks/few_examples.py [--recipe NAME] [--test NAME...] [--examples N] [--fits]
    python benchmarks/few_examples.py --manifest esc-10.csv

Each draw takes N clips a class, learns from them, and is tested on every clip that shares no group
with them. It then hears the corpus's birds, frogs and crickets, and its recorder noise. The corpus
is corpus/ under EDGE_CLASSIFY_TEST_AUDIO. README.md describes the tests.

The draws share one int8 backbone and its features, and their last layer runs in float, with its
scores rounded as int8 rounds them. With `--fits`, each draw makes and tests a model file as
`edge-train fit` and `evaluate` do, which takes many times as long. `--seed` mixes other clips, to
tune on. `--manifest` only lists the clips, for `edge-train experiment`.
"""

import argparse
import csv
import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from chorus import laid_in_choruses
from long_songs import long_songs
from pitched_calls import pitched_calls

from edge_classify.detect.detector import Detector
from edge_classify.detect.front_end import FrontEnd, Picture
from edge_classify.detect.model import Model
from edge_classify.detect.views import score_views
from edge_classify_train.console import console
from edge_classify_train.data.audio import PowerStream, open_entry, sample_rate_of
from edge_classify_train.data.library import Entry, Library
from edge_classify_train.dataset.labelled_sounds import labelled_sounds
from edge_classify_train.evaluation.evaluate import evaluate
from edge_classify_train.evaluation.intervals import mean_of_repeats
from edge_classify_train.studies.sun_run import draw
from edge_classify_train.training.fit import fit
from edge_classify_train.training.inputs import dataset_for, sampler_of, synthetic_for
from edge_classify_train.training.job import Job
from edge_classify_train.training.recipe import Recipe, load_recipe
from edge_classify_train.training.transfer import Embedders, learn, views_of

ESC_10 = "karolpiczak/ESC-10"
CHORUS_SOURCES = "rosuH/YSL", "rafaelmardojai/blanket"
TESTS = "plain", "chorus", "pitch", "songs"
INT8_STEPS = 256
KINDS = {
    "animal": ["Dog bark", "Rooster"],
    "person": ["Baby cry", "Person sneeze"],
    "elements": ["Rain", "Sea waves", "Fire crackling"],
    "machine": ["Helicopter", "Chainsaw", "Clock tick"],
}

Figures = dict[str, float]


class Corpus:
    def __init__(self) -> None:
        self.root = Path(os.environ["EDGE_CLASSIFY_TEST_AUDIO"]).resolve() / "corpus"
        with (self.root / "manifest.csv").open(encoding="utf-8") as stream:
            self.rows = list(csv.DictReader(stream))

    def entries(self, wanted) -> list[Entry]:
        return [
            Entry(self.root / row["file"], row["group"], row["label"])
            for row in self.rows
            if wanted(row)
        ]

    def clips(self, test: str, folder: Path, seed: int = 0) -> list[Entry]:
        """Return a test's clips. Those that have to be mixed are written to `folder`."""
        choruses = [x.path for x in self.entries(lambda row: row["source"] in CHORUS_SOURCES)]
        if test == "songs":
            return long_songs(choruses, folder, seed)
        if test == "pitch":
            clips = pitched_calls(self.root, self.rows, folder, seed)
        else:
            clips = self.entries(lambda row: row["source"] == ESC_10)
        return clips if test == "plain" else laid_in_choruses(clips, choruses, folder, seed)

    def other_sounds(self, front_end: FrontEnd) -> dict[str, list[Entry]]:
        """Return the recordings that hold no class. The finch is left out, as it is one."""
        kinds = {
            "wildlife": self.entries(lambda row: row["source"] in CHORUS_SOURCES),
            "recorder noise": self.entries(lambda row: row["kind"] == "noise"),
        }
        return {
            kind: [x for x in own if not open_entry(x).rate_problem(front_end.min_sample_rate)]
            for kind, own in kinds.items()
        }


def draws(
    clips: list[Entry], examples: int, count: int
) -> Iterator[tuple[int, list[Entry], list[Entry]]]:
    """Yield each draw's seed, the clips to learn from, and those to test on."""
    sizes = dict.fromkeys(sorted({clip.label for clip in clips}), examples)
    for seed in range(count):
        yield seed, *draw(clips, sizes, np.random.default_rng(seed))


def passing(passes: np.ndarray, truth) -> Figures:
    """Return the shares of clips in which the right label, and any other, passes its threshold."""
    own = passes[np.arange(len(passes)), truth]
    return {"own label passes": own.mean(), "wrong label passes": (passes.sum(axis=1) > own).mean()}


def share_with_a_label(model: Model, entries: list[Entry]) -> float:
    """Return the share of the windows in which any label passes its threshold."""
    thresholds = np.array([model.info.thresholds.get(label, 2) for label in model.info.labels])
    passed = []
    for entry in entries:
        recording = open_entry(entry)
        detector = Detector(
            model,
            sample_rate_of(recording),
            lambda _, scores: passed.append((scores >= thresholds).any()),
        )
        detector.feed(recording.span().samples[:, 0])
        detector.finish()
    return float(np.mean(passed))


def by_whole_fits(
    corpus: Corpus, clips: list[Entry], recipe: Recipe, examples: int, count: int, folder: Path
) -> Iterator[Figures]:
    for seed, training, test in draws(clips, examples, count):
        out, started = folder / f"{seed}.tflite", time.process_time()
        fit(Job(Library(folder, tuple(training)), out, seed), recipe)
        model, fitted = Model.load(out), time.process_time()
        evaluation = evaluate(model, test)
        print(f"fit {fitted - started:.0f} CPU s, test {time.process_time() - fitted:.0f} CPU s")
        scores = np.array([each.scores for each in evaluation.outcomes])
        thresholds = [model.info.thresholds[label] for label in evaluation.classes]
        others = corpus.other_sounds(model.info.front_end)
        yield {
            "balanced accuracy": evaluation.metrics.overall["balanced_accuracy"].value,
            **passing(scores >= thresholds, [each.truth for each in evaluation.outcomes]),
            **{f"{kind} fires": share_with_a_label(model, own) for kind, own in others.items()},
        }


def detector_views(entry: Entry, front_end: FrontEnd) -> list[Picture | None]:
    """Return the view that the detector shows its network of each window, if it shows one."""
    views = []
    for window in PowerStream(open_entry(entry), front_end, 0).windows():
        shown = []
        score_views(shown.append, 1, window, front_end)
        views.append(shown[0] if shown else None)
    return views


def by_shared_features(
    corpus: Corpus, clips: list[Entry], recipe: Recipe, examples: int, count: int, folder: Path
) -> Iterator[Figures]:
    job = Job(Library(folder, tuple(clips)), folder / "unwritten.tflite")
    job.work_folder.mkdir()
    dataset = dataset_for(job, recipe)
    windows, synthetic = [*dataset.train, *dataset.validation], synthetic_for(job, recipe, dataset)
    embedder_for = Embedders(sampler_of(windows, synthetic, recipe, dataset), seed=0)
    others = corpus.other_sounds(dataset.front_end)
    heard = [*clips, *(entry for own in others.values() for entry in own)]
    source, is_shown = [], []

    def shown_views() -> Iterator[Picture]:
        for entry in heard:
            views = detector_views(entry, dataset.front_end)
            source.extend([heard.index(entry)] * len(views))
            is_shown.extend(view is not None for view in views)
            yield from (view for view in views if view is not None)

    features = list(embedder_for(recipe)(shown_views()))
    rows_of = {entry: np.flatnonzero(np.equal(source, at)) for at, entry in enumerate(heard)}
    for seed, training, test in draws(clips, examples, count):
        own = [window for window in windows if window.entry in training]
        sounds = labelled_sounds(own, recipe.max_examples, seed)
        views = views_of(sounds, sampler_of(own, synthetic, recipe, dataset), recipe, embedder_for)
        classifier = learn(views, embedder_for, recipe, seed)
        threshold = classifier.threshold(recipe)
        scores = np.zeros((len(source), len(views.labels)))
        scores[is_shown] = np.rint(INT8_STEPS * np.asarray(classifier.head(features))[:, :-1])
        scores /= INT8_STEPS
        scores *= np.eye(len(views.labels))[scores.argmax(axis=1)]  # The labels are rivals.
        best = np.array([scores[rows_of[clip]].max(axis=0) for clip in test])
        truth = np.array([views.labels.index(clip.label) for clip in test])
        is_right, fires = best.argmax(axis=1) == truth, scores.max(axis=1) >= threshold
        yield {
            "balanced accuracy": np.mean([is_right[truth == each].mean() for each in set(truth)]),
            **passing(best >= threshold, truth),
            **{
                f"{kind} fires": fires[np.concatenate([rows_of[x] for x in entries])].mean()
                for kind, entries in others.items()
            },
        }


def write_manifest(clips: list[Entry], path: Path) -> None:
    kind_of = {label: kind for kind, labels in KINDS.items() for label in labels}
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["file", "label", "group", "taxon"])
        writer.writerows([each.path, each.label, each.group, kind_of[each.label]] for each in clips)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--recipe", default="few-examples")
    parser.add_argument("--test", nargs="+", choices=TESTS, default=TESTS)
    parser.add_argument("--examples", type=int, default=3)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fits", action="store_true", help="make a model file in each draw")
    parser.add_argument("--manifest", type=Path)
    arguments, corpus = parser.parse_args(), Corpus()
    if arguments.manifest:
        write_manifest(corpus.clips("plain", Path()), arguments.manifest)
        return
    console.quiet, recipe = True, load_recipe(arguments.recipe)
    run = by_whole_fits if arguments.fits else by_shared_features
    for test in arguments.test:
        with tempfile.TemporaryDirectory() as name:
            clips, figures = corpus.clips(test, Path(name), arguments.seed), []
            for each in run(corpus, clips, recipe, arguments.examples, arguments.draws, Path(name)):
                figures.append(each)
                print("; ".join(f"{key} {value:.1%}" for key, value in each.items()), flush=True)
        for key in figures[0]:
            print(f"{test}, {key}: {mean_of_repeats([each[key] for each in figures])}", flush=True)


if __name__ == "__main__":
    main()
