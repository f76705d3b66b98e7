"""Time zones as people write them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from edge_classify.errors import UserError

_OFFSET = re.compile(r"(?:utc|gmt)?\s*([+-])\s*([0-9]{1,2})(?::?([0-5][0-9]))?")
_MAX_OFFSET = timedelta(hours=14)


@cache
def parse_zone(text: str) -> tzinfo:
    """A place (Europe/London), which follows summer time, or a fixed offset (UTC+1, +01:00)."""
    typed = text.strip().lower().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    if typed in ("utc", "gmt", "z"):
        return UTC
    if match := _OFFSET.fullmatch(typed):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        if offset <= _MAX_OFFSET:
            return timezone(-offset if match[1] == "-" else offset)
    # Abbreviations are left out: EST and CET each mean different things to different people.
    places = {name.lower(): name for name in available_timezones() if "/" in name}
    typed = typed.replace(" ", "_")
    if typed in places:
        return ZoneInfo(places[typed])
    close = [key for key in sorted(places) if key.endswith(f"/{typed}")]
    close = close or get_close_matches(typed[:50], places, n=1, cutoff=0.8)
    hint = f" Did you mean {places[close[0]]}?" if close else ""
    raise UserError(
        f"'{text[:50]}' is not a time zone.{hint} "
        "Give a place such as Pacific/Auckland, or an offset such as UTC+1 or -03:30."
    )


def zone_name(zone: tzinfo) -> str:
    """The spelling that `parse_zone` reads back as the same zone."""
    return str(zone)
