"""How many workers a server could keep busy."""

import threading
from contextlib import suppress
from multiprocessing.connection import wait

from sqlalchemy.exc import SQLAlchemyError

from service.jobs.leases import count_work
from service.registry.catalog import Catalog
from service.runtime.signals import RECHECK_SECONDS, Bell


class Demand:
    """Counted on a thread, so that a catalog which hangs can't keep the supervisor from its children."""

    def __init__(self, catalog: Catalog, bell: Bell) -> None:
        """`bell` rings when the jobs change."""
        self.counted = Bell()
        """Rings when there is a count to `take`."""
        self._workers = 0
        self._lock = threading.Lock()
        threading.Thread(target=self._follow, args=(catalog, bell), daemon=True).start()

    def take(self) -> int:
        """Each count is given once, so that an old one never starts a worker."""
        self.counted.clear()
        with self._lock:
            workers, self._workers = self._workers, 0
        return workers

    def _follow(self, catalog: Catalog, changed: Bell) -> None:
        expected, woken = catalog.signals.expected_job, list[object]()
        while True:
            for bell in (changed, expected):
                if bell in woken:
                    bell.clear()
            with suppress(SQLAlchemyError):
                jobs = count_work(catalog, catalog.home.run)
                # A job that was expected may be counted already, so it calls only for a first worker.
                if workers := max(jobs, expected in woken):
                    with self._lock:
                        self._workers = workers
                    self.counted.ring()
            woken = wait([changed, expected], RECHECK_SECONDS)  # type: ignore[list-item, assignment]
