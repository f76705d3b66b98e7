"""What edge-train says while it works. All of it goes to standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

# Labels and file names may hold square brackets, which are not markup.
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bar(title: str | None, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields the function that counts one more step. Shown on a terminal, given a title."""
    hidden = title is None or not console.is_terminal
    with Progress(console=console, transient=True, disable=hidden) as progress:
        task = progress.add_task(title or "", total=total, completed=done)
        yield lambda: progress.advance(task)
