"""The reader processes, which parse uploads and sum up logs apart from the workers, so never behind a fit."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from importlib import import_module
from pathlib import Path
from queue import LifoQueue
from typing import TypeVar

from service.errors import WorkerDiedError
from service.runtime.processes import SPAWN, become_child, lower_priority
from service.settings import Settings

Result = TypeVar("Result")

SMALL_BYTES = 2**20
MOST_PROCESSES = 2


class ProcessPool:
    """A small file is parsed in the calling thread. A large one goes to a process, where it can neither
    hold the interpreter's lock against predictions nor take the API down by running out of memory."""

    def __init__(self, settings: Settings) -> None:
        # A pool for each process, because one death fails all the work of its pool.
        self._make_pool = partial(ProcessPoolExecutor, 1, SPAWN, _start_reader, (settings,))
        self._idle: LifoQueue[ProcessPoolExecutor | None] = LifoQueue()
        for _ in range(MOST_PROCESSES):
            self._idle.put(None)

    def run(self, source: Path, parse: Callable[[Path], Result]) -> Result:
        if source.stat().st_size < SMALL_BYTES:
            return parse(source)
        return self.run_apart(
            partial(parse, source),
            "The process that read the upload died, perhaps for lack of memory. "
            "Try again; if it happens again, send the table as CSV or Parquet.",
        )

    def run_apart(self, work: Callable[[], Result], if_it_dies: str) -> Result:
        pool = self._idle.get()
        try:
            pool = pool or self._make_pool()
            try:
                parsing = pool.submit(work)
            except BrokenProcessPool:  # It died before this work came.
                pool = self._make_pool()
                parsing = pool.submit(work)
            return parsing.result()
        except BrokenProcessPool:
            raise WorkerDiedError(if_it_dies) from None
        finally:
            self._idle.put(pool)

    def close(self) -> None:
        """The processes write only to scratch, so they are killed.

        A process that is exiting closes its queues and then waits for its children. A reader that was
        merely asked to stop might never get the message.
        """
        for reader in multiprocessing.active_children():
            reader.kill()


def _start_reader(settings: Settings) -> None:
    lower_priority(os.getpid())
    become_child(settings)
    # systemd signals every process at once, and uploads in flight must still finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    import_module("service.tables")
