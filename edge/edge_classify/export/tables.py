"""detections.csv and recordings.csv."""

import sqlite3
from collections.abc import Iterable
from typing import TextIO

from edge_classify.export.destination import replacing
from edge_classify.export.spreadsheet import write_csv
from edge_classify.store.database import Store

DETECTION_COLUMNS = (
    *("file", "channel", "site", "recorder", "start_time", "night", "offset_s", "duration_s"),
    *("label", "score", "low_hz", "high_hz", "verdict", "model"),
    *("final_label", "doubtful_clock", "clip", "path"),
)
RECORDING_COLUMNS = (
    *("file", "status", "reason", "site", "recorder", "start_time", "sample_rate", "duration_s"),
    *("analysed_s", "detections", "night", "channels", "time_expansion", "triggered", "damaged"),
    *("doubtful_clock", "device", "latitude", "longitude", "temperature_c", "battery_v"),
    *("filter_low_hz", "filter_high_hz", "model", "path"),
)
DETECTION_ORDER = "site, start_time, file, fingerprint, offset_s, channel, label"

# A recording that was not analysed has no count: an empty cell, never a zero.
_RECORDINGS = """
    SELECT *, iif(analysis_id IS NULL, NULL, (
        SELECT count(*) FROM events WHERE analysis_id = current_recordings.analysis_id
    )) AS detections
    FROM current_recordings ORDER BY site, start_time, file, fingerprint
"""


def write_detections(events: Iterable[sqlite3.Row], stream: TextIO) -> None:
    """`events` are rows of the view `judged_events`."""
    _write(stream, DETECTION_COLUMNS, events)


def write_tables(store: Store) -> None:
    columns = ", ".join(DETECTION_COLUMNS)
    with replacing(store.folder / "detections.csv") as stream:
        query = f"SELECT {columns} FROM judged_events ORDER BY {DETECTION_ORDER}"
        write_csv(stream, DETECTION_COLUMNS, store.db.execute(query))
    with replacing(store.folder / "recordings.csv") as stream:
        _write(stream, RECORDING_COLUMNS, store.db.execute(_RECORDINGS))


def _write(stream: TextIO, columns: tuple[str, ...], rows: Iterable[sqlite3.Row]) -> None:
    write_csv(stream, columns, (map(row.__getitem__, columns) for row in rows))
