"""A model's report says what went wrong, and never replaces a page that is not one."""

import pytest
from click.testing import CliRunner

from edge_classify.detect.model import Model
from edge_classify.detect.model_file import BUNDLED_MODEL
from edge_classify_train.cli.main import main
from tests.support.wavs import hiss, save, wav


@pytest.mark.parametrize("command", ["fit", "evaluate"])
def test_somebodys_own_page_is_left_alone(tmp_path, command):
    data = save(tmp_path / "data/bat/a.wav", wav(hiss(250_000))).parents[1]
    page = save(tmp_path / "site.html", "<!doctype html><title>My site</title>")
    fit = ["fit", data, "--out", tmp_path / "site.tflite"]
    evaluate = ["evaluate", BUNDLED_MODEL, data, "--report", page]
    result = CliRunner().invoke(main, list(map(str, fit if command == "fit" else evaluate)))
    assert (result.exit_code, "left alone" in result.output) == (1, True)
    assert "My site" in page.read_text()


def test_an_earlier_report_is_replaced(tmp_path):
    data = save(tmp_path / "data/bat/a.wav", wav(hiss(250_000))).parents[1]
    arguments = ["evaluate", str(BUNDLED_MODEL), str(data), "--report", str(tmp_path / "r.html")]
    assert [CliRunner().invoke(main, arguments).exit_code for _ in range(2)] == [0, 0]


def test_a_sound_under_its_threshold_is_called_missed_and_not_taken_for_noise(tmp_path):
    data = save(tmp_path / "data/bat/a.wav", wav(hiss(250_000))).parents[1]
    arguments = ["evaluate", str(BUNDLED_MODEL), str(data), "--report", str(tmp_path / "r.html")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    mistakes = (tmp_path / "r.html").read_text().partition("Worst mistakes")[2]
    threshold = Model.load(BUNDLED_MODEL).info.thresholds["bat"]
    assert "was missed: it scored 0." in mistakes and "taken for" not in mistakes
    assert f"below its threshold of {threshold:g}" in mistakes
