"""The commands that run and test a field station."""

from pathlib import Path

import click

from edge_classify.cli.options import json_option, model_option, out_option, results_in
from edge_classify.wording import for_terminal

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@out_option
@click.option("--device", metavar="NAME", help="Part of the microphone's name, such as AudioMoth.")
@click.option("--config", type=Path, metavar="FILE.yaml", help="The station's settings.")
@json_option
def doctor_command(
    out: Path | None, device: str | None, config: Path | None, as_json: bool
) -> None:
    """Check a station before leaving the site.

    Tries the disk, clock, microphone and model, and sends a test message if alerts are set up.
    Exit status is 1 if a check fails.
    """
    import json
    from dataclasses import asdict

    from edge_classify.config.settings import load_settings
    from edge_classify.station.doctor import examine

    findings = []
    for finding in examine(load_settings(config, out=out, device=device)):
        findings.append(finding)
        if not as_json:
            outcome = click.style(f"{finding.outcome:<9}", fg=_COLOURS[finding.outcome])
            click.echo(f"{outcome}{finding.check:<11} {finding.detail}")
    ready = all(finding.outcome != "failed" for finding in findings)
    if as_json:
        click.echo(json.dumps({"ready": ready, "checks": list(map(asdict, findings))}, indent=2))
    raise SystemExit(0 if ready else 1)


@click.command()
@out_option
@model_option
@click.option("--device", metavar="NAME", help="Part of the microphone's name, such as AudioMoth.")
@click.option(
    "--duration",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Stop after this long.  [default: until Ctrl-C]",
)
@click.option("--config", type=Path, metavar="FILE.yaml", help="Settings, schedule and alerts.")
def listen_command(
    out: Path | None,
    model: Path | None,
    device: str | None,
    duration: float | None,
    config: Path | None,
) -> None:
    """Listen live to an ultrasonic microphone."""
    from edge_classify.config.settings import load_settings
    from edge_classify.station.service import listen, log_to_stderr

    log_to_stderr()
    listen(load_settings(config, out=out, model=model, device=device), duration)


@click.command()
@out_option
@click.option("--config", type=Path, metavar="FILE.yaml", help="The station's settings.")
@json_option
def status_command(out: Path | None, config: Path | None, as_json: bool) -> None:
    """Say whether a station can hear, and what it has heard.

    Exit status is 0 if it is listening or in a scheduled pause, and 3 in any other state.
    """
    from edge_classify.station.status import read_status, status_lines

    status = read_status(results_in(out, config))
    click.echo(status.model_dump_json(indent=2) if as_json else "\n".join(status_lines(status)))
    raise SystemExit(0 if status.healthy else 3)


@click.command()
@click.option("--config", type=Path, metavar="FILE.yaml", required=True, help="The rules to try.")
@out_option
@json_option
def alerts_command(config: Path, out: Path | None, as_json: bool) -> None:
    """Try alert rules on stored events. Nothing is sent.

    Says how many alerts a week each rule would have sent from each recorder, and how many of those
    were rejected in review.
    """
    from edge_classify.config.settings import load_settings
    from edge_classify.station.rules import trial_lines, try_rules

    trial = try_rules(load_settings(config, out=out))
    click.echo(trial.model_dump_json(indent=2) if as_json else for_terminal(trial_lines(trial)))


@click.command()
@click.argument("words", metavar="[DATE TIME]", nargs=-1)
@out_option
@click.option("--config", type=Path, metavar="FILE.yaml", help="The station's settings.")
@click.option("--force", is_flag=True, help="Take a date that is years from the computer's own.")
def clock_command(
    words: tuple[str, ...], out: Path | None, config: Path | None, force: bool
) -> None:
    """Give an offline station the time, until its next power cut.

    \b
    In the settings' timezone:  edge-classify clock 2026-06-25 21:30:00
    With its own offset:        edge-classify clock 2026-06-25T21:30:00+12:00

    With no time, shows the station's clock and the boots that have no true date.
    """
    from edge_classify.config.settings import load_settings
    from edge_classify.station.station_clock import SystemClock, give_time, parse_moment
    from edge_classify.station.status import clock_lines

    settings = load_settings(config, out=out)
    if words:
        unix_time = parse_moment(" ".join(words), settings.timezone)
        click.echo(give_time(settings.out, unix_time, SystemClock(), force=force))
    else:
        click.echo("\n".join(clock_lines(settings.out)))


COMMANDS = [doctor_command, listen_command, status_command, alerts_command, clock_command]
