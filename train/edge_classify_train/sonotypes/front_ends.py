"""The band, window and resolution that suit a library's sounds."""

import math
from typing import Literal

from edge_classify.detect.front_end import FrontEnd

SIDE = 224
"""Columns and bands in a picture, as ImageNet networks were taught."""

MAX_HZ = 128_000

_ULTRASONIC_HZ = 30_000
_FEWEST_BINS, _USUAL_BINS = 128, 1000  # Of one Fourier transform, up to the top of the band.
_MAX_WINDOW_S = 30


def front_end_for(
    low_hz: float, high_hz: float, window_s: float, view: Literal["window", "boxes"]
) -> FrontEnd:
    """A front end for this band. Its window is longer if it needs to be, to resolve pitch."""
    column_s = max(min(window_s, _MAX_WINDOW_S) / SIDE, _FEWEST_BINS / high_hz / 2)
    frames = min(64, max(1, round(2 * column_s * high_hz / _USUAL_BINS)))
    ultrasonic = high_hz > _ULTRASONIC_HZ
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
