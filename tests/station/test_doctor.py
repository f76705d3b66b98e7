import pytest

from edge_classify.config.settings import Settings
from edge_classify.station.doctor import judge_settings

LINK = {"webhook": {"url": "https://example.org/hook"}}
ALERTS = {"rules": [{"label": "small_mammal"}], **LINK}


@pytest.mark.parametrize(
    ("settings", "warnings"),
    [
        ({}, ["place", "alerts"]),
        ({"timezone": "UTC+12", "alerts": LINK}, ["alerts"]),
        ({"latitude": -36, "longitude": 175, "alerts": ALERTS}, []),
    ],
)
def test_a_missing_place_or_rule_is_pointed_out(settings, warnings):
    assert [finding.check for finding in judge_settings(Settings(**settings))] == warnings
