"""Storing live results, on a thread of its own so that no slow or failing disk holds up listening.

Each update is one transaction, with its events, effort, gaps, clips and changes to the outbox.
"""

import json
import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial

from pydantic import BaseModel

from edge_classify.config.settings import ClipSettings, Settings
from edge_classify.detect.events import Event
from edge_classify.errors import UserError
from edge_classify.sound.event_sound import ClipOrigin, Sound
from edge_classify.station.alerts import AlertState, compose
from edge_classify.station.coverage import (
    Boot,
    Gap,
    HeardStretch,
    delete_downtime_before,
    open_stretch,
    retime,
    save_gap,
    save_stretch,
)
from edge_classify.station.delivery import Outbox
from edge_classify.station.pending import LiveEvent, Update
from edge_classify.station.preview import Preview, is_preview_wanted, write_preview
from edge_classify.station.state import LOCK_NAME, Heartbeat, read_heartbeat, write_heartbeat
from edge_classify.station.station_clock import read_given_time, scheduled_spans, was_set
from edge_classify.station.status import health_text, station_status
from edge_classify.store import clips
from edge_classify.store.analyses import add_events, delete_growing_event, update_growing_event
from edge_classify.store.clips import cap_bytes
from edge_classify.store.connection import DATABASE_NAME, Store
from edge_classify.store.database import DatabaseError, explained_faults, open_store, sole_use
from edge_classify.store.listening import read_note, save_messages, unsent_messages, write_note
from edge_classify.store.records import Detection, GapCause, Method
from edge_classify.survey.placing import Arrival
from edge_classify.worker_thread import WorkerThread

log = logging.getLogger(__name__)

MAX_WAITING_EVENTS = 50_000
_OVERDUE_S = 60
_LONGEST_OUTAGE_S = 366 * 86_400  # After a longer silence, the station had been put away.
_LAST_WRITE_S = 15
_LAST_TIDYING_S = 3
_LOCK_WAIT_S = 1  # `status` takes the lock for a moment, to see whether it is free.

_ALERTS_NOTE = "alerts"
_DESTINATIONS_NOTE = "destinations"
_POWER_CUT_NOTE = "power cut"

RESERVED_BYTES = 200_000_000
"""Clips leave this much of the disk for events, alerts and the system."""

RecordingOf = Callable[[LiveEvent], ClipOrigin]
Written = dict[int, clips.WrittenClip]


def _new_clip(live: LiveEvent, sound: Sound, recording: ClipOrigin, version: str) -> clips.NewClip:
    claim = clips.claim_for(recording, version, Detection(0, live.event), sound.samples.nbytes)
    return clips.NewClip(claim, recording, live.event, lambda: sound)


class ClipWriter:
    """Writes clips before their events' rows, so that no crash leaves an event without one."""

    def __init__(self, store: Store, settings: ClipSettings) -> None:
        self._store = store
        self._settings = settings
        self._is_failing = False

    @contextmanager
    def writing(
        self, ended: Sequence[LiveEvent], growing: Sequence[LiveEvent], recording_of: RecordingOf
    ) -> Iterator[Written]:
        """Yield the clips written, by event number. If writing fails, events go on without them."""
        # An event's last clip must not overwrite the one that its stored row still names.
        events = [(live, "live") for live in ended] + [(live, "growing") for live in growing]
        tidying, written = ExitStack(), {}
        try:
            try:
                written = self._write(events, recording_of, tidying) if events else {}
            except (OSError, UserError) as error:
                if not self._is_failing:
                    log.warning("Events are being kept without their clips: %s", error)
                self._is_failing = True
            yield written
        finally:
            with suppress(OSError, DatabaseError):  # Leftovers are deleted with the next clip.
                tidying.close()

    def attach(self, written: Written, event_ids: dict[int, int]) -> None:
        """Give the events their clips. Both dictionaries are keyed by event number."""
        if written:
            by_id = {event_ids[number]: clip for number, clip in written.items()}
            clips.attach_clips(self._store, by_id, cap_bytes(self._store, self._settings))

    def _write(
        self, events: list[tuple[LiveEvent, str]], recording_of: RecordingOf, tidying: ExitStack
    ) -> Written:
        store = self._store
        if shutil.disk_usage(store.folder).free < RESERVED_BYTES:
            raise UserError(f"the disk that holds {store.folder} is nearly full.")
        new = {
            live.number: _new_clip(live, live.clip, recording_of(live), version)
            for live, version in events
            if live.clip
        }
        cap = cap_bytes(store, self._settings)
        writing = clips.writing_new_clips(store, "live", list(new.values()), cap)
        written, disk_is_full = tidying.enter_context(writing)
        if disk_is_full:
            raise UserError(f"the disk that holds {store.folder} is full.")
        self._is_failing = False
        return {number: written[index] for index, number in enumerate(new) if index in written}


class UpdateWriter:
    """Writes updates. Its state changes only after a commit, so a failed write can be repeated."""

    def __init__(self, store: Store, settings: Settings, method: Method, outbox: Outbox) -> None:
        self.store = store
        self._settings = settings
        self._method = method
        self._outbox = outbox
        self._boot: Boot | None = None
        # For each growing event's number, this holds the event as it was stored, and its id.
        self._still_open: dict[int, tuple[Event, int]] = {}
        self._clips = ClipWriter(store, settings.clips)

    def write(self, update: Update, heartbeat: Heartbeat) -> None:
        """Store an update. A growing event is stored with its clip so far, in case of a crash."""
        store, station, boot = self.store, heartbeat.station, heartbeat.boot
        if self._boot is None or was_set(self._boot, boot):
            self._follow_the_clock(heartbeat)
        kept = {
            live.number: stored
            for live in update.still_open
            if (stored := self._still_open.get(live.number)) and stored[0] == live.event
        }
        grown = [live for live in update.still_open if live.number not in kept]
        changed = {live.number: live for live in [*update.ended, *grown]}

        def recording_of(live: LiveEvent) -> ClipOrigin:
            return self._open_stretch(heartbeat, live.stretch)[1].clip_origin

        with (
            self._clips.writing(update.ended, grown, recording_of) as written,
            self._outbox.saving() as messages,
            store.transaction(),
        ):
            for stretch in update.stretches.values():
                save_stretch(store, station, boot, self._method, stretch)
            for gap in update.gaps.values():
                save_gap(store, station, boot, gap)
            for number in self._still_open.keys() - kept.keys() - changed.keys():
                delete_growing_event(store, self._still_open[number][1])
            ids = {number: self._save(heartbeat, live) for number, live in changed.items()}
            for stretch, event in update.faint:
                self._add(heartbeat, stretch, Detection(0, event, faint=True))
            self._clips.attach(written, ids)
            write_heartbeat(store, heartbeat)
            write_note(store, _ALERTS_NOTE, update.alert_state)
            write_note(store, _DESTINATIONS_NOTE, json.dumps(list(self._outbox.links)))
            save_messages(store, messages)
        self._still_open = kept | {live.number: (live.event, ids[live.number]) for live in grown}

    def _follow_the_clock(self, heartbeat: Heartbeat) -> None:
        """Date this boot's results by the present clock, except those that a true clock dated."""
        store, station, boot = self.store, heartbeat.station, heartbeat.boot
        with store.transaction():
            last = read_heartbeat(store)
            before = last.boot if last and last.boot.id == boot.id else None
            if before is None or was_set(before, boot):
                was_given = before is not None and before.is_given
                retime(store, station, boot, trusted_too=was_given)
            if last and self._boot is None:
                _record_start(store, self._settings, last, heartbeat)
            if before is None or before.is_given or not before.clock_trusted:
                _date_power_cut(store, self._settings, heartbeat)
        self._boot = boot

    def _open_stretch(self, heartbeat: Heartbeat, stretch: HeardStretch) -> tuple[int, Arrival]:
        return open_stretch(self.store, heartbeat.station, heartbeat.boot, self._method, stretch)

    def _save(self, heartbeat: Heartbeat, live: LiveEvent) -> int:
        """Store an event, and return its id. It keeps that id as it grows."""
        if live.number not in self._still_open:
            return self._add(heartbeat, live.stretch, Detection(0, live.event))
        _, event_id = self._still_open[live.number]
        analysis_id, _ = self._open_stretch(heartbeat, live.stretch)
        update_growing_event(self.store, analysis_id, event_id, Detection(0, live.event))
        return event_id

    def _add(self, heartbeat: Heartbeat, stretch: HeardStretch, detection: Detection) -> int:
        analysis_id, _ = self._open_stretch(heartbeat, stretch)
        return add_events(self.store, analysis_id, [detection])[0]


class WriterThread:
    """Stores one update at a time. An update that fails is tried again together with the next.

    `given_time` and `is_watched` hold what other programs had asked for at the last update.
    """

    def __init__(self, settings: Settings, method: Method, outbox: Outbox) -> None:
        self.given_time: Boot | None = None
        self.is_watched = False
        self._settings = settings
        self._method = method
        self._outbox = outbox
        self._worker = WorkerThread("writer")
        self._job: Future[None] | None = None
        self._submitted_s = 0.0
        self._error: str | None = None
        # Only the worker thread uses these three.
        self._resources = ExitStack()
        self._writer: UpdateWriter | None = None
        self._unwritten: Update | None = None

    def open(self) -> AlertState:
        """Lock the results folder and return the stored alert state, or raise UserError."""

        def open_and_read() -> AlertState:
            with self._explained():
                note = read_note(self._opened().store, _ALERTS_NOTE)
            return AlertState.model_validate_json(note or "{}")

        return self._worker.submit(open_and_read).result()

    def is_free(self, wait_s: float = 0) -> bool:
        """Tell whether the last update has ended. Raise its error if it failed for good."""
        if self._job is None:
            return True
        if wait_s:
            wait([self._job], wait_s)
        if is_done := self._job.done():
            self._job.result()
        return is_done

    def problem(self, now_s: float) -> str | None:
        """Return the reason why results are not reaching the disk, or None if they are."""
        is_overdue = not self.is_free() and now_s - self._submitted_s > _OVERDUE_S
        reason = self._error or ("The disk or database does not answer." if is_overdue else None)
        return reason and f"Results cannot be stored, and are waiting in memory. {reason}"

    def submit(self, update: Update, heartbeat: Heartbeat) -> None:
        self._submitted_s = heartbeat.uptime_s
        self._job = self._worker.submit(partial(self._write, update, heartbeat))

    def finish(self, update: Update, heartbeat: Heartbeat) -> None:
        """Store the last update. Raise UserError if that fails or the disk hangs."""
        self.submit(update, heartbeat)
        if not self.is_free(_LAST_WRITE_S) or self._error:
            reason = self._error or f"{self._settings.out} does not answer. Check the disk."
            raise UserError(f"The latest results were not stored, and will be a gap. {reason}")

    def close(self) -> None:
        """Store which messages were sent after the last update, and unlock the folder."""
        closing = self._worker.submit(self._close)
        self._worker.stop()
        wait([closing], _LAST_TIDYING_S)

    def _close(self) -> None:
        with self._resources, self._outbox.saving() as messages:
            if self._writer:
                save_messages(self._writer.store, messages)

    def _opened(self) -> UpdateWriter:
        if self._writer is None:
            out = self._settings.out
            refusal = f"Another listener is using {out}. Stop it, or give this one another --out."
            with ExitStack() as opening:
                opening.enter_context(sole_use(out / LOCK_NAME, refusal, _LOCK_WAIT_S))
                store = opening.enter_context(open_store(out, create=True))
                self.given_time = read_given_time(store)
                destinations = json.loads(read_note(store, _DESTINATIONS_NOTE) or "[]")
                self._outbox.restore(unsent_messages(store), destinations)
                self._resources = opening.pop_all()
            self._writer = UpdateWriter(store, self._settings, self._method, self._outbox)
        return self._writer

    def _write(self, update: Update, heartbeat: Heartbeat) -> None:
        if self._unwritten:
            update = self._unwritten.followed_by(update)
        try:
            with self._explained():
                writer = self._opened()
                writer.write(update, heartbeat)
        except UserError as error:
            if len(update.ended) + len(update.faint) > MAX_WAITING_EVENTS:
                raise UserError(f"Too many events are waiting to be stored. {error}") from error
            if self._error is None:
                log.error("Results are waiting in memory. %s", error)
            self._unwritten, self._error = update, str(error)
            return
        if self._error is not None:
            log.info("Results are being stored again.")
        self._unwritten = self._error = None
        with suppress(UserError), self._explained():  # The next update will meet the same fault.
            self._answer_requests(writer.store, update, heartbeat)

    def _answer_requests(self, store: Store, update: Update, heartbeat: Heartbeat) -> None:
        if update.wants_health_message:
            status = station_status(store, heartbeat, heartbeat.condition, heartbeat.unix_time)
            body = status.model_dump(mode="json") | {"text": health_text(status)}
            message = compose("health", heartbeat.station, heartbeat.boot, heartbeat.uptime_s, body)
            self._outbox.add("health", message)
        self.given_time, self.is_watched = read_given_time(store), is_preview_wanted(store)
        if update.preview is not None:
            write_preview(store, Preview.of(update.preview))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with explained_faults(self._settings.out / DATABASE_NAME):
                yield
        except OSError as error:
            advice = "Check the disk, its free space and the folder's permissions."
            raise UserError(f"{self._settings.out}: {error.strerror}. {advice}") from error


class _PowerCut(BaseModel):
    """The latest power cut. It is kept because its length changes with this boot's date."""

    last: Heartbeat
    next_boot_id: str
    resumed_s: float


def _record_start(store: Store, settings: Settings, last: Heartbeat, first: Heartbeat) -> None:
    """Account for the time between the last heartbeat of one run and the start of the next."""
    if not last.will_return or last.station.site not in (first.station.site, ""):
        return
    if last.boot.id == first.boot.id:
        for gap in _scheduled_gaps(settings, first.boot, last.uptime_s, first.started_s):
            save_gap(store, first.station, first.boot, gap)
    else:
        cut = _PowerCut(last=last, next_boot_id=first.boot.id, resumed_s=first.started_s)
        write_note(store, _POWER_CUT_NOTE, cut.model_dump_json())


def _date_power_cut(store: Store, settings: Settings, heartbeat: Heartbeat) -> None:
    """Store the outage before this boot, by the date as it now stands.

    Its length is known only if both boots' clocks are trusted. Otherwise it begins at this boot.
    """
    note, boot = read_note(store, _POWER_CUT_NOTE), heartbeat.boot
    if note is None or (cut := _PowerCut.model_validate_json(note)).next_boot_id != boot.id:
        return
    is_known = cut.last.boot.clock_trusted and boot.clock_trusted
    start_s = cut.last.unix_time - boot.time if is_known else 0
    delete_downtime_before(store, boot, cut.resumed_s)
    for gap in _scheduled_gaps(settings, boot, start_s, cut.resumed_s):
        save_gap(store, heartbeat.station, boot, gap)


def _scheduled_gaps(settings: Settings, boot: Boot, start_s: float, end_s: float) -> list[Gap]:
    if not 0 < end_s - start_s < _LONGEST_OUTAGE_S:
        return []
    if not boot.clock_trusted:
        return [Gap(start_s, end_s - start_s, GapCause.STOPPED)]
    outage = [datetime.fromtimestamp(boot.time + s, UTC) for s in (start_s, end_s)]
    return [
        Gap(start.timestamp() - boot.time, (end - start).total_seconds(), GapCause.STOPPED)
        for start, end in scheduled_spans(settings, *outage)
    ]
