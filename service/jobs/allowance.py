"""What one job may use, from the settings and the size of the machine or container."""

from pathlib import Path

import psutil

from service.settings import Settings

CONTAINER_MEMORY = Path("/sys/fs/cgroup/memory.max")


def memory_limit(settings: Settings) -> int:
    """The bytes at which a job is ended."""
    return settings.max_job_memory or _total_memory() * 3 // 4


def memory_budget(settings: Settings) -> int:
    """The bytes that a fit plans to use."""
    share = _total_memory() // (2 * settings.train_workers)
    return settings.train_memory or min(share, memory_limit(settings) // 2)


def _total_memory() -> int:
    machine = psutil.virtual_memory().total
    try:
        return min(machine, int(CONTAINER_MEMORY.read_text()))
    except (OSError, ValueError):
        return machine
