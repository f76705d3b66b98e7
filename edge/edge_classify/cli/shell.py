"""What edge-classify, edge-train and edge-quantize have in common as programs."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from edge_classify.errors import UserError
from edge_classify.locked_files import guard_locked_files

HELP_OPTIONS = {"help_option_names": ["-h", "--help"]}


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn the failures that a user can put right into a message and exit status 1."""
    _print_any_name()
    try:
        yield
    except UserError as error:
        raise click.ClickException(str(error)) from error
    except OSError as error:
        if error.errno == errno.EPIPE:
            raise  # click ends quietly when a pager or `head` stops reading.
        place = f"{error.filename}: " if error.filename else ""
        raise click.ClickException(
            f"{place}{error.strerror or error}. "
            "Check the path, its permissions and the free space, then run the command again."
        ) from error


def _print_any_name() -> None:
    """Windows writes redirected output in a code page that lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )


class Program(click.Group):
    """`jobs` gives the names of the commands, under the headings that `--help` shows.

    A command that is not among `commands` is the attribute `command` of its module in `package`.
    """

    def __init__(self, jobs: dict[str, list[str]], package: str = "", **options: Any) -> None:
        super().__init__(context_settings=HELP_OPTIONS, **options)
        self._package = package
        self._jobs = jobs
        self._names = [name for names in jobs.values() for name in names]

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._names

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._names and cmd_name not in self.commands:
            self.add_command(import_module(f"{self._package}.{cmd_name}").command, cmd_name)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, self._names))
        for job, names in self._jobs.items():
            rows = [
                (name.ljust(name_width), command.get_short_help_str(formatter.width))
                for name in names
                if (command := self.get_command(ctx, name))
            ]
            with formatter.section(job):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        guard_locked_files()
        with plain_errors():
            return super().invoke(ctx)
