"""Choosing a front end by measuring a library's sounds."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge_classify.audio.limits import BadAudio
from edge_classify.detect.boxes import find_boxes
from edge_classify.detect.front_end import FrontEnd
from edge_classify.errors import UserError
from edge_classify.recorders.recording import Recording
from edge_classify.store.labels import is_negative
from edge_classify_train.data.audio import open_entry, sample_rate_of
from edge_classify_train.data.library import Entry
from edge_classify_train.sonotypes.examples import Example, Source, read_examples
from edge_classify_train.sonotypes.front_ends import MAX_HZ, front_end_for

_MEASURED_IN_CLASS = 6
_BAND_MARGIN = 1.5
_MAX_CLIP_WINDOW_S = 10
_CYCLES_IN_WINDOW = 128_000  # Of the top frequency, at most: a second for bats, ten for gibbons.
_WINDOWS_PER_CALL = 2.2  # Windows overlap by half, so each call then lies whole in one.
_JOINS = (0, 0.03, 0.08, 0.2)  # As shares of the window.
_ENOUGH_FOUND = 0.6


def tailor(sources: Sequence[Source], data: Path) -> FrontEnd:
    """Boxes, where tables list calls that the box finder finds too. Otherwise whole windows."""
    targets = [source for source in sources if not is_negative(source.label)]
    recordings: dict[Entry, Recording] = {}
    for entry in {source.entry for source in targets}:
        with suppress(BadAudio):  # Reading the examples will say why.
            recordings[entry] = open_entry(entry)
    targets = [source for source in targets if source.entry in recordings]
    if not targets:
        raise UserError(
            f"{data} has no readable example of a sound to detect. Add a class other than noise, "
            "or run edge-classify on the recordings to see what is wrong with them."
        )
    top_hz = min(MAX_HZ, *(sample_rate_of(each) / 2 for each in recordings.values()))
    calls_s = [each.call.end_s - each.call.start_s for each in targets if each.call]
    clips_s = [recordings[each.entry].duration_s or 0 for each in targets if not each.call]
    timed = len(calls_s) > len(clips_s)

    def window_s(high_hz: float) -> float:
        if timed:
            return _WINDOWS_PER_CALL * float(np.quantile(calls_s, 0.9))
        most_s = min(_MAX_CLIP_WINDOW_S, _CYCLES_IN_WINDOW / high_hz)
        return min(most_s, 1.01 * float(np.quantile(clips_s, 0.25)))

    sample = _spread_over_classes(targets)
    low_hz, high_hz = _band(sample, top_hz, window_s(top_hz), timed)
    if timed:
        boxes = front_end_for(low_hz, high_hz, window_s(high_hz), "boxes")
        joins_s = [round(share * boxes.window_s, 3) for share in _JOINS]
        choices = [boxes.model_copy(update={"join_s": join_s}) for join_s in joins_s]
        found = [sum(each.found for each in read_examples(sample, fe)[0]) for fe in choices]
        if max(found) >= _ENOUGH_FOUND * len(sample):
            return choices[int(np.argmax(found))]
    return front_end_for(low_hz, high_hz, window_s(high_hz), "window")


def _spread_over_classes(sources: Sequence[Source]) -> list[Source]:
    by_label = defaultdict(list)
    for source in sources:
        by_label[source.label].append(source)
    return [
        source for own in by_label.values() for source in own[:: -(-len(own) // _MEASURED_IN_CLASS)]
    ]


def _band(
    sample: Sequence[Source], top_hz: float, window_s: float, timed: bool
) -> tuple[float, float]:
    """Wide enough for the typical example of every class."""
    by_floor = front_end_for(0, top_hz, window_s, "boxes")
    surveys = [by_floor] if timed else [by_floor.model_copy(update={"view": "window"})]
    if not timed and (by_peak := front_end_for(0, top_hz, window_s, "window")).level == "peak":
        surveys.append(by_peak)
    bounds = defaultdict(list)
    for survey in surveys:
        for example in read_examples(sample, survey)[0]:
            bounds[survey.level, example.label].append(_bounds_hz(example, survey))
    if not bounds:
        return 0, top_hz
    typical = np.array([np.median(own, axis=0) for own in bounds.values()])
    low_hz, high_hz = typical[:, 0].min() / _BAND_MARGIN, typical[:, 1].max() * _BAND_MARGIN
    return float(low_hz // 50 * 50), float(min(top_hz, max(500, -(-high_hz // 500) * 500)))


def _bounds_hz(example: Example, survey: FrontEnd) -> tuple[float, float]:
    sound, edges_hz = example.sounds[0], survey.band_edges_hz
    if survey.level == "floor" and not find_boxes(sound.picture, survey):
        return edges_hz[0], edges_hz[-1]  # Nothing stands out, so nothing can be ruled out.
    return edges_hz[sound.box.first_band], edges_hz[sound.box.end_band]
