import shutil

import numpy as np
import pytest

from edge_classify.errors import UserError
from edge_classify_train.data.loading import load_library
from edge_classify_train.data.split import Shares
from edge_classify_train.dataset.calls import found_box
from edge_classify_train.dataset.dataset import read_dataset
from edge_classify_train.dataset.front_ends import choose_front_end
from edge_classify_train.dataset.labelled_sounds import labelled_sounds
from edge_classify_train.training.fit import suitable_recipe
from tests.support import libraries, songs


def tailored(data):
    """The front end for views, the scenes of each labelled sound, and what was left out."""
    library, rng = load_library(data), np.random.default_rng(0)
    front_end = choose_front_end(library, views=True)
    dataset = read_dataset(library, front_end, Shares(validation=0, test=0), 0, data)
    sounds = labelled_sounds(dataset.train, 100, 0)
    scenes = [[window.scene(front_end, rng) for window in each.windows] for each in sounds]
    return front_end, scenes, dataset.left_out


def is_found(scene):
    return found_box(scene.picture(), scene.box, scene.front_end) == scene.box


def suits(library):
    return suitable_recipe(library, None).backbone == "slim"


@pytest.mark.parametrize(
    ("text", "backbone"),
    [
        ("thresholds: {rise: 0.8}", "slim"),
        ("method: Few-examples\nschedule: {epochs: 3}", "slim"),
        ("method: classifier", None),
        ("network: {name: conv2}", None),
    ],
)
def test_a_recipe_file_keeps_the_method_that_plain_fit_chooses(tmp_path, text, backbone):
    library = load_library(songs.clips(tmp_path / "data", ["rise", "hoot"], 3, rate=48_000))
    (tmp_path / "r.yaml").write_text(text)
    assert suitable_recipe(library, str(tmp_path / "r.yaml")).backbone == backbone


def test_a_recording_whose_rate_narrows_the_band_is_named(tmp_path, capsys):
    songs.clips(tmp_path / "data", ["rise", "hoot"], 3, rate=48_000)
    slow = next(songs.clips(tmp_path / "slow", ["hoot"], 1, rate=4000).rglob("*.wav"))
    shutil.copy(slow, tmp_path / "data/hoot/slow.wav")
    assert choose_front_end(load_library(tmp_path / "data"), views=True).high_hz == 2000
    assert "slow.wav holds nothing above 2 kHz" in " ".join(capsys.readouterr().err.split())


def test_the_band_follows_the_calls_and_not_the_sample_rate(tmp_path):
    front_end, *_ = tailored(songs.clips(tmp_path, ["rise", "hoot"], 3, rate=48_000))
    assert front_end.low_hz < 650 and 3100 < front_end.high_hz < 6000
    assert front_end.min_sample_rate == 2 * front_end.high_hz
    assert front_end.view == "window" and front_end.window_s >= 2


def test_long_audible_clips_are_shown_as_soundscapes(tmp_path):
    for seed, kind in enumerate(["rise", "hoot"] * 2):
        songs.record(tmp_path / kind / f"{seed}.wav", [(kind, 3)], 9, seed)
    front_end, *_ = tailored(tmp_path)
    assert front_end.view == "soundscape" and front_end.window_s == pytest.approx(5, rel=0.05)


def test_ultrasonic_clips_get_short_windows_above_a_noise_floor(tmp_path):
    front_end, *_ = tailored(libraries.class_folders(tmp_path, {"up": 3, "down": 3}))
    assert 5000 < front_end.low_hz < 16_000 and front_end.high_hz == 48_000
    assert (front_end.level, front_end.scale) == ("floor", "linear")
    assert 0.3 <= front_end.window_s < 0.4


def test_calls_in_a_table_get_the_finders_boxes(tmp_path):
    songs.with_table(tmp_path / "dawn.wav", songs.in_turn(["rise", "hoot"], 3))
    front_end, examples, _ = tailored(tmp_path)
    assert (front_end.view, front_end.join_s) == ("boxes", 0)
    assert [is_found(scene) for [scene] in examples] == [True] * 6
    hoot = examples[0][0].box
    assert 500 < front_end.band_edges_hz[hoot.first_band] < 700
    assert 850 < front_end.band_edges_hz[hoot.end_band] < 1100


def test_notes_are_joined_where_people_drew_one_box_round_them(tmp_path):
    starts_s = (1, 5, 9)
    notes = [("hoot", start_s + 0.35 * note) for start_s in starts_s for note in range(4)]
    songs.record(tmp_path / "dusk.wav", notes, 12)
    rows = "".join(f"{start_s}\t{start_s + 1.25}\towl\n" for start_s in starts_s)
    (tmp_path / "dusk.txt").write_text(rows)
    front_end, examples, _ = tailored(tmp_path)
    assert front_end.view == "boxes" and front_end.join_s > 0.1
    assert all(is_found(scene) for [scene] in examples)


def test_calls_that_the_finder_misses_are_learned_as_whole_windows(tmp_path):
    songs.record(tmp_path / "faint.wav", [], 8)
    (tmp_path / "faint.txt").write_text("1\t1.5\tfar\n3\t3.5\tfar\n5\t5.5\tfar\n")
    front_end, examples, _ = tailored(tmp_path)
    assert front_end.view == "window" and len(examples) == 3


def test_a_long_clip_gives_the_windows_that_hold_its_call(tmp_path):
    songs.clips(tmp_path, ["rise"], 4)
    songs.record(tmp_path / "rise" / "long.wav", [("rise", 100)], 130)
    front_end, examples, _ = tailored(tmp_path)
    lengths_s = [each.box.columns * front_end.column_s for each in examples[-1]]
    assert lengths_s and max(lengths_s) < 0.4


def test_copies_broken_files_and_calls_past_the_end_are_left_out_with_the_cause(tmp_path):
    songs.clips(tmp_path, ["rise"], 3)
    shutil.copy(tmp_path / "rise" / "0.wav", tmp_path / "rise" / "copy.wav")
    (tmp_path / "rise" / "broken.wav").write_bytes(b"not sound")
    songs.record(tmp_path / "short.wav", [], 2)
    (tmp_path / "short.txt").write_text("50\t50.3\trise\n")
    _, examples, left_out = tailored(tmp_path)
    reasons = {each.path.name: each.reason for each in left_out}
    assert len(examples) == 3 and reasons.keys() == {"copy.wav", "broken.wav", "short.wav"}
    assert "0.wav" in reasons["copy.wav"] and "outside" in reasons["short.wav"]


def test_noise_alone_is_refused(tmp_path):
    with pytest.raises(UserError, match="other than noise"):
        tailored(songs.clips(tmp_path, ["noise"], 3))


def test_plain_fit_transfers_for_small_audible_libraries_only(tmp_path):
    songs.clips(tmp_path / "birds", ["rise"], 3)
    assert suits(load_library(songs.clips(tmp_path / "birds", ["noise"], 101)))
    assert suits(load_library(songs.clips(tmp_path / "birds", ["fall", "hoot"], 25)))
    assert not suits(load_library(songs.clips(tmp_path / "birds", ["fall", "hoot"], 101)))
    assert not suits(load_library(libraries.class_folders(tmp_path / "mice", {"up": 3})))
