"""A study: the conditions that it compares, how each is measured, and how they are drawn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from edge_classify.errors import UserError
from edge_classify_train.console import console

Condition = Mapping[str, str | int | float | bool]
"""The settings of one run. They become columns of the study's CSV."""

CAPTIONS = ("data", "run")
"""The keys of a condition that only describe it, and change nothing in the run."""

Figures = dict[str, float]
Measure = Callable[[Condition, int], Figures]


@dataclass(frozen=True, slots=True)
class Run:
    condition: Condition
    repeat: int
    figures: Figures


@dataclass(frozen=True, slots=True)
class Study:
    name: str
    title: str
    conditions: Sequence[Condition]
    measure: Measure
    """Fits and tests once, given a seed. It must pickle, as it may run on a Dask worker."""
    x: str
    """The condition's key along the axis. Numbers give lines, and names give a row each."""
    metric: str = "balanced_accuracy"
    """The figure that is drawn."""
    series: Sequence[str] = ()
    """The keys that tell the lines apart."""
    has_levels: bool = False
    """Whether a line with one point holds for the whole axis, and is drawn across it."""
    variant: str = ""
    """Studies that have the same variant share their runs of the same condition and seed."""
    derive: Callable[[list[Run]], list[Run]] | None = None
    """From the finished runs to the rows of the tables, where these differ."""


def testable(can_spare_a_group: Mapping[str, bool]) -> set[str]:
    """The classes that can be learned from some groups and tested on others."""
    kept = {label for label, can in can_spare_a_group.items() if can}
    if small := sorted(can_spare_a_group.keys() - kept):
        console.print(f"Left out, with no group to spare for a test: {', '.join(small)}.")
    if len(kept) < 2:
        raise UserError(
            "Studies need two classes that each have more than three examples, in several groups. "
            "Add recordings of other animals or sites."
        )
    return kept
