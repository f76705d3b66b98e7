import shutil
from functools import cache

import numpy as np
import pytest

from edge_classify.detect.detector import Detector
from edge_classify.detect.faint_events import FaintTracker
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.model import Model
from edge_classify.detect.windows import Window
from tests.support.batch import RATE, bat, put, query, run, table
from tests.support.replay import Replay
from tests.support.surveys import export, exported
from tests.support.wavs import hiss, save


def bats(samples, threshold):
    detector = Detector(Model.load().with_thresholds({"bat": threshold}), RATE)
    return [e for e in detector.feed(samples) + detector.finish() if e.label == "bat"]


@cache
def high():
    """A threshold that a near bat only just reaches, whatever the bundled model's scores."""
    return round(max(event.score for event in bats(bat(), 0.5)) - 0.015, 3)


@pytest.fixture(scope="module")
def distant_bat():
    """A pass that is just faint enough to score in the middle, and that score."""
    for gain in np.geomspace(0.1, 0.0005, 200):
        samples = (gain * bat()).astype(np.int16) + hiss(2 * RATE, 5)
        if 0.42 < (score := max((e.score for e in bats(samples, 0.4)), default=0)) < high() - 0.03:
            return samples, score
    raise AssertionError("no gain gives a middling score")


@pytest.fixture
def out(tmp_path, distant_bat):
    """Results in which a near bat counts, and the distant one falls short. The card is gone."""
    put(tmp_path / "card", 0, bat())
    put(tmp_path / "card", 24 * 60, distant_bat[0])
    config = save(tmp_path / "high.yaml", f"thresholds: {{bat: {high()}}}")
    run(tmp_path / "card", "--out", tmp_path / "out", "--config", config)
    shutil.move(tmp_path / "card", tmp_path / "away")
    return tmp_path / "out"


def nights_with_bats(out, *options):
    [row] = exported(out, "--format", "history", "--label", "bat", "--min-effort", 0, *options)
    return list(row.values())[2:]


def test_a_lower_min_score_finds_more_or_says_why_it_cannot(out):
    assert nights_with_bats(out) == ["1", "0"]
    assert nights_with_bats(out, "--min-score", 0.4) == ["1", "1"]
    assert len(exported(out, "--label", "bat", "--min-score", 0.4)) > len(exported(out))
    assert "weaker events count too" in export(out, "--min-score", 0.4).stderr
    assert "stored only down to 0.4" in export(out, "--min-score", 0.1).stderr
    assert query(out, "SELECT count(*) FROM clips") == [(len(table(out, "detections")),)]


def test_a_changed_threshold_holds_everywhere_until_it_is_reset(out, tmp_path):
    before = table(out, "detections")
    assert "bat=0.4  (stored down to 0.4)" in run("thresholds", "BAT=0,4", "--out", out)
    run("merge", out, "--out", tmp_path / "merged")
    for folder in (out, tmp_path / "merged"):
        assert nights_with_bats(folder) == ["1", "1"]
        assert len(table(folder, "detections")) > len(before)
    run("thresholds", "--reset", "--out", out)
    assert table(out, "detections") == before


@pytest.mark.parametrize(
    ("typed", "said"),
    [("bat=0.1", "stored only down to 0.4"), ("rat=0.5", "They detect: bat"), ("0.5", "as in")],
)
def test_a_threshold_that_cannot_be_met_is_refused(out, typed, said):
    assert said in run("thresholds", "insect=0.99", typed, "--out", out, expect=1)
    assert "insect=0.99" not in run("thresholds", "--out", out)


def test_a_run_that_sets_no_thresholds_keeps_the_results_own(out, tmp_path, distant_bat):
    put(tmp_path / "away", 48 * 60, distant_bat[0])
    said = run(tmp_path / "away", "--out", out)
    assert "2 already done" in said and f"Kept from before: bat={high()}" in said
    assert nights_with_bats(out) == ["1", "0", "0"]


def test_a_station_keeps_faint_events_too(tmp_path, distant_bat):
    sound = np.concatenate([distant_bat[0], hiss(4 * RATE)])
    Replay(tmp_path, sound, thresholds={"bat": high()}).run(5)
    assert nights_with_bats(tmp_path) == ["0"]
    office = tmp_path / "office"
    run("merge", tmp_path, "--out", office)
    run("thresholds", "bat=0.4", "--out", office)
    run("merge", tmp_path, "--out", office)
    assert nights_with_bats(office) == ["1"] and "bat=0.4" in run("thresholds", "--out", office)


def test_keeping_faint_events_changes_no_other_event(distant_bat):
    samples = np.concatenate([distant_bat[0], hiss(2 * RATE), bat(), distant_bat[0]])
    detector = Detector(Model.load().with_thresholds({"bat": high()}), RATE, keep_faint=True)
    found = detector.feed(samples) + detector.finish()
    assert [event for event in found if event.label == "bat"] == bats(samples, high())
    faint = [event for event in detector.faint_events if event.label == "bat"]
    assert faint[0].offset_s < 2 and all(0.4 <= event.score < high() for event in faint)


def test_skipped_time_parts_a_faint_run_from_an_event():
    front_end = FrontEnd()
    tracker = FaintTracker("bat", 0.8, front_end, front_end.column_s, RATE / 2)
    picture = np.zeros(front_end.shape, np.float32)
    picture[100:110, 40:45] = 0.6
    faint = []
    for second, score in (0, 0.5), (10, 0.9), (20, 0.6):
        window = Window(second * front_end.columns, front_end.columns, picture.copy)
        faint += tracker.add(window, np.full((16, 8), score, np.float32), score, in_event=False)
    assert [event.score for event in faint + tracker.close()] == [0.5, 0.6]
