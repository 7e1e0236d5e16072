"""The objects that one API process works with."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

from service.api.training import Trainings
from service.api.uploads import Uploads
from service.jobs.memory import memory_budget
from service.jobs.queue import Queue
from service.jobs.waiting import JobWaiter
from service.monitoring.gauges import Gauges
from service.monitoring.recorder import Recorder
from service.monitoring.summaries import Summaries
from service.registry.aliases import Aliases
from service.registry.catalog import Catalog
from service.registry.datasets import Datasets
from service.registry.monitors import Monitors
from service.registry.versions import Versions
from service.runtime.process_pool import ProcessPool
from service.runtime.signals import Bell
from service.serving.cache import ModelCache
from service.settings import Settings

Result = TypeVar("Result")

MOST_TABLES_AT_ONCE = 8
MOST_LOGS_AT_ONCE = 4


class Services:
    def __init__(self, settings: Settings, catalog: Catalog, bell: Bell) -> None:
        self.settings = settings
        self.catalog = catalog
        self.datasets = Datasets(catalog)
        self.versions = Versions(catalog)
        self.aliases = Aliases(catalog)
        self.monitors = Monitors(catalog)
        self.queue = Queue(catalog, settings.max_queued_jobs)
        self.waiter = JobWaiter(self.queue, bell)
        self.cache = ModelCache(catalog, settings.model_cache_size)
        self.recorder = Recorder(catalog, settings.log_buffer_size)
        self.pool = ProcessPool(settings)
        self.uploads = Uploads(settings, catalog, self.queue, self.pool)
        self.trainings = Trainings(settings, catalog, self.queue, self.uploads)
        self._table_threads = CapacityLimiter(MOST_TABLES_AT_ONCE)
        self.gauges = Gauges(catalog, Summaries(catalog, self.pool, memory_budget(settings)))
        self._log_threads = CapacityLimiter(MOST_LOGS_AT_ONCE)

    async def work_on_table(self, work: Callable[[], Result]) -> Result:
        """On threads of their own, so that many slow uploads can't starve the other routes."""
        return await to_thread.run_sync(work, limiter=self._table_threads)

    async def work_on_log(self, work: Callable[[], Result]) -> Result:
        """Likewise, so that summaries which wait their turn keep no upload waiting."""
        return await to_thread.run_sync(work, limiter=self._log_threads)
