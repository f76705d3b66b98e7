import pytest

from edge_classify.report.site_map import without_coordinates
from tests.support.batch import run
from tests.support.reports import report, words
from tests.support.surveys import record
from tests.support.wavs import save


@pytest.mark.parametrize(
    "heading",
    [
        "Easting",
        "NORTHING (m)",
        "GPS",
        "what3words",
        "W3W",
        "Co-ordinates",
        "POINT_X",
        "Y",
        "Lat (DD)",
        "Postcode",
    ],
)
def test_a_column_for_a_position_is_left_out(heading):
    assert without_coordinates([(heading, "1")]) == {}


@pytest.mark.parametrize(
    "text",
    [
        "51.5012, -2.5034",
        "By the gate, ST 123 456",
        "///index.home.raft",
        "351234 172345",
        "51°30'N",
    ],
)
def test_a_position_under_any_heading_is_left_out(text):
    assert without_coordinates([("Notes", text)]) == {}


def test_other_cells_stay():
    cells = {"Checked (Y/N)": "Y", "Long grass": "1.5, 2.5", "Mic position": "N", "Temp": "12°C"}
    cells |= {"Location": "North hedge", "Card": "SD 128", "Serviced": "03.09.2024"}
    assert without_coordinates(cells.items()) == cells


def test_the_report_prints_no_coordinates(store, tmp_path):
    record(store, recorder="A")
    sheet = "site,recorder,Easting,Northing,Habitat\nhedge,A,351234,172345,hazel"
    run("deployments", save(tmp_path / "sheet.csv", sheet), "--out", store.folder)
    text = words(report(store))
    assert "Nights Habitat hedge" in text and "351234" not in text and "172345" not in text
