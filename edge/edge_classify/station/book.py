"""Turning an entry of the ledger into rows and clips."""

import logging
import shutil
from dataclasses import dataclass

from edge_classify.config.settings import Settings
from edge_classify.errors import UserError
from edge_classify.station.alerts import raise_alerts
from edge_classify.station.clock import was_set
from edge_classify.station.downtime import downtime
from edge_classify.station.ledger import Entry, Heard
from edge_classify.station.state import Heartbeat, read_heartbeat, write_heartbeat
from edge_classify.store import clips
from edge_classify.store.analyses import Detection, Method, add_events
from edge_classify.store.database import DATABASE_NAME, Store, explained_faults
from edge_classify.store.gaps import retime_gaps, save_gap
from edge_classify.store.recordings import RecordingRow
from edge_classify.store.retention import cap_bytes
from edge_classify.store.stretches import Boot, open_stretch, retime_stretches, save_stretch

log = logging.getLogger(__name__)

RESERVED_BYTES = 200_000_000
"""Clips leave this much of the disk for events, alerts and the system."""


@dataclass(frozen=True, slots=True)
class _Stored:
    event_id: int
    recording: RecordingRow
    detection: Detection
    clip: clips.Clip | None


class Book:
    """Its own state changes only once a transaction has committed, so `write` can be repeated."""

    def __init__(self, store: Store, settings: Settings, method: Method) -> None:
        self._store = store
        self._settings = settings
        self._method = method
        self._last_run = read_heartbeat(store)
        self._first: Heartbeat | None = None
        self._boot: Boot | None = None
        self._still_open: list[_Stored] = []
        self._awaiting_clips: list[_Stored] = []
        self._clips_fail = False

    def write(self, entry: Entry, heartbeat: Heartbeat) -> bool:
        """Store all but the clips, and return whether there is new mail in the outbox."""
        store, post, boot = self._store, heartbeat.post, heartbeat.boot
        with explained_faults(store.folder / DATABASE_NAME), store.transaction():
            if self._boot is None or was_set(self._boot, boot):
                self._follow_the_clock(heartbeat)
            for stretch in entry.stretches.values():
                save_stretch(store, post, boot, self._method, stretch)
            for gap in entry.gaps.values():
                save_gap(store, post, boot, gap)
            # An event that is still growing is stored as it stands, in case of a crash.
            for earlier in self._still_open:
                store.db.execute("DELETE FROM events WHERE id = ?", [earlier.event_id])
            ended = [self._add(heard, heartbeat) for heard in entry.ended]
            still_open = [self._add(heard, heartbeat) for heard in entry.still_open]
            write_heartbeat(store, heartbeat)
            has_mail = raise_alerts(store, self._settings.alerts, heartbeat, entry.ended)
        self._boot, self._first = boot, self._first or heartbeat
        self._still_open, self._awaiting_clips = still_open, ended
        return has_mail

    def keep_clips(self) -> None:
        """Write the clips of the last entry's events, which stay stored whether or not it works."""
        awaiting, self._awaiting_clips = self._awaiting_clips, []
        try:
            with explained_faults(self._store.folder / DATABASE_NAME):
                for stored in awaiting:
                    if stored.clip:
                        self._keep_clip(stored, stored.clip)
                        self._clips_fail = False
        except (OSError, UserError) as error:
            if not self._clips_fail:
                log.warning("Events are being kept without their clips: %s", error)
            self._clips_fail = True

    def _follow_the_clock(self, heartbeat: Heartbeat) -> None:
        post, boot = heartbeat.post, heartbeat.boot
        retime_stretches(self._store, post, boot)
        retime_gaps(self._store, post, boot)
        if self._last_run and not (self._boot and self._boot.clock_trusted):
            first = (self._first or heartbeat).model_copy(update={"boot": boot})
            for gap in downtime(self._settings, self._last_run, first):
                save_gap(self._store, post, boot, gap)

    def _add(self, heard: Heard, heartbeat: Heartbeat) -> _Stored:
        analysis_id, recording = open_stretch(
            self._store, heartbeat.post, heartbeat.boot, self._method, heard.stretch
        )
        detection = Detection(0, heard.event)
        [event_id] = add_events(self._store, analysis_id, recording, [detection])
        return _Stored(event_id, recording, detection, heard.clip)

    def _keep_clip(self, stored: _Stored, clip: clips.Clip) -> None:
        store = self._store
        if shutil.disk_usage(store.folder).free < RESERVED_BYTES:
            raise UserError(f"the disk that holds {store.folder} is nearly full.")
        cap = cap_bytes(store, self._settings.clips)
        claim = clips.claim_for(stored.recording, "live", stored.detection, clip.samples.nbytes)
        with clips.writing_clips(store, "live", [claim], cap) as wanted:
            if wanted:
                wav = clips.clip_wav(stored.recording, stored.detection, clip)
                written = clips.write_clip(store, claim, clip.offset_s, wav)
                clips.attach_clips(store, {stored.event_id: written}, cap)
