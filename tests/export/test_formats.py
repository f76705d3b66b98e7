import guano
import pytest

from edge_classify.cli.output_commands import export_command
from edge_classify.export.formats import FORMATS
from edge_classify.store import verdicts
from tests.support.surveys import call, export, exported, record

TEXT_FORMATS = ["csv", "raven", "audacity", "kaleidoscope", "nightly", "history", "darwin-core"]
HOSTILE = "=<b>&</text>"


@pytest.mark.parametrize(
    ("options", "scores"),
    [
        (["--label", "bat"], [0.6]),
        (["--label", "glis glis", "--label", "insect"], [0.95, 0.8]),
        (["--label", "small_mammal"], [0.8]),
        (["--label", "dormouse"], [0.8]),
        (["--label", "Glis"], [0.8]),
        (["--site", "POND"], [0.8]),
        (["--night", "2024-09-03"], [0.6, 0.95]),
        (["--first-night", "2024/9/4"], [0.8]),
        (["--min-score", "0.8", "--max-score", "0.9"], [0.8]),
        (["--verdict", "verified"], [0.8]),
        (["--verdict", "unverified"], [0.95]),
    ],
)
def test_filters(survey, options, scores):
    assert [float(row["score"]) for row in exported(survey, *options)] == scores


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--label", "batt"], "'bat'"),
        (["--label", "Rattus"], "no label 'Rattus'"),
        (["--site", "' OR 1=1 --"], "'hedge', 'pond'"),
        (["--file", "nothing"], "recordings.csv"),
        (["--first-night", "2024-09-04", "--last-night", "2024-09-03"], "Swap"),
        (["--format", "clips"], "--to"),
        (["--name", "vole"], "Write it like this"),
        (["--to", "no/such/folder.csv"], "no/such/folder.csv"),
        (["--to", "no/such/nights.XLSX"], "would not open"),
        (["--format", "workbook"], "--to survey.xlsx"),
        (["--format", "workbook", "--to", "survey.csv"], "--to survey.xlsx"),
        (["--to", "."], "Name the file"),
        (["--format", "clips", "--to", __file__], "a new folder"),
    ],
)
def test_a_mistake_is_explained_and_not_taken_for_an_empty_result(survey, options, said):
    assert said in export(survey, *options, expect=1).stderr


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_an_empty_store_exports(store, name):
    assert len(export(store.folder, "--format", name).stdout.splitlines()) <= 1


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"deployments", "workbook"}))
def test_a_group_includes_its_species_in_every_format(store, tmp_path, name):
    mouse, _ = record(store, [call("small_mammal", 0.1), call("bat")])
    verdicts.reject(store, mouse, reviewer="First")  # So that there is a disagreement to export.
    verdicts.relabel(store, mouse, name="Glis glis", reviewer="Second")

    def written(label):
        to = tmp_path / f"{label}{FORMATS[name].suffix}"
        export(store.folder, "--format", name, "--label", label, "--to", to)
        files = [to] if to.is_file() else sorted(x for x in to.rglob("*") if x.is_file())
        return [file.read_bytes().replace(label.encode(), b"Glis glis") for file in files]

    group, species = written("rodent"), written("Glis glis")
    assert group == species and b"Glis glis" in b"".join(group)


def test_the_command_offers_every_format():
    [option] = (each for each in export_command.params if "--format" in each.opts)
    assert sorted(option.type.choices) == sorted(FORMATS)
    assert all(f"\n{name} " in export_command.help.replace("\n    ", "\n") for name in FORMATS)


def test_out_given_for_to_is_explained(tmp_path):
    assert "give --to" in export(tmp_path / "nights.csv", expect=2).stderr


def test_an_export_says_what_it_did_and_when_it_is_empty(survey, tmp_path):
    table = tmp_path / "events.csv"
    assert export(survey, "--to", table).stderr == f"Wrote {table}\n"
    again = export(survey, "--to", table, "--label", "insect", "--site", "pond").stderr
    assert again.startswith("No events match") and again.endswith(f"Replaced {table}\n")


def test_notes_and_reviewers_reach_the_exports_as_text_and_unsure_claims_nothing(store, tmp_path):
    sure, unsure = record(store, [call(offset_s=0.1), call(offset_s=0.5)])
    verdicts.relabel(store, sure, name="Myotis myotis", reviewer=HOSTILE)
    verdicts.write_note(store, sure, HOSTILE)
    verdicts.mark_unsure(store, unsure, reviewer="Second")
    for options, reviewer, note in [
        (["csv"], "reviewer", "note"),
        (["calls"], "reviewer", "note"),
        (["raven"], "Reviewer", "Note"),
        (["kaleidoscope"], "REVIEWER", "NOTE"),
        (["darwin-core", "--exact-positions"], "identifiedBy", "occurrenceRemarks"),
    ]:
        delimiter = "\t" if options == ["raven"] else ","
        row = exported(store.folder, "--format", *options, delimiter=delimiter)[0]
        assert row[reviewer] == row[note] == f"'{HOSTILE}"

    hidden, doubtful = exported(store.folder, "--format", "darwin-core")
    assert hidden["occurrenceRemarks"] == doubtful["identifiedBy"] == ""
    assert doubtful["identificationVerificationStatus"] == "Unconfirmed"
    assert exported(store.folder, "--format", "kaleidoscope")[1]["MANUAL ID"] == ""
    counts = {"verified": 1, "rejected": 0, "unverified": 1, "unsure": 1, "unjudged": 0}
    assert {v: len(exported(store.folder, "--verdict", v)) for v in counts} == counts

    export(store.folder, "--format", "clips", "--to", tmp_path / "clips")
    named, doubted = (guano.GuanoFile(str(path)) for path in sorted(tmp_path.glob("clips/*/*.wav")))
    assert named["Note"] == named["Edge Classify|Reviewer"] == HOSTILE
    assert "Species Manual ID" not in doubted


@pytest.mark.parametrize("name", sorted(set(TEXT_FORMATS) - {"audacity", "darwin-core"}))
def test_names_are_not_formulas(store, name):
    verdicts.relabel(store, *record(store, [call()], site="=1+1"), name="@SUM(A1)")
    rows = exported(store.folder, "--format", name, delimiter="\t" if name == "raven" else ",")
    cells = {cell for row in rows for cell in row.values()}
    assert {"'=1+1", "'@SUM(A1)"} <= cells and not cells & {"=1+1", "@SUM(A1)"}
