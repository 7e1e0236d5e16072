"""A worker process: it takes one job after another, with its imports already paid for."""

import ctypes
import logging
import math
import time

from sqlalchemy.exc import SQLAlchemyError

from service.diagnosis import explain, is_catalog_fault
from service.errors import DiskFullError
from service.jobs.heartbeat import Heartbeat
from service.jobs.leases import Lease, claim
from service.jobs.scoring import run_scoring
from service.jobs.training import run_training
from service.registry.catalog import Catalog
from service.runtime.logs import actor, job_id
from service.runtime.signals import Bell
from service.settings import Settings

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, catalog: Catalog, bell: Bell, job_number: ctypes.c_int64) -> None:
        """`job_number` tells the worker's `Watchdog` which job it has."""
        self._job_number = job_number
        self._settings = settings
        self._catalog = catalog
        self._bell = bell

    def run(self, idle_seconds: float = math.inf) -> None:
        """Until it has had no job for so long."""
        settings, busy_at = self._settings, time.monotonic()
        while True:
            self._bell.clear()
            try:
                name = self._catalog.home.run
                if lease := claim(self._catalog, name, settings.job_lease_seconds, settings.max_job_attempts):
                    self._do(lease)
                    busy_at = time.monotonic()
                    continue
            except SQLAlchemyError as error:
                logger.warning("The catalog is not answering: %s", error)
            if time.monotonic() - busy_at > idle_seconds:
                return
            self._bell.wait()

    def _do(self, lease: Lease) -> None:
        self._job_number.value = lease.number
        job_id.set(lease.id)
        actor.set(lease.actor)
        try:
            with Heartbeat(lease, self._bell) as heartbeat:
                run = run_training if lease.kind == "train" else run_scoring
                run(lease, heartbeat.report, self._settings)
        except Exception as error:
            if is_catalog_fault(error) and not isinstance(explain(error), DiskFullError):
                raise  # Its lease runs out, and it runs again once the catalog is back.
            lease.fail(explain(error))
        finally:
            self._job_number.value = 0
            job_id.set(None)
            actor.set(None)
