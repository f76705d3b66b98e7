"""Measuring each call of an event from its samples, as identification guides do.

calls.py finds the calls, to within a few milliseconds. Each is then traced through short frames,
from its loudest moment outwards, along its loudest harmonic.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from edge_classify.detect.calls import (
    MARGIN_COLUMNS,
    CallColumns,
    call_band_hz,
    event_bands,
    find_calls,
)
from edge_classify.detect.events import Event
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.spectrogram import spectrogram

Floats = NDArray[np.float32]

_FRONT_END = FrontEnd()
_FRAMES_S = (0.00025, 0.0005, 0.001, 0.002, 0.004)
_FRAMES_PER_CALL = 100  # A longer call gets longer frames, which resolve frequency better.
_STEPS_PER_FRAME = 6
_PADDING = 2
_LEAD_COLUMNS = 1.5  # Searched before a call, for its faint start. Calls lie further apart.
_PEAK_SMOOTHING_HZ = 1000
_STEEP_HZ = 2000  # Swept within one frame.
# Shares of a call's loudest point. Echoes come only after it, so its end is cut sooner.
_START = 10 ** (-30 / 10)
_END = 10 ** (-25 / 10)
_CLEAR = 10 ** (25 / 10)  # A frame is long enough if the call stands this far over its noise.
_FOLLOWED = 10 ** (9 / 10)  # Over the noise: enough to go on with a trace,
_FOUND = 10 ** (13 / 10)  # and enough to take it up again.
_JUMP = 10 ** (-10 / 10)  # Anything fainter, at another pitch or after a break, is an echo.
_BARELY = 10 ** (-18 / 10)  # Of the frames just inside an edge.
_HARMONIC_RATIOS = (2.0, 3.0)


@dataclass(frozen=True, slots=True)
class Call:
    """`offset_s` is on the event's own clock. `interval_s` runs to the start of the next call."""

    offset_s: float
    duration_s: float
    start_hz: float
    end_hz: float
    peak_hz: float
    low_hz: float
    high_hz: float
    interval_s: float | None = None


def count_calls(samples: Floats, sample_rate: int, start_s: float, event: Event) -> Event:
    """The event with `calls` and `peak_hz`, as the detector gives them."""
    excerpt = _Excerpt(samples, sample_rate, start_s, event)
    return excerpt.spans.added_to(event, excerpt.column / sample_rate)


def measure_calls(samples: Floats, sample_rate: int, start_s: float, event: Event) -> list[Call]:
    """`samples` begin `start_s` into the event's recording."""
    excerpt = _Excerpt(samples, sample_rate, start_s, event)
    noise = cache(excerpt.noise)
    calls = [_measure(excerpt, number, noise) for number in range(len(excerpt.spans.peaks_hz))]
    spaced = [
        replace(call, interval_s=round(following.offset_s - call.offset_s, 5))
        for call, following in pairwise(calls)
    ]
    return spaced + calls[-1:]


class _Excerpt:
    """An event and its margins, cut into the same columns as the detector cut it."""

    def __init__(self, samples: Floats, sample_rate: int, start_s: float, event: Event) -> None:
        self.rate = sample_rate
        self.band_hz = call_band_hz(event.low_hz, event.high_hz)
        self.column = round(sample_rate * _FRONT_END.frame_s / 2) * _FRONT_END.frames_per_column
        first = round((event.offset_s - start_s) * sample_rate) - MARGIN_COLUMNS * self.column
        columns = round(event.duration_s * sample_rate / self.column)
        length = (columns + 2 * MARGIN_COLUMNS + 1) * self.column - 1
        self.start_s = start_s + first / sample_rate
        at_hand = samples[max(first, 0) : max(first + length, 0)]
        self.samples = np.zeros(length, np.float32)
        self.samples[max(-first, 0) : max(-first, 0) + len(at_hand)] = at_hand

        bands, centres_hz = event_bands(event, _FRONT_END)
        power = spectrogram(self.samples, sample_rate, _FRONT_END)[:, bands]
        power[: -(min(first, 0) // self.column)] = np.nan
        power[(max(-first, 0) + len(at_hand)) // self.column :] = np.nan
        inside = range(MARGIN_COLUMNS, MARGIN_COLUMNS + columns)
        self.spans: CallColumns = find_calls(power, inside, centres_hz)
        heard = np.flatnonzero(~np.isnan(power[:, 0]))
        quiet = np.ones(len(power), bool)
        for first_column, end in zip(self.spans.first_columns, self.spans.end_columns, strict=True):
            quiet[max(first_column - 1, 0) : end + 1] = False
        self._quiet_columns = heard[quiet[heard]] if quiet[heard].any() else heard

    def spectra(self, centres: NDArray[np.intp], window: Floats) -> NDArray[np.complex64]:
        """Of the frames around these samples."""
        firsts = np.clip(centres - len(window) // 2, 0, len(self.samples) - len(window))
        frames = sliding_window_view(self.samples, len(window))[firsts]
        spectra: NDArray[np.complex64] = fft.rfft(frames * window, _fft_size(len(window)))
        return spectra

    def noise(self, frame: int) -> Floats:
        """The mean power of each bin between the calls, in frames of this many samples."""
        places = np.linspace(0, len(self._quiet_columns), 200, endpoint=False)
        centres = (self._quiet_columns[places.astype(int)] + 0.25 + places % 1) * self.column
        power = np.abs(self.spectra(centres.astype(np.intp), _hann(frame))) ** 2
        noise: Floats = np.median(power, axis=0) / np.log(2)  # The median ignores echoes.
        return noise.clip(min=noise.max() * 1e-12 + 1e-30)


def _measure(excerpt: _Excerpt, number: int, noise_of: Callable[[int], Floats]) -> Call:
    rate, spans = excerpt.rate, excerpt.spans
    first = max(round((spans.first_columns[number] - _LEAD_COLUMNS) * excerpt.column), 0)
    end = min(round((spans.end_columns[number] + 1) * excerpt.column), len(excerpt.samples))
    shortest_s = min((end - first) / rate / _FRAMES_PER_CALL, 0.001)
    for frame_s in (each for each in _FRAMES_S if each >= shortest_s):
        frame = 2 * max(round(frame_s * rate / 2), _STEPS_PER_FRAME)
        centres = np.arange(first + frame // 2, end - frame // 2, frame // _STEPS_PER_FRAME)
        spectra, noise = excerpt.spectra(centres, _hann(frame)), noise_of(frame)
        power, bin_hz = np.abs(spectra) ** 2, rate / _fft_size(frame)
        low, high = (min(round(hz / bin_hz), len(noise) - 1) for hz in excerpt.band_hz)
        band = slice(max(low - 1, 0), high + 2)
        if (power[:, band] / noise[band]).max() >= _CLEAR:
            break

    rows, bins = _trace(power, noise, band)
    times, hz = _reassigned(excerpt, centres[rows], bins, spectra[rows, bins], frame)
    points = np.stack([times, hz, centres[rows], power[rows, bins]])
    (start, start_hz), (stop, end_hz) = _edge(points, frame), _edge(points[:, ::-1], -frame)
    inner_hz = np.median(sliding_window_view(hz, 5), axis=1) if len(hz) >= 5 else hz
    low_hz, high_hz = min(start_hz, end_hz, inner_hz.min()), max(start_hz, end_hz, inner_hz.max())
    call = excerpt.samples[max(round(start) - frame // 2, 0) : round(max(start, stop)) + frame // 2]
    peak_hz = _peak_hz(call, rate, low_hz, high_hz, noise / np.sum(_hann(frame) ** 2))
    pitches_hz = np.clip([start_hz, end_hz, peak_hz, low_hz, high_hz], 0, rate / 2).round(-1)
    offset_s, duration_s = excerpt.start_s + start / rate, max(stop - start, 1) / rate
    return Call(round(offset_s, 5), round(duration_s, 5), *pitches_hz.tolist())


def _trace(power: Floats, noise: Floats, band: slice) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The frames in which the call is heard, and its bin in each."""
    level = power / noise
    clear = power[:, band] * (level[:, band] >= min(_FOUND, level[:, band].max()))
    strongest = clear.argmax(axis=1) + band.start
    top_row = int(clear.max(axis=1).argmax())
    top = power[top_row, strongest[top_row]]
    reach = 2 * _PADDING
    bins = {top_row: int(strongest[top_row])}
    earlier, later = range(top_row - 1, -1, -1), range(top_row + 1, len(power))
    for rows, least, least_after_break in (earlier, _START, _START), (later, _END, _JUMP):
        at, heard = bins[top_row], True
        for row in rows:
            low = max(at - reach, reach)
            near = low + int(power[row, low : max(at, low) + reach + 1].argmax())
            over_noise, share = (_FOLLOWED, least) if heard else (_FOUND, least_after_break)
            heard = level[row, near] >= over_noise and power[row, near] >= share * top
            other = int(strongest[row])
            if (
                power[row, other] >= max(_JUMP * top, 10 * power[row, near] * heard)
                and level[row, other] >= _FOUND
                and not _is_harmonic(at, other)
            ):
                near, heard = other, True
            if heard:
                bins[row] = at = near
    traced = np.array(sorted(bins))
    return traced, np.array([bins[row] for row in traced])


def _is_harmonic(one: int, other: int) -> bool:
    low, high = sorted((one, other))
    return any(abs(high - ratio * low) <= ratio * _PADDING for ratio in _HARMONIC_RATIOS)


def _reassigned(
    excerpt: _Excerpt,
    centres: NDArray[np.intp],
    bins: NDArray[np.intp],
    values: NDArray[np.complex64],
    frame: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The sample and frequency at which each bin's energy really lies, by spectral reassignment."""
    from_centre = np.arange(frame, dtype=np.float32) - frame // 2
    slope = (-np.pi / frame * np.sin(2 * np.pi * from_centre / frame)).astype(np.float32)
    cells = np.arange(len(bins)), bins
    late = (excerpt.spectra(centres, from_centre * _hann(frame))[cells] / values).real
    turning = (excerpt.spectra(centres, slope)[cells] / values).imag / (2 * np.pi)
    cycles = bins / _fft_size(frame) - np.clip(turning, -2 / frame, 2 / frame)
    return centres + np.clip(late, -frame / 2, frame / 2), cycles * excerpt.rate


def _edge(points: NDArray[np.float64], frame: int) -> tuple[float, float]:
    """The sample and frequency at one end of a call. `frame` is negative for its later end.

    `points` are the traced times, frequencies, frame centres and powers, from that end inwards.
    The outermost frame holds the call from its edge to the frame's inner end, with its energy a
    third of the way along. A steep sweep changes by kilohertz in that time, so it is extrapolated.
    """
    nearby = points[3, :_STEPS_PER_FRAME]
    # Frames that barely touch an abrupt edge hold more noise than call.
    times, hz, centres, _ = points[:, int((nearby >= _BARELY * nearby.max()).argmax()) :]
    edge = times[0] - (centres[0] + frame / 2 - times[0]) / 2
    near = slice(1 if len(hz) > 3 else 0, _STEPS_PER_FRAME + 3)  # The outermost is the noisiest.
    from_edge, near_hz = times[near] - edge, hz[near]
    if np.ptp(from_edge) < abs(frame) / 4:
        return float(edge), float(np.median(near_hz))
    extrapolated, span = np.polyfit(from_edge, near_hz, 1)[-1], np.ptp(near_hz)
    if span > _STEEP_HZ and len(hz) > 3 * _STEPS_PER_FRAME:  # Its curvature outweighs the noise.
        further = slice(1, 3 * _STEPS_PER_FRAME)
        extrapolated = np.polyfit(times[further] - edge, hz[further], 2)[-1]
    return float(edge), float(np.clip(extrapolated, near_hz[0] - span, near_hz[0] + span))


def _peak_hz(call: Floats, rate: int, low_hz: float, high_hz: float, noise: Floats) -> float:
    """The top of the call's smoothed spectrum. `noise` is per sample, from 0 Hz to the highest."""
    size = fft.next_fast_len(max(len(call), round(rate / 100)), real=True)
    hz = fft.rfftfreq(size, 1 / rate)
    power = np.abs(fft.rfft(call - call.mean(), size)) ** 2
    power -= len(call) * np.interp(hz, np.linspace(0, rate / 2, len(noise)), noise)
    taper = np.hanning(round(2 * _PEAK_SMOOTHING_HZ / hz[1]) | 1)
    first, last = np.searchsorted(hz, [low_hz, high_hz]).clip(max=len(hz) - 1)
    padded = np.pad(power, len(taper) // 2)[first : last + len(taper)]
    return float(np.clip(hz[first + np.convolve(padded, taper, "valid").argmax()], low_hz, high_hz))


def _hann(frame: int) -> Floats:
    return np.hanning(frame + 1)[:-1].astype(np.float32)


def _fft_size(frame: int) -> int:
    return int(fft.next_fast_len(_PADDING * frame, real=True))
