from datetime import datetime, timedelta

import pytest

from edge_classify.config.zones import parse_zone, zone_name
from edge_classify.errors import UserError


@pytest.mark.parametrize(
    ("text", "hours_in_july"),
    [
        ("UTC", 0),
        ("z", 0),
        ("UTC+1", 1),
        (" gmt -5 ", -5),
        ("+01:00", 1),
        ("+0545", 5.75),
        ("UTC-0:30", -0.5),
        ("UTC\N{MINUS SIGN}3:30", -3.5),
        ("Europe/London", 1),
        ("america/new york", -4),
    ],
)
def test_spellings(text, hours_in_july):
    zone = parse_zone(text)
    assert zone.utcoffset(datetime(2026, 7, 1)) == timedelta(hours=hours_in_july)
    assert parse_zone(zone_name(zone)) == zone


@pytest.mark.parametrize("text", ["", "BST", "EST", "UTC+15", "+1:75", "UTC+5.5", "Europe"])
def test_what_is_ambiguous_or_no_zone_is_refused(text):
    with pytest.raises(UserError, match="is not a time zone"):
        parse_zone(text)
