"""Keeping the station's memory flat under the GNU C library."""

import ctypes
import platform

_LIBRARY = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Call before threads start. Each would get its own, whose free end is never given back."""
    if _LIBRARY:
        _LIBRARY.mallopt(_M_ARENA_MAX, 1)


def release_freed_memory() -> None:
    """Give the holes in the heap back to the system, which glibc does not do by itself.

    Reopening the microphone can leave one as large as its ring, 10 MB, and so can waiting clips.
    """
    if _LIBRARY:
        _LIBRARY.malloc_trim(0)
