"""Choosing where a job's passes over its table run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import joblib

from models.compute.workers import Resources
from service.jobs.memory import memory_budget
from service.settings import Settings
from service.tables import StoredTable


@contextmanager
def resources_for(settings: Settings, table: StoredTable) -> Iterator[Resources]:
    # joblib's count follows a container's CPU quota.
    here = Resources(settings.train_threads or joblib.cpu_count(), memory_budget(settings))
    if settings.dask_scheduler is None or table.rows < settings.dask_min_rows:
        yield here
        return
    from service.jobs.cluster import connect  # Needs the extra.

    with connect(settings.dask_scheduler, settings.dask_timeout_seconds, table.folder) as cluster:
        yield replace(here, spread=cluster.spread)
