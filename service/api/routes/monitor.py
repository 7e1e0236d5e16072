"""The route that sums up a model's log."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query

from service.api.parameters import MODEL_PREFIX, Injected, ModelName
from service.monitoring.reports import MonitorQuery, MonitorReport

router = APIRouter(prefix=MODEL_PREFIX, tags=["monitoring"])


@router.get("/monitor")
async def get_monitor(
    name: ModelName, query: Annotated[MonitorQuery, Query()], services: Injected
) -> MonitorReport:
    """Metrics, drift and warnings of the logged rows: in all, by period and by version. Also the shadow's."""
    return await services.work_on_log(partial(services.gauges.report, name, query))
