"""The commands that classify recordings, and say where and whether they count."""

from pathlib import Path
from typing import Any

import click

from edge_classify.cli.options import (
    config_option,
    model_option,
    out_option,
    results_in,
    time_expansion_option,
)
from edge_classify.wording import for_terminal

SOME_NOT_ANALYSED = 3
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="edge-demo",
    show_default=True,
    metavar="DIR",
    help="Results folder. The synthetic card goes inside it.",
)
def demo_command(out: Path) -> None:
    """See it work, on a small synthetic card."""
    from edge_classify.batch.demo import run_demo

    for paragraph in run_demo(out):
        click.echo(paragraph)


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Results folder.  [default: ./edge-results]",
)
@model_option
@click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Cores to use.  [default: all]"
)
@click.option("--site", metavar="NAME", help="Where it was recorded.  [default: the recorder's id]")
@click.option(
    "--deployments", type=_FILE, help="A sheet that says where each recorder stood, and when."
)
@click.option(
    "--correct",
    is_flag=True,
    help="Give recordings that are already stored this run's site, zone and position too.",
)
@click.option(
    "--timezone",
    metavar="ZONE",
    help="The site's zone, such as Europe/London or UTC+1. Files that state none are in it.",
)
@time_expansion_option
@click.option("--config", type=_FILE, help="A station.yaml. Options given here override it.")
@click.option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask cluster.")
def classify_command(
    paths: tuple[Path, ...],
    config: Path | None,
    scheduler: str | None,
    correct: bool,
    **options: Any,
) -> None:
    """Classify a card, folders or files (the default command).

    Files that are already done are passed over, so it is safe to run again. Exits with 3 if some
    recordings could not be analysed.
    """
    from edge_classify.batch.run import classify
    from edge_classify.config.settings import load_settings
    from edge_classify.survey.placing import Correction

    correction = Correction.GUESSED_SITES if options["site"] else Correction.NONE
    settings = load_settings(config, **options)
    summary = classify(paths, settings, scheduler, Correction.ALL if correct else correction)
    click.echo(summary.text)
    if not summary.all_analysed:
        raise SystemExit(SOME_NOT_ANALYSED)


@click.command()
@click.argument("sheet", metavar="SHEET", type=Path)
@out_option
@config_option
def deployments_command(sheet: Path, out: Path | None, config: Path | None) -> None:
    """Give stored recordings their sites, from a sheet. Needs no card.

    SHEET is an .xlsx or CSV file. It has a row for each time that a recorder stood at a site, with
    the column site and any of folder, recorder, start, end, latitude, longitude, grid_reference,
    timezone and clock_offset_s. Other columns, such as the habitat, are kept to describe the sites.
    """
    from edge_classify.batch.results_folder import apply_deployments

    click.echo(for_terminal(apply_deployments(results_in(out, config), sheet)))


@click.command()
@click.argument("folder", required=False, type=Path)
@click.option("--site", metavar="NAME", help="Only the recordings at this site.")
@click.option("--restore", is_flag=True, help="Count them again.")
@out_option
@config_option
def exclude_command(
    folder: Path | None, site: str | None, restore: bool, out: Path | None, config: Path | None
) -> None:
    """Stop counting a folder that was classified by mistake.

    FOLDER is as in the file or path column of recordings.csv. Nothing is deleted.
    """
    from edge_classify.batch.results_folder import exclude_recordings

    if not (folder or site):
        raise click.UsageError("Give a FOLDER, a --site, or both.")
    results = results_in(out, config)
    click.echo(for_terminal(exclude_recordings(results, folder, site, restore)))


@click.command()
@click.argument(
    "sources", metavar="RESULTS...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The results folder to add them to.  [default: ./edge-results]",
)
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A station.yaml, for its results folder and its cap on clips.",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="NAME",
    help="Only the events of this name and its species, with their clips. May be repeated.",
)
def merge_command(
    sources: tuple[Path, ...], out: Path | None, config: Path | None, labels: tuple[str, ...]
) -> None:
    """Join the results of several stations or runs.

    Events, verdicts, gaps and clips are copied. Nothing is counted twice, so it is safe to repeat.

    With --label and a new --out, it makes a small folder to send for a second opinion. Merge that
    folder back to get its verdicts.
    """
    from edge_classify.batch.results_folder import merge_folders
    from edge_classify.config.settings import load_settings

    for line in merge_folders(sources, load_settings(config, out=out), labels):
        click.echo(line)


COMMANDS = [demo_command, classify_command, deployments_command, exclude_command, merge_command]
