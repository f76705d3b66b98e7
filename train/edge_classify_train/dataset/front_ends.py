"""The band, window and resolution that suit a library's sounds."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from edge_classify.audio.layout import BadAudio
from edge_classify.detect.boxes import PictureBox, find_boxes
from edge_classify.detect.front_end import FrontEnd, Picture
from edge_classify.names import is_negative
from edge_classify.recorders.recording import Recording
from edge_classify_train.console import console
from edge_classify_train.data.audio import PowerStream, open_entry, sample_rate_of, window_around
from edge_classify_train.data.library import Call, Entry, Library
from edge_classify_train.data.split import evenly_spaced
from edge_classify_train.dataset.calls import box_of_call, box_to_show, found_box

SIDE = 224
"""Columns and bands in a view: the size on which ImageNet networks were trained."""

MAX_HZ = 128_000

_HEADERS_READ = 400
_RARE_RATES = 0.05  # The few slowest recordings are left out, rather than narrow everyone's band.
_CALLS_IN_PLAIN_WINDOW, _PLAIN_WINDOW_S = 6, (0.5, 4.0)
_LINEAR_ABOVE_HZ = 30_000
_FEWEST_BINS, _USUAL_BINS = 128, 1000  # Of one Fourier transform, up to the top of the band.
_MAX_WINDOW_S, _MAX_CLIP_WINDOW_S = 30, 5
_CYCLES_IN_WINDOW = 128_000  # Of the top frequency, at most: a second for bats.
_WINDOWS_PER_CALL = 2.2  # Windows overlap by half, so each call then lies whole in one.
_MEASURED_IN_CLASS, _MEASURED_WINDOWS = 6, 60
_BAND_MARGIN = 1.5
_JOINS = (0, 0.03, 0.08, 0.2)  # As shares of the window.
_ENOUGH_FOUND = 0.6
_SOUNDSCAPE_S = 6  # A longer clip of audible sound was not cut to one call.


class _CallOrClip(NamedTuple):
    label: str
    entry: Entry
    recording: Recording
    call: Call | None

    @property
    def duration_s(self) -> float:
        return self.call.end_s - self.call.start_s if self.call else self.recording.duration_s or 0


def choose_front_end(library: Library, *, views: bool = False) -> FrontEnd:
    """For a network that sees the plain picture or, with `views`, for a pretrained backbone."""
    sounds = list(_sounds(library))
    if not sounds:
        return view_front_end(0, MAX_HZ, 1, "window") if views else FrontEnd()
    return _for_views(sounds) if views else _for_plain_pictures(sounds)


def view_front_end(
    low_hz: float, high_hz: float, window_s: float, view: Literal["window", "boxes"]
) -> FrontEnd:
    """A front end for this band. Its window is longer if it needs to be, to resolve pitch."""
    column_s = max(min(window_s, _MAX_WINDOW_S) / SIDE, _FEWEST_BINS / high_hz / 2)
    frames = min(64, max(1, round(2 * column_s * high_hz / _USUAL_BINS)))
    ultrasonic = high_hz > _LINEAR_ABOVE_HZ
    # Steady sounds, such as cicadas, would sink into a noise floor. Ultrasonic recorders differ
    # too much in their own noise to do without one, and boxes are found against it.
    by_peak = view == "window" and not ultrasonic
    return FrontEnd(
        frame_s=min(0.5, math.ceil(2e4 * column_s / frames) / 1e4),
        frames_per_column=frames,
        columns=SIDE,
        bands=SIDE,
        low_hz=low_hz,
        high_hz=high_hz,
        scale="linear" if ultrasonic else "mel",
        level="peak" if by_peak else "floor",
        range_db=60 if by_peak else 80,
        floor_s=max(8, round(3 * SIDE * column_s)),
        min_sample_rate=max(1000, math.ceil(2 * high_hz)),
        view=view,
    )


def _sounds(library: Library) -> Iterator[_CallOrClip]:
    entries = [each for each in library.entries if not all(map(is_negative, each.labels))]
    for entry in entries[:: max(1, len(entries) // _HEADERS_READ)]:
        with suppress(BadAudio):  # Reading the dataset will say why.
            recording = open_entry(entry)
            for call in entry.calls or [None]:
                if not is_negative(label := call.label if call else str(entry.label)):
                    yield _CallOrClip(label, entry, recording, call)


def _rates(sounds: Sequence[_CallOrClip]) -> list[int]:
    return list({each.entry.path: sample_rate_of(each.recording) for each in sounds}.values())


def _for_plain_pictures(sounds: Sequence[_CallOrClip]) -> FrontEnd:
    """The default for ultrasound. For audible sound, band and window follow the recordings."""
    usual, rates = FrontEnd(), _rates(sounds)
    if median(rates) >= usual.min_sample_rate:
        return usual
    rate = int(np.quantile(rates, _RARE_RATES, method="lower"))
    windows_s = [_CALLS_IN_PLAIN_WINDOW * each.duration_s for each in sounds if each.call]
    wanted_s = median(windows_s or [each.duration_s for each in sounds])
    column_s = round(float(np.clip(wanted_s, *_PLAIN_WINDOW_S)) / usual.columns, 3)
    return FrontEnd(
        frame_s=2 * column_s,
        frames_per_column=1,
        high_hz=rate / 2,
        scale="mel",
        # A clip that is labelled as a whole may be one steady sound, which a floor would erase.
        level="floor" if windows_s else "peak",
        floor_s=max(usual.floor_s, 4 * usual.columns * column_s),
        min_sample_rate=rate,
    )


def _for_views(sounds: Sequence[_CallOrClip]) -> FrontEnd:
    """Boxes, where tables list calls that the box finder finds too. Otherwise whole windows."""
    top_hz = min(MAX_HZ, min(_rates(sounds)) / 2)
    timed = sum(bool(each.call) for each in sounds) > len(sounds) / 2
    lengths_s = [each.duration_s for each in sounds if bool(each.call) == timed]

    def window_s(high_hz: float) -> float:
        if timed:
            return _WINDOWS_PER_CALL * float(np.quantile(lengths_s, 0.9))
        most_s = min(_MAX_CLIP_WINDOW_S, _CYCLES_IN_WINDOW / high_hz)
        return min(most_s, 1.01 * float(np.quantile(lengths_s, 0.25)))

    by_label = defaultdict(list)
    for sound in sounds:
        by_label[sound.label].append(sound)
    sample = [x for own in by_label.values() for x in evenly_spaced(own, _MEASURED_IN_CLASS)]
    low_hz, high_hz = _band_of(sample, top_hz, window_s(top_hz), timed)
    if high_hz == top_hz < min(MAX_HZ, median(_rates(sounds)) / 2):
        slowest = min(sounds, key=lambda each: sample_rate_of(each.recording)).entry.path
        console.print(
            f"{slowest} holds nothing above {top_hz / 1000:g} kHz, so the model ends there. If "
            "your sounds reach higher, take out the recordings that were made at so low a rate."
        )
    if timed:
        boxes = view_front_end(low_hz, high_hz, window_s(high_hz), "boxes")
        joins_s = [round(share * boxes.window_s, 3) for share in _JOINS]
        choices = [boxes.model_copy(update={"join_s": join_s}) for join_s in joins_s]
        found = [
            sum(
                bool(box and found_box(drawn, box, each))
                for _, drawn, box in _pictures_of(sample, each)
            )
            for each in choices
        ]
        if max(found) >= _ENOUGH_FOUND * len(sample):
            return choices[int(np.argmax(found))]
    whole = view_front_end(low_hz, high_hz, window_s(high_hz), "window")
    is_long = not timed and median(lengths_s) > _SOUNDSCAPE_S
    return _for_soundscapes(whole) if is_long and whole.level == "peak" else whole


def _for_soundscapes(whole: FrontEnd) -> FrontEnd:
    """Keep the window, in half as many columns: they are less speckled, and cost half as much."""
    columns = {"columns": whole.columns // 2, "frames_per_column": 2 * whole.frames_per_column}
    return whole.model_copy(update=columns | {"view": "soundscape", "range_db": 100})


def _band_of(
    sample: Sequence[_CallOrClip], top_hz: float, window_s: float, timed: bool
) -> tuple[float, float]:
    """The lowest and highest frequency of a band that holds the typical example of every class."""
    by_floor = view_front_end(0, top_hz, window_s, "boxes")
    trials = [by_floor] if timed else [by_floor.model_copy(update={"view": "window"})]
    if not timed and (by_peak := view_front_end(0, top_hz, window_s, "window")).level == "peak":
        trials.append(by_peak)
    bounds = defaultdict(list)
    for trial in trials:
        for label, drawn, marked in _pictures_of(sample, trial):
            box = box_to_show(drawn, marked, trial)
            # If nothing stands out, the sound may be in any band.
            is_blank = trial.level == "floor" and not find_boxes(drawn, trial)
            edges = [0, -1] if is_blank else [box.first_band, box.end_band]
            bounds[trial.level, label].append(trial.band_edges_hz[edges])
    if not bounds:
        return 0, top_hz
    typical = np.array([np.median(own, axis=0) for own in bounds.values()])
    low_hz, high_hz = typical[:, 0].min() / _BAND_MARGIN, typical[:, 1].max() * _BAND_MARGIN
    return float(low_hz // 50 * 50), float(min(top_hz, max(500, -(-high_hz // 500) * 500)))


def _pictures_of(
    sounds: Sequence[_CallOrClip], front_end: FrontEnd
) -> Iterator[tuple[str, Picture, PictureBox | None]]:
    """The window around each call, with its box, or the loudest window of each clip."""
    for label, entry, recording, call in sounds:
        with suppress(BadAudio):
            if call is None:
                windows = PowerStream(recording, front_end, entry.channel).windows()
                pictures = [window.picture for window in islice(windows, _MEASURED_WINDOWS)]
                if pictures:
                    yield label, max(pictures, key=lambda each: each.max()), None
                continue
            middle_s = (call.start_s + call.end_s) / 2
            drawn, start_s, column_s = window_around(recording, entry.channel, middle_s, front_end)
            box = box_of_call(call, start_s, front_end.columns, column_s, front_end)
            if box and drawn[box.cells].any():
                yield label, drawn, box
