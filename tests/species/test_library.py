import hashlib
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from edge_classify.detect.features import Features
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import BUNDLED_MODEL, flatbuffer_in
from edge_classify.errors import UserError
from edge_classify.species.learning import (
    add_to_library,
    learned_model,
    library_entries,
    remove_from_library,
)
from edge_classify.species.stored_names import name_with
from edge_classify.species.suggester import Suggester
from edge_classify.store.database import open_store
from edge_classify.store.labels import add_library_model, known_labels
from edge_classify.store.selection import Selection, selected_events
from tests.support.batch import query, run, table
from tests.support.species import RELEASED_MODEL, judge, names_by_voice, put_voices

FORMAT_2 = json.loads(Path(__file__).with_name("format_2.json").read_text(encoding="utf-8"))


@pytest.fixture
def store(out):
    with open_store(out) as store:
        yield store


@pytest.fixture
def format_2_model(tmp_path):
    flatbuffer = bytes(flatbuffer_in(BUNDLED_MODEL.read_bytes()))
    content = io.BytesIO(flatbuffer)
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr("edge-classify.json", json.dumps(FORMAT_2["description"]))
        archive.writestr("network.sha256", hashlib.sha256(flatbuffer).hexdigest())
    (path := tmp_path / "old.tflite").write_bytes(content.getvalue())
    return path


def bat(store, file):
    events = selected_events(store, Selection(file=f"{file}.wav"))
    return next(each for each in events if each.detected_as == "bat")


def examples_in(model):
    groups = Model.load(model).info.learned.groups.values()
    return {name: len(each.examples) for group in groups for name, each in group.species.items()}


def test_a_model_of_format_2_gives_the_names_that_it_gave(format_2_model):
    namer = Model.load(format_2_model).namer
    for label, features, name, false_alarm in FORMAT_2["events"]:
        event = Features("", bytes.fromhex(features))
        assert namer.namings(label, [event]) == [(name, false_alarm, None)]


def test_a_model_of_format_2_can_be_pooled(format_2_model, out, tmp_path):
    judge(out, "Low", "Low0", "Low1")
    run("learn", format_2_model, out, "--to", pooled := tmp_path / "pooled.tflite")
    assert examples_in(pooled) == {"High": 3, "Low": 3, "Wood mouse": 2}
    run("name", pooled, "--out", out)
    assert names_by_voice(out)["High"] == ["High"] * 5


def test_a_learned_model_carries_all_of_the_model_that_finds_its_events(learned):
    own = {"name", "provenance", "learned"}
    model, bundled = Model.load(learned), Model.load()
    assert model.info.model_dump(exclude=own) == bundled.info.model_dump(exclude=own)
    assert (model.base_id, model.network_id) == (bundled.id, bundled.network_id)


def test_a_model_names_no_recording_or_folder(learned, library):
    description = Model.from_bytes(learned.read_bytes()).info.model_dump_json()
    files = list(library.rglob("*.wav"))
    assert files
    assert not [each.name for each in files if each.name in description]


def test_sources_are_pooled_and_each_sound_counts_once(learned, library, out, tmp_path):
    judge(out, "Steep", "Steep0", "Steep1")
    run("learn", out, learned, library, "--to", pooled := tmp_path / "pooled.tflite")
    assert examples_in(pooled) == {"High": 5, "Low": 5, "Steep": 2}
    run("learn", pooled, learned, "--to", again := tmp_path / "again.tflite")
    assert examples_in(again) == examples_in(pooled)
    with zipfile.ZipFile(again) as archive:
        assert sum(name.endswith(".png") for name in archive.namelist()) == 12
    assert "holds no examples" in run("learn", RELEASED_MODEL, "--to", again, expect=1)


def test_a_name_has_its_own_score_and_a_species_its_own_threshold(out, card, learned, tmp_path):
    def scores(folder):
        rows = table(folder, "detections")
        assert all(bool(row["name_score"]) == (row["label"] in ("High", "Low")) for row in rows)
        return sorted(float(row["name_score"]) for row in rows if row["label"] == "High")

    run("name", learned, "--out", out)
    every = scores(out)
    assert len(every) == 5 and 0.5 < every[0] < every[-1] < 1
    assert f"High={every[-1]:g}" in run("thresholds", f"high={every[-1]}", "--out", out)
    assert set(scores(out)) == {every[-1]} and len(names_by_voice(out)["High"]) == 5
    run("thresholds", "--reset", "--out", out)
    assert scores(out) == every

    (settings := tmp_path / "settings.yaml").write_text(f"thresholds: {{high: {every[-1]}}}")
    options = "--model", learned, "--config", settings, "--jobs", 1
    run(*card.glob("High*"), "--out", tmp_path / "fresh", *options)
    assert set(scores(tmp_path / "fresh")) == {every[-1]}


def test_one_natterers_bat_does_not_take_over_its_genus(out, store):
    judge(out, "Myotis", "Steep0", "Steep1")
    judge(out, "Natterer's bat", "Steep2")
    judge(out, "Pipistrellus", "High0")
    judge(out, "Nathusius' pipistrelle", "Low0", "Low1")
    name_with(store, Model.from_bytes(learned_model(store).content), print)
    names = names_by_voice_in(store)
    assert names["Steep"][3:] == ["Myotis"] * 2
    assert names["High"] == ["Pipistrellus"] * 5
    assert names["Low"] == [bat(store, "Low0").final_label] * 5
    offered = Suggester().likely_names(store, bat(store, "Steep0"))
    assert [each.name for each in offered] == [bat(store, "Steep2").final_label]


def names_by_voice_in(store):
    voices = "High", "Low", "Steep"
    return {voice: [bat(store, f"{voice}{n}").label for n in range(5)] for voice in voices}


def test_a_corrected_name_leaves_the_tables_and_the_suggestions(out, tmp_path):
    model = tmp_path / "wood.tflite"
    for name in "Hihg", "High":
        judge(out, name, "High0", "High1")
        with open_store(out) as store:
            (suggester := Suggester()).learn(store)
            offered = suggester.likely_names(store, bat(store, "High4"))
            assert [each.name for each in offered] == [name]
            assert {e.name for e in suggester.alike_examples(store, bat(store, "High4"))} == {name}
        run("learn", out, "--to", model)
        run("name", model, "--out", out)
    with open_store(out) as store:
        assert "Hihg" not in known_labels(store)
    run("export", "--out", out, "--format", "nightly", "--to", out / "nights.csv")
    for file in "nights.csv", "detections.csv", "report.html":
        assert "Hihg" not in (out / file).read_text(encoding="utf-8")
    assert query(out, "SELECT count(*) FROM library") == [(1,)]


def test_the_page_learns_from_the_model_that_named_the_results(out, learned):
    run("name", learned, "--out", out)
    judge(out, "bat", "High0")
    judge(out, "Steep", "Steep0")
    with open_store(out) as store:
        suggester = Suggester()
        assert suggester.likely_name(store, bat(store, "High0")) == "High"
        assert suggester.likely_names(store, bat(store, "Steep0")) == []
        said = "\n".join(suggester.learn(store))
        assert "High (bat): 5 examples" in said and "Steep (bat): 1 example" in said
        first, *others = suggester.likely_names(store, bat(store, "Steep1"))
        assert first.name == "Steep" and {each.name for each in others} == {"High", "Low"}
        assert first.score > 0.5 > sum(each.score for each in others)


def test_the_likest_examples_can_be_seen_and_heard(out, store, learned):
    suggester, event = Suggester(), bat(store, "High3")
    assert suggester.alike_examples(store, event) == []
    judge(out, "Steep", "Steep0")
    entry = add_to_library(store, learned)
    assert entry.species == {"High": 5, "Low": 5} and entry.is_added and not entry.names_results
    examples = suggester.alike_examples(store, event)
    assert [each.name for each in examples[:2]] == ["High"] * 2
    assert examples[0].likeness > examples[2].likeness + 0.1
    origins = {each.name: each.origin for each in examples}
    assert origins == {"High": "two bats", "Low": "two bats", "Steep": "this survey"}
    for example in examples:
        picture = suggester.example_picture(store, example.key)
        sound = suggester.example_sound(store, example.key)
        assert picture.png.startswith(b"\x89PNG") and len(picture.png) < 16_000
        spectrum = abs(np.fft.rfft(sound.floats))
        peak_khz = spectrum.argmax() * sound.sample_rate / len(sound.samples) / 1000
        assert picture.event_khz.low <= peak_khz <= picture.event_khz.high

    remove_from_library(store, entry.name)
    assert {each.name for each in suggester.alike_examples(store, event)} == {"Steep"}
    with pytest.raises(UserError, match="no longer in the library"):
        suggester.example_sound(store, examples[0].key)
    with pytest.raises(UserError, match="holds no examples"):
        add_to_library(store, RELEASED_MODEL)


def test_a_removed_model_does_not_live_on_in_one_that_learned_from_it(out, store, learned):
    judge(out, "Steep", "Steep0")
    entry = add_to_library(store, learned)
    name_with(store, Model.from_bytes(learned_model(store).content), print)
    remove_from_library(store, entry.name)
    assert [each.name for each in Suggester().likely_names(store, bat(store, "High0"))] == ["Steep"]
    assert list(learned_model(store).learned.species_groups) == ["Steep"]
    add_to_library(store, learned)
    assert list(learned_model(store).learned.species_groups) == ["High", "Low", "Steep"]


def test_a_model_that_cannot_be_read_is_named_and_stops_no_other(out, store, learned):
    judge(out, "Steep", "Steep0")
    add_library_model(store, "broken-1", b"no model")
    add_to_library(store, learned)
    assert "High" in [each.name for each in Suggester().likely_names(store, bat(store, "High0"))]
    assert "The examples of broken-1 were not used" in " ".join(learned_model(store).account)
    assert [each.species is None for each in library_entries(store)] == [True, False]
    remove_from_library(store, "broken-1")
    assert len(library_entries(store)) == 1


def test_the_library_is_merged_alike_in_both_directions(out, learned, library, tmp_path):
    with open_store(out) as store:
        removed = add_to_library(store, learned)
    other = shutil.copytree(out, tmp_path / "other")
    with open_store(other) as store:
        remove_from_library(store, removed.name)
        added = add_to_library(store, library)
    for source, target in (out, other), (other, out):
        run("merge", source, "--out", target)
        with open_store(target) as store:
            assert library_entries(store) == [added]


def test_the_example_that_looks_wrong_is_pointed_out(learned, tmp_path):
    put_voices(tmp_path / "calls/Low", ["High"], [0])
    put_voices(tmp_path / "calls/High", ["Steep"], [0])
    said = run("learn", learned, tmp_path / "calls", "--to", tmp_path / "m.tflite")
    [listed] = [each for each in said.split("\n\n") if each.startswith("Check the names")]
    assert listed.splitlines()[1:] == [
        f"  Low/High0.wav in {tmp_path / 'calls'} is named Low, but looks like High.",
        f"  High/Steep0.wav in {tmp_path / 'calls'} is named High, but is unlike the others of "
        "that name.",
    ]


def test_events_that_were_stored_without_a_shape_get_one_from_their_clips(out, learned):
    shapes = "SELECT count(shape) FROM event_features JOIN events ON id = event_id"
    with open_store(out) as store, store.transaction():
        store.db.execute("UPDATE event_features SET shape = NULL")
    no_clips = shutil.copytree(out, out.with_name("bare"), ignore=shutil.ignore_patterns("clips"))
    for folder in out, no_clips:
        run("name", learned, "--out", folder)
        names = names_by_voice(folder)
        assert (names["High"], names["Low"]) == (["High"] * 5, ["Low"] * 5)
    assert query(out, shapes)[0][0] >= 15 and query(no_clips, shapes) == [(0,)]
