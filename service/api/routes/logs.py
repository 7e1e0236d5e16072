"""Routes of a model's log: its settings, its outcomes, and what is taken out of it."""

from anyio import to_thread
from fastapi import APIRouter, Request

from service.api.bodies.json_body import decode
from service.api.openapi.document import json_request
from service.api.parameters import MODEL_PREFIX, NO_QUERY, Injected, ModelName
from service.errors import validate
from service.registry.monitors import MonitorSettings

router = APIRouter(prefix=MODEL_PREFIX, tags=["monitoring"])


@router.put("/monitor", dependencies=NO_QUERY, openapi_extra=json_request(MonitorSettings))
async def set_monitor(name: ModelName, request: Request, services: Injected) -> MonitorSettings:
    """Turn the log on, with these settings in place of any before. Turning it off keeps those not given."""
    settings = validate(MonitorSettings, decode(await request.body() or b"{}"))
    return await to_thread.run_sync(services.monitors.set, name, settings)
