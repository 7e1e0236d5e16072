"""The route that sums up a model's log."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from service.api.dependencies import Injected, ModelName
from service.api.documents import reply_with
from service.api.parameters import MODEL_PREFIX
from service.monitoring.reports import MonitorQuery, MonitorReport
from service.runtime.admission import SUMMARIES

router = APIRouter(prefix=MODEL_PREFIX, tags=["monitoring"])


@router.get("/monitor", response_model=MonitorReport)
async def get_monitor(
    name: ModelName, query: Annotated[MonitorQuery, Query()], request: Request, services: Injected
) -> Response:
    """Metrics, drift and warnings of the logged rows: in all, by period and by version. Also the shadow's."""
    report = partial(services.gauges.report, name, query)
    return await reply_with(await services.work_for(request.receive, report, SUMMARIES))
