"""Routes for probes."""

import os
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from sqlalchemy.exc import SQLAlchemyError

from service.api.dependencies import Injected

router = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Readiness(BaseModel):
    status: Literal["ok", "degraded", "unavailable"] = Field(
        description="`degraded`: a check fails, but this process can still predict."
    )
    catalog: bool = Field(description="The catalog answers.")
    home: bool = Field(description="The home can be written, and has room.")
    metrics: bool = Field(
        default=True,
        exclude_if=lambda metrics: metrics,
        description="Only there, and false, while the folder behind `/metrics` is gone and can't be put back.",
    )
    backlogged: bool = Field(
        default=False,
        exclude_if=lambda backlogged: not backlogged,
        description="Only there while large requests are refused, or have waited long for their turn.",
    )


@router.get("/healthz")
async def get_health() -> Health:
    """The process is answering."""
    return Health()


@router.get("/readyz", responses={503: {"model": Readiness, "description": "Nothing can be served."}})
def get_readiness(response: Response, services: Injected) -> Readiness:
    """The state of the catalog, the home and the metrics."""
    try:
        with services.catalog.home.aside():
            home = True
    except OSError:
        home = False
    try:
        catalog = services.catalog.generation() >= 0
    except SQLAlchemyError:
        catalog = False
    try:
        services.metric_files.restore()
        metrics = True
    except OSError:
        metrics = False
    checks = {"catalog": catalog, "home": home, "metrics": metrics}
    if all(checks.values()):
        if not services.admission.is_keeping_up:
            return Readiness(status="degraded", **checks, backlogged=True)
        return Readiness(status="ok", **checks)
    can_predict = services.cache.count or (catalog and os.access(services.catalog.home.registry, os.R_OK))
    response.status_code = 200 if can_predict else 503
    return Readiness(status="degraded" if can_predict else "unavailable", **checks)
