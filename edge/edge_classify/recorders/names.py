"""What a file's name says: often the only record of its time."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from edge_classify.recorders.clock import clock_time, parse_timestamp
from edge_classify.recorders.facts import Facts, position

_DATE_AND_TIME = re.compile(
    r"(?<!\d)(?P<y>(?:19|20)\d\d)[-_.]?(?P<mo>\d\d)[-_.]?(?P<d>\d\d)(?:(?P<iso>T)|[-_$ ]{0,3})"
    r"(?P<h>\d\d)[-_.:]?(?P<mi>\d\d)[-_.:]?(?P<s>\d\d)(?!\d)"
    r"(?:_(?P<fraction>\d{6}|\d{3})(?=T?(?:_SYNC)?$))?"
    r"(?P<zone>Z(?![A-Za-z])|(?(iso)[-+]|\+)(?:0\d|1[0-4])(?:00|30|45)(?!\d))?"
)
_TIME_ONLY = re.compile(r"(\d\d)(\d\d)(\d\d)(?:_(\d{3}))?T?", re.IGNORECASE)
_DAILY_FOLDER = re.compile(r"(\d{4})(\d\d)(\d\d)")
# From 2012 on. All-digit names are left alone, as they may be Batlogger serial numbers.
_UNIX_HEX = re.compile(r"(?=\d*[A-F])[5-7][0-9A-F]{7}|0000(?=\d*[A-F])[0-9A-F]{4}", re.IGNORECASE)
_TRIGGERED = re.compile(r"(?<!\d)\d{6}(?:_\d{3})?T(?![A-Z0-9])", re.IGNORECASE)
_AUDIOMOTH_ID = re.compile(r"(?:^|_)([0-9A-F]{16})$")
_SONG_METER_SERIAL = re.compile(r"(?:SM[3UAM]|S4[AUZ]|2M[AUM])\d{5}(?!\d)")
# WURB writes the position, and TE for time-expanded followed by the true rate in kHz.
_POSITION = re.compile(r"_([NS])(\d+\.\d+)([EW])(\d+\.\d+)")
_EXPANDED = re.compile(r"(?<![A-Za-z0-9])TE(\d{3})(?![A-Za-z0-9])")


@dataclass(frozen=True, slots=True)
class Name:
    """`prefix` comes before the time. It is the user's text, so seldom a recorder's id."""

    facts: Facts
    prefix: str


def read_name(path: Path, from_audiomoth: bool = False) -> Name:
    stem = path.stem
    time, prefix = _time_and_prefix(stem, path.parent.name, from_audiomoth)
    device, serial = _AUDIOMOTH_ID.search(prefix), _SONG_METER_SERIAL.match(prefix)
    expanded, where = _EXPANDED.search(stem), _POSITION.search(stem)
    facts = Facts(
        start_time=time,
        recorder=device[1] if device else serial[0] if serial else None,
        position=position(where.expand(r"\2\1 \4\3")) if where else None,
        triggered=True if _TRIGGERED.search(stem) else None,
        true_rate=int(expanded[1]) * 1000 if expanded else None,
    )
    return Name(facts, prefix)


def is_daily_folder(name: str) -> bool:
    return _DAILY_FOLDER.fullmatch(name) is not None


def _time_and_prefix(stem: str, folder: str, from_audiomoth: bool) -> tuple[datetime | None, str]:
    for match in _DATE_AND_TIME.finditer(stem):
        parts = match.group("y", "mo", "d", "h", "mi", "s")
        if time := clock_time(*parts, fraction=match["fraction"]):
            zoned = parse_timestamp(time.isoformat() + (match["zone"] or ""))
            return zoned, stem[: match.start()].rstrip("_- ")
    day, hour = _DAILY_FOLDER.fullmatch(folder), _TIME_ONLY.fullmatch(stem)
    if day and hour:
        return clock_time(*day.groups(), *hour.groups()[:3], fraction=hour[4]), ""
    if _UNIX_HEX.fullmatch(stem) or (from_audiomoth and re.fullmatch(r"[05-7]\d{7}", stem)):
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=int(stem, 16)), ""
    return None, ""
