"""Survey effort: when each site was listened to, how well, and how much a zero needs."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import Enum
from functools import cache
from typing import NamedTuple

from edge_classify.audio.quality import Deafness
from edge_classify.names import SMALL_MAMMAL, parse_name
from edge_classify.recorders import audiomoth
from edge_classify.store.connection import Store, once_for_each_change
from edge_classify.store.labels import labels_searched_for
from edge_classify.store.records import NO_SITE, ArmedRow, FileStatus, GapCause, RecordingRow
from edge_classify.store.selection import Selection, selected_recordings
from edge_classify.store.survey_settings import DEFAULT_LEAST_EFFORT_S, is_daytime_survey
from edge_classify.store.totals import armed_hours, gap_totals
from edge_classify.survey.nights import NightPart, dark_span_s, night_parts, parse_night

# Only a model of audible sound analyses slower recordings, and the bands here are not its concern.
_LEAST_ULTRASONIC_RATE = 80_000

_DEAF_GAPS: dict[str, str] = {
    GapCause.FLAT: Deafness.SILENT,
    GapCause.RESAMPLED: Deafness.NO_ULTRASOUND,
}
_WIDE_ENOUGH_RATE = 192_000
_SHEET = "in a deployment sheet"


class Band(NamedTuple):
    low_hz: float = 0
    high_hz: float = math.inf

    def share_of(self, calls: "Band") -> float:
        """Return the share of an animal's band that lies in this one, measured in octaves."""
        low_hz, high_hz = max(self.low_hz, calls.low_hz), min(self.high_hz, calls.high_hz)
        return math.log(max(high_hz / low_hz, 1)) / math.log(calls.high_hz / calls.low_hz)

    def limit_in_words(self, calls: "Band") -> str:
        """Name the edges that cut into an animal's band, as in "above 16 kHz"."""
        edges = [f"above {self.low_hz / 1000:g} kHz"] * (self.low_hz > calls.low_hz)
        edges += [f"below {self.high_hz / 1000:g} kHz"] * (self.high_hz < calls.high_hz)
        return " and ".join(edges)

    def __str__(self) -> str:
        return f"{self.low_hz / 1000:g} to {self.high_hz / 1000:g} kHz"


# Where most calls lie, by taxon or group. docs/zeros.md gives the sources.
_CALL_BANDS = {
    SMALL_MAMMAL: Band(12_000, 90_000),
    "Muscardinus": Band(12_000, 52_000),
    "Apodemus": Band(25_000, 70_000),
    "Mus": Band(30_000, 110_000),
    "rat": Band(18_000, 80_000),
    "vole": Band(20_000, 80_000),
    "bat": Band(15_000, 115_000),
    "Rhinolophus": Band(75_000, 115_000),
    "insect": Band(10_000, 50_000),
}


def call_band(label: str, group: str | None) -> Band | None:
    """Return the band of the narrowest taxon that has one, or None if the group is unknown."""
    names = *parse_name(label).lies_in.lineage, group
    return next((_CALL_BANDS[name] for name in names if name in _CALL_BANDS), None)


def band_let_in(recording: RecordingRow | ArmedRow) -> Band:
    """Return the band that passes a recorder's trigger, its filter and its sample rate."""
    rate = recording.sample_rate or math.inf
    if rate < _LEAST_ULTRASONIC_RATE:
        return Band()
    return Band(
        max(recording.filter_low_hz or 0, recording.trigger_low_hz or 0),
        min(recording.filter_high_hz or math.inf, recording.trigger_high_hz or math.inf, rate / 2),
    )


class Caution(Enum):
    """What a reader must know before trusting a night, and what the surveyor can do about it."""

    DOUBTFUL_CLOCK = (
        "Recordings with a doubtful clock: {}. They are in no night.",
        f"Give clock_offset_s {_SHEET}.",
    )
    NO_TIME = "Recordings with no date in their name or metadata: {}. They are in no night.", ""
    UNKNOWN_ZONE = (
        "Recordings in an unknown time zone: {}. Their times are those of the recorder's clock.",
        f"Give the timezone {_SHEET}.",
    )
    UTC_AT_UNKNOWN_PLACE = (
        "Recordings on UTC at an unknown place: {}. Their nights divide at noon UTC, which far "
        "from Greenwich cuts a night in two.",
        f"Give the timezone {_SHEET}.",
    )
    LOW_RATE = (
        f"Recordings made at under {_WIDE_ENOUGH_RATE // 1000} kHz: {{}}. "
        "They hold nothing above half their rate, so they can easily miss mice.",
        "",
    )
    HEARING_NOT_JUDGED = (
        "Recordings that an older version analysed without checking the microphone: {}. "
        "The results assume that it worked.",
        "To check, classify them with the current model.",
    )

    def __init__(self, fact: str, remedy: str) -> None:
        self._fact, self.remedy = fact, remedy

    def fact(self, recordings: int) -> str:
        return self._fact.format(f"{recordings:,}")


def cautions_of(recording: RecordingRow) -> Iterator[Caution]:
    """Yield the cautions that an analysed recording calls for."""
    start = recording.start_time
    if not start:
        yield Caution.NO_TIME
    elif recording.doubtful_clock:
        yield Caution.DOUBTFUL_CLOCK
    elif start == recording.site_time:
        yield Caution.UNKNOWN_ZONE
    elif start.endswith("+00:00") and not recording.timezone and recording.longitude is None:
        yield Caution.UTC_AT_UNKNOWN_PLACE
    is_slow = (recording.sample_rate or _WIDE_ENOUGH_RATE) < _WIDE_ENOUGH_RATE
    if is_slow and _looks_for_small_mammals(recording.thresholds or "{}"):
        yield Caution.LOW_RATE
    if recording.deaf_s is None and recording.source == "file":
        yield Caution.HEARING_NOT_JUDGED


@cache
def _looks_for_small_mammals(thresholds_json: str) -> bool:
    return any(parse_name(label).group == SMALL_MAMMAL for label in json.loads(thresholds_json))


def caution_lines(counts: Counter[Caution]) -> list[str]:
    return [f"{x.fact(counts[x])} {x.remedy}".strip() for x in Caution if counts[x]]


def describe_least_effort(least_effort_s: float | None, daytime: bool = False) -> str:
    minutes = (DEFAULT_LEAST_EFFORT_S if least_effort_s is None else least_effort_s) / 60
    when = "by day or night" if daytime else "in the dark"
    return f"{minutes:g} min of listening {when}, with a working microphone"


class SiteNight(NamedTuple):
    site: str
    night: date | None  # None where a recording has no date, or a doubtful one.


class Setup(NamedTuple):
    """A recorder, the band that its settings let in, and the labels that a model looked for."""

    recorder: str
    band: Band
    labels: tuple[str, ...]


@dataclass(slots=True)
class SetupEffort:
    """What one set-up did on one night. Unless a survey is by day, only the dark is listening."""

    files: int = 0
    searched_s: float = 0.0  # Sound from a working microphone, at any hour.
    deaf_s: float = 0.0
    recorded_s: float = 0.0  # Listening that the files themselves show.
    first_s: float = math.inf  # When its first triggered file began and its last ended, after noon.
    last_s: float = -math.inf
    armed_s: float | None = None  # None where no summary says.

    @property
    def listened_s(self) -> float:
        """A triggered recorder also listens as it waits: as its summary says, or between files."""
        waited_s = self.last_s - self.first_s if self.armed_s is None else self.armed_s
        return max(self.recorded_s, max(waited_s, 0) * _share(self.searched_s, self.deaf_s))


@dataclass(slots=True)
class ArmedNight:
    """What one recorder's summary says of one night."""

    band: Band
    armed_s: float = 0.0  # In the dark, unless a survey is by day.
    listed_files: int = 0
    scrubbed_files: int = 0
    analysed_files: int = 0

    @property
    def lacks_most_files(self) -> bool:
        return self.listed_files > 2 * self.analysed_files


@dataclass(slots=True)
class Effort:
    """At one site on one night. Two recorders count twice, and two channels once."""

    recordings: int = 0
    unanalysed_recordings: int = 0
    triggered_recordings: int = 0
    is_extract: bool = False  # `merge --label` left out some of its events.
    covered_s: float = 0.0  # The analysed recordings' length, with any silence that they skip.
    heard_s: float = 0.0  # Analysed, and from a working microphone.
    armed_s: float = 0.0  # By recorders' summaries, at any hour.
    deaf_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # By cause.
    gaps_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))  # By cause.
    by_setup: dict[Setup, SetupEffort] = field(default_factory=lambda: defaultdict(SetupEffort))
    summaries: dict[str, ArmedNight] = field(default_factory=dict)  # By recorder.
    recorders: set[str] = field(default_factory=set)
    cautions: Counter[Caution] = field(default_factory=Counter)  # Recordings that call for each.

    @property
    def deafness(self) -> str | None:
        """Return the main cause, if a microphone was deaf for longer than any could hear."""
        if not self.deaf_s or sum(self.deaf_s.values()) <= self.heard_s:
            return None
        return max(self.deaf_s, key=self.deaf_s.__getitem__)

    @property
    def deaf_recorders(self) -> list[str]:
        """List the recorders whose files were deaf for any of the night."""
        return sorted({setup.recorder for setup, spent in self.by_setup.items() if spent.deaf_s})

    @property
    def outages_s(self) -> dict[str, float]:
        """Return a station's gaps by cause, other than those of a deaf microphone."""
        return {cause: s for cause, s in self.gaps_s.items() if cause not in _DEAF_GAPS}


@once_for_each_change
def efforts(store: Store, selection: Selection) -> Mapping[SiteNight, Effort]:
    """Return the effort at each site on each night. Recordings at no site are under `NO_SITE`."""

    def is_selected(site: str, night: date | None) -> bool:
        at_site = site != NO_SITE and selection.has_site(site)
        return at_site and not selection.file and selection.covers(night)

    found: dict[SiteNight, Effort] = defaultdict(Effort)
    daytime = is_daytime_survey(store)
    for recording in selected_recordings(store, selection):
        for part in night_parts(recording):
            if selection.covers(part.night):
                _add_recording(
                    found[SiteNight(recording.site, part.night)], recording, part, daytime
                )
    for hour in armed_hours(store):
        for part in night_parts(hour):
            if part.night and is_selected(hour.site, part.night):
                _add_armed_hour(found[SiteNight(hour.site, part.night)], hour, part, daytime)
    if summarised := [effort for effort in found.values() if effort.summaries]:
        labels = tuple(labels_searched_for(store))
        for effort in summarised:
            _apply_summaries(effort, labels)
    for site, evening, cause, gap_s in gap_totals(store):
        if is_selected(site, night := parse_night(evening)):
            effort = found[SiteNight(site, night)]
            effort.gaps_s[cause] += gap_s
            if cause in _DEAF_GAPS:
                effort.deaf_s[_DEAF_GAPS[cause]] += gap_s
    return dict(found)


def total_cautions(efforts: Iterable[Effort]) -> Counter[Caution]:
    return sum((effort.cautions for effort in efforts), Counter())


def _add_recording(effort: Effort, recording: RecordingRow, part: NightPart, daytime: bool) -> None:
    """Time that was analysed or deaf is shared out evenly over the recording's length."""
    effort.recordings += 1
    effort.recorders.add(recording.recorder)
    effort.is_extract |= bool(recording.is_extract)
    if recording.status != FileStatus.ANALYSED or recording.is_extract:
        effort.unanalysed_recordings += 1
        return
    if not part.start_s:
        effort.cautions.update(cautions_of(recording))
    effort.triggered_recordings += recording.triggered
    effort.covered_s += part.end_s - part.start_s
    searched_s, deaf_s = part.share * recording.heard_s, 0.0
    if recording.deafness:
        # A file in which every sample is the same has no analysed time at all.
        deaf_s = part.share * (recording.deaf_s or recording.duration_s or 0)
        effort.deaf_s[recording.deafness] += deaf_s
    effort.heard_s += searched_s

    spent = effort.by_setup[Setup(recording.recorder, band_let_in(recording), recording.labels)]
    spent.files += 1
    spent.searched_s += searched_s
    spent.deaf_s += deaf_s
    start_s, end_s = _listening_span_s(recording, part, daytime)
    if end_s <= start_s:
        return
    if keeps_its_silences(recording):
        spent.recorded_s += (end_s - start_s) * _share(searched_s, deaf_s)
    elif searched_s:
        spent.recorded_s += (end_s - start_s) * searched_s / (part.end_s - part.start_s)
        if recording.triggered:
            spent.first_s = min(spent.first_s, start_s - part.noon_s)
            spent.last_s = max(spent.last_s, end_s - part.noon_s)


def keeps_its_silences(recording: RecordingRow) -> bool:
    """Tell whether a file lasts as long as its recorder was armed, as an AudioMoth's does."""
    skips_time = (recording.stored_duration_s or math.inf) < (recording.duration_s or 0)
    is_from_audiomoth = audiomoth.MODEL in recording.device or skips_time
    return recording.triggered and is_from_audiomoth and not recording.damaged


def _add_armed_hour(effort: Effort, hour: ArmedRow, part: NightPart, daytime: bool) -> None:
    effort.armed_s += part.end_s - part.start_s
    effort.recorders.add(hour.recorder)
    summary = effort.summaries.setdefault(hour.recorder, ArmedNight(band_let_in(hour)))
    start_s, end_s = _listening_span_s(hour, part, daytime)
    summary.armed_s += max(end_s - start_s, 0)
    if not part.start_s:
        summary.listed_files += hour.listed_files
        summary.scrubbed_files += hour.scrubbed_files


def _apply_summaries(effort: Effort, labels: tuple[str, ...]) -> None:
    """Give each recorder's armed time to the set-up that made most of its files that night.

    On a night without files no model can have missed anything, so all `labels` were looked for.
    """
    for recorder, summary in effort.summaries.items():
        own = [spent for setup, spent in effort.by_setup.items() if setup.recorder == recorder]
        own = own or [effort.by_setup[Setup(recorder, summary.band, labels)]]
        summary.analysed_files = sum(spent.files for spent in own)
        main = max(own, key=lambda spent: spent.files)
        for spent in own:
            spent.armed_s = summary.armed_s if spent is main else 0


def _listening_span_s(
    recording: RecordingRow | ArmedRow, part: NightPart, daytime: bool
) -> tuple[float, float]:
    """Return the offsets between which a part counts towards a zero. The span may be empty."""
    first_s, last_s = (
        (-math.inf, math.inf) if daytime else dark_span_s(recording, part) or (math.inf, -math.inf)
    )
    return max(part.start_s, first_s), min(part.end_s, last_s)


def _share(heard_s: float, deaf_s: float) -> float:
    """Return the share of its time in which a microphone worked. With no sound, it is trusted."""
    return heard_s / (heard_s + deaf_s) if deaf_s else 1.0
