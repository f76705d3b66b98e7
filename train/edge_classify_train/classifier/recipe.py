"""The settings of a classifier, and of the studies of one."""

from typing import Annotated

from pydantic import Field, field_validator

from edge_classify.config.loading import Section
from edge_classify.detect.front_end import FrontEnd
from edge_classify_train.augment.protocol import (
    PAPER_BEST_FIVE,
    PAPER_PROTOCOLS,
    Augmentation,
    codes_of,
)
from edge_classify_train.data.split import Shares
from edge_classify_train.fitting.schedule import Schedule
from edge_classify_train.networks.choice import NetworkChoice, NetworkName
from edge_classify_train.recipes.recipe import BaseRecipe

_Count = Annotated[int, Field(ge=1, le=1_000_000)]


class Studies(Section):
    """Sizes count windows of each class. The defaults are the paper's."""

    repeats: int = Field(default=5, ge=1, le=100)
    depths: tuple[NetworkName, ...] = Field(
        default=(
            *("conv2", "conv3", "conv4", "conv5", "conv6", "conv7", "conv8", "conv9", "conv10"),
            *("conv10_rgb", "resnet50", "resnet50_rgb"),
        ),
        min_length=1,
    )
    """The networks that the study of depth compares."""
    networks: tuple[NetworkName, ...] = Field(default=("conv10", "resnet50_rgb"), min_length=1)
    """Those on which the other three run."""
    sizes: tuple[_Count, ...] = Field(default=tuple(range(100, 1601, 100)), min_length=1)
    """The largest is the gold standard."""
    baseline_size: _Count = 160
    balanced_sizes: tuple[_Count, ...] = Field(default=tuple(range(250, 4001, 250)), min_length=1)
    protocols: tuple[str, ...] = Field(default=PAPER_PROTOCOLS, min_length=1)
    best_protocols: tuple[str, ...] = Field(default=PAPER_BEST_FIVE, min_length=1)
    """Used in equal parts wherever a class is filled up with augmented copies."""
    held_out_size: _Count = 200
    """The most that validation and test take."""

    @field_validator("protocols", "best_protocols")
    @classmethod
    def _check_protocols(cls, protocols: tuple[str, ...]) -> tuple[str, ...]:
        for protocol in protocols:
            codes_of(protocol)
        return protocols


class ClassifierSchedule(Schedule):
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    cosine_decay: bool = True
    patience: int | None = Field(default=4, ge=1)
    min_epochs: int = Field(default=15, ge=1)


class Recipe(BaseRecipe):
    network: NetworkChoice = NetworkChoice()
    augmentation: Augmentation = Augmentation()
    split: Shares = Shares()
    balanced: bool = True
    """Draw every class equally often, however many windows it has."""
    schedule: ClassifierSchedule = ClassifierSchedule()
    studies: Studies = Studies()

    @field_validator("front_end")
    @classmethod
    def _check_view(cls, front_end: FrontEnd | None) -> FrontEnd | None:
        if front_end and front_end.view != "plain":
            raise ValueError("this method shows the network the plain view only")
        return front_end
