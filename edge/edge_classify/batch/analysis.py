"""The work on one file, which is the same in a local process and on a cluster."""

from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby

from edge_classify.audio.file import Block, add_to_checksum
from edge_classify.audio.layout import BadAudio
from edge_classify.audio.quality import Deafness, Hearing
from edge_classify.detect.detector import Detector
from edge_classify.detect.events import CallSpan, Event
from edge_classify.detect.feeding import feed_blocks
from edge_classify.detect.model import Model
from edge_classify.recorders.discovery import Found
from edge_classify.recorders.recording import Recording, read_recording
from edge_classify.sound.box import Box
from edge_classify.store.records import Detection

_SLACK_S = 0.02  # Sound takes this long to pass between microphones 7 m apart.

_HOPS_AT_ONCE = 40  # Among all channels. Each takes about a quarter of a megabyte.


def without_repeats(detections: Iterable[Detection]) -> list[Detection]:
    """In order of time. A bout is given on the channel that heard most of its calls.

    Its events get the best score that any channel gave their calls. The other channels keep only
    the calls that lie outside them.
    """
    by_label = defaultdict(list)
    for detection in sorted(detections, key=_offset_s):
        by_label[detection.event.detected_as].append(detection)
    kept = (each for own in by_label.values() for bout in _bouts(own) for each in _once(bout))
    return sorted(kept, key=lambda each: (_offset_s(each), each.channel))


def _bouts(in_order: list[Detection]) -> Iterator[list[Detection]]:
    """Runs of events that overlap in time."""
    bout: list[Detection] = []
    end_s = 0.0
    for detection in in_order:
        if bout and _offset_s(detection) > end_s + _SLACK_S:
            yield bout
            bout = []
        bout.append(detection)
        end_s = max(end_s, _end_s(detection.event))
    yield bout


def _once(bout: list[Detection]) -> list[Detection]:
    calls: Counter[int] = Counter()
    for each in bout:
        calls[each.channel] += (each.event.calls or 0) * _counts(each)
    longest_s = max(each.event.duration_s for each in bout)
    kept: list[Detection] = []

    def rank(d: Detection) -> tuple[float, ...]:
        return d.faint, not _counts(d), -calls[d.channel], -d.event.score, d.channel

    for each in sorted(bout, key=rank):
        first = bisect_left(kept, _offset_s(each) - longest_s - _SLACK_S, key=_offset_s)
        near = kept[first : bisect_right(kept, _end_s(each.event) + _SLACK_S, key=_offset_s)]
        if any((d.channel, _offset_s(d)) == (each.channel, _offset_s(each)) for d in near):
            continue
        others = [d.event for d in near if _may_repeat(each, d)]
        for at, holder in enumerate(near, first):
            if _counts(each) and holder.event.score < each.event.score and _holds(holder, each):
                kept[at] = replace(holder, event=replace(holder.event, score=each.event.score))
        for part in _parts_outside(each.event, others):
            insort(kept, replace(each, event=part), key=_offset_s)
    return kept


def _counts(detection: Detection) -> bool:
    return not (detection.faint or detection.event.false_alarm)


def _may_repeat(one: Detection, other: Detection) -> bool:
    """Tell whether the two are on different channels and share some of their band."""
    return one.channel != other.channel and Box.of(one.event).shares_band(Box.of(other.event))


def _holds(holder: Detection, other: Detection) -> bool:
    """Whether it takes the place of some of the other's calls."""
    calls = _calls_of(other.event)
    return _may_repeat(holder, other) and any(_coincide(call, holder.event) for call in calls)


def _calls_of(event: Event) -> Sequence[CallSpan]:
    return event.call_spans or [CallSpan(event.offset_s, _end_s(event), 0)]


def _parts_outside(event: Event, others: list[Event]) -> Iterator[Event]:
    """An event for each run of its calls that none of the others holds."""

    def is_held(call: CallSpan) -> bool:
        return any(_coincide(call, other) for other in others)

    calls = _calls_of(event)
    for run in (list(run) for held, run in groupby(calls, is_held) if not held):
        if len(run) == len(calls):
            yield event
        else:
            start_s, end_s = max(run[0].start_s, event.offset_s), min(run[-1].end_s, _end_s(event))
            part = replace(event, offset_s=round(start_s, 6), duration_s=round(end_s - start_s, 6))
            yield part.with_calls(run)


def _coincide(call: CallSpan, event: Event) -> bool:
    """Tell whether the call and the event share half of the shorter one's time."""
    call_box = Box(call.start_s, call.end_s - call.start_s, event.low_hz, event.high_hz)
    shared_s = call_box.shared_s(Box.of(event)) + _SLACK_S
    return shared_s >= 0.5 * min(call_box.duration_s, event.duration_s)


def _offset_s(detection: Detection) -> float:
    return detection.event.offset_s


def _end_s(event: Event) -> float:
    return event.offset_s + event.duration_s


@dataclass(frozen=True, slots=True)
class Task:
    found: Found
    time_expansion: float | None
    """As the user gave it."""
    variant: str = ""
    """Added to the fingerprint, where a different recording has the same one."""
    done: Mapping[tuple[float, int], int | None] = field(default_factory=dict)
    """By time expansion and frames, the checksums of this model's analyses. None: sure to hold."""


@dataclass(slots=True)
class Analysis:
    detections: list[Detection] = field(default_factory=list)
    faint: list[Detection] = field(default_factory=list)
    deaf_s: float = 0.0
    deafness: Deafness | None = None
    heard_frames: int = 0
    end_frame: int = 0
    checksum: int = 0
    flat: bool = True
    damage: str | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    """Has no `analysis` if the recording is of no use, or if its events are already stored."""

    recording: Recording
    analysis: Analysis | None = None


@dataclass(frozen=True, slots=True)
class Failure:
    """Something other than the file's content went wrong, so the next run tries it again."""

    reason: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        if isinstance(error, OSError):
            return cls(
                f"It could not be read: {error.strerror or error}. "
                "Check the card and the file's permissions, then try again."
            )
        return cls(
            f"Analysis stopped on {type(error).__name__}: {error}. "
            "Try again, and report the file if this repeats."
        )


def work_on(task: Task, model: Model) -> Finished | Failure:
    try:
        recording = read_recording(task.found, task.time_expansion)
        audio = recording.audio
        if audio is None or recording.rate_problem(model.info.front_end.min_sample_rate):
            return Finished(recording)
        extent = recording.time_expansion, audio.timeline.true_frames
        if extent in task.done and not _has_changed(recording, task.done[extent]):
            return Finished(recording)
        return Finished(recording, analyse(recording, model))
    except Exception as error:  # One file must not end a run over thousands.
        return Failure.of(error)


def _has_changed(recording: Recording, checksum: int | None) -> bool:
    try:
        return checksum is not None and checksum != reduce(add_to_checksum, recording.blocks(), 0)
    except BadAudio:  # The analysis of the whole outranks what is left of the file.
        return False


def analyse(recording: Recording, model: Model) -> Analysis:
    assert recording.sample_rate and recording.channels
    rate, channels = recording.sample_rate, range(recording.channels)
    hops = max(1, _HOPS_AT_ONCE // len(channels))
    detectors = {
        channel: Detector(model, rate, keep_faint=True, hops_at_once=hops) for channel in channels
    }
    hearing = Hearing(rate, model.info.front_end.min_sample_rate, recording.low_pass_hz)
    analysis = Analysis()
    blocks = hearing.checking(_readable_blocks(recording, analysis))
    found = [Detection(channel, event) for channel, event in feed_blocks(blocks, detectors)]
    for channel, detector in detectors.items():
        found += [Detection(channel, event, faint=True) for event in detector.faint_events]
    for detection in without_repeats(found):
        (analysis.faint if detection.faint else analysis.detections).append(detection)
    analysis.deaf_s, analysis.deafness = hearing.deaf_s, hearing.deafness
    return analysis


def _readable_blocks(recording: Recording, analysis: Analysis) -> Iterator[Block]:
    """The blocks up to any damage. Notes in `analysis` what was read."""
    assert recording.sample_rate
    try:
        for block in recording.blocks():
            analysis.flat = analysis.flat and bool((block.samples == block.samples[0]).all())
            analysis.checksum = add_to_checksum(analysis.checksum, block)
            analysis.heard_frames += len(block.samples)
            analysis.end_frame = block.end_frame
            yield block
    except BadAudio as fault:
        reached_s = analysis.end_frame / recording.sample_rate
        analysis.damage = f"Analysed only as far as {reached_s:.1f} s. {fault}"
