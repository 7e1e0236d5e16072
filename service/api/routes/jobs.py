"""Routes that start, follow and cancel jobs."""

from collections.abc import Collection
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Path, Query, Request, Response
from pydantic import Field

from service.api.bodies.submission import receive_table
from service.api.dependencies import NO_QUERY, Injected, ModelName
from service.api.documents import reply_with
from service.api.fields import training_values
from service.api.openapi.document import table_request
from service.api.openapi.shapes import TableRequest, TrainRequest
from service.api.parameters import PREFIX, Searched, Versioned, Waited
from service.api.problems import problem_reply
from service.api.services import Services
from service.api.training import Order
from service.errors import JobCancelledError
from service.failures import Failure
from service.jobs.leases import JobKind
from service.jobs.options import Retraining, TrainOptions
from service.jobs.queue import Job, JobStatus
from service.registry.names import NAME_PATTERN
from service.registry.paging import Page
from service.serving.options import ScoreOptions

router = APIRouter(prefix=PREFIX, tags=["jobs"])

JobId = Annotated[str, Path(examples=["job_8d41c07be2a95f36"])]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="Repeated within 24 hours, it returns the first job.",
    ),
]
STARTED: dict[int | str, dict[str, Any]] = {
    201: {"model": Job, "description": "The job succeeded within `wait`."},
    202: {"model": Job, "description": "The job is accepted; `Location` is where to follow it."},
}


class JobsQuery(Searched):
    model: str | None = Field(default=None, pattern=NAME_PATTERN)
    status: JobStatus | None = None
    kind: JobKind | None = None


@router.post(
    "/models/{name}/train",
    status_code=202,
    responses=STARTED,
    openapi_extra=table_request(TrainRequest, Waited),
)
async def train_model(
    name: ModelName, request: Request, services: Injected, key: IdempotencyKey = None
) -> Response:
    """Train the model's next version. With `wait`, a job that fails gives its error as the reply."""
    services.catalog.signals.expected_job.ring()
    async with receive_table(request, services, required_option="target") as submission:
        submission.refuse_unknown(TrainOptions, Retraining, Waited)
        wait = submission.take(Waited).wait
        idempotency = await submission.idempotency(key, f"train {name}")
        retraining = submission.take_retraining()
        source = submission.take_source() if submission.brings_source or not retraining.has_tables else None
        submission.refuse_read_options()

        def given(columns: Collection[str]) -> dict[str, Any]:
            names = columns or submission.fields.get("target", ())
            return training_values(submission.fields, names) | submission.values

        order = Order(name, retraining, source, not submission.is_json, given, submission.path.parent)
        job = await services.work_for(request.receive, partial(services.trainings.submit, order, idempotency))
    return await _answer(job, wait, request, services)


@router.post(
    "/models/{name}/score",
    status_code=202,
    responses=STARTED,
    openapi_extra=table_request(TableRequest, Versioned, Waited, ScoreOptions),
)
async def score_table(
    name: ModelName, request: Request, services: Injected, key: IdempotencyKey = None
) -> Response:
    """Predict a table of any size. The result is a new dataset: the input's columns, then the predictions."""
    services.catalog.signals.expected_job.ring()
    async with receive_table(request, services) as submission:
        submission.refuse_unknown(Versioned, Waited, ScoreOptions)
        wait = submission.take(Waited).wait
        idempotency = await submission.idempotency(key, f"score {name}")
        options, source = submission.take(ScoreOptions), submission.take_source()
        served = await services.cache.get(name, submission.take(Versioned).version)
        job = await services.work_for(
            request.receive, partial(services.uploads.score, served, source, options, idempotency)
        )
    return await _answer(job, wait, request, services)


@router.get("/jobs")
def list_jobs(query: Annotated[JobsQuery, Query()], services: Injected) -> Page[Job]:
    """Newest first."""
    return services.queue.page(query.paging, model=query.model, status=query.status, kind=query.kind)


@router.get("/jobs/{id}", response_model=Job)
async def get_job(
    id: JobId, query: Annotated[Waited, Query()], request: Request, services: Injected
) -> Response:
    """With `wait`, answers as soon as the job ends."""
    return await reply_with(await services.waiter.wait(id, query.wait, request.is_disconnected))


@router.post("/jobs/{id}/cancel", dependencies=NO_QUERY)
def cancel_job(id: JobId, services: Injected) -> Job:
    """A cancelled job stores nothing. 409 if it has already succeeded or failed."""
    return services.queue.cancel(id)


async def _answer(job: Job, wait_seconds: float, request: Request, services: Services) -> Response:
    headers = {"Location": f"{PREFIX}/jobs/{job.id}"}
    if wait_seconds:
        job = await services.waiter.wait(job.id, wait_seconds, request.is_disconnected)
        if job.error:
            return problem_reply(job.error, headers)
        if job.status == "cancelled":
            cancelled = JobCancelledError(
                f"Job {job.id} was cancelled. Send the request again to start another."
            )
            return problem_reply(Failure.of(cancelled), headers)
    status = 201 if wait_seconds and job.has_ended else 202
    return await reply_with(job, status, headers)
