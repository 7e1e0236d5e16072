"""Where uploads are parsed: apart from the training workers, so that they never wait behind a fit."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from service.errors import WorkerDiedError
from service.processes import SPAWN, become_child, lower_priority

Result = TypeVar("Result")

SMALL_BYTES = 2**20
MOST_PROCESSES = 2


class Readers:
    """A small file is parsed in the calling thread. A large one goes to a process, where it can neither
    hold the interpreter's lock against predictions nor take the API down by running out of memory."""

    def __init__(self, log_level: str) -> None:
        self._make_pool = partial(ProcessPoolExecutor, MOST_PROCESSES, SPAWN, _start_reader, (log_level,))
        self._pool = self._make_pool()
        self._lock = threading.Lock()

    def run(self, source: Path, parse: Callable[[Path], Result]) -> Result:
        if source.stat().st_size < SMALL_BYTES:
            return parse(source)
        pool = self._pool
        try:
            return pool.submit(parse, source).result()
        except BrokenProcessPool:
            with self._lock:
                if self._pool is pool:
                    self._pool = self._make_pool()
            raise WorkerDiedError(
                "The process that reads uploads died, perhaps for lack of memory. "
                "Try again; if it happens again, send the table as CSV or Parquet."
            ) from None

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def _start_reader(log_level: str) -> None:
    lower_priority(os.getpid())
    become_child(log_level)
    import_module("service.tables")
