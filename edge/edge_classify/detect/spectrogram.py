"""Samples to power by column and band, half a window at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fftpack
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd, Power

_SAMPLES_IN_CACHE = 131_072
_DC_BINS = 2  # A periodic Hann window confines a constant to these.
_ROUNDING_OF_DC = 1e-12  # Less power than this beside a constant is rounding, not sound.


class _Transform:
    """The arithmetic for one sample rate. Sound is framed at its own rate, never resampled."""

    def __init__(self, sample_rate: int, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self.overlap = max(2, round(sample_rate * front_end.frame_s / 2))
        self.column_samples = self.overlap * front_end.frames_per_column
        self._columns_at_once = 4 * max(1, _SAMPLES_IN_CACHE // self.column_samples // 4)
        hann = np.hanning(2 * self.overlap + 1)[:-1]
        # With a row for each frame, numpy tapers a whole piece in one loop.
        self._taper = np.tile((hann / hann.sum()).astype(np.float32), (self._columns_at_once, 1))
        self._each_band = np.ones(front_end.bands, np.float32)

        edges = front_end.band_edges_hz * front_end.frame_s
        edges = edges[edges <= self.overlap + 1]
        self._heard_bands = max(0, len(edges) - 1)
        # Weights come in pairs, for the real and the imaginary part of each bin.
        whole_bins = front_end.scale == "linear" and np.allclose(edges, edges.round())
        if self._heard_bands and whole_bins and round(edges[-1]) <= self.overlap:
            self._parts = slice(2 * round(edges[0]), 2 * round(edges[-1]))
            self._weights = np.ones(2 * round(edges[1] - edges[0]), np.float32)
        else:
            bins = np.arange(min(self.overlap + 1, int(edges.max(initial=0)) + 1))[:, None]
            share = np.minimum(bins + 1, edges[1:]) - np.maximum(bins, edges[:-1])
            self._parts = slice(1, min(2 * len(bins), 2 * self.overlap + 1))
            self._weights = share.clip(0).repeat(2, axis=0).astype(np.float32)[self._parts]

    def columns_in(self, samples: int) -> int:
        return max(0, (samples - self.overlap) // self.column_samples)

    def power(self, samples: NDArray[Any]) -> Power:
        """Works a piece at a time, so that the piece stays in the processor's cache."""
        columns = self.columns_in(len(samples))
        power = np.zeros((columns, self._front_end.bands), np.float32)
        dc = np.empty(columns, np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            for first in range(0, columns, self._columns_at_once):
                end = min(first + self._columns_at_once, columns)
                piece = samples[
                    first * self.column_samples : end * self.column_samples + self.overlap
                ]
                self._transform_piece(piece, dc[first:end], power[first:end])
            total = power @ self._each_band
            power[~(np.isfinite(total) & (total > dc**2 * _ROUNDING_OF_DC))] = np.nan
        return power

    def _transform_piece(self, piece: NDArray[Any], dc: NDArray[np.float32], power: Power) -> None:
        """Fill in each column's constant part, and the power of its bands."""
        samples = np.ascontiguousarray(piece, np.float32)
        shape = self._front_end.frames_per_column, len(dc), 2 * self.overlap
        strides = 4 * self.overlap, 4 * self.column_samples, 4
        work = np.empty(1 + math.prod(shape), np.float32)
        rows = work[1:].reshape(shape)
        untapered = np.ndarray(shape, np.float32, samples, strides=strides)
        np.multiply(untapered, self._taper[: len(dc)], out=rows)
        # Unlike scipy.fft, this works in place. A row becomes the constant, then each bin's parts.
        spectra = scipy.fftpack.rfft(rows, overwrite_x=True)
        if not np.may_share_memory(spectra, rows):  # Copied onto itself, it costs a second FFT.
            rows[:] = spectra
        dc[:] = rows[0, :, 0]
        summed, *later_frames = np.square(rows, out=rows)
        for frames in later_frames:
            summed += frames
        summed[:, : 2 * _DC_BINS - 1] = 0
        # Seen from one place earlier, bin k is at 2k.
        parts = np.ndarray((len(dc), shape[2] + 1), np.float32, work, strides=summed.strides)
        if self._parts.start == 0:
            parts[:, 0] = 0  # It belongs to the row before.
        pooled = parts[:, self._parts].reshape(-1, len(self._weights)) @ self._weights
        power[:, : self._heard_bands] = pooled.reshape(len(dc), self._heard_bands)


_transform = lru_cache(maxsize=16)(_Transform)


def _full_scale_power(samples: NDArray[Any]) -> float:
    return 4.0 ** (8 * samples.itemsize - 1) if samples.dtype.kind == "i" else 1


def spectrogram(samples: NDArray[Any], sample_rate: int, front_end: FrontEnd) -> Power:
    """The power of a whole mono clip. Digital silence counts as not recorded."""
    power = _transform(sample_rate, front_end).power(samples)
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
        self._samples = np.empty(self._hop_samples + self._transform.overlap, np.float32)
        self._filled = 0
        self._full_scale_power = 1.0
        self._next_column = 0

    def feed(self, samples: NDArray[Any]) -> Iterator[Hop]:
        """All of a stream's samples are of one type."""
        self._full_scale_power = _full_scale_power(samples)
        yield from self._write(samples)

    def skip(self, frames: int) -> Iterator[Hop]:
        """Let time pass that was not recorded, at a cost that does not grow with its length."""
        lead = min(frames, 3 * len(self._samples))  # Enough to push every sound out of the window.
        whole_hops, rest = divmod(frames - lead, self._hop_samples)
        yield from self._write(np.broadcast_to(np.float32("nan"), lead))
        self._next_column += whole_hops * self._hop_columns
        yield from self._write(np.broadcast_to(np.float32("nan"), rest))

    def finish(self) -> Iterator[Hop]:
        if self._transform.columns_in(self._filled):
            yield self._take()

    def _write(self, samples: NDArray[Any]) -> Iterator[Hop]:
        while len(samples):
            taken = samples[: len(self._samples) - self._filled]
            self._samples[self._filled : self._filled + len(taken)] = taken
            self._filled += len(taken)
            if self._filled == len(self._samples):
                yield self._take()
            samples = samples[len(taken) :]

    def _take(self) -> Hop:
        power = self._transform.power(self._samples[: self._filled])
        power *= 1 / self._full_scale_power
        hop = Hop(self._next_column, power)
        self._filled = max(0, self._filled - self._hop_samples)
        self._samples[: self._filled] = self._samples[self._hop_samples :][: self._filled]
        self._next_column += self._hop_columns
        return hop
