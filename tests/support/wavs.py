"""WAV files built byte by byte, the way recorders write them, without the product's own writer."""

import struct
from datetime import datetime

import numpy as np

DEVICE = "24E144055E080032"
SEGMENT_FRAMES = 16_384
# What is left of an AudioMoth's first 32 KiB once the 488-byte header is in it.
FIRST_SEGMENT_FRAMES = 16_140


def hiss(frames, seed=0, level=100):
    return np.random.default_rng(seed).normal(0, level, frames).round().astype(np.int16)


def chunk(chunk_id, body, pad=True):
    return chunk_id + struct.pack("<I", len(body)) + body + bytes(len(body) % 2 if pad else 0)


def fmt(rate, channels=1, bits=16, tag=1):
    frame_bytes = channels * bits // 8
    fields = (tag, channels, rate, rate * frame_bytes % 2**32, frame_bytes, bits)
    return chunk(b"fmt ", struct.pack("<HHIIHH", *fields))


def riff(*chunks):
    return chunk(b"RIFF", b"WAVE" + b"".join(chunks), pad=False)


def wav(samples, rate=250_000, before=b"", after=b""):
    """16-bit audio, shaped (frames,) or (frames, channels), between any other chunks."""
    assert samples.dtype == np.int16
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    return riff(fmt(rate, channels), before, chunk(b"data", samples.tobytes()), after)


def guano(fields, pad=True):
    lines = ["GUANO|Version:1.0", *(f"{key}:{value}" for key, value in fields.items())]
    return chunk(b"guan", "\n".join(lines).encode(), pad)


def wamd(records):
    values = {0: b"\1\0"} | {
        key: value.encode() if isinstance(value, str) else value for key, value in records.items()
    }
    body = b"".join(struct.pack("<HI", key, len(value)) + value for key, value in values.items())
    return chunk(b"wamd", body)


def audiomoth_comment(
    start=datetime(2024, 9, 3, 22, 30), zone="UTC+1", device=DEVICE, triggered=False
):
    comment = (
        f"Recorded at {start:%H:%M:%S %d/%m/%Y} ({zone}) by AudioMoth {device} at medium gain "
        "while battery was 4.2V and temperature was 12.5C."
    )
    trigger = " Amplitude threshold was 4% with 0s minimum trigger duration."
    return comment + trigger * triggered


def audiomoth_wav(samples, rate=250_000, comment=None, device=DEVICE, after=b"", **said):
    """With the 488-byte header. `start`, `zone` and `triggered` go into the usual comment."""
    comment = audiomoth_comment(device=device, **said) if comment is None else comment
    artist = f"AudioMoth {device}" if device else ""
    info = chunk(b"ICMT", comment.encode().ljust(384, b"\0"))
    info += chunk(b"IART", artist.encode().ljust(32, b"\0"))
    return wav(samples, rate, before=chunk(b"LIST", b"INFO" + info), after=after)


def marker(blocks):
    """What a triggered AudioMoth stores in place of `blocks` x 256 quiet frames."""
    samples = np.zeros(256, np.int16)
    samples[:32] = [1 if blocks >> bit & 1 else -1 for bit in range(32)]
    return samples


def triggered_samples(*parts):
    """The opening zero fill, then each part: an array of sound, or a number of skipped blocks."""
    stored = [marker(part) if isinstance(part, int) else part for part in parts]
    return np.concatenate([np.zeros(FIRST_SEGMENT_FRAMES, np.int16), *stored])


def with_sizes(content, data_size=None, riff_size=None):
    content = bytearray(content)
    if data_size is not None:
        struct.pack_into("<I", content, content.index(b"data") + 4, data_size)
    if riff_size is not None:
        struct.pack_into("<I", content, 4, riff_size)
    return bytes(content)


def unclosed(content):
    """As an AudioMoth leaves it after a power cut: the provisional header, then the audio."""
    return with_sizes(content, data_size=0, riff_size=480)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
