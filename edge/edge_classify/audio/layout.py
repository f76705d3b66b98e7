"""Where and how a file keeps its samples, and how odd it may be before it is refused."""

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_classify.errors import UserError

# Samples are shaped (frames, channels). They are int16, or float32 with full scale at 1.
Samples = NDArray[np.int16] | NDArray[np.float32]

# Each limit is far above what recorders write.
MAX_CHANNELS = 32
MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 2_000_000
MAX_CHUNKS = 1_000
MAX_METADATA_BYTES = 1 << 20
MAX_SKIPPED_DAYS = 7
MAX_SILENCES = 500_000

COPY_AGAIN = "If this is a copy, copy it from the card again."


class Encoding(Enum):
    INT16 = "int16"
    INT24 = "int24"
    INT32 = "int32"
    FLOAT32 = "float32"
    FLOAT64 = "float64"
    UINT8 = "uint8"
    A_LAW = "A-law"
    MU_LAW = "mu-law"

    @cached_property
    def width_bytes(self) -> int:
        if self in (Encoding.A_LAW, Encoding.MU_LAW):
            return 1
        return 3 if self is Encoding.INT24 else np.dtype(self.value).itemsize


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a file's samples are, and how they are stored.

    `data_offset` is where plain samples begin, or None if libsndfile has to decode them. `frames`
    counts what is really in the file, whatever its header claims. Frames outside `sound` take up
    time but hold something else, such as a maker's own header.
    """

    path: Path
    header_rate: int
    channels: int
    encoding: Encoding
    frames: int
    sound: range
    data_offset: int | None


@dataclass(frozen=True, slots=True)
class Container:
    """What a file's header yields: its layout, its metadata by RIFF id, and any damage."""

    layout: Layout
    metadata: dict[bytes, bytes] = field(default_factory=dict)
    damage: str | None = None


class BadAudio(UserError):
    """The file's content is at fault. A card that fails or goes away raises `OSError` instead."""

    def __init__(self, reason: str, remedy: str = COPY_AGAIN) -> None:
        super().__init__(reason, remedy)
        self.reason = reason
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy}"


def check_format(rate: int, channels: int) -> None:
    """Raise `BadAudio` for a rate or a number of channels that is beyond the limits."""
    if not 1 <= channels <= MAX_CHANNELS:
        raise BadAudio(
            f"The header gives {channels} channels; the limit is 1 to {MAX_CHANNELS}.",
            f"If that is true, save the channels as separate files. {COPY_AGAIN}",
        )
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise BadAudio(
            f"The header gives a sample rate of {rate:,} Hz; the limit is "
            f"{MIN_SAMPLE_RATE:,} to {MAX_SAMPLE_RATE:,} Hz."
        )
