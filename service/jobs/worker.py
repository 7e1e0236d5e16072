"""A worker process: it takes one job after another, with its imports already paid for."""

import ctypes
import logging

import joblib
from sqlalchemy.exc import SQLAlchemyError

from models.engine import Resources
from service.errors import explain
from service.jobs.allowance import memory_budget
from service.jobs.heartbeat import Heartbeat
from service.jobs.leases import Lease, claim
from service.jobs.scoring import run_scoring
from service.jobs.training import run_training
from service.logs import job_id
from service.registry.catalog import Catalog
from service.settings import Settings
from service.signals import Bell

logger = logging.getLogger(__name__)


class Worker:
    def __init__(self, settings: Settings, catalog: Catalog, bell: Bell, duty: ctypes.c_int64) -> None:
        """`duty` tells the worker's `Warden` which job it has."""
        self._duty = duty
        self._settings = settings
        self._catalog = catalog
        self._bell = bell
        self._resources = Resources(
            threads=settings.train_threads or joblib.cpu_count(),
            memory_bytes=memory_budget(settings),
        )

    def run(self) -> None:
        settings = self._settings
        while True:
            self._bell.clear()
            try:
                name = self._catalog.home.run
                if lease := claim(self._catalog, name, settings.job_lease_seconds, settings.max_job_attempts):
                    self._do(lease)
                    continue
            except SQLAlchemyError as error:
                logger.warning("The catalog is not answering: %s", error)
            self._bell.wait()

    def _do(self, lease: Lease) -> None:
        self._duty.value = lease.number
        job_id.set(lease.id)
        try:
            with Heartbeat(lease, self._bell) as heartbeat:
                if lease.kind == "train":
                    run_training(lease, heartbeat.report, self._settings.model_limits, self._resources)
                else:
                    run_scoring(lease, heartbeat.report)
        except Exception as error:
            lease.fail(explain(error))
        finally:
            self._duty.value = 0
            job_id.set(None)
