"""Jobs as clients see them: adding, reading and cancelling."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Literal, get_args

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, insert, select

from models.names import quote
from models.shapes import only_where_it_applies
from service.errors import (
    IdempotencyMismatchError,
    JobFinishedError,
    JobNotFoundError,
    NotFoundError,
    QueueFullError,
)
from service.failures import Failure
from service.jobs.leases import JobKind, abandon
from service.registry.catalog import Catalog
from service.registry.datasets import Dataset, DatasetSummary, NewDataset, read_dataset
from service.registry.documents import Version, VersionSummary
from service.registry.events import ACTOR
from service.registry.names import is_id, new_id
from service.registry.paging import Page, Paging
from service.registry.refs import resolve
from service.registry.schema import IDEMPOTENCY_WINDOW, AnyRow, job_is_active, jobs, now
from service.registry.versions import read_version
from service.runtime.logs import actor

ActiveStatus = Literal["queued", "running"]
JobStatus = Literal[ActiveStatus, "succeeded", "failed", "cancelled"]

logger = logging.getLogger(__name__)


class Progress(BaseModel):
    stage: str
    fraction: float


class Job(BaseModel):
    id: str
    kind: JobKind
    model: str
    version: int | None = Field(description="The version that a `score` job uses, or that `like` named.")
    dataset: str = Field(description="The table that it reads.")
    status: JobStatus
    progress: Progress
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    result: Version | Dataset | VersionSummary | DatasetSummary | None = Field(
        description="The new version or dataset; its summary in a list, or once it has been deleted."
    )
    error: Failure | None
    actor: str | None = Field(None, description=ACTOR)
    request: dict[str, Any] | None = only_where_it_applies(
        "The options of a `train` job, as they were given. Only `GET /jobs/{id}` is sure to have it."
    )

    @property
    def has_ended(self) -> bool:
        return self.status not in get_args(ActiveStatus)


@dataclass(frozen=True)
class Idempotency:
    """A client's key, and a digest of the request that came with it."""

    key: str
    digest: str


@dataclass(frozen=True)
class NewJob:
    kind: JobKind
    model: str
    table: str | NewDataset
    """A dataset's id, or the table that came with the request."""
    options: dict[str, Any]
    version: int | None = None


class Queue:
    def __init__(self, catalog: Catalog, max_queued_jobs: int) -> None:
        self._catalog = catalog
        self._max_queued_jobs = max_queued_jobs

    def admit(self, idempotency: Idempotency | None) -> Job | None:
        """Before a table is parsed: any job that the request repeats, or a refusal if there is no room."""
        with self._catalog.read() as db:
            return self._admit(db, idempotency)

    def add(self, new: NewJob, idempotency: Idempotency | None) -> Job:
        """Record the job and any table that came with it, both or neither."""
        with self._catalog.write() as transaction:
            db = transaction.db
            if earlier := self._admit(db, idempotency):
                return earlier
            if new.version is not None:
                resolve(db, new.model, str(new.version))
            if isinstance(new.table, NewDataset):
                new.table.record(transaction)
                dataset = new.table.dataset
            else:
                dataset = read_dataset(db, new.table)
            statement = insert(jobs).values(
                id=new_id("job"),
                kind=new.kind,
                status="queued",
                model=new.model,
                version=new.version,
                dataset=dataset.id,
                owns_dataset=isinstance(new.table, NewDataset),
                options=new.options,
                stage="queued",
                fraction=0.0,
                attempts=0,
                actor=actor.get(),
                created_at=now(),
                idempotency_key=idempotency and idempotency.key,
                request_digest=idempotency and idempotency.digest,
            )
            transaction.jobs_changed()
            job = _in_brief(db.execute(statement.returning(jobs)).one())
            transaction.on_commit.append(
                partial(logger.info, "Job %s queued", job.id, extra={"job_id": job.id})
            )
            return job

    def get(self, job_id: str) -> Job:
        with self._catalog.read() as db:
            return _in_full(db, _find(db, job_id))

    def page(self, paging: Paging, **filters: str | None) -> Page[Job]:
        query = select(jobs).filter_by(**{name: value for name, value in filters.items() if value})
        with self._catalog.read() as db:
            return paging.fetch(
                db, query, jobs.c.number, _in_brief, lambda row: [row.id, row.kind, row.model, row.status]
            )

    def cancel(self, job_id: str) -> Job:
        with self._catalog.write() as transaction:
            job = _find(transaction.db, job_id)
            if job.status in ("succeeded", "failed"):
                raise JobFinishedError(
                    f"Job {job_id} has already {job.status}, so there is nothing to cancel."
                )
            if job.status != "cancelled":
                abandon(transaction, job, None)
        return self.get(job_id)

    def count_active(self) -> dict[str, int]:
        query = select(jobs.c.status, func.count()).where(job_is_active).group_by(jobs.c.status)
        with self._catalog.read() as db:
            return dict.fromkeys(get_args(ActiveStatus), 0) | {row[0]: row[1] for row in db.execute(query)}

    def _admit(self, db: Connection, idempotency: Idempotency | None) -> Job | None:
        if idempotency:
            recent = select(jobs).where(jobs.c.created_at > now() - IDEMPOTENCY_WINDOW)
            if earlier := db.execute(recent.filter_by(idempotency_key=idempotency.key)).first():
                if earlier.request_digest != idempotency.digest:
                    raise IdempotencyMismatchError(
                        f"This Idempotency-Key came with a different request, which became job {earlier.id}. "
                        "Use a new key for a new request."
                    )
                return _in_full(db, earlier)
        queued = db.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()
        if queued >= self._max_queued_jobs:
            raise QueueFullError(
                f"The queue is full, at {queued:,}. Try again later, cancel some jobs, "
                "or raise FITSERVE_MAX_QUEUED_JOBS."
            )
        return None


def _find(db: Connection, job_id: str) -> AnyRow:
    if is_id(job_id) and (job := db.execute(select(jobs).filter_by(id=job_id)).first()):
        return job
    raise JobNotFoundError(f"There is no job {quote(job_id)}. GET /api/v1/jobs lists the ids.")


def _in_brief(row: AnyRow) -> Job:
    return Job(**row._asdict(), progress=Progress(stage=row.stage, fraction=row.fraction))


def _in_full(db: Connection, row: AnyRow) -> Job:
    job = _in_brief(row)
    job.request = row.options if job.kind == "train" else None
    with suppress(NotFoundError):
        if isinstance(job.result, VersionSummary):
            job.result = read_version(db, job.model, job.result.version)
        elif isinstance(job.result, DatasetSummary):
            job.result = read_dataset(db, job.result.id)
    return job
