import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from edge_classify.detect.events import Event
from edge_classify.store import analyses, verdicts
from edge_classify.store.analyses import Detection, Method
from edge_classify.store.database import open_store
from edge_classify.store.recordings import RecordingRow, save_recording
from tests.support.batch import RATE, bat, put, query, results, run, table
from tests.support.wavs import hiss, save, wav


def judge_first(out, judge):
    with open_store(out) as store:
        judge(store, query(out, "SELECT id FROM current_events ORDER BY start_time")[0][0])


def test_overlapping_runs_merge_into_what_one_run_gives(card, out, tmp_path):
    save(card / "empty.WAV", b"")
    files = sorted(card.iterdir())
    run(*files[:2], "--out", tmp_path / "a")
    run(*files[1:], "--out", tmp_path / "b", expect=3)
    run(card, "--out", tmp_path / "whole", expect=3)
    judge_first(tmp_path / "a", verdicts.reject)
    judge_first(tmp_path / "whole", verdicts.reject)
    run(card, "--out", tmp_path / "whole", expect=3)  # Puts the verdict into its tables.
    untouched = (tmp_path / "a/detections.sqlite").read_bytes()

    assert "3 recordings (2 new)" in run("merge", tmp_path / "a", tmp_path / "b", "--out", out)
    assert results(out) == results(tmp_path / "whole")
    assert "(0 new), 0 clips" in run("merge", tmp_path / "b", tmp_path / "a", out, "--out", out)
    assert results(out) == results(tmp_path / "whole")
    assert table(out, "detections")[0]["verdict"] == "rejected"
    assert (tmp_path / "a/detections.sqlite").read_bytes() == untouched
    assert "3 already done" in run(card, "--out", out, expect=3)


def test_the_longer_analysis_wins_in_either_order(tmp_path):
    card = tmp_path / "card"
    put(card, 0, np.concatenate([bat(), hiss(2 * RATE), bat(1)]))
    run(card, "--out", tmp_path / "long")
    put(card, 0, bat())
    run(card, "--out", tmp_path / "short")
    for first, second in (("long", "short"), ("short", "long")):
        out = tmp_path / f"{first}-first"
        run("merge", tmp_path / first, tmp_path / second, "--out", out)
        assert results(out) == results(tmp_path / "long")


def test_the_later_settings_win_but_a_known_zone_is_not_lost(tmp_path, out):
    path = save(tmp_path / "card/20240104_020000.wav", wav(bat()))
    config = save(tmp_path / "a.yaml", "thresholds: {insect: 0.999}")
    run(path, "--out", tmp_path / "a", "--timezone", "UTC+13")
    run(path, "--out", tmp_path / "b", "--config", config)
    for order in ("ba", "ab"):
        run("merge", *(tmp_path / name for name in order), "--out", out)
        events = table(out, "detections")
        assert len(events) == len(table(tmp_path / "b", "detections"))
        assert all(event["start_time"].endswith("+13:00") for event in events)
        assert query(out, "SELECT thresholds LIKE '%0.999%' FROM current_recordings") == [(1,)]


def test_a_station_is_merged_while_it_listens_and_corrects_its_clock(tmp_path, out):
    wrong = datetime(2024, 9, 3, 22, tzinfo=UTC)
    row = RecordingRow(fingerprint="live-1", source="live", file="", start_time=wrong)
    with open_store(tmp_path / "pi", create=True) as pi:
        analysis = analyses.begin_analysis(pi, save_recording(pi, row), Method.of("m", {"bat": 1}))
        pi.db.execute(
            "INSERT INTO gaps (boot_id, uptime_s, recorder, night, start_time, duration_s, cause,"
            " clock_trusted) VALUES ('b', 1, 'pi', '2024-09-03', ?, 5, 'overrun', 1)",
            [wrong.isoformat()],
        )
        for second in (1, 2):
            event = Event("bat", second, 0.5, 0.9, 4e4, 6e4)
            analyses.add_events(pi, analysis, row, [Detection(0, event)])
            analyses.set_progress(pi, analysis, frames=second * RATE, analysed_s=second)
            run("merge", pi.folder, "--out", out)
            assert len(table(out, "detections")) == second
        pi.db.execute("UPDATE events SET offset_s = 1.9, duration_s = 1 WHERE offset_s = 2")
        save_recording(pi, replace(row, start_time=wrong - timedelta(days=2)))
        run("merge", pi.folder, "--out", out)
    assert [event["night"] for event in table(out, "detections")] == ["2024-09-01"] * 2
    assert [event["duration_s"] for event in table(out, "detections")] == ["0.5", "1.0"]
    assert query(out, "SELECT duration_s FROM gaps") == [(5,)]


def test_missing_clips_are_reported_and_fetched_by_a_later_merge(card, out, tmp_path):
    source = tmp_path / "a"
    run(card, "--out", source)
    shutil.move(source / "clips", tmp_path / "clips")
    assert "missing" in run("merge", source / "detections.sqlite", "--out", out)
    shutil.move(tmp_path / "clips", source / "clips")
    run("merge", source, "--out", out)
    assert results(out) == results(source)


def test_a_folder_without_results_is_named_before_anything_is_merged(card, out):
    assert "holds no results" in run("merge", card, "--out", out, expect=1)
    assert not out.exists()
