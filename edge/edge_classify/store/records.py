"""The typed records that the store takes and hands out. schema.sql explains their columns."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum
from functools import cached_property, lru_cache
from hashlib import blake2b, sha1
from typing import Literal, NamedTuple, Self

from edge_classify.config.zones import parse_zone
from edge_classify.detect.events import Event
from edge_classify.detect.faint_events import lowest_kept_score
from edge_classify.detect.model import Model
from edge_classify.recorders.timekeeping import site_time
from edge_classify.sound.event_sound import ClipOrigin

NO_SITE = ""
ADDED_BY_PERSON = "person"
"""The model of the analysis that holds the calls which people added."""

SOURCES_OF_SOUND = ("file", "live")

_EVENT_ID_NAMESPACE = bytes.fromhex("6f2c0b1e54d74a399c0e3b8d1a7e42c5")
_UUID_VARIANTS = dict(zip("0123456789abcdef", "89ab" * 4, strict=True))

Position = tuple[float, float]


class FileStatus(StrEnum):
    ANALYSED = "analysed"
    UNREADABLE = "unreadable"
    RATE_TOO_LOW = "rate_too_low"
    FAILED = "failed"
    DUPLICATE = "duplicate"


NOT_ANALYSED = (FileStatus.UNREADABLE, FileStatus.RATE_TOO_LOW, FileStatus.FAILED)


class Role(StrEnum):
    """What a file is to its recording."""

    ORIGINAL = "original"
    EARLIER_PATH = "earlier path"
    COPY = "copy"
    NO_METADATA = "no metadata"
    PIECE = "piece"


@dataclass(frozen=True, slots=True, kw_only=True)
class Recorded:
    """A recording as its recorder wrote it, with the file from which it is read."""

    fingerprint: str
    bare_fingerprint: str | None = None
    source: Literal["file", "live", "gap", "armed"]
    recorder: str = ""
    source_name: str = ""
    device: str = ""
    clock_time: datetime | None = None
    doubtful_clock: bool = False
    latitude: float | None = None
    longitude: float | None = None
    sample_rate: int | None = None
    time_expansion: float = 1
    given_expansion: float | None = None
    channels: int | None = None
    duration_s: float | None = None
    stored_duration_s: float | None = None
    triggered: bool = False
    damaged: bool = False
    is_piece: bool = False
    temperature_c: float | None = None
    battery_v: float | None = None
    filter_low_hz: float | None = None
    filter_high_hz: float | None = None
    trigger_low_hz: float | None = None
    trigger_high_hz: float | None = None
    listed_files: int | None = None
    scrubbed_files: int | None = None
    boot_id: str | None = None
    uptime_s: float | None = None
    gap_cause: str | None = None
    file: str
    path: str | None = None
    size_bytes: int | None = None
    modified_at: float | None = None
    problem: FileStatus | None = None
    reason: str = ""
    id: int = field(default=0, compare=False)
    """0 until it is stored."""

    @property
    def holds_sound(self) -> bool:
        return self.source in SOURCES_OF_SOUND

    @property
    def is_from_card(self) -> bool:
        return self.source in ("file", "armed")

    @property
    def position(self) -> Position | None:
        return position_of(self.latitude, self.longitude)


class OtherFile(NamedTuple):
    """A path of a recording other than its original's."""

    recording_id: int
    role: Role
    file: str
    path: str
    size_bytes: int
    modified_at: float
    reason: str


class GapCause(StrEnum):
    OVERRUN = "overrun"
    UNPLUGGED = "unplugged"
    UNUSABLE = "unusable"
    STALLED = "stalled"
    FLAT = "flat"
    RESAMPLED = "resampled"
    STOPPED = "stopped"


class Origin(StrEnum):
    SHEET = "sheet"
    OPTIONS = "options"
    GUESS = "guess"
    EXCLUSION = "exclusion"
    RESTORATION = "restoration"


@dataclass(frozen=True, kw_only=True)
class Deployment:
    """A statement of where recordings count. What a sheet's row leaves empty fits any recording."""

    origin: Origin = Origin.SHEET
    site: str | None = None
    folder: str = ""
    recorder: str = ""
    start: datetime | None = None
    end: datetime | None = None
    position: Position | None = None
    timezone: str | None = None
    clock_offset_s: float | None = None
    guessed_from: str = ""
    grid_reference: str = field(default="", compare=False)
    details: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """The heading and the text of each other cell of its row, such as the habitat."""
    line: int = field(default=0, compare=False)
    given_at: float = field(default=0, compare=False)

    def __str__(self) -> str:
        return f"line {self.line} ({self.site})"

    @cached_property
    def digest(self) -> str:
        numbers = [*(self.position or (None, None)), self.clock_offset_s]
        texts = [self.origin, self.site, self.folder, self.recorder, self.timezone]
        stated = json.dumps(
            [
                texts,
                self.start,
                self.end,
                [None if n is None else float(n) for n in numbers],
                self.guessed_from,
            ],
            default=str,
        )
        return blake2b(stated.encode(), digest_size=16).hexdigest()

    @cached_property
    def span(self) -> tuple[datetime, datetime]:
        """Return its start and end by the site's clocks. An open end is the earliest or latest."""
        zone = parse_zone(self.timezone) if self.timezone else None
        return (
            site_time(self.start, zone) if self.start else datetime.min,
            site_time(self.end, zone) if self.end else datetime.max,
        )


class Weight(IntEnum):
    GUESSED = 0
    STATED = 1
    CORRECTED = 2


class Assignment(NamedTuple):
    """The decision that a deployment applies to a recording."""

    deployment: Deployment
    weight: Weight
    decided_at: float
    clock_time: datetime | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Placement:
    """Where and when a recording counts."""

    site: str
    site_stated: bool = True
    excluded: bool = False
    provisional: bool = False
    latitude: float | None = None
    longitude: float | None = None
    timezone: str | None = None
    clock_offset_s: float | None = None
    doubtful_clock: bool = False
    caution: str | None = None
    remedy: str | None = None
    start_time: datetime | None = None
    site_time: datetime | None = None

    @property
    def position(self) -> Position | None:
        return position_of(self.latitude, self.longitude)

    def time_at(self, offset_s: float) -> datetime | None:
        return self.start_time and self.start_time + timedelta(seconds=offset_s)


class NamingModel(NamedTuple):
    """A model that names the species in a network's events, and the group of each species."""

    name: str
    species_groups: Mapping[str, str]
    file: tuple[str, bytes] | None = None
    """The model's own id and content. The results keep it, for its examples."""

    @classmethod
    def of(cls, model: Model, found_by: str) -> "NamingModel":
        name = model.id if found_by == model.base_id else f"{found_by}+{model.id}"
        return cls(name, model.info.species_groups, (model.id, model.content))


@dataclass(frozen=True, slots=True)
class Method:
    """All that decides which events a recording yields, and any model that then names them."""

    model: str
    thresholds: str
    time_expansion: float
    naming: NamingModel | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, model_id: str, thresholds: Mapping[str, float], time_expansion: float = 1) -> Self:
        return cls(model_id, json.dumps(dict(thresholds), sort_keys=True), time_expansion)

    @classmethod
    def using(cls, model: Model, time_expansion: float = 1) -> Self:
        naming = NamingModel.of(model, model.base_id) if model.info.learned else None
        return replace(cls.of(model.base_id, model.info.thresholds, time_expansion), naming=naming)

    @property
    def lowest_scores(self) -> str:
        thresholds = json.loads(self.thresholds)
        return json.dumps({label: lowest_kept_score(each) for label, each in thresholds.items()})


@dataclass(frozen=True, slots=True)
class Detection:
    """An event, and the channel that heard it best. A `faint` one is below the threshold."""

    channel: int
    event: Event
    faint: bool = False


class AnalysisRow(NamedTuple):
    id: int
    recording_id: int
    model: str
    thresholds: str
    time_expansion: float
    frames: int
    checksum: int
    analysed_s: float
    is_current: bool
    naming_model: str | None
    species: str | None


class RecordingRow(NamedTuple):
    """A row of the view `placed_recordings`. Times are text, and truth values are 0 or 1."""

    id: int
    fingerprint: str
    source: str
    file: str
    path: str | None
    status: str
    reason: str
    caution: str | None
    remedy: str | None
    is_extract: bool
    site: str
    site_stated: bool
    excluded: bool
    recorder: str
    device: str
    start_time: str | None
    site_time: str | None
    night: str | None
    doubtful_clock: bool
    timezone: str | None
    clock_offset_s: float | None
    latitude: float | None
    longitude: float | None
    size_bytes: int | None
    sample_rate: int | None
    time_expansion: float
    channels: int | None
    duration_s: float | None
    stored_duration_s: float | None
    triggered: bool
    damaged: bool
    temperature_c: float | None
    battery_v: float | None
    filter_low_hz: float | None
    filter_high_hz: float | None
    trigger_low_hz: float | None
    trigger_high_hz: float | None
    analysis_id: int | None
    analysed_s: float
    deaf_s: float | None
    deafness: str | None
    model: str | None
    species: str | None
    thresholds: str | None

    @property
    def heard_s(self) -> float:
        """Return the seconds that count as effort."""
        if self.status != FileStatus.ANALYSED:
            return 0.0
        return float(round(self.analysed_s - (self.deaf_s or 0), 6))

    @property
    def labels(self) -> tuple[str, ...]:
        """Return the labels for which the recording was searched."""
        return _names_in(self.thresholds) + _names_in(self.species)

    @property
    def trusted_night(self) -> str | None:
        return None if self.doubtful_clock else self.night

    @property
    def heard_at(self) -> datetime | None:
        return _heard_at(self)

    @property
    def clip_origin(self) -> ClipOrigin:
        return ClipOrigin(
            fingerprint=self.fingerprint,
            file=self.file if self.path else None,
            recorder=self.recorder,
            site=self.site,
            position=position_of(self.latitude, self.longitude),
            start_time=parse_time(self.start_time),
        )


class ArmedRow(NamedTuple):
    """Up to an hour in which a recorder waited for a sound, at its place. Times are text."""

    site: str
    recorder: str
    start_time: str | None
    site_time: str | None
    doubtful_clock: bool
    timezone: str | None
    latitude: float | None
    longitude: float | None
    duration_s: float
    sample_rate: int | None
    filter_low_hz: float | None
    filter_high_hz: float | None
    trigger_low_hz: float | None
    trigger_high_hz: float | None
    listed_files: int
    scrubbed_files: int


class EventRow(NamedTuple):
    """A row of the view `event_states`. Times are text, and truth values are 0 or 1."""

    id: int
    public_id: str
    analysis_id: int
    recording_id: int
    fingerprint: str
    file: str
    path: str | None
    site: str
    recorder: str
    time_expansion: float
    doubtful_clock: bool
    timezone: str | None
    latitude: float | None
    longitude: float | None
    channel: int
    offset_s: float
    duration_s: float
    stored_offset_s: float
    stored_duration_s: float
    start_time: str | None
    night: str | None
    score: float
    low_hz: float
    high_hz: float
    calls: int | None
    peak_hz: float | None
    model: str
    found_by: str
    added: bool
    detected_as: str
    label: str
    named_from: str | None
    name_score: float | None
    false_alarm: bool
    verdict: str | None
    final_label: str | None
    verified: bool
    reviewer: str | None
    judged_at: str | None
    note: str | None
    judged_before_naming: bool
    revision: str | None
    clip: str | None
    clip_offset_s: float
    earlier: bool
    faint: bool

    @property
    def event_id(self) -> str:
        """Return `public_id`, under the name that exports give it."""
        return self.public_id

    @property
    def event(self) -> Event:
        """Return the event as the detector gave it, without its features."""
        return Event(
            label=self.label,
            offset_s=self.offset_s,
            duration_s=self.duration_s,
            score=self.score,
            low_hz=self.low_hz,
            high_hz=self.high_hz,
            calls=self.calls,
            peak_hz=self.peak_hz,
            named_from=self.named_from,
            name_score=self.name_score,
            false_alarm=bool(self.false_alarm),
        )

    @property
    def label_score(self) -> float:
        """Return the score of `label`: a learned name's own, or else the network's."""
        return self.score if self.name_score is None else self.name_score

    @property
    def shown_label(self) -> str:
        """Return the name under which it counts or, if it was rejected, the model's label."""
        return self.final_label or self.label

    @property
    def trusted_night(self) -> str | None:
        return None if self.doubtful_clock else self.night

    @property
    def site_night(self) -> str:
        """Events that share this may be of one animal, so no test of a model may part them."""
        return f"{self.site} {self.night or self.fingerprint}"

    @property
    def heard_at(self) -> datetime | None:
        return _heard_at(self)


def public_event_id(fingerprint: str, channel: int, offset_s: float, detected_as: str) -> str:
    """Return a version 5 UUID that is the same in every export and every copy of the results.

    The digits are put together here because `uuid.uuid5` takes three times as long.
    """
    name = f"{fingerprint}/{channel}/{offset_s}/{detected_as}"
    digits = sha1(_EVENT_ID_NAMESPACE + name.encode(), usedforsecurity=False).hexdigest()
    variant = _UUID_VARIANTS[digits[16]]
    return f"{digits[:8]}-{digits[8:12]}-5{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:32]}"


def position_of(latitude: float | None, longitude: float | None) -> Position | None:
    return None if latitude is None or longitude is None else (latitude, longitude)


def parse_time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _heard_at(row: RecordingRow | EventRow) -> datetime | None:
    """Return the start in the site's zone if one was given, or else by the recorder's clock."""
    time = parse_time(row.start_time)
    if time and time.tzinfo and row.timezone and not row.doubtful_clock:
        return time.astimezone(parse_zone(row.timezone))
    return time


@lru_cache
def _names_in(listed: str | None) -> tuple[str, ...]:
    return tuple(json.loads(listed or "[]"))
