import io
import os
import re
from datetime import datetime, timedelta

import guano
import numpy as np
import pytest
import soundfile

from tests.support import wavs
from tests.support.batch import RATE, bat, put, query, results, run, table
from tests.support.wavs import DEVICE, hiss, save, wav


def test_a_card_becomes_tables_a_report_and_a_summary(card, out):
    before = {path: path.read_bytes() for path in card.rglob("*")}
    said = run(card, "--out", out, "--site", "Top wood")

    first, quiet, _ = table(out, "recordings")
    assert list(first.items())[:9] == [
        ("file", "20240903_223000.WAV"),
        ("status", "analysed"),
        ("reason", ""),
        ("site", "Top wood"),
        ("recorder", DEVICE),
        ("start_time", "2024-09-03T22:30:00+01:00"),
        ("sample_rate", "250000"),
        ("duration_s", "2.0"),
        ("analysed_s", "2.0"),
    ]
    assert quiet["detections"] == "0"
    events = table(out, "detections")
    event = next(event for event in events if event["label"] == "bat")
    assert datetime.fromisoformat(event["start_time"]) == pytest.approx(
        datetime.fromisoformat(first["start_time"]) + timedelta(seconds=float(event["offset_s"])),
        abs=timedelta(milliseconds=1),
    )
    assert (event["night"], event["channel"], event["verdict"]) == ("2024-09-03", "0", "")
    assert float(event["low_hz"]) < 60_000 < float(event["high_hz"])
    assert sum(int(row["detections"]) for row in table(out, "recordings")) == len(events)
    assert "3 files found: 3 analysed" in said
    assert re.search(r"bat +\d+ events in 2 files", said)
    assert "Top wood" in (out / "report.html").read_text()
    assert {path: path.read_bytes() for path in card.rglob("*")} == before


def test_every_file_is_accounted_for_on_every_run(card, out):
    save(card / "empty.WAV", b"")
    save(card / "noise.wav", np.random.default_rng(0).bytes(50_000))
    save(card / "20240101_120000.wav", wav(hiss(48_000), 48_000))
    save(card / "copy/again.WAV", (card / "20240903_223000.WAV").read_bytes())
    (card / "gone.wav").symlink_to("nowhere")

    for _ in range(2):
        said = run(card, "--out", out, expect=3)
        assert "8 files found: 3 analysed, 3 unreadable, 1 rate too low, 1 duplicate" in said
        rows = {row["file"]: row for row in table(out, "recordings")}
        assert len(table(out, "recordings")) == 8
        low = rows["20240101_120000.wav"]
        assert "--time-expansion" in low["reason"]
        assert (low["sample_rate"], low["duration_s"]) == ("48000", "1.0")
        for row in rows.values():
            assert (row["detections"] != "") == (row["status"] == "analysed")
    run(card / "20240903_223000.WAV", "--out", out, expect=0)


def test_a_dead_microphone_is_not_survey_effort(tmp_path, out):
    save(tmp_path / "card/20240101_220000.wav", wav(np.full(RATE, 7, np.int16)))
    said = run(tmp_path / "card", "--out", out)
    [row] = table(out, "recordings")
    assert row["analysed_s"] == "0.0"
    assert "microphone" in row["reason"]
    assert "No sound was analysed" in said
    assert "none" not in said


@pytest.mark.parametrize(("frames", "analysed_s"), [(1499, "0.0"), (1500, "0.006")])
def test_a_file_too_short_to_search_is_not_survey_effort(tmp_path, out, frames, analysed_s):
    run(put(tmp_path / "card", 0, hiss(frames)), "--out", out)
    [row] = table(out, "recordings")
    assert row["analysed_s"] == analysed_s
    assert ("too little sound" in row["reason"]) == (analysed_s == "0.0")


def test_a_clock_that_was_not_set_keeps_its_events_but_gives_no_night(tmp_path, out):
    content = wavs.audiomoth_wav(bat(), start=datetime(1970, 1, 1, 23))
    assert "1 with a doubtful date" in run(save(tmp_path / "card/a.wav", content), "--out", out)
    for name in ("recordings", "detections"):
        rows = table(out, name)
        assert {(r["start_time"][:4], r["night"], r["doubtful_clock"]) for r in rows} == {
            ("1970", "", "1")
        }


def test_each_channel_is_analysed_and_clipped_losslessly(tmp_path, out):
    stereo = np.stack([hiss(2 * RATE, 5), bat()], axis=1)
    path = put(tmp_path / "card", 0, stereo)
    run(path, "--out", out)

    assert {event["channel"] for event in table(out, "detections")} == {"1"}
    [(file, offset_s), *_] = query(out, "SELECT file, offset_s FROM clips WHERE label = 'bat'")
    samples, rate = soundfile.read(out / file, dtype="int16")
    assert rate == RATE
    assert len(samples) > RATE
    assert np.array_equal(samples, bat()[round(offset_s * RATE) :][: len(samples)])
    fields = guano.GuanoFile(str(out / file))
    start = datetime.fromisoformat("2024-09-03T22:30:00+01:00")
    assert fields["Timestamp"] == start + timedelta(seconds=offset_s)
    assert fields["Species Auto ID"] == "bat"


def test_a_triggered_file_gives_true_time_and_only_heard_effort(tmp_path, out):
    sound = bat()[: 30 * wavs.SEGMENT_FRAMES]
    put(tmp_path / "card", 0, wavs.triggered_samples(9984, sound), triggered=True)
    put(tmp_path / "card", 1, wavs.triggered_samples(9984), triggered=True)
    run(tmp_path / "card", "--out", out)

    fired, idle = table(out, "recordings")
    assert float(fired["analysed_s"]) == pytest.approx(len(sound) / RATE)
    assert (idle["analysed_s"], idle["detections"]) == ("0.0", "0")
    assert "never fired" in idle["reason"]
    [(true_s, stored_s), *_] = query(out, "SELECT offset_s, stored_offset_s FROM events")
    assert true_s - stored_s == pytest.approx(9983 * 256 / RATE, abs=0.01)


def test_damaged_files_are_analysed_as_far_as_they_go(tmp_path, out):
    card = tmp_path / "card"
    save(card / "cut.wav", wavs.unclosed(wavs.audiomoth_wav(bat())))
    flac = io.BytesIO()
    soundfile.write(flac, np.tile(bat(1), 3), RATE, format="FLAC")
    content = bytearray(flac.getvalue())
    middle = len(content) * 2 // 3
    content[middle : middle + 20_000] = bytes(20_000)
    save(card / "holed.flac", bytes(content))

    assert "2 damaged" in run(card, "--out", out)
    rows = {row["file"]: row for row in table(out, "recordings")}
    assert rows["cut.wav"]["analysed_s"] == "2.0"
    assert 3 < float(rows["holed.flac"]["analysed_s"]) < 4.1
    assert all(row["reason"] and int(row["detections"]) for row in rows.values())

    before = results(out)
    run(card, "--out", out)
    assert results(out) == before
    save(card / "holed.flac", flac.getvalue())
    assert "1 damaged" in run(card, "--out", out)
    assert {row["analysed_s"] for row in results(out)[0][0]} == {"2.0", "6.0"}


def test_odd_names_stay_text(tmp_path, out):
    card = tmp_path / "card"
    save(card / "=1+1.wav", wav(bat()))
    save(card / os.fsdecode(b"caf\xe9\x1b[2J.wav"), b"")
    said = run(card, "--out", out, "--site", "@home", expect=3)
    assert "\x1b" not in said
    assert {(row["file"], row["site"]) for row in table(out, "detections")} == {
        ("'=1+1.wav", "'@home")
    }
    assert len(table(out, "recordings")) == 2


def test_the_number_of_jobs_changes_nothing(card, tmp_path):
    run(card, "--out", tmp_path / "one", "--jobs", 1)
    run(card, "--out", tmp_path / "three", "--jobs", 3)
    assert results(tmp_path / "one") == results(tmp_path / "three")


def test_the_config_sets_the_cap_and_the_position(card, out, tmp_path):
    config = save(tmp_path / "a.yaml", "clips: {max_gb: 0.0015}\nlatitude: 51.5\nlongitude: -3")
    run(card, "--out", out, "--config", config)
    (recordings, events), clips = results(out)
    assert 0 < sum(clips.values()) <= 1_500_000
    assert len(clips) < len(events)
    assert recordings[0]["latitude"] == "51.5"


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["nowhere"], 1, "does not exist"),
        (["bare"], 1, "No recordings"),
        (["card", "--model", "card/20240903_223000.WAV"], 1, "not a usable model"),
        (["card", "--timezone", "Mars"], 1, "not a time zone"),
        (["card", "--jobs", "0"], 2, "--jobs"),
        (["card", "--out", "card/results"], 1, "never written to"),
        (["card", "--out", "card"], 1, "never written to"),
        (["card", "--out", "link/results"], 1, "never written to"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(card, monkeypatch, arguments, status, said):
    monkeypatch.chdir(card.parent)
    (card.parent / "bare").mkdir()
    (card.parent / "link").symlink_to(card)
    before = set(card.parent.rglob("*"))
    assert said in run(*arguments, expect=status)
    assert set(card.parent.rglob("*")) == before


def test_the_working_folder_can_be_classified_without_its_own_clips(card, monkeypatch):
    monkeypatch.chdir(card)
    for _ in range(2):
        assert "3 files found: 3 analysed" in run(".")
    assert results(card / "edge-results")[1]


@pytest.mark.parametrize("path", [".", "20240903_223000.WAV"])
def test_the_default_folder_is_never_put_on_a_card(card, monkeypatch, path):
    save(card / "CONFIG.TXT", f"Device ID                       : {DEVICE}\n")
    monkeypatch.chdir(card)
    assert "--out" in run(path, expect=1)
    assert not (card / "edge-results").exists()


def test_real_recordings_give_bats(real_audio, out):
    run(real_audio / "recorder-files/bat2inat", "--out", out)
    assert "bat" in {event["label"] for event in table(out, "detections")}
