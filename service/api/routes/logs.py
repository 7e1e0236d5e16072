"""Routes of a model's log: its settings, its outcomes, and what is taken out of it."""

from functools import partial

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr

from service.api.bodies.json_body import decode
from service.api.bodies.submission import LONGEST_NAME, receive_table
from service.api.dependencies import NO_QUERY, Injected, ModelName
from service.api.openapi.document import json_request, table_request
from service.api.openapi.shapes import OutcomesRequest
from service.api.parameters import MODEL_PREFIX, PREFIX, Parameters, Versioned
from service.api.services import Services
from service.errors import validate
from service.monitoring.erasing import Erasure, erase
from service.monitoring.log_dataset import store_log
from service.monitoring.log_files import Log
from service.monitoring.outcomes import OutcomesReceipt
from service.registry.datasets import Dataset
from service.registry.events import NOTE, Note
from service.registry.moments import Moment
from service.registry.monitors import MonitorSettings

router = APIRouter(prefix=MODEL_PREFIX, tags=["monitoring"])


class LogDatasetRequest(Parameters):
    with_outcomes: StrictBool = Field(default=False, description="Only the rows that have an outcome.")
    since: Moment | None = Field(default=None, description="From this time, in UTC unless it has a zone.")
    until: Moment | None = Field(default=None, description="To before this time.")
    details: StrictBool = Field(default=False, description="Add each row's id, time, version and prediction.")
    name: str | None = Field(default=None, max_length=LONGEST_NAME, description="The dataset's name.")


class EraseRequest(Parameters):
    ids: list[StrictStr | StrictInt | StrictFloat] = Field(
        min_length=1, description="As many as fit in 64 KiB."
    )
    note: Note | None = Field(default=None, description=NOTE)


@router.put("/monitor", dependencies=NO_QUERY, openapi_extra=json_request(MonitorSettings))
async def set_monitor(name: ModelName, request: Request, services: Injected) -> MonitorSettings:
    """Turn the log on, with these settings in place of any before. Turning it off keeps those not given."""
    settings = validate(MonitorSettings, decode(await request.body() or b"{}"))
    return await to_thread.run_sync(services.monitors.set, name, settings)


@router.post("/outcomes", openapi_extra=table_request(OutcomesRequest, Versioned))
async def add_model_outcomes(name: ModelName, request: Request, services: Injected) -> OutcomesReceipt:
    """What happened: a table with the id and the target, read as `version` reads it. A repeat replaces."""
    async with receive_table(request, services) as submission:
        submission.refuse_unknown(Versioned)
        query, source = submission.take(Versioned), submission.take_source()
        log, served = await _open_log(name, services), await services.cache.get(name, query.version)
        return await services.work_for(
            request.receive, partial(services.uploads.add_outcomes, log, served.model, source)
        )


@router.post(
    "/log/dataset",
    status_code=201,
    dependencies=NO_QUERY,
    openapi_extra=json_request(LogDatasetRequest, required=False),
)
async def create_log_dataset(
    name: ModelName, request: Request, response: Response, services: Injected
) -> Dataset:
    """Store the logged rows as a dataset: the inputs and the outcomes, under their own names."""
    body = validate(LogDatasetRequest, decode(await request.body() or b"{}"))
    log, served = await _open_log(name, services), await services.cache.get(name, None)
    store = partial(store_log, log, readings=served.model.readings, **body.model_dump(exclude={"name"}))
    dataset = await services.work_for(
        request.receive, partial(services.uploads.store_made, store, body.name or f"{name} log")
    )
    response.headers["Location"] = f"{PREFIX}/datasets/{dataset.id}"
    return dataset


@router.post("/log/erase", dependencies=NO_QUERY, openapi_extra=json_request(EraseRequest))
async def erase_from_log(name: ModelName, request: Request, services: Injected) -> Erasure:
    """Remove every prediction and outcome of these ids. They go in the body, which no access log keeps."""
    body = validate(EraseRequest, decode(await request.body() or b"{}"))
    log = await _open_log(name, services)
    return await services.work_for(
        request.receive, partial(erase, services.catalog, log, body.ids, body.note)
    )


async def _open_log(name: str, services: Services) -> Log:
    return Log(services.catalog.home, await to_thread.run_sync(services.monitors.require, name))
