"""The arguments that several commands take."""

from collections.abc import Callable
from pathlib import Path

import click

data = click.argument("data", type=click.Path(path_type=Path))
seed = click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, help="The same seed repeats a run."
)
label_column = click.option(
    "--label-column", metavar="NAME", help="The tables' column of labels, if it is not found."
)
time_expansion = click.option(
    "--time-expansion",
    type=click.FloatRange(1, 100),
    metavar="N",
    help="For slowed recordings that do not say so themselves.",
)


def ending_in(suffix: str) -> Callable[[click.Context, click.Parameter, Path | None], Path | None]:
    """A check on an output's name, which also keeps a slip from overwriting data."""

    def check(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.casefold() != suffix:
            raise click.BadParameter(f"give a name that ends in {suffix}")
        return path

    return check
