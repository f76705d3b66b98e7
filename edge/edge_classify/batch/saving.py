"""Saving what became of each file, with its clips, wholly or not at all."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b

from edge_classify.audio.layout import BadAudio, Encoding
from edge_classify.batch.analysis import Analysis, Failure, Finished, Task
from edge_classify.batch.duplicates import VARIANT_NOTE, Duplicates
from edge_classify.batch.inventory import card_has_gone
from edge_classify.batch.planning import at_path, folder_name
from edge_classify.config.settings import Settings
from edge_classify.detect.events import Event
from edge_classify.detect.model import Model
from edge_classify.recorders.discovery import Found, printable
from edge_classify.recorders.file_names import read_name
from edge_classify.recorders.identity import card_of
from edge_classify.recorders.recording import Recording
from edge_classify.sound.event_sound import Sound
from edge_classify.store import analyses, clips
from edge_classify.store.connection import Store
from edge_classify.store.recordings import (
    RunFiles,
    failed_recordings,
    find_recording,
    forget_recording,
)
from edge_classify.store.records import Detection, FileStatus, Method, Recorded
from edge_classify.store.suggestions import save_names_in_file
from edge_classify.store.survey_settings import survey_thresholds
from edge_classify.survey.placing import Placer

_MARGIN_S = 0.1
_SHORTEST_S = 1.2  # A whole window, so that a reviewed clip can be trained on.
_LEAST_SHARED_S = 0.25  # More than two margins: a run of events is still a run of clips.
_LONGEST_SHARED_S = 20
_COMMON_LABELS = ("bat", "insect")

_NOTHING_STORED = "It holds no sound: the trigger never fired."
_TOO_SHORT = "It holds too little sound to analyse: a few milliseconds. Record for longer."
_FLAT = "It holds no sound: every sample is the same. Check the microphone."


class CardFault(Exception):
    """Reading the recording failed, as opposed to writing the results. The cause says how."""


@dataclass(slots=True)
class Cut:
    """The true frames of one clip. `events` index the detections, and the first owns the clip."""

    channel: int
    frames: range
    events: list[int]


def plan_cuts(recording: Recording, detections: Sequence[Detection], end_frame: int) -> list[Cut]:
    assert recording.sample_rate
    rate = recording.sample_rate
    singles = [
        Cut(each.channel, _frames(each.event, rate, end_frame), [index])
        for index, each in enumerate(detections)
    ]
    cuts: list[Cut] = []
    for cut in sorted(singles, key=lambda cut: (cut.channel, cut.frames.start)):
        last = cuts[-1] if cuts and cuts[-1].channel == cut.channel else None
        if last and _can_share(last.frames, cut.frames, rate):
            last.frames = range(last.frames.start, max(last.frames.stop, cut.frames.stop))
            last.events += cut.events
        else:
            cuts.append(cut)
    _put_owners_first(cuts, detections)
    return cuts


def clip_bytes(recording: Recording, cut: Cut) -> int:
    assert recording.audio
    encoding = recording.audio.layout.encoding
    width = {Encoding.UINT8: 2, Encoding.INT16: 2, Encoding.INT24: 3}.get(encoding, 4)
    return len(cut.frames) * width


def cut_clip(recording: Recording, cut: Cut) -> Sound:
    assert recording.audio and recording.sample_rate
    try:
        block = recording.audio.span(cut.frames.start, cut.frames.stop)
    except (OSError, BadAudio) as error:
        raise CardFault from error
    rate = recording.sample_rate
    return Sound(block.samples[:, cut.channel], rate, block.start_frame / rate)


def _frames(event: Event, rate: int, end_frame: int) -> range:
    margin_s = max(_MARGIN_S, (_SHORTEST_S - event.duration_s) / 2)
    start = round((event.offset_s - margin_s) * rate)
    stop = round((event.offset_s + event.duration_s + margin_s) * rate)
    shortest = round(_SHORTEST_S * rate)  # At an end of the file, all padding goes on one side.
    return range(max(min(start, end_frame - shortest), 0), min(max(stop, shortest), end_frame))


def _can_share(earlier: range, later: range, rate: int) -> bool:
    overlaps = earlier.stop - later.start > _LEAST_SHARED_S * rate
    fits = later.stop - earlier.start <= _LONGEST_SHARED_S * rate
    return later.stop <= earlier.stop or (overlaps and fits)


def _put_owners_first(cuts: list[Cut], detections: Sequence[Detection]) -> None:
    """The rarest label owns a clip, so that a mouse among bats is kept for as long as a mouse."""
    counts = Counter(each.event.label for each in detections)

    def commonness(index: int) -> tuple[bool, int, float]:
        event = detections[index].event
        return (
            event.false_alarm or event.detected_as in _COMMON_LABELS,
            counts[event.label],
            -event.score,
        )

    for cut in cuts:
        cut.events.sort(key=commonness)


class Saver:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        placer: Placer,
        model: Model,
        files: RunFiles,
        duplicates: Duplicates,
    ) -> None:
        self._store = store
        self._placer = placer
        self._model = model
        self._files = files
        self._duplicates = duplicates
        self._cap = clips.cap_bytes(store, settings.clips)
        self._least_scores = {k: t.least_score for k, t in survey_thresholds(store).items()}
        self.short_of_disk = False
        front_end = model.info.front_end
        self._shortest_s = front_end.column_s + front_end.frame_s / 2  # It fills one column.

    def save(self, task: Task, outcome: Finished) -> None:
        """Raise `CardFault` if the file can no longer be read for its clips."""
        store, found, recording = self._store, task.found, outcome.recording
        recorded = describe(recording, task.time_expansion, task.variant)
        frames = recording.audio.timeline.true_frames if recording.audio else None
        if self._duplicates.mark_if_lesser_copy(found, recorded.fingerprint, frames):
            return
        current = None
        if stored := find_recording(store, recorded.fingerprint):
            current = analyses.current_analysis(store, stored.id)
            source_name = recorded.recorder or stored.source_name
            recorded = replace(recorded, file=at_path(stored, found).file, source_name=source_name)
        too_low = recording.rate_problem(self._model.info.front_end.min_sample_rate)

        if recording.audio is None:
            recorded = replace(
                recorded, problem=FileStatus.UNREADABLE, reason=str(recording.problem)
            )
            if not current:  # Otherwise this is a broken copy of a file that was analysed.
                self._placer.arrival(recorded).save(store)
            self._files.mark(found, FileStatus.UNREADABLE, recorded.reason)
        elif too_low:
            recorded = replace(recorded, problem=FileStatus.RATE_TOO_LOW, reason=str(too_low))
            with store.transaction():
                analyses.choose_analysis(store, self._placer.arrival(recorded).save(store), None)
            self._files.mark(found, FileStatus.RATE_TOO_LOW, recorded.reason)
        elif outcome.analysis:
            self._add(recorded, recording, outcome.analysis, current.id if current else None)
            self._files.mark(found, FileStatus.ANALYSED, fresh=True)
        else:
            assert stored is not None
            self._return_to_earlier(stored.id, recorded, recording)
            self._files.mark(found, FileStatus.ANALYSED)

    def _return_to_earlier(
        self, recording_id: int, recorded: Recorded, recording: Recording
    ) -> None:
        method = Method.using(self._model, recording.time_expansion)
        with self._store.transaction():
            earlier = analyses.find_analysis(self._store, recording_id, method)
            assert earlier is not None
            recorded = self._annotated(recorded, recording, earlier.analysed_s)
            self._placer.arrival(recorded).save(self._store)
            analyses.choose_analysis(self._store, recording_id, earlier.id)
            save_names_in_file(self._store, recording_id, recording.species)

    def _add(
        self, recorded: Recorded, recording: Recording, analysis: Analysis, replacing: int | None
    ) -> None:
        assert recording.audio and recording.sample_rate
        store, method = self._store, Method.using(self._model, recording.time_expansion)
        frames = analysis.end_frame if analysis.damage else recording.audio.timeline.true_frames
        heard_s = round(analysis.heard_frames / recording.sample_rate, 6)
        if analysis.flat or heard_s < self._shortest_s:
            heard_s = 0
        arrival = self._placer.arrival(
            self._annotated(recorded, recording, heard_s, analysis.damage)
        )

        clipped = analysis.detections + [each for each in analysis.faint if self._counts(each)]
        unclipped = [each for each in analysis.faint if not self._counts(each)]
        cuts, origin, new = (
            plan_cuts(recording, clipped, analysis.end_frame),
            arrival.clip_origin,
            [],
        )
        for cut in cuts:
            owner = clipped[cut.events[0]]
            claim = clips.claim_for(
                origin, (method, analysis.checksum), owner, clip_bytes(recording, cut)
            )
            labels = {"Species Auto ID": _labels_in(cut, clipped)}
            new.append(
                clips.NewClip(claim, origin, owner.event, partial(cut_clip, recording, cut), labels)
            )
        cap = clips.cap_within_disk(store, self._cap, [clip.claim for clip in new], replacing)
        with (
            clips.writing_new_clips(store, "file", new, cap, replacing) as (written, disk_is_full),
            store.transaction(),
        ):
            self.short_of_disk |= disk_is_full or cap < self._cap
            recording_id = arrival.save(store)
            save_names_in_file(store, recording_id, recording.species)
            analysis_id = analyses.begin_analysis(store, recording_id, method, analysis.checksum)
            analyses.set_coverage(
                store,
                analysis_id,
                frames=frames,
                analysed_s=heard_s,
                deaf_s=analysis.deaf_s,
                deafness=analysis.deafness,
            )
            ids = analyses.add_events(store, analysis_id, clipped + unclipped, recording.stored_s)
            events = {index: [ids[each] for each in cuts[index].events] for index in written}
            clips.attach_clips(store, {events[index][0]: written[index] for index in written}, cap)
            clips.share_clips(
                store, [(each, own[0]) for own in events.values() for each in own[1:]]
            )

    def _counts(self, faint: Detection) -> bool:
        """Test whether the survey's own threshold lets in an event that the model's does not."""
        least_score = self._least_scores.get(faint.event.detected_as)
        return least_score is not None and faint.event.score >= least_score

    def _annotated(
        self, recorded: Recorded, recording: Recording, heard_s: float, damage: str | None = None
    ) -> Recorded:
        """Add what a reader of its results should know. `damage` is what the analysis ran into."""
        assert recording.audio and recording.sample_rate
        sound_s = recording.audio.timeline.sound_frames / recording.sample_rate
        notes = [recording.damage, damage]
        if not sound_s:
            notes.append(_NOTHING_STORED)
        elif sound_s < self._shortest_s:
            notes.append(_TOO_SHORT)
        elif not heard_s and not damage:
            notes.append(_FLAT)
        elif recorded.fingerprint != recording.fingerprint:
            notes.append(VARIANT_NOTE)
        notes.append(recording.time_note)
        return replace(recorded, reason=" ".join(filter(None, notes)), damaged=any(notes[:2]))


class Failures:
    """Files that could not be read. Each is listed under its path until a run gets through it."""

    def __init__(self, store: Store, placer: Placer, files: RunFiles) -> None:
        self._store = store
        self._placer = placer
        self._files = files
        self._earlier = defaultdict(list)
        for failed in failed_recordings(store):
            self._earlier[failed.file.rpartition("/")[2]].append(failed)

    def forget(self, found: Found) -> None:
        """Call this before a file is tried again, which may be under another mount point."""
        for failed in self._earlier.get(printable(found.path.name), []):
            is_here = failed.path == printable(str(found.path))
            in_its_place = is_here or not os.path.lexists(failed.path or "")
            if in_its_place and failed.recorder in ("", _card(found)):
                forget_recording(self._store, failed.fingerprint)

    def add(self, found: Found, failure: Failure) -> None:
        if _folder_has_gone(found):
            raise card_has_gone(found.path.parent)
        self._files.mark(found, FileStatus.FAILED, failure.reason)
        card = _card(found)
        recorded = Recorded(
            fingerprint=blake2b(card.encode() + bytes(found.path), digest_size=16).hexdigest(),
            source="file",
            recorder=card,
            source_name=card or folder_name(found.path),
            file=found.place,
            path=printable(str(found.path)),
            problem=FileStatus.FAILED,
            reason=failure.reason,
        )
        self._placer.arrival(recorded).save(self._store)


def describe(
    recording: Recording, given_expansion: float | None = None, variant: str = ""
) -> Recorded:
    """Return what a file says of itself. One that names no recorder is listed with its card's."""
    identity, make, model = recording.identity, recording.make or "", recording.model or ""
    return Recorded(
        fingerprint=identity.fingerprint + variant,
        bare_fingerprint=identity.bare,
        source="file",
        recorder=recording.recorder or "",
        source_name=recording.recorder or identity.card or folder_name(recording.path),
        device=model if model.startswith(make) else f"{make} {model}".strip(),
        clock_time=recording.start_time,
        doubtful_clock=recording.doubtful_clock,
        latitude=recording.latitude,
        longitude=recording.longitude,
        sample_rate=recording.sample_rate,
        time_expansion=recording.time_expansion,
        given_expansion=given_expansion,
        channels=recording.channels,
        duration_s=recording.duration_s and round(recording.duration_s, 6),
        stored_duration_s=identity.length_s if recording.audio else None,
        triggered=recording.triggered,
        damaged=recording.damage is not None,
        is_piece=recording.is_piece,
        temperature_c=recording.temperature_c,
        battery_v=recording.battery_v,
        filter_low_hz=recording.high_pass_hz,
        filter_high_hz=recording.low_pass_hz,
        trigger_low_hz=recording.trigger_low_hz,
        trigger_high_hz=recording.trigger_high_hz,
        file=recording.place,
        path=printable(str(recording.path)),
        size_bytes=identity.size_bytes,
        modified_at=identity.modified_at,
    )


def _labels_in(cut: Cut, detections: Sequence[Detection]) -> str:
    return ",".join(dict.fromkeys(detections[each].event.label for each in cut.events))


def _card(found: Found) -> str:
    with suppress(OSError):
        return card_of(found.path, read_name(found.path)) or ""
    return ""


def _folder_has_gone(found: Found) -> bool:
    try:
        with os.scandir(found.path.parent) as entries:
            return next(entries, None) is None
    except OSError:
        return True
