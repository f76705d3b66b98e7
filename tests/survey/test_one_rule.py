"""The model proposes, and a person decides: outcomes, acceptance, targets and what still waits."""

from datetime import timedelta

import pytest

from edge_classify.detect.naming import Naming
from edge_classify.errors import UserError
from edge_classify.names import verdict_kind
from edge_classify.store import verdicts
from edge_classify.store.database import open_store
from edge_classify.store.records import FileStatus
from edge_classify.store.selection import Selection
from edge_classify.store.survey_settings import (
    ACCEPTED_BY_DEFAULT,
    SurveyDetails,
    accepted_scores,
    is_daytime_survey,
    save_daytime,
    save_least_effort_s,
    stored_least_effort_s,
    survey_details,
)
from edge_classify.survey.checking import Workload, events_to_check, waiting_nights
from edge_classify.survey.details import change_details
from edge_classify.survey.outcomes import Survey
from edge_classify.survey.thresholds import accept, acceptances, evidence_for
from tests.support.batch import run
from tests.support.surveys import (
    DUSK,
    SET_ASIDE,
    analyse,
    call,
    export,
    exported,
    file_of,
    name_events,
    record,
)


def night(store, number, *scores, label="small_mammal", **how):
    events = [call(label, 0.05 * n, 0.02, score) for n, score in enumerate(scores)]
    return record(store, events, DUSK + timedelta(days=number), **how)


def marks(store, label):
    [row] = exported(store.folder, "--format", "history", "--label", label)
    return list(row.values())[2:]


def thresholds(store, *options, expect=0):
    return run("thresholds", *options, "--out", store.folder, expect=expect)


def test_only_a_person_gives_a_small_mammal_a_one_or_clears_its_night(store):
    night(store, 0, 0.99)
    verdicts.confirm(store, night(store, 1, 0.6, 0.9)[0])
    verdicts.reject(store, night(store, 2, 0.6, 0.9)[1])
    verdicts.reject(store, *night(store, 3, 0.6, 0.9))
    verdicts.mark_unsure(store, *night(store, 4, 0.9))
    verdicts.relabel(store, *night(store, 5, 0.9), name="bird song")
    night(store, 6, 0.5, label="bat")
    rows = exported(store.folder, "--format", "nightly", "--label", "small_mammal")
    assert [(row["outcome"], row["events"], row["to_check"]) for row in rows] == [
        ("to check", "1", "1"),
        ("detected", "2", "1"),
        ("to check", "1", "1"),
        ("not detected", "0", "0"),
        ("to check", "1", "1"),
        ("not detected", "0", "0"),
        ("not detected", "0", "0"),
    ]
    assert marks(store, "small_mammal") == ["NA", "1", "NA", "0", "NA", "0", "0"]
    assert marks(store, "bat") == ["0"] * 6 + ["1"]


def test_a_models_word_counts_from_the_accepted_score_unless_a_person_doubts_it(store):
    night(store, 0, 0.8)
    night(store, 1, 0.79)
    verdicts.mark_unsure(store, *night(store, 2, 0.99))
    night(store, 3, 0.6, label="bat")
    said = thresholds(store, "--accept", "Small mammal=0,8", "--accept", "bat=never")
    assert "small_mammal, from 0.8." in said and "  bat, " not in said
    assert marks(store, "small_mammal") == ["1", "NA", "NA", "0"]
    assert marks(store, "bat") == ["0", "0", "0", "NA"]
    thresholds(store, "--reset", "--min-effort", 0)
    assert marks(store, "small_mammal") == ["NA", "NA", "NA", "0"]
    assert marks(store, "bat") == ["0", "0", "0", "1"]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("small_mammal", "is not a label and a score"),
        ("small_mammal=90", "is not a label and a score"),
        ("small_mammal=nan", "is not a label and a score"),
        ("Hazel dormouse=0.9", "No model here gives"),
    ],
)
def test_an_acceptance_that_makes_no_sense_changes_nothing(store, typed, message):
    night(store, 0, 0.9)
    assert message in thresholds(store, "--accept", "bat=0.9", "--accept", typed, expect=1)
    assert accepted_scores(store) == ACCEPTED_BY_DEFAULT


@pytest.mark.parametrize("group_score", [None, 0])
def test_a_learned_model_gives_neither_a_zero_nor_a_one_until_it_is_accepted(store, group_score):
    for number, word in enumerate(["Wood mouse", "Harvest mouse", SET_ASIDE]):
        name_events(store, night(store, number, 0.9), word)
    accept(store, "small_mammal", group_score)
    assert marks(store, "Wood mouse") == marks(store, "Harvest mouse") == ["NA"] * 3
    assert marks(store, "small_mammal") == ["NA" if group_score is None else "1"] * 2 + ["NA"]

    thresholds(store, "--accept", "Apodemus sylvaticus=0.9")
    assert marks(store, "Wood mouse") == ["1", "NA", "NA"]
    assert marks(store, "Harvest mouse") == ["0", "NA", "NA"]
    thresholds(store, "--accept", "set aside=0")
    assert marks(store, "Wood mouse") == ["1", "NA", "0"]
    assert marks(store, "small_mammal")[::2] == ["1", "0"]


def test_an_unaccepted_name_from_another_group_takes_nothing_from_either(store):
    name_events(store, night(store, 0, 0.9, label="bat"), "Wood mouse")
    assert marks(store, "bat") == ["1"]
    assert marks(store, "small_mammal") == marks(store, "Wood mouse") == ["NA"]


def test_a_species_is_accepted_by_the_score_of_its_name(store):
    doubted, sure, checked = night(store, 0, 0.99), night(store, 1, 0.6), night(store, 2, 0.6)
    name_events(store, doubted, Naming("Wood mouse", score=0.5))
    name_events(store, sure + checked, Naming("Wood mouse", score=0.95))
    verdicts.relabel(store, *checked, name="Harvest mouse")
    accept(store, "Wood mouse", 0.9)
    assert marks(store, "Wood mouse") == ["NA", "1", "0"]
    assert evidence_for(store, "Wood mouse", 0.9)[0][1:4] == (2, 1, 0)


def test_an_acceptance_comes_with_what_verdicts_say_of_that_score(store):
    events = night(store, 0, *[0.95] * 6, *[0.6] * 4)
    assert evidence_for(store, "small_mammal", 0.9) == []
    verdicts.confirm(store, *events[:3])
    verdicts.reject(store, events[3], *events[6:])
    said = thresholds(store, "--accept", "small_mammal=0.9")
    assert "Of 6 such events, 4 had been checked, and 3 of those proved right" in said
    assert "bat, at any score. Nobody has checked any of these events." in said
    by_label = {each.label: each for each in acceptances(store)}
    [evidence] = by_label["small_mammal"].evidence
    # Wilson's interval for 3 of 4.
    assert evidence[-3:] == pytest.approx((0.75, 0.3006, 0.9544), abs=1e-4)
    assert by_label["bat"].by_default and not by_label["small_mammal"].by_default
    assert evidence_for(store, "small_mammal", 0.5)[0][1:4] == (10, 8, 3)


def test_setting_aside_is_right_where_a_person_later_rejects_the_event(store):
    events = night(store, 0, *[0.9] * 5)
    verdicts.reject(store, events[0])
    name_events(store, events, SET_ASIDE)
    verdicts.reject(store, events[1])
    verdicts.confirm(store, *events[2:4])
    assert evidence_for(store, "set aside", 0)[0][:4] == ("learned", 5, 3, 1)


def test_a_target_that_was_never_found_is_stated_as_looked_for(store):
    night(store, 0)
    verdicts.relabel(store, *night(store, 1, 0.9), name="Brown rat")
    verdicts.confirm(store, *night(store, 2, 0.9))
    change_details(store, targets=["Hazel dormouse", " muscardinus avellanarius", "", "Barn owl"])
    assert survey_details(store).targets == ("Hazel dormouse", "Barn owl")
    assert marks(store, "Muscardinus avellanarius") == ["0", "0", "NA"]
    rows = exported(store.folder, "--format", "nightly")
    assert {row["outcome"] for row in rows if row["label"] == "Barn owl"} == {"not in the model"}
    with pytest.raises(UserError, match="cannot be a target"):
        change_details(store, title="Lost", targets=["dormouse?"])
    assert survey_details(store).title == ""


def test_what_was_decided_for_a_survey_merges_alike_in_both_directions(store, tmp_path):
    night(store, 0, 0.9)
    run("merge", store.folder, "--out", tmp_path / "other")
    night(store, 1, 0.9)  # The other folder's choice of daytime was not made for this night.
    change_details(store, title="Hedges", client="First")
    accept(store, "small_mammal", 0.7)
    with open_store(tmp_path / "other") as other:
        change_details(other, client="Second", author="Ours", targets=["Brown rat"])
        accept(other, "small_mammal", 0.95)
        accept(other, "bat", None)
        save_daytime(other, True)
    accept(store, "insect", 0.8)
    for number, sources in enumerate([(store.folder, other.folder), (other.folder, store.folder)]):
        said = run("merge", *sources, "--out", tmp_path / f"merged {number}")
        assert "small_mammal, from 0.95." in said
        with open_store(tmp_path / f"merged {number}") as merged:
            assert survey_details(merged) == SurveyDetails(
                "Hedges", "Second", "Ours", ("Brown rat",)
            )
            scores = {label: each.score for label, each in accepted_scores(merged).items()}
            assert scores == {"small_mammal": 0.95, "insect": 0.8}
            assert not is_daytime_survey(merged), "a zero by day is none in a survey by night"


@pytest.mark.parametrize("table", ["nightly", "history"])
def test_a_table_says_how_many_nights_wait_and_what_would_settle_them(store, table):
    first, second = night(store, 0, 0.6, 0.9, 0.7), night(store, 0, 0.8, site="pond")
    said = export(store.folder, "--format", table).stderr
    assert "2 nights are still to check. Between 2 and 4 decisions would settle them." in said
    verdicts.confirm(store, first[0])
    said = export(store.folder, "--format", table).stderr
    assert "1 night is still to check. 1 decision would settle it." in said
    verdicts.reject(store, *second)
    assert "to check" not in export(store.folder, "--format", table).stderr


def test_a_waiting_night_lists_just_the_events_that_could_settle_it(store):
    change_details(store, targets=["Wood mouse", "Harvest mouse"])
    weak, strong, aside, unsure, vague, other, rejected = night(
        store, 0, 0.6, 0.7, 0.99, 0.8, 0.9, 0.9, 0.9
    )
    verdicts.relabel(store, night(store, 0, 0.9, 0.9, label="bat")[0], name="Noctule")
    night(store, 1, 0.9, label="bat")
    name_events(store, [aside], SET_ASIDE, {"Wood mouse": "small_mammal"})
    verdicts.mark_unsure(store, unsure)
    verdicts.confirm(store, vague)
    verdicts.relabel(store, other, name="Brown rat")
    verdicts.reject(store, rejected)

    survey = Survey(store, Selection())
    [waiting] = waiting_nights(survey)
    assert set(waiting.labels) == {"Wood mouse", "Harvest mouse"}
    assert events_to_check(store, survey, waiting) == [strong, weak, aside]
    assert events_to_check(store, survey, waiting, judged=True) == [vague, unsure]
    assert Workload.of([waiting]) == Workload(1, 2, 5, 2)
    assert [each.labels for each in waiting_nights(survey, ["Noctule"])] == [("Noctule",)]

    verdicts.relabel(store, strong, name="Wood mouse")
    verdicts.relabel(store, weak, name="Harvest mouse")
    assert waiting_nights(Survey(store, Selection())) == []


@pytest.mark.parametrize(
    "typed", ["possible dormouse", "bat and dormouse", "Haselmaus", "dormouse in rain"]
)
def test_a_doubt_or_an_unknown_name_on_a_bat_keeps_a_small_mammal_from_a_zero(store, typed):
    verdicts.relabel(store, *night(store, 0, 0.9, label="bat"), name=typed)
    assert marks(store, "small_mammal") == ["NA"]


def test_an_unsure_event_waits_under_a_higher_threshold_and_a_model_that_misses_it(store):
    [event] = night(store, 0, 0.6)
    verdicts.mark_unsure(store, event)
    thresholds(store, "small_mammal=0.9")
    assert marks(store, "small_mammal") == ["NA"]
    analyse(store, file_of(store, event), [], "second")
    assert marks(store, "small_mammal") == ["NA"]


@pytest.mark.parametrize(("second_name", "events"), [("Wood mouse", 2), ("Hazel dormouse", 1)])
def test_no_verified_animal_is_lost_when_a_new_model_joins_two_events(store, second_name, events):
    first, second = night(store, 0, 0.9, 0.9)
    verdicts.relabel(store, first, name="Hazel dormouse")
    verdicts.relabel(store, second, name=second_name)
    analyse(store, file_of(store, first), [call("small_mammal", 0, 0.07)], "second")
    assert marks(store, "Hazel dormouse") == marks(store, second_name) == ["1"]
    assert len(exported(store.folder)) == events


def test_an_acceptance_says_nothing_of_a_later_model(store):
    named, set_aside = night(store, 0, 0.9), night(store, 1, 0.9)
    for model, expected in ("accepted", ["1", "0"]), ("learned again", ["NA", "NA"]):
        name_events(store, named, "Wood mouse", model=model)
        name_events(store, set_aside, SET_ASIDE, model=model)
        if model == "accepted":
            thresholds(store, "--accept", "Wood mouse=0", "--accept", "set aside=0")
        assert marks(store, "Wood mouse") == expected
    assert [each.label for each in acceptances(store)] == ["bat", "insect"]

    accept(store, "small_mammal", 0.5)
    night(store, 2, 0.9)
    night(store, 3, 0.9, model="second")
    assert marks(store, "small_mammal")[2:] == ["1", "NA"]


@pytest.mark.parametrize(("theirs_s", "kept_s"), [(None, None), (600, 600), (0.05, 0.1)])
def test_the_higher_least_effort_holds_in_both_directions(store, tmp_path, theirs_s, kept_s):
    night(store, 0, 0.9)
    with open_store(tmp_path / "other", create=True) as other:
        night(other, 1, 0.9)
        save_least_effort_s(other, theirs_s)
    for number, sources in enumerate([(store.folder, other.folder), (other.folder, store.folder)]):
        run("merge", *sources, "--out", tmp_path / f"merged {number}")
        with open_store(tmp_path / f"merged {number}") as merged:
            assert stored_least_effort_s(merged) == kept_s


def test_a_zero_states_the_recordings_that_could_not_be_searched(store):
    night(store, 0)
    record(store, start=DUSK + timedelta(minutes=5), status=FileStatus.UNREADABLE)
    [row] = exported(store.folder, "--format", "nightly", "--label", "small_mammal")
    assert row["outcome"] == "not detected"
    assert "1 recording of this night could not be searched." in row["limit"]


@pytest.mark.parametrize(
    ("typed", "target"),
    [("Muscardinus avellanarious", "Hazel dormouse"), ("Rattus squeak", "Black rat")],
)
def test_a_slip_in_a_name_invents_no_species_and_gives_the_true_one_no_zero(store, typed, target):
    change_details(store, targets=[target])
    verdicts.relabel(store, *night(store, 0, 0.9), name=typed)
    assert marks(store, target) == ["NA"]
    [row] = exported(store.folder, "--format", "darwin-core")
    assert row["scientificName"] == typed.split()[0]


@pytest.mark.parametrize(
    "names", [("Hazle dormouse", "Hazel dormouse"), ("Hazel dormouse", "Hazle dormouse")]
)
def test_a_slip_in_an_english_name_or_a_target_gives_no_zero(store, names):
    change_details(store, targets=names[:1])
    verdicts.relabel(store, *night(store, 0, 0.9), name=names[1])
    assert marks(store, names[0]) == ["NA"]


def test_a_learned_name_goes_out_with_its_own_score_and_as_a_doubt(store, tmp_path):
    guessed, verified = night(store, 0, 0.92), night(store, 1, 0.92)
    name_events(store, guessed + verified, Naming("Wood mouse", score=0.4))
    verdicts.confirm(store, *verified)
    assert {row["SCORE"] for row in exported(store.folder, "--format", "kaleidoscope")} == {"0.4"}
    export(store.folder, "--format", "clips", "--to", tmp_path / "clips")
    folders = sorted(clip.parent.name for clip in tmp_path.glob("clips/*/*.wav"))
    assert list(map(verdict_kind, folders)) == ["named", "unsure"]
