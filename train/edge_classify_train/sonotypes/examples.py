"""A library's examples, as pictures with a box round the sound."""

import hashlib
import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from edge_classify.audio.limits import BadAudio
from edge_classify.detect.boxes import Box, enclose, find_boxes
from edge_classify.detect.front_end import FrontEnd, Picture, Power
from edge_classify.detect.picture import picture_at, recorded
from edge_classify.detect.spectrogram import StreamingSpectrogram, spectrogram
from edge_classify.recorders.recording import Recording
from edge_classify_train.augment.hiss import usable_floor
from edge_classify_train.data.audio import mono, open_entry, sample_rate_of
from edge_classify_train.data.library import Call, Entry, LeftOut

_SOUNDS_IN_CLIP = 4
_FAINTER_DB = 10  # A window this much fainter than a clip's best may hold nothing of its class.
_WINDOWS_AT_ONCE = 30
_SAME_SOUND = 0.5


@dataclass(frozen=True, slots=True)
class Source:
    """One thing that a person labelled: a call in a table, or a whole clip."""

    entry: Entry
    label: str
    call: Call | None = None


@dataclass(frozen=True, slots=True)
class Sound:
    levels: NDArray[np.uint8]
    box: Box

    @classmethod
    def of(cls, picture: Picture, box: Box) -> "Sound":
        return cls(np.rint(255 * picture).astype(np.uint8), box)

    @property
    def picture(self) -> Picture:
        return self.levels * np.float32(1 / 255)


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    source: Source
    sounds: tuple[Sound, ...]
    """The clearest first."""
    found: bool = True
    """Whether the box finder finds it by itself."""
    digest: bytes = field(init=False)

    def __post_init__(self) -> None:
        first = self.sounds[0]
        digest = hashlib.sha256(first.levels.tobytes() + repr(first.box).encode()).digest()
        object.__setattr__(self, "digest", digest[:16])

    @property
    def label(self) -> str:
        return self.source.label

    @property
    def group(self) -> str:
        return self.source.entry.group


def sources_in(entries: Iterable[Entry], most: int, seed: int) -> list[Source]:
    """At most so many of each class."""
    by_label = defaultdict(list)
    for entry in entries:
        for call in entry.calls:
            by_label[call.label].append(Source(entry, call.label, call))
        if entry.label and not entry.calls:
            by_label[entry.label].append(Source(entry, entry.label))
    rng = np.random.default_rng(seed)
    return [
        sources[index]
        for _, sources in sorted(by_label.items())
        for index in sorted(rng.permutation(len(sources))[:most])
    ]


def read_examples(
    sources: Sequence[Source], front_end: FrontEnd
) -> tuple[list[Example], list[LeftOut]]:
    """The examples, each once, and why any source gave none."""
    examples: dict[bytes, Example] = {}
    left_out = []
    for source in sources:
        what = f"The call at {source.call.start_s:g} s" if source.call else "It"
        try:
            example = _read(source, front_end)
        except BadAudio as fault:
            reason = fault.reason
        else:
            if example and example.digest not in examples:
                examples[example.digest] = example
                continue
            reason = f"{what} is silent, or lies outside the recording or the model's band."
            if example:
                reason = (
                    f"{what} is the same sound as {examples[example.digest].source.entry.path}."
                )
        left_out.append(LeftOut(source.entry.path, reason))
    return list(examples.values()), list(dict.fromkeys(left_out))


def fingerprint(examples: Iterable[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(example.digest + example.label.encode(errors="replace"))
    return digest.hexdigest()


def _read(source: Source, front_end: FrontEnd) -> Example | None:
    recording = open_entry(source.entry, front_end.min_sample_rate)
    if source.call:
        return _call(source, source.call, recording, front_end)
    candidates = _clip_windows(recording, source.entry.channel, front_end)
    best = heapq.nlargest(_SOUNDS_IN_CLIP, candidates, key=lambda each: each[0])
    sounds = tuple(sound for level_db, sound in best if level_db >= best[0][0] - _FAINTER_DB)
    return Example(source, sounds) if sounds else None


def _power(
    recording: Recording, channel: int | None, front_end: FrontEnd, start_s: float, length_s: float
) -> Power:
    samples = mono(recording.span(start_s, length_s), channel)
    return spectrogram(samples, sample_rate_of(recording), front_end)


def _clip_windows(
    recording: Recording, channel: int | None, front_end: FrontEnd
) -> Iterator[tuple[float, Sound]]:
    """Each window of a clip, with how far its sound stands out, in decibels."""
    length_s = _WINDOWS_AT_ONCE * front_end.window_s
    for part in range(math.ceil((recording.duration_s or 0) / length_s)):
        power = _power(recording, channel, front_end, part * length_s, length_s)
        if not len(recorded(power)):
            continue
        floor = usable_floor(recorded(power), front_end)
        standing = uniform_filter(np.nan_to_num(power / floor), 5).max(axis=1)
        hop = front_end.hop_columns
        for first in range(0, max(1, len(power) - hop), hop):
            picture = picture_at(power, first, front_end)
            if picture.any():
                level_db = 10 * math.log10(
                    max(1, standing[first : first + front_end.columns].max())
                )
                yield level_db, Sound.of(picture, _main_box(picture, front_end))


def _main_box(picture: Picture, front_end: FrontEnd) -> Box:
    boxes = find_boxes(picture, front_end) if front_end.view == "boxes" else []
    return max(boxes, key=lambda box: picture[box.cells].max(), default=enclose(picture, front_end))


def centred_window(
    recording: Recording, channel: int | None, middle_s: float, front_end: FrontEnd
) -> tuple[Picture, float, float]:
    """The picture around a moment, the time at which it starts, and the length of a column."""
    column_s = StreamingSpectrogram(sample_rate_of(recording), front_end).column_s
    window_s = front_end.columns * column_s
    end_s = max(window_s, middle_s + window_s / 2)
    from_s = max(0, end_s - front_end.floor_columns * column_s)
    power = _power(recording, channel, front_end, from_s, end_s - from_s + front_end.frame_s)
    first = round((end_s - window_s - from_s) / column_s)
    start_s = from_s + first * column_s + front_end.frame_s / 4  # Frames reach past their column.
    return picture_at(power, first, front_end), start_s, column_s


def _call(source: Source, call: Call, recording: Recording, front_end: FrontEnd) -> Example | None:
    """The window centred on a call, with the box that the finder would give it."""
    middle_s = (call.start_s + call.end_s) / 2
    picture, start_s, column_s = centred_window(
        recording, source.entry.channel, middle_s, front_end
    )
    times = (np.array([call.start_s, call.end_s]) - start_s) / column_s
    pitches = [call.low_hz or 0, call.high_hz or front_end.high_hz]
    bands = np.interp(pitches, front_end.band_edges_hz, np.arange(front_end.bands + 1))
    times = times.clip(0, front_end.columns)
    drawn = Box(int(times[0]), math.ceil(times[1]), int(bands[0]), math.ceil(bands[1]))
    if not picture[drawn.cells].any():
        return None
    if front_end.view == "window":
        return Example(source, (Sound.of(picture, enclose(picture, front_end)),))
    found = [box for box in find_boxes(picture, front_end) if _same_sound(box, drawn)]
    if found:
        box = max(found, key=lambda box: box.shared_bands(drawn) * box.shared_columns(drawn))
    else:
        within = np.zeros_like(picture)
        within[drawn.cells] = picture[drawn.cells]
        box = enclose(within, front_end)
    return Example(source, (Sound.of(picture, box),), found=bool(found))


def _same_sound(found: Box, drawn: Box) -> bool:
    in_time = found.shared_columns(drawn) / found.joined(drawn).columns
    return in_time >= _SAME_SOUND and found.shared_bands(drawn) >= _SAME_SOUND * found.bands
