"""How well and how fast `edge-classify learn` names species from a few real recordings.

    python benchmarks/species_learning.py [--model NAME.tflite] [CORPUS] [--seed N] [--only PART]
    python benchmarks/species_learning.py [--model NAME.tflite] --only fit [--recipe FILE.yaml]

CORPUS defaults to corpus/ under EDGE_CLASSIFY_TEST_AUDIO. The default backbone never heard the
corpus. Each recording is analysed once. Each draw then learns from folders of examples, by the
functions that `learn` runs, and scores every event. A recording's first suggestion is the one that
lasts longest among its events of the right group, and so is its label. No tested recording shares
a group (an animal, night or site) with an example, but for the rats: the corpus has them from one
study. Use other seeds than the default for any choice of method. It takes about two CPU minutes.

The part `fit` runs only when asked for. It teaches the same rats and mice with `edge-train fit`,
starting from the float weights beside the backbone (NAME.npz), and classifies the corpus with
each model. A draw takes minutes, unless `--recipe` shortens it.
"""

import argparse
import csv
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import cycle, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import yaml
from click.testing import CliRunner
from numpy.random import Generator

from edge_classify.batch.analysis import analyse
from edge_classify.cli.main import main as edge_classify
from edge_classify.detect.events import Event
from edge_classify.detect.model import Model
from edge_classify.detect.naming import LikelyName, Namer
from edge_classify.recorders.recording import read_recording
from edge_classify.species.examples import ExampleSource, gather
from edge_classify.species.fitting import fit
from edge_classify.species.sources import from_folders
from edge_classify.species.suggester import most_like
from edge_classify.store import analyses, verdicts
from edge_classify.store.analyses import stored_features
from edge_classify.store.database import open_store
from edge_classify.store.recordings import find_recording, save_recording
from edge_classify.store.records import Detection, Method, Placement
from edge_classify.store.selection import Selection, find_event, selected_events

REHEARSED_MODEL = Path(__file__).resolve().with_name("starter.rehearsed.tflite")
"""The bundled network before it trained on real sound, in int8, with thresholds of 0.5."""
USUAL_PARTS = ("bats3", "bats10", "rodents", "speed")
GENERA = ("Myotis", "Pipistrellus", "Rhinolophus")
NEVER_TAUGHT = ("Barbastella", "Eptesicus", "Plecotus")
RODENTS = ("Mus", "Rattus")
MOST_OF_A_GROUP = 3  # Of bats. One group is 70 single calls, which would be most of its genus.
SCORE_STEPS = (0.0, 0.2, 0.5, 0.7, 0.9, 1.01)
STORED_EVENTS, EVENTS_IN_A_RECORDING, VERDICTS = 100_000, 20, 200


@dataclass(frozen=True)
class File:
    path: Path
    kind: str
    genus: str
    group: str
    source: str


Seconds = dict[Path, Counter[tuple[str, str]]]
"""For each file, how long its events of each group and label last."""


class Named(NamedTuple):
    """What one learned model makes of the corpus."""

    labels: Seconds
    first_suggestions: Seconds
    scored: dict[Path, list[LikelyName]]
    """Each file's first suggestion for each of its events of the right group."""


def read_corpus(corpus: Path) -> list[File]:
    with (corpus / "manifest.csv").open(encoding="utf-8") as stream:
        return [
            File(
                (corpus / row["file"]).resolve(),
                *(row["kind"], row["label"].split()[0], row["group"], row["source"]),
            )
            for row in csv.DictReader(stream)
            if row["kind"] != "audible"
        ]


def run(*arguments: object, program: click.Command = edge_classify) -> None:
    result = CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def cpu_s_of_program(*arguments: object) -> float:
    """With Python's start."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "edge_classify", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


class Bench:
    def __init__(self, files: list[File], backbone: Path, scratch: Path) -> None:
        self.files, self.backbone, self.scratch = files, backbone, scratch
        self.results, self.model = scratch / "results", scratch / "learned.tflite"
        self.network = Model.load(backbone)
        self._sources: dict[File, ExampleSource] = {}

    @cached_property
    def events(self) -> dict[Path, list[Event]]:
        events: dict[Path, list[Event]] = {each.path: [] for each in self.files}
        for path in events:
            recording = read_recording(path)
            if not recording.rate_problem(self.network.info.front_end.min_sample_rate):
                events[path] = [each.event for each in analyse(recording, self.network).detections]
        return events

    def classify(self, files: Iterable[File], model: Path, out: Path) -> None:
        paths = (each.path for each in files)
        run(*paths, "--model", model, "--out", out, "--jobs", 1, "--site", "corpus")

    def folders(self, examples: Iterable[File]) -> Path:
        root = Path(tempfile.mkdtemp(dir=self.scratch))
        for number, each in enumerate(examples):
            folder = root / each.genus / each.group.replace("/", " ")
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}{each.path.suffix}").symlink_to(each.path)
        return root

    def taught(self, examples: Iterable[File]) -> Named:
        sources = []
        for each in examples:
            if each not in self._sources:
                self._sources[each] = from_folders(self.folders([each]), self.network)
            sources.append(self._sources[each])
        namer = Namer(fit(gather(sources, self.network), self.network.id))
        named = Named(defaultdict(Counter), defaultdict(Counter), defaultdict(list))
        for file in self.files:
            for event in self.events[file.path]:
                assert event.features
                ranked = namer.likely_names(event.label, event.features)
                first = ranked[0] if ranked else LikelyName(event.label, None)
                label = namer.named(event).label
                named.labels[file.path][event.label, label] += event.duration_s
                named.first_suggestions[file.path][event.label, first.name] += event.duration_s
                if event.label == file.kind:
                    named.scored[file.path].append(first)
        return named

    def fitted(self, examples: Iterable[File], recipe: Path | None) -> Named:
        from edge_classify_train.cli.main import main as edge_train

        settings = yaml.safe_load(recipe.read_bytes()) if recipe else {}
        settings["weights"] = str(self.backbone.resolve().with_suffix(".npz"))
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (folder / "recipe.yaml").write_text(yaml.safe_dump(settings), encoding="utf-8")
        options = "--recipe", folder / "recipe.yaml", "--out", folder / "fitted.tflite"
        run("fit", self.folders(examples), *options, "--allow-loss", program=edge_train)
        self.classify(self.files, folder / "fitted.tflite", folder / "results")
        seconds = seconds_in(folder / "results")
        return Named(seconds, seconds, defaultdict(list))

    def of_genus(self, genus: str) -> list[File]:
        return [each for each in self.files if each.genus == genus]


def seconds_in(results: Path) -> Seconds:
    seconds: Seconds = defaultdict(Counter)
    with (results / "detections.csv").open(encoding="utf-8-sig") as stream:
        for row in csv.DictReader(stream):
            seconds[Path(row["path"])][row["group"], row["label"]] += float(row["duration_s"])
    return seconds


def name_of(file: File, seconds: Seconds) -> str | None:
    """None if no event of its group was found."""
    own = {label: s for (group, label), s in seconds[file.path].items() if group == file.kind}
    return max(own, key=own.__getitem__, default=None)


def bears(file: File, seconds: Seconds, names: Sequence[str]) -> bool:
    return any(label in names for _, label in seconds[file.path])


def shuffled(items: Iterable[File], rng: Generator) -> list[File]:
    listed = list(items)
    return [listed[index] for index in rng.permutation(len(listed))]


def split(
    files: list[File], count: int, by: str, most: int, rng: Generator
) -> tuple[list[File], list[File]]:
    """Examples from groups or sources drawn at random, and the files of all the others."""
    units = defaultdict(list)
    for file in shuffled(files, rng):
        units[getattr(file, by)].append(file)
    examples, tested = list[File](), list[File]()
    for unit in rng.permutation(sorted(units)):
        if len(examples) < count:
            examples += units[unit][: min(most, count - len(examples))]
        else:
            tested += units[unit][: most if by == "group" else None]
    return examples, tested


def accuracies(tested: Iterable[list[File]], named: Named) -> dict[str, float]:
    """Return shares of recordings, balanced over the classes."""
    shares, seconds = defaultdict(list), named.labels
    for files in tested:
        first = [name_of(each, named.first_suggestions) == each.genus for each in files]
        shares["first suggestion right"].append(sum(first) / len(first))
        names, genus, kind = [name_of(f, seconds) for f in files], files[0].genus, files[0].kind
        found = [name for name in names if name]
        shares["label right"].append(names.count(genus) / len(names))
        shares["no event of its group"].append(names.count(None) / len(names))
        shares["left as its group"].append(names.count(kind) / len(names))
        shares["wrong name"].append(sum(n not in (genus, kind) for n in found) / len(names))
        shares["right, of those with an event"] += (
            [found.count(genus) / len(found)] if found else []
        )
    return {name: float(np.mean(own)) for name, own in shares.items()}


def plain_share(files: list[File], seconds: Seconds) -> float:
    """Of the recordings in which a bat was found, those in which no event got a genus."""
    found = [each for each in files if name_of(each, seconds)]
    return float(np.mean([not bears(each, seconds, GENERA) for each in found]))


def judged_scores(files: Iterable[File], named: Named) -> list[tuple[float, bool]]:
    """Return the score of each event's first suggestion, and whether that is right."""
    return [(x.score or 0, x.name == file.genus) for file in files for x in named.scored[file.path]]


def show_scores(title: str, judged: list[tuple[float, bool]]) -> None:
    print(f"  Events of all draws by score, {title}:")
    for low, high in pairwise(SCORE_STEPS):
        if right := [is_right for score, is_right in judged if low <= score < high]:
            print(f"    from {low}: {100 * np.mean(right):5.1f} % right of {len(right)}")


def show(title: str, draws: list[dict[str, float]]) -> None:
    print(f"{title} (mean of {len(draws)} draws, and its standard error)")
    for name in draws[0]:
        values = 100 * np.array([draw[name] for draw in draws])
        error = values.std(ddof=1) / len(values) ** 0.5 if len(values) > 1 else np.nan
        print(f"  {name:44} {values.mean():5.1f} % ± {error:.1f}", flush=True)


def bats(bench: Bench, count: int, draws: int, rng: Generator) -> None:
    figures, beside_untaught, beside_left_out = [], [], []
    untaught = [file for genus in NEVER_TAUGHT for file in bench.of_genus(genus)]
    for left_out in islice(cycle(GENERA), draws):
        splits = [split(bench.of_genus(g), count, "group", MOST_OF_A_GROUP, rng) for g in GENERA]
        examples = [file for own, _ in splits for file in own]
        named = bench.taught(examples)
        seconds, every_tested = named.labels, [file for _, tested in splits for file in tested]
        figure = accuracies((tested for _, tested in splits), named)
        beside_untaught += judged_scores(every_tested + untaught, named)
        for genus in NEVER_TAUGHT:
            figure[f"{genus}, untaught, stays plain"] = plain_share(bench.of_genus(genus), seconds)
        named = bench.taught(each for each in examples if each.genus != left_out)
        seconds = named.labels
        beside_left_out += judged_scores(every_tested + untaught, named)
        own, tested = splits[GENERA.index(left_out)]
        figure["each of the three, left out, stays plain"] = plain_share(own + tested, seconds)
        plain = [share for name, share in figure.items() if name.endswith("stays plain")]
        figure["a left-out genus stays plain, over all six"] = np.average(
            plain, weights=[1, 1, 1, 3]
        )
        figures.append(figure)
    show(f"{', '.join(GENERA)} from {count} recordings each", figures)
    show_scores(f"with {', '.join(NEVER_TAUGHT)} untaught", beside_untaught)
    show_scores("with one of the three untaught too", beside_left_out)


def rodents(
    bench: Bench, how: str, teach: Callable[[list[File]], Named], draws: int, rng: Generator
) -> None:
    others = [each for each in bench.files if each.kind != "small_mammal"]
    figures, judged = [], []
    for _ in range(draws):
        mice, other_mice = split(bench.of_genus("Mus"), 10, "source", 5, rng)
        rats = shuffled(bench.of_genus("Rattus"), rng)
        learned = teach(mice + rats[:10])
        figure, seconds = accuracies([other_mice, rats[10:]], learned), learned.labels
        judged += judged_scores(other_mice + rats[10:] + bench.of_genus("Peromyscus"), learned)
        for kinds in ["bat"], ["insect"], ["noise"], ["bat", "insect", "noise"]:
            named = [bears(each, seconds, RODENTS) for each in others if each.kind in kinds]
            figure[f"given either name, of {len(named)} {'/'.join(kinds)}"] = float(np.mean(named))
        figures.append(figure)
    show(f"Mouse and rat by {how} from 10 each, with mice from other laboratories", figures)
    if judged:
        show_scores("with one deer mouse untaught", judged)


def fill_season(bench: Bench, out: Path) -> None:
    """The corpus's events over and over, with some verdicts. They have no clips."""
    model = Model.load(bench.backbone)
    assert model.network_id
    bench.classify(bench.files, bench.backbone, bench.results)
    with open_store(bench.results) as store:
        rows = list(selected_events(store, Selection()))
        stored = find_recording(store, rows[0].fingerprint)
        assert stored
        events = cycle(
            [
                replace(
                    row.event,
                    label=row.detected_as,
                    named_from=None,
                    features=stored_features(store, row.id, model.network_id),
                )
                for row in rows
            ]
        )
    with open_store(out, create=True) as store, store.transaction():
        for number in range(STORED_EVENTS // EVENTS_IN_A_RECORDING):
            recorded = replace(stored, fingerprint=f"{number}", file=f"{number}.wav")
            recorded = replace(recorded, path=None, bare_fingerprint=None)
            recording_id = save_recording(store, recorded, Placement(site=f"site {number % 10}"))
            analysis_id = analyses.begin_analysis(store, recording_id, Method.using(model))
            detections = [
                Detection(0, replace(next(events), offset_s=6.0 * at))
                for at in range(EVENTS_IN_A_RECORDING)
            ]
            analyses.add_events(store, analysis_id, detections)
        verdicts.confirm(store, *range(1, STORED_EVENTS, STORED_EVENTS // VERDICTS))


def speed(bench: Bench, rng: Generator) -> None:
    examples = [f for g in GENERA for f in split(bench.of_genus(g), 10, "group", 3, rng)[0]]
    learning = "learn", bench.folders(examples), "--model", bench.backbone, "--to", bench.model
    print(f"learn on {len(examples)} recordings of bats: {cpu_s_of_program(*learning):.1f} CPU s")

    fill_season(bench, season := bench.scratch / "season")
    naming_s = cpu_s_of_program("name", bench.model, "--out", season)
    print(f"name on {STORED_EVENTS:,} events, with new tables and report: {naming_s:.1f} CPU s")
    with open_store(season) as store:
        network_id, started_s = str(Model.load(bench.backbone).network_id), time.process_time()
        most_like(store, Selection(), find_event(store, 1), network_id, 2000)
        print(f"Ordering them by likeness: {time.process_time() - started_s:.1f} CPU s")

    files = [
        each for each in bench.files if each.genus in GENERA and each.path.stat().st_size > 1e5
    ]
    times_s = defaultdict(list)
    for number, model in enumerate([bench.backbone, bench.model] * 5):
        started_s = time.process_time()
        bench.classify(files, model, bench.scratch / f"timed{number}")
        times_s[model].append(time.process_time() - started_s)
    plain_s, naming_s = map(min, times_s.values())
    print(
        f"Classifying {len(files)} recordings full of bats, best of 5: {plain_s:.2f} CPU s, and "
        f"{naming_s:.2f} with the learned model ({naming_s / plain_s - 1:+.1%})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    audio = Path(os.environ.get("EDGE_CLASSIFY_TEST_AUDIO", "."))
    parser.add_argument("corpus", nargs="?", type=Path, default=audio / "corpus")
    parser.add_argument("--model", type=Path, default=REHEARSED_MODEL, help="the backbone")
    parser.add_argument("--draws", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=[*USUAL_PARTS, "fit"], action="append")
    parser.add_argument("--recipe", type=Path, help="for fit, in place of the default recipe")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(read_corpus(asked.corpus), asked.model, Path(scratch))
        print(f"Backbone: {Model.load(asked.model).id}")
        fitted = partial(bench.fitted, recipe=asked.recipe)
        parts = {
            "bats3": lambda rng: bats(bench, 3, asked.draws, rng),
            "bats10": lambda rng: bats(bench, 10, asked.draws, rng),
            "rodents": lambda rng: rodents(bench, "learn", bench.taught, asked.draws, rng),
            "fit": lambda rng: rodents(bench, "fit", fitted, asked.draws, rng),
            "speed": lambda rng: speed(bench, rng),
        }
        for name in asked.only or USUAL_PARTS:
            parts[name](np.random.default_rng(asked.seed))


if __name__ == "__main__":
    main()
