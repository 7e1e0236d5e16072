"""Watches a worker from outside, since one long call into a library can silence all of its threads."""

import ctypes
import threading
import time
from contextlib import suppress

import psutil
from sqlalchemy.exc import SQLAlchemyError

from service.errors import JobMemoryExceededError, JobTimedOutError
from service.jobs import leases
from service.jobs.container import Container
from service.jobs.leases import Verdict
from service.jobs.memory import memory_limit
from service.registry.catalog import Catalog
from service.settings import Settings

WATCH_SECONDS = 0.2
STOP_SECONDS = 0.8
"""How long a worker has to leave a job that is no longer its own."""


class Watchdog:
    """Kills a worker whose job passes a limit, or is cancelled and goes on. `verdict` then says why."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        container: Container,
        worker: str,
        pid: int,
        job_number: ctypes.c_int64,
    ) -> None:
        """`job_number` is shared memory in which the worker keeps the number of its job, or 0."""
        self.verdict: Verdict | None = None
        self._settings = settings
        self._catalog = catalog
        self._container = container
        self._worker = worker
        self._process = psutil.Process(pid)
        self._job_number = job_number
        self._memory_limit = memory_limit(settings)
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while self.verdict is None and self._process.is_running():
                time.sleep(WATCH_SECONDS)
                if number := self._job_number.value:
                    try:
                        self.verdict = self._follow(number)
                    finally:
                        self._container.forget(self._worker)
            self._process.kill()

    def _follow(self, number: int) -> Verdict | None:
        """Until the worker leaves this job, or must be made to."""
        started = held = vouched = time.monotonic()
        cpu_seconds = self._cpu_seconds()
        while self._job_number.value == number:
            now = time.monotonic()
            if now - started > self._settings.max_job_seconds:
                return Verdict(number, self._timed_out())
            if (size_bytes := self._memory_bytes()) > self._memory_limit:
                return Verdict(number, self._too_large())
            if self._container.must_end(self._worker, size_bytes):
                return Verdict(number, _crowded_out(size_bytes))
            with suppress(SQLAlchemyError):
                if leases.is_held(self._catalog, self._worker, number):
                    held = now
                elif now - held > STOP_SECONDS:
                    return Verdict(number, None)
                # A worker that is computing is alive, even if its heartbeat can't run.
                if now - vouched > self._settings.job_lease_seconds / 3:
                    vouched = now
                    if cpu_seconds != (cpu_seconds := self._cpu_seconds()):
                        leases.extend(self._catalog, self._worker, number, self._settings.job_lease_seconds)
            time.sleep(WATCH_SECONDS)
        return None

    def _cpu_seconds(self) -> float:
        times = self._process.cpu_times()
        return times.user + times.system

    def _memory_bytes(self) -> int:
        """Without the pages of mapped files, which Linux counts apart and can drop at will."""
        memory = self._process.memory_info()
        return int(memory.rss - getattr(memory, "shared", 0))

    def _timed_out(self) -> JobTimedOutError:
        return JobTimedOutError(
            f"The job ran past the limit of {self._settings.max_job_seconds:,g} seconds. "
            "Use fewer rows, terms, folds or iterations, or raise FITSERVE_MAX_JOB_SECONDS."
        )

    def _too_large(self) -> JobMemoryExceededError:
        return JobMemoryExceededError(
            f"The job passed the limit of {self._memory_limit:,} bytes of memory. "
            "Use fewer terms or classes, or raise FITSERVE_MAX_JOB_MEMORY."
        )


def _crowded_out(size_bytes: int) -> JobMemoryExceededError:
    return JobMemoryExceededError(
        f"The server's container was nearly out of memory, and this job, at {size_bytes:,} bytes, was the largest. "
        "Use fewer terms or classes, run fewer jobs at once, or raise the container's limit."
    )
