"""Waiting for a job, and waking the moment that it ends."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from anyio import to_thread

from service.jobs.queue import Job, Queue
from service.runtime.signals import RECHECK_SECONDS, Bell


class JobWaiter:
    def __init__(self, queue: Queue, bell: Bell) -> None:
        self._queue = queue
        self._bell = bell
        self._changed = asyncio.Event()
        self._is_closing = False

    @contextmanager
    def listening(self) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        loop.add_reader(self._bell.fileno(), self._wake)
        try:
            yield
        finally:
            loop.remove_reader(self._bell.fileno())

    def close(self) -> None:
        """Answer every waiting request now, so that none holds up a shutdown."""
        self._is_closing = True
        self._bell.ring()

    async def wait(self, job_id: str, timeout_seconds: float, has_left: Callable[[], Awaitable[bool]]) -> Job:
        """The job as soon as it ends, or as it stands when the time is up or the client `has_left`."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + timeout_seconds
        while True:
            changed = self._changed  # Taken before the read, so that a change during it is not missed.
            job = await to_thread.run_sync(self._queue.get, job_id)
            if job.has_ended or clock() >= deadline or self._is_closing or await has_left():
                return job
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(RECHECK_SECONDS, deadline - clock()))

    def _wake(self) -> None:
        self._bell.clear()
        self._changed.set()
        self._changed = asyncio.Event()
