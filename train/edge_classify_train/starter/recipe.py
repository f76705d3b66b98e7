"""The settings of the starter method."""

from typing import Annotated

from pydantic import Field

from edge_classify_train.recipes.recipe import BaseRecipe


class Recipe(BaseRecipe):
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    """By label. Those not given are 0.5."""
    synthetic_sounds: int = Field(default=8000, ge=4, le=50_000)
    """Each takes 150 kB of memory."""
    hard_share: float = Field(default=0.125, ge=0, le=0.5)
    """The share of each batch that repeats scenes which lately raised false alarms."""
    leave_out: tuple[str, ...] = ()
    """Sources of the corpus to keep for a test."""
