"""What a zero needs under the default settings, and for which names."""

from datetime import date, datetime, timedelta

import numpy as np
import pytest

from edge_classify.store import verdicts
from edge_classify.store.database import open_store
from edge_classify.store.survey_settings import save_least_effort_s
from edge_classify.survey.thresholds import accept
from tests.support.batch import run
from tests.support.surveys import DUSK, analyse, call, export, exported, name_events, record
from tests.support.user import copy_of
from tests.support.wavs import audiomoth_comment, audiomoth_wav, hiss, save, wav

NIGHT, HOUR = timedelta(days=1), timedelta(hours=1)
RATE = 250_000
MOUSE = call("small_mammal")


def outcomes(out, label, *options):
    rows = exported(out, "--format", "nightly", *options)
    return [row["outcome"] for row in rows if row["label"] == label]


def test_a_recorder_that_could_not_hear_gives_its_cause_and_no_zero(tmp_path):
    frames, name = 6 * RATE, "20260601_230000.WAV"
    click = np.zeros(frames, np.int16)
    click[1000] = 300
    audible = np.fft.irfft(np.fft.rfft(hiss(RATE, level=600))[:24_000], RATE).astype(np.int16)
    low_pass = audiomoth_comment(datetime(2026, 6, 1, 23), device="filter")
    low_pass += " Low-pass filter with frequency of 20.0kHz applied."
    files = {
        f"click/{name}": wav(click),
        f"dead/{name}": wav(np.random.default_rng(0).integers(0, 2, frames).astype(np.int16)),
        f"filter/{name}": audiomoth_wav(hiss(RATE), comment=low_pass, device=""),
        f"flat/{name}": wav(np.zeros(RATE, np.int16)),
        "test/20260601_230000.WAV": wav(hiss(RATE, 1)),
        f"upsampled/{name}": wav(audible),
        f"working/{name}": wav(hiss(frames, 2)),
    }
    for file, content in files.items():
        save(tmp_path / "cards" / file, content)
    said = run(tmp_path / "cards", "--out", tmp_path / "out", "--timezone", "UTC")
    assert "4 from a microphone that was silent or heard no ultrasound" in said
    assert outcomes(tmp_path / "out", "small_mammal", "--min-effort", 0.1) == [
        *("silent microphone", "silent microphone", "no ultrasound", "silent microphone"),
        *("too little effort", "no ultrasound", "not detected"),
    ]


@pytest.mark.parametrize(
    ("files", "seconds", "apart", "triggered", "by_default", "at_30_minutes"),
    [
        (1, 299, HOUR, False, False, False),
        (1, 300, HOUR, False, True, False),
        (2, 900, HOUR, False, True, True),
        (2, 5, HOUR, False, False, False),
        (1, 3, HOUR, True, False, False),
        (2, 1, HOUR / 6, True, True, False),
        (3, 1, HOUR, True, True, True),
    ],
)
def test_the_least_effort(store, files, seconds, apart, triggered, by_default, at_30_minutes):
    save_least_effort_s(store, None)
    for number in range(files):
        start = DUSK + number * apart
        length = {"duration_s": seconds, "stored_duration_s": seconds}
        record(store, [], start, triggered=triggered, device="Song Meter", **length)
    outcome = {True: ["not detected"], False: ["too little effort"]}
    assert outcomes(store.folder, "bat") == outcome[by_default]
    assert outcomes(store.folder, "bat", "--min-effort", 30) == outcome[at_30_minutes]
    run("thresholds", "--min-effort", 30, "--out", store.folder)
    assert outcomes(store.folder, "bat") == outcome[at_30_minutes]


@pytest.mark.parametrize(("minutes", "seconds"), [(30, 300), (0, 1)])
def test_a_merge_never_lowers_the_least_effort(store, tmp_path, minutes, seconds):
    save_least_effort_s(store, 60 * minutes)
    record(store, [], duration_s=seconds)
    with open_store(tmp_path / "merged", create=True) as by_default:
        record(by_default, [], DUSK + timedelta(days=1), duration_s=seconds)
    said = run("merge", store.folder, "--out", tmp_path / "merged")
    assert outcomes(tmp_path / "merged", "bat") == ["too little effort"] * 2
    assert "A night with less is now 'too little effort'" in said


def test_the_untouched_defaults_of_an_older_copy_take_no_zeros_away(tmp_path):
    with open_store(tmp_path / "results", create=True) as store:
        record(store, [], DUSK - timedelta(hours=8))
    older = copy_of(store.folder, "older")
    run("thresholds", "--min-effort", 0.01, "--daytime", "--out", store.folder)
    for source, into in (older, store.folder), (store.folder, older):
        assert "stricter" not in run("merge", source, "--out", into)
        assert outcomes(into, "bat") == ["not detected"]


def test_a_verified_event_always_counts(store):
    verdicts.confirm(store, *record(store, [MOUSE]))
    store.db.execute("UPDATE analyses SET deaf_s = analysed_s, deafness = 'no ultrasound'")
    assert outcomes(store.folder, "small_mammal", "--min-effort", 600) == ["detected"]
    assert outcomes(store.folder, "bat") == ["no ultrasound"]


@pytest.mark.parametrize(
    ("judge", "outcome"),
    [
        (lambda store, event: None, "to check"),
        (verdicts.confirm, "to check"),
        (verdicts.mark_unsure, "to check"),
        (verdicts.reject, "not detected"),
        ("Harvest mouse", "not detected"),
        ("Snow vole", "not detected"),
        ("Sorex sp.", "not detected"),
        ("Myotis daubentonii", "not detected"),
        ("Apodemus sp.", "to check"),
        ("mouse", "to check"),
        ("squeak", "to check"),
        ("Apodemus sylvaticus", "detected"),
    ],
)
def test_a_species_has_a_zero_once_its_group_is_named_or_rejected(store, judge, outcome):
    verdicts.relabel(store, *record(store, [MOUSE]), name="Wood mouse")
    record(store, [call("bat")], DUSK + NIGHT)
    [event] = record(store, [MOUSE], DUSK + 2 * NIGHT)
    if isinstance(judge, str):
        verdicts.relabel(store, event, name=judge)
    else:
        judge(store, event)
    assert outcomes(store.folder, "Wood mouse") == ["detected", "not detected", outcome]


@pytest.mark.parametrize(
    ("label", "name", "outcome"),
    [
        ("shrew", "Common shrew", "detected"),
        ("Vole sp.", "Chionomys nivalis", "detected"),
        ("small_mammal", "Shrew sp.", "detected"),
        ("mouse", "Hazel dormouse", "not detected"),
        ("Wood mouse", "shrew", "not detected"),
        ("Pygmy shrew", "Shrew sp.", "to check"),
        ("small shrew", "Pygmy shrew", "to check"),
        ("Snow vole", "Chionomys nivalis", "to check"),
        ("Chionomys nivalis", "Snow vole", "to check"),
        ("Chionomys nivalis", "Microtus nivalis", "to check"),
        ("Myotis dasycneme", "Pond bat", "to check"),
        ("Myotis daubentonii", "Daubenton's bat", "detected"),
        ("Myotis", "daubentons", "detected"),
        ("pipistrelle", "PIPPYG", "detected"),
        ("Common pipistrelle", "Myotis", "not detected"),
        ("Common pipistrelle", "bats", "to check"),
        ("rodents", "Snow vole", "detected"),
        ("Wood mouse", "rodent", "to check"),
        ("Wood mouse", "mice", "to check"),
        ("Snow vole", "Field vole", "not detected"),
        ("Snow vole", "Sorex alpinus", "not detected"),
        ("Harvest mouse", "Sorex minutus", "not detected"),
    ],
)
def test_an_animal_has_no_zero_where_it_was_found_under_another_name(store, label, name, outcome):
    verdicts.relabel(store, *record(store, [MOUSE]), name=label)
    verdicts.relabel(store, *record(store, [MOUSE], DUSK + NIGHT), name=name)
    assert outcomes(store.folder, label) == ["detected", outcome]


def test_a_model_that_was_taught_one_animal_under_two_names_gives_neither_a_zero(store):
    names = "Snow vole", "Chionomys nivalis"
    events = [record(store, [MOUSE], DUSK + n * NIGHT) for n in range(2)]
    for ids, name in zip(events, names, strict=True):
        name_events(store, ids, name, dict.fromkeys(names, "small_mammal"))
    for name in names:
        accept(store, name, 0)
    assert outcomes(store.folder, "Snow vole") == ["detected", "to check"]
    assert outcomes(store.folder, "Chionomys nivalis") == ["to check", "detected"]


def test_a_species_that_a_model_names_is_in_the_group_that_it_gives(store):
    kiore, _ = record(store, [call("small_mammal"), call("small_mammal", offset_s=0.7)])
    name_events(store, [kiore], "kiore", {"kiore": "small_mammal"})
    rows = exported(store.folder, "--format", "nightly")
    counts = {row["label"]: row["events"] for row in rows}
    assert counts == {"bat": "0", "insect": "0", "kiore": "1", "small_mammal": "2"}
    assert [row["group"] for row in exported(store.folder)] == ["small_mammal"] * 2


def test_a_stray_date_is_one_more_column(store):
    for start in (datetime(2017, 1, 1, 23), DUSK, DUSK + 2 * NIGHT):
        record(store, [], start)
    nights = ["2017-01-01", "2024-09-03", "2024-09-04", "2024-09-05"]
    assert list(exported(store.folder, "--format", "history")[0])[2:] == nights
    rows = exported(store.folder, "--format", "nightly", "--label", "bat")
    assert [row["night"] for row in rows] == nights
    assert "1, from 2017-01-01" in export(store.folder, "--format", "history").stderr


@pytest.mark.parametrize(
    ("night", "zone", "hours"), [(date(2025, 10, 25), "UTC+1", 25), (date(2025, 3, 29), "UTC", 23)]
)
def test_the_night_on_which_the_clocks_change_has_its_true_length(store, night, zone, hours):
    half_past_eleven = call(offset_s=(hours - 0.5) * 3600)
    half_past_noon = call(offset_s=(hours + 0.5) * 3600)
    noon = datetime(night.year, night.month, night.day, 12)
    path = save(store.folder.parent / "long.wav", audiomoth_wav(hiss(RATE), start=noon, zone=zone))
    events = [half_past_eleven, half_past_noon]
    analyse(store, path, events, timezone="Europe/London", duration_s=30 * 3600)
    rows = exported(store.folder, "--format", "nightly", "--label", "bat")
    assert [(row["events"], float(row["searched_s"]) / 3600) for row in rows] == [
        ("1", hours),
        ("1", 30 - hours),
    ]
