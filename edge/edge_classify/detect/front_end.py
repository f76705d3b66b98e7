"""How sound becomes the picture that a network sees. These settings travel in the model file."""

from functools import lru_cache
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

Power = NDArray[np.float32]
"""Power by column and band. A column in which nothing was recorded is NaN."""

Picture = NDArray[np.float32]
"""One window by column and band, from 0 (at the floor, or not recorded) to 1."""


class FrontEnd(BaseModel):
    """Stated in seconds and hertz, so that every sample rate gives the same picture."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    frame_s: float = Field(default=0.004, ge=0.0005, le=0.5)
    """Length of one Fourier transform. Frames overlap by half."""
    frames_per_column: int = Field(default=2, ge=1, le=64)
    columns: int = Field(default=250, ge=8, le=2048, multiple_of=2)
    """Columns in a window. Windows overlap by half."""
    low_hz: float = Field(default=0, ge=0)
    high_hz: float = Field(default=128_000, gt=0, le=500_000)
    bands: int = Field(default=128, ge=8, le=1024)
    scale: Literal["linear", "mel"] = "linear"
    level: Literal["floor", "peak"] = "floor"
    """Decibels above each band's noise floor, or within `range_db` of the window's peak."""
    range_db: float = Field(default=60, ge=10, le=120)
    floor_s: float = Field(default=8, gt=0, le=120)
    """How far back the noise floor looks. It has to outlast the longest call."""
    min_sample_rate: int = Field(default=96_000, ge=1000)
    view: Literal["plain", "window", "boxes", "soundscape"] = "plain"
    """What the network is shown: the picture as it is, a captioned view of it or of each sound,
    or what rises above its steady sound."""
    join_s: float = Field(default=0, ge=0, le=10)
    """Notes in one band that are no further apart than this make one box."""

    @model_validator(mode="after")
    def _check_extent(self) -> Self:
        if self.low_hz >= min(self.high_hz, self.min_sample_rate / 2):
            raise ValueError("low_hz must lie below high_hz and below half of min_sample_rate")
        if self.window_s > 60:
            raise ValueError(f"a window of {self.window_s:g} s is over the limit of 60 s")
        return self

    @property
    def shape(self) -> tuple[int, int]:
        return self.columns, self.bands

    @property
    def column_s(self) -> float:
        return self.frame_s / 2 * self.frames_per_column

    @property
    def window_s(self) -> float:
        return self.column_s * self.columns

    @property
    def hop_columns(self) -> int:
        return self.columns // 2

    @property
    def floor_columns(self) -> int:
        return max(self.columns, round(self.floor_s / self.column_s))

    @property
    def band_edges_hz(self) -> NDArray[np.float64]:
        return _band_edges_hz(self.low_hz, self.high_hz, self.bands, self.scale)

    @property
    def band_centres_hz(self) -> NDArray[np.float64]:
        return (self.band_edges_hz[:-1] + self.band_edges_hz[1:]) / 2


@lru_cache(maxsize=16)
def _band_edges_hz(low_hz: float, high_hz: float, bands: int, scale: str) -> NDArray[np.float64]:
    edges = np.linspace(low_hz, high_hz, bands + 1)
    if scale == "mel":
        edges = np.geomspace(700 + low_hz, 700 + high_hz, bands + 1) - 700
    edges.flags.writeable = False
    return edges
