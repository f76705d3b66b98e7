"""Other programs' names. The tables are made here, in the layouts that those programs write."""

import csv
import io
import json
import os
import re
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_classify.errors import UserError
from edge_classify.importing.imports import import_table
from edge_classify.store import verdicts
from edge_classify.store.database import open_store
from edge_classify.store.selection import Selection, find_event
from edge_classify.store.suggestions import standing_imports, suggestions_for
from edge_classify.survey.checking import NightsToCheck
from edge_classify.survey.details import change_details
from tests.importing.test_import import as_text, as_workbook, take, with_decimal_commas
from tests.support.batch import bat, run, table
from tests.support.reports import words
from tests.support.surveys import (
    DUSK,
    analyse,
    call,
    count_sayings,
    export,
    exported,
    file_of,
    record,
    tones,
)
from tests.support.user import copy_of, merge
from tests.support.wavs import audiomoth_wav, guano, save, triggered_samples, wamd, wav

NAME = "20240903_223000"
WOOD_MOUSE = "Aposyl", "Apodemus sylvaticus", "Wood Mouse"
DORMOUSE = "Musave", "Muscardinus avellanarius", "Hazel Dormouse"
PIPISTRELLE = "Pippip", "Pipistrellus pipistrellus", "Common Pipistrelle"
NO_ID = "No ID", "null", "null"
BTO_START = (
    "RECORDING FILE NAME,ORIGINAL FILE NAME,ORIGINAL FILE PART,LATITUDE,LONGITUDE,SPECIES,"
    "SCIENTIFIC NAME,ENGLISH NAME,SPECIES GROUP,"
)
BTO_MIDDLE = "ACTUAL DATE,SURVEY DATE,TIME,CLASSIFIER NAME,USER ID,UPLOAD KEY,"
BTO_LAYOUTS = {
    "20": f"{BTO_START}PROBABILITY,WARNINGS,CALL TYPE,{BTO_MIDDLE}BATCH NAME,PROJECT NAME",
    "20, score": f"{BTO_START}SCORE,WARNINGS,CALL TYPE,{BTO_MIDDLE}BATCH NAME,PROJECT NAME",
    "19": f"{BTO_START}PROBABILITY,WARNINGS,{BTO_MIDDLE}UPLOAD NAME,SURVEY NAME",
    "offline": "upload_directory,filename,prefix,species,probability,actual_date,session_date,"
    "time,scientific_name,english_name,group,call_type,warnings,classifier_code",
}
KALEIDOSCOPE = "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,AUTO ID*,MATCH RATIO,MANUAL ID\n"
BATDETECT2 = "id,det_prob,start_time,end_time,high_freq,low_freq,class,class_prob\n"
TADARIDA = '"Group.1","Aposyl","Mussp","noise","Pippip","FreqM","Tstart","Tend","Order"\n'
VIGIE_CHIRO = (
    "nom du fichier;temps_debut;temps_fin;frequence_mediane;tadarida_taxon;tadarida_probabilite;"
    "tadarida_taxon_autre;observateur_taxon;observateur_probabilite;validateur_taxon;"
    "validateur_probabilite\n"
)
SAVES = {
    "as downloaded": as_text,
    "excel in Europe": lambda rows: "\ufeff" + as_text(with_decimal_commas(rows), ";"),
    "excel's unicode text": lambda rows: as_text(rows, "\t").encode("utf-16"),
    "excel's workbook": as_workbook,
    "R": lambda rows: as_text(
        [{"": n} | {k.replace(" ", "."): v for k, v in row.items()} for n, row in enumerate(rows)],
        quoting=csv.QUOTE_ALL,
    ),
    "title, sorted, dates respelled": lambda rows: (
        "Results,,\n\n" + as_text(rows[::-1]).replace("03/09/2024", "9/3/24") + ",,,\n"
    ),
}


def mouse(offset_s, khz=35):
    return call("small_mammal", offset_s, khz=khz)


def bto_row(file, species, score, layout="20", part=0, time="22:30:00"):
    cells = dict(zip(["species", "scientific name", "english name"], species, strict=True)) | {
        "recording file name": f"52~1234+-1~2345_{NAME}_000",
        "original file name": file,
        "filename": file,
        "original file part": str(part),
        "latitude": "52.1234",
        "probability": str(score),
        "score": str(score),
        "call type": "social" if species == PIPISTRELLE else "null",
        "actual date": "03/09/2024",
        "time": time,
    }
    columns = BTO_LAYOUTS[layout].split(",")
    return {column: cells.get(column.lower().replace("_", " "), "NA") for column in columns}


def suggested(out, *options):
    return [row["suggestions"] for row in exported(out, *options)]


def as_the_bto_renames(clip, code):
    return [
        clip.name,
        f"{NAME}-(52~1234+-1~2345)-{clip.name}",
        f"{clip.stem}_{code}-S.WAV",
    ]


@pytest.mark.parametrize("layout", BTO_LAYOUTS)
def test_clips_that_the_bto_answered_come_back_to_their_events(store, tmp_path, layout):
    """The last two mice are at one site in the same millisecond, on different recorders."""
    record(store, [mouse(0.2), call("bat", 0.21, 0.3, khz=36), mouse(0.6)])
    for recorder in "AB":
        record(store, [mouse(0.4)], DUSK + timedelta(hours=1), recorder=recorder)
    answers = [WOOD_MOUSE, NO_ID, DORMOUSE, PIPISTRELLE]
    mice = exported(store.folder, "--label", "small_mammal")
    export(store.folder, "--format", "clips", "--label", "small_mammal", "--to", tmp_path / "up")
    rows, expected = [], {}
    for n, (event, answer) in enumerate(zip(mice, answers, strict=True)):
        [clip] = tmp_path.glob(f"up/*/*{event['event_id'][-10:]}.wav")
        rows.append(bto_row(as_the_bto_renames(clip, answer[0])[n % 3], answer, f"0.9{n}1", layout))
        expected[event["event_id"]] = f"{answer[1].replace('null', 'NoID')} (BTO, 0.9{n})"

    for saved in SAVES.values():
        assert "4 taken as suggestions, 0 not taken" in take(store, saved(rows))
        written = table(store.folder, "detections")
        assert {r["event_id"]: r["suggestions"] for r in written if r["suggestions"]} == expected
        take(store, saved(rows), "--undo")
        assert not any(row["suggestions"] for row in table(store.folder, "detections"))
    assert count_sayings(store) == 0


def test_a_clip_finds_its_event_after_a_new_site_name_zone_and_model(store, tmp_path):
    [first] = record(store, [mouse(0.4)])
    export(store.folder, "--format", "clips", "--to", tmp_path / "up")
    later = [mouse(0.41), mouse(0.8)]
    analyse(store, file_of(store, first), later, "second", site="ditch", timezone="UTC+2")
    [clip] = tmp_path.glob("up/*/*.wav")
    take(store, [bto_row(clip.name, PIPISTRELLE, 0.7)])
    assert suggested(store.folder) == ["Pipistrellus pipistrellus (BTO, 0.70)", ""]
    [said] = suggestions_for(store, first)
    assert (said.about, said.remark) == ("this event's clip", "social")


def test_the_results_folders_own_clips_can_be_uploaded_too(store):
    first, _ = record(store, [mouse(0.1), mouse(0.8)], clips=True)
    take(store, [bto_row(find_event(store, first).clip.rpartition("/")[2], WOOD_MOUSE, 0.8)])
    assert suggested(store.folder) == ["Apodemus sylvaticus (BTO, 0.80)", ""]


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([(0, "22:30:00", NO_ID), (1, "22:30:00", WOOD_MOUSE)], [False, True, False]),
        ([(1, "22:30:05", WOOD_MOUSE)], [False, True, False]),
        ([(2, "22:30:05", WOOD_MOUSE)], [False, True, False]),
        ([(1, "", WOOD_MOUSE)], [True, True, False]),
    ],
)
def test_a_name_for_part_of_a_long_file_reaches_that_part(store, parts, expected):
    record(store, [mouse(1), mouse(6), mouse(11)], seconds=12)
    take(store, [bto_row(f"{NAME}.WAV", name, 0.9, part=n, time=at) for n, at, name in parts])
    assert ["Apodemus" in cell for cell in suggested(store.folder)] == expected


def test_a_bat_workers_noise_rejects_no_mouse_and_can_be_searched_for(store):
    record(store, [mouse(0.4)])
    record(store, [call()], DUSK + timedelta(hours=1))
    nightly = export(store.folder, "--format", "nightly").stdout
    rows = (
        f"D:\\old,NOISE,{NAME}.wav,0,0,1,Noise,,Noise\n"
        'D:\\old,PIPPIP,20240903_233000.wav,0,0,1,PIPPIP,0.857,"PIPPIP, PIPPYG"\n'
    )
    assert "beside 2 events" in take(store, KALEIDOSCOPE + rows)
    assert count_sayings(store) == 0
    assert export(store.folder, "--format", "nightly").stdout == nightly
    assert suggested(store.folder, "--suggested", "noise", "--suggested", "No ID") == [
        "Noise (Kaleidoscope); Noise (Kaleidoscope manual ID)"
    ]
    for name in "bat", "Pipistrellus", "soprano pipistrelle":
        [cell] = suggested(store.folder, "--suggested", name)
        assert cell.startswith("Pipistrellus pipistrellus (Kaleidoscope, 0.86); ")
    assert "Their names are" in export(store.folder, "--suggested", "Glis", expect=1).output


@pytest.mark.parametrize("name", ["nightly", "history"])
def test_no_zero_comes_of_leaving_out_the_events_that_lack_a_suggestion(store, name):
    record(store, [mouse(0.4)])
    take(store, [bto_row(f"{NAME}.WAV", NO_ID, 0)])
    said = export(store.folder, "--format", name, "--suggested", "NoID", expect=1).output
    assert "--suggested" in said


def test_a_column_for_verdicts_added_to_kaleidoscopes_table_gives_none(store):
    record(store, [mouse(0.4)])
    take(store, f"IN FILE,OFFSET,DURATION,MANUAL ID,Verdict\n{NAME}.wav,0,1,Noise,no\n")
    assert count_sayings(store) == 0


def test_batdetect2s_calls_reach_the_events_at_their_time_and_pitch(store, tmp_path):
    record(store, [call("bat", 0.1), mouse(0.1, khz=20), call("bat", 0.6)])
    calls = [
        "0,0.7,0.105,0.11,70000,44000,Pipistrellus pipistrellus,0.51",
        "1,0.8,0.135,0.14,70000,44000,Pipistrellus pipistrellus,0.64",
    ]
    save(tmp_path / f"out/{NAME}.WAV.csv", (BATDETECT2 + "\n".join(calls)).encode())
    save(tmp_path / "out/other/gone.wav.csv", (BATDETECT2 + calls[0]).encode())
    export(store.folder, "--to", tmp_path / "out/ours.csv")
    said = run("import", tmp_path / "out", "--out", store.folder)
    assert "line 2 of gone.wav.csv" in said and "2 taken as suggestions, 1 not taken" in said
    assert suggested(store.folder) == ["Pipistrellus pipistrellus (batdetect2, 0.64)", "", ""]


def test_tadaridas_best_code_is_taken_and_its_shrew_is_no_mouse(store):
    record(store, [call("bat", 0.1), mouse(0.5, khz=15)])
    rows = f'"{NAME}.wav",0.1,0,0.3,0.756,46,0,1,"N1"\n"{NAME}.wav",0.2,0.6,0.1,0,14,0.5,0.5,"N2"\n'
    take(store, TADARIDA + rows)
    assert suggested(store.folder) == [
        "Pipistrellus pipistrellus (Tadarida, 0.76)",
        "shrew (Tadarida, 0.60)",
    ]


def test_a_tadarida_table_whose_scores_cannot_be_told_gives_no_name(store):
    record(store, [mouse(0.4)])
    totals = f'"{NAME}.wav",0.9,0.1,0,0,35,0,1,"N1"\n"Total",1.8,0.2,0,0,,,,\n'
    assert "line 3: '1.8'" in take(store, TADARIDA + totals, expect=1)
    moved = f"Group.1,FreqM,Tstart,Tend,Aposyl\n{NAME}.wav,35,0,1,0.9\n"
    assert "no species between" in take(store, moved, expect=1)
    newer = f"Group.1,SpMaxF2,SuccessProb,FreqM,Tstart,Tend\n{NAME}.wav,Ratnor,0.83,35,0,1\n"
    take(store, newer)
    assert suggested(store.folder) == ["Rattus norvegicus (Tadarida, 0.83)"]


def test_a_piece_of_a_triggered_file_is_not_guessed_at(store, tmp_path):
    samples = triggered_samples(tones([]), 5000, tones([mouse(0.4)]))
    analyse(store, save(tmp_path / f"{NAME}T.WAV", audiomoth_wav(samples, start=DUSK)), [])
    rows = KALEIDOSCOPE + ",,20240903_223005_000.wav,0,0,1,PIPPIP,1,\n"
    assert "piece of a triggered file" in take(store, rows, expect=1)


def test_a_piece_that_counts_as_a_duplicate_gives_its_name_to_its_part_of_the_original(tmp_path):
    def put(name, samples, time, **fields):
        said = guano({"Serial": "SMU01", "Timestamp": f"2024-09-03T{time}+01:00", **fields})
        save(tmp_path / "card" / f"SMU01_20240903_{name}.wav", wav(samples, after=said))

    put("223000", np.concatenate([bat(0), tones([], 3), bat(1)]), "22:30:00")
    put("223005_000", bat(1), "22:30:05", **{"Species Auto ID": "MYODAU"})
    run(tmp_path / "card", "--out", tmp_path / "out", "--jobs", 1)
    assert "duplicate" in [row["status"] for row in table(tmp_path / "out", "recordings")]
    assert suggested(tmp_path / "out") == ["", "Myotis daubentonii (the file's auto ID)"]


def test_a_piece_that_vigie_chiro_renamed_is_found_in_its_recording(store):
    record(store, [mouse(1), mouse(6)], seconds=7)
    piece = "Car640380-2024-Pass2-Z1-20240903_223005_000"
    take(store, VIGIE_CHIRO + f'{piece};0.9;1.1;35;Mimasp;0.8;noise;Ratnor;SUR;"""";""""\n')
    assert suggested(store.folder) == [
        "",
        "small_mammal (Tadarida, 0.80); Rattus norvegicus (Vigie-Chiro observer)",
    ]
    other = VIGIE_CHIRO + "SMU01_20240903_223005_000;0.9;1.1;35;Aposyl;0.8;;;;;\n"
    assert "no recording or clip of its name" in take(store, other, expect=1)


def test_times_in_a_slowed_file_are_true_except_in_raven(store, tmp_path):
    events = [mouse(0.1), mouse(0.6)]
    path = save(tmp_path / "slow.wav", wav(tones(events), rate=25_000))
    analyse(store, path, events, time_expansion=10)
    take(store, TADARIDA + '"slow.wav",0.9,0,0,0,35,0.1,0.2,"N1"\n')
    raven = "Begin File\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tAnnotation\n"
    take(store, raven + "slow.wav\t6\t6.5\t3000\t4000\tGlis glis\n")
    assert suggested(store.folder) == [
        "Apodemus sylvaticus (Tadarida, 0.90)",
        "Glis glis (Raven table)",
    ]


def test_recordings_of_one_name_are_told_apart_by_folder_or_site(store):
    record(store, [mouse(0.4)])
    record(store, [mouse(0.4)], site="pond")
    rows = [bto_row(f"{NAME}.WAV", WOOD_MOUSE, 0.9)]
    assert "2 recordings have its name. Say which with --site" in take(store, rows, expect=1)
    take(store, rows, "--site", "Pond")
    take(store, KALEIDOSCOPE + f"D:\\copy,0,{NAME}.wav,0,0,1,NoID,0,\n")
    assert suggested(store.folder) == ["NoID (Kaleidoscope)", "Apodemus sylvaticus (BTO, 0.90)"]


def test_a_name_for_another_folders_file_of_that_name_is_not_taken(store):
    [event] = record(store, [mouse(0.4)])
    folder = file_of(store, event).parent.name
    rows = [
        {"FOLDER": each, "IN FILE": f"{NAME}.WAV", "AUTO ID*": name}
        for each, name in [(folder, "NoID"), ("another wood", "PIPPIP")]
    ]
    assert "1 taken as suggestions, 1 not taken" in take(store, rows)
    assert [each.name for each in suggestions_for(store, event)] == ["NoID"]


def test_somebody_elses_table_of_times_and_species_rejects_nothing(store):
    record(store, [mouse(0.4)])
    take(store, [{"file": f"{NAME}.WAV", "offset_s": "0.4", "species": "Noise"}], expect=1)
    assert [row["verdict"] for row in exported(store.folder)] == [""]


def test_undo_never_takes_back_another_table_of_that_name(store, tmp_path):
    record(store, [mouse(0.4)])
    for folder, score in ("north", 0.8), ("south", 0.9):
        content = as_text([bto_row(f"{NAME}.WAV", WOOD_MOUSE, score)]).encode()
        run("import", save(tmp_path / folder / "id.csv", content), "--out", store.folder)
    for expect in 0, 1:
        run("import", tmp_path / "north/id.csv", "--undo", "--out", store.folder, expect=expect)
    run("import", tmp_path / "west/id.csv", "--undo", "--out", store.folder, expect=1)
    assert [each.path for each in standing_imports(store)] == [str(tmp_path / "south/id.csv")]


def test_a_small_mammal_where_we_have_no_event_is_pointed_out(store):
    record(store, [])
    said = take(store, [bto_row(f"{NAME}.WAV", each, 0.9) for each in (PIPISTRELLE, DORMOUSE)])
    assert re.search(r"have none. Listen to them:\n  line 3, .*Muscardinus.*\nRows", said)


def test_a_small_mammal_in_a_file_where_we_have_only_a_bat_is_pointed_out(store):
    record(store, [call("bat")])
    assert "Listen to them" in take(store, [bto_row(f"{NAME}.WAV", WOOD_MOUSE, 0.9)])


def test_a_dry_run_stores_nothing_and_a_changed_score_is_explained(store):
    record(store, [mouse(0.4)])
    assert "1 would be" in take(store, [bto_row(f"{NAME}.WAV", WOOD_MOUSE, 0.9)], "--dry-run")
    said = take(store, [bto_row(f"{NAME}.WAV", WOOD_MOUSE, 951)], expect=1)
    assert "line 2: '951' under 'probability' is not a score" in said
    assert suggested(store.folder) == [""] and standing_imports(store) == []


def test_undo_takes_back_an_imports_verdicts_and_no_others(store):
    ids = record(store, [mouse(0.1), mouse(0.4), mouse(0.7)])
    verdicts.relabel(store, ids[0], name="Glis glis")
    take(store, [row | {"verdict": "rejected"} for row in exported(store.folder)])
    verdicts.confirm(store, ids[1])
    assert "verdicts and notes (3)" in take(store, "changed since", "--undo")
    assert [row["verdict"] for row in exported(store.folder)] == ["relabelled", "confirmed", ""]
    assert "was not imported" in take(store, "changed since", "--undo", expect=1)


def test_suggestions_and_their_undoing_survive_a_merge_either_way(tmp_path):
    ours, theirs = tmp_path / "results", tmp_path / "theirs"
    with open_store(ours, create=True) as store:
        record(store, [mouse(0.4)])
    copy_of(ours, "theirs")
    edits = [row | {"verdict": "rejected"} for row in exported(theirs)]
    tables = {"bto.csv": [bto_row(f"{NAME}.WAV", WOOD_MOUSE, 0.9)], "edits.csv": edits}
    for name, rows in tables.items():
        run("import", save(tmp_path / name, as_text(rows).encode()), "--out", theirs)

    def state(out):
        return [(row["suggestions"], row["verdict"]) for row in exported(out)]

    merge(theirs, ours)
    assert state(ours) == [("Apodemus sylvaticus (BTO, 0.90)", "rejected")]
    for name in tables:
        run("import", tmp_path / name, "--out", ours, "--undo")
    merge(theirs, ours)
    merge(ours, theirs)
    assert state(ours) == state(theirs) == [("", "")]
    run("import", tmp_path / "bto.csv", "--out", theirs)
    merge(theirs, ours)
    assert state(ours) == [("Apodemus sylvaticus (BTO, 0.90)", "")]


def test_a_batch_keeps_the_species_in_files_and_follows_their_changes(tmp_path):
    def put(name, seed, metadata):
        return save(tmp_path / "card" / name, wav(bat(seed), after=metadata))

    def names():
        run(tmp_path / "card", "--out", tmp_path / "out", "--jobs", 1)
        return {row["file"]: row["suggestions"] for row in table(tmp_path / "out", "detections")}

    put("a.wav", 0, guano({"Species Auto ID": "PIPPIP", "Species Manual ID": "PIPPIP"}))
    put("b.wav", 1, wamd({0x0B: b"NoID", 0x0C: b"Noise"}))
    put("ours.wav", 2, guano({"Species Auto ID": "bat", "Edge Classify|Score": "0.9"}))
    assert names() == {
        "a.wav": "Pipistrellus pipistrellus (the file's auto ID)",
        "b.wav": "NoID (the file's auto ID); Noise (the file's manual ID)",
        "ours.wav": "",
    }
    os.utime(put("a.wav", 0, guano({"Species Manual ID": "PIPNAT"})), (1e9, 1e9))
    assert names()["a.wav"] == "Pipistrellus nathusii (the file's manual ID)"


HEADERS = [
    *BTO_LAYOUTS.values(),
    *(each.strip().replace(";", ",") for each in (KALEIDOSCOPE, BATDETECT2, TADARIDA, VIGIE_CHIRO)),
]
FILES = [f"{NAME}.wav", f"{NAME}_000", "99999999_999999_999", "x_0123456789", "", "=1+1"]
NUMBERS = ["0", "0.5", "1", "", "NA", "0,25"]
ODD_CELLS = st.sampled_from(["-1", "1e308", "7", "Aposyl", "25:61"]) | st.text(max_size=4)


@settings(
    max_examples=80,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.sampled_from(HEADERS), st.data())
def test_any_cells_give_suggestions_or_a_message_and_never_a_verdict(store, tmp_path, header, data):
    ids = [1] if (tmp_path / "card").exists() else record(store, [mouse(0.4)])
    [columns] = csv.reader([header])
    is_file = re.compile("file name|filename|in file|group.1|fichier", re.IGNORECASE).search
    row = [data.draw(st.sampled_from(FILES if is_file(each) else NUMBERS)) for each in columns]
    row[data.draw(st.integers(0, len(row) - 1))] = data.draw(ODD_CELLS)
    text = io.StringIO()
    csv.writer(text).writerows([columns, row])
    path = save(tmp_path / f"{NAME}.wav.csv", text.getvalue().encode())
    try:
        assert "taken as suggestions" in "".join(import_table(store, path))
    except UserError as error:
        assert str(path) in str(error)
    assert count_sayings(store) == 0
    for said in suggestions_for(store, ids[0]):
        assert said.name.isprintable() and said.name and 0 <= (said.score or 0) <= 1


def outcomes(store, *labels):
    options = [each for label in labels for each in ("--label", label)]
    return [row["outcome"] for row in exported(store.folder, "--format", "nightly", *options)]


def test_a_suggested_small_mammal_stops_its_zero_until_the_sound_is_judged(store, tmp_path):
    [called_a_bat] = record(store, [call()])
    change_details(store, targets=["Wood mouse", "Hazel dormouse"])
    labels = "small_mammal", "Wood mouse", "Hazel dormouse", "bat"
    before = ["not detected"] * 3 + ["detected"]
    assert outcomes(store, *labels) == before
    answer = save(tmp_path / "bto.csv", as_text([bto_row(f"{NAME}.WAV", WOOD_MOUSE, 0.9)]))
    assert "gets no zero" in import_table(store, answer)[-1]
    assert outcomes(store, *labels) == ["to check", "to check", "not detected", "detected"]

    nights = NightsToCheck(store, Selection())
    assert nights.next_events(store, nights.waiting(Selection()), 5) == [called_a_bat]
    verdicts.confirm(store, called_a_bat)
    assert outcomes(store, *labels) == before


def test_a_small_mammal_suggested_where_nothing_was_found_leaves_the_site_open(store, tmp_path):
    record(store)
    record(store, start=DUSK + timedelta(days=1))
    answer = save(tmp_path / "bto.csv", as_text([bto_row(f"{NAME}.WAV", DORMOUSE, 0.9)]))
    import_table(store, answer)
    for out in store.folder, merge(store.folder, tmp_path / "merged"):
        rows = exported(out, "--format", "nightly", "--label", "small_mammal", "--min-effort", 0)
        assert [row["outcome"] for row in rows] == ["to check", "not detected"]
        assert f"BTO named Muscardinus avellanarius in {NAME}.WAV" in rows[0]["reason"]
    [site] = json.loads(export(store.folder, "--format", "geojson").stdout)["features"]
    assert site["properties"]["small_mammal"] == "to check"
    assert "Listen to the recording" in run("report", "--out", store.folder)
    page = words((store.folder / "report.html").read_text())
    assert "BTO named Muscardinus" in page and "No night is waiting" not in page
    run("import", answer, "--undo", "--out", store.folder)
    assert outcomes(store, "small_mammal") == ["not detected"] * 2
