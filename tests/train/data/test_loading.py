import pytest

from edge_classify.errors import UserError
from edge_classify_train.console import show_left_out
from edge_classify_train.data.library import Call
from edge_classify_train.data.loading import load_library
from tests.support.libraries import record, sound
from tests.support.wavs import guano, save, wav

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)"


def make(root, *names, seconds=0.05):
    for name in names:
        record(root / name, seconds=seconds)


def labels(library):
    return {entry.path.name: sorted(entry.labels) for entry in library.entries}


def reasons(library):
    return {each.path.name: each.reason for each in library.left_out}


def test_folders_are_classes_and_their_subfolders_are_groups(tmp_path):
    make(tmp_path, "rat/anna/1.wav", "rat/anna/2.WAV", "rat/bert/3.wav", "loose.wav")
    make(tmp_path, "vole/4.wav", "vole/5.wav", "Background/6.wav", "rat/anna/7.wav")
    save(tmp_path / "rat/anna/7.txt", "0.01\t0.02\t\n")
    save(tmp_path / "rat/CONFIG.TXT", b"Gain : Medium \xff")
    library = load_library(tmp_path)
    groups = {entry.path.stem: entry.group for entry in library.entries}
    assert library.labels == ["rat", "vole"]
    assert "Background" in {entry.label for entry in library.entries}
    assert groups["1"] == groups["2"] == groups["7"] != groups["3"]
    assert groups["4"] != groups["5"]
    assert "no class's folder" in reasons(library)["loose.wav"]


def test_a_folder_of_splits_is_not_taken_for_classes(tmp_path):
    make(tmp_path, "train/rat/1.wav", "test/rat/2.wav")
    with pytest.raises(UserError, match="would be taken for a class"):
        load_library(tmp_path)
    for use in ("train", "test"):
        save(tmp_path / f"{use}.csv", f"file,label\n{use}/rat/1.wav,rat\n")
    with pytest.raises(UserError, match="tables for several uses"):
        load_library(tmp_path)


@pytest.mark.parametrize("given", ["m.csv", "."])
def test_a_manifest_gives_labels_groups_times_and_held_out_rows(tmp_path, given):
    make(tmp_path, "x/a.wav", "x/b.wav", "x/c.wav", "x/d.wav")
    save(tmp_path / "x/b.times.csv", "start_s,end_s\n0.01,0.02\n")
    save(
        tmp_path / "m.csv",
        "File,Label,Group,Use,start,end,calls\n"
        "x\\a.wav,Wood mouse,G1,train,0.01,0.02\n"
        "x/a.wav,Wood mouse,g2,train,0.03,0.04\n"
        "X/B.WAV,Aposyl,g2 ,,,,x/b.times.csv\n"
        "x/c.wav,wood_mouse,g3,Evaluate\n"
        "x/gone.wav,rat,g4\n",
    )
    library = load_library(tmp_path / given)
    a, b = library.entries
    assert a.calls == (Call(0.01, 0.02, "Wood mouse"), Call(0.03, 0.04, "Wood mouse"))
    assert b.calls == (Call(0.01, 0.02, "Wood mouse"),)
    assert a.group == b.group
    assert [(each.path.name, each.label) for each in library.held_out] == [("c.wav", "Wood mouse")]
    assert "not there" in reasons(library)["gone.wav"]


def test_an_unknown_use_is_never_taken_for_training(tmp_path):
    make(tmp_path, "a.wav")
    with pytest.raises(UserError, match=r"line 2: 'holdout'"):
        load_library(save(tmp_path / "m.csv", "file,label,use\na.wav,rat,holdout\n"))


def test_a_missing_file_is_not_replaced_by_its_namesake(tmp_path):
    make(tmp_path, "rat/1.wav", "vole/2.wav")
    text = "file,label\nC:\\old\\vole\\1.wav,vole\nC:\\old\\vole\\2.wav,vole\n"
    assert labels(load_library(save(tmp_path / "m.csv", text))) == {"2.wav": ["vole"]}


def test_a_label_column_that_is_not_there_is_an_error(tmp_path):
    make(tmp_path, "a.wav")
    manifest = save(tmp_path / "m.csv", "file,label,genus\na.wav,rat,Rattus\n")
    assert load_library(manifest, "Genus").labels == ["Rattus"]
    with pytest.raises(UserError, match="no labels under 'family'"):
        load_library(manifest, "family")


def test_tables_find_their_recordings_and_the_rest_are_no_class(tmp_path):
    make(tmp_path, "audio/n.wav", "audio/n_1.wav", "audio/n_10.wav", "audio/m.wav", "noise/q.wav")
    save(
        tmp_path / "tables/n.Table.1.selections.txt", f"{RAVEN}\tSonotype\n1\tS\t1\t0\t.01\t1\t2\ta"
    )
    save(tmp_path / "tables/n_1_labels.txt", "0.01\t0.02\tA\n0.03\t0.04\t\n")
    save(tmp_path / "audio/m.csv", "start,end,label\n0.01,0.02,b\n")
    library = load_library(tmp_path)
    assert labels(library) == {"n.wav": ["a"], "n_1.wav": ["A"], "m.wav": ["b"], "q.wav": ["noise"]}
    assert "no table" in reasons(library)["n_10.wav"]
    assert "1 of its calls have no label" in reasons(library)["n_1.wav"]


def test_a_recording_that_loses_only_some_calls_is_not_said_to_be_left_out(tmp_path, capsys):
    make(tmp_path, "kept.wav", "lost.wav")
    save(tmp_path / "kept.txt", "0.01\t0.02\trat\n0.03\t0.04\tNoID\n")
    save(tmp_path / "lost.txt", "0.03\t0.04\tNoID\n")
    show_left_out(load_library(tmp_path).left_out)
    said = capsys.readouterr().err
    assert f"Left out part of {tmp_path / 'kept.wav'}: 1 of its rows" in said
    assert f"Left out {tmp_path / 'lost.wav'}: 1 of its rows" in said


def test_raven_times_in_a_slowed_file_become_true_times(tmp_path):
    slowed = wav(sound(seconds=0.2), 9600, after=guano({"TE": 10, "Samplerate": 96000}))
    save(tmp_path / "n.wav", slowed)
    save(tmp_path / "n.txt", f"{RAVEN}\tSpecies\n1\tS\t1\t1.0\t1.5\t3000\t4000\tbat")
    assert load_library(tmp_path).entries[0].calls == (Call(0.1, 0.15, "bat", 30_000, 40_000),)


@pytest.mark.parametrize(
    ("heading", "second", "start_s"),
    [
        ("\tFile Offset (s)", "9.25\t9.5\t1\t2\tx\tD:\\c.wav\t0.25", 0.25),
        ("", "1.25\t1.5\t1\t2\tx\tD:\\c.wav", 0.25),
        ("", "2.25\t2.5\t1\t2\tx\tD:\\c.wav", 0.25),  # b.wav lies between, with no selection.
        ("", "0.25\t0.5\t1\t2\tx\tD:\\c.wav", 0.25),
        ("", "7.25\t7.5\t1\t2\tx\tD:\\c.wav", None),
    ],
)
def test_a_raven_table_over_many_files(tmp_path, heading, second, start_s):
    make(tmp_path, "a.wav", "b.wav", "c.wav", seconds=1)
    first = "0.5\t0.75\t1\t2\tx\tD:\\a.wav" + ("\t0.5" if heading else "")
    text = f"{RAVEN}\tSonotype\tBegin Path{heading}\n1\tS\t1\t{first}\n2\tS\t1\t{second}\n"
    table = save(tmp_path / "all.txt", text)
    if start_s is None:
        with pytest.raises(UserError, match="File Offset"):
            load_library(table)
    else:
        times = [
            (each.calls[0].start_s, each.calls[0].end_s) for each in load_library(table).entries
        ]
        assert times == [(0.5, 0.75), (start_s, start_s + 0.25)]


def test_data_without_labels_says_what_is_needed(tmp_path):
    make(tmp_path, "a.wav")
    for source in (tmp_path, tmp_path / "a.wav", tmp_path / "missing"):
        with pytest.raises(UserError, match="a folder of recordings for each class"):
            load_library(source)


def test_the_finch_tables_load_as_they_are(real_audio):
    folder = real_audio / "corpus/train/audible/evfuncs"
    library = load_library(folder)
    rows = sum(len(table.read_text().splitlines()) - 1 for table in folder.glob("*.txt"))
    assert (len(library.entries), len(library.labels), library.left_out) == (10, 11, ())
    assert sum(len(entry.calls) for entry in library.entries) == rows


def test_the_corpus_keeps_its_evaluation_rows_apart(real_audio):
    library = load_library(real_audio / "corpus", label_column="kind")
    assert library.labels == ["audible", "bat", "insect", "small_mammal"]
    assert {entry.columns["use"] for entry in library.entries} == {"train"}
    assert {entry.columns["use"] for entry in library.held_out} == {"evaluate"}
