"""How often a starter model finds calls and raises false alarms: the figures of the model card.

    python benchmarks/starter_model.py CORPUS SCRATCH [--model FILE]   the `use = evaluate` files
    python benchmarks/starter_model.py CORPUS SCRATCH --folds          three folds of `use = train`
    python benchmarks/starter_model.py CORPUS SCRATCH --only PART...   some parts of either

Every figure is per file, at the model's own thresholds, from the tables that `edge-classify`
writes. A fold's model is SCRATCH/fold-N.tflite, and --folds trains it first if it is not there.
SCRATCH also keeps the made-up recordings, about 17 GB: delete a folder to have it made anew.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import numpy as np
import soundfile
import starter_audio as audio
import starter_night as night
import wild_calls
from starter_folds import FOLDS, Groups, fold_groups
from starter_trials import SOCIAL, Trials, is_short_rodent, read_table, with_hosts

from edge_classify.batch.demo import write_card
from edge_classify.detect.model import Model
from edge_classify_train.evaluation.intervals import wilson

CHANGED_COPIES = 3
NIGHT_THRESHOLDS = 0.4, 0.5, 0.6, 0.7, 0.8, 0.9
SNRS_DB = (5, 10, 15, 20, 25, 30)
FEWEST_FOR_A_MEDIAN = 5
TRIALS_PER_KIND = 40
MAMMAL, BAT, INSECT, AUDIBLE = "small_mammal", "bat", "insect", "audible"

Events = list[dict[str, str]]
"""One file's rows of detections.csv."""
Results = list[tuple[dict, Events]]
"""Rows of the manifest, each with its events."""


def classify(files: list[Path], model: Path | None, settings: str = "") -> list[Events]:
    """Each file's events, from one call of the program."""
    if not files:
        return []
    with tempfile.TemporaryDirectory() as out:
        config = Path(out, "settings.yaml")
        config.write_text("clips: {max_gb: 0}\n" + settings)
        command = [sys.executable, "-m", "edge_classify", *files, "--out", out, "--config", config]
        run = subprocess.run(
            command + (["--model", model] if model else []), capture_output=True, text=True
        )
        if run.returncode:
            sys.exit(f"edge-classify exited with {run.returncode}:\n{run.stdout}{run.stderr}")
        events = {file: [] for file in files}
        for row in read_table(Path(out, "detections.csv")):
            events[Path(row["path"])].append(row)
        check_each_was_analysed(files, read_table(Path(out, "recordings.csv")), events)
    return [events[file] for file in files]


def check_each_was_analysed(
    files: list[Path], recordings: list[dict[str, str]], events: dict[Path, Events]
) -> None:
    """A file that was left out, cut short or taken for a copy must not pass as one with no call."""
    listed = Counter(Path(row["path"]) for row in recordings)
    if odd := (listed - Counter(files)) + (Counter(files) - listed):
        sys.exit(f"recordings.csv does not list these once each: {', '.join(map(str, odd))}")
    for row in recordings:
        file = Path(row["path"])
        if (
            row["status"] != "analysed"
            or abs(float(row["analysed_s"]) - soundfile.info(file).duration) > 0.01
            or int(row["detections"]) != len(events[file])
        ):
            sys.exit(f"{file} was not analysed whole, with {len(events[file])} events: {row}")


@dataclass(frozen=True)
class Figure:
    name: str
    value: str

    def __str__(self) -> str:
        return f"| {self.name} | {self.value} |"


def scores(events: Events, *labels: str) -> list[float]:
    return [float(event["score"]) for event in events if event["label"] in labels]


def having(files: list[Events], *labels: str) -> list[bool]:
    return [bool(scores(events, *labels)) for events in files]


def of_kind(results: Results, kind: str) -> list[Events]:
    return [events for row, events in results if row["kind"] == kind]


def share(hits: list[bool]) -> str:
    return f"{sum(hits)}/{len(hits)}, {wilson(sum(hits) / len(hits), len(hits))}"


def counted(name: str, hits: list[bool]) -> Figure:
    return Figure(name, share(hits))


def is_other_ultrasound(row: dict) -> bool:
    return row["kind"] not in (MAMMAL, AUDIBLE)


def false_mammals(treatment: str, results: Results) -> Figure:
    hits = having([events for row, events in results if is_other_ultrasound(row)], MAMMAL)
    return counted(f"Bats, insects and noise, {treatment}: with small_mammal", hits)


def at_laid_call(file: Path, events: Events) -> Events:
    """Keep the events that overlap the call which was laid in this file."""
    start_s, end_s = np.loadtxt(file.with_suffix(".span"))
    return [
        event
        for event in events
        if start_s - float(event["duration_s"]) <= float(event["offset_s"]) <= end_s
    ]


def rodent_figures(name: str, files: list[Events]) -> Iterator[Figure]:
    yield counted(f"{name}: found", having(files, MAMMAL))
    yield counted(f"{name}: with bat", having(files, BAT))


def bat_figures(name: str, files: list[Events]) -> Iterator[Figure]:
    yield counted(f"{name}: found", having(files, BAT))
    yield counted(f"{name}: with small_mammal", having(files, MAMMAL))


def commonest_score(results: Results) -> Figure:
    counts = Counter(event["score"] for _, events in results for event in events)
    if not counts:
        return Figure("Events with the commonest score", "no events")
    [(score, _)] = counts.most_common(1)
    hits = [each == score for each in counts.elements()]
    return counted(f"Events with the commonest score, {score}", hits)


class Benchmark:
    """Each part is a method that yields its figures, and calls the program once for each model."""

    def __init__(self, trials: Trials, groups: Groups, model: Path | None) -> None:
        self.trials, self.groups, self.model = trials, groups, model
        self.by_source: dict[tuple[str, str], list[Events]] = defaultdict(list)
        self.tables: list[str] = []

    def _run(
        self, file_of: Callable[[dict], Path], wanted: Callable[[dict], bool], groups: Groups
    ) -> Results:
        results = []
        for rows, model in groups:
            chosen = list(filter(wanted, rows))
            results += zip(chosen, classify(list(map(file_of, chosen)), model), strict=True)
        return results

    def _tally(self, results: Results, treatment: str = "") -> Results:
        for row, events in results:
            for source in row["source"], "**all**":
                self.by_source[row["kind"] + treatment, source].append(events)
        return results

    def bare(self) -> Iterator[Figure]:
        results = self._run(self.trials.bare, lambda row: row["kind"] != AUDIBLE, self.groups)
        yield false_mammals("as recorded", self._tally(results))
        yield from rodent_figures("Rodents", of_kind(results, MAMMAL))
        yield from bat_figures("Bats", of_kind(results, BAT))
        yield counted("Bats: with insect", having(of_kind(results, BAT), INSECT))
        if hits := having(of_kind(results, SOCIAL), MAMMAL):
            yield counted("Social calls: with small_mammal", hits)
        yield counted("Insects: found", having(of_kind(results, INSECT), INSECT))
        yield commonest_score(results)

    def laid(self) -> Iterator[Figure]:
        results = self._run(self.trials.laid, is_short_rodent, self.groups)
        self._tally(results, ", laid in noise")
        yield from rodent_figures("Rodents laid in noise", of_kind(results, MAMMAL))
        in_noise = having([at_laid_call(self.trials.laid(row), x) for row, x in results], MAMMAL)
        groups = [(with_hosts(rows), model) for rows, model in self.groups]
        results = self._run(self.trials.in_pass, is_short_rodent, groups)
        in_pass = having([at_laid_call(self.trials.in_pass(row), x) for row, x in results], MAMMAL)
        ratio = mean(in_pass) / mean(in_noise) if any(in_noise) else 0
        value = f"{ratio:.1%} as often: {share(in_pass)}, against {share(in_noise)}"
        yield Figure("Rodents found in a bat's pass", value)

    def changed(self) -> Iterator[Figure]:
        groups = [
            ([row | {"copy": copy} for row in rows for copy in range(CHANGED_COPIES)], model)
            for rows, model in self.groups
        ]
        results = self._run(self.trials.changed, is_other_ultrasound, groups)
        yield false_mammals("changed", self._tally(results, ", changed"))

    def clipped(self) -> Iterator[Figure]:
        results = self._run(self.trials.clipped, is_other_ultrasound, self.groups)
        yield false_mammals("clipped", results)
        bats = of_kind(self._tally(results, ", clipped"), BAT)
        yield from bat_figures("Clipped bats", bats)
        yield counted("Clipped bats: with insect", having(bats, INSECT))

    def audible(self) -> Iterator[Figure]:
        """These are all training files, so only the folds' models can be judged on them."""
        judged = all((self.trials.scratch / f"fold-{number}.tflite").exists() for number in FOLDS)
        groups = fold_groups(self.trials) if judged else [(self.trials.rows, self.model)]
        results = self._run(self.trials.audible, lambda row: row["kind"] == AUDIBLE, groups)
        hits = having(of_kind(self._tally(results), AUDIBLE), MAMMAL, BAT)
        tested = "by the folds' models" if judged else "which this model trained on"
        yield counted(f"Audible, {tested}: with bat or small_mammal", hits)

    def snr(self) -> Iterator[Figure]:
        groups = [
            ([row | {"snr_db": snr_db} for row in rows for snr_db in SNRS_DB], model)
            for rows, model in self.groups
        ]
        results = self._run(self.trials.laid, lambda row: row["kind"] in (MAMMAL, BAT), groups)
        table = ["| Kind | Peak over field noise | Found | Median best score |\n|---|---|---|---|"]
        for kind in MAMMAL, BAT:
            medians = []
            for snr_db in SNRS_DB:
                files = of_kind([each for each in results if each[0]["snr_db"] == snr_db], kind)
                best = [max(found) for events in files if (found := scores(events, kind))]
                cell = "too few"
                if len(best) >= FEWEST_FOR_A_MEDIAN:
                    medians.append(median(best))
                    cell = f"{medians[-1]:.4f}"
                table.append(f"| {kind} | {snr_db} dB | {share(having(files, kind))} | {cell} |")
            value = ", ".join(f"{each:.4f}" for each in medians)
            yield Figure(f"Median {kind} score as the ratio grows", value)
        self.tables.append("\n".join(table))

    def demo(self) -> Iterator[Figure]:
        with tempfile.TemporaryDirectory() as card:
            files = [
                file for file, animal in write_card(Path(card).resolve()) if animal == "cricket"
            ]
            hits = having(classify(files, self.model), INSECT)
        yield counted("Synthetic: the demo's crickets found", hits)

    def wild(self) -> Iterator[Figure]:
        kinds = {
            kind.__name__: [self.trials.wild(kind, number) for number in range(TRIALS_PER_KIND)]
            for kind in wild_calls.KINDS
        }
        smooth, backgrounds = self.trials.smooth_rat_call(), self.trials.backgrounds()
        files = [smooth, *backgrounds, *(file for each in kinds.values() for file in each)]
        events = dict(zip(files, classify(files, self.model), strict=True))
        table = ["| Synthetic kind | Found | With bat | With insect |\n|---|---|---|---|"]
        for name, trials in (kinds | {"the backgrounds alone": backgrounds}).items():
            hits = [having([events[file] for file in trials], one) for one in (MAMMAL, BAT, INSECT)]
            table.append(f"| {name} | {' | '.join(f'{sum(one)}/{len(one)}' for one in hits)} |")
        self.tables.append("\n".join(table))
        found = [(event["label"], float(event["offset_s"])) for event in events[smooth]]
        value = ", ".join(f"{label} at {at_s} s" for label, at_s in found) or "nothing"
        yield Figure(f"Synthetic smooth rat call at {audio.SMOOTH_CALL_AT_S} s", value)

    def hour(self) -> Iterator[Figure]:
        files, alarms = self.trials.hour(), Counter()
        for file, events in zip(files, classify(files, self.model), strict=True):
            alarms.update([file.stem] * len(scores(events, MAMMAL, BAT)))
        name = "Synthetic hour: bat or small_mammal events"
        yield Figure(name, str(alarms.total()))
        if alarms:
            self.tables.append(f"Events in the synthetic hour, by scene: {dict(alarms)}")

    def night(self) -> Iterator[Figure]:
        """The night is analysed once, at the lowest threshold, and its events counted by score."""
        settings = f"thresholds: {{{MAMMAL}: {NIGHT_THRESHOLDS[0]}}}"
        passes, false_scores, rodent_scores = 0, [], defaultdict(list)
        for rows, model in self.groups:
            takes = list(night.night_of(self.trials, rows, 1 / len(self.groups)))
            files = [take.file for take in takes]
            for take, events in zip(takes, classify(files, model, settings), strict=True):
                if take.has_rodent:
                    found = scores(at_laid_call(take.file, events), MAMMAL)
                    rodent_scores[take.kind].append(max(found, default=0))
                else:
                    passes += take.kind == BAT
                    false_scores += scores(events, MAMMAL)
        table = [
            f"| Threshold | Rodents found | In {' | In '.join(night.RODENT_COMPANY)} "
            f"| False events for each 1,000 passes, of {passes} | Finds that are true |",
            "|---" * (4 + len(night.RODENT_COMPANY)) + "|",
        ]
        for threshold in NIGHT_THRESHOLDS:
            found = {key: np.mean(np.array(own) >= threshold) for key, own in rodent_scores.items()}
            recall = sum(found[company] * part for company, part in night.RODENT_COMPANY.items())
            false = 1000 * sum(score >= threshold for score in false_scores) / passes
            true = 1000 * recall / night.PASSES_PER_MAMMAL
            cells = [f"{each:.0%}" for each in (recall, *found.values())]
            precision = f"{true / (true + false):.0%}" if true + false else "no finds"
            table.append(f"| {threshold} | {' | '.join(cells)} | {false:.1f} | {precision} |")
            if threshold == Model.load(self.groups[0][1]).info.thresholds[MAMMAL]:
                yield Figure("Assembled night: finds that are true", precision)
        self.tables.append("\n".join(table))

    def print(self, parts: list[str]) -> None:
        print("| Figure | Measured (95 % interval) |\n|---|---|")
        for part in parts:
            for figure in getattr(self, part)():
                print(figure, flush=True)
        for table in self.tables:
            print(f"\n{table}")
        if self.by_source:
            print("\n| Kind | Source | With small_mammal | With bat | With either | With insect |")
            print("|---|---|---|---|---|---|")
        for (kind, source), files in sorted(self.by_source.items()):
            labels = [MAMMAL], [BAT], [MAMMAL, BAT], [INSECT]
            cells = [share(having(files, *any_of)) for any_of in labels]
            print(f"| {kind} | {source} | {' | '.join(cells)} |")


PARTS = ["bare", "laid", "clipped", "changed", "audible", "snr", "demo", "wild", "hour", "night"]
FOLD_PARTS = ["bare", "laid", "clipped", "changed", "audible", "night"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path)
    tested = parser.add_mutually_exclusive_group()
    tested.add_argument("--model", type=Path)
    tested.add_argument("--folds", action="store_true")
    parser.add_argument("--only", nargs="+", choices=PARTS, metavar="PART", help=", ".join(PARTS))
    options = parser.parse_args()
    parts = options.only or (FOLD_PARTS if options.folds else PARTS)
    if options.folds and (others := set(parts) - {*FOLD_PARTS, "snr"}):
        parser.error(f"{', '.join(sorted(others))}: not of the corpus, so give one --model")
    options.scratch.mkdir(parents=True, exist_ok=True)
    trials = Trials(options.corpus, options.scratch)
    test_set = [row for row in trials.rows if row["use"] == "evaluate"]
    groups = fold_groups(trials) if options.folds else [(test_set, options.model)]
    Benchmark(trials, groups, options.model).print(parts)


if __name__ == "__main__":
    main()
