import csv
import io
import re
from itertools import chain

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_classify.store import verdicts
from edge_classify.store.selection import find_event
from tests.support.batch import run, table
from tests.support.surveys import analyse, call, count_sayings, export, exported, file_of, record

EDITS = {
    "csv": [
        {"verdict": "confirmed"},
        {"verdict": "Rejected"},
        {"final_label": "Wood mouse", "note": '=1+1, "clear"; très fort'},
        {"verdict": "unsure"},
    ],
    "raven": [
        {"Verdict": "confirmed"},
        {"Annotation": "noise"},
        {"Annotation": "Wood mouse", "Note": '=1+1, "clear"; très fort'},
        {"Verdict": "unsure"},
    ],
    "kaleidoscope": [
        {"MANUAL ID": "bat"},
        {"MANUAL ID": "Noise"},
        {"MANUAL ID": "Wood mouse", "NOTE": '=1+1, "clear"; très fort'},
        {"MANUAL ID": "NoID"},
    ],
}
EDITED = [
    ("confirmed", "bat", ""),
    ("rejected", "", ""),
    ("relabelled", "Wood mouse", '\'=1+1, "clear"; très fort'),
    ("unsure", "bat", ""),
    ("", "bat", ""),
]


@pytest.fixture
def ids(store):
    record(store, [call("insect")], site="pond")  # A file of the same name, at another site.
    return record(store, [call(offset_s=0.101 + 0.15 * n) for n in range(5)])


def sheet(store, name="csv", edits=(), without=()):
    """The hedge's rows as exported now, with these cells changed."""
    options = "--format", name, "--site", "hedge", "--verdict", "any"
    rows = exported(store.folder, *options, delimiter="\t" if name == "raven" else ",")
    for row, edit in zip(rows, edits, strict=False):
        row |= edit
    return [
        {key: cell for key, cell in row.items() if not re.fullmatch("|".join(without), key, re.I)}
        for row in rows
    ]


def as_text(rows, delimiter=",", **options):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter, **options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def take(store, rows, *options, expect=0, **dialect):
    path = store.folder.parent / "edited.csv"
    content = as_text(rows, **dialect) if isinstance(rows, list) else rows
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return run("import", path, "--out", store.folder, *options, expect=expect)


def states(store):
    rows = exported(store.folder, "--site", "hedge")
    return [(row["verdict"], row["final_label"], row["note"]) for row in rows]


def test_a_dry_run_needs_no_write_lock(store):
    record(store, [call()])
    rows = [row | {"verdict": "confirmed"} for row in exported(store.folder)]
    with store.transaction():  # Another writer, such as a station.
        assert "1 would be taken" in take(store, rows, "--dry-run")


@pytest.mark.parametrize("without", [(), ("event.id", "revision")])
@pytest.mark.parametrize("name", EDITS)
def test_each_format_gives_the_same_verdicts_and_can_be_repeated(store, ids, name, without):
    rows, delimiter = sheet(store, name, EDITS[name], without), "\t" if name == "raven" else ","
    assert "4 would be taken" in take(store, rows, "--dry-run", delimiter=delimiter)
    assert count_sayings(store) == 0
    said = take(store, rows, "--reviewer", "Second", delimiter=delimiter)
    assert "line 4: 20240903_223000.WAV at 0.40 s, bat: unverified -> relabelled Wood mouse" in said
    assert states(store) == EDITED
    written = table(store.folder, "detections")
    assert [row["reviewer"] for row in written] == [*["Second"] * 4, "", ""]
    changes = count_sayings(store)
    assert "0 taken, 0 not taken, 5 with nothing new" in take(store, rows, delimiter=delimiter)
    assert count_sayings(store) == changes


def with_decimal_commas(rows):
    return [{k: re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", v) for k, v in row.items()} for row in rows]


def rounded(rows):
    return [row | {k: f"{float(row[k]):.2f}" for k in ("offset_s", "duration_s")} for row in rows]


def as_workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [list(rows[0]), *(row.values() for row in rows)]:
        book.active.append([float(x) if re.fullmatch(r"\d+\.?\d*", x) else x or None for x in row])
    for cell in chain.from_iterable(book.active.rows):
        cell.data_type = cell.data_type.replace("f", "s")  # The note begins with =, but is text.
    book.save(content)
    return content.getvalue()


SAVES = {
    "excel in Europe": lambda rows: "\ufeff" + as_text(with_decimal_commas(rows), ";"),
    "excel's default": lambda rows: as_text(rows).encode("cp1252"),
    "excel's unicode text": lambda rows: as_text(rows, "\t").encode("utf-16"),
    "excel's workbook": as_workbook,
    "tabs": lambda rows: as_text(rows, "\t"),
    "R": lambda rows: as_text(
        [{"": n} | {k: v or "NA" for k, v in row.items()} for n, row in enumerate(rows)],
        quoting=csv.QUOTE_ALL,
    ),
    "title and empty rows": lambda rows: "Second opinion,,\n\n" + as_text(rows) + ",,,\n",
    "sorted, with columns moved": lambda rows: as_text(
        [dict(reversed(r.items())) for r in rows[::-1]]
    ),
    "capital headings": lambda rows: as_text(
        [{k.upper().replace("_", " "): v for k, v in r.items()} for r in rows]
    ),
    "dates and numbers respelled": lambda rows: as_text(
        [row | {"night": "03/09/2024", "start_time": "45538.9375"} for row in rounded(rows)]
    ),
}


@pytest.mark.parametrize("without", [(), ("event_id",)])
@pytest.mark.parametrize("save", SAVES)
def test_a_csv_that_was_saved_again_gives_the_same_verdicts(store, ids, save, without):
    take(store, SAVES[save](sheet(store, "csv", EDITS["csv"], without)))
    assert states(store) == EDITED


@pytest.mark.parametrize("without", [(), ("revision",)])
@pytest.mark.parametrize("name", EDITS)
def test_an_untouched_export_changes_nothing_however_old(store, ids, name, without):
    verdicts.confirm(store, ids[0], reviewer="-First")
    verdicts.reject(store, ids[1])
    verdicts.relabel(store, ids[2], name="+Glis")
    verdicts.mark_unsure(store, ids[3])
    verdicts.write_note(store, ids[0], "@home")
    old = sheet(store, name, without=without)
    assert "0 taken, 0 not taken" in take(store, old)
    verdicts.relabel(store, *ids, name="Sorex araneus")
    verdicts.write_note(store, ids[0], "newer")
    newer = states(store)
    assert "0 taken" in take(store, old)
    assert states(store) == newer


def test_an_edit_replaces_the_verdict_that_it_saw_and_no_newer_one(store, ids):
    verdicts.confirm(store, *ids[:2], reviewer="First")
    rows = sheet(store, edits=[{"verdict": "rejected"}] * 3)
    verdicts.relabel(store, *ids[1:3], name="Glis glis", reviewer="Third")
    said = take(store, rows)
    assert "line 3: " in said and "rejected in the file, but relabelled Glis glis by Third" in said
    assert [state[0] for state in states(store)[:3]] == ["rejected", "relabelled", "relabelled"]
    assert find_event(store, ids[0]).reviewer is None  # First did not reject it.
    take(store, rows, "--overrule")
    assert [state[0] for state in states(store)[:3]] == ["rejected"] * 3


def test_an_earlier_file_never_undoes_a_later_one(store, ids):
    first = sheet(store, edits=[{"verdict": "rejected", "note": "wind"}])
    take(store, first)
    take(store, sheet(store, edits=[{"final_label": "Glis glis", "note": "on reflection"}]))
    assert "1 not taken" in take(store, first)
    assert states(store)[0] == ("relabelled", "Glis glis", "on reflection")


def test_a_file_from_before_a_change_of_model_reaches_the_new_events(store, ids):
    rows = sheet(store, edits=[{"verdict": "rejected"}] * 2)
    later = [call(offset_s=0.11 + 0.15 * n) for n in range(2)]
    _, second = analyse(store, file_of(store, ids[0]), later, model="second", site="hedge")
    verdicts.confirm(store, second)
    assert "1 taken, 1 not taken" in take(store, rows)
    assert [state[0] for state in states(store)] == ["rejected", "confirmed"]


def test_a_second_person_can_sign_a_verdict(store, ids):
    verdicts.relabel(store, ids[0], name="Glis glis", reviewer="First")
    take(store, sheet(store, edits=[{"reviewer": "Second"}]))
    event = find_event(store, ids[0])
    assert (event.final_label, event.reviewer) == ("Glis glis", "Second")


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ({"verdict": "x"}, "is no verdict"),
        ({"verdict": "relabelled"}, "no new name"),
        ({"verdict": "rejected", "final_label": "Glis glis"}, "only one of the two"),
        ({"final_label": ""}, "was emptied"),
        ({"final_label": "PIPPIP, PIPPYG"}, "several names"),
        ({"final_label": "x" * 101}, "100 printable"),
        ({"label": "Glis glis"}, "goes under final_label"),
        ({"event_id": "1234", "verdict": "confirmed"}, "no event with its event_id"),
        ({"event_id": "", "offset_s": "0.9", "verdict": "confirmed"}, "No event matches"),
    ],
)
def test_a_row_that_cannot_be_taken_is_named_and_the_rest_go_ahead(store, ids, edit, reason):
    said = take(store, sheet(store, edits=[edit, {"verdict": "yes"}]))
    assert re.search(f"line 2: .*{reason}", said), said
    assert [state[0] for state in states(store)[:2]] == ["", "confirmed"]


def test_a_row_for_a_whole_file_names_an_event_only_if_it_is_alone(store, ids):
    header = "INDIR,FOLDER,IN FILE,CHANNEL,OFFSET,DURATION,AUTO ID*,MANUAL ID,EVENT_ID\n"
    rows = [f"D:\\copy,{n},20240903_223000.wav,0,0,1.000,NoID,PIPPIP,\n" for n in (0, 1, "other")]
    said = take(store, header + "".join(rows))
    assert "line 3: 5 events lie at its time" in said and "line 4: 2 recordings have" in said
    assert [row["final_label"] for row in exported(store.folder)] == [*["bat"] * 5, "PIPPIP"]


def test_ravens_two_views_give_one_verdict(store, ids):
    rows = sheet(store, "raven", [{"Annotation": "Glis glis"}])
    take(store, [rows[0] | {"View": "Waveform 1"}, *rows], delimiter="\t")
    assert count_sayings(store) == 1
    other = sheet(store, "raven")[1]
    said = take(store, [other | {"Verdict": word} for word in ("yes", "no")], delimiter="\t")
    assert "Another row says otherwise" in said and count_sayings(store) == 1


@pytest.mark.parametrize(
    ("box", "with_own_row", "label"),
    [
        ({}, False, "Glis glis"),
        ({}, True, "bat"),
        ({"Low Freq (Hz)": 15_000, "High Freq (Hz)": 25_000}, False, "bat"),
        ({"Channel": 2}, False, "bat"),
    ],
)
def test_a_new_raven_box_round_another_sound_renames_no_event(store, ids, box, with_own_row, label):
    own, other, *_ = sheet(store, "raven")
    times = {"Begin Time (s)": 0.09, "End Time (s)": 0.17, "File Offset (s)": 0.09}
    drawn = own | times | {"Annotation": "Glis glis", "Event ID": "", "Verdict": ""} | box
    said = take(store, [drawn, own if with_own_row else other], delimiter="\t")
    assert states(store)[0][1] == label
    assert ("line 2: No event matches" in said) == (label == "bat")


def test_a_row_copied_to_mark_another_call_does_not_rename_its_event(store, ids):
    rows = sheet(store)
    copied = rows[0] | {"offset_s": "0.9", "final_label": "Glis glis"}
    assert "line 7: Its event has an unedited row" in take(store, [*rows, copied])
    assert count_sayings(store) == 0
    take(store, [*rows, *sheet(store, edits=[{"verdict": "yes"}])])  # Two people's sheets in one.
    assert states(store)[0][0] == "confirmed"


def test_nothing_in_a_column_of_ones_own_is_lost_in_silence(store, ids):
    def with_column(heading, text):
        rows = sheet(store, edits=[{"verdict": "yes"}])
        return [row | {heading: text if row is rows[0] else ""} for row in rows]

    said = take(store, with_column("Species", "Glis glis"), expect=1)
    assert "both 'final_label' and 'species'" in said and count_sayings(store) == 0
    assert "not read: my_id." in take(store, with_column("My ID", "Glis glis"), "--dry-run")
    verdicts.write_note(store, ids[0], "faint")
    assert "not read" not in take(store, with_column("Comments", "a social call"))
    assert states(store)[0] == ("confirmed", "bat", "faint; a social call")


def test_the_wrong_file_or_folder_is_explained(store, ids):
    assert "not a table of verdicts" in take(store, "site,night\nhedge,1\n", expect=1)
    assert "Check that --out" in take(store, "event_id,verdict\n1234,confirmed\n", expect=1)


def test_edits_made_in_detections_csv_itself_are_not_lost_if_some_are_refused(store, ids):
    own = store.folder / "detections.csv"
    export(store.folder, "--to", own)
    own.write_text(
        text := as_text(sheet(store, edits=[{"verdict": "x"}, {"verdict": "yes"}])), newline=""
    )
    assert "had been edited" in run("import", own, "--out", store.folder)
    [kept] = store.folder.glob("detections.edited-*.csv")
    assert kept.read_bytes().decode() == text


@settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.text("=+-@'\",;|\t\n <>&é鼠a1", min_size=1, max_size=8), st.sampled_from(list(EDITS)))
def test_any_note_or_name_comes_back_from_any_export_as_it_was(store, ids, text, name):
    verdicts.write_note(store, ids[0], text)
    verdicts.relabel(store, ids[0], name=f"{text}x", reviewer=text)
    written = export(store.folder, "--format", name).stdout
    assert "0 taken, 0 not taken" in take(store, written)
