"""Pettersson's header inside the audio, Batlogger's XML, and the `bext` chunk that Avisoft uses."""

import re

from edge_classify.recorders import facts
from edge_classify.recorders.clock import clock_time, parse_timestamp
from edge_classify.recorders.facts import Facts

# Counted from the start of the audio, which is byte 44 of the file as the recorder writes it.
PETTERSSON_HEADER_BYTES = 0x400 - 44
_PETTERSSON_TIME = slice(0xE0 - 44, 0xF0 - 44)
_PETTERSSON_MODEL = slice(0xF0 - 44, 0x110 - 44)


def read_pettersson(audio_head: bytes) -> Facts | None:
    """None unless the audio begins with a D500X or D1000X header."""
    model = re.match(rb"(D500X|D1000X)[\s\0]*(V[\d.]+)?", audio_head[_PETTERSSON_MODEL])
    if not model:
        return None
    stamp = re.match(rb"(\d\d)(\d\d)(\d\d) ?(\d\d):?(\d\d):?(\d\d)", audio_head[_PETTERSSON_TIME])
    parts = [int(part) for part in stamp.groups()] if stamp else []
    serial = re.search(rb"S/N: ?(\w+)", audio_head)
    return Facts(
        start_time=clock_time(2000 + parts[0], *parts[1:]) if parts else None,
        recorder=facts.label(serial[1].decode()) if serial else None,
        make="Pettersson",
        model=model[1].decode(),
        firmware=model[2].decode() if model[2] else None,
    )


def read_batlogger_xml(text: str) -> Facts:
    """Read tag by tag, so that a file cut short by a flat battery still gives what it has."""

    def tag(name: str) -> str:
        match = re.search(rf"<{name}>([^<]{{0,200}})</", text)
        return match[1].strip() if match else ""

    stamp = re.match(r"(\d\d?)\.(\d\d?)\.(\d{4}) (\d\d?):(\d\d):(\d\d)", tag("DateTime"))
    if not stamp and "batrecord" not in text.lower():
        return Facts()
    return Facts(
        start_time=clock_time(*stamp.group(3, 2, 1, 4, 5, 6)) if stamp else None,
        recorder=facts.label(tag("SN")),
        make="BATLOGGER",
        firmware=facts.label(tag("Firmware")),
        position=facts.position(tag("Position")),
        temperature_c=facts.temperature_c(tag("Temperature")),
        battery_v=facts.battery_v(tag("BattVoltage")),
    )


def read_bext(chunk: bytes) -> Facts:
    return Facts(
        start_time=parse_timestamp(facts.decode(chunk[320:330] + b" " + chunk[330:338])),
        make="Avisoft" if b"avisoft" in chunk[:320].lower() else None,
    )
