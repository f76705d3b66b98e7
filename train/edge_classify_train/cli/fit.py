"""edge-train fit"""

from dataclasses import replace
from typing import Any

import click

from edge_classify_train.cli import options
from edge_classify_train.cli.quiet import tensorflow_starting_quietly


@click.command("fit")
@click.option(
    "--out",
    required=True,
    type=options.OutFile(".tflite"),
    metavar="MODEL.tflite",
    help="The model file to write. Its report goes beside it, as MODEL.html.",
)
@click.option(
    "--recipe",
    metavar="NAME|FILE.yaml",
    help="default, macisaac, few-examples, sonotypes, starter, or your own settings.",
)
@options.seed
@options.labelled_data
@click.option("--allow-loss", is_flag=True, help="Write the model even if int8 costs accuracy.")
def command(recipe: str | None, allow_loss: bool, **others: Any) -> None:
    """Train a model on labelled recordings.

    DATA is a folder with a folder for each class, a CSV file with the columns file and label, a
    folder of recordings with Raven, Audacity or start/end tables, or a reviewed results folder.
    If the run is interrupted, the same command resumes it.
    """
    from edge_classify.export.output_files import refuse_to_replace

    # This reports a faulty recipe before TensorFlow loads. The library then decides its defaults.
    job, _ = options.job_and_recipe(recipe or "default", **others)
    refuse_to_replace(None, job.report_path, "model report")
    with tensorflow_starting_quietly():
        from edge_classify_train.training.fit import fit, suitable_recipe

    fit(replace(job, allow_loss=allow_loss), suitable_recipe(job.library, recipe))
