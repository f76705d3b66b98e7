"""How often a starter model finds calls and raises false alarms: the figures of the model card.

    python benchmarks/starter_model.py CORPUS SCRATCH [--model FILE]   the `use = evaluate` files
    python benchmarks/starter_model.py CORPUS SCRATCH --folds          three folds of `use = train`

Every figure is per file, at the model's own thresholds, from the tables that `edge-classify`
writes. A fold's model is SCRATCH/fold-N.tflite, and is trained first if it is not there. SCRATCH
also keeps the made-up recordings, about 5 GB.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import starter_audio as audio
import yaml

import edge_classify_train
from edge_classify_train.metrics.intervals import wilson

FOLDS = {
    1: "ryo-67/bushwick-nightcrawlers YvesBas/Tadarida-L YvesBas/Tadarida-D jmears63/batogram "
    "uw-echospace/EcoAcousticAI rosuH/YSL",
    2: "tyiannak/amvoc zooniverse/Bat-Detective macaodha/batdetect thejasvibr/itsfm "
    "cloudedbats/cloudedbats_dsp cloudedbats/cloudedbats_sound AugustT/bat2inat karolpiczak/ESC-10",
    3: "vocalpy/vocalpy Lwao/mems2sd_esp32 markgloverswaybtinternetcom/BatDetect2_DPG "
    "paddygoat/ultrasonic_classifier joekbullard/bat-acoustic-tools NickleDave/evfuncs "
    "rafaelmardojai/blanket",
}
SHORT_CLIP_S = 1.5
LAID_SNR_DB = 25
SNRS_DB = (5, 10, 15, 20, 25, 30)
MAMMAL, BAT = "small_mammal", "bat"


def classify(files: list[Path], model: Path | None) -> list[Counter]:
    """Each file's events by label."""
    with tempfile.TemporaryDirectory() as out:
        config = Path(out, "settings.yaml")
        config.write_text("clips: {max_gb: 0}\n")
        command = [sys.executable, "-m", "edge_classify", *files, "--out", out, "--config", config]
        subprocess.run(
            command + (["--model", model] if model else []), check=True, stdout=subprocess.DEVNULL
        )
        events = defaultdict(Counter)
        with Path(out, "detections.csv").open(encoding="utf-8-sig", newline="") as stream:
            for row in csv.DictReader(stream):
                events[Path(row["path"])][row["label"]] += 1
    assert events.keys() <= set(files)
    return [events[file] for file in files]


class Trials:
    """The corpus's recordings, and those that are made from them once and then kept."""

    def __init__(self, corpus: Path, scratch: Path) -> None:
        self.corpus, self.scratch = corpus.resolve(), scratch.resolve()
        self.rows = [row | {"number": at} for at, row in enumerate(audio.manifest(corpus))]
        self._noises = audio.field_noises(corpus)

    def plain(self, row: dict) -> Path:
        if row["kind"] != "audible":
            return self.corpus / row["file"]
        path = self.scratch / "audible" / f"{row['number']}.wav"
        if not path.exists():
            audio.audible_over_hiss(self.corpus, row, row["number"], path)
        return path

    def laid(self, row: dict, snr_db: int) -> Path:
        path = self.scratch / "laid" / f"{row['number']}-{snr_db}dB.wav"
        if not path.exists():
            noise = self._noises[row["number"] % len(self._noises)]
            audio.laid_in_noise(self.corpus / row["file"], noise, snr_db, row["number"], path)
        return path

    def hour(self) -> list[Path]:
        folder = self.scratch / "hour"
        if not folder.exists():
            audio.synthetic_hour(self.scratch / "hour.partial")
            (self.scratch / "hour.partial").rename(folder)
        return sorted(folder.iterdir())

    def run(self, rows: list[dict], model: Path | None) -> list[tuple[str, str, Counter]]:
        """The kind, the source and the events of each recording."""
        short = [r for r in rows if r["kind"] == MAMMAL and float(r["seconds"]) <= SHORT_CLIP_S]
        files = [*map(self.plain, rows), *(self.laid(row, LAID_SNR_DB) for row in short)]
        kinds = [{"insect": "noise"}.get(row["kind"], row["kind"]) for row in rows]
        kinds += [f"{MAMMAL} laid in noise"] * len(short)
        sources = [row["source"] for row in rows + short]
        return list(zip(kinds, sources, classify(files, model), strict=True))


def share(hits: list[bool]) -> str:
    return f"{sum(hits)}/{len(hits)}, {wilson(sum(hits) / len(hits), len(hits))}"


def print_by_source(results: list[tuple[str, str, Counter]]) -> None:
    groups = defaultdict(list)
    for kind, source, events in results:
        groups[kind, source].append(events)
        groups[kind, "**all**"].append(events)
    print("| Kind | Source | With small_mammal | With bat | With either |\n|---|---|---|---|---|")
    for (kind, source), files in sorted(groups.items()):
        labels = [MAMMAL], [BAT], [MAMMAL, BAT]
        cells = [
            share([any(events[one] for one in any_of) for events in files]) for any_of in labels
        ]
        print(f"| {kind} | {source} | {' | '.join(cells)} |")


def print_hour(trials: Trials, model: Path | None) -> None:
    files = trials.hour()
    alarms = {
        file.stem: count
        for file, events in zip(files, classify(files, model), strict=True)
        if (count := events[MAMMAL] + events[BAT])
    }
    print(f"\nA synthetic hour without animals: {sum(alarms.values())} events {alarms}")


def print_recall_by_snr(trials: Trials, rows: list[dict], model: Path | None) -> None:
    print("\n| Peak over field noise | small_mammal found | bat found |\n|---|---|---|")
    rows = [row for row in rows if row["kind"] in (MAMMAL, BAT)]
    for snr_db in SNRS_DB:
        found = defaultdict(list)
        files = [trials.laid(row, snr_db) for row in rows]
        for row, events in zip(rows, classify(files, model), strict=True):
            found[row["kind"]].append(events[row["kind"]] > 0)
        print(f"| {snr_db} dB | {share(found[MAMMAL])} | {share(found[BAT])} |")


def fold_model(trials: Trials, number: int) -> Path:
    model = trials.scratch / f"fold-{number}.tflite"
    if not model.exists():
        starter = Path(edge_classify_train.__file__).parent / "recipes" / "starter.yaml"
        settings = yaml.safe_load(starter.read_text()) | {"leave_out": FOLDS[number].split()}
        recipe = model.with_suffix(".yaml")
        recipe.write_text(yaml.safe_dump(settings))
        program = Path(sys.executable).with_name("edge-train")
        subprocess.run(
            [program, "fit", trials.corpus, "--recipe", recipe, "--out", model], check=True
        )
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--folds", action="store_true")
    options = parser.parse_args()
    options.scratch.mkdir(parents=True, exist_ok=True)
    trials = Trials(options.corpus, options.scratch)
    if options.folds:
        results = []
        for number, sources in FOLDS.items():
            rows = [row for row in trials.rows if row["source"] in sources.split()]
            results += trials.run(rows, fold_model(trials, number))
        print_by_source(results)
    else:
        rows = [row for row in trials.rows if row["use"] == "evaluate"]
        print_by_source(trials.run(rows, options.model))
        print_hour(trials, options.model)
        print_recall_by_snr(trials, rows, options.model)


if __name__ == "__main__":
    main()
