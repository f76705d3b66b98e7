"""edge-classify demo"""

from pathlib import Path

import click


@click.command("demo")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="edge-demo",
    show_default=True,
    metavar="DIR",
    help="Results folder. The synthetic card goes inside it.",
)
def command(out: Path) -> None:
    """See it work, on a small synthetic card."""
    from edge_classify.batch.demo import run_demo

    for paragraph in run_demo(out):
        click.echo(paragraph)
