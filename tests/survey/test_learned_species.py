"""Zeros, precision, exports and imports, once a model has named events or set them aside."""

import csv
from datetime import timedelta

import pytest

from edge_classify.store import verdicts
from edge_classify.store.selection import Selection
from edge_classify.survey.precision import label_precisions
from edge_classify.survey.thresholds import accept
from tests.support.batch import run
from tests.support.reports import report, words
from tests.support.surveys import DUSK, SET_ASIDE, call, export, exported, name_events, record


def mice(store, count=1, night=0):
    events = [call("small_mammal", 0.05 * n, 0.02) for n in range(count)]
    return record(store, events, DUSK + timedelta(days=night))


def test_one_species_gives_another_no_zero_if_it_is_doubted_or_verdicts_are_asked_for(store):
    _, doubted, checked = events = [mice(store, night=night)[0] for night in range(3)]
    name_events(store, events, "Wood mouse")
    verdicts.mark_unsure(store, doubted)
    verdicts.confirm(store, checked)
    accept(store, "Wood mouse", 0.5)

    def history(*options):
        [row] = exported(store.folder, "--format", "history", "--label", "Harvest mouse", *options)
        return list(row.values())[2:]

    assert history() == ["0", "NA", "0"]
    assert history("--verdict", "verified") == ["NA", "NA", "0"]


def test_a_networks_own_species_rules_out_no_other_until_it_is_accepted(store):
    record(store, model="rats", labels=["small_mammal", "Brown rat"])
    record(store, [call("Wood mouse")], model="mice", labels=["small_mammal", "Wood mouse"])
    [row] = exported(store.folder, "--format", "nightly", "--label", "Brown rat")
    assert row["outcome"] == "to check"


@pytest.mark.parametrize(
    "names",
    [
        ("Pipistrellus 45", "Pipistrellus 55"),
        ("Pipistrellus 45", "Common pipistrelle"),
        ("Myotis mystacinus/brandtii", "Whiskered bat"),
        ("Noctule", "Noctule sp."),
        ("Noctule sp.", "Leisler's bat"),
    ],
)
def test_names_that_may_be_one_animal_are_counted_apart_and_give_each_other_no_zero(store, names):
    for night, name in enumerate(names):
        verdicts.relabel(store, *record(store, [call()], DUSK + timedelta(days=night)), name=name)
    rows = exported(store.folder, "--format", "history")
    marks = {row["label"]: list(row.values())[2:] for row in rows}
    assert [marks[name] for name in names] == [["1", "NA"], ["NA", "1"]]


def test_a_plural_is_the_same_label_after_a_hyphen_too(store):
    for name in "Dark bush-cricket", "dark bush-crickets":
        verdicts.relabel(store, *record(store, [call("insect")]), name=name)
    assert {row["final_label"] for row in exported(store.folder)} == {"Dark bush-cricket"}


def test_the_nightly_table_says_how_many_events_were_set_aside(store):
    name_events(store, mice(store, 2), SET_ASIDE)
    rows = {row["label"]: row for row in exported(store.folder, "--format", "nightly")}
    for label, set_aside in ("small_mammal", "2"), ("Wood mouse", "2"), ("bat", "0"):
        assert (rows[label]["events"], rows[label]["set_aside"]) == ("0", set_aside)


def test_a_file_whose_events_were_set_aside_is_not_quiet_and_the_report_counts_them(store):
    name_events(store, mice(store, 2), SET_ASIDE)
    [file] = exported(store.folder, "--format", "recordings")
    assert file["contents"] == "set aside"
    assert "Dismissed by the program Small mammals 0 0 0 0 2 " in words(report(store))


def test_precision_never_rests_on_the_verdicts_that_a_model_learned_from(store):
    events = mice(store, 12)
    verdicts.relabel(store, *events[:4], name="Wood mouse")
    verdicts.reject(store, *events[4:8])
    name_events(store, events[:4] + events[8:], "Wood mouse")
    name_events(store, events[4:8], SET_ASIDE)

    def estimates(*labels):
        found = label_precisions(store, selection=Selection(labels=labels))
        return {(f.model, f.label): (f.curve[0].estimate, f.curve[0].judged) for f in found}

    assert estimates() == {("first", "small_mammal"): (0.5, 8)}
    verdicts.confirm(store, events[8])
    verdicts.relabel(store, events[9], name="Harvest mouse")
    assert estimates("small_mammal") == {("first", "small_mammal"): (0.6, 10)}
    assert estimates("Wood mouse") == {("learned", "Wood mouse"): (0.5, 2)}


def test_a_model_and_a_person_that_spell_a_species_differently_mean_one_animal(store):
    said, named = mice(store, 2)
    verdicts.relabel(store, said, name="Apodemus sylvaticus")
    name_events(store, [named], "Wood mouse")
    assert len(exported(store.folder, "--label", "wood mouse")) == 2
    for options in ([], ["--label", "Wood mouse"]):
        rows = exported(store.folder, "--format", "nightly", *options)
        assert [row["events"] for row in rows].count("2") == (1 if options else 2)


def test_an_export_of_a_group_includes_the_species_that_a_model_put_in_it(store):
    name_events(store, mice(store, 2)[:1], "kiore")
    rows = exported(store.folder, "--label", "small_mammal")
    assert sorted(row["label"] for row in rows) == ["kiore", "small_mammal"]


def test_a_groups_threshold_holds_for_its_species(store):
    name_events(store, mice(store), "kiore")
    run("thresholds", "small_mammal=0.95", "--out", store.folder)
    assert exported(store.folder) == []


def test_an_unverified_occurrence_needs_no_scientific_name(store):
    name_events(store, mice(store), "kiore")
    [row] = exported(store.folder, "--format", "darwin-core")
    assert row["scientificName"] == "Mammalia"
    assert "gave small_mammal a score of 0.9, and named it kiore" in row["identificationRemarks"]


@pytest.mark.parametrize("format", ["csv", "raven", "kaleidoscope"])
@pytest.mark.parametrize(
    ("seen", "since"),
    [("small_mammal", "Wood mouse"), ("Wood mouse", "kiore"), ("Wood mouse", "small_mammal")],
)
def test_a_row_speaks_of_the_name_that_it_was_exported_with(store, tmp_path, format, seen, since):
    name_events(store, events := mice(store, 2), seen)
    lines = export(store.folder, "--format", format).stdout.splitlines()
    header, edited, untouched = csv.reader(lines, delimiter="\t" if format == "raven" else ",")
    edited[[each.lower() for each in header].index("verdict")] = "confirmed"
    with (tmp_path / "edited.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, edited, untouched])
    name_events(store, events, since, model="learned again")
    assert "1 taken, 0 not taken" in run("import", tmp_path / "edited.csv", "--out", store.folder)
    rows = exported(store.folder)
    assert [(row["verdict"], row["final_label"]) for row in rows] == [
        ("relabelled", seen),
        ("", since),
    ]
