"""The objects that one API process works with."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, get_args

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
from service.registry.home import remove
from service.registry.monitors import Monitors
from service.registry.versions import Versions
from service.runtime.admission import MOST_WAITING, PREDICTIONS, SUMMARIES, TABLES, Admission, Lane
from service.runtime.collector import postponing_full_passes
from service.runtime.process_pool import ProcessPool
from service.runtime.signals import Bell
from service.serving.cache import ModelCache
from service.settings import Settings
from service.tables import ContentFormat

if TYPE_CHECKING:
    from service.api.training import Trainings
    from service.api.uploads import Uploads
    from service.monitoring.gauges import Gauges

Result = TypeVar("Result")

THREADS_A_LANE = MOST_WAITING + 8
"""Enough for a full queue and those whose turn it is, with some left for small work."""
SCRATCH_THREADS = 2
"""Every busy thread vies with predictions for the interpreter, so a flood of requests gets few."""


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
        self.download_threads = {format: CapacityLimiter(1) for format in get_args(ContentFormat)}
        """One for each format, since Parquet is written whole. A download that waits for its client needs none."""
        self._scratch_threads = CapacityLimiter(SCRATCH_THREADS)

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

    @asynccontextmanager
    async def scratch_for(self, size_bytes: int = 0) -> AsyncIterator[Path]:
        """As `Home.aside`, off the event loop, since a file of gigabytes takes long to remove."""
        home = self.catalog.home

        def make() -> Path:
            home.require_room(size_bytes)
            return home.make_aside()

        folder = await to_thread.run_sync(make, limiter=self._scratch_threads)
        try:
            yield folder
        finally:
            await to_thread.run_sync(remove, folder, limiter=self._scratch_threads)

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
            with self.admission.visit(has_left), postponing_full_passes():
                return work()

        watching = asyncio.create_task(watch())
        try:
            return await to_thread.run_sync(visit, limiter=self._threads[lane])
        except ClientLeftError as left:
            left.__traceback__ = None  # Frees the body at once, as `AnswerProblems` does.
            raise ClientDisconnect from None
        finally:
            watching.cancel()
