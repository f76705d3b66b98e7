import logging
import sqlite3
from contextlib import closing
from datetime import datetime

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from edge_classify.audio.microphone import SoundInput
from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.station import pending, stream, writer
from edge_classify.station.status import health_text, read_status, status_lines
from edge_classify.store import database
from edge_classify.store.database import open_store
from edge_classify.store.verdicts import confirm
from tests.support.batch import run
from tests.support.replay import AUDIOMOTH, RATE, Replay, clicks, night_sound
from tests.support.servers import wait_for
from tests.support.wavs import hiss

HISS = night_sound(2)
BATS = night_sound(20, 3, 15)
START = datetime.fromisoformat("2026-06-01T22:00:00+00:00")


def seconds(time, since=START):
    return (datetime.fromisoformat(time) - since).total_seconds()


def event_times(replay, since=START):
    events = replay.rows("SELECT * FROM judged_events WHERE label = 'bat' ORDER BY id")
    return [seconds(event["start_time"], since) for event in events]


def gaps(replay):
    found = replay.rows("SELECT * FROM gaps ORDER BY start_time")
    return [(gap["cause"], seconds(gap["start_time"]), gap["duration_s"]) for gap in found]


def effort_s(replay):
    return replay.rows("SELECT total(analysed_s) AS s FROM current_recordings")[0]["s"]


def near(value, tolerance=0.25):
    return pytest.approx(value, abs=tolerance)


@pytest.fixture
def states(caplog):
    caplog.set_level(logging.INFO, "edge_classify.station.listener")
    return lambda: [message.split(":")[0] for message in caplog.messages]


def test_events_are_the_detectors_own_across_the_cut_between_stretches(tmp_path):
    start = "2026-06-01T22:14:56+00:00"
    replay = Replay(tmp_path, BATS, start).run(20)
    detector = Detector(Model.load(), RATE)
    expected = [event for event in detector.feed(BATS) + detector.finish() if event.label == "bat"]
    assert len(expected) == 2
    times = event_times(replay, datetime.fromisoformat(start))
    assert times == near([event.offset_s for event in expected], 0.002)
    assert len(replay.rows("SELECT * FROM current_recordings")) == 2
    assert (effort_s(replay), gaps(replay)) == (near(20, 1e-6), [])


def test_a_clip_holds_the_very_samples_from_a_second_before_the_event(tmp_path):
    replay = Replay(tmp_path, BATS).run(8)
    [event] = replay.rows("SELECT * FROM judged_events WHERE label = 'bat'")
    clip, rate = soundfile.read(tmp_path / event["clip"], dtype="int16")
    assert event["offset_s"] - event["clip_offset_s"] == near(1, 0.001)
    assert len(clip) / rate >= 1 + event["duration_s"]
    assert np.array_equal(clip, BATS[round(event["clip_offset_s"] * RATE) :][: len(clip)])


def test_a_growing_event_is_already_stored_and_a_stop_keeps_it_once(tmp_path):
    replay, meanwhile = Replay(tmp_path, BATS), []
    replay.at(4.5, lambda: meanwhile.extend(event_times(replay))).run(4.6)
    assert meanwhile == event_times(replay) == [near(3, 0.5)]
    assert replay.rows("SELECT clip FROM judged_events WHERE label = 'bat'")[0]["clip"]


def test_a_growing_event_keeps_its_id_and_its_verdict(tmp_path):
    replay, versions = Replay(tmp_path, BATS), []
    query = "SELECT * FROM judged_events WHERE label = 'bat'"

    def look_and_confirm():
        if events := replay.rows(query):
            if not versions:
                with open_store(tmp_path) as store:
                    confirm(store, events[0]["id"])
            versions.extend(events)

    for tenths in range(30, 75):
        replay.at(tenths / 10, look_and_confirm)
    [last] = replay.run(8).rows(query)
    assert {each["id"] for each in versions} == {last["id"]}
    assert versions[0]["duration_s"] < last["duration_s"]
    assert (versions[0]["calls"], last["calls"] > 5, last["verdict"]) == (None, True, "confirmed")
    assert list(tmp_path.glob("clips/bat/*")) == [tmp_path / last["clip"]]


def test_an_event_that_was_open_at_a_crash_has_a_clip_of_all_that_was_stored(tmp_path):
    replay = Replay(tmp_path, BATS).run(4.7, crashes=True)
    [event] = replay.rows("SELECT * FROM judged_events WHERE label = 'bat'")
    clip_end_s = event["clip_offset_s"] + soundfile.info(tmp_path / event["clip"]).duration
    assert event["clip_offset_s"] < event["offset_s"] + event["duration_s"] <= clip_end_s
    assert list(tmp_path.glob("clips/bat/*")) == [tmp_path / event["clip"]]


def test_a_station_stops_rather_than_fill_its_memory_with_unstored_events(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_WAITING_EVENTS", 1)
    monkeypatch.setattr(database, "_WAIT_FOR_OTHER_WRITER_S", 0.01)
    replay = Replay(tmp_path, night_sound(5, 1))
    with closing(sqlite3.connect(tmp_path / "detections.sqlite", timeout=60)) as other:
        replay.at(0.5, lambda: other.execute("BEGIN IMMEDIATE"))
        with pytest.raises(UserError, match="Too many events"):
            replay.run(60)
    assert replay.elapsed_s < 30


@pytest.mark.parametrize("flagged", [True, False])
def test_lost_samples_are_a_gap_and_later_times_stay_true(tmp_path, flagged):
    undisturbed = event_times(Replay(tmp_path / "a", BATS).run(20))
    replay = Replay(tmp_path / "b", BATS)
    replay.at(7, lambda: replay.lose(2, flagged=flagged)).run(20)
    assert gaps(replay) == [("overrun", near(7 if flagged else 10), near(2, 0.02))]
    assert effort_s(replay) == near(18, 0.02)
    assert event_times(replay) == near(undisturbed)


def test_an_unplugged_microphone_is_logged_once_and_no_other_takes_its_place(tmp_path, states):
    built_in = SoundInput(1, "default", 48_000, is_default=True)
    replay = Replay(tmp_path, HISS).at(3, inputs=[built_in]).at(40, inputs=[built_in, AUDIOMOTH])
    replay.run(45)
    assert states() == ["listening", "unplugged", "listening", "stopped"]
    [(cause, start_s, duration_s)] = gaps(replay)
    assert (cause, start_s, duration_s) == ("unplugged", near(3), near(38, 1.3))
    assert effort_s(replay) + duration_s == near(45)


def test_a_microphone_that_comes_back_flat_was_unplugged_until_then(tmp_path):
    sound = night_sound(14).copy()
    sound[4 * RATE : 12 * RATE] = 0
    replay = Replay(tmp_path, sound).at(3, inputs=[]).at(8, inputs=[AUDIOMOTH]).run(14)
    [unplugged, (cause, back_s, flat_s)] = gaps(replay)
    assert 8 <= back_s < 10.3
    assert unplugged == ("unplugged", near(3), near(back_s - 3))
    assert (cause, back_s + flat_s) == ("flat", near(12))


def test_no_built_in_card_takes_the_place_of_a_usb_microphone_of_another_make(tmp_path, states):
    built_in = SoundInput(0, "HDA Intel PCH: ALC257 Analog (hw:0,0)", RATE)
    usb, moved = (SoundInput(n, f"Bat Mic: USB Audio (hw:{n},0)", RATE) for n in (1, 2))
    replay = Replay(tmp_path, HISS).at(1, inputs=[built_in]).at(6, inputs=[built_in, moved])
    replay.inputs = [built_in, usb]
    devices = replay.run(10).rows("SELECT device FROM current_recordings ORDER BY id")
    assert [each["device"] for each in devices] == [usb.name, moved.name]
    assert states() == ["listening", "unplugged", "listening", "stopped"]


def test_a_stall_is_a_gap_from_the_last_sample(tmp_path, states):
    replay = Replay(tmp_path, HISS).at(3, is_stalled=True).at(20, is_stalled=False).run(23)
    assert states() == ["listening", "stalled", "listening", "stopped"]
    assert gaps(replay) == [("stalled", near(3), near(17))]


def test_a_flat_line_is_neither_effort_nor_a_call(tmp_path, states):
    sound = night_sound(10).copy()
    sound[round(2.53 * RATE) : round(7.07 * RATE)] = 0
    replay = Replay(tmp_path, sound).run(10)
    assert states() == ["listening", "flat", "listening", "stopped"]
    assert gaps(replay) == [("flat", near(2.53, 0.002), near(4.54, 0.002))]
    assert effort_s(replay) == near(5.46, 0.002)
    assert replay.rows("SELECT * FROM events") == []


@pytest.mark.parametrize("at_s", [0.005, 0.05, 0.095])
def test_a_dead_microphone_that_clicks_is_still_flat(tmp_path, states, at_s):
    Replay(tmp_path, clicks(at_s)).run(6)
    assert states() == ["flat", "stopped"]


def test_audio_that_keeps_breaking_up_is_named_until_it_stops(tmp_path, states, monkeypatch):
    monkeypatch.setattr(stream, "_OVERRUNS_WITHIN_S", 5)
    replay = Replay(tmp_path, HISS)
    for at_s in (1, 7, 8, 9):
        replay.at(at_s, lambda: replay.lose(0.5, flagged=True))
    meanwhile = []
    replay.at(8.9, lambda: meanwhile.extend(states())).run(14)
    assert meanwhile == ["listening"]
    assert states() == ["listening", "overrun", "listening", "stopped"]


def test_resampled_audio_is_no_effort_until_ultrasound_returns(tmp_path, states):
    narrow = resample_poly(HISS[:96_000].astype(float), 125, 24, window=("kaiser", 8))
    replay = Replay(tmp_path, narrow.round().astype(np.int16)).at(6, sound=HISS).run(12)
    assert states() == ["resampled", "listening", "stopped"]
    [(cause, start_s, duration_s)] = gaps(replay)
    assert (cause, start_s, duration_s) == ("resampled", 0, near(7.5, 1))
    assert effort_s(replay) + duration_s == near(12, 0.01)


@pytest.mark.parametrize("hum", [0, 300])
def test_a_dead_microphone_with_a_bit_of_noise_is_no_effort_as_on_a_card(tmp_path, states, hum):
    mains = hum * np.sin(2 * np.pi * 50 * np.arange(len(HISS)) / RATE)
    dead = (mains + hiss(len(HISS), level=0.8)).round().astype(np.int16)
    replay = Replay(tmp_path, dead).at(6, sound=HISS).run(12)
    assert states() == ["flat", "listening", "stopped"]
    [(cause, start_s, duration_s)] = gaps(replay)
    assert (cause, start_s, duration_s) == ("flat", 0, near(7.5, 1))
    assert effort_s(replay) + duration_s == near(12, 0.01)


def test_a_deaf_microphone_is_opened_afresh_each_minute(tmp_path, states):
    replay, opened = Replay(tmp_path, np.zeros(RATE, np.int16)), []
    for at_s in (30, 90):
        replay.at(at_s, lambda: opened.append(replay.capture))
    replay.run(100)
    assert opened[0] is not opened[1]
    assert states() == ["flat", "stopped"]
    assert gaps(replay) == [("flat", 0, near(100))]


def test_clipping_is_named_and_still_analysed(tmp_path, states):
    loud = np.clip(HISS * 300.0, -32768, 32767).astype(np.int16)
    replay = Replay(tmp_path, loud).at(7, sound=HISS).run(11)
    assert states() == ["listening", "clipping", "listening", "stopped"]
    assert effort_s(replay) == near(11)


def test_a_new_stretch_takes_up_the_drift_of_the_crystal(tmp_path):
    start = "2026-06-01T22:14:00+00:00"
    replay = Replay(tmp_path, HISS, start)
    replay.speed = 0.999
    first, second = replay.run(62).rows("SELECT * FROM current_recordings ORDER BY id")
    took_s = seconds(second["start_time"], datetime.fromisoformat(start))
    assert took_s == near(first["duration_s"] / 0.999, 0.003)
    assert gaps(replay) == []


def test_a_wrong_date_is_corrected_for_the_whole_boot_when_the_clock_synchronises(tmp_path):
    replay = Replay(tmp_path, BATS, "2026-05-29T22:00:00+00:00")
    replay.set_clock(trusted=False)
    replay.at(7, lambda: replay.lose(1, flagged=True)).run(10)
    assert {row["doubtful_clock"] for row in replay.rows("SELECT * FROM current_recordings")} == {1}
    replay.at(15.9, lambda: replay.set_clock(3 * 86_400)).run(10)
    assert event_times(replay) == near([3, 15], 0.5)
    assert gaps(replay) == [("overrun", near(7), near(1))]
    assert replay.rows("SELECT DISTINCT night, doubtful_clock FROM judged_events") == [
        {"night": "2026-06-01", "doubtful_clock": 0}
    ]
    assert replay.rows("SELECT DISTINCT night, clock_trusted FROM gaps") == [
        {"night": "2026-06-01", "clock_trusted": 1}
    ]


def test_another_boots_doubtful_times_are_left_alone(tmp_path):
    earlier = Replay(tmp_path, HISS, "2026-05-29T22:00:00+00:00", boot_id="earlier")
    earlier.set_clock(trusted=False)
    earlier.run(1)
    replay = Replay(tmp_path, HISS).run(1)
    assert replay.rows("SELECT night, doubtful_clock FROM current_recordings ORDER BY id") == [
        {"night": "2026-05-29", "doubtful_clock": 1},
        {"night": "2026-06-01", "doubtful_clock": 0},
    ]
    assert gaps(replay) == [("stopped", -100, near(100))]


def test_a_step_in_a_trusted_clock_moves_only_what_follows(tmp_path):
    replay = Replay(tmp_path, BATS)
    replay.at(8, lambda: replay.set_clock(-30)).run(20)
    assert event_times(replay) == near([3, 15 - 30], 0.5)
    assert (effort_s(replay), gaps(replay)) == (near(20), [])


HOURS = {"mode": "hours", "start": "22:01", "end": "22:02"}


def test_a_scheduled_pause_is_neither_effort_nor_a_gap(tmp_path, states):
    replay = Replay(tmp_path, HISS, schedule=HOURS).run(150)
    assert states() == ["paused", "starting", "listening", "paused", "stopped"]
    assert (effort_s(replay), gaps(replay)) == (near(60, 1.5), [])


def test_a_microphone_that_is_missing_shows_during_a_pause_but_makes_no_gap(tmp_path, states):
    replay = Replay(tmp_path, HISS, "2026-06-01T12:00:00+00:00", schedule=HOURS)
    replay.at(100, inputs=[]).at(1000, inputs=[AUDIOMOTH]).run(1010)
    assert (states(), gaps(replay)) == (["paused", "unplugged", "paused", "stopped"], [])


def test_a_doubtful_clock_is_not_allowed_to_pause_the_station(tmp_path):
    replay = Replay(tmp_path, HISS, schedule=HOURS)
    replay.set_clock(trusted=False)
    assert effort_s(replay.run(3)) == near(3)


@pytest.mark.parametrize(
    ("schedule", "by_night"),
    [({}, [14 * 3600 - 1, 86_400, 10 * 3600]), (HOURS, [60, 60])],
)
def test_a_power_cut_is_a_gap_in_each_night_once_the_date_is_known(tmp_path, schedule, by_night):
    Replay(tmp_path, HISS, schedule=schedule).run(1)
    replay = Replay(tmp_path, HISS, "2026-06-03T22:00:00+00:00", boot_id="b", schedule=schedule)
    replay.set_clock(-86_400, trusted=False)
    replay.at(2, lambda: replay.set_clock(86_400)).run(4)
    stopped = replay.rows("SELECT * FROM gaps WHERE cause = 'stopped' ORDER BY uptime_s")
    assert [gap["duration_s"] for gap in stopped] == near(by_night)
    assert [gap["night"] for gap in stopped][:2] == ["2026-06-01", "2026-06-02"]


def test_the_night_is_the_sites_also_without_a_zone(tmp_path):
    place = {"timezone": None, "latitude": -36.8, "longitude": 174.8}
    replay = Replay(tmp_path, HISS, "2026-06-01T08:00:00+00:00", **place).run(1)
    assert replay.rows("SELECT night FROM current_recordings") == [{"night": "2026-06-01"}]


def hold_the_database(replay, start_s, release):
    other = sqlite3.connect(replay.settings.out / "detections.sqlite", check_same_thread=False)

    def hold():
        replay.waits_for_storage = False
        other.execute("BEGIN IMMEDIATE")

    replay.at(start_s, hold).at(19.5, lambda: (release(), other.close()))


def test_blocked_storage_holds_up_nothing_and_costs_clips_at_most(tmp_path, monkeypatch):
    monkeypatch.setattr(pending, "MAX_WAITING_CLIP_BYTES", 2_000_000)
    replay = Replay(tmp_path, BATS)
    hold_the_database(replay, 1, release=lambda: None)
    replay.run(20)
    events = replay.rows("SELECT clip FROM judged_events WHERE label = 'bat' ORDER BY id")
    assert [event["clip"] is not None for event in events] == [True, False]
    assert (effort_s(replay), gaps(replay)) == (near(20), [])


def test_a_write_that_fails_is_reported_and_tried_again(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(database, "_WAIT_FOR_OTHER_WRITER_S", 0.05)
    replay = Replay(tmp_path, BATS)
    hold_the_database(replay, 1, lambda: wait_for(lambda: "in memory" in caplog.text, "the log"))
    assert event_times(replay.run(20)) == near([3, 15], 0.5)


def test_events_are_kept_when_clips_cannot_be_written(tmp_path):
    (tmp_path / "clips").write_text("in the way")
    assert event_times(Replay(tmp_path, BATS).run(8)) == [near(3, 0.5)]


def test_gaps_merge_without_being_counted_twice(tmp_path):
    replay = Replay(tmp_path / "station", HISS).at(1, inputs=[]).run(5)
    for _ in range(2):
        run("merge", tmp_path / "station", "--out", tmp_path / "all")
    with open_store(tmp_path / "all") as store:
        merged = [dict(row) for row in store.db.execute("SELECT * FROM gaps")]
    assert len(merged) == 1
    assert merged == replay.rows("SELECT * FROM gaps")


def test_status_totals_the_night(tmp_path):
    start = datetime.now().astimezone().replace(microsecond=0)
    zone = f"UTC{(12 - start.utctimetuple().tm_hour) % 24 - 12:+}"  # Where it is about midnight.
    replay = Replay(tmp_path, BATS, start.isoformat(), timezone=zone, site="North")
    replay.at(8, inputs=[]).run(12)
    status = read_status(tmp_path)
    assert (status.site, status.state, status.healthy) == ("North", "stopped", False)
    assert (status.tonight.effort_s, status.tonight.events["bat"]) == (8, 1)
    assert status.tonight.gaps_s == {"unplugged": near(4)}
    assert (status.last_audio - start).total_seconds() == near(8)
    assert status.last_night.effort_s == 0
    assert status_lines(status)[4].startswith(f"Night of {status.tonight.night:%d %b}  listened 8")
    undated = status.model_copy(update={"clock_trusted": False})
    assert status_lines(undated)[4].startswith("Undated, latest  listened 8")
    assert "Night of" not in "".join([*status_lines(undated), health_text(undated)])
