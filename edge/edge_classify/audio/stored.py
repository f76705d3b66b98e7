"""Samples exactly as a file stores them, addressed by stored frame."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedReader

import numpy as np

from edge_classify.audio.compressed import Decoder, open_decoder
from edge_classify.audio.layout import Encoding, Layout, Samples
from edge_classify.audio.limits import BadAudio

# Given a first frame and a count, returns exactly those frames in an array of their own.
ReadFrames = Callable[[int, int], Samples]


@contextmanager
def open_stored(layout: Layout) -> Iterator[ReadFrames]:
    if layout.data_offset is None:
        with open_decoder(layout.path) as decoder:
            yield partial(_decode, decoder, layout)
    else:
        with layout.path.open("rb") as file:
            yield partial(_read_plain, file, layout, layout.data_offset)


def _decode(decoder: Decoder, layout: Layout, start: int, frames: int) -> Samples:
    samples = decoder.read_frames(start, frames, layout.encoding)
    if len(samples) < frames:
        layout.path.stat()
        raise BadAudio("The compressed audio is damaged partway through.")
    return samples


def _read_plain(
    file: BufferedReader, layout: Layout, data_offset: int, start: int, frames: int
) -> Samples:
    encoding, shape = layout.encoding, (frames, layout.channels)
    frame_bytes = layout.channels * encoding.width_bytes
    # A spare byte in front lets each 24-bit sample be viewed as the top of a 32-bit one.
    spare = int(encoding is Encoding.INT24)
    raw = np.empty(spare + frames * frame_bytes, np.uint8)
    file.seek(data_offset + start * frame_bytes)
    if file.readinto(raw.data[spare:]) < frames * frame_bytes:
        raise OSError(errno.EIO, "The file became shorter while it was read", str(layout.path))
    match encoding:
        case Encoding.INT16:
            return raw.view(np.int16).reshape(shape)
        case Encoding.UINT8:
            return ((raw.astype(np.int16) - 128) * 256).astype(np.int16).reshape(shape)
        case Encoding.INT24:
            wide = np.ndarray(shape, np.int32, raw, strides=(frame_bytes, 3))
            return (wide >> 8).astype(np.float32) * np.float32(2.0**-23)
        case Encoding.INT32:
            return raw.view(np.int32).reshape(shape).astype(np.float32) * np.float32(2.0**-31)
        case Encoding.FLOAT32 | Encoding.FLOAT64:
            values = raw.view(encoding.value).reshape(shape)
            # One NaN or absurd value would poison every spectrum that it falls in.
            values[~(np.abs(values) <= 2.0**32)] = 0
            return values.astype(np.float32, copy=False)
