"""A job's life once it is queued. A worker holds it under a lease, and only the holder can end it well."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import ColumnElement, delete, func, select, update

from models.errors import FitserveError
from service.errors import WorkerDiedError
from service.failures import Failure
from service.jobs.durations import record_duration
from service.registry.catalog import Catalog, Transaction
from service.registry.home import remove
from service.registry.schema import AnyRow, datasets, job_is_active, jobs, now

logger = logging.getLogger(__name__)

JobKind = Literal["train", "score"]


class LeaseLostError(Exception):
    """The job was cancelled, or another worker has taken it over."""


@dataclass(frozen=True)
class Verdict:
    """Why a worker was killed: its job of this number passed a limit or, with no `error`, was not its own."""

    number: int
    error: FitserveError | None


@dataclass(frozen=True)
class Lease:
    """One worker's hold on one job."""

    catalog: Catalog
    worker: str
    seconds: float
    number: int
    id: str
    kind: JobKind
    model: str
    version: int | None
    dataset: str
    options: dict[str, Any]
    actor: str | None

    def renew(self, stage: str, fraction: float) -> bool:
        """Report progress, and say whether the lease is still held."""
        values = {
            "stage": stage,
            "fraction": fraction,
            "lease_expires_at": now() + timedelta(seconds=self.seconds),
        }
        with self.catalog.write() as transaction:
            return bool(transaction.db.execute(update(jobs).where(self._held).values(values)).rowcount)

    @contextmanager
    def publishing(self) -> Iterator[Transaction]:
        """The transaction in which to record the result and `succeed`, so a job takes effect at most once."""
        with self.catalog.write() as transaction:
            if not transaction.db.scalar(select(jobs.c.id).where(self._held)):
                raise LeaseLostError
            yield transaction

    def succeed(self, transaction: Transaction, summary: BaseModel) -> None:
        _end(transaction, self.id, "succeeded", fraction=1.0, result=summary.model_dump(mode="json"))

    def fail(self, error: FitserveError) -> None:
        with self.catalog.write() as transaction:
            if job := transaction.db.execute(select(jobs).where(self._held)).first():
                abandon(transaction, job, error)

    @property
    def _held(self) -> ColumnElement[bool]:
        return (jobs.c.id == self.id) & _held_by(self.worker)


def claim(catalog: Catalog, worker: str, lease_seconds: float, max_attempts: int) -> Lease | None:
    """Take the oldest job that is queued, or whose worker has gone silent."""
    expired = _expired()
    with catalog.read() as db:  # An idle worker takes no lock.
        if not db.scalar(select(jobs.c.id).where((jobs.c.status == "queued") | expired).limit(1)):
            return None
    with catalog.write() as transaction:
        db = transaction.db
        for silent in db.execute(select(jobs).where(expired)).all():
            _hand_back(transaction, silent, "stopped answering", max_attempts)
        job = db.execute(select(jobs).filter_by(status="queued").order_by(jobs.c.number).limit(1)).first()
        if job is None:
            return None
        _update(
            transaction,
            job.id,
            status="running",
            stage="starting",
            worker=worker,
            attempts=job.attempts + 1,
            started_at=now(),
            lease_expires_at=now() + timedelta(seconds=lease_seconds),
        )
    return Lease(
        catalog,
        worker,
        lease_seconds,
        job.number,
        job.id,
        job.kind,
        job.model,
        job.version,
        job.dataset,
        job.options,
        job.actor,
    )


def count_work(catalog: Catalog, run: str) -> int:
    """The jobs that could be claimed, and those that the workers of this server's `run` hold."""
    is_ours = jobs.c.worker.startswith(f"{run}/")
    work = select(func.count()).where(job_is_active, (jobs.c.status == "queued") | _expired() | is_ours)
    with catalog.read() as db:
        return db.execute(work).scalar_one()


def is_held(catalog: Catalog, worker: str, number: int) -> bool:
    with catalog.read() as db:
        return bool(db.scalar(select(jobs.c.id).filter_by(number=number).where(_held_by(worker))))


def extend(catalog: Catalog, worker: str, number: int, lease_seconds: float) -> None:
    held = update(jobs).filter_by(number=number).where(_held_by(worker))
    with catalog.write() as transaction:
        transaction.db.execute(held.values(lease_expires_at=now() + timedelta(seconds=lease_seconds)))


def release(
    catalog: Catalog, worker: str, cause: str | None, max_attempts: int, verdict: Verdict | None = None
) -> None:
    """Hand back the job of a worker that has ended. With no `cause` it was told to: no attempt is lost."""
    with catalog.write() as transaction:
        for job in transaction.db.execute(select(jobs).where(_held_by(worker))).all():
            if verdict and verdict.error and verdict.number == job.number:
                abandon(transaction, job, verdict.error)
            else:
                _hand_back(transaction, job, None if verdict else cause, max_attempts)


def abandon(transaction: Transaction, job: AnyRow, error: FitserveError | None) -> None:
    """End a job as failed, or with no `error` as cancelled, and drop a table that came only for it."""
    failure = error and Failure.of(error).model_dump(mode="json")
    _end(transaction, job.id, "failed" if error else "cancelled", error=failure)
    users = select(jobs.c.id).where(
        jobs.c.dataset == job.dataset, job_is_active | (jobs.c.status == "succeeded")
    )
    if job.owns_dataset and not transaction.db.scalar(users):
        transaction.db.execute(delete(datasets).filter_by(id=job.dataset))
        transaction.on_commit.insert(0, partial(remove, transaction.home.dataset(job.dataset)))


def _hand_back(transaction: Transaction, job: AnyRow, cause: str | None, max_attempts: int) -> None:
    if cause and job.attempts >= max_attempts:
        detail = (
            f"The job lost its worker on attempt {job.attempts} of {max_attempts}: the worker {cause}. "
            "The usual cause is lack of memory. Use fewer rows or terms, or give the server more memory."
        )
        abandon(transaction, job, WorkerDiedError(detail))
        return
    attempts = job.attempts if cause else job.attempts - 1
    _update(
        transaction, job.id, status="queued", stage="queued", fraction=0.0, attempts=attempts, started_at=None
    )
    transaction.jobs_changed()


def _end(transaction: Transaction, job_id: str, status: str, **values: object) -> None:
    _update(transaction, job_id, status=status, stage=status, finished_at=now(), **values)
    job = transaction.db.execute(select(jobs).filter_by(id=job_id)).one()
    facts = {"job_id": job_id, "kind": job.kind, "model": job.model, "status": status}
    if job.started_at:
        seconds = max(0, (job.finished_at - job.started_at).total_seconds())
        record_duration(transaction.db, job.kind, status, seconds)
        facts["duration_ms"] = round(seconds * 1000, 3)
    if job.error:  # Its detail may quote a cell.
        facts["code"] = job.error["code"]
    outcome = f"{status} with {facts['code']}" if job.error else status
    transaction.jobs_changed()
    transaction.on_commit.append(partial(logger.info, "Job %s %s", job_id, outcome, extra=facts))


def _update(transaction: Transaction, job_id: str, **values: object) -> None:
    transaction.db.execute(update(jobs).filter_by(id=job_id).values(values))


def _expired() -> ColumnElement[bool]:
    return (jobs.c.status == "running") & (jobs.c.lease_expires_at < now())


def _held_by(worker: str) -> ColumnElement[bool]:
    return (jobs.c.status == "running") & (jobs.c.worker == worker)
