"""Finding the sounds that another program's rows are about, and storing its names for them.

A row may name one of our clips, a recording, or a piece that the program cut from a recording.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from edge_classify.export.sound_formats import CLIP_TAG_DIGITS
from edge_classify.importing.matching import NamedRecordings, path_parts, shared_folders
from edge_classify.importing.programs import NAMED_TIME, Answer, Heard, named_time
from edge_classify.importing.table import Unclear
from edge_classify.names import SMALL_MAMMAL, group_of
from edge_classify.sound.box import Box
from edge_classify.sound.event_sound import MARGIN_S
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow, RecordingRow
from edge_classify.store.selection import (
    events_in_clips,
    events_of_recording,
    find_event,
    ids_by_public_id,
)
from edge_classify.store.suggestions import Reach, SuggestedSpan, Suggestion, has_no_gaps

# These are looked for anywhere in a name, as the BTO and its tools add to both ends of it.
_EXPORTED_CLIP = re.compile(rf"(?<=_)[0-9a-f]{{{CLIP_TAG_DIGITS}}}(?![0-9a-z])")
_STORED_CLIP = re.compile(r"(?:\d{8}_\d{6}|undated)_[0-9a-f]{16}")
# The BTO puts a time and a position before a name, and Vigie-Chiro its square and pass.
_ADDED_PREFIX = re.compile(
    r"^(?:\d{8}_\d{6}-\([-+~\d]+\)-|c[ai]r\d+-\d{4}-pass\d+-[a-z]+\d+-(?:chiro_)?)"
)
_PIECE_ENDING = re.compile(r"_(\d{3})")
_CHANNEL_TAG = re.compile(r"_(?:[01]|0\+1)_$")


class Placed(NamedTuple):
    """What became of the rows of other programs' tables."""

    found: list[tuple[SuggestedSpan, Suggestion]]
    unmatched: list[tuple[Answer, str]]
    """Rows about no sound of these results, each with the reason."""
    missed: list[tuple[Answer, Suggestion]]
    """Names of small mammals that were given where these results have none."""


class _Clip(NamedTuple):
    """An event in a clip that begins `offset_s` into the event's recording."""

    event: EventRow
    offset_s: float

    def spans(self, heard: Heard) -> list[SuggestedSpan]:
        """Return the event's own span, unless the name was for another sound in its clip."""
        event = self.event
        start_s, duration_s = self.offset_s + heard.start_s, heard.end_s - heard.start_s
        if not Box.of(event).overlaps(Box(start_s, duration_s, heard.low_hz, heard.high_hz)):
            return []
        end_s = event.stored_offset_s + event.stored_duration_s
        band = event.low_hz, event.high_hz
        return [
            SuggestedSpan(
                event.recording_id, event.stored_offset_s, end_s, *band, event.detected_as
            )
        ]


class _Piece(NamedTuple):
    """A recording from `offset_s` on."""

    recording: RecordingRow
    offset_s: float = 0

    def spans(self, heard: Heard) -> list[SuggestedSpan]:
        slowed = self.recording.time_expansion
        seconds, hertz = (1, slowed) if heard.as_stored else (slowed, 1)
        start_s = self.offset_s * slowed + heard.start_s * seconds
        end_s = self.offset_s * slowed + heard.end_s * seconds
        return [
            SuggestedSpan(
                self.recording.id, start_s, end_s, heard.low_hz * hertz, heard.high_hz * hertz
            )
        ]


def place_answers(store: Store, answers: Sequence[Answer], site: str) -> Placed:
    """Find each row's span. `site` says where the recordings are, if several share a name."""
    sounds = _Sounds(store, {answer.heard.path for answer in answers}, site)
    events_of = lru_cache(64)(partial(events_of_recording, store))
    placed = Placed([], [], [])
    for answer in answers:
        try:
            files = sounds.in_file(answer.heard.path)
        except Unclear as reason:
            placed.unmatched.append((answer, str(reason)))
            continue
        spans = [span for file in files for span in file.spans(answer.heard)]
        for said in answer.suggestions:
            if said.reach == Reach.FILE and isinstance(files[0], _Clip):
                said = said._replace(reach=Reach.CLIP)
            placed.found.extend((span, said) for span in spans)
            if said.names_a_small_mammal and not _holds_a_small_mammal(spans, events_of):
                placed.missed.append((answer, said))
    return placed


def _holds_a_small_mammal(
    spans: Iterable[SuggestedSpan], events_of: Callable[[int], list[EventRow]]
) -> bool:
    return any(
        Box(span.start_s, span.end_s - span.start_s, span.low_hz, span.high_hz).overlaps(
            Box(event.stored_offset_s, event.stored_duration_s, event.low_hz, event.high_hz)
        )
        for span in spans
        for event in events_of(span.recording_id)
        if SMALL_MAMMAL in (group_of(event.detected_as), group_of(event.shown_label))
    )


class _Sounds:
    """The clips and recordings of the results, by the names that a table has for them."""

    def __init__(self, store: Store, paths: set[str], site: str) -> None:
        self._store = store
        self._recordings = NamedRecordings(store, site)
        self._folders_by_stem: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for stem, *folders in map(path_parts, paths):
            self._folders_by_stem[stem].add(tuple(folders))
        stems = list(self._folders_by_stem)
        tags = {tag for stem in stems for tag in _EXPORTED_CLIP.findall(stem)}
        self._tagged = ids_by_public_id(store, tags, CLIP_TAG_DIGITS) if tags else {}
        clips = {clip for stem in stems for clip in _STORED_CLIP.findall(stem)}
        self._in_stored_clip = events_in_clips(store, clips) if clips else {}
        self.in_file = lru_cache(64)(self._in_file)

    def _choose(self, named: list[RecordingRow], stem: str, folders: list[str]) -> RecordingRow:
        """Recorders on one schedule give their files one name, so only the likest folder counts."""
        recording = self._recordings.choose(named, folders)
        path = recording.path or recording.file
        others = self._folders_by_stem[stem] - {tuple(folders)}
        if any(shared_folders(list(x), path) >= shared_folders(folders, path) for x in others):
            raise Unclear("The table has this name in several folders, and it may be another's.")
        return recording

    def _in_file(self, path: str) -> Sequence[_Clip | _Piece]:
        stem, *folders = path_parts(path)
        if not stem:
            raise Unclear("It names no file.")
        for name in stem, _ADDED_PREFIX.sub("", stem):
            if named := self._recordings.by_stem.get(name):
                return [_Piece(self._choose(named, stem, folders))]
        for tag in _EXPORTED_CLIP.findall(stem):
            if tag in self._tagged:
                event = find_event(self._store, self._tagged[tag])
                earliest_s = event.clip_offset_s if event.clip else 0
                return [_Clip(event, max(earliest_s, event.offset_s - MARGIN_S))]
        for clip in _STORED_CLIP.findall(stem):
            if events := self._in_stored_clip.get(clip):
                # The clip was chosen for the label of its folder, which is its first event's.
                own = [each for each in events if each.detected_as == events[0].detected_as]
                return [_Clip(event, event.clip_offset_s) for event in own]
        return [self._piece(stem, folders)]

    def _piece(self, stem: str, folders: list[str]) -> _Piece:
        """Find the recording of a piece, which is named like it but for a later time."""
        pieces = {}
        if (name := _timed_name(_ADDED_PREFIX.sub("", stem))) and name.is_piece:
            for hour in range(name.hour - self._most_hours, name.hour + 1):
                for start, recording in self._timed.get((name.prefix, hour), ()):
                    offset_s = (name.start - start).total_seconds()
                    if 0 <= offset_s < (recording.duration_s or 0):
                        pieces[recording] = offset_s
        if not pieces:
            raise Unclear("These results hold no recording or clip of its name.")
        recording = self._choose(list(pieces), stem, folders)
        if not has_no_gaps(recording):
            raise Unclear("It is a piece of a triggered file. Give the program the file itself.")
        return _Piece(recording, pieces[recording])

    @cached_property
    def _timed(self) -> dict[tuple[str, int], list[tuple[datetime, RecordingRow]]]:
        """The recordings with a time in their name, by what stands before it and by its hour."""
        timed: dict[tuple[str, int], list[tuple[datetime, RecordingRow]]] = defaultdict(list)
        for stem, recordings in self._recordings.by_stem.items():
            if name := _timed_name(_ADDED_PREFIX.sub("", stem)):
                timed[name.prefix, name.hour] += [(name.start, each) for each in recordings]
        return timed

    @cached_property
    def _most_hours(self) -> int:
        lengths_s = (each.duration_s or 0 for own in self._timed.values() for _, each in own)
        return math.ceil(max(lengths_s, default=0) / 3600)


class _TimedName(NamedTuple):
    prefix: str
    start: datetime
    is_piece: bool

    @property
    def hour(self) -> int:
        return 24 * self.start.toordinal() + self.start.hour


def _timed_name(stem: str) -> _TimedName | None:
    """Read a name such as SM4_0_20240903_223005_250. Kaleidoscope adds channel and milliseconds."""
    match = NAMED_TIME.search(stem)
    if not (match and (start := named_time(match))):
        return None
    if ending := _PIECE_ENDING.fullmatch(stem, match.end()):
        start = start.replace(microsecond=1000 * int(ending[1]))
    prefix = _CHANNEL_TAG.sub("", f"_{stem[: match.start()]}").strip("_")
    return _TimedName(prefix, start, bool(ending))
