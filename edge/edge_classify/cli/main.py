"""The edge-classify program."""

import atexit
import gc
import os
from difflib import get_close_matches
from pathlib import Path

import click

from edge_classify.cli import checking_commands, output_commands, station_commands, survey_commands
from edge_classify.cli.shell import Program

_JOBS = {
    "Do it all in a browser": ["app"],
    "Classify recordings": ["demo", "classify", "deployments", "exclude", "merge"],
    "Check what was found": ["review", "import", "thresholds"],
    "Name species": ["learn", "name"],
    "Share the results": ["report", "export"],
    "Run a field station": ["doctor", "listen", "status", "alerts", "clock"],
}
_MODULES = (survey_commands, checking_commands, output_commands, station_commands)
_OWN_OPTIONS = ["-h", "--help", "--version"]


class _ClassifyByDefault(Program):
    """Reads `edge-classify PATH` as `edge-classify classify PATH`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        commands = self.list_commands(ctx)
        if args and args[0] not in commands + _OWN_OPTIONS:
            meant = get_close_matches(args[0], commands, n=1, cutoff=0.75)
            if meant and not args[0].startswith("-") and not Path(args[0]).exists():
                ctx.fail(f"'{args[0]}' is no command, file or folder. Did you mean '{meant[0]}'?")
            args = ["classify", *args]
        return super().parse_args(ctx, args)


@click.group(
    cls=_ClassifyByDefault,
    commands=[command for module in _MODULES for command in module.COMMANDS],
    jobs=_JOBS,
    subcommand_metavar="PATH... | COMMAND [ARGS]...",
)
@click.version_option(package_name="edge-classify")
def main() -> None:
    """Find small mammals, bats and insects in ultrasonic recordings.

    \b
    In a browser:     edge-classify app
    Classify a card:  edge-classify /media/sd
    Its options:      edge-classify classify --help
    See it work:      edge-classify demo
    """
    # Work is shared out by process. Idle BLAS threads would only spin and take memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Python's search for unreachable cycles finds almost none here. By default it takes a tenth of
    # a second during the imports, and two tenths at the exit, where the system frees all anyway.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
