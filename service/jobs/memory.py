"""What one job may use, from the settings and the size of the machine or container."""

from contextlib import suppress
from pathlib import Path

import psutil

from service.settings import Settings

CONTAINER_MEMORY = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
"""Of cgroups v2 and v1."""


def memory_limit(settings: Settings) -> int:
    """The bytes at which a job is ended."""
    return settings.max_job_memory or _total_memory() * 3 // 4


def memory_budget(settings: Settings) -> int:
    """The bytes that a fit, or the summary of a log, plans to use."""
    share = _total_memory() // (2 * max(settings.train_workers, 1))
    return settings.train_memory or min(share, memory_limit(settings) // 2)


def _total_memory() -> int:
    limits = [psutil.virtual_memory().total]
    for path in CONTAINER_MEMORY:
        with suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    return min(limits)
