"""The timeline of a triggered AudioMoth file.

The recorder replaces each quiet run with a marker: 32 samples of +1 or -1, which spell how many
256-sample blocks it stands for, then 224 zeros. Markers are found by this shape alone, not by
their place in the file, so they survive an editor's new header or conversion to FLAC.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from edge_classify.audio.file import BLOCK_FRAMES
from edge_classify.audio.layout import Layout
from edge_classify.audio.limits import MAX_SILENCES, MAX_SKIPPED_DAYS, BadAudio
from edge_classify.audio.stored import ReadFrames, open_stored
from edge_classify.audio.timeline import Stretch, Timeline

_MARKER_FRAMES = 256
_COUNT_FRAMES = 32
_ZERO_FRAMES = _MARKER_FRAMES - _COUNT_FRAMES
_PLAIN_PROBE_FRAMES = 1 << 21
_DECODED_PROBE_FRAMES = 1 << 15
_EXPAND = "If it is genuine, expand it into shorter files with the AudioMoth Configuration App."


def begins_with_markers(layout: Layout) -> bool:
    """For a file whose name and comment no longer say that it was triggered."""
    frames = _PLAIN_PROBE_FRAMES if layout.data_offset else _DECODED_PROBE_FRAMES
    with open_stored(layout) as read:
        runs = _zero_runs(read, min(frames, layout.sound.stop))
        return any(_marker_blocks(read, zeros.start) for zeros in runs)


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
            if skipped > MAX_SKIPPED_DAYS * 86_400 * layout.header_rate:
                raise BadAudio(
                    f"Its trigger markers skip more than the limit of {MAX_SKIPPED_DAYS} days "
                    "of silence, so the file is probably damaged."
                )
    if sound_start < layout.sound.stop:
        frames = layout.sound.stop - sound_start
        stretches.append(Stretch(sound_start + skipped, sound_start, frames))
    return Timeline(tuple(stretches), layout.frames + skipped)


def _marker_blocks(read: ReadFrames, zeros_start: int) -> int | None:
    if zeros_start < _COUNT_FRAMES:
        return None
    bits = read(zeros_start - _COUNT_FRAMES, _COUNT_FRAMES)[:, 0]
    if not (np.abs(bits) == 1).all():
        return None
    return int.from_bytes(np.packbits(bits > 0, bitorder="little").tobytes(), "little")


def _zero_runs(read: ReadFrames, frames: int) -> Iterator[range]:
    """Every run of exact zeros that is as long as a marker's, which no microphone produces."""
    run_start = 0  # One past the last sample that was not zero.
    for start in range(0, frames, BLOCK_FRAMES):
        samples = read(start, min(BLOCK_FRAMES, frames - start))[:, 0]
        if _is_all_sound(samples) and start - run_start < _COUNT_FRAMES:
            tail = np.flatnonzero(samples[-_ZERO_FRAMES:][::-1])
            run_start = start + len(samples) - int(tail[0])
            continue
        sound = np.flatnonzero(samples) + start
        if not len(sound):
            continue
        starts = np.concatenate(([run_start], sound[:-1] + 1))
        for index in np.flatnonzero(sound - starts >= _ZERO_FRAMES):
            yield range(int(starts[index]), int(sound[index]))
        run_start = int(sound[-1]) + 1
    if frames - run_start >= _ZERO_FRAMES:
        yield range(run_start, frames)


def _is_all_sound(samples: NDArray[np.generic]) -> bool:
    """A quick look at every 16th sample: each long run of zeros covers a whole row of four."""
    if len(samples) < _MARKER_FRAMES:
        return False
    rows = np.ascontiguousarray(samples[: len(samples) // 64 * 64 : 16]).view(np.uint64)
    return bool(rows.all())
