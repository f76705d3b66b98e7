"""The settings of the starter method."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from edge_classify_train.recipes.recipe import BaseRecipe


class Recipe(BaseRecipe):
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)
    """By label. Those not given are 0.5."""
    synthetic_sounds: int = Field(default=10_000, ge=4, le=50_000)
    """Each takes 150 kB of memory."""
    rehearsal_steps: int = Field(default=0, ge=0, le=10_000_000)
    """Steps on synthetic sound alone, before `schedule` brings in the real."""
    rehearsed: Path | None = None
    """The .rehearsed.weights.h5 of an earlier run, to use instead of rehearsing again."""
    hard_share: float = Field(default=0.15, ge=0, le=0.5)
    """The share of each batch that repeats scenes which lately raised false alarms."""
    leave_out: tuple[str, ...] = ()
    """Sources of the corpus to keep for a test."""
