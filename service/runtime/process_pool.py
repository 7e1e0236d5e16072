"""The reader processes, which parse large inputs and sum up logs apart from the workers, so never behind a fit."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import TypeVar

import psutil

from service.errors import WorkerDiedError
from service.runtime.admission import TABLES, WATCH_SECONDS, Admission, Lane, claim, stop_if_client_left
from service.runtime.logs import configure_logging
from service.runtime.processes import SPAWN, become_child, importing, lower_priority
from service.settings import Settings

Result = TypeVar("Result")

SMALL_BYTES = 2**20
READER_BYTES = 2**28
"""What a reader is expected to take. It claims more as it is seen to."""
MOST_IDLE_BYTES = 2**29
UPLOAD_DIED = (
    "The process that read the upload died, perhaps for lack of memory. "
    "Try again; if it happens again, send the table as CSV or Parquet."
)


class _Reader:
    """A pool of one process, because one death fails all the work of a pool."""

    def __init__(self, settings: Settings) -> None:
        self.executor = ProcessPoolExecutor(1, SPAWN, _start_reader, (settings,))
        self._pid = self.executor.submit(os.getpid)

    @cached_property
    def _process(self) -> psutil.Process:
        """Waits until it has started."""
        return psutil.Process(self._pid.result())

    @property
    def nbytes(self) -> int:
        """Without the pages of mapped files, which Linux can drop at will."""
        with suppress(psutil.NoSuchProcess):
            memory = self._process.memory_info()
            return int(memory.rss - getattr(memory, "shared", 0))
        return 0

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess, BrokenProcessPool):
            self._process.kill()
        self.executor.shutdown()  # Until it is gone, it may still write to the request's scratch folder.


class ProcessPool:
    """Small work is done in the calling thread. Large work goes to a process, where it can't hold the
    interpreter's lock against predictions, and is ended if it outgrows its memory or its client leaves."""

    def __init__(self, settings: Settings, admission: Admission) -> None:
        self._settings = settings
        self._admission = admission
        self._idle: dict[_Reader, threading.Timer] = {}
        """Each with the timer that will end it. No more than the lanes have turns."""
        self._busy = 0
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type["_InReader"], tuple[()]]:
        return _InReader, ()

    def expect_work(self) -> None:
        """Start a reader if there is none, so that it does its imports while a large file arrives."""
        with self._lock:
            if not self._idle and not self._busy:
                self._keep(_Reader(self._settings))

    def run(self, source: Path, parse: Callable[[Path], Result]) -> Result:
        """For a file that is not compressed, so that its size says what it costs."""
        if source.stat().st_size < SMALL_BYTES:
            return parse(source)
        return self.run_apart(partial(parse, source))

    def run_apart(
        self,
        work: Callable[[], Result],
        if_it_dies: str = UPLOAD_DIED,
        lane: Lane = TABLES,
        check_growth: Callable[[int], None] | None = None,
    ) -> Result:
        """`check_growth` is told the bytes that the work has taken so far, and raises to end it."""
        with self._admission.visit():
            claim(lane, claimed := READER_BYTES)
            with self._lock:
                self._busy += 1
            try:
                reader = self._take_reader()
                before, result = reader.nbytes, reader.executor.submit(work)
                try:
                    while not wait([result], WATCH_SECONDS).done:
                        stop_if_client_left()
                        grown = reader.nbytes - before
                        if check_growth:
                            check_growth(grown)
                        self._admission.check_measured(grown)
                        if grown > claimed:
                            claim(lane, grown - claimed)
                            claimed = grown
                finally:
                    # An allocator keeps much of what it once took, and an idle reader is in no account.
                    if result.done() and reader.nbytes <= MOST_IDLE_BYTES:
                        self._keep(reader)
                    else:
                        reader.kill()
                return result.result()
            except BrokenProcessPool:
                raise WorkerDiedError(if_it_dies) from None
            finally:
                with self._lock:
                    self._busy -= 1

    def _keep(self, reader: _Reader) -> None:
        timer = threading.Timer(self._settings.worker_idle_seconds, self._retire, [reader])
        timer.daemon = True
        with self._lock:
            self._idle[reader] = timer
            timer.start()

    def _retire(self, reader: _Reader) -> None:
        with self._lock:
            was_idle = self._idle.pop(reader, None)
        if was_idle:
            reader.kill()

    def _take_reader(self) -> _Reader:
        with suppress(KeyError):
            while True:
                with self._lock:
                    reader, timer = self._idle.popitem()
                timer.cancel()
                with suppress(BrokenProcessPool):  # It died before this work came.
                    reader.executor.submit(os.getpid).result()
                    return reader
        return _Reader(self._settings)

    def close(self) -> None:
        """The processes write only to scratch, so they are killed.

        A process that is exiting closes its queues and then waits for its children. A reader that was
        merely asked to stop might never get the message.
        """
        for reader in multiprocessing.active_children():
            reader.kill()


class _InReader:
    """What a pool becomes when work takes it to a reader, where that work is apart already."""

    def run_apart(self, work: Callable[[], Result], *_: object, **__: object) -> Result:
        return work()


def _start_reader(settings: Settings) -> None:
    lower_priority(os.getpid())
    become_child()
    configure_logging(settings)
    # systemd signals every process at once, and uploads in flight must still finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with importing():
        for module in ("polars", "service.tables"):
            import_module(module)
