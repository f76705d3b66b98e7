"""A reviewed results folder as a library: what was verified to learn, and what was rejected."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from edge_classify.errors import UserError
from edge_classify.names import NOISE
from edge_classify.sound.event_sound import clip_source, original_source
from edge_classify.species.sources import JudgedSound, judged_sounds
from edge_classify.store.connection import Store
from edge_classify.store.database import open_store
from edge_classify.store.records import EventRow
from edge_classify.store.selection import events_beside
from edge_classify_train.data.library import Call, Entry, LeftOut


def read_results(folder: Path) -> list[Entry | LeftOut]:
    by_channel = defaultdict(list)
    with open_store(folder) as store:
        for judged in judged_sounds(store):
            by_channel[judged.event.fingerprint, judged.event.channel].append(judged)
        found = [item for key in sorted(by_channel) for item in _entries(store, by_channel[key])]
    if not found:
        raise UserError(
            f"{folder} holds results, but no verdicts to learn from. "
            f"Confirm, relabel or reject some events first: edge-classify review --out {folder}"
        )
    return found


def _entries(store: Store, sounds: list[JudgedSound]) -> Iterator[Entry | LeftOut]:
    """For one channel's sounds, yield an entry for each clip, and one for those that have none."""
    unclipped, by_clip = [], defaultdict(list)
    for judged in sounds:
        event = judged.event
        if not event.verified and _may_share_its_time_with_an_animal(store, event):
            yield _left_out(event, "is rejected, but another event there may be an animal")
        elif judged.states_a_doubt:
            yield _left_out(event, f"is named {judged.name}, which states a doubt")
        elif clip := clip_source(store.folder, event):
            by_clip[clip.recording.path].append((event.site_night, _call(event, clip.offset_s)))
        else:
            unclipped.append(event)
    for path, found in by_clip.items():
        yield Entry(path, found[0][0], calls=tuple(call for _, call in found), channel=0)
    if unclipped and (original := original_source(first := unclipped[0])):
        yield Entry(
            original.recording.path,
            first.site_night,
            calls=tuple(map(_call, unclipped)),
            channel=original.channel,
            time_expansion=first.time_expansion if first.time_expansion > 1 else None,
        )
    else:
        yield from (_left_out(each, "has no clip, and its recording is gone") for each in unclipped)


def _may_share_its_time_with_an_animal(store: Store, event: EventRow) -> bool:
    """A network learns from whole windows, so a rejected sound's window must hold no animal."""
    beside = events_beside(store, event, event.offset_s, event.offset_s + event.duration_s)
    return any(other.final_label and other.channel == event.channel for other in beside)


def _call(event: EventRow, file_offset_s: float = 0.0) -> Call:
    start_s = max(event.offset_s - file_offset_s, 0.0)
    label = event.final_label or NOISE
    return Call(start_s, start_s + event.duration_s, label, event.low_hz, event.high_hz)


def _left_out(event: EventRow, why: str) -> LeftOut:
    return LeftOut(Path(event.path or event.file), f"A judged event {why}.")
