"""Spectrograms for people to look at. They are finer in time than the detector's."""

import base64
import math
import struct
import zlib
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from edge_classify.detect.calls import call_band_hz
from edge_classify.sound.box import Box
from edge_classify.sound.event_sound import Sound

CLOSE_UP_S = 0.5
SHORTEST_VIEW_S = 0.02
_LEAST_BANDWIDTH_HZ = 80_000
_LEAST_REACH_HZ = 20_000
_NARROWEST_VIEW_HZ = 2000
_RANGE_DB = (20.0, 55.0)
_FAINT_DB = 14  # At the highest contrast, a sound this far above the noise is black.
_FRAMES_AT_ONCE = 64
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_INDEXED_COLOUR = 3
_SHADES = 48
_INKS = np.array([(255, 255, 255), (190, 211, 216), (74, 123, 150), (28, 46, 86), (5, 8, 20)])
_PALETTE = np.stack(
    [np.interp(np.linspace(0, len(_INKS) - 1, _SHADES), range(len(_INKS)), c) for c in _INKS.T], 1
).astype(np.uint8)


class Span(NamedTuple):
    """A range of values along the axis of a plot."""

    low: float
    high: float

    @property
    def length(self) -> float:
        return self.high - self.low

    def percent(self, value: float) -> float:
        """Return where `value` lies, from 0 to 100. A value outside is put at the nearer end."""
        return round(100 * min(max((value - self.low) / self.length, 0.0), 1.0), 2)

    def extent(self, part: "Span") -> tuple[float, float]:
        """Return where `part` begins and how long it is, in per cent."""
        return self.percent(part.low), round(self.percent(part.high) - self.percent(part.low), 2)

    def ticks(self, most: int) -> list[float]:
        """Return round values within the span, with at most `most` steps between them."""
        decade = 10.0 ** math.floor(math.log10(self.length / most))
        step = next(n * decade for n in (1, 2, 5, 10) if self.length / (n * decade) <= most)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)
        return [round(n * step, 6) for n in steps]


@dataclass(frozen=True, slots=True)
class Sonogram:
    """A picture, its axes, and the event's extent on them. Time counts from the event's start."""

    png: bytes
    ms: Span
    khz: Span
    event_ms: Span
    event_khz: Span

    @property
    def data_url(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


def loudest(sound: Sound, event: Box) -> tuple[float, float]:
    """Return the time (s) and frequency (Hz) at which the event stands out most."""
    heard = sound.between(event.offset_s, event.end_s)
    frame = fft.next_fast_len(sound.sample_rate // 500, real=True)
    samples = heard.samples if len(heard.samples) >= frame else np.zeros(frame, np.float32)
    starts = np.arange(0, len(samples) - frame + 1, frame)
    bin_hz = sound.sample_rate / frame
    first, last = (
        min(int(hz / bin_hz), frame // 2) for hz in call_band_hz(event.low_hz, event.high_hz)
    )
    power = _power(samples, starts, frame, frame, slice(first, last + 1))
    # A steady whine may be louder than the calls, but it is in most of the frames.
    power -= 0.9 * np.median(power[::7], axis=0)
    column, row = divmod(int(power.argmax()), power.shape[1])
    return heard.offset_s + (column + 0.5) * frame / sound.sample_rate, (first + row) * bin_hz


def view_around(sound: Sound, centre_s: float, length_s: float) -> Sound:
    """Return a part of the sound, centred on `centre_s` as nearly as its ends allow."""
    length_s = max(length_s, SHORTEST_VIEW_S)
    start_s = max(sound.offset_s, min(centre_s - length_s / 2, sound.end_s - length_s))
    return sound.between(start_s, start_s + length_s)


def close_up(sound: Sound, event: Box) -> Sound:
    """Return all of a short event, or the loudest part of a long one."""
    length_s = max(1.5 * event.duration_s, 0.1)
    if length_s <= CLOSE_UP_S:
        return view_around(sound, event.middle_s, length_s)
    return view_around(sound, loudest(sound, event)[0], CLOSE_UP_S)


def draw(
    view: Sound,
    event: Box,
    columns: int,
    rows: int,
    band_hz: Span | None = None,
    contrast: float = 0,
) -> Sonogram:
    """Draw the view at about this many pixels, by default in a band around the event's own.

    `contrast` runs from -1, which leaves only the loudest sounds, to 1, which darkens faint ones.
    """
    rate, length_s = view.sample_rate, view.end_s - view.offset_s
    reach_hz = max((_LEAST_BANDWIDTH_HZ - event.high_hz + event.low_hz) / 2, _LEAST_REACH_HZ)
    asked = band_hz or Span(event.low_hz - reach_hz, event.high_hz + reach_hz)
    low_hz = min(max(asked.low, 0), rate / 2 - _NARROWEST_VIEW_HZ)
    high_hz = min(max(asked.high, low_hz + _NARROWEST_VIEW_HZ), rate / 2)

    # A narrow band is drawn with longer frames, or it would be no sharper.
    narrowing = max(_LEAST_BANDWIDTH_HZ / (high_hz - low_hz), 1) if band_hz else 1
    frame = round(rate * min(max(length_s / 150, 0.0005), 0.002) * math.sqrt(narrowing))
    size = fft.next_fast_len(min(max(frame, round(rows * rate / (high_hz - low_hz))), 4 * frame))
    # Every sample is in some frame, and a column shows its loudest, so no click falls between.
    frames_per_column = max(1, math.ceil(2 * len(view.samples) / (columns * frame)))
    starts = np.linspace(0, len(view.samples), columns * frames_per_column).astype(int)
    samples = np.pad(view.floats, (frame // 2, frame - frame // 2))
    first, last = int(low_hz * size / rate), int(high_hz * size / rate)
    power = _power(samples, starts, frame, size, slice(first, last + 1))
    power = power.reshape(columns, frames_per_column, -1).max(axis=1)

    low, high = (
        max(int(hz * size / rate) - first, 0) for hz in call_band_hz(event.low_hz, event.high_hz)
    )
    shades = _shades(power, power[:, low : high + 1].max(initial=0), contrast)

    start_ms = 1000 * (view.offset_s - event.offset_s)
    return Sonogram(
        _indexed_png(shades.T[::-1], _PALETTE),
        ms=Span(start_ms, start_ms + 1000 * length_s),
        khz=Span((first - 0.5) * rate / size / 1000, (last + 0.5) * rate / size / 1000),
        event_ms=Span(0, 1000 * event.duration_s),
        event_khz=Span(event.low_hz / 1000, event.high_hz / 1000),
    )


def draw_whole_band(sound: Sound, columns: int, rows: int) -> bytes:
    """Return a PNG of all of a sound, from 0 Hz to half its sample rate."""
    frame = 2 * rows
    frames_per_column = max(1, math.ceil(2 * len(sound.samples) / (columns * frame)))
    starts = np.linspace(0, len(sound.samples), columns * frames_per_column).astype(int)
    power = _power(np.pad(sound.floats, rows), starts, frame, frame, slice(1, None))
    power = power.reshape(columns, frames_per_column, rows).max(axis=1)
    return _indexed_png(_shades(power, peak=power[:, rows // 8 :].max()).T[::-1], _PALETTE)


def _power(
    samples: NDArray[Any], starts: NDArray[np.int_], frame: int, size: int, bins: slice
) -> NDArray[np.float32]:
    """Return the power of the frames at `starts`, working on a few at a time to stay in cache."""
    frames, window = sliding_window_view(samples, frame), np.hanning(frame).astype(np.float32)
    blocks = np.array_split(starts, 1 + len(starts) // _FRAMES_AT_ONCE)
    return np.vstack([np.abs(fft.rfft(frames[at] * window, size)[:, bins]) ** 2 for at in blocks])


def _shades(power: NDArray[np.float32], peak: float, contrast: float = 0) -> NDArray[np.uint8]:
    """Shade the noise white and the call black, whatever the gain or the wind below the call."""
    heard = power[::3, ::3][power[::3, ::3] > 0]  # Skipped silence is not the noise floor.
    if not heard.size:
        return np.zeros(power.shape, np.uint8)
    noise = np.median(heard)
    db = 10 * np.log10(np.maximum(power / noise, 1))
    peak_db = 10 * math.log10(max(float(peak / noise), 1.0))
    depth_db = np.clip(peak_db, *_RANGE_DB)
    white_db = max(peak_db - depth_db, 0)
    black_db = white_db + depth_db
    if contrast > 0:
        white_db -= contrast * white_db
        black_db -= contrast * (black_db - _FAINT_DB)
    else:
        white_db -= 0.7 * contrast * depth_db
    level = (db - white_db) / (black_db - white_db)
    shades: NDArray[np.uint8] = (np.clip(level, 0, 1) * (_SHADES - 1)).astype(np.uint8)
    return shades


def _indexed_png(pixels: NDArray[np.uint8], palette: NDArray[np.uint8]) -> bytes:
    """Encode a PNG without an imaging library. Each pixel is the number of a row of `palette`."""
    height, width = pixels.shape
    unfiltered_rows = np.pad(pixels, ((0, 0), (1, 0)))
    return _PNG_SIGNATURE + b"".join(
        struct.pack(">I4s", len(body), kind) + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in [
            (b"IHDR", struct.pack(">IIBBxxx", width, height, 8, _INDEXED_COLOUR)),
            (b"PLTE", palette.tobytes()),
            (b"IDAT", zlib.compress(unfiltered_rows.tobytes(), level=1)),
            (b"IEND", b""),
        ]
    )
