"""Finding the recordings that a program cut, resampled or converted from another recording.

A recorder makes one recording at a time, so a file that lies within another of the same recorder
may have come from it. Its name or comment may say so. Otherwise the sound of the two is compared.
A file that has lost its recorder's id is compared with those of the same start and length.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from edge_classify.audio.file import TEXTURE_S, Texture, has_texture_of, texture
from edge_classify.errors import UserError
from edge_classify.recorders import audiomoth
from edge_classify.recorders.file_names import read_name
from edge_classify.recorders.recording import Recording, read_recording
from edge_classify.recorders.timekeeping import time_between

_ROUNDING_S = 0.002  # Names give milliseconds, and resamplers add or drop a few samples.
# A file is compared with this many at most, as thousands of pieces may all state one start.
_MOST_AT_ONCE = 8


class TimedFile(NamedTuple):
    """An analysed recording. `clock` is its start as the recorder's clock read, with no offset."""

    fingerprint: str
    path: str
    recorder: str
    device: str
    clock: datetime
    duration_s: float
    stored_duration_s: float
    sample_rate: int
    channels: int
    time_expansion: float
    is_piece: bool


class Piece(NamedTuple):
    """A file that repeats the sound of `original`, from `offset_s` on."""

    file: TimedFile
    original: TimedFile
    offset_s: float


def find_pieces(files: Iterable[TimedFile]) -> Iterator[Piece]:
    """Yield each file that repeats all or part of a fuller one. No original is itself yielded."""
    ordered, sound = sorted(files, key=_originals_first), _SoundComparer()
    by_recorder, by_start = defaultdict(list), defaultdict(list)
    for file in ordered:
        by_recorder[file.recorder].append(file)
    found = set()
    for recorder, its_files in by_recorder.items():
        for piece in _pieces_of_one_recorder(its_files, sound) if recorder else ():
            found.add(piece.file.fingerprint)
            yield piece
    for file in ordered:
        if file.fingerprint not in found:
            by_start[file.clock].append(file)
    for simultaneous in by_start.values():
        yield from _nameless_copies(simultaneous, sound)


def _originals_first(file: TimedFile) -> tuple[object, ...]:
    """Order files by start. Of those that start together, put the longest and richest first.

    An original stores less than its expanded copy, which is filled with zeros.
    """
    return (
        file.clock,
        -round(file.duration_s, 2),
        -file.sample_rate,
        -file.channels,
        file.stored_duration_s,
        file.is_piece,
        file.fingerprint,
    )


def _pieces_of_one_recorder(files: list[TimedFile], sound: "_SoundComparer") -> Iterator[Piece]:
    running: list[TimedFile] = []
    for file in files:
        running = [each for each in running if _offset_s(file, each) < each.duration_s]
        if not running:
            running = [file]
            continue
        candidates = (
            Piece(file, each, at_s) for each in running for at_s in _offsets_s(file, each)
        )
        if piece := next((each for each in candidates if _is_piece(each, sound)), None):
            yield piece
        else:
            longest_running = sorted([*running, file], key=_end, reverse=True)
            running = longest_running[:_MOST_AT_ONCE]


def _end(file: TimedFile) -> datetime:
    return file.clock + timedelta(seconds=file.duration_s)


def _offset_s(file: TimedFile, earlier: TimedFile) -> float:
    return (file.clock - earlier.clock).total_seconds()


def _offsets_s(file: TimedFile, fuller: TimedFile) -> list[float]:
    """Return where a file may lie in a fuller one.

    A piece that kept its original's metadata states the same start. It may then lie at the time
    in its name, where its number puts it among pieces of one length, or at the end.
    """
    if file.clock != fuller.clock or _is_as_long(file, fuller):
        return [_offset_s(file, fuller)]
    offsets_s = [0, fuller.duration_s - file.duration_s]
    path = Path(file.path)
    if named := read_name(path).facts.start_time:
        offsets_s.append(time_between(file.clock, named).total_seconds())
    if counter := re.search(r"(?<!\d)\d{1,5}$", path.stem):
        number = int(counter[0])
        offsets_s += [number * file.duration_s, (number - 1) * file.duration_s]
    return [at_s for at_s in offsets_s if at_s >= 0]


def _is_piece(candidate: Piece, sound: "_SoundComparer") -> bool:
    file, fuller, offset_s = candidate
    if offset_s + file.duration_s > fuller.duration_s + _ROUNDING_S or _is_edited(file, fuller):
        return False
    # Two pieces may be two channels, split apart, unless the recorder has only one.
    may_be_channels = fuller.is_piece and audiomoth.MODEL not in fuller.device
    if file.is_piece and not may_be_channels:
        return True
    if file.is_piece and (file.sample_rate, file.channels) == (fuller.sample_rate, fuller.channels):
        return False
    is_alike = sound.is_alike(candidate)
    if is_alike is None:
        return file.sample_rate != fuller.sample_rate and _is_as_long(file, fuller)
    return is_alike


def _is_edited(file: TimedFile, other: TimedFile) -> bool:
    """Tell whether two files of one length begin alike and then differ. Both of these count."""
    return file.stored_duration_s == other.stored_duration_s and (
        file.fingerprint.partition("-")[0] == other.fingerprint.partition("-")[0]
    )


def _is_as_long(file: TimedFile, other: TimedFile) -> bool:
    return abs(file.duration_s - other.duration_s) <= _ROUNDING_S


def _nameless_copies(simultaneous: list[TimedFile], sound: "_SoundComparer") -> Iterator[Piece]:
    """Find resampled copies that lost their metadata, among recorders on one schedule."""
    if len({file.sample_rate for file in simultaneous}) < 2:
        return
    originals = [file for file in simultaneous if file.recorder]
    for file in (file for file in simultaneous if not file.recorder):
        candidates = (
            Piece(file, each, 0)
            for each in originals
            if each.sample_rate != file.sample_rate and _is_as_long(file, each)
        )
        if piece := next(filter(sound.is_alike, candidates), None):
            yield piece
        else:
            originals.append(file)


class _SoundComparer:
    """Compares a moment of two files. It reads each file once, however many it is compared with."""

    def __init__(self) -> None:
        self._read = lru_cache(maxsize=256)(_read_again)
        self._texture = lru_cache(maxsize=256)(self._measure)

    def is_alike(self, candidate: Piece) -> bool | None:
        """Tell whether the two sound the same. Return None if one has gone or is too quiet."""
        file, original, offset_s = candidate
        recording = self._read(file)
        if recording is None or (at_s := _moment_with_sound(recording)) is None:
            return None
        ours, theirs = self._texture(file, at_s), self._texture(original, at_s + offset_s)
        return None if ours is None or theirs is None else has_texture_of(ours, theirs)

    def _measure(self, file: TimedFile, at_s: float) -> Texture | None:
        with suppress(OSError, UserError):
            if recording := self._read(file):
                return texture(recording.span(at_s, TEXTURE_S), file.sample_rate)
        return None


def _read_again(file: TimedFile) -> Recording | None:
    """Read a stored recording's file, unless it has gone or another now lies at its path."""
    with suppress(OSError):
        recording = read_recording(Path(file.path), file.time_expansion)
        if recording.fingerprint == file.fingerprint.partition("-")[0]:
            return recording
    return None


def _moment_with_sound(recording: Recording) -> float | None:
    """Choose the middle of the longest unbroken sound, as editors fade the ends."""
    if not (recording.audio and recording.sample_rate and recording.audio.timeline.runs):
        return None
    longest = max(recording.audio.timeline.runs, key=lambda run: run.frames)
    return max((longest.true_start + longest.frames / 2) / recording.sample_rate - TEXTURE_S / 2, 0)
