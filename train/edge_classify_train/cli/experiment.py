"""edge-train experiment"""

from typing import Any

import click

from edge_classify_train.cli import options
from edge_classify_train.cli.quiet import tensorflow_starting_quietly


@click.command("experiment")
@options.out_folder("edge-studies", "The folder for the tables and figures.")
@click.option(
    "--recipe",
    default="studies",
    metavar="NAME|FILE.yaml",
    help="studies (small), macisaac (the paper's scale), sonotypes, or your own settings.",
)
@click.option(
    "--study",
    "names",
    multiple=True,
    metavar="NAME",
    help="Run only these: depth, protocols, augmented, balance; "
    "or, with the sonotypes recipe, size, factors, transfer, start.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Spread the runs over a Dask cluster.")
@options.seed
@options.labelled_data
def command(names: tuple[str, ...], scheduler: str | None, **others: Any) -> None:
    """Study what depth, sample size and augmentation do for your data.

    DATA is as for fit. Finished runs are kept, so the same command resumes.
    """
    job, recipe = options.job_and_recipe(**others)
    with tensorflow_starting_quietly():
        from edge_classify_train.studies.runner import run_studies

    run_studies(job, recipe, names, scheduler)
