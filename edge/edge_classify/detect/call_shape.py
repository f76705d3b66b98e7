"""How an event's calls rise and fall, traced column by column in the detector's spectrogram.

The network's cells are 16 columns long, so its features miss what happens within a call: a rat's
trill, a mouse's smooth arch, a bat's sweep. The shape says nothing of the time between calls,
so one call that was cut out compares with a whole bout. Its last byte is the calls' usual pitch.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.features import Features, Vectors, as_bytes, as_vectors, unit_length
from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.detect.picture import noise_floor, ranked, recorded

Floats = NDArray[np.float32]

# The shape is three histograms, with bins at these values. Slopes are arcsinh(bands per column).
_SLOPE_BINS = np.linspace(-3, 3, 7, dtype=np.float32)
_DRIFT_BINS = np.linspace(-3, 3, 9, dtype=np.float32)
_WIDTH_BINS = np.linspace(0, 5, 6, dtype=np.float32)  # log2(bands)
SHAPE_SIZE = len(_SLOPE_BINS) ** 2 + len(_DRIFT_BINS) + len(_WIDTH_BINS) + 1

_DRIFT_COLUMNS = 3
_DRIFT_WEIGHT, _WIDTH_WEIGHT = 0.7, 0.8
_RIDGE_BANDS = 3  # The pitch of a column is the mean of its loudest band and this many beside it.
_HEARD_DB = 11  # Noise stays below this level over the floor.
_ECHO_DB = 25  # A column that is this much fainter than the loudest is left out.
_CLEAR_DB = 12  # A column counts fully from this far above the faintest that counts at all.
_DEEPEST_FLOOR = 1e-9
_USUAL_NOISE = 2  # Plain noise lies about this many times over the floor.
_BAND_STRIDE = 4  # Every fourth band is enough to show a click.


def call_shape(power: Power, inside: range, bands: slice, front_end: FrontEnd) -> bytes:
    """Return the shape of the calls in these columns and bands. The rest shows the noise floor."""
    heard = recorded(power)
    if not len(heard) or not len(power[inside.start : inside.stop]):
        return bytes(SHAPE_SIZE)
    level = _levels(power[inside.start : inside.stop], noise_floor(heard, front_end), bands)
    top = level[np.arange(len(level)), level.argmax(axis=1)]  # Thrice as fast as `max`.
    top_db = 10 * np.log10(top)
    least_db = max(min(_HEARD_DB, top_db.max() - 3), top_db.max() - _ECHO_DB)
    weight = (top_db - least_db).clip(0, _CLEAR_DB)
    is_call = weight > 0

    pitch, width = np.zeros((2, len(level)), np.float32)
    pitch[is_call], width[is_call] = _ridge(level[is_call] / top[is_call, None], top[is_call])
    slope, slope_weight = np.diff(pitch), np.minimum(weight[1:], weight[:-1])
    [pairs] = np.minimum(slope_weight[1:], slope_weight[:-1]).nonzero()
    pair_weight = np.minimum(slope_weight[pairs], slope_weight[pairs + 1])
    before, after = (_binned(np.arcsinh(slope[at]), _SLOPE_BINS) for at in (pairs, pairs + 1))
    drift = (pitch[_DRIFT_COLUMNS:] - pitch[:-_DRIFT_COLUMNS]) / 2
    drift_weight = np.minimum(weight[_DRIFT_COLUMNS:], weight[:-_DRIFT_COLUMNS]) * is_call[1:-2]
    drifts = drift_weight > 0
    histograms = [
        (1, ((before.T * pair_weight) @ after).ravel()),
        (_DRIFT_WEIGHT, drift_weight[drifts] @ _binned(np.arcsinh(drift[drifts]), _DRIFT_BINS)),
        (_WIDTH_WEIGHT, weight[is_call] @ _binned(np.log2(width[is_call]), _WIDTH_BINS)),
    ]
    shape = as_bytes(np.hstack([share * unit_length(np.sqrt(each)) for share, each in histograms]))
    usual_band = round(float(weight @ pitch / weight.sum()))
    return shape + bytes([round(12 * np.log2(front_end.band_centres_hz[bands][usual_band] + 1))])


def shape_vectors(events: Sequence[Features]) -> Vectors:
    """Return the events' histograms. An event that has no shape gets a row of zeros."""
    size = SHAPE_SIZE - 1
    return as_vectors((each.shape[:size] or bytes(size) for each in events), size)


def pitches(events: Sequence[Features]) -> Floats:
    """Return the events' pitches in octaves above 1 Hz, or NaN for one that has no shape."""
    semitones = [each.shape[-1] if any(each.shape[-1:]) else np.nan for each in events]
    return np.array(semitones, np.float32) / np.float32(12)


def _levels(power: Power, floor: Power, bands: slice) -> Floats:
    """Return these bands' power over the floor, less any click or rustle that fills a column."""
    gain = 1 / np.maximum(floor, floor.max() * _DEEPEST_FLOOR + 1e-30)
    [sampled] = (floor[::_BAND_STRIDE] > 0).nonzero()
    level: Floats = power[:, bands] * gain[bands]
    if len(sampled):
        across = power.take(sampled * _BAND_STRIDE, axis=1) * gain[sampled * _BAND_STRIDE]
        level /= np.fmax(ranked(across, len(sampled) // 2)[:, None] / _USUAL_NOISE, 1)
    return np.fmax(level, np.float32(1), out=level)


def _ridge(shares: Floats, top: Floats) -> tuple[Floats, Floats]:
    """Return each column's pitch and width in bands. `shares` are of its loudest band, `top`."""
    is_loud = (shares >= 1 / 16) & (shares * top[:, None] >= np.minimum(top, 8)[:, None])
    numbers = np.arange(shares.shape[1], dtype=np.float32)
    near = shares * is_loud * (abs(numbers - shares.argmax(axis=1)[:, None]) <= _RIDGE_BANDS)
    return near @ numbers / near.sum(axis=1), is_loud.sum(axis=1).clip(1).astype(np.float32)


def _binned(values: Floats, bins: Floats) -> Floats:
    """Share each value among the bins near it, so that a small change moves the result little."""
    steps = (values.clip(bins[0], bins[-1])[:, None] - bins) / (bins[1] - bins[0])
    shares: Floats = np.exp(-(steps**2))
    return shares
