"""edge-classify report"""

from datetime import datetime
from pathlib import Path

import click

from edge_classify.cli.options import min_effort_option

_NIGHT = click.DateTime(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"])


@click.command()
@click.argument("more_targets", nargs=-1, metavar="")
@click.option("--out", type=Path, metavar="DIR", help="Results folder.  [default: edge-results]")
@click.option("--config", type=Path, metavar="FILE.yaml", help="Settings that name that folder.")
@click.option("--to", type=Path, metavar="FILE.html", help="[default: report.html in that folder]")
@click.option("--title", help="The survey's title.")
@click.option("--client", help="Whom the report is for.")
@click.option("--author", help="Who signs it.")
@click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="NAME...",
    help="The species that were looked for. Put a name of two words in quotes.",
)
@click.option(
    "--clock-was-right",
    "right_clocks",
    multiple=True,
    metavar="RECORDER",
    help="Stop doubting this recorder's clock. May be repeated.",
)
@click.option("--site", "sites", multiple=True, help="Only this site. May be repeated.")
@click.option("--first-night", type=_NIGHT, metavar="YYYY-MM-DD", help="No earlier night.")
@click.option("--last-night", type=_NIGHT, metavar="YYYY-MM-DD", help="No later night.")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1),
    default=0.9,
    show_default=True,
    help="Advise the thresholds that reach this precision, judging by the verdicts.",
)
@min_effort_option
def command(
    more_targets: tuple[str, ...],
    out: Path | None,
    config: Path | None,
    to: Path | None,
    title: str | None,
    client: str | None,
    author: str | None,
    targets: tuple[str, ...],
    right_clocks: tuple[str, ...],
    sites: tuple[str, ...],
    first_night: datetime | None,
    last_night: datetime | None,
    precision: float,
    least_effort_s: float | None,
) -> None:
    """Write the survey report: one HTML file that can be e-mailed.

    The title, client, author and targets are kept with the results, until you give others.
    To clear one, give it as "".
    """
    from edge_classify.config.settings import load_settings
    from edge_classify.report.writing import write_report
    from edge_classify.store.database import open_store
    from edge_classify.store.selection import Selection
    from edge_classify.survey.details import change_details, doubts_about_targets
    from edge_classify.survey.wrong_clocks import dismiss_clock

    if more_targets and not targets:
        raise click.UsageError(
            f"Got unexpected extra argument ({more_targets[0]}). Put text of several words in "
            "quotes, and name the results with --out."
        )
    first, last = (time and time.date() for time in (first_night, last_night))
    selection = Selection(sites=sites, first_night=first, last_night=last)
    with open_store(load_settings(config, out=out).out) as store:
        selection = selection.checked(store)
        if targets or (title, client, author) != (None, None, None):
            details = change_details(store, title, client, author, targets + more_targets or None)
            click.echo(f"Targets: {'; '.join(details.targets) or 'none'}")
            for warning in doubts_about_targets(store, details.targets):
                click.echo(warning)
        for name in right_clocks:
            click.echo(dismiss_clock(store, name))
        click.echo("\n".join(write_report(store, to, precision, least_effort_s, selection)))
