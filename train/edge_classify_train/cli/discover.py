"""edge-train discover"""

from pathlib import Path
from typing import Any

import click

from edge_classify_train.cli import options
from edge_classify_train.cli.quiet import tensorflow_starting_quietly


def _in_hertz(
    context: click.Context, parameter: click.Parameter, band: tuple[float, float] | None
) -> tuple[float, float] | None:
    if band and not band[0] + 0.5 <= band[1]:
        raise click.BadParameter("give the lower frequency first, at least 0.5 kHz below the other")
    return band and (1000 * band[0], 1000 * band[1])


@click.command("discover")
@options.recordings
@options.out_folder("edge-sonotypes", "A new folder for the tables and contact sheets.")
@click.option(
    "--known",
    type=click.Path(path_type=Path),
    metavar="DATA",
    help="Labelled examples, as for fit. Clusters unlike any of them are new.",
)
@click.option(
    "--band",
    "band_hz",
    type=(click.FloatRange(0, 250), click.FloatRange(0, 250)),
    callback=_in_hertz,
    metavar="LOW HIGH",
    help="Search only between these frequencies, in kHz.",
)
@click.option(
    "--join",
    "join_s",
    default=0.0,
    type=click.FloatRange(0, 3),
    metavar="SECONDS",
    help="Take notes no further apart than this as one sound. By default each note is one.",
)
@click.option(
    "--fewest",
    default=5,
    show_default=True,
    type=click.IntRange(2, 5000),
    help="The fewest sounds that make a cluster.",
)
@click.option(
    "--clusters",
    type=click.IntRange(2, 500),
    metavar="N",
    help="Make this many, as when a sheet mixes two kinds of sound.",
)
@click.option(
    "--backbone",
    default="slim",
    show_default=True,
    type=click.Choice(["slim", "resnet50", "vgg19"]),
    help="The network that compares sounds. Only slim needs no download.",
)
@options.seed
@options.label_column
@options.time_expansion
def command(
    recordings: tuple[Path, ...],
    out: Path,
    known: Path | None,
    label_column: str | None,
    **search: Any,
) -> None:
    """Find the kinds of sound in recordings that nobody has labelled.

    RECORDINGS is a folder for each site, or one folder that holds them.
    """
    options.require_empty(out)
    from edge_classify_train.data.loading import load_library

    library = load_library(known, label_column, search["time_expansion"]) if known else None
    with tensorflow_starting_quietly():
        from edge_classify_train.discover.inventory import Search, take_inventory
        from edge_classify_train.discover.tables import write_inventory

    inventory = take_inventory(recordings, Search(library, **search))
    write_inventory(inventory, out)
    if inventory.missed:
        raise SystemExit(3)
