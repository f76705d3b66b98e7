import json
import shutil

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from edge_classify import find_events
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import flatbuffer_in, pack
from edge_classify.errors import UserError
from edge_classify_train.cli.main import main as edge_train
from tests.support.batch import RATE, run, table
from tests.support.replay import Replay
from tests.support.servers import Webhook
from tests.support.species import RELEASED_MODEL, mostly, names_by_voice, put_voices, voice
from tests.support.wavs import hiss, save, wav


def labels_in(card, voice, model):
    files = sorted(card.glob(f"{voice}*"))
    return [e.label for file in files for e in find_events(file, model) if e.group == "bat"]


def test_taught_species_are_named_and_others_keep_their_group(card, learned, tmp_path):
    said = run(card, "--model", learned, "--out", tmp_path, "--jobs", 2)
    names = names_by_voice(tmp_path)
    assert mostly(names["Low"], "Low") and mostly(names["High"], "High")
    assert set(names["Steep"]) == {"bat"} and set(names["mouse"]) == {"small_mammal"}
    assert f"  High            {names['High'].count('High')} events" in said
    assert "  bat, not named  " in said and "  small_mammal    5 events" in said
    assert labels_in(card, "High", learned) == names["High"]


@pytest.mark.parametrize("examples", [1, 5])
def test_one_species_does_not_take_every_bat(card, tmp_path, examples):
    put_voices(tmp_path / "calls/High", ["High"], range(10, 10 + examples))
    said = run("learn", tmp_path / "calls", "--to", tmp_path / "one.tflite")
    assert ("Not tested" in said) == (examples == 1)
    assert "High" in labels_in(card, "High", tmp_path / "one.tflite")
    assert set(labels_in(card, "Low", tmp_path / "one.tflite")) == {"bat"}


def test_a_bat_never_gets_a_rodents_name_even_from_bat_examples(card, tmp_path):
    put_voices(tmp_path / "calls/Wood mouse", ["mouse"], range(10, 13))
    put_voices(tmp_path / "calls/Wood mouse", ["High"], range(10, 14))
    said = run("learn", tmp_path / "calls", "--to", tmp_path / "m.tflite")
    assert "Wood mouse (small_mammal)" in said
    assert "Wood mouse/High10.wav: found as bat, not as small_mammal" in said
    assert set(labels_in(card, "High", tmp_path / "m.tflite")) == {"bat"}


def test_the_account_tells_what_was_not_used_and_what_is_confused(library, tmp_path):
    calls = shutil.copytree(library, tmp_path / "calls")
    put_voices(calls / "Twin", ["High"], range(20, 25))
    put_voices(calls / "Bat", ["Low"], range(20, 23))
    put_voices(calls / "unknown", ["Low"], [23])
    put_voices(calls, ["Low"], [24])
    save(calls / "Low/quiet.wav", wav(hiss(RATE)))
    save(calls / "Low/slow.wav", wav(hiss(RATE), rate=44_100))
    save(calls / "Low/ruined.wav", b"RIFF")
    shutil.copy(calls / "Low/Low10.wav", calls / "Low/again.wav")
    said = run("learn", calls, "--to", tmp_path / "m.tflite")
    high, low, twin, *_ = said.split("\n\n")
    assert low.startswith("Low (bat): 5 examples from 5 recordings on 5 nights\n  With its night")
    assert "Taken for" not in low and "wrongly got this name" not in low
    assert "Taken for Twin" in high or "Taken for High" in twin
    assert "check the names of both" in said
    assert "Not learned, as too broad a name: Bat (3)." in said
    for line in (
        "Low/quiet.wav: no call was found",
        "Low/slow.wav: The sample rate is too low",
        "Low/ruined.wav: ",
        "Low/again.wav: it is a copy of Low/Low10.wav",
        "unknown/Low23.wav: its folder's name states a doubt",
        "Low24.wav: it is in no species' folder",
    ):
        assert line in said
    assert list(Model.load(tmp_path / "m.tflite").info.species_groups) == ["High", "Low", "Twin"]


def test_a_genus_is_learned_beside_its_species_and_spellings_are_one(tmp_path):
    for name, animal in ("Myotis sp.", 10), ("Myotis myotis", 11), ("myotis_myotis", 12):
        put_voices(tmp_path / "calls" / name, ["Low"], [animal])
    said = run("learn", tmp_path / "calls", "--to", tmp_path / "m.tflite")
    assert "Myotis myotis (bat): 2 examples" in said
    species = Model.load(tmp_path / "m.tflite").info.learned.groups["bat"].species
    broader = {name: each.broader for name, each in species.items()}
    assert broader == {"Myotis myotis": ("Myotis sp.",), "Myotis sp.": ()}


def learn_from_names(tmp_path, *names, options=()):
    """Each name gets a bat of its own. Returns the account, and the species that were learned."""
    for animal, name in enumerate(names, 10):
        put_voices(tmp_path / "calls" / name, ["Low"], [animal])
    said = run("learn", tmp_path / "calls", "--to", tmp_path / "m.tflite", *options)
    return said, list(Model.load(tmp_path / "m.tflite").info.species_groups)


def test_groups_and_doubtful_names_and_other_sounds_become_no_species(tmp_path):
    broad, others = ["Bat sp", "bats", "pipistrelles"], ["Bird song", "cars", "rain"]
    doubtful = ["possible Noctule", "Myotis cf. brandtii", "To check", "New folder (2)"]
    one_species = ["Common pipistrelle", "PIPPIP", "P. pipistrellus", "common pipistrelles"]
    said, species = learn_from_names(tmp_path, *broad, *others, *doubtful, *one_species)
    assert species == ["Common pipistrelle", "pipistrelles"]
    assert "Common pipistrelle (bat): 4 examples" in said
    assert "too broad a name: Bat sp (2)." in said
    assert "none of the model's groups: Bird song (1), cars (1), rain (1)." in said
    assert said.count("states a doubt") == len(doubtful)


@pytest.mark.parametrize(
    ("folders", "species"),
    [
        (["Myotis", "Myotis sp."], ["Myotis"]),
        (["Pipistrellus 45", "Pipistrellus 55"], ["Pipistrellus 45", "Pipistrellus 55"]),
        (["Bats/Noctule/wood", "Bats/Myotis/Myotis myotis"], ["Myotis myotis", "Noctule"]),
        (["Myotis/first bat", "Myotis/Myotis sp", "Myotis/Myotis 1"], ["Myotis"]),
        (["Bats/Pond bat", "Bats/young bat", "Bats/noise"], ["Pond bat"]),
    ],
)
def test_which_folders_are_species(tmp_path, folders, species):
    assert learn_from_names(tmp_path, *folders)[1] == species


def test_one_misfiled_recording_hides_no_animal(card, tmp_path):
    def put_false_alarms(name, animal):
        passes = [part for n in range(3) for part in (voice("Low", animal), hiss(RATE, n))]
        save(tmp_path / "calls/False alarms" / name, wav(np.concatenate(passes)))
        run("learn", tmp_path / "calls", "--to", tmp_path / "m.tflite")
        return labels_in(card, "Low", tmp_path / "m.tflite")

    put_voices(tmp_path / "calls/High", ["High"], [10])
    assert put_false_alarms("one.wav", 10) == ["bat"] * 5
    assert len(put_false_alarms("two.wav", 11)) < 5


def test_names_that_may_be_slips_are_pointed_out(tmp_path):
    names = "Pond bat", "Myotis dasycneme", "Noctule", "Noctul", "Plecotus"
    said, _ = learn_from_names(tmp_path, *names, "Plecotus auritus", "PLEAUS")
    assert [line.split(" are one")[0] for line in said.splitlines() if "are one" in line] == [
        "If Myotis dasycneme and Noctul",
        "If Myotis dasycneme and Pond bat",
        "If Noctul and Noctule",
    ]
    assert said.count("no known name") == 1 and "Noctul is no known name" in said


def test_no_folder_or_species_is_dropped_in_silence(learned, tmp_path):
    (tmp_path / "calls/Serotine").mkdir(parents=True)
    save(tmp_path / "calls/noise/hiss.wav", wav(hiss(RATE)))
    said, species = learn_from_names(tmp_path, "low", options=["--model", learned])
    assert species == ["low"] and "Not carried over from --model: High." in said
    assert "Serotine: the folder holds no recordings" in said
    assert "noise/hiss.wav: it gives no false alarm" in said


def test_a_recording_under_two_names_teaches_both_only_across_groups(tmp_path):
    calls = tmp_path / "calls"
    for name in "Noctule", "Serotine":
        put_voices(calls / name, ["Low"], [10])
    for name in "Soprano pipistrelle", "Wood mouse":
        save(calls / name / "both.wav", wav(np.concatenate([voice("High", 1), voice("mouse", 1)])))
    said, species = learn_from_names(tmp_path)
    assert sorted(species) == ["Soprano pipistrelle", "Wood mouse"]
    assert "Noctule/Low10.wav: Serotine/Low10.wav is the same recording" in said


def test_learning_again_gives_the_same_file_and_replaces_no_other(library, learned, tmp_path):
    again = tmp_path / learned.name
    for _ in range(2):
        run("learn", library, "--to", again, "--model", learned)
        assert again.read_bytes() == learned.read_bytes()
    trained = shutil.copy(RELEASED_MODEL, tmp_path / "trained.tflite")
    assert "was not written by learn" in run("learn", library, "--to", trained, expect=1)
    assert "ends in .tflite" in run("learn", library, "--to", tmp_path / "notes.csv", expect=1)


def test_a_model_whose_species_would_be_lost_is_replaced_only_on_request(
    library, learned, tmp_path
):
    model = shutil.copy(learned, tmp_path / "m.tflite")
    other = shutil.copytree(library / "Low", tmp_path / "other/low").parent
    put_voices(other / "Steep", ["Steep"], range(10, 13))
    said = run("learn", other, "--to", model, expect=1)
    assert "would not: High. " in said and "--replace" in said
    assert model.read_bytes() == learned.read_bytes()

    assert f"No longer in {model}: High." in run("learn", other, "--to", model, "--replace")
    assert set(Model.load(model).info.species_groups) == {"low", "Steep"}
    shutil.copytree(library / "High", other / "High")
    run("learn", other, "--to", model)
    assert set(Model.load(model).info.species_groups) == {"low", "Steep", "High"}


def test_a_source_with_nothing_to_learn_is_explained(out, card, tmp_path):
    options = "--to", tmp_path / "m.tflite"
    assert "Relabel a few events" in run("learn", out, *options, expect=1)
    assert "a folder of recordings for each species" in run("learn", card, *options, expect=1)
    assert not (tmp_path / "m.tflite").exists()


def test_examples_that_do_not_fit_the_network_are_refused(learned):
    info = Model.load(learned).info
    small = info.learned.model_copy(update={"feature_count": 1})
    flatbuffer = bytes(flatbuffer_in(learned.read_bytes()))
    with pytest.raises(UserError, match="not a usable model"):
        Model.from_bytes(pack(flatbuffer, info.model_copy(update={"learned": small})))


def test_a_station_names_species_and_alerts_on_them(learned, tmp_path):
    sound = np.concatenate([voice(name, n) for n in range(10, 13) for name in ("High", "Steep")])
    gaps = np.insert(sound.reshape(6, -1), [0] * RATE, hiss(RATE, 5), axis=1).ravel()
    with Webhook() as webhook:
        rules = [{"label": "High"}, {"label": "Low"}]
        alerts = {"rules": rules, "webhook": {"url": webhook.url}, "health_every_hours": 0}
        replay = Replay(tmp_path, gaps, alerts=alerts, model=learned).run(19)
        assert [message["label"] for message in webhook.accepted] == ["High"]
    rows = replay.rows(
        "SELECT label, count(*) AS n FROM judged_events JOIN event_features ON event_id = id"
        " WHERE detected_as = 'bat' GROUP BY label"
    )
    assert {row["label"]: row["n"] for row in rows} == {"High": 3, "bat": 3}


def test_a_model_of_format_1_classifies_and_says_that_it_cannot_learn(card, library, tmp_path):
    run(*card.glob("High*"), "--model", RELEASED_MODEL, "--out", tmp_path / "out", "--jobs", 1)
    found = {(row["model"], row["label"]) for row in table(tmp_path / "out", "detections")}
    assert found == {("starter-01bdb375", "bat")}
    options = "--to", tmp_path / "m.tflite", "--model", RELEASED_MODEL
    assert "gives no features" in run("learn", library, *options, expect=1)
    assert "needs the recordings" in run("name", RELEASED_MODEL, "--out", tmp_path, expect=1)


@pytest.mark.parametrize("command", [["classify", "card"], ["listen"]])
def test_a_second_model_is_refused(command):
    said = run(*command, "--model", "a.tflite", "--model", "b.tflite", expect=2)
    assert "give it once" in said


def test_files_without_a_date_are_not_taken_for_different_nights(library, tmp_path):
    (folder := tmp_path / "calls" / "Low").mkdir(parents=True)
    for path in sorted(library.glob("Low/*.wav"))[:3]:
        samples, rate = soundfile.read(path, dtype="int16")
        soundfile.write(folder / path.name, samples, rate)
    said = run("learn", folder.parent, "--to", tmp_path / "m.tflite")
    assert "3 recordings of unknown nights\n  With its recording left out" in said
    assert "That flatters it" in said


def test_edge_train_scores_a_learned_model(learned, tmp_path):
    for name, voices in {"High": ["High", "Steep"], "Low": ["Low"], "bat": ["High"]}.items():
        put_voices(tmp_path / name, voices, [len(name)] if name != "bat" else [0])
    save(tmp_path / "noise/hiss.wav", wav(hiss(RATE)))
    result = CliRunner().invoke(edge_train, ["evaluate", str(learned), str(tmp_path), "--json"])
    assert result.exit_code == 0, result.output
    figures = json.loads(result.stdout)
    recalls = {name: x["recall"] for name, x in figures["per_class"].items() if x["trials"]}
    assert recalls == {"High": 0.5, "Low": 1, "bat": 1, "noise": 1}


def test_edge_train_says_which_recordings_a_learned_model_has_met(tmp_path):
    data, model = tmp_path / "data", tmp_path / "m.tflite"
    put_voices(data / "High", ["High"], [0, 1, 2])
    run("learn", data, "--to", model)
    put_voices(data / "High", ["High"], [3])
    result = CliRunner().invoke(edge_train, ["evaluate", str(model), str(data), "--json"])
    assert json.loads(result.stdout)["learned_from"] == 3
