"""What fitting, studies and previews all begin with."""

from contextlib import suppress
from statistics import median

import numpy as np

from edge_classify.audio.limits import BadAudio
from edge_classify.detect.front_end import FrontEnd
from edge_classify.store.labels import is_negative
from edge_classify_train.classifier.recipe import Recipe
from edge_classify_train.console import console
from edge_classify_train.data.audio import open_entry, sample_rate_of
from edge_classify_train.data.library import Library
from edge_classify_train.examples.stock import Stock, take_stock
from edge_classify_train.fitting.job import Job

_HEADERS_READ = 400
_RARE_RATES = 0.05  # The few slowest recordings are left out, rather than narrow everyone's band.
_CALLS_IN_A_WINDOW = 6
_WINDOW_S = 0.5, 4.0


def stock_for(job: Job, recipe: Recipe) -> Stock:
    front_end = recipe.front_end or suitable_front_end(job.library)
    console.print(
        f"Windows of {front_end.window_s:.3g} s, from {front_end.low_hz / 1000:g} "
        f"to {front_end.high_hz / 1000:g} kHz."
    )
    return take_stock(job.library, front_end, recipe.split, job.seed, job.work_folder)


def suitable_front_end(library: Library) -> FrontEnd:
    """The usual one for ultrasound. For audible sound, band and window follow the recordings."""
    usual = FrontEnd()
    entries = [each for each in library.entries if not all(map(is_negative, each.labels))]
    rates, lengths_s = [], []
    for entry in entries[:: max(1, len(entries) // _HEADERS_READ)]:
        with suppress(BadAudio):
            recording = open_entry(entry)
            rates.append(sample_rate_of(recording))
            lengths_s.append(recording.duration_s or 0)
    if not rates or median(rates) >= usual.min_sample_rate:
        return usual
    rate = int(np.quantile(rates, _RARE_RATES, method="lower"))
    calls_s = [call.end_s - call.start_s for entry in entries for call in entry.calls]
    wanted_s = _CALLS_IN_A_WINDOW * median(calls_s) if calls_s else median(lengths_s)
    column_s = round(float(np.clip(wanted_s, *_WINDOW_S)) / usual.columns, 3)
    return FrontEnd(
        frame_s=2 * column_s,
        frames_per_column=1,
        high_hz=rate / 2,
        scale="mel",
        # A clip that is labelled as a whole may be one steady sound, which a floor would erase.
        level="floor" if calls_s else "peak",
        floor_s=max(usual.floor_s, 4 * usual.columns * column_s),
        min_sample_rate=rate,
    )
