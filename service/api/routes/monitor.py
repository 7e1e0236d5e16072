"""The route that sums up a model's log."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request

from service.api.dependencies import Injected, ModelName
from service.api.parameters import MODEL_PREFIX
from service.monitoring.reports import MonitorQuery, MonitorReport
from service.runtime.admission import SUMMARIES

router = APIRouter(prefix=MODEL_PREFIX, tags=["monitoring"])


@router.get("/monitor")
async def get_monitor(
    name: ModelName, query: Annotated[MonitorQuery, Query()], request: Request, services: Injected
) -> MonitorReport:
    """Metrics, drift and warnings of the logged rows: in all, by period and by version. Also the shadow's."""
    return await services.work_for(request.receive, partial(services.gauges.report, name, query), SUMMARIES)
