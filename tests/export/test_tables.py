import csv
import io
from datetime import datetime
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from edge_classify.export.tables import write_csv
from edge_classify.report.writing import refresh, render_report
from edge_classify.store import verdicts
from edge_classify.user_table import original_text
from tests.support.surveys import call, export, exported, file_of, record


def test_the_default_is_detections_csv_with_the_latest_verdicts(store, survey):
    refresh(store)
    assert export(survey).stdout == (survey / "detections.csv").read_text()
    assert [row["verdict"] for row in exported(survey)] == ["rejected", "", "relabelled"]


def test_kaleidoscope_finds_the_file_and_names_the_night(store):
    [event] = record(store, [call()], datetime(2024, 9, 4, 1, 15, 30))
    verdicts.relabel(store, event, name="Glis glis")
    [row] = exported(store.folder, "--format", "kaleidoscope")
    assert Path(row["INDIR"], row["FOLDER"], row["IN FILE"]) == file_of(store, event)
    expected = {"CHANNEL": "0", "OFFSET": "0.4", "DURATION": "0.05", "Fmin": "42.0"}
    expected |= {"DATE": "2024-09-04", "TIME": "01:15:30", "HOUR": "1"}
    expected |= {"DATE-12": "2024-09-03", "TIME-12": "13:15:30", "HOUR-12": "13"}
    expected |= {"AUTO ID*": "bat", "MANUAL ID": "Glis glis"}
    assert {name: row[name] for name in expected} == expected


def test_people_read_the_sites_time_whatever_the_recorder_kept(store, tmp_path):
    auckland = "Pacific/Auckland"
    record(store, [call()], datetime(2024, 1, 10, 15), zone="UTC", timezone=auckland)
    [row] = exported(store.folder, "--format", "kaleidoscope")
    assert (row["DATE"], row["TIME"], row["NIGHT"]) == ("2024-01-11", "04:00:00", "2024-01-10")
    export(store.folder, "--format", "clips", "--to", tmp_path / "clips")
    assert list(tmp_path.glob("clips/bat/hedge_20240111_040000_400_ch0_*.wav"))
    assert "2024-01-11 04:00:00 NZDT" in render_report(store)


def test_kaleidoscope_puts_a_doubtful_clock_in_no_night(store):
    record(store, [call()], datetime(1970, 1, 1, 0, 5))
    [row] = exported(store.folder, "--format", "kaleidoscope")
    assert (row["DATE"], row["NIGHT"]) == ("1970-01-01", "")


@given(st.lists(st.text("a ,;'\"\r\n\t=-é"), min_size=2, max_size=5))
def test_any_text_comes_back_from_a_csv_file_as_it_was(texts):
    write_csv(table := io.StringIO(newline=""), texts, [[1, 1.0, None, *texts]])
    headings, row = csv.reader(io.StringIO(table.getvalue(), newline=""))
    assert row[:3] == ["1", "1.0", ""]
    assert list(map(original_text, headings)) == list(map(original_text, row[3:])) == texts
