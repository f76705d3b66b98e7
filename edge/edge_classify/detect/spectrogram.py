"""Samples to power by column and band, half a window at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from edge_classify.audio.ring import RingBuffer
from edge_classify.detect.front_end import FrontEnd, Power

_SAMPLES_IN_CACHE = 32_768
_DC_BINS = 2  # A periodic Hann window confines a constant to these.
_ROUNDING_OF_DC = 1e-12  # Less power than this beside a constant is rounding, not sound.


class _Transform:
    """The arithmetic for one sample rate. Recordings are framed at their own rate, not resampled."""

    def __init__(self, sample_rate: int, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self.overlap = max(2, round(sample_rate * front_end.frame_s / 2))
        self.column_samples = self.overlap * front_end.frames_per_column
        hann = np.hanning(2 * self.overlap + 1)[:-1]
        self._taper = (hann / hann.sum()).astype(np.float32)

        edges = front_end.band_edges_hz * front_end.frame_s
        edges = edges[edges <= self.overlap + 1]
        self._heard = max(0, len(edges) - 1)
        self._even = bool(np.allclose(edges, edges.round()) and front_end.scale == "linear")
        # Weights come in pairs, for the real and the imaginary part of each bin.
        if self._even and self._heard:
            self._bins = slice(2 * round(edges[0]), 2 * round(edges[-1]))
            self._weights = np.ones(2 * round(edges[1] - edges[0]), np.float32)
        else:
            self._even = False
            bins = np.arange(min(self.overlap + 1, int(edges.max(initial=0)) + 1))[:, None]
            share = np.minimum(bins + 1, edges[1:]) - np.maximum(bins, edges[:-1])
            self._bins = slice(0, 2 * len(bins))
            self._weights = share.clip(0).repeat(2, axis=0).astype(np.float32)

    @np.errstate(over="ignore", invalid="ignore")
    def __call__(self, samples: NDArray[np.float32]) -> Power:
        per_column = self._front_end.frames_per_column
        count = max(0, (len(samples) - self.overlap) // self.column_samples)
        step = samples.strides[0]
        frames = as_strided(
            samples, (count * per_column, 2 * self.overlap), (self.overlap * step, step)
        )
        power = np.zeros((count, self._front_end.bands), np.float32)
        dc = np.empty(count, np.float32)
        at_once = max(1, _SAMPLES_IN_CACHE // self.column_samples)
        for first in range(0, count, at_once):
            end = first + at_once
            tapered = frames[first * per_column : end * per_column] * self._taper
            parts = scipy.fft.rfft(tapered).view(np.float32)
            np.square(parts, out=parts)
            parts = parts.reshape(-1, per_column, parts.shape[1]).sum(axis=1)
            dc[first:end] = parts[:, 0]
            parts[:, : 2 * _DC_BINS] = 0
            power[first:end, : self._heard] = self._pool(parts[:, self._bins])
        total = power.sum(axis=1)
        power[~(np.isfinite(total) & (total > dc * _ROUNDING_OF_DC))] = np.nan
        return power

    def _pool(self, parts: Power) -> Power:
        if self._even:
            return (parts.reshape(-1, len(self._weights)) @ self._weights).reshape(len(parts), -1)
        return parts @ self._weights


_transform = lru_cache(maxsize=16)(_Transform)


def _as_float(samples: NDArray[Any]) -> NDArray[np.float32]:
    if samples.dtype.kind == "i":
        return np.multiply(samples, -1 / np.iinfo(samples.dtype).min, dtype=np.float32)
    return samples.astype(np.float32, copy=False)


def spectrogram(samples: NDArray[Any], sample_rate: int, front_end: FrontEnd) -> Power:
    """The power of a whole mono clip. Digital silence counts as not recorded."""
    return _transform(sample_rate, front_end)(_as_float(samples))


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
        self._ring = RingBuffer(2 * self._span)
        self._next_sample = 0
        self._next_column = 0

    def feed(self, samples: NDArray[Any]) -> Iterator[Hop]:
        while len(samples):
            wanted = self._next_sample + self._span - self._ring.end
            self._ring.write(_as_float(samples[:wanted]))
            if len(samples) >= wanted:
                yield self._take()
            samples = samples[wanted:]

    def skip(self, frames: int) -> Iterator[Hop]:
        """Let time pass that was not recorded, at a cost that does not grow with its length."""
        lead = min(frames, 3 * self._span)  # Enough to push every sound out of the window.
        whole_hops, rest = divmod(frames - lead, self._hop_samples)
        yield from self.feed(np.broadcast_to(np.float32("nan"), lead))
        self._next_column += whole_hops * self._hop_columns
        yield from self.feed(np.broadcast_to(np.float32("nan"), rest))

    def finish(self) -> Iterator[Hop]:
        if self._ring.end - self._next_sample >= (
            self._transform.column_samples + self._transform.overlap
        ):
            yield self._take()

    def _take(self) -> Hop:
        power = self._transform(self._ring.read(self._next_sample, self._ring.end))
        hop = Hop(self._next_column, power)
        self._next_sample += self._hop_samples
        self._next_column += self._hop_columns
        return hop
