"""The settings of the sonotypes method."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from edge_classify.config.loading import FilePath, Section
from edge_classify_train.data.split import Shares
from edge_classify_train.fitting.schedule import Schedule
from edge_classify_train.recipes.recipe import BaseRecipe
from edge_classify_train.sonotypes.augment import Augmentation

BackboneName = Literal["resnet50", "vgg19", "slim"]
_Count = Annotated[int, Field(ge=1, le=10_000)]
_MIN_SIDE = 32


class Studies(Section):
    """The scale of `edge-train experiment`."""

    repeats: int = Field(default=10, ge=1, le=1000)
    class_counts: tuple[Annotated[int, Field(ge=2)], ...] = (2, 3, 4, 5, 6)
    sizes: tuple[_Count, ...] = (3, 5, 10, 20)
    """Examples a class. A size that the data cannot supply is left out."""
    examples: int = Field(default=10, ge=1)
    """Examples a class, in the studies that do not vary it."""
    tuning: Schedule = Schedule(
        epochs=10, steps_per_epoch=50, learning_rate=2e-3, cosine_decay=True
    )
    """For the runs in which the whole network learns."""
    scratch_backbone: BackboneName = "slim"
    """For the runs without transfer. A large one takes hours a run without a GPU."""
    taxon_column: str = "taxon"
    """The manifest's column that puts each class in a wider group, such as bird or mammal."""


class Recipe(BaseRecipe):
    backbone: BackboneName = "resnet50"
    transfer: bool = True
    """False: the backbone starts from random weights, and so has to be tuned."""
    weights: FilePath | None = None
    """The backbone's weights, where they are not to come from the usual place."""
    teacher: Literal["resnet50", "vgg19"] | None = None
    """A backbone to fit first, whose scores the tuning then imitates."""
    teacher_weights: FilePath | None = None
    dense_units: tuple[_Count, ...] = Field(default=(128, 128), min_length=1)
    dropout: float = Field(default=0.5, ge=0, le=0.9)
    augment: Augmentation | None = Augmentation()
    copies: int = Field(default=6, ge=1, le=1000)
    """Views of each example, the first of them unchanged, from which the dense layers learn."""
    backgrounds: int = Field(default=200, ge=8, le=10_000)
    """Synthetic windows on which the model learns to stay quiet."""
    background_weight: float = Field(default=4, gt=0, le=100)
    """How many classes they count for. More gives fewer false alarms, and more misses."""
    max_examples: int = Field(default=100, ge=1)
    """Of a larger class, so many are drawn at random."""
    split: Shares = Shares(validation=0.25, test=0)
    schedule: Schedule = Schedule(epochs=40, batch_size=64, learning_rate=2e-4, patience=15)
    """For the dense layers, on the frozen backbone."""
    tuning: Schedule | None = None
    """For the whole network, afterwards. None: the backbone stays frozen."""
    studies: Studies = Studies()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tuning is None and (self.teacher or not self.transfer):
            raise ValueError("a teacher, or transfer: false, needs a tuning section")
        if self.front_end and (
            self.front_end.view == "plain" or min(self.front_end.shape) < _MIN_SIDE
        ):
            raise ValueError(
                f"front_end needs view: window or boxes, and {_MIN_SIDE} columns and bands or more"
            )
        return self
