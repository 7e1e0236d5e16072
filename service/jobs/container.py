"""Choosing a job to end before Linux ends the whole container, and with it the API and the other jobs."""

import threading
import time

from service.runtime.cgroups import list_memory_limits

MOST_SHARE = 0.9
"""Of a limit. The rest is for what is allocated between two looks."""
SETTLE_SECONDS = 1.0
"""How long the memory of an ended job may take to come back."""


class Container:
    """One is shared by the watchdogs of a server. Where Linux ends a single process, it is left to do so."""

    def __init__(self) -> None:
        self._limits = [limit for limit in list_memory_limits() if limit.kills_all]
        self._job_bytes: dict[str, int] = {}
        self._settled_at = 0.0
        self._lock = threading.Lock()

    def must_end(self, worker: str, size_bytes: int) -> bool:
        """Whether memory is nearly out, and the job of `worker`, now of this size, is the largest."""
        with self._lock:
            self._job_bytes[worker] = size_bytes
            if size_bytes < max(self._job_bytes.values()) or time.monotonic() < self._settled_at:
                return False
            if is_full := any(own.used_bytes() > MOST_SHARE * own.size_bytes for own in self._limits):
                self._settled_at = time.monotonic() + SETTLE_SECONDS
            return is_full

    def forget(self, worker: str) -> None:
        with self._lock:
            self._job_bytes.pop(worker, None)
