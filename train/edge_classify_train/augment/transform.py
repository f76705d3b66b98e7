"""The calling convention of all augmentations."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from edge_classify.config.loading import Section
from edge_classify_train.augment.scene import Backgrounds, Scene


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= bounds[0] <= bounds[1] <= 1e6:
        raise ValueError("needs [least, most], from 0 up and in that order")
    return bounds


Range = Annotated[tuple[float, float], AfterValidator(_rising)]
"""The bounds of a uniform draw."""

Probability = Annotated[float, Field(ge=0, le=1)]


class Transform(Section):
    """Its fields are its section of a recipe. All its randomness comes from `rng`."""

    probability: Probability = 1

    @abstractmethod
    def __call__(self, scene: Scene, rng: np.random.Generator, backgrounds: Backgrounds) -> Scene:
        """The changed scene. The one given stays as it is."""


def from_db(decibels: float) -> float:
    return float(10 ** (decibels / 10))
