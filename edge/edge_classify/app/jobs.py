"""Slow work, such as reading cards, done in a process of its own.

The pages then answer at once while it runs. The server also never opens a file that the user chose,
which could be a link to the database and so cost the server its locks.
"""

import _thread
import io
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from enum import StrEnum
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, cast

from edge_classify.errors import UserError
from edge_classify.locked_files import guard_locked_files
from edge_classify.wording import worded_for_a_page

_STOP_WITHIN_S = 10
_BELOW_NORMAL_PRIORITY = 0x4000
_CRASHED = "The work stopped unexpectedly, perhaps for lack of memory. Finished work is kept."
_to_server: Connection


class JobState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    STOPPED = "stopped"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Ending:
    """How a job ended. `notes` are the warnings that a command would have printed."""

    state: JobState
    result: Any = None
    problem: str = ""
    notes: tuple[str, ...] = ()


class Job:
    """Runs `work`, which must be a module's function or a `partial` of one."""

    def __init__(self, title: str, work: Callable[[], object]) -> None:
        self.title = title
        self.progress: Any = None
        self.ending = Ending(JobState.RUNNING)
        self.is_stopping = False
        # A forked child would inherit the server's connections to the database.
        context = multiprocessing.get_context("spawn")
        self._pipe, childs_end = context.Pipe()
        self._process = context.Process(target=_run, args=(work, childs_end))
        self._process.start()
        childs_end.close()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def state(self) -> JobState:
        return self.ending.state

    @property
    def is_running(self) -> bool:
        return self.state is JobState.RUNNING

    def stop(self) -> None:
        """Interrupt the work as Ctrl-C would, and kill it if it does not end soon."""
        if self.is_running and not self.is_stopping:
            self.is_stopping = True
            with suppress(OSError):
                self._pipe.send("stop")
            killer = threading.Timer(_STOP_WITHIN_S, self._process.kill)
            killer.daemon = True
            killer.start()

    def wait(self) -> None:
        self._listener.join()

    def _listen(self) -> None:
        ending = Ending(JobState.FAILED, problem=_CRASHED)
        with suppress(EOFError, OSError):
            while not isinstance(message := self._pipe.recv(), Ending):
                self.progress = message
            ending = message
        self._process.join()  # Its locks are free before the page offers to start again.
        was_stopped = self.is_stopping and ending.state is not JobState.DONE
        self.ending = Ending(JobState.STOPPED) if was_stopped else ending


def show_progress(progress: object) -> None:
    """From within a job, set what its page shows."""
    with suppress(OSError):  # The server has gone, and so this job is about to be interrupted.
        _to_server.send(progress)


@contextmanager
def by_its_name(upload: Path) -> Iterator[Path]:
    """From within a job, reach an upload by its bare name, which is all that messages then show."""
    with chdir(upload.parent):
        yield Path(upload.name)


def disk_fault(error: OSError) -> str:
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}. Check the disk and its free space."


def _run(work: Callable[[], object], pipe: object) -> None:
    global _to_server
    _to_server = cast(Connection, pipe)  # Windows has a class of its own with the same methods.
    guard_locked_files()
    signal.signal(signal.SIGINT, _interrupt_once)
    try:
        threading.Thread(target=_interrupt_when_told, daemon=True).start()
        ending = _ending_of(work)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    except KeyboardInterrupt:
        ending = Ending(JobState.STOPPED)
    show_progress(ending)


def _ending_of(work: Callable[[], object]) -> Ending:
    try:
        with redirect_stderr(io.StringIO()) as printed, worded_for_a_page():
            result = work()
        return Ending(JobState.DONE, result, notes=tuple(printed.getvalue().splitlines()))
    except UserError as error:
        return Ending(JobState.FAILED, problem=str(error))
    except OSError as error:
        return Ending(JobState.FAILED, problem=disk_fault(error))
    except Exception as error:
        if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
            return Ending(JobState.STOPPED)  # A library made another error of the interruption.
        traceback.print_exc()
        return Ending(JobState.FAILED, problem=f"A fault in the program stopped it: {error!r}")


def _interrupt_once(*_: object) -> None:
    """Ctrl-C reaches a job twice: from the terminal, and from the server as that ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _interrupt_when_told() -> None:
    """A server that has died closes the pipe, which stops the job too."""
    with suppress(EOFError, OSError):
        _to_server.recv()
    _thread.interrupt_main()


def give_way_to_the_pages() -> None:
    """From within a job that fills every core, lower its priority and that of its workers."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), _BELOW_NORMAL_PRIORITY)
    else:
        os.nice(3)
