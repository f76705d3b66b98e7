"""For starter_model.py: three models, each of which never heard a third of the training sources."""

import csv
import subprocess
import sys
from pathlib import Path

import yaml
from starter_second_look import add_second_look
from starter_trials import Trials

FOLDS = {
    1: "ryo-67/bushwick-nightcrawlers YvesBas/Tadarida-L YvesBas/Tadarida-D jmears63/batogram "
    "uw-echospace/EcoAcousticAI rosuH/YSL",
    2: "tyiannak/amvoc zooniverse/Bat-Detective macaodha/batdetect thejasvibr/itsfm "
    "cloudedbats/cloudedbats_dsp cloudedbats/cloudedbats_sound AugustT/bat2inat karolpiczak/ESC-10",
    3: "vocalpy/vocalpy Lwao/mems2sd_esp32 markgloverswaybtinternetcom/BatDetect2_DPG "
    "paddygoat/ultrasonic_classifier joekbullard/bat-acoustic-tools NickleDave/evfuncs "
    "rafaelmardojai/blanket",
}
REHEARSED = Path(__file__).resolve().with_name("starter.rehearsed.npz")
"""The bundled model's weights before it heard any real sound."""
FOLD_RECIPE = {
    "method": "starter",
    "rehearsal": None,
    "weights": str(REHEARSED),
    "synthetic": {"species": 1500, "lookalikes": 130},
    "schedule": {"epochs": 2, "steps_per_epoch": 175, "learning_rate": 0.001},
    "workers": 1,
    "teacher_width": None,
    "second_look": None,
    "screen": None,
}
"""A tenth of the bundled model's training on real sound."""

Groups = list[tuple[list[dict], Path | None]]
"""Rows of the manifest, each group with the model that is tested on it."""


def fold_model(trials: Trials, number: int) -> Path:
    """The folds share one set of scenes, and each leaves out those with its own sources."""
    model, unseen = trials.scratch / f"fold-{number}.tflite", set(FOLDS[number].split())
    if not model.exists():
        add_second_look(trials.corpus, trials.scratch, fold_network(trials, number), model, unseen)
    return model


def fold_network(trials: Trials, number: int) -> Path:
    model = trials.scratch / f"fold-{number}-network.tflite"
    if not model.exists():
        rows = [
            row | {"file": trials.bare(row), "calls": row["calls"] and trials.corpus / row["calls"]}
            for row in trials.rows
            if row["use"] == "train" and row["source"] not in FOLDS[number].split()
        ]
        manifest, recipe = model.with_suffix(".csv"), model.with_suffix(".yaml")
        with manifest.open("w", encoding="utf-8", newline="") as stream:
            writer = csv.DictWriter(stream, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        recipe.write_text(yaml.safe_dump(FOLD_RECIPE))
        program = Path(sys.executable).with_name("edge-train")
        subprocess.run([program, "fit", manifest, "--recipe", recipe, "--out", model], check=True)
    return model


def fold_groups(trials: Trials) -> Groups:
    training = [row for row in trials.rows if row["use"] == "train"]
    if missed := {row["source"] for row in training} - set(" ".join(FOLDS.values()).split()):
        sys.exit(f"No fold holds {', '.join(sorted(missed))}: add them to FOLDS.")
    return [
        ([row for row in training if row["source"] in sources.split()], fold_model(trials, number))
        for number, sources in FOLDS.items()
    ]
