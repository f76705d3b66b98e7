"""The commands with which people check events and name their species."""

from functools import partial
from pathlib import Path

import click

from edge_classify.cli.options import (
    config_option,
    min_effort_option,
    model_option,
    out_option,
    results_in,
    time_expansion_option,
)
from edge_classify.wording import for_terminal


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The survey's folder, which may be empty or new.  [default: edge-results, if it is there]",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="[default: 8764, or any that is free]",
)
def app_command(out: Path | None, port: int | None) -> None:
    """Do the whole survey in a browser, from card to report.

    The pages open by themselves, and only this computer can reach them.
    """
    from edge_classify.app.server import serve_every_step

    serve_every_step(out, port, click.echo)


@click.command()
@out_option
@config_option
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="0.0.0.0 opens the page to the network, behind a token.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True)
@click.option(
    "--token",
    envvar="EDGE_CLASSIFY_REVIEW_TOKEN",
    show_envvar=True,
    help="Your own token, in place of a new one at each start.",
)
def review_command(
    out: Path | None, config: Path | None, host: str, port: int, token: str | None
) -> None:
    """Check events by eye and ear, in a web page."""
    from edge_classify.app.access import Access
    from edge_classify.app.server import serve_checking

    serve_checking(results_in(out, config), Access.for_host(host, token), port, click.echo)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@out_option
@config_option
@click.option("--reviewer", default="", metavar="NAME", help="Who edited rows that do not say.")
@click.option("--site", default="", metavar="NAME", help="Look for its recordings at this site.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option("--overrule", is_flag=True, help="Let the file's edits replace newer verdicts too.")
@click.option("--undo", is_flag=True, help="Take back what importing this file did.")
def import_command(
    file: Path,
    out: Path | None,
    config: Path | None,
    reviewer: str,
    site: str,
    dry_run: bool,
    overrule: bool,
    undo: bool,
) -> None:
    """Take verdicts from an edited export, or another program's names.

    A csv, raven or kaleidoscope export gives verdicts and notes. Only what was edited is taken, so
    it is safe to repeat.

    The results of the BTO Acoustic Pipeline, Kaleidoscope, Tadarida, batdetect2 or Raven give
    suggestions, which never count as verdicts. FILE may be a folder of such tables.
    """
    from edge_classify.importing.imports import find_import, import_table, undo_import
    from edge_classify.report.writing import refresh
    from edge_classify.store.database import open_store

    with open_store(results_in(out, config)) as store:
        if undo:
            lines = undo_import(store, find_import(store, file), dry_run=dry_run)
        else:
            lines = import_table(
                store, file, reviewer, site=site, overrule=overrule, dry_run=dry_run
            )
        click.echo(for_terminal(lines))
        for note in [] if dry_run else refresh(store):
            click.echo(note)


@click.command()
@click.argument("typed", metavar="[LABEL=SCORE]...", nargs=-1)
@click.option(
    "--accept",
    "accepted",
    multiple=True,
    metavar="LABEL=SCORE",
    help="From this score, the model's word counts unchecked. LABEL may be a species, or "
    "'set aside'. 0 accepts every event, and 'never' none.",
)
@min_effort_option
@click.option(
    "--daytime/--no-daytime",
    default=None,
    help="Say that this is a daytime survey, so that listening in daylight counts too.",
)
@click.option("--reset", is_flag=True, help="First undo all that this command has changed.")
@out_option
@config_option
def thresholds_command(
    typed: tuple[str, ...],
    accepted: tuple[str, ...],
    least_effort_s: float | None,
    daytime: bool | None,
    reset: bool,
    out: Path | None,
    config: Path | None,
) -> None:
    """Show or change what a find and a zero need. Needs no card.

    The change holds for every export, the report, review and later runs.
    """
    from edge_classify.batch.results_folder import change_thresholds

    results = results_in(out, config)
    lines = change_thresholds(results, typed, least_effort_s, reset, accepted, daytime)
    click.echo(for_terminal(lines))


@click.command()
@click.argument(
    "sources",
    metavar="SOURCE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@click.option(
    "--to",
    "target",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="MODEL.tflite",
    help="The model to write.",
)
@model_option
@time_expansion_option
@click.option("--replace", is_flag=True, help="Replace a model even if species would be lost.")
def learn_command(
    sources: tuple[Path, ...],
    target: Path,
    model: Path | None,
    time_expansion: int | None,
    replace: bool,
) -> None:
    """Learn species from a few named calls, in seconds.

    A SOURCE is a results folder with verdicts, a folder with a folder of recordings for each
    species, or a model that learn wrote. The new model finds the same events as --model, and names
    the species of all the sources.
    """
    from edge_classify.species.learning import learn

    click.echo(
        for_terminal(learn(sources, target, model, time_expansion, may_lose_species=replace))
    )


@click.command()
@click.argument("model", metavar="MODEL.tflite", required=False, type=Path)
@click.option("--reset", is_flag=True, help="Give every event its group's label again.")
@out_option
@config_option
def name_command(model: Path | None, reset: bool, out: Path | None, config: Path | None) -> None:
    """Name stored events with a learned model. Needs no card.

    Verdicts stand, and the tables and the report are brought up to date.
    """
    if reset == (model is not None):
        raise click.UsageError("Give either a model that edge-classify learn wrote, or --reset.")

    from edge_classify.species.stored_names import name_results, reset_names

    results, say = results_in(out, config), partial(click.echo, err=True)
    click.echo(for_terminal(name_results(results, model, say) if model else reset_names(results)))


COMMANDS = [
    app_command,
    review_command,
    import_command,
    thresholds_command,
    learn_command,
    name_command,
]
