"""The objects that one API process works with."""

import asyncio
import threading
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from service.api.metric_files import MetricFiles
from service.errors import ClientLeftError
from service.jobs.memory import memory_budget, request_memory
from service.jobs.queue import Queue
from service.jobs.waiting import JobWaiter
from service.monitoring.recorder import Recorder
from service.registry.aliases import Aliases
from service.registry.catalog import Catalog
from service.registry.datasets import Datasets
from service.registry.monitors import Monitors
from service.registry.versions import Versions
from service.runtime.admission import MOST_WAITING, PREDICTIONS, SUMMARIES, TABLES, Admission, Lane
from service.runtime.process_pool import ProcessPool
from service.runtime.signals import Bell
from service.serving.cache import ModelCache
from service.settings import Settings

if TYPE_CHECKING:
    from service.api.training import Trainings
    from service.api.uploads import Uploads
    from service.monitoring.gauges import Gauges

Result = TypeVar("Result")

THREADS_A_LANE = MOST_WAITING + 8
"""Enough for a full queue and those whose turn it is, with some left for small work."""
MOST_DOWNLOAD_THREADS = 4
"""Each may hold a part of a table. A download that waits for its client needs none."""


class Services:
    """The properties are what no prediction needs. They are imported later, with the routes."""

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
        self.admission = Admission(request_memory(settings))
        self.pool = ProcessPool(settings, self.admission)
        self._threads = {lane: CapacityLimiter(THREADS_A_LANE) for lane in (TABLES, PREDICTIONS, SUMMARIES)}
        self.metric_files = MetricFiles()
        self.download_threads = CapacityLimiter(MOST_DOWNLOAD_THREADS)

    @cached_property
    def uploads(self) -> "Uploads":
        from service.api.uploads import Uploads

        return Uploads(self.settings, self.catalog, self.queue, self.pool)

    @cached_property
    def trainings(self) -> "Trainings":
        from service.api.training import Trainings

        return Trainings(self.settings, self.catalog, self.queue, self.uploads)

    @cached_property
    def gauges(self) -> "Gauges":
        from service.monitoring.gauges import Gauges
        from service.monitoring.summaries import Summaries

        budget_bytes = min(memory_budget(self.settings), self.admission.capacity_bytes)
        return Gauges(self.catalog, Summaries(self.catalog, self.pool, budget_bytes))

    async def work_for(self, receive: Receive, work: Callable[[], Result], lane: Lane = TABLES) -> Result:
        """Do a request's work on a thread, where it may claim memory, and is stopped if its client leaves.

        The body must have been read. A lane has its own threads, so its queue can't starve other routes.
        """
        has_left = threading.Event()

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            has_left.set()

        def visit() -> Result:
            with self.admission.visit(has_left):
                return work()

        watching = asyncio.create_task(watch())
        try:
            return await to_thread.run_sync(visit, limiter=self._threads[lane])
        except ClientLeftError:
            raise ClientDisconnect from None
        finally:
            watching.cancel()
