from datetime import UTC, datetime, timedelta

import pytest

from edge_classify.station.coverage import Boot, Gap, Station, save_gap
from edge_classify.store import verdicts
from edge_classify.store.records import GapCause
from edge_classify.store.survey_settings import save_daytime
from edge_classify.survey.thresholds import accept
from tests.support.batch import make_card, run
from tests.support.surveys import DUSK, analyse, call, export, exported, file_of, record
from tests.support.wavs import save

NIGHT = timedelta(days=1)


def nightly(store, label, *options, columns=("outcome", "events")):
    rows = exported(store.folder, "--format", "nightly", *options)
    return [tuple(row[name] for name in columns) for row in rows if row["label"] == label]


def history(store, *options):
    rows = exported(store.folder, "--format", "history", *options)
    return {(row.pop("site"), row.pop("label")): list(row.values()) for row in rows}


def test_a_zero_is_given_only_where_audio_was_searched_for_the_label(store):
    record(store, [call(offset_s=0.1), call(offset_s=0.5)])
    record(store, [], DUSK + NIGHT)
    record(store, [], DUSK + 3 * NIGHT, status="unreadable")
    record(store, [], DUSK + 4 * NIGHT, model="frogs", labels=["frog"])
    assert nightly(store, "bat", columns=("night", "outcome", "events", "searched_s")) == [
        ("2024-09-03", "detected", "2", "1.0"),
        ("2024-09-04", "not detected", "0", "1.0"),
        ("2024-09-05", "not surveyed", "NA", "0.0"),
        ("2024-09-06", "not analysed", "NA", "0.0"),
        ("2024-09-07", "not in the model", "NA", "0.0"),
    ]
    assert history(store)["hedge", "bat"] == ["1", "0", "NA", "NA", "NA"]
    assert history(store)["hedge", "frog"] == ["NA", "NA", "NA", "NA", "0"]


def test_sites_share_the_historys_columns(store):
    record(store, [call()], site="hedge")
    record(store, [], DUSK + NIGHT, site="pond")
    assert history(store, "--label", "BAT") == {
        ("hedge", "bat"): ["1", "NA"],
        ("pond", "bat"): ["NA", "0"],
    }


def test_the_nightly_table_has_no_rows_between_visits_unless_they_are_asked_for(store):
    for nights in (0, 2, 30):
        record(store, [], DUSK + nights * NIGHT)
    nights = [night for (night,) in nightly(store, "bat", columns=["night"])]
    assert nights == ["2024-09-03", "2024-09-04", "2024-09-05", "2024-10-03"]
    assert len(nightly(store, "bat", "--first-night", nights[0], "--last-night", nights[-1])) == 31


def test_every_site_and_night_asked_for_is_in_the_table(store):
    record(store, [call()], site="hedge")
    record(store, [], DUSK + NIGHT, site="pond")
    period = ("--first-night", "2024-09-04", "--last-night", "2024-09-05")
    assert history(store, "--label", "bat", *period) == {
        ("hedge", "bat"): ["NA", "NA"],
        ("pond", "bat"): ["0", "NA"],
    }
    assert nightly(store, "bat", "--night", "2025-01-01") == [("not surveyed", "NA")] * 2
    slip = ("--format", "history", "--first-night", "0024-09-04", "--last-night", "2024-09-05")
    assert "Check the dates" in export(store.folder, *slip, expect=1).stderr


@pytest.mark.parametrize("name", ["nightly", "history"])
def test_leaving_out_the_best_scores_makes_no_zeros(store, name):
    record(store, [call(score=0.99)])
    refusal = export(store.folder, "--format", name, "--max-score", 0.6, expect=1)
    assert refusal.stdout == "" and "--max-score" in refusal.stderr


@pytest.mark.parametrize("name", ["nightly", "history"])
def test_doubts_about_nights_and_zeros_are_told_with_the_table(store, name):
    record(store, zone="UTC", site="somewhere")
    record(store, site="narrow", sample_rate=96_000)
    record(store, zone="UTC", site="sound", timezone="Europe/Lisbon")
    record(store, zone="UTC", site="sound", position=(38.7, -9.1))
    said = export(store.folder, "--format", name).stderr
    assert "on UTC at an unknown place: 1." in said and "under 192 kHz: 1." in said
    assert export(store.folder, "--format", name, "--site", "sound").stderr == ""
    assert export(store.folder, "--format", name, "--night", "2025-01-01").stderr == ""


def test_rejected_events_do_not_count_and_relabelled_ones_count_under_their_new_name(store):
    rejected, relabelled = record(store, [call(offset_s=0.1), call(offset_s=0.5)])
    record(store, [], DUSK + NIGHT)
    verdicts.reject(store, rejected)
    verdicts.relabel(store, relabelled, name="Rattus rattus")
    assert nightly(store, "bat", columns=("events", "rejected")) == [("0", "1"), ("0", "0")]
    assert nightly(store, "Rattus rattus") == [("detected", "1"), ("not detected", "0")]


@pytest.mark.parametrize(
    ("name", "outcome", "events", "mark"),
    [("Myotis sp.", "detected", "1", "1"), ("squeak", "to check", "0", "NA")],
)
def test_naming_the_only_bat_does_not_make_it_a_night_without_bats(
    store, name, outcome, events, mark
):
    verdicts.relabel(store, *record(store, [call()]), name=name)
    assert nightly(store, "bat") == [(outcome, events)]
    assert history(store)["hedge", "bat"] == [mark]


@pytest.mark.parametrize("name", ["Wood mouse", "Snow vole"])
def test_a_mouse_that_the_model_took_for_a_bat_makes_no_night_without_mammals(store, name):
    verdicts.relabel(store, *record(store, [call("bat")]), name=name)
    assert nightly(store, "small_mammal") == [("detected", "1")]
    assert history(store, "--label", "small_mammal") == {("hedge", "small_mammal"): ["1"]}
    assert history(store)["hedge", "bat"] == history(store)["hedge", "insect"] == ["0"]


def test_an_unchecked_species_is_neither_a_verified_find_nor_a_zero_for_its_group(store):
    record(store, [call("Aposyl")], labels=["Aposyl", "small_mammal"])
    assert history(store)["hedge", "small_mammal"] == ["NA"]
    accept(store, "Wood mouse", 0.5)
    assert history(store)["hedge", "small_mammal"] == ["1"]
    assert history(store, "--verdict", "verified")["hedge", "small_mammal"] == ["NA"]


def test_a_night_that_nobody_has_checked_is_no_verified_zero(store):
    verdicts.confirm(store, *record(store, [call()]))
    record(store, [call()], DUSK + NIGHT)
    verdicts.reject(store, *record(store, [call()], DUSK + 2 * NIGHT))
    assert history(store, "--verdict", "verified")["hedge", "bat"] == ["1", "NA", "0"]


def test_a_new_model_that_misses_a_verified_animal_makes_no_zero(store):
    [event] = record(store, [call()])
    path = file_of(store, event)
    verdicts.confirm(store, event)
    analyse(store, path, [], model="deaf", site="hedge")
    assert nightly(store, "bat") == [("detected", "1")]
    assert history(store)["hedge", "bat"] == ["1"]
    verdicts.reject(
        store, *analyse(store, path, [call(offset_s=0.41)], model="third", site="hedge")
    )
    assert nightly(store, "bat") == [("not detected", "0")]


def test_a_recording_across_noon_gives_each_night_its_share(store):
    save_daytime(store, True)
    record(store, [call(offset_s=2.5)], datetime(2024, 9, 4, 11, 59, 59), seconds=3)
    assert nightly(store, "bat", columns=("night", "events", "searched_s")) == [
        ("2024-09-03", "0", "1.0"),
        ("2024-09-04", "1", "2.0"),
    ]


def test_a_doubtful_clock_is_in_no_night_and_says_so(store):
    record(store, [])
    record(store, [call()], datetime(1970, 1, 1, 0, 5))
    assert nightly(store, "bat", columns=("night", "events")) == [("2024-09-03", "0"), ("", "1")]
    assert history(store)["hedge", "bat"] == ["0"]
    assert "doubtful clock (1)" in export(store.folder, "--format", "history").stderr


def test_a_stations_outage_is_shown_and_is_no_effort(store):
    boot = Boot("boot", datetime(2024, 9, 4, 22, tzinfo=UTC).timestamp(), clock_trusted=True)
    save_gap(store, Station("pi", "hedge", "UTC"), boot, Gap(0, 600, GapCause.UNPLUGGED))
    record(store, [])
    assert nightly(store, "bat", columns=("events", "gap_s")) == [("0", "0"), ("NA", "600.0")]


def test_a_verified_record_outlasts_any_number_of_models_and_counts_once(store):
    [event] = record(store, [call()], clips=True)
    path = file_of(store, event)
    verdicts.confirm(store, event)
    [before] = exported(store.folder)
    analyse(store, path, [call(offset_s=0.41)], model="second", site="hedge")
    assert [row["model"] for row in exported(store.folder)] == ["second"]
    analyse(store, path, [], model="mice", labels=["small_mammal"], site="hedge")
    record(store, [], DUSK + NIGHT, model="mice", labels=["small_mammal"])
    assert exported(store.folder) == [before]
    assert nightly(store, "bat") == [("detected", "1"), ("not in the model", "NA")]
    for name in ("kaleidoscope", "darwin-core", "raven"):
        [_, row] = export(store.folder, "--format", name).stdout.splitlines()
        assert before["event_id"] in row


def test_only_a_file_that_was_heard_whole_and_held_nothing_is_quiet(store):
    [mouse] = record(store, [call("small_mammal")], file="mouse")
    verdicts.confirm(store, mouse)
    record(store, [call()], file="bat")
    verdicts.reject(store, *record(store, [call("small_mammal")], file="rejected"))
    record(store, file="quiet")
    record(store, file="unreadable", status="unreadable")
    record(store, file="damaged", damaged=True)
    options = "--format", "recordings", "--label", "small_mammal"
    rows = {row["file"]: row for row in exported(store.folder, *options)}
    assert {file: (row["contents"], row["events"]) for file, row in rows.items()} == {
        "mouse": ("events", "1"),
        "bat": ("other events", "0"),
        "rejected": ("all rejected", "0"),
        "quiet": ("quiet", "0"),
        "unreadable": ("not fully searched", ""),
        "damaged": ("not fully searched", "0"),
    }
    assert int(rows["mouse"]["size_bytes"]) == file_of(store, mouse).stat().st_size
    assert "quiet: 1 of 6 files, 0.5 MB" in export(store.folder, *options).stderr


def test_a_file_is_not_quiet_for_a_threshold_that_was_raised(store):
    record(store, [call(score=0.6)])
    run("thresholds", "bat=0.8", "--out", store.folder)
    [row] = exported(store.folder, "--format", "recordings")
    assert (row["contents"], row["events"]) == ("below threshold", "0")


def test_a_duplicate_is_listed_with_its_size(tmp_path):
    card = make_card(tmp_path / "card", files=1)
    [original] = card.glob("*.WAV")
    save(card / "copy" / original.name, original.read_bytes())
    run(card, "--out", tmp_path / "out", "--jobs", 1)
    rows = exported(tmp_path / "out", "--format", "recordings")
    assert [row["contents"] for row in rows] == ["events", "duplicate"]
    assert {int(row["size_bytes"]) for row in rows} == {original.stat().st_size}
