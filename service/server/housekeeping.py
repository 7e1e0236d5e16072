"""What a running server clears from time to time: old jobs and datasets, and what a crash left behind."""

import logging
import time
from datetime import datetime, timedelta

from sqlalchemy import delete, select
from sqlalchemy.exc import SQLAlchemyError

from service.errors import StartupError
from service.registry.catalog import Catalog
from service.registry.monitors import Monitors
from service.registry.schema import IDEMPOTENCY_WINDOW, datasets, jobs, now
from service.registry.startup import sweep
from service.settings import Settings

logger = logging.getLogger(__name__)

PERIOD = timedelta(hours=1)
LOG_PERIOD_SECONDS = 10
BATCH = 500
"""Rows to a transaction, so that other writers never wait long."""


def run_housekeeping(settings: Settings, catalog: Catalog) -> None:
    """Runs for ever. Any number of servers may do it on one home."""
    retention = timedelta(days=settings.retention_days) if settings.retention_days else None
    while True:
        try:
            if retention:
                clear_older(catalog, now() - retention)
            time.sleep(max(1, min(PERIOD, retention or PERIOD).total_seconds()))
            catalog.home.clear_dead_runs()
            sweep(catalog)
        except (OSError, SQLAlchemyError, StartupError) as error:
            logger.warning("Could not tidy the home: %s", error)
            time.sleep(60)


def run_log_upkeep(settings: Settings, catalog: Catalog) -> None:
    """Runs for ever, and far more often, since each API process adds a file to a log every second."""
    while True:
        time.sleep(LOG_PERIOD_SECONDS)
        try:
            tidy_logs(settings, catalog)
        except SQLAlchemyError as error:
            logger.warning("Could not tidy the logs: %s", error)
            time.sleep(60)


def tidy_logs(settings: Settings, catalog: Catalog) -> None:
    for monitor in Monitors(catalog).all():
        # These bring in Polars, which a server that logs nothing can do without.
        from service.monitoring.log_files import Log
        from service.monitoring.upkeep import tidy_log

        try:
            tidy_log(Log(catalog.home, monitor), settings.max_log_size)
        except (BlockingIOError, FileNotFoundError):
            continue  # It is in use, or its model has just been deleted.
        except Exception as error:  # One damaged file must not stop the upkeep of every log.
            logger.warning("Could not tidy the log of %r: %s", monitor.model, error)


def clear_older(catalog: Catalog, cutoff: datetime) -> None:
    """Delete the jobs that ended before `cutoff`, then the datasets as old that no remaining job read."""
    while count := _clear_jobs(catalog, cutoff):
        logger.info("Retention cleared %d jobs", count)
    while count := _clear_datasets(catalog, cutoff):
        logger.info("Retention cleared %d datasets", count)


def _clear_jobs(catalog: Catalog, cutoff: datetime) -> int:
    cannot_be_repeated = jobs.c.idempotency_key.is_(None) | (jobs.c.created_at < now() - IDEMPOTENCY_WINDOW)
    old = select(jobs.c.number).where(jobs.c.finished_at < cutoff, cannot_be_repeated).limit(BATCH)
    with catalog.write() as transaction:
        return transaction.db.execute(delete(jobs).where(jobs.c.number.in_(old))).rowcount


def _clear_datasets(catalog: Catalog, cutoff: datetime) -> int:
    # It brings in NumPy and the readers, which a server that clears nothing can do without.
    from service.registry.datasets import delete_dataset, read_dataset

    is_unused = datasets.c.id.not_in(select(jobs.c.dataset))
    old = select(datasets.c.id).where(datasets.c.created_at < cutoff, is_unused).limit(BATCH)
    with catalog.write() as transaction:
        ids = transaction.db.scalars(old).all()
        for id in ids:
            delete_dataset(transaction, read_dataset(transaction.db, id), setting="retention_days")
    return len(ids)
