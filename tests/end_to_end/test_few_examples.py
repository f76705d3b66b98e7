"""Three examples to a model, and unlabelled recordings to sonotypes to a model."""

import csv
import json
from dataclasses import replace
from itertools import product

import keras
import numpy as np
import pytest
from click.testing import CliRunner

from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify_train.cli.main import main
from edge_classify_train.networks.head import with_head
from edge_classify_train.training import transfer
from tests.support import songs
from tests.support.batch import run, table
from tests.support.sounds import add_call
from tests.support.wavs import save, wav

KNOWN = ["rise", "fall", "warble"]
IN_CLIPS = ["rise", "hoot", "warble"]


def edge_train(*arguments, expect=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result


def rows_of(path, delimiter=","):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream, delimiter=delimiter))


def events_in(model, samples, rate):
    detector = Detector(Model.load(model), rate)
    return detector.feed(samples) + detector.finish()


@pytest.fixture(scope="module")
def from_clips(tmp_path_factory):
    root = tmp_path_factory.mktemp("clips")
    edge_train("fit", songs.clips(root / "data", IN_CLIPS, 3), "--out", root / "few.tflite")
    return root / "few.tflite"


def test_plain_fit_learns_three_examples_by_transfer(from_clips, tmp_path):
    assert Model.load(from_clips).info.provenance["recipe"]["backbone"] == "slim"
    unseen = songs.clips(tmp_path, IN_CLIPS, 6, seed=1, rate=44_100)
    result = edge_train("evaluate", from_clips, unseen, "--json")
    assert json.loads(result.stdout)["balanced_accuracy"] >= 0.9


def test_the_model_is_quiet_on_noise_that_it_was_not_shown(from_clips):
    hiss = songs.song([], 20, seed=5)
    hum = hiss + 0.05 * np.sin(2 * np.pi * 2000 * np.arange(len(hiss)) / songs.RATE)
    for background in hiss, np.cumsum(hiss), hum:
        assert events_in(from_clips, background.astype(np.float32), songs.RATE) == []
    assert events_in(from_clips, songs.song([("warble", 9)], 20), songs.RATE)


def test_a_sound_gets_one_name_however_low_the_threshold(from_clips):
    model = Model.load(from_clips)
    info = model.info.model_copy(update={"thresholds": dict.fromkeys(IN_CLIPS, 0.004)})
    clip = songs.song([("warble", 0.1)], 0.9 * info.front_end.window_s)
    names = []
    for each in info, info.model_copy(update={"rivals": ()}):
        detector = Detector(replace(model, info=each), songs.RATE)
        names.append({event.label for event in detector.feed(clip) + detector.finish()})
    assert names[0] == {"warble"} < names[1]


def test_a_model_file_that_strays_from_the_learned_scores_is_refused(tmp_path, monkeypatch):
    """The float network is spoilt as well, so only the learned scores can show the loss."""

    def with_spoilt_head(backbone, head):
        spoilt = keras.models.clone_model(head)
        spoilt.set_weights([-each for each in head.get_weights()])
        return with_head(backbone, spoilt)

    monkeypatch.setattr(transfer, "with_head", with_spoilt_head)
    (tmp_path / "quick.yaml").write_text("backgrounds: 20\nsynthetic: {species: 8}")
    data, model = songs.clips(tmp_path / "data", IN_CLIPS, 3), tmp_path / "spoilt.tflite"
    refused = edge_train("fit", data, "--recipe", tmp_path / "quick.yaml", "--out", model, expect=1)
    assert "int8 costs this network" in refused.output and not model.exists()


def soundscapes(root, seed, rate):
    """Clips of 8 s, with a whistle at one of two pitches among hoots, or a cicada throughout."""
    rng = np.random.default_rng(seed)
    for label, number in product(["low", "high", "cicada"], range(3)):
        hoots = [("hoot", at_s) for at_s in rng.uniform(0, 7.5, 4)]
        samples = songs.song(hoots, 8, rng.integers(2**31), rate)
        if label == "cicada":
            samples += 0.03 * np.sin(2 * np.pi * 3500 * np.arange(len(samples)) / rate)
        else:
            hz = {"low": 1500, "high": 2400}[label] * rng.uniform(0.97, 1.03)
            add_call(samples, rng.uniform(1, 6), 0.5, lambda x, hz=hz: hz + 200 * x, rate, 0.03)
        save(root / label / f"{number}.wav", wav((32767 * samples).astype(np.int16), rate))
    return root


def test_long_clips_teach_calls_that_differ_in_pitch_and_a_sound_that_never_pauses(tmp_path):
    (tmp_path / "quick.yaml").write_text("backgrounds: 100\nsynthetic: {species: 30}")  # No method.
    data, model = soundscapes(tmp_path / "data", 0, 16_000), tmp_path / "forest.tflite"
    fitted = edge_train("fit", data, "--recipe", tmp_path / "quick.yaml", "--out", model)
    info = Model.load(model).info
    assert info.front_end.view == "soundscape" and info.provenance["recipe"]["backgrounds"] == 100
    assert f"The threshold is {info.thresholds['low']:g}." in fitted.output
    assert "Choosing thresholds" not in fitted.output
    [left_out] = [line for line in fitted.output.splitlines() if "of 9 then got their own" in line]
    report = model.with_suffix(".html").read_text()
    assert left_out in report and "Points lost to int8" in report
    assert "Balanced accuracy" not in report  # Nothing was tested.
    result = edge_train("evaluate", model, soundscapes(tmp_path / "new", 1, 22_050), "--json")
    figures = json.loads(result.stdout)
    assert figures["balanced_accuracy"] == 1 and figures["below_threshold"] <= 2
    assert events_in(model, songs.song([("hoot", 2), ("hoot", 7)], 10), songs.RATE) == []


@pytest.fixture(scope="module")
def discovered(tmp_path_factory):
    root = tmp_path_factory.mktemp("survey")
    for seed, (site, kinds) in enumerate({"ridge": KNOWN, "swamp": ["warble", "hoot"]}.items()):
        for night in range(2):
            calls = songs.in_turn(kinds, 4)
            songs.record(root / "sites" / site / f"{night}.wav", calls, 11, 2 * seed + night)
    songs.record(root / "sites" / "clearing" / "0.wav", [], 5)
    (root / "sites" / "swamp" / "broken.wav").write_bytes(b"not sound")
    songs.with_table(root / "known" / "dawn.wav", songs.in_turn(KNOWN, 4), seed=9)
    arguments = root / "sites", "--known", root / "known", "--out", root / "found"
    assert "broken.wav" in edge_train("discover", *arguments, expect=3).output
    return root / "found"


def test_each_sound_is_found_once_and_the_unknown_kind_is_new(discovered):
    sounds = rows_of(discovered / "sounds.selections.txt", "\t")
    assert len(sounds) == 40
    swamp = [row for row in sounds if row["Begin Path"].endswith("swamp/0.wav")]
    for row, (kind, start_s) in zip(swamp, songs.in_turn(["warble", "hoot"], 4), strict=True):
        assert float(row["File Offset (s)"]) == pytest.approx(start_s, abs=0.04)
        assert row["Status"] == ("known" if kind in KNOWN else "new")
        assert row["Annotation"] == (kind if kind in KNOWN else row["Cluster"])
    names = [row["cluster"] for row in rows_of(discovered / "clusters.csv")]
    assert sorted(path.stem for path in (discovered / "sheets").iterdir()) == names


def test_richness_and_turnover_by_site(discovered):
    sites = [(r["site"], r["richness"], r["new"]) for r in rows_of(discovered / "richness.csv")]
    assert sites == [("clearing", "0", "0"), ("ridge", "3", "0"), ("swamp", "2", "1")]
    last = rows_of(discovered / "turnover.csv")[-1]
    assert list(last.values()) == ["ridge", "swamp", "1", "0.75", "0.5"]


def test_the_named_table_trains_a_model_that_edge_classify_runs(discovered, tmp_path):
    [new] = [row for row in rows_of(discovered / "clusters.csv") if row["status"] == "new"]
    named = (discovered / "sounds.selections.txt").read_text().replace(new["cluster"], "hoot")
    (tmp_path / "named.txt").write_text(named)
    (tmp_path / "quick.yaml").write_text(
        "method: sonotypes\nbackbone: slim\nbackgrounds: 40\nsynthetic: {species: 30}"
    )
    model = tmp_path / "boxes.tflite"
    edge_train("fit", tmp_path / "named.txt", "--recipe", tmp_path / "quick.yaml", "--out", model)
    calls = songs.in_turn(["hoot", "fall", "warble", "rise"], 1)
    songs.record(tmp_path / "card" / "new.wav", calls, 5, seed=20, rate=48_000)
    run(tmp_path / "card", "--model", model, "--out", tmp_path / "results")
    events = sorted(table(tmp_path / "results", "detections"), key=lambda row: row["offset_s"])
    assert [row["label"] for row in events] == [kind for kind, _ in calls]
    starts_s = [start_s for _, start_s in calls]
    assert [float(row["offset_s"]) for row in events] == pytest.approx(starts_s, abs=0.05)


def test_discover_keeps_a_folder_that_may_hold_names(discovered):
    result = edge_train("discover", discovered.parent / "sites", "--out", discovered, expect=1)
    assert "not empty" in result.output


def test_discover_says_when_there_is_no_sound(discovered, tmp_path):
    quiet = discovered.parent / "sites" / "clearing"
    assert "No sound" in edge_train("discover", quiet, "--out", tmp_path, expect=1).output
