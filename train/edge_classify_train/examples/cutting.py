"""One recording, cut into the windows that hold a call and a few that hold nothing."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.detect.picture import recorded
from edge_classify.detect.spectrogram import Hop
from edge_classify.store.labels import is_negative
from edge_classify_train.augment.hiss import prominence, usable_floor
from edge_classify_train.data.audio import PowerStream, open_entry
from edge_classify_train.data.library import Call, Entry
from edge_classify_train.examples.example import Example, Mark, Piece
from edge_classify_train.examples.salience import CLEAR, Sound, likely_calls, sounds_in

_MAX_QUIET_WINDOWS = 8
_LEAD_IN = 0.1
"""The share of a window that comes before its first call."""


@dataclass
class Cut:
    examples: list[Example] = field(default_factory=list)
    digest: bytes = b""
    """Of the samples, so equal for a copy in another format."""
    missed_calls: int = 0
    """Those that the table puts where nothing was recorded."""


def cut(entry: Entry, front_end: FrontEnd, cache: Path, file: BinaryIO) -> Cut:
    """Append the pieces that matter to `file`, which is `cache` opened for writing."""
    digest = hashlib.sha256()
    recording = open_entry(entry, front_end.min_sample_rate)
    stream = PowerStream(recording, front_end, entry.channel, digest)
    whole = None if entry.calls else entry.label
    starts_s, ends_s = entry.call_times_s
    result = Cut()
    met: set[Call] = set()
    searched: list[tuple[Piece, list[Sound]]] = []
    quiet: list[Example] = []
    for first_column, power in _pieces(stream, front_end):
        if whole and is_negative(whole):
            piece = Piece.write(cache, file, power)
            result.examples += [
                Example(entry, whole, piece, at)
                for at in _starts(power, front_end)
                if len(recorded(power[at : at + front_end.columns]))
            ]
            continue
        strength = prominence(power, usable_floor(recorded(power), front_end), front_end)
        begin_s, end_s = (
            np.array([first_column - 1, first_column + len(power) + 1]) * stream.column_s
        )
        near = [entry.calls[at] for at in np.flatnonzero((starts_s < end_s) & (ends_s > begin_s))]
        marks = dict(_marks(near, first_column, power, stream.column_s, front_end))
        sounds = sounds_in(strength, whole, front_end) if whole else []
        if whole and front_end.level == "peak" and not sounds:
            # Such a front end also shows a sound that never pauses, like rain or an engine.
            sounds = [Sound(Mark(whole, 0, len(power), 0, front_end.bands), CLEAR, 0)]
        busy = [*marks.values(), *(sound.mark for sound in sounds)]
        calm = _quiet_starts(power, strength, busy, front_end)[: _MAX_QUIET_WINDOWS - len(quiet)]
        if whole and front_end.level == "peak":
            calm = []
        if busy or calm:
            piece = replace(Piece.write(cache, file, power), marks=tuple(marks.values()))
            result.examples += _windows(entry, piece, front_end.columns)
            quiet += [Example(entry, None, piece, at) for at in calm]
            searched.append((piece, sounds))
            met |= marks.keys()
    calls = likely_calls([sound for _, sounds in searched for sound in sounds], front_end)
    for piece, sounds in searched:
        if found := tuple(sound.mark for sound in sounds if sound in calls):
            result.examples += _windows(entry, replace(piece, marks=found), front_end.columns)
    if result.examples:
        result.examples += quiet
    result.digest, result.missed_calls = digest.digest(), len(set(entry.calls) - met)
    return result


def _pieces(hops: Iterable[Hop], front_end: FrontEnd) -> Iterator[tuple[int, Power]]:
    """Stretches about as long as the noise floor looks back, with their first columns."""
    length = max(8, front_end.floor_columns // front_end.hop_columns)
    held: list[Hop] = []
    for hop in hops:
        if np.isnan(hop.power[:, 0]).all():
            yield from _joined(held)
            held = []
            continue
        held.append(hop)
        if len(held) >= length + length // 2:  # So that the last piece is never a scrap.
            yield from _joined(held[:length])
            held = held[length:]
    yield from _joined(held)


def _joined(hops: list[Hop]) -> Iterator[tuple[int, Power]]:
    if hops:
        yield hops[0].first_column, np.vstack([hop.power for hop in hops])


def _starts(power: Power, front_end: FrontEnd) -> list[int]:
    """Windows side by side, and one more if over half a window is left."""
    last = max(0, len(power) - front_end.columns)
    return [min(at, last) for at in range(0, last + front_end.hop_columns + 1, front_end.columns)]


def _quiet_starts(
    power: Power, strength: Power, busy: list[Mark], front_end: FrontEnd
) -> list[int]:
    taken = (strength.max(axis=1) > CLEAR) | np.isnan(power[:, 0])
    for mark in busy:
        taken[mark.first_column : mark.end_column] = True
    if len(power) < front_end.columns:
        return []
    return [at for at in _starts(power, front_end) if not taken[at : at + front_end.columns].any()]


def _marks(
    calls: Iterable[Call], first_column: int, power: Power, column_s: float, front_end: FrontEnd
) -> Iterator[tuple[Call, Mark]]:
    edges_hz = front_end.band_edges_hz
    for call in calls:
        # A column reaches half a frame past its own end, and boxes are drawn by eye.
        first = max(0, math.floor(call.start_s / column_s) - first_column - 1)
        end = min(len(power), math.ceil(call.end_s / column_s) - first_column + 1)
        if first >= end or np.isnan(power[first:end, 0]).all():
            continue
        low, high = np.searchsorted(edges_hz, [call.low_hz or 0, call.high_hz or math.inf])
        low, high = max(0, int(low) - 2), min(front_end.bands, int(high) + 1)
        if low < high and (call.low_hz or 0) < front_end.high_hz:
            yield call, Mark(call.label, first, end, low, high)


def _windows(entry: Entry, piece: Piece, columns: int) -> Iterator[Example]:
    """For each label, as few windows as cover its calls."""
    covered: dict[str, int] = {}
    last = max(0, piece.columns - columns)
    for mark in sorted(piece.marks):
        at = max(mark.first_column, covered.get(mark.label, 0))
        while at < mark.end_column - min((mark.end_column - mark.first_column) / 2, columns / 2):
            start = min(max(0, at - round(_LEAD_IN * columns)), last)
            yield Example(entry, mark.label, piece, start)
            at = covered[mark.label] = start + columns
