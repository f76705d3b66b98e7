"""Options that several commands take."""

from pathlib import Path

import click

_MINUTES_IN_A_DAY = 1440


def results_in(out: Path | None, config: Path | None) -> Path:
    """Return the results folder that --out names, or else --config."""
    from edge_classify.config.settings import load_settings

    return load_settings(config, out=out).out


def _in_seconds(_: click.Context, __: click.Parameter, minutes: float | None) -> float | None:
    if minutes is not None and not 0 <= minutes <= _MINUTES_IN_A_DAY:
        raise click.BadParameter(f"give the minutes of one night, from 0 to {_MINUTES_IN_A_DAY}.")
    return None if minutes is None else 60 * minutes


def _only_one(_: click.Context, __: click.Parameter, models: tuple[Path, ...]) -> Path | None:
    if len(models) > 1:
        raise click.BadParameter(
            "give it once. To name the species of several models, teach them all to one with "
            "edge-classify learn."
        )
    return models[0] if models else None


out_option = click.option(
    "--out", type=Path, metavar="DIR", help="Results folder.  [default: edge-results]"
)
config_option = click.option(
    "--config", type=Path, metavar="FILE.yaml", help="Settings that name that folder."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
time_expansion_option = click.option(
    "--time-expansion",
    type=click.IntRange(1, 100),
    metavar="N",
    help="For slowed-down files that do not say by how much.",
)
model_option = click.option(
    "--model",
    type=click.Path(dir_okay=False, path_type=Path),
    multiple=True,
    callback=_only_one,
    help="A .tflite model.  [default: the bundled one]",
)
min_effort_option = click.option(
    "--min-effort",
    "least_effort_s",
    type=float,
    callback=_in_seconds,
    metavar="MINUTES",
    help="The least listening in a night that a zero needs.  [default: 5]",
)
