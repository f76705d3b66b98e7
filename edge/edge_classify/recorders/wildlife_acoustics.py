"""Song Meter and Echo Meter: the `wamd` chunk, the WAC header, and a card's Summary.txt."""

import re
import struct
from datetime import datetime, timedelta
from typing import NamedTuple

from edge_classify.audio.limits import MAX_CHUNKS
from edge_classify.recorders import facts
from edge_classify.recorders.clock import parse_timestamp
from edge_classify.recorders.facts import Facts

MAKE = "Wildlife Acoustics"

_MODEL, _SERIAL, _FIRMWARE, _START_TIME, _FIRST_FIX = 0x01, 0x02, 0x03, 0x05, 0x06
_TIME_EXPANSION, _LAST_FIX, _INSIDE_C, _OUTSIDE_C = 0x0F, 0x14, 0x15, 0x16
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_HEADING_OR_HOUR = re.compile(
    r"^ *(?:(?P<heading>DATE *, *TIME.{0,1000})"
    r"|(?P<hour>\d{4}-\w{3}-\d\d *, *\d\d).{0,1000}(?:\s{1,20}(?P=hour).{0,1000}){0,999})",
    re.IGNORECASE | re.MULTILINE,
)
_NEAREST_MINUTES = sorted(range(-10, 11), key=abs)


def read_wamd(chunk: bytes) -> Facts:
    records: dict[int, bytes] = {}
    offset = 0
    for _ in range(MAX_CHUNKS):
        if offset + 6 > len(chunk):
            break
        record_id, size = struct.unpack_from("<HI", chunk, offset)
        records.setdefault(record_id, chunk[offset + 6 : offset + 6 + size])
        offset += 6 + size

    def text(record_id: int) -> str:
        return facts.decode(records.get(record_id, b"")).strip("\0")

    model = facts.label(text(_MODEL))
    # The Android app drops the longitude's sign here, and no position is better than a wrong one.
    fix = "" if "Android" in (model or "") else text(_FIRST_FIX) or text(_LAST_FIX)
    outside_c = facts.temperature_c(text(_OUTSIDE_C))
    return Facts(
        start_time=parse_timestamp(text(_START_TIME)),
        recorder=facts.label(text(_SERIAL)),
        make=MAKE if model else None,
        model=model,
        firmware=facts.label(text(_FIRMWARE)),
        position=facts.position(fix),
        temperature_c=facts.temperature_c(text(_INSIDE_C)) if outside_c is None else outside_c,
        time_expansion=int.from_bytes(records.get(_TIME_EXPANSION, b"")[:2], "little") or None,
    )


class WacHeader(NamedTuple):
    channels: int
    triggered: bool
    rate: int
    frames: int


def read_wac_header(head: bytes) -> WacHeader | None:
    if len(head) < 20 or not head.startswith(b"WAac"):
        return None
    channels, flags, rate, frames = struct.unpack_from("<5xB4xHII", head)
    return WacHeader(channels, bool(flags & 0x10), rate, frames)


class Summary:
    """A recorder's log, a row a minute. It is indexed by hour, and a row parsed when asked for."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._hours: dict[str, tuple[list[str], tuple[int, int]]] = {}
        columns: list[str] = []
        for match in _HEADING_OR_HOUR.finditer(text):
            if match["heading"]:
                columns = _cells(match["heading"])
            else:
                self._hours.setdefault(_compact(match["hour"]), (columns, match.span()))

    def at(self, time: datetime) -> Facts:
        """The log keeps the recorder's own clock, as its file names do."""
        for minutes in _NEAREST_MINUTES:
            near = time + timedelta(minutes=minutes)
            hour = f"{near.year}-{_MONTHS[near.month - 1]}-{near.day:02},{near.hour:02}"
            columns, (start, stop) = self._hours.get(hour, ([], (0, 0)))
            rows = _compact(self._text[start:stop])
            if (row := rows.find(f"{hour}:{near.minute:02}")) >= 0:
                return _read_row(columns, _cells(rows[row:].partition("\n")[0]))
        return Facts()


def _compact(text: str) -> str:
    return text.lower().replace(" ", "").replace("\r", "")


def _cells(line: str) -> list[str]:
    return _compact(line).split(",")


def _read_row(columns: list[str], cells: list[str]) -> Facts:
    def cell(*prefixes: str) -> str | None:
        named = zip(columns, cells, strict=False)
        return next((value for name, value in named if name.startswith(prefixes)), None)

    # The hemisphere columns are unnamed on some models, but always follow their numbers.
    latitude = columns.index("lat") if "lat" in columns else len(cells)
    return Facts(
        position=facts.position(",".join(cells[latitude : latitude + 4])),
        temperature_c=facts.temperature_c(cell("temp")),
        battery_v=facts.battery_v(cell("power", "batt")),
    )
