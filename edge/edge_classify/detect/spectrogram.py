"""Samples to power by column and band, half a window at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from edge_classify.audio.ring import RingBuffer
from edge_classify.detect.front_end import FrontEnd, Power

_SAMPLES_IN_CACHE = 32_768
_DC_BINS = 2  # A periodic Hann window confines a constant to these.
_ROUNDING_OF_DC = 1e-12  # Less power than this beside a constant is rounding, not sound.


class _Transform:
    """The arithmetic for one sample rate. Sound is framed at its own rate, never resampled."""

    def __init__(self, sample_rate: int, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self.overlap = max(2, round(sample_rate * front_end.frame_s / 2))
        self.column_samples = self.overlap * front_end.frames_per_column
        hann = np.hanning(2 * self.overlap + 1)[:-1]
        self._taper = (hann / hann.sum()).astype(np.float32)

        edges = front_end.band_edges_hz * front_end.frame_s
        edges = edges[edges <= self.overlap + 1]
        self._heard_bands = max(0, len(edges) - 1)
        # Weights come in pairs, for the real and the imaginary part of each bin.
        if self._heard_bands and front_end.scale == "linear" and np.allclose(edges, edges.round()):
            self._parts = slice(2 * round(edges[0]), 2 * round(edges[-1]))
            self._weights = np.ones(2 * round(edges[1] - edges[0]), np.float32)
        else:
            bins = np.arange(min(self.overlap + 1, int(edges.max(initial=0)) + 1))[:, None]
            share = np.minimum(bins + 1, edges[1:]) - np.maximum(bins, edges[:-1])
            self._parts = slice(0, 2 * len(bins))
            self._weights = share.clip(0).repeat(2, axis=0).astype(np.float32)

    def columns_in(self, samples: int) -> int:
        return max(0, (samples - self.overlap) // self.column_samples)

    def power(self, read: Callable[[int, int], NDArray[np.float32]], columns: int) -> Power:
        """`read(start, end)` gives the samples, a piece at a time, so that they stay in cache."""
        power = np.zeros((columns, self._front_end.bands), np.float32)
        dc = np.empty(columns, np.float32)
        at_once = max(1, _SAMPLES_IN_CACHE // self.column_samples)
        with np.errstate(over="ignore", invalid="ignore"):
            usual_buffer = np.setbufsize(256)  # Or numpy copies each frame before it tapers it.
            for first in range(0, columns, at_once):
                end = min(first + at_once, columns)
                samples = read(
                    first * self.column_samples, end * self.column_samples + self.overlap
                )
                dc[first:end], power[first:end, : self._heard_bands] = self._piece(samples)
            np.setbufsize(usual_buffer)
            total = power.sum(axis=1)
            power[~(np.isfinite(total) & (total > dc * dc * _ROUNDING_OF_DC))] = np.nan
        return power

    def _piece(self, samples: NDArray[np.float32]) -> tuple[NDArray[np.float32], Power]:
        """Each column's constant part, and the power of its bands."""
        columns, step = self.columns_in(len(samples)), samples.itemsize
        frames = np.ndarray(
            (columns, self._front_end.frames_per_column, 2 * self.overlap),
            np.float32,
            buffer=samples,
            strides=(self.column_samples * step, self.overlap * step, step),
        )
        parts = scipy.fft.rfft(frames * self._taper).view(np.float32)
        dc = parts[:, 0, 0].copy()
        parts[..., : 2 * _DC_BINS] = 0
        squares = np.einsum("cfp,cfp->cp", parts[..., self._parts], parts[..., self._parts])
        pooled = squares.reshape(-1, len(self._weights)) @ self._weights
        return dc, pooled.reshape(columns, self._heard_bands)


_transform = lru_cache(maxsize=16)(_Transform)


def _full_scale_power(samples: NDArray[Any]) -> float:
    return float(np.iinfo(samples.dtype).min) ** 2 if samples.dtype.kind == "i" else 1


def spectrogram(samples: NDArray[Any], sample_rate: int, front_end: FrontEnd) -> Power:
    """The power of a whole mono clip. Digital silence counts as not recorded."""
    transform = _transform(sample_rate, front_end)
    power = transform.power(
        lambda start, end: np.ascontiguousarray(samples[start:end], np.float32),
        transform.columns_in(len(samples)),
    )
    power /= _full_scale_power(samples)
    return power


@dataclass(frozen=True, slots=True)
class Hop:
    """Half a window of power. The last of a stream may be shorter."""

    first_column: int
    power: Power


class StreamingSpectrogram:
    """Cuts a stream at fixed places, so that the size of its blocks changes no result."""

    def __init__(self, sample_rate: int, front_end: FrontEnd) -> None:
        self._transform = _transform(sample_rate, front_end)
        self.column_s = self._transform.column_samples / sample_rate
        self._hop_columns = front_end.hop_columns
        self._hop_samples = front_end.hop_columns * self._transform.column_samples
        self._span = self._hop_samples + self._transform.overlap
        self._ring = RingBuffer(self._span)
        self._full_scale_power = 1.0
        self._next_sample = 0
        self._next_column = 0

    def feed(self, samples: NDArray[Any]) -> Iterator[Hop]:
        """All of a stream's samples are of one type."""
        self._full_scale_power = _full_scale_power(samples)
        yield from self._write(samples)

    def skip(self, frames: int) -> Iterator[Hop]:
        """Let time pass that was not recorded, at a cost that does not grow with its length."""
        lead = min(frames, 3 * self._span)  # Enough to push every sound out of the window.
        whole_hops, rest = divmod(frames - lead, self._hop_samples)
        yield from self._write(np.broadcast_to(np.float32("nan"), lead))
        self._next_column += whole_hops * self._hop_columns
        yield from self._write(np.broadcast_to(np.float32("nan"), rest))

    def finish(self) -> Iterator[Hop]:
        if self._transform.columns_in(self._ring.end - self._next_sample):
            yield self._take()

    def _write(self, samples: NDArray[Any]) -> Iterator[Hop]:
        while len(samples):
            wanted = self._next_sample + self._span - self._ring.end
            self._ring.write(samples[:wanted])
            if len(samples) >= wanted:
                yield self._take()
            samples = samples[wanted:]

    def _take(self) -> Hop:
        first = self._next_sample
        power = self._transform.power(
            lambda start, end: self._ring.read(first + start, first + end),
            self._transform.columns_in(self._ring.end - first),
        )
        power /= self._full_scale_power
        hop = Hop(self._next_column, power)
        self._next_sample += self._hop_samples
        self._next_column += self._hop_columns
        return hop
