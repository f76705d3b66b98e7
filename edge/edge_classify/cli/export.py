"""edge-classify export"""

from datetime import datetime
from pathlib import Path
from typing import Any, TextIO, cast

import click

from edge_classify.cli.options import min_effort_option

_FORMATS = [
    *("csv", "raven", "audacity", "kaleidoscope", "nightly", "history", "darwin-core"),
    *("records", "workbook", "geojson", "calls", "recordings", "deployments", "clips", "figures"),
    "disagreements",
]
_VERDICTS = [
    *("any", "verified", "confirmed", "relabelled"),
    *("unverified", "unjudged", "unsure", "rejected"),
]
_NIGHT = click.DateTime(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"])
_SCORE = click.FloatRange(0, 1)


@click.command()
@click.option("--out", type=Path, metavar="DIR", help="Results folder.  [default: edge-results]")
@click.option("--config", type=Path, metavar="FILE.yaml", help="Settings that name that folder.")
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
def command(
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
    from edge_classify.config.settings import load_settings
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
    with open_store(load_settings(config, out=out).out) as store:
        notes = export(store, name, selection, to or stdout, options)
    for note in notes:
        click.echo(note, err=True)
