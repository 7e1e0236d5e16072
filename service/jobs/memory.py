"""What one job may use, from the settings and the size of the machine or container."""

import psutil

from service.runtime.cgroups import list_memory_limits
from service.settings import Settings


def memory_limit(settings: Settings) -> int:
    """The bytes at which a job is ended."""
    return settings.max_job_memory or _total_memory() * 3 // 4


def memory_budget(settings: Settings) -> int:
    """The bytes that a fit, or the summary of a log, plans to use."""
    share = _total_memory() // (2 * max(settings.train_workers, 1))
    return settings.train_memory or min(share, memory_limit(settings) // 2)


def request_memory(settings: Settings) -> int:
    """The bytes that the large requests of one API process may hold together."""
    return settings.max_request_memory or max(_total_memory() // (4 * settings.workers), 2 * 10**9)


def _total_memory() -> int:
    return min([psutil.virtual_memory().total, *(limit.size_bytes for limit in list_memory_limits())])
