"""What edge-train says while it works. All of it goes to standard error."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

from edge_classify_train.data.library import LeftOut

_NAMES_SHOWN = 3
_REASONS_SHOWN = 20
_T = TypeVar("_T")

# Labels and file names may hold square brackets, which are not markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(title: str | None, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields the function that counts one more step. Shown on a terminal, given a title."""
    hidden = title is None or not console.is_terminal
    with Progress(console=console, transient=True, disable=hidden) as progress:
        task = progress.add_task(title or "", total=total, completed=done)
        yield lambda: progress.advance(task)


def with_progress(title: str, items: Sequence[_T]) -> Iterator[_T]:
    with progress_bar(title, len(items)) as advance:
        for item in items:
            yield item
            advance()


def show_left_out(left_out: Sequence[LeftOut]) -> None:
    by_reason = defaultdict(list)
    for each in left_out:
        by_reason[each.reason, each.partly].append(str(each.path))
    for (reason, partly), paths in list(by_reason.items())[:_REASONS_SHOWN]:
        more = f" and {len(paths) - _NAMES_SHOWN} more" if len(paths) > _NAMES_SHOWN else ""
        lead = "Left out part of" if partly else "Left out"
        console.print(f"{lead} {', '.join(paths[:_NAMES_SHOWN])}{more}: {reason}")
    if others := sum(map(len, list(by_reason.values())[_REASONS_SHOWN:])):
        console.print(f"Left out {others} more, which the report lists.")
