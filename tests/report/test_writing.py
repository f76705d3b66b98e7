import re
import shutil
from datetime import datetime, timedelta

import pytest

from edge_classify.store import verdicts
from edge_classify.store.survey_settings import survey_details
from edge_classify.survey.thresholds import accept
from tests.support.batch import run
from tests.support.reports import assert_fit_for_a_client, assert_in_order, report, words
from tests.support.surveys import DUSK, analyse, call, export, exported, file_of, record

NIGHT = timedelta(days=1)


def test_it_states_what_was_found_and_then_what_went_wrong(store):
    mice = record(store, [call("small_mammal", at) for at in (0.1, 0.3, 0.5)], sample_rate=176_000)
    record(store, [], DUSK + 3 * NIGHT, zone="UTC", damaged=True, reason="Cut short.", file="a.wav")
    record(store, [], DUSK + 4 * NIGHT, status="unreadable", reason="It is empty.", file="b.wav")
    record(store, [call("insect")], datetime(1970, 1, 1, 0, 5), battery_v=3.4, triggered=True)
    verdicts.relabel(store, mice[0], name="Black rat", reviewer="The surveyor")
    verdicts.reject(store, mice[1])
    assert_in_order(
        text := words(report(store)),
        "Black rat Rattus rattus Found, and verified by a person, at 1 site: hedge.",
        "Unattended recorders were left at 1 site, on the nights of 3 to 6 September 2024.",
        "Sound was sampled at 176 to 250 kHz. In 1 recording at 1 site, only sounds that set off",
        "The recorders made 4 recordings, and listened for 3 s over 2 site-nights. "
        "Of those recordings, 1 could not be analysed.",
        "Its model first analysed 3 recordings, and kept events that scored at least 0.5 for bats",
        "2 events were checked by The surveyor and a person who gave no name: "
        "1 verified and 1 rejected.",
        "hedge 3 to 7 September 2024 listened on 2 of 5 nights 1 of 2 nights 1 verified event",
        "hedge Undated recordings No result no date 1 event none verified",
        "never been tested on",
        "its listening is understated",
        "was not set: it made 1 recording dated 1 January 1970.",
        "gave no usable recordings on 2 nights (4 to 5 September 2024).",
        "Recordings on UTC at an unknown place: 1.",
        "Recordings made at under 192 kHz: 1.",
        "fell to 3.4 V",
        "1 file damaged, and analysed in part (a.wav). Reason: Cut short. "
        "1 file not analysed (b.wav). Reason: It is empty.",
        "No result on 1 night (7 September 2024). The recordings could not be read",
        "Undated recordings 1 s of listening Insects: 1 event. They belong to no night.",
        "Small mammals 1 0 1 1 0",
    )
    assert_fit_for_a_client(text)


def test_a_target_is_not_called_absent_while_an_event_could_be_it(store):
    verdicts.relabel(
        store, *record(store, [call("small_mammal")], site="trap 10"), name="Black rat"
    )
    record(store, [call("small_mammal")], site="trap 9")
    record(store, [call("small_mammal")], datetime(1970, 1, 1, 22), site="trap 8")
    for site in ("trap 8", "trap 9"):
        record(store, [], DUSK + NIGHT, site=site)
    record(store, site="trap 7", status="unreadable")
    run("report", "--out", store.folder, "--target", "Hazel dormouse")
    assert_in_order(
        words(report(store)),
        "Looked for, and not found, at 1 site: trap 10. "
        "Not yet decided at 2 sites: trap 8, trap 9. "
        "No result at 1 site: trap 7.",
        "1 night and the undated recordings of 1 site are still to check. "
        "2 decisions would settle them.",
        "trap 9 3 to 4 September 2024 listened on 2 of 2 nights "
        "Not yet decided none on 1 night 1 night to check",
    )


def test_a_listed_species_is_headed_in_its_own_letter_case(store):
    record(store, [])
    targets = "hazel DORMOUSE", "apodemus Sylvaticus", "Snow VOLE of ours"
    run("report", "--out", store.folder, *(f"--target={each}" for each in targets))
    headings = re.findall(r"<h3>([^<]+?) ?<", report(store))
    assert {"Hazel dormouse", "Apodemus sylvaticus", "Snow VOLE of ours"} <= set(headings)


def test_a_target_that_may_be_mistyped_is_pointed_out(store):
    record(store)
    targets = "Hazel doormouse", "Hazle dormouse", "Hazel dormouse", "shrews", "Chionomys nivalis"
    said = run("report", "--out", store.folder, "--target", *targets)
    assert "'Hazel doormouse' is not a known animal" in said
    assert "'Hazle dormouse' is not a listed species" in said
    assert said.count("its spelling") == 2


def test_details_are_kept_until_others_are_given(store):
    record(store)
    options = "--title", "Hedges", "--client", "The estate", "--target", "Black rat", "Wood mouse"
    run("report", "--out", store.folder, *options)
    run("report", "--out", store.folder, "--client", "", "--author", "The surveyor")
    text = words(report(store))
    assert_in_order(text, "Hedges Author The surveyor Date", "Black rat", "(target)", "(target)")
    run("report", "--out", store.folder, "--target", "")
    assert "(target)" not in words(report(store))


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--site", "hegde"], 1, "no site 'hegde'"),
        (["--first-night", "2024-09-05", "--last-night", "2024-09-01"], 1, "is after the last"),
        (["--target", "Wood mouse?"], 1, "cannot be a target"),
        (["survey"], 2, "Put text of several words in quotes"),
    ],
)
def test_a_mistake_in_the_options_keeps_no_details(store, options, status, message):
    record(store)
    result = run("report", "--out", store.folder, "--title", "Hedge", *options, expect=status)
    assert message in result and not survey_details(store).title


def test_a_model_that_does_not_know_bats_gives_them_no_zero(store):
    [event] = record(store, [call()])
    verdicts.confirm(store, event)
    analyse(store, file_of(store, event), [], model="mice", labels=["small_mammal"], site="hedge")
    record(store, site="pond", model="mice", labels=["small_mammal"])
    assert_in_order(
        words(report(store)),
        "Visit Bats hedge 3 September 2024 listened on 1 of 1 night 1 of 1 night 1 verified event",
        "pond 3 September 2024 listened on 1 of 1 night No result not searched for",
        "No result for bats on 1 night (3 September 2024). The model does not look for",
    )


def test_it_is_one_file_in_which_names_stay_text(store):
    hostile = '<script>alert("{{7*7}}")</script>'
    [event] = record(store, [call()], site=hostile, file=hostile, model=hostile, recorder=hostile)
    verdicts.relabel(store, event, name=hostile)
    details = [f"--{option}={hostile}" for option in ("title", "client", "author", "target")]
    run("report", "--out", store.folder, *details)
    html = report(store)
    assert "<script" not in html and hostile in words(html)
    assert {url[:22] for url in re.findall(r'(?:href|src)="([^"#]+)', html)} == {
        "data:image/png;base64,"
    }


def test_examples_are_events_that_count_with_verified_small_mammals_first(store, tmp_path):
    def mouse(score):
        return record(store, [call("small_mammal", score=score)], clips=True)

    def examples():
        return words(report(store)).split("Examples")[1:]

    record(store, [call(score=0.97)], clips=True)
    verdicts.reject(store, *mouse(0.99))
    mouse(0.98), mouse(0.7)
    verdicts.confirm(store, *mouse(0.61))
    record(store, [call("insect", score=0.5)], site="pond")
    shutil.rmtree(tmp_path / "card")
    hedge, pond = examples()
    assert re.findall(r"Score (\S+)", hedge) == ["0.61", "0.97"]
    assert "Neither its clip nor its recording" in pond
    accept(store, "small_mammal", 0.9)
    assert re.findall(r"Score (\S+)", examples()[0]) == ["0.61", "0.98", "0.97"]


def test_an_empty_store_has_a_report(store):
    assert "There are no recordings" in words(report(store))


def test_a_find_that_a_second_opinion_overruled_is_stated(store):
    [event] = record(store, [call("small_mammal")])
    run("report", "--target", "Hazel dormouse", "--out", store.folder)
    verdicts.relabel(store, event, name="Hazel dormouse", reviewer="The surveyor")
    assert "Disputed" not in words(report(store))
    verdicts.relabel(store, event, name="Wood mouse", reviewer="A second opinion")
    text = words(report(store))
    assert_in_order(text, "Looked for, and not found, at 1 site: hedge. Disputed, at hedge:")
    assert_in_order(text, "Wood mouse Apodemus", "Disputed, at hedge (1 of 1 verified event):")
    assert text.count("Disputed") == 2


def test_a_dispute_is_stated_under_both_names_and_in_the_records(store):
    rat, agreed, vole = record(store, [call("small_mammal", at) for at in (0.1, 0.4, 0.7)])
    verdicts.reject(store, rat, reviewer="First")
    verdicts.relabel(store, vole, name="Bank vole", reviewer="First")
    verdicts.confirm(store, agreed, reviewer="First")
    verdicts.relabel(store, rat, agreed, name="Brown rat", reviewer="Second")
    verdicts.reject(store, vole, reviewer="Second")
    assert_in_order(
        words(report(store)),
        "Brown rat Rattus norvegicus Found, and verified by a person, at 1 site: hedge. "
        "Disputed, at hedge (1 of 2 verified events): one person rejected",
        "Disputed, at hedge: one person identified this animal",
    )
    assert re.search(r"Bank vole \w+ glareolus Disputed, at hedge:", words(report(store)))
    assert "People disagree on 2 events" in run("report", "--out", store.folder)
    [row] = exported(store.folder, "--format", "records")
    assert "2 events verified. Another person disputed 1 of 2." in row["Occurrence comment"]
    assert "Events (1) were verified against" in export(store.folder, "--format", "records").stderr
    remarks = [
        x["identificationRemarks"] for x in exported(store.folder, "--format", "darwin-core")
    ]
    assert ["disputed" in each for each in remarks] == [True, False]


@pytest.mark.parametrize(("checked", "is_enough"), [(1, False), (34, False), (35, True)])
def test_no_threshold_is_said_to_reach_a_precision_on_too_few_checks(store, checked, is_enough):
    events = [call("small_mammal", 0.02 * n, 0.005) for n in range(checked)]
    verdicts.confirm(store, *record(store, events))
    text = words(report(store))
    assert ("A threshold of 0.9 reaches 90%" in text) == is_enough
    assert ("The checks so far are not enough" in text) != is_enough


def test_checks_that_rule_a_precision_out_say_so(store):
    verdicts.reject(store, *record(store, [call("small_mammal")]))
    assert "No threshold reaches 90%" in words(report(store))


def test_a_corrected_clock_is_stated(store, tmp_path):
    record(store, [], datetime(1970, 1, 1, 0, 5))
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("site,folder,clock_offset_s\nhedge,card,1725402300\n")
    run("deployments", sheet, "--out", store.folder)
    said = "A clock was wrong at hedge, and the surveyor corrected the times of 1 recording."
    assert said in words(report(store))


def test_a_model_of_other_sounds_is_reported_by_its_own_labels(store):
    record(store, [call("dog bark")], labels=("dog bark", "finch"), sample_rate=44_100)
    text = words(report(store))
    assert_in_order(text.lower(), "summary dog bark not yet decided", "finch not found", "methods")
    assert "small mammal" not in text.lower() and "miss mice" not in text
    said = export(store.folder, "--format", "nightly").stderr
    assert "by label: dog bark 1. They count as neither found nor not found (NA" in said
    assert "finds only" not in said


def test_another_sound_that_only_a_person_named_keeps_no_night_waiting(store):
    [event] = record(store, [call("small_mammal")])
    verdicts.relabel(store, event, name="dog bark")
    assert "waits for them: dog bark." in export(store.folder, "--format", "nightly").stderr


def test_an_excluded_night_is_not_said_to_have_no_recordings(store):
    events = [record(store, [call()], DUSK + n * NIGHT)[0] for n in (0, 1, 3)]
    run("exclude", file_of(store, events[1]).parent, "--out", store.folder)
    rows = exported(store.folder, "--format", "nightly", "--label", "bat")
    assert [row["reason"] for row in rows[1:3]] == [
        "A person excluded the recordings of this night.",
        "There are no recordings of this night.",
    ]
