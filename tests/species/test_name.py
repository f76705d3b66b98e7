import re
import shutil

from edge_classify.app.missed_calls import add_missed_call
from edge_classify.app.requests import MissedCall
from edge_classify.detect.model import Model
from edge_classify.sound.event_sound import event_sound
from edge_classify.species.clip_features import features_from_sound
from edge_classify.species.learning import remove_from_library
from edge_classify.store.database import open_store
from edge_classify.store.selection import Selection, find_event, selected_events
from tests.support.batch import query, results, run, table
from tests.support.species import (
    RELEASED_MODEL,
    judge,
    mostly,
    names_by_voice,
    put_voice,
    put_voices,
    voice,
)
from tests.support.surveys import exported
from tests.support.wavs import save, wav


def learn_and_name(out):
    model = out.parent / "wood.tflite"
    return run("learn", out, "--to", model) + run("name", model, "--out", out)


def without_clips(rows):
    return [row | {"clip": None, "path": None} for row in rows]


def test_naming_gives_what_classifying_would_and_can_be_taken_back(out, card, learned, tmp_path):
    before = results(out)
    shutil.copytree(out, no_clips := tmp_path / "no clips", ignore=shutil.ignore_patterns("clips"))
    run(card, "--model", learned, "--out", tmp_path / "fresh", "--site", "wood", "--jobs", 1)
    fresh = without_clips(table(tmp_path / "fresh", "detections"))
    for folder in out, no_clips:
        assert "Named by two bats-" in run("name", learned, "--out", folder)
        assert without_clips(table(folder, "detections")) == fresh
    assert {row["event_id"] for row in fresh} == {row["event_id"] for row in before[0][1]}
    by_label = "SELECT label, sum(size_bytes) FROM {} WHERE size_bytes GROUP BY 1"
    assert query(out, by_label.format("clip_totals")) == query(out, by_label.format("clips"))
    assert "High" in dict(query(out, by_label.format("clips")))

    run("name", "--reset", "--out", out)
    assert results(out) == before
    run("name", learned, "--out", out)
    assert "20 already done" in run(card, "--model", learned, "--out", out)


def test_a_run_without_the_learned_model_keeps_its_names(out, card, learned):
    [bats] = re.findall(r"bat +\d+ events in \d+ files", run(card, "--out", out))
    run("name", learned, "--out", out)
    named = table(out, "detections")
    printed = run(card, "--out", out)
    assert table(out, "detections") == named
    assert "20 already done" in printed and bats in printed
    assert "New events were named" not in printed


def test_a_new_card_is_named_by_the_model_that_named_the_survey(out, learned, tmp_path):
    run("name", learned, "--out", out)
    cards = [put_voices(tmp_path / f"card{n}", ["Low", "High"], [20 + n]) for n in range(2)]
    assert "New events were named by two bats-" in run(cards[0], "--out", out, "--jobs", 1)
    named = table(out, "detections")
    assert {"Low", "High"} <= {row["label"] for row in named if "20" in row["file"]}
    run("name", "--reset", "--out", out)
    run("name", learned, "--out", out)
    assert table(out, "detections") == named

    with open_store(out) as store:
        remove_from_library(store, Model.load(learned).id)
    assert "keep the species that two bats-" in run(cards[1], "--out", out, "--jobs", 1)
    assert {row["label"] for row in table(out, "detections") if "21" in row["file"]} == {"bat"}


def test_verdicts_stand_through_naming_and_through_another_analysis(out, card, learned):
    judge(out, "High", "High0")
    judge(out, "Low", "High1")
    judge(out, "bat", "High2")
    judge(out, "noise", "High3")

    def final_labels():
        rows = [r for r in table(out, "detections") if r["verdict"]]
        assert all((r["verdict"] == "confirmed") == (r["label"] == r["final_label"]) for r in rows)
        return {row["file"][:-4]: row["final_label"] for row in rows}

    said = {"High0": "High", "High1": "Low", "High2": "bat", "High3": ""}
    run("name", learned, "--out", out)
    assert final_labels() == said
    judge(out, "noise", "Low0", "Low1")
    said |= {"Low0": "", "Low1": ""}
    (settings := out.parent / "settings.yaml").write_text("thresholds: {bat: 0.55}")
    run(card, "--out", out, "--jobs", 1, "--config", settings)
    assert final_labels() == said
    run("name", learned, "--out", out)  # Its earlier analyses give way.
    assert final_labels() == said and results(out)


def test_a_table_exported_before_naming_can_be_imported_after(out, learned, tmp_path):
    judge(out, "High", "High0", "High1", "High2")
    run("export", "--out", out, "--to", sheet := tmp_path / "edited.csv")
    lines = sheet.read_text(encoding="utf-8").splitlines()
    edited = [re.sub(r"^(Low.*?),(,[^,]+-\w{8},)", r"\1,rejected\2", line) for line in lines]
    sheet.write_text("\n".join(edited), encoding="utf-8")
    run("name", learned, "--out", out)
    run("import", sheet, "--out", out)
    rejected = {r["file"][:-4] for r in table(out, "detections") if r["verdict"] == "rejected"}
    assert rejected == {f"Low{animal}" for animal in range(5)}


def test_a_named_species_gets_zeros_only_where_no_bat_is_unnamed(card, learned, tmp_path):
    files = [card / f"{name}.wav" for name in ("mouse0", "Steep1")]
    run(*files, "--model", learned, "--out", tmp_path, "--site", "wood", "--jobs", 1)
    rows = exported(tmp_path, "--format", "nightly", "--label", "high", "--min-effort", 0)
    assert [(row["label"], row["events"], row["outcome"]) for row in rows] == [
        ("High", "0", "not detected"),
        ("High", "0", "to check"),
    ]


def test_an_event_named_as_a_bird_is_no_bat_after_naming(out, tmp_path):
    def bats():
        rows = exported(out, "--format", "nightly", "--label", "bat")
        return [row["events"] for row in rows]

    judge(out, "Soprano pipistrelle", "High0")
    judge(out, "bird", "Low0")
    before = bats()
    run("learn", out, "--to", tmp_path / "m.tflite")
    assert "  bat, not named  " in run("name", tmp_path / "m.tflite", "--out", out)
    assert bats() == before


def test_three_rejections_set_their_like_aside_and_two_do_not(out):
    judge(out, "High", "High0", "High1", "High2")
    judge(out, "noise", "Steep0", "Steep1")
    assert "Set aside" not in learn_and_name(out)
    judge(out, "noise", "Steep2")
    assert "Set aside, because they resemble rejected events: 2 events" in learn_and_name(out)
    names = names_by_voice(out)
    assert len(names["Steep"]) == 3 and names["Low"] == ["bat"] * 5
    assert mostly(names["High"], "High")
    run("name", "--reset", "--out", out)
    assert len(names_by_voice(out)["Steep"]) == 5


def test_results_of_an_older_network_are_learned_from_and_named_by_their_clips(card, tmp_path):
    out, copy = tmp_path / "out", shutil.copytree(card, tmp_path / "card")
    run(copy, "--model", RELEASED_MODEL, "--out", out, "--site", "wood", "--jobs", 1)
    shutil.rmtree(copy)
    [(clip,)] = query(out, "SELECT clip FROM judged_events WHERE file = 'High4.wav'")
    (out / clip).unlink()
    judge(out, "High", "High0", "High1", "High2", "High4")
    said = learn_and_name(out)
    assert "High4.wav at 0.5 s: it has no clip" in said and "Left as their group: " in said
    names = names_by_voice(out)
    assert mostly(names["High"], "High") and names["High"][4] == "bat"
    assert set(names["Low"]) == {"bat"}
    assert table(out, "detections")[0]["model"].startswith("starter-01bdb375+wood-")


def test_thresholds_are_kept_for_later_cards_once_species_are_named(out, learned, tmp_path):
    run("thresholds", "bat=0.7", "--out", out)
    run("name", learned, "--out", out)
    for animal, options in (6, []), (7, ["--model", learned]):
        run(put_voice(tmp_path / "later", "Low", animal), "--out", out, *options)
    in_force = "SELECT DISTINCT json_extract(thresholds, '$.bat') FROM current_recordings"
    assert query(out, in_force) == [(0.7,)]


def test_naming_with_another_model_says_which_species_it_takes_back(out, learned):
    judge(out, "high", "High0")
    assert "Taken back" not in run("name", learned, "--out", out)
    assert "Taken back, as this model does not know them: Low." in learn_and_name(out)


def test_examples_whose_sound_is_gone_or_that_have_no_date_are_pointed_out(out, tmp_path):
    judge(out, "High", "High0", "High1")
    run(save(tmp_path / "undated.wav", wav(voice("High", 6))), "--out", out)
    judge(out, "High", "undated")
    said = learn_and_name(out)
    assert "3 recordings on 2 nights, and 1 of them of unknown nights" in said
    assert "flatters" in said and "is gone" not in said
    shutil.rmtree(out / "clips")
    assert "The sound of 2 examples is gone" in learn_and_name(out)


def add_call(out, file, label, share):
    """Draw a box over the first part of a file's bat event. Returns the new event's id."""
    with open_store(out) as store:
        events = selected_events(store, Selection(file=f"{file}.wav"))
        [bat] = [event for event in events if event.label == "bat"]
        band = {"low_khz": bat.low_hz / 1000, "high_khz": bat.high_hz / 1000}
        box = MissedCall(label=label, start_ms=0, end_ms=1000 * share * bat.duration_s, **band)
        add_missed_call(store, bat, event_sound(store.folder, bat), box)
        return store.db.execute("SELECT max(id) FROM event_states WHERE added").fetchone()[0]


def test_an_added_call_teaches_only_the_sound_in_its_box(out):
    judge(out, "Noctule", "Low0", "Steep0")
    add_call(out, "Low0", "Soprano pipistrelle", share=0.03)
    whole = add_call(out, "Steep0", "Serotine", share=1)
    said = learn_and_name(out)
    assert "Serotine (bat): 1 example" in said and "Soprano pipistrelle (bat)" not in said
    assert "Low0.wav at 0.5 s: no call was found" in said
    with open_store(out) as store:
        features = features_from_sound(store, find_event(store, whole), Model.load())
        assert len(features.values) == 64


def test_merged_results_keep_names_and_features(out, learned, tmp_path):
    run("name", learned, "--out", out)
    shutil.rmtree(out / "clips")
    run("merge", out, "--out", merged := tmp_path / "merged")
    assert names_by_voice(merged) == names_by_voice(out)
    run("name", "--reset", "--out", merged)
    assert set(names_by_voice(merged)["High"]) == {"bat"}
    run("name", learned, "--out", merged)
    assert names_by_voice(merged) == names_by_voice(out)
