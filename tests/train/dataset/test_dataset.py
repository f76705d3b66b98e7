import numpy as np
import pytest
import soundfile

from edge_classify.detect.windows import windows
from edge_classify.errors import UserError
from edge_classify_train.augment.protocol import Augmentation
from edge_classify_train.data.loading import load_library
from edge_classify_train.data.split import Shares
from edge_classify_train.dataset.census import census_of
from edge_classify_train.dataset.dataset import read_dataset
from edge_classify_train.dataset.front_ends import choose_front_end
from edge_classify_train.dataset.sampler import Sampler
from tests.support.libraries import CALL_S, RATE, SMALL, class_folders, record, sound
from tests.support.wavs import audiomoth_wav, save, triggered_samples, wav


def dataset_of(data):
    return read_dataset(load_library(data), SMALL, Shares(), 0, data)


def scene(example, seed=0, slide=False):
    return example.scene(SMALL, np.random.default_rng(seed), slide)


def test_a_cached_window_is_the_picture_that_the_detector_sees(tmp_path):
    record(tmp_path / "up/1.wav", [("up", 0.01)], seconds=0.26)
    [example] = dataset_of(tmp_path).train
    window = next(windows(sound([("up", 0.01)], seconds=0.26), RATE, SMALL))
    assert np.abs(scene(example).picture() - window.picture).max() * SMALL.range_db < 0.2


def test_a_long_file_is_cut_to_the_windows_that_hold_a_call(tmp_path):
    record(tmp_path / "up/1.wav", [("up", 0.5), ("up", 0.6), ("up", 4.3), ("up", 8.95)], seconds=9)
    examples = dataset_of(tmp_path).train
    calls = [each for each in examples if each.label]
    assert len(calls) == 3
    for seed in range(10):
        assert all(scene(each, seed, slide=True).picture().max() > 0.6 for each in calls)
        assert all(
            scene(e, seed, slide=True).picture().max() < 0.3 for e in examples if not e.label
        )
    assert len(examples) > len(calls)


def test_a_table_s_calls_are_found_after_a_gap_in_a_triggered_file(tmp_path):
    blocks = 4000
    stored = triggered_samples(sound(seconds=0.32), blocks, sound([("down", 0.1)], 0.32, seed=1))
    save(tmp_path / "a.WAV", audiomoth_wav(stored, RATE, triggered=True))
    start_s = len(stored) / RATE - 0.22
    save(tmp_path / "a.txt", f"{start_s}\t{start_s + CALL_S}\tdown\n")
    [example] = [each for each in dataset_of(tmp_path).train if each.label]
    assert example.entry.calls[0].start_s > blocks * 256 / RATE
    assert scene(example).picture()[scene(example).marks["down"]].max() > 0.6


def test_what_is_left_out_is_listed_with_its_reason(tmp_path):
    record(tmp_path / "up/good.wav", [("up", 0.1)])
    soundfile.write(tmp_path / "up/same.flac", sound([("up", 0.1)]), RATE)
    record(tmp_path / "up/hiss.wav", seed=1)
    save(tmp_path / "up/zeros.wav", wav(np.zeros(RATE, np.int16), RATE))
    record(tmp_path / "up/slow.wav", rate=48_000)
    save(tmp_path / "up/broken.wav", b"RIFF")
    record(tmp_path / "up/both.wav", [("flat", 0.1)])
    record(tmp_path / "down/both2.wav", [("flat", 0.1)])
    dataset = dataset_of(tmp_path)
    reasons = {each.path.stem: each.reason for each in dataset.left_out}
    assert [entry.path.stem for entry in dataset.split.train] == ["good"]
    assert set(reasons) == {"same", "hiss", "zeros", "slow", "broken", "both", "both2"}
    assert "same sound as" in reasons["same"]
    assert "another label" in reasons["both"]
    assert "stands out" in reasons["hiss"]
    assert "48 kHz" in reasons["slow"]


def test_a_copy_of_a_held_out_recording_is_not_learned_from(tmp_path):
    for name, seed in (("copy", 0), ("held", 0), ("other", 1)):
        record(tmp_path / f"{name}.wav", [("up", 0.1)], seed=seed)
    save(tmp_path / "m.csv", "file,label,use\ncopy.wav,up,\nother.wav,up,\nheld.wav,up,evaluate")
    dataset = dataset_of(tmp_path)
    assert [[e.entry.path.stem for e in part] for part in (dataset.train, dataset.test)] == [
        ["other"],
        ["held"],
    ]


@pytest.mark.parametrize("seed", range(12))
def test_the_labels_are_those_that_training_has_windows_of(tmp_path, seed):
    """Only the first recording has its call of 'down' where something was recorded."""
    for number in range(8):
        record(tmp_path / f"{number}.wav", [("up", 0.02), ("down", 0.2)], seed=number)
        down_s = 9 if number else 0.2
        save(tmp_path / f"{number}.txt", f"0.02\t0.06\tup\n{down_s}\t{down_s + CALL_S}\tdown\n")
    shares = Shares(validation=0.25, test=0.25)
    dataset = read_dataset(load_library(tmp_path), SMALL, shares, seed, tmp_path)
    is_trained = any(entry.path.stem == "0" for entry in dataset.split.train)
    assert dataset.labels == (("down", "up") if is_trained else ("up",))
    assert {each.target for each in dataset.validation} <= {None, *dataset.labels}


def test_noise_alone_is_nothing_to_learn(tmp_path):
    with pytest.raises(UserError, match="no calls to learn from"):
        dataset_of(class_folders(tmp_path, {"noise": 2}))


def test_the_census_says_which_classes_cannot_be_tested_honestly(tmp_path):
    dataset = dataset_of(class_folders(tmp_path, {"up": 3, "down": 12, "flat": 70}))
    cautions = "\n".join(census_of(dataset.split, []).cautions)
    for expected in (
        "set the threshold: up.",
        "sites): up.",
        "trials): down.",
        "each file counts as one",
    ):
        assert expected in cautions
    assert "flat" not in cautions.replace("flatters", "")


def test_a_test_takes_its_share_of_the_recordings_that_are_too_faint_to_learn_from(tmp_path):
    class_folders(tmp_path, {"up": 10, "faint": 30})
    for path in (tmp_path / "faint").iterdir():
        path.rename(tmp_path / f"up/faint{path.name}")
    dataset = dataset_of(tmp_path)
    tested = sum(entry.path.name.startswith("faint") for entry in dataset.split.test)
    assert 1 < tested < 10
    assert len(dataset.left_out) == 30 - tested


def test_sampling_is_balanced_and_reads_only_its_own_side(tmp_path, monkeypatch):
    dataset = dataset_of(class_folders(tmp_path, {"up": 30, "down": 5, "noise": 10}))
    piece_type, pieces = type(dataset.train[0].piece), set()
    read = piece_type.window
    monkeypatch.setattr(
        piece_type, "window", lambda self, *span: pieces.add(self) or read(self, *span)
    )
    sampler = Sampler(dataset.train, [], SMALL, Augmentation(protocol="field+N"))
    rng = np.random.default_rng(0)
    labels = [sampler.draw_label(rng) for _ in range(300)]
    assert all(set(sampler.draw(label, rng).calls) == {label} - {None} for label in labels)
    assert all(75 < labels.count(label) < 125 for label in ("up", "down", None))
    assert dataset.validation and dataset.test
    assert len(pieces) > 20
    assert pieces <= {example.piece for example in dataset.train}


def test_audible_recordings_get_a_front_end_of_their_own(tmp_path):
    record(tmp_path / "frog/1.wav", seconds=2, rate=16_000)
    record(tmp_path / "frog/2.wav", seconds=2, rate=44_100)
    front_end = choose_front_end(load_library(tmp_path))
    assert (front_end.high_hz, front_end.min_sample_rate, front_end.window_s) == (8000, 16_000, 2)
