"""Whether a recorder could have heard an animal: the dark, its trigger, and its armed time."""

import json
import shutil
import struct
from datetime import datetime, timedelta

import numpy as np
import pytest

from edge_classify.recorders.audiomoth import skip_marker
from edge_classify.recorders.guano import guano_wav, read_guano
from edge_classify.recorders.wildlife_acoustics import read_wamd
from edge_classify.store.survey_settings import save_least_effort_s
from edge_classify.survey.details import change_details
from tests.support.batch import run
from tests.support.surveys import RATE, analyse, export, exported, record
from tests.support.wavs import audiomoth_comment, audiomoth_wav, hiss, save, wav

JUNE = datetime(2026, 6, 1)
BRISTOL, TROMSO, BRISBANE = (51.5012, -2.5031), (69.6, 18.9), (-27.5, 153.0)
HEADER = "DATE,TIME,LAT,NS,LON,EW,POWER(V),TEMP(C),#FSFILES,#ZCFILES,#SCRUBBED"
NEVER_TRIGGERED = (
    "The recorder was armed and never triggered, so no sound shows that it could hear."
)


def nights(out, *columns, label="small_mammal"):
    rows = exported(out, "--format", "nightly", "--label", label)
    return [tuple(row[name] for name in columns) if columns else row["outcome"] for row in rows]


def classify(card, out, *options):
    return run(card, "--out", out, "--jobs", 1, *options)


def song_meter_file(folder, start, **settings):
    fields = {
        "Make": "Wildlife Acoustics, Inc.",
        "Serial": "SMU00001",
        "Timestamp": f"{start}+1:00",
        "Loc Position": BRISTOL,
        "WA|Song Meter|Audio settings": json.dumps([settings]) if settings else None,
    }
    samples = hiss(RATE // 2, seed=round(start.timestamp()))
    return save(folder / f"HEDGE_{start:%Y%m%d_%H%M%S}.wav", guano_wav(samples, RATE, fields))


def song_meter_card(card, files_by_night, scrubbed=0, **settings):
    """Write a card that was armed from 22:00 to 04:00, and saved its files from 23:00 on."""
    rows = [HEADER]
    for day, files in enumerate(files_by_night):
        for minute in range(-60, 300):
            time = JUNE + timedelta(days=day, hours=23, minutes=minute)
            if is_saved := 0 <= minute < files:
                song_meter_file(card / "Data", time, **settings)
            counts = f"{is_saved:d},0,{scrubbed * (minute == 0)}"
            rows.append(f"{time:%Y-%b-%d,%H:%M:%S},51.5012,N,2.5031,W,5.9,12.75,{counts}")
    save(card / "HEDGE_Summary.txt", "\r\n".join(rows).encode())
    return card


@pytest.mark.parametrize(
    ("hour", "zone", "position", "listened_s"),
    [
        (14, "UTC+1", BRISTOL, 0),
        (20, "UTC+1", BRISTOL, 0),
        (21, "UTC+1", BRISTOL, 43 * 60),  # The sun sets at 21:17, and rises at 04:59.
        (28.5, "UTC+1", BRISTOL, 29 * 60),
        (24, "UTC+2", TROMSO, 0),
        (10, "UTC", BRISBANE, 3600),
        (23, "UTC", BRISBANE, 0),
        (17.5, "UTC+1", None, 1800),
        (29.5, "UTC+1", None, 1800),
        (14, "UTC+1", None, 0),
    ],
)
def test_only_the_dark_counts_towards_a_zero(store, hour, zone, position, listened_s):
    save_least_effort_s(store, None)
    record(store, [], JUNE + timedelta(hours=hour), zone=zone, position=position, duration_s=3600)
    [(outcome, listened)] = nights(store.folder, "outcome", "listened_s")
    assert float(listened) == pytest.approx(listened_s, abs=90)
    assert outcome == ("not detected" if listened_s else "too little effort")


def test_a_clock_in_an_unknown_zone_is_judged_by_the_sun_at_its_position(store, tmp_path):
    for day, hour in (1, 19), (2, 23):
        path = save(tmp_path / f"2026060{day}_{hour}0000.wav", wav(hiss(RATE, day)))
        analyse(store, path, [], site="hedge", position=BRISTOL)
    assert nights(store.folder) == ["too little effort", "not detected"]


def test_only_a_run_that_changed_the_results_counts_the_surveys_nights(tmp_path):
    card, out = tmp_path / "card", tmp_path / "out"
    song_meter_file(card, JUNE + timedelta(hours=14), **{"trig window": 3})
    assert "No zero on 1 night" in classify(card, out)
    assert "No zero" not in classify(card, out)
    song_meter_file(card, JUNE + timedelta(days=1, hours=14), **{"trig window": 3})
    assert "No zero on 2 nights" in classify(card, out)


def test_an_afternoons_recordings_give_no_zero_unless_the_survey_is_by_day(tmp_path):
    for hour in (14, 15, 16):
        song_meter_file(tmp_path / "card", JUNE + timedelta(hours=hour), **{"trig window": 3})
    out = tmp_path / "out"
    assert "thresholds --daytime" in classify(tmp_path / "card", out)
    reason = "The recorder listened only in daylight."
    assert nights(out, "outcome", "events", "reason") == [("too little effort", "NA", reason)]
    assert "5 min of listening by day or night" in run("thresholds", "--daytime", "--out", out)
    assert nights(out) == ["not detected"]
    assert "This is a daytime survey" in export(out, "--format", "history").stderr


def test_a_trigger_for_horseshoe_bats_gives_only_them_a_zero(store, tmp_path):
    for hour in (21, 22, 23):
        settings = {"trig min freq": 70_000, "trig max freq": 125_000}
        song_meter_file(tmp_path / "card", JUNE + timedelta(hours=hour), **settings)
    save_least_effort_s(store, None)
    assert "only sound above 70 kHz" in classify(tmp_path / "card", store.folder)
    [(outcome, reason)] = nights(store.folder, "outcome", "reason")
    assert outcome == "out of band" and "above 70 kHz" in reason
    change_details(store, targets=["Greater horseshoe bat"])
    assert nights(store.folder, "outcome", "limit", label="Greater horseshoe bat") == [
        ("not detected", "")
    ]


@pytest.mark.parametrize(
    ("settings", "label", "outcome", "words"),
    [
        ({}, "small_mammal", "not detected", ""),
        ({"trigger_low_hz": 16_000}, "small_mammal", "not detected", "above 16 kHz"),
        ({"trigger_low_hz": 16_000}, "Brown rat", "not detected", ""),
        ({"trigger_low_hz": 30_000}, "Hazel dormouse", "out of band", "above 30 kHz"),
        ({"filter_low_hz": 60_000}, "small_mammal", "out of band", "above 60 kHz"),
        ({"filter_high_hz": 50_000}, "small_mammal", "not detected", "below 50 kHz"),
        ({"sample_rate": 96_000}, "House mouse", "out of band", "below 48 kHz"),
    ],
)
def test_a_narrow_band_bars_a_zero_or_is_stated_beside_it(store, settings, label, outcome, words):
    record(store, **settings)
    change_details(store, targets=[label])
    [(found, reason, limit)] = nights(store.folder, "outcome", "reason", "limit", label=label)
    assert found == outcome
    assert words in (limit if outcome == "not detected" else reason)
    assert bool(words) == bool(reason + limit)


def test_a_second_recorder_with_the_whole_band_gives_a_zero_with_no_limit(store):
    for number, trigger_hz in enumerate([70_000, 16_000, None]):
        record(store, recorder=f"recorder {number}", trigger_low_hz=trigger_hz)
    assert nights(store.folder, "outcome", "limit", "listened_s") == [("not detected", "", "2.0")]


@pytest.mark.parametrize(
    ("settings", "band"),
    [
        ('[{"trig min freq":16000,"trig max freq":192000}]', (16_000, 192_000)),
        ('[{"trig min freq":"0.00","trig max freq":"0.00"}]', (None, None)),
    ],
)
def test_a_song_meters_trigger_is_read_from_its_guano(settings, band):
    facts = read_guano(f"WA|Song Meter|Audio settings:{settings}".encode())
    assert (facts.trigger_low_hz, facts.trigger_high_hz) == band


@pytest.mark.parametrize(
    ("model", "length", "trigger_hz"),
    [(b"SM4BAT-FS", 1124, 16_000), (b"SM4BAT-FS", 632, None), (b"SM4", 1124, None)],
)
def test_a_trigger_is_read_only_from_an_sm4bats_known_program(model, length, trigger_hz):
    program = bytearray(b"SM4P".ljust(length, b"\0"))
    program[539], program[570] = 30, 16
    chunk = struct.pack("<HI", 1, len(model)) + model + struct.pack("<HI", 0x10, length) + program
    assert read_wamd(chunk).trigger_low_hz == trigger_hz


def test_a_triggered_audiomoth_listens_for_as_long_as_its_files_last(tmp_path):
    amplitude = "Amplitude threshold was 2% with 0s minimum trigger duration."
    tuned = "Frequency trigger (110.0kHz and window length of 128 samples) threshold was 5%."
    for day, (trigger, minutes) in enumerate([(amplitude, 3), (amplitude, 1), (tuned, 3)]):
        for hour in (22, 23):
            start = JUNE + timedelta(days=day, hours=hour)
            blocks = 64 * round(minutes * 60 * RATE / 16_384)
            samples = np.append(np.zeros(16_140, np.int16), skip_marker(blocks))
            content = audiomoth_wav(samples, comment=f"{audiomoth_comment(start)} {trigger}")
            save(tmp_path / "card" / f"{start:%Y%m%d_%H%M%S}T.WAV", content)
    classify(tmp_path / "card", tmp_path / "out", "--timezone", "UTC")
    assert nights(tmp_path / "out", "outcome", "limit") == [
        ("not detected", NEVER_TRIGGERED),
        ("too little effort", ""),
        ("out of band", ""),
    ]


@pytest.fixture(scope="module")
def quiet(tmp_path_factory):
    """The results of a card that was armed for three nights, and triggered on two."""
    folder = tmp_path_factory.mktemp("quiet")
    classify(song_meter_card(folder / "card", [1, 0, 1]), folder / "out")
    return folder / "out"


def test_armed_time_is_effort_whether_or_not_the_recorder_triggered(quiet):
    assert nights(quiet, "site", "outcome", "recordings", "listened_s", "limit") == [
        ("SMU00001", "not detected", "1", "21600.0", ""),
        ("SMU00001", "not detected", "0", "21600.0", NEVER_TRIGGERED),
        ("SMU00001", "not detected", "1", "21600.0", ""),
    ]
    assert len(exported(quiet, "--format", "recordings")) == 2


def test_armed_time_counts_once_however_often_it_is_read_or_merged(quiet, tmp_path):
    shutil.copytree(quiet.with_name("card"), tmp_path / "copy")
    classify(tmp_path / "copy" / "Data", tmp_path / "out")
    assert nights(tmp_path / "out", "armed_s") == [("21600.0",)] * 3
    run("merge", quiet, "--out", tmp_path / "out")
    classify(quiet.with_name("card"), tmp_path / "out")
    assert nights(tmp_path / "out", "site", "armed_s") == [("SMU00001", "21600.0")] * 3


def test_a_sheet_and_an_exclusion_treat_armed_time_like_files(quiet, tmp_path):
    out = shutil.copytree(quiet, tmp_path / "out")
    rows = "site,recorder,start,end\nOak,SMU00001,2026-06-01 18:00,2026-06-02 09:00\n"
    rows += "Ash,SMU00001,2026-06-02 18:00,2026-06-04 09:00\n"
    run("deployments", save(tmp_path / "sheet.csv", rows.encode()), "--out", out)
    assert nights(out, "site", "night", "outcome") == [
        ("Ash", "2026-06-02", "not detected"),
        ("Ash", "2026-06-03", "not detected"),
        ("Oak", "2026-06-01", "not detected"),
    ]
    assert "Excluded 1 recording\n" in run("exclude", "--site", "Ash", "--out", out)
    assert nights(out, "site") == [("Oak",)]


def test_a_summary_that_comes_later_joins_the_site_of_its_files(tmp_path):
    card, out = song_meter_card(tmp_path / "card", [1, 0]), tmp_path / "out"
    classify(next(card.glob("Data/*.wav")), out, "--site", "Oak")
    assert nights(out) == ["too little effort"]
    classify(card, out)
    assert nights(out, "site", "outcome") == [("Oak", "not detected")] * 2
    classify(card, out, "--site", "Ash", "--correct")
    assert nights(out, "site", "outcome") == [("Ash", "not detected")] * 2


def test_armed_time_gives_no_zero_for_recordings_that_are_not_there(tmp_path):
    """The first two nights are an earlier outing's, of which only the summary's rows are left."""
    card = song_meter_card(tmp_path / "card", [0, 1, 3, 3], scrubbed=4)
    for pattern in ("*0602_*", "*0603_230[12]*", "*0604_2302*"):
        for path in card.glob(f"Data/{pattern}"):
            path.unlink()
    classify(card, tmp_path / "out")
    missing = "The recorder's summary lists 3 recordings, and these results hold {}."
    assert nights(tmp_path / "out", "night", "outcome", "reason", "limit") == [
        ("2026-06-03", "not analysed", missing.format(1), ""),
        (
            *("2026-06-04", "not detected", ""),
            f"{missing.format(2)} The recorder deleted 4 recordings as noise.",
        ),
    ]


def test_a_quiet_night_has_the_trigger_of_the_cards_other_nights(tmp_path):
    card = song_meter_card(tmp_path / "card", [1, 0], **{"trig min freq": 70_000})
    classify(card, tmp_path / "out")
    assert nights(tmp_path / "out") == ["out of band"] * 2


def test_a_card_with_nothing_but_its_summary_gives_its_zeros(tmp_path):
    classify(song_meter_card(tmp_path / "card", [0, 0]), tmp_path / "out", "--site", "Oak")
    assert (
        nights(tmp_path / "out", "site", "outcome", "limit")
        == [("Oak", "not detected", NEVER_TRIGGERED)] * 2
    )
