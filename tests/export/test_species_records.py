from datetime import timedelta

import pytest

from edge_classify.store import verdicts
from tests.support.batch import run
from tests.support.surveys import DUSK, call, export, exported, record
from tests.support.wavs import save

PLACE = {"site": "Hazel Copse", "latitude": 50.9371, "longitude": -3.1634}
DORMOUSE = "Muscardinus avellanarius"


def records(store, *options):
    return exported(store.folder, "--format", "records", *options)


def name(store, species, hours=0, reviewer="Hill, Ann", **place):
    [event] = record(store, [call("small_mammal")], DUSK + timedelta(hours=hours), **place or PLACE)
    verdicts.relabel(store, event, name=species, reviewer=reviewer)
    return event


def test_a_row_stands_for_one_verified_species_at_one_site_on_one_night(store):
    name(store, "Hazel dormouse", hours=4)
    name(store, "Musave", hours=3, reviewer="Dale, Bo")
    name(store, "Hazel dormouse", hours=24)
    name(store, "Apodemus sp.")
    name(store, "small_mammal")
    _, rejected = record(store, [call("Glis glis", 0.1), call("Glis glis")], **PLACE)
    verdicts.reject(store, rejected)
    columns = "Species or taxon name", "Night", "Date", "Time", "Verified events", "Identified By"
    assert [[row[column] for column in columns] for row in records(store)] == [
        ["Apodemus", "2024-09-03", "2024-09-03", "22:30", "1", "Hill, Ann"],
        [DORMOUSE, "2024-09-03", "2024-09-04", "01:30", "2", "Dale, Bo; Hill, Ann"],
        [DORMOUSE, "2024-09-04", "2024-09-04", "22:30", "1", "Hill, Ann"],
    ]
    said = export(store.folder, "--format", "records").stderr
    assert "(1) are left out, as they were verified only as a broad group" in said
    assert "Unverified ones are left out" in said
    assert len(records(store, "--label", "dormouse")) == 2
    assert records(store, "--verdict", "unverified") == []


def test_a_record_keeps_its_id_when_more_of_its_night_is_verified(store):
    name(store, "Hazel dormouse", hours=2)
    [before] = records(store)
    name(store, "Hazel dormouse")
    name(store, "Hazel dormouse", hours=24)
    same, other = (row["External record ID"] for row in records(store))
    assert before["External record ID"] == same != other


def test_a_site_is_hidden_unless_exact_positions_are_asked_for(store):
    verdicts.write_note(store, name(store, "Hazel dormouse"), "By the Copse gate")
    [blurred], [exact] = records(store), records(store, "--exact-positions")
    assert not any("Copse" in cell or "50.93" in cell for cell in blurred.values())
    assert (blurred["Spatial reference"], blurred["Uncertainty (m)"]) == ("50.9N, 3.2W", "7999")
    assert "--exact-positions" in export(store.folder, "--format", "records").stderr
    assert (exact["Spatial reference"], exact["Longitude"]) == ("50.9371N, 3.1634W", "-3.1634")
    assert (exact["Spatial reference system"], exact["Location name"]) == ("4326", "Hazel Copse")
    assert exact["Occurrence comment"].endswith("By the Copse gate")


@pytest.mark.parametrize(
    ("given", "system", "hectad", "uncertainty_m"),
    [("SU123456", "OSGB", "SU14", "171"), ("J3374", "OSIE", "J37", "808")],
)
def test_a_grid_reference_is_sent_on_as_one(store, tmp_path, given, system, hectad, uncertainty_m):
    name(store, "Hazel dormouse")
    sheet = save(tmp_path / "sheet.csv", f"site,grid reference\nWood,{given}")
    run("deployments", sheet, "--out", store.folder)
    [blurred], [exact] = records(store), records(store, "--exact-positions")
    assert (exact["Spatial reference"], exact["Uncertainty (m)"]) == (given, uncertainty_m)
    assert (blurred["Spatial reference"], blurred["Spatial reference system"]) == (hectad, system)
    assert blurred["Latitude"] != exact["Latitude"]
    # Two ways of blurring one site would narrow it down, so Darwin Core gives the same square.
    [occurrence] = exported(store.folder, "--format", "darwin-core")
    assert occurrence["gridReference"] == hectad
    assert occurrence["decimalLatitude"] == blurred["Latitude"]


def test_an_identifier_is_asked_for_and_never_replaces_a_reviewer(store):
    name(store, "Hazel dormouse", reviewer="")
    name(store, "Wood mouse")
    assert "Records (1) have no identifier" in export(store.folder, "--format", "records").stderr
    rows = records(store, "--identified-by", "=Dale", "--taxon-id", "wood mouse=KEY1")
    assert [(row["Identified By"], row["Taxon Version Key"]) for row in rows] == [
        ("Hill, Ann", "KEY1"),
        ("'=Dale", ""),
    ]
