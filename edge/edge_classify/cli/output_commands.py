"""The commands that write the report and the exports."""

from datetime import datetime
from pathlib import Path
from typing import Any, TextIO, cast

import click

from edge_classify.cli.options import config_option, min_effort_option, out_option, results_in

_NIGHT = click.DateTime(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"])
_FORMATS = [
    *("csv", "raven", "audacity", "kaleidoscope", "nightly", "history", "darwin-core"),
    *("records", "workbook", "geojson", "calls", "recordings", "deployments", "clips", "figures"),
    "disagreements",
]
_VERDICTS = [
    *("any", "verified", "confirmed", "relabelled"),
    *("unverified", "unjudged", "unsure", "rejected"),
]
_SCORE = click.FloatRange(0, 1)


@click.command()
@click.argument("more_targets", nargs=-1, metavar="")
@out_option
@config_option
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
def report_command(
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
    with open_store(results_in(out, config)) as store:
        selection = selection.checked(store)
        if targets or (title, client, author) != (None, None, None):
            details = change_details(store, title, client, author, targets + more_targets or None)
            click.echo(f"Targets: {'; '.join(details.targets) or 'none'}")
            for warning in doubts_about_targets(store, details.targets):
                click.echo(warning)
        for name in right_clocks:
            click.echo(dismiss_clock(store, name))
        click.echo("\n".join(write_report(store, to, precision, least_effort_s, selection)))


@click.command()
@out_option
@config_option
@click.option(
    "--format",
    "name",
    type=click.Choice(_FORMATS, False),
    default="csv",
    metavar="NAME",
    help="One of the formats above.  [default: csv]",
)
@click.option("--to", type=Path, metavar="PATH", help="File or folder.  [default: standard output]")
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="NAME",
    help="Only this name and its species. May be repeated.",
)
@click.option(
    "--suggested",
    multiple=True,
    metavar="NAME",
    help="Only events that another program gave this name. May be repeated.",
)
@click.option("--site", "sites", multiple=True, help="Only this site. May be repeated.")
@click.option("--file", default="", help="Only recordings with this text in their name.")
@click.option("--night", type=_NIGHT, metavar="YYYY-MM-DD", help="Only the night of this evening.")
@click.option("--first-night", type=_NIGHT, metavar="YYYY-MM-DD", help="No earlier night.")
@click.option("--last-night", type=_NIGHT, metavar="YYYY-MM-DD", help="No later night.")
@click.option("--min-score", type=_SCORE, metavar="SCORE", help="Use this threshold.")
@click.option("--max-score", type=_SCORE, metavar="SCORE", help="No higher score.")
@click.option(
    "--verdict",
    type=click.Choice(_VERDICTS, False),
    help="Verified is confirmed or relabelled; unverified is unjudged or unsure.  "
    "[default: any for csv and kaleidoscope, otherwise all but rejected]",
)
@min_effort_option
@click.option(
    "--by",
    type=click.Choice(["date", "visit"], False),
    help="history: a column for each date, or for each night of a visit.  [default: date]",
)
@click.option(
    "--exact-positions", is_flag=True, help="records, darwin-core: do not hide where sites are."
)
@click.option(
    "--name",
    "namings",
    multiple=True,
    metavar='"LABEL=Genus species"',
    help="records, darwin-core: a label's scientific name. May be repeated.",
)
@click.option(
    "--taxon-id",
    "taxon_ids",
    multiple=True,
    metavar='"NAME=KEY"',
    help="records, darwin-core: a species' key in the UK Species Inventory. May be repeated.",
)
@click.option(
    "--identified-by",
    default="",
    metavar="NAME",
    help="records, darwin-core: who gave the verdicts that bear no reviewer's name.",
)
@click.option(
    "--recorded-by",
    default="",
    metavar="NAME",
    help="records, darwin-core: who put out the recorders.  [default: the report's author]",
)
@click.option("--country", default="", metavar="CODE", help="darwin-core: the country, such as GB.")
@click.option("--dataset", default="", metavar="TITLE", help="darwin-core: the dataset's title.")
@click.option(
    "--licence", default="", metavar="NAME", help="darwin-core: CC0, CC-BY, CC-BY-NC or OGL."
)
@click.option(
    "--rights-holder", default="", metavar="NAME", help="darwin-core: who owns the records."
)
def export_command(
    out: Path | None,
    config: Path | None,
    name: str,
    to: Path | None,
    labels: tuple[str, ...],
    suggested: tuple[str, ...],
    sites: tuple[str, ...],
    file: str,
    night: datetime | None,
    first_night: datetime | None,
    last_night: datetime | None,
    min_score: float | None,
    max_score: float | None,
    verdict: str | None,
    least_effort_s: float | None,
    by: str | None,
    **publishing: Any,
) -> None:
    """Write the results for another program.

    \b
    csv           a row per event, with its verdict
    raven         a selection table
    audacity      a label track per recording
    kaleidoscope  the columns of id.csv
    nightly       counts and effort by site, night and label
    history       1, 0 or NA by site and night, for occupancy models
    records       a row per verified species, site and night, for a records centre
    darwin-core   occurrences, as for the NBN Atlas or GBIF
    workbook      all the tables in one .xlsx file
    geojson       sites and their outcomes, for QGIS
    disagreements verdicts that another person contradicted
    calls         a row per call, with its duration and frequencies
    recordings    which files hold events and which are quiet, with sizes
    deployments   the stored deployment sheet
    clips         WAV files with GUANO, in a folder per label
    figures       a captioned sonogram of each event, as SVG
    """
    from edge_classify.export.formats import ExportOptions, export
    from edge_classify.export.publishing import Publishing
    from edge_classify.store.database import open_store
    from edge_classify.store.selection import VERDICT_CHOICES, Selection

    if night and (first_night or last_night):
        raise click.UsageError("Give --night, or --first-night and --last-night, but not both.")
    if by and name != "history":
        raise click.UsageError("--by is for --format history.")
    if out and not out.is_dir() and out.suffix.lower() in (".csv", ".txt", ".xlsx", ".geojson"):
        raise click.UsageError(f"--out is the results folder. To write a file, give --to {out}")
    first, last = (time and time.date() for time in (night or first_night, night or last_night))
    verdicts = VERDICT_CHOICES[verdict] if verdict else frozenset()
    selection = Selection(
        labels=labels,
        sites=sites,
        file=file,
        first_night=first,
        last_night=last,
        min_score=min_score,
        max_score=max_score,
        verdicts=verdicts,
        min_score_is_threshold=True,
        suggested=suggested,
    )
    options = ExportOptions(
        least_effort_s=least_effort_s,
        by_visit=by == "visit",
        publishing=Publishing.of(**publishing),
    )
    stdout = cast(TextIO, click.open_file("-", "w", encoding="utf-8"))
    with open_store(results_in(out, config)) as store:
        notes = export(store, name, selection, to or stdout, options)
    for note in notes:
        click.echo(note, err=True)


COMMANDS = [report_command, export_command]
