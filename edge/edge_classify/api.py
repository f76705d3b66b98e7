"""edge-classify from Python. Faults that a user can put right raise `UserError`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from edge_classify.batch.analysis import analyse
from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.names import Groups
from edge_classify.recorders.recording import read_recording
from edge_classify.store.connection import Store
from edge_classify.store.database import open_store
from edge_classify.store.labels import read_groups
from edge_classify.store.records import EventRow, RecordingRow
from edge_classify.store.selection import Selection, selected_events, selected_recordings
from edge_classify.survey.nights import parse_night
from edge_classify.survey.outcomes import NightlyCount, Survey, nightly_counts

__all__ = [
    "EventRecord",
    "FoundEvent",
    "NightlyCount",
    "RecordingRecord",
    "Results",
    "UserError",
    "find_events",
    "open_results",
]


@dataclass(frozen=True, slots=True)
class FoundEvent:
    """The fields mean what the columns of detections.csv do."""

    label: str
    offset_s: float
    duration_s: float
    score: float
    group: str | None
    channel: int
    low_hz: float
    high_hz: float
    calls: int | None
    peak_hz: float | None
    name_score: float | None = None


def find_events(
    path: str | PathLike[str],
    model: str | PathLike[str] | None = None,
    *,
    time_expansion: int | None = None,
) -> list[FoundEvent]:
    """What `edge-classify PATH` finds in one file, in order of time.

    `model` is a .tflite file, by default the bundled one. A file that cannot be analysed to its
    end raises `UserError`, and one from a deaf microphone gives a warning.
    """
    file = Path(path)
    if not file.is_file():
        raise UserError(
            f"{file} is not a file. For a folder, run edge-classify on it and use open_results."
        )
    loaded = Model.load(None if model is None else Path(model))
    recording = read_recording(file, time_expansion)
    if problem := recording.problem or recording.rate_problem(
        loaded.info.front_end.min_sample_rate
    ):
        raise UserError(f"{file}: {problem}")
    analysis = analyse(recording, loaded)
    if analysis.damage:
        raise UserError(f"{file}: {analysis.damage}")
    if analysis.deafness:
        doubt = f"{analysis.deafness} for {analysis.deaf_s:g} s, so calls may have been missed"
        warnings.warn(f"{file}: {doubt}.", stacklevel=2)
    groups = Groups(loaded.info.species_groups)
    return [
        FoundEvent(
            label=event.label,
            offset_s=event.offset_s,
            duration_s=event.duration_s,
            score=event.score,
            group=groups.of(event.label),
            channel=channel,
            low_hz=event.low_hz,
            high_hz=event.high_hz,
            calls=event.calls,
            peak_hz=event.peak_hz,
            name_score=event.name_score,
        )
        for channel, event in ((each.channel, each.event) for each in analysis.detections)
        if not event.false_alarm
    ]


@dataclass(frozen=True, slots=True)
class EventRecord:
    """A row of detections.csv. A rejected event has no `final_label`."""

    event_id: str
    site: str
    recorder: str
    file: str
    channel: int
    start_time: datetime | None
    night: date | None
    offset_s: float
    duration_s: float
    label: str
    group: str | None
    score: float
    low_hz: float
    high_hz: float
    calls: int | None
    peak_hz: float | None
    verdict: str | None
    final_label: str | None
    reviewer: str | None
    note: str | None
    added: bool
    model: str
    latitude: float | None
    longitude: float | None
    doubtful_clock: bool
    clip: str | None
    path: str | None
    name_score: float | None


@dataclass(frozen=True, slots=True)
class RecordingRecord:
    """A row of recordings.csv."""

    site: str
    recorder: str
    file: str
    status: str
    reason: str
    start_time: datetime | None
    night: date | None
    sample_rate: int | None
    channels: int | None
    duration_s: float | None
    analysed_s: float
    deaf_s: float | None
    deafness: str | None
    triggered: bool
    damaged: bool
    doubtful_clock: bool
    latitude: float | None
    longitude: float | None
    temperature_c: float | None
    battery_v: float | None
    model: str | None
    path: str | None


@dataclass(frozen=True, slots=True)
class Results:
    """Each method reads the folder as it then stands, so there is nothing to close."""

    folder: Path

    def events(self) -> list[EventRecord]:
        with self._opened() as store:
            groups = read_groups(store)
            return [
                EventRecord(
                    **_values(
                        EventRecord,
                        row,
                        event_id=row.event_id,
                        group=groups.of(row.final_label or row.label),
                    )
                )
                for row in selected_events(store, Selection())
            ]

    def recordings(self) -> list[RecordingRecord]:
        """Without duplicates and excluded recordings."""
        with self._opened() as store:
            rows = selected_recordings(store, Selection())
            return [RecordingRecord(**_values(RecordingRecord, row)) for row in rows]

    def nightly(self) -> list[NightlyCount]:
        """The rows of `export --format nightly`, with None for NA."""
        with self._opened() as store:
            return list(nightly_counts(store, Selection(), Survey(store, Selection())))

    @contextmanager
    def _opened(self) -> Iterator[Store]:
        with open_store(self.folder) as store, store.snapshot():
            yield store


def open_results(folder: str | PathLike[str]) -> Results:
    """`folder` is what was given as `--out`."""
    with open_store(Path(folder)) as store:
        return Results(store.folder.absolute())


def _values(record: type[Any], row: EventRow | RecordingRow, **derived: object) -> dict[str, Any]:
    values = {
        field.name: bool(getattr(row, field.name))
        if field.type is bool
        else getattr(row, field.name)
        for field in fields(record)
        if field.name not in derived
    }
    values["start_time"] = row.start_time and datetime.fromisoformat(row.start_time)
    values["night"] = parse_night(row.trusted_night)
    return values | derived
