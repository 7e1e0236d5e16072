"""The route that tells a caller what its key may do."""

from typing import Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from service.api.dependencies import NO_QUERY
from service.api.middleware.access import role_of
from service.api.parameters import PREFIX
from service.runtime.logs import actor

router = APIRouter(prefix=PREFIX, tags=["operations"])


class Caller(BaseModel):
    actor: str | None = Field(description="The key's name, as events give it. Null on a server with no keys.")
    role: Literal["predict", "read", "admin"] = Field(description="`admin` on a server with no keys.")


@router.get("/whoami", dependencies=NO_QUERY)
async def get_caller(request: Request) -> Caller:
    """The name and role of the request's key."""
    return Caller(actor=actor.get(), role=role_of(request.scope).name.lower())
