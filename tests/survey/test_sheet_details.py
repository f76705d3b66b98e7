"""A sheet's other columns are kept with its rows, and the stored sheet can be written out again."""

import pytest

from edge_classify.store.database import open_store
from edge_classify.store.deployments import planned_deployments
from edge_classify.survey.sheet import read_sheet
from tests.support.batch import run
from tests.support.surveys import export, record
from tests.support.user import copy_of, merge
from tests.support.wavs import save

SHEET = """\
Site;Folder;Start;End;Lat;Lon;Grid ref;Timezone;Clock offset;Habitat;Mic height (m);Slope
=Top wood;0;2024-09-03;2024-09-05;;;SU 123 456;Europe/London;;=hazel, "old";1,5;-2
Hedge;1;2024-09-03 15:00:30;;51,25;-2,75;;UTC+1;-3600,5;;0,25;+3
"""


def details(out):
    with open_store(out) as store:
        return {row.site: dict(row.details) for row in planned_deployments(store)}


def apply(out, text):
    return run("deployments", save(out.with_name("sheet.csv"), text), "--out", out)


def results(tmp_path):
    with open_store(tmp_path / "results", create=True) as store:
        record(store)
        record(store)
    return store.folder


def test_other_columns_are_kept_under_their_own_headings(tmp_path):
    out = results(tmp_path)
    assert "describe the sites: Habitat, Mic height (m), Slope" in apply(out, SHEET)
    assert details(out) == {
        "=Top wood": {"Habitat": '=hazel, "old"', "Mic height (m)": "1.5", "Slope": "-2"},
        "Hedge": {"Mic height (m)": "0.25", "Slope": "+3"},
    }


def test_a_corrected_habitat_moves_nothing_and_wins_a_merge_in_either_direction(tmp_path):
    old = results(tmp_path)
    apply(old, SHEET)
    new = copy_of(old, "new")
    assert "got a new site" not in apply(new, SHEET.replace('=hazel, "old"', "oak"))
    for source, into in (old, copy_of(new, "a")), (new, copy_of(old, "b")):
        assert details(merge(source, into))["=Top wood"]["Habitat"] == "oak"


def test_the_stored_sheet_is_written_as_text_and_reads_back_the_same(tmp_path):
    out, written = results(tmp_path), tmp_path / "written.csv"
    apply(out, SHEET)
    export(out, "--format", "deployments", "--to", written)
    assert "\n'=Top wood," in written.read_text() and ",51.25,-2.75," in written.read_text()
    given, again = (
        {(row, row.grid_reference, row.details) for row in read_sheet(path).rows}
        for path in (tmp_path / "sheet.csv", written)
    )
    assert again == given and len(given) == 2


def merged_sheet(one, other):
    """Merge both ways, and again. Return the rows on which all agree, and what was said."""
    first, second = copy_of(one, "first"), copy_of(other, "second")
    said = run("merge", other, "--out", first)
    sheets = [
        export(merge(source, into), "--format", "deployments").stdout
        for source, into in [(one, second), (other, first), (first, other), (second, one)]
    ]
    assert all(sorted(each.splitlines()) == sorted(sheets[0].splitlines()) for each in sheets)
    with open_store(first) as store:
        rows = planned_deployments(store)
    return {(row.site, row.clock_offset_s, dict(row.details)["habitat"]) for row in rows}, said


HEADINGS = "site,folder,start,end,clock_offset_s,habitat\n"
POND = "Pond,0,2024-09-03,2024-09-05,,reeds"


@pytest.mark.parametrize(
    ("earlier", "later", "kept"),
    [
        ((",,", ",60,"), ("reeds", "sedge"), ("Pond", 60, "sedge")),
        (("reeds", "sedge"), (",,", ",60,"), ("Pond", 60, "sedge")),
        ((",,", ",60,"), (",,", ",90,"), ("Pond", 90, "reeds")),
        (("Pond", "Mere"), ("reeds", "sedge"), ("Mere", None, "sedge")),
    ],
)
def test_a_row_that_both_copies_edited_stays_one_row(tmp_path, earlier, later, kept):
    one = results(tmp_path)
    apply(one, HEADINGS + POND)
    other = copy_of(one, "other")
    apply(one, HEADINGS + POND.replace(*earlier))
    apply(other, HEADINGS + POND.replace(*later))
    rows, said = merged_sheet(one, other)
    assert rows == {kept}
    assert "The two sheets differed" in said


def test_an_older_copy_brings_back_no_row_and_no_habitat(tmp_path):
    one = results(tmp_path)
    apply(one, HEADINGS + POND)
    older = copy_of(one, "older")
    apply(one, HEADINGS + POND.replace("reeds", "sedge"))
    apply(one, HEADINGS + POND.replace(",,reeds", ",60,sedge"))
    rows, said = merged_sheet(one, older)
    assert rows == {("Pond", 60, "sedge")} and "differed" not in said


@pytest.mark.parametrize(
    "row", ["Pond,0,2024-09-05,2024-09-09,,sedge", "Pond,1,2024-09-03,2024-09-05,,sedge"]
)
def test_another_visit_or_recorder_from_another_folder_is_another_row(tmp_path, row):
    one = results(tmp_path)
    other = copy_of(one, "other")
    apply(one, HEADINGS + POND)
    apply(other, HEADINGS + row)
    rows, said = merged_sheet(one, other)
    assert len(rows) == 2 and "differed" not in said
