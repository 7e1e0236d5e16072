"""What every child process has in common."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

SPAWN = multiprocessing.get_context("spawn")
BACKGROUND_NICENESS = 10


def start_child(work: Callable[[], None]) -> BaseProcess:
    process = SPAWN.Process(target=_run_as_child, args=(work,))
    process.start()
    return process


def become_child() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


@contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects and next to no garbage, so the collector is spared them, now and later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def lower_priority(pid: int) -> None:
    """Have a process yield the CPU to the API, and be the first that Linux ends when memory runs out.

    On Linux niceness reaches only the main thread and those that it starts later, so call this early.
    """
    os.setpriority(os.PRIO_PROCESS, pid, max(BACKGROUND_NICENESS, os.getpriority(os.PRIO_PROCESS, 0)))
    with suppress(OSError):
        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")


def _run_as_child(work: Callable[[], None]) -> None:
    become_child()
    work()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
