"""Small pieces of the sentences that users read."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

MOST_LISTED = 10
_is_for_a_page = ContextVar("is_for_a_page", default=False)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def listed(names: Iterable[str]) -> str:
    """Join the first few names, and say how many more there are."""
    every = list(names)
    more = f" and {len(every) - MOST_LISTED:,} more" if len(every) > MOST_LISTED else ""
    return ", ".join(every[:MOST_LISTED]) + more


def site_order(name: str) -> str:
    """Return a key for sorting by which Trap 2 comes before Trap 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())


def spoken_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:,.1f} h"


def for_terminal(lines: Iterable[str]) -> str:
    """A file's name must not be able to move the cursor or recolour the terminal."""
    return "\n".join(line if line.isprintable() else repr(line)[1:-1] for line in lines)


def hint(in_a_terminal: str, on_a_page: str = "") -> str:
    """Return the part of a message that depends on where it is read, such as what to type next."""
    return on_a_page if _is_for_a_page.get() else in_a_terminal


@contextmanager
def worded_for_a_page() -> Iterator[None]:
    """Make this thread's hints those for someone who uses the app, and types no commands."""
    before = _is_for_a_page.set(True)
    try:
        yield
    finally:
        _is_for_a_page.reset(before)
