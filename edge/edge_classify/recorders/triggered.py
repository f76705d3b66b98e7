"""The timeline of a triggered AudioMoth file.

The recorder replaces each quiet run with a marker: 32 samples of +1 or -1, which spell how many
256-sample blocks it stands for, then 224 zeros. Markers are found by this shape alone, not by
their place in the file, so they survive an editor's new header or conversion to FLAC.
"""

from collections.abc import Iterator

import numpy as np

from edge_classify.audio.file import BLOCK_FRAMES
from edge_classify.audio.layout import Layout
from edge_classify.audio.limits import MAX_SILENCES, MAX_SKIPPED_DAYS, BadAudio
from edge_classify.audio.stored import ReadFrames, open_stored
from edge_classify.audio.timeline import Stretch, Timeline

_MARKER_FRAMES = 256
_COUNT_FRAMES = 32
_ZERO_FRAMES = _MARKER_FRAMES - _COUNT_FRAMES
_SEGMENT_BLOCKS = 64  # The recorder keeps or drops so many at a time.
_PLAIN_PROBE_FRAMES = 1 << 21
_DECODED_PROBE_FRAMES = 1 << 15
_EXPAND = "If it is genuine, expand it into shorter files with the AudioMoth Configuration App."


def begins_with_markers(layout: Layout) -> bool:
    """For a file whose name and comment no longer say that it was triggered.

    A sound that fades into digital silence may have a marker's shape, but not a recorder's count.
    """
    limit = _PLAIN_PROBE_FRAMES if layout.data_offset else _DECODED_PROBE_FRAMES
    frames = min(limit, layout.sound.stop)
    with open_stored(layout) as read:
        if not _may_hold_zero_run(read, frames):
            return False
        counts = (_marker_blocks(read, zeros.start) or 0 for zeros in _zero_runs(read, frames))
        return any(
            0 < blocks * _MARKER_FRAMES <= _most_skipped(layout) and blocks % _SEGMENT_BLOCKS == 0
            for blocks in counts
        )


def restore_timeline(layout: Layout) -> Timeline:
    """Reads the whole file once. Markers and zero fill are left out of the stretches."""
    stretches = []
    sound_start = skipped = 0
    with open_stored(layout) as read:
        for number, zeros in enumerate(_zero_runs(read, layout.sound.stop)):
            if number >= MAX_SILENCES:
                raise BadAudio(f"The file has more than {MAX_SILENCES:,} silences.", _EXPAND)
            blocks = _marker_blocks(read, zeros.start)
            sound_stop = zeros.start if blocks is None else zeros.start - _COUNT_FRAMES
            if sound_stop > sound_start:
                frames = sound_stop - sound_start
                stretches.append(Stretch(sound_start + skipped, sound_start, frames))
            sound_start = zeros.stop
            skipped += (blocks - 1) * _MARKER_FRAMES if blocks else 0
            if skipped > _most_skipped(layout):
                raise BadAudio(
                    f"Its trigger markers skip more than the limit of {MAX_SKIPPED_DAYS} days "
                    "of silence, so the file is probably damaged."
                )
    if sound_start < layout.sound.stop:
        frames = layout.sound.stop - sound_start
        stretches.append(Stretch(sound_start + skipped, sound_start, frames))
    return Timeline(tuple(stretches), layout.frames + skipped)


def _most_skipped(layout: Layout) -> int:
    return MAX_SKIPPED_DAYS * 86_400 * layout.header_rate


def _marker_blocks(read: ReadFrames, zeros_start: int) -> int | None:
    if zeros_start < _COUNT_FRAMES:
        return None
    bits = read(zeros_start - _COUNT_FRAMES, _COUNT_FRAMES)[:, 0]
    if not (np.abs(bits) == 1).all():
        return None
    return int.from_bytes(np.packbits(bits > 0, bitorder="little").tobytes(), "little")


def _may_hold_zero_run(read: ReadFrames, frames: int) -> bool:
    """A glance at every 16th sample, four at a time: a marker's zeros cover two such rows."""
    whole_rows = frames // 64 * 64
    blocks = (
        read(start, min(BLOCK_FRAMES, whole_rows - start))
        for start in range(0, whole_rows, BLOCK_FRAMES)
    )
    return not all(block[::16, 0].copy().view(np.uint64).all() for block in blocks)


def _zero_runs(read: ReadFrames, frames: int) -> Iterator[range]:
    """Every run of exact zeros that is as long as a marker's, which no microphone produces."""
    open_run_start = 0  # Of the zeros, if any, with which the blocks so far end.
    for start in range(0, frames, BLOCK_FRAMES):
        samples = read(start, min(BLOCK_FRAMES, frames - start))[:, 0]
        # As if sound came before and after, so that starts and stops alternate.
        is_zero = np.concatenate(([False], samples == 0, [False]))
        edges = np.flatnonzero(is_zero[1:] != is_zero[:-1]) + start
        starts, stops = edges[0::2], edges[1::2]
        if is_zero[1]:
            starts[0] = open_run_start
        elif start - open_run_start >= _ZERO_FRAMES:
            yield range(open_run_start, start)
        open_run_start = start + len(samples)
        if is_zero[-2]:
            open_run_start, starts, stops = int(starts[-1]), starts[:-1], stops[:-1]
        for index in np.flatnonzero(stops - starts >= _ZERO_FRAMES):
            yield range(int(starts[index]), int(stops[index]))
    if frames - open_run_start >= _ZERO_FRAMES:
        yield range(open_run_start, frames)
