import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from edge_classify.cli.main import main as edge_classify
from edge_classify.detect.model import Model
from edge_classify_train.cli.main import main as edge_train
from edge_classify_train.data.loading import load_library
from edge_classify_train.evaluation.evaluate import evaluate
from tests.support.libraries import CALL_S, RATE, SMALL_YAML, class_folders, record
from tests.support.wavs import save, wav

RECIPE = (
    SMALL_YAML
    + "synthetic: {species: 40}\nschedule: {epochs: 3, steps_per_epoch: 50, batch_size: 16}\n"
)
ODD_LABEL = "<b>down & [out]"


def run(program, *arguments, exit_code=0):
    result = CliRunner().invoke(program, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def library(root, counts, seed):
    class_folders(root, counts, seed)
    (root / "down").rename(root / ODD_LABEL)
    return root


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Three examples of one class, ten of another, and no noise."""
    folder = tmp_path_factory.mktemp("fit")
    data = library(folder / "data", {"up": 3, "down": 10}, seed=0)
    model, recipe = folder / "tiny.tflite", save(folder / "recipe.yaml", RECIPE)
    return model, run(edge_train, "fit", data, "--out", model, "--recipe", recipe).output


def test_it_says_what_it_found_and_leaves_only_a_model_and_a_report(fitted):
    model, output = fitted
    assert "Not tested, as no group is held out (add other animals or sites): up." in output
    assert {path.name for path in model.parent.glob("tiny*")} == {"tiny.tflite", "tiny.html"}
    assert Model.load(model).info.labels == (ODD_LABEL, "up")
    report = model.with_suffix(".html").read_text()
    assert all(part in report for part in ("Learning curves", "Confusion", "cmAP", "Specificity"))
    assert "False alarms on synthetic sound" in report
    assert "&lt;b&gt;down &amp; [out]" in report
    assert ODD_LABEL not in report


def test_it_learned(fitted, tmp_path):
    unseen = library(tmp_path, {"up": 10, "down": 10, "background": 10, "flat": 1}, seed=1)
    figures = json.loads(run(edge_train, "evaluate", fitted[0], unseen, "--json").stdout)
    assert (figures["trials"], figures["learned_from"]) == (30, 0)
    assert figures["balanced_accuracy"] > 0.9
    assert "no label 'flat'" in figures["left_out"][0]["reason"]


def test_a_test_on_what_it_learned_from_says_so_wherever_the_files_now_lie(fitted, tmp_path):
    data = shutil.copytree(fitted[0].parent / "data", tmp_path / "moved")
    record(data / "up/new.wav", [("up", 0.1)])
    provenance = Model.load(fitted[0]).info.provenance
    said = run(edge_train, "evaluate", fitted[0], data, "--report", tmp_path / "r.html").output
    # The fit kept one of the thirteen for its own test.
    warning = "The model learned from 12 of the 14 recordings in this test"
    assert warning in " ".join(said.split()) and warning in (tmp_path / "r.html").read_text()
    assert ".wav" not in str(provenance)


def test_without_a_negative_class_the_highest_score_wins_and_mistakes_are_drawn(fitted, tmp_path):
    record(tmp_path / "data/up/silent.wav")
    record(tmp_path / "data/UP/mislabelled.wav", [("down", 0.1)])
    arguments = fitted[0], tmp_path / "data", "--json", "--report", tmp_path / "r.html"
    figures = json.loads(run(edge_train, "evaluate", *arguments).stdout)
    assert figures["classes"] == [ODD_LABEL, "up"]
    assert sum(figures["confusion"][1]) == 2
    mistakes = (tmp_path / "r.html").read_text().partition("Worst mistakes")[2]
    assert "mislabelled.wav" in mistakes and "taken for" in mistakes


def test_a_model_that_stays_silent_is_not_praised(fitted, tmp_path):
    entries = load_library(class_folders(tmp_path, {"up": 3}, seed=2)).entries
    model = Model.load(fitted[0]).with_thresholds({"up": 1, ODD_LABEL: 1})
    evaluation = evaluate(model, entries)
    assert evaluation.below_threshold == 3 and "miss these: up 3 of 3." in evaluation.cautions[0]
    alone = replace(model, info=model.info.model_copy(update={"thresholds": {"up": 1}}))
    assert evaluate(alone, entries).metrics.overall["balanced_accuracy"].value == 0


def test_the_prediction_is_the_label_that_the_detector_would_report(fitted, tmp_path):
    entries = load_library(class_folders(tmp_path, {"up": 3}, seed=2)).entries
    model = Model.load(fitted[0]).with_thresholds({"up": 1, ODD_LABEL: 0})
    evaluation = evaluate(model, entries)
    assert {evaluation.classes[each.predicted] for each in evaluation.outcomes} == {ODD_LABEL}


def test_a_table_is_tested_call_by_call(fitted, tmp_path):
    calls = [("up", 0.2), ("down", 0.7), ("up", 1.3)]
    record(tmp_path / "a.wav", calls, seconds=2)
    names = {"up": "up", "down": ODD_LABEL}
    lines = [f"{start}\t{start + CALL_S}\t{names[kind]}\n" for kind, start in calls]
    save(tmp_path / "a.txt", "".join([*lines, "1.7\t1.9\tnoise\n"]))
    figures = json.loads(run(edge_train, "evaluate", fitted[0], tmp_path, "--json").stdout)
    assert figures["confusion"] == [[1, 0, 0], [0, 2, 0], [0, 0, 1]]


def test_edge_classify_finds_the_calls_and_nothing_in_plain_background(fitted, tmp_path):
    record(tmp_path / "card/calls.wav", [("up", 2), ("down", 6)], seconds=10, rate=250_000)
    rumble = np.convolve(np.random.default_rng(0).normal(0, 300, 30 * RATE), np.ones(8), "same")
    save(tmp_path / "card/background.wav", wav(rumble.astype(np.int16), RATE))
    run(
        edge_classify,
        tmp_path / "card",
        "--model",
        fitted[0],
        "--out",
        tmp_path / "out",
        "--jobs",
        1,
    )
    with (tmp_path / "out/detections.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert [(row["file"][-9:], row["label"]) for row in rows] == [
        ("calls.wav", "up"),
        ("calls.wav", ODD_LABEL),
    ]
    assert [float(row["offset_s"]) for row in rows] == pytest.approx([2, 6], abs=0.02)


def test_preview_draws_a_sheet(fitted, tmp_path):
    folder, sheet = fitted[0].parent, tmp_path / "sheet.png"
    run(edge_train, "preview", folder / "data", "--recipe", folder / "recipe.yaml", "--out", sheet)
    assert sheet.stat().st_size > 50_000


def test_a_failed_fit_leaves_nothing_behind(tmp_path):
    data = class_folders(tmp_path / "data", {"noise": 2})
    result = run(
        edge_train, "fit", data, "--out", tmp_path / "m.tflite", "--recipe", "default", exit_code=1
    )
    assert "no calls to learn from" in result.output
    assert list(tmp_path.iterdir()) == [data]


def test_without_the_extra_it_says_how_to_get_it(tmp_path):
    program = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['tensorflow', 'keras', 'sklearn', 'matplotlib']))\n"
        "from edge_classify_train.cli.main import main\n"
        "main()"
    )

    def output(*arguments):
        command = [sys.executable, "-c", program, *arguments]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        return result.stdout + result.stderr

    assert 'pip install ".[train]"' in output("fit", "calls", "--out", "m.tflite")
    assert "experiment" in output("--help")
