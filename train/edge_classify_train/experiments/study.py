"""What a study is made of.

A method offers studies through its `studies` module, whose function
`studies(job: Job, recipe: Recipe) -> list[Study]` prepares them in `job.work_folder`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

Condition = Mapping[str, str | int | float | bool]
"""The settings of one run. They become columns of the study's CSV."""

Figures = dict[str, float]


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
    measure: Callable[[Condition, int], Figures]
    """Fits and tests once, given a seed. It must pickle, as it may run on a Dask worker."""
    fingerprint: str
    """Changes with the data and settings. Runs that share it, a condition and a seed are one."""
    repeats: int
    metric: str
    """The figure that is drawn."""
    x: str
    """The condition's key along the axis. Numbers give lines, and names give a row each."""
    series: Sequence[str] = ()
    """The keys that tell the lines apart. A line with one point is drawn as a level."""
    captions: Sequence[str] = ()
    """The keys that only describe a run, so that another study may share it."""
    derive: Callable[[list[Run]], list[Run]] | None = None
    """Adds figures that depend on other runs."""
