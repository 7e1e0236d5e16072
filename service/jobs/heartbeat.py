"""The thread that keeps a running job's lease, reports its progress and notices when it is cancelled."""

import logging
import threading
from types import TracebackType
from typing import Self

from sqlalchemy.exc import SQLAlchemyError

from service.jobs.leases import Lease, LeaseLostError
from service.runtime.signals import Bell

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.25


class Heartbeat:
    def __init__(self, lease: Lease, bell: Bell) -> None:
        self._lease = lease
        self._bell = bell
        self._progress = ("starting", 0.0)
        self._is_lost = False
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        self._done.set()
        self._bell.ring()
        self._thread.join()
        # What goes wrong in a job that is no longer ours, such as its table vanishing, is nobody's concern.
        return isinstance(error, LeaseLostError) or (isinstance(error, Exception) and self._is_lost)

    def report(self, stage: str, fraction: float) -> None:
        if self._is_lost:
            raise LeaseLostError
        self._progress = (stage, float(fraction))

    def _beat(self) -> None:
        while not self._is_lost:
            self._bell.wait(BEAT_SECONDS)
            if self._done.is_set():
                return
            try:
                self._is_lost = not self._lease.renew(*self._progress)
            except SQLAlchemyError as error:
                logger.warning("Could not renew the lease of job %s: %s", self._lease.id, error)
