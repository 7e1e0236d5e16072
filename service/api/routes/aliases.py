"""Routes of aliases."""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Path, Request, Response
from pydantic import Field, StrictBool, StrictInt

from service.api.bodies.json_body import decode
from service.api.deletions import WARNED, DeletionNote, deleted
from service.api.dependencies import NO_QUERY, Injected, ModelName
from service.api.openapi.document import json_request
from service.api.parameters import MODEL_PREFIX, Noted
from service.errors import Parsed, validate
from service.registry.aliases import Alias
from service.registry.names import NAME_PATTERN

router = APIRouter(prefix=f"{MODEL_PREFIX}/aliases/{{alias}}", tags=["aliases"])

AliasName = Annotated[str, Path(json_schema_extra={"pattern": NAME_PATTERN}, examples=["production"])]


class RollbackRequest(Noted):
    expected_version: Annotated[StrictInt, Field(ge=0)] | None = Field(
        default=None,
        description="Refuse unless the alias names this version now; 0 means that it is not set.",
    )


class AliasRequest(RollbackRequest):
    version: StrictInt | str = Field(
        description="A number, another alias or `latest`, fixed to a number now."
    )
    force: StrictBool = Field(
        default=False,
        description="Move even if the inputs, the target, the classes or the reply's shape change.",
    )


@router.put("", dependencies=NO_QUERY, openapi_extra=json_request(AliasRequest))
async def set_alias(name: ModelName, alias: AliasName, request: Request, services: Injected) -> Alias:
    """Point the alias at a version, from the next request on."""
    body = await _read(AliasRequest, request)
    move = partial(
        services.aliases.set, expected_version=body.expected_version, force=body.force, note=body.note
    )
    return await to_thread.run_sync(move, name, alias, str(body.version))


@router.get("", dependencies=NO_QUERY)
def get_alias(name: ModelName, alias: AliasName, services: Injected) -> Alias:
    """The version that it names, and its history."""
    return services.aliases.get(name, alias)


@router.delete("", status_code=204, responses=WARNED)
def delete_alias(name: ModelName, alias: AliasName, note: DeletionNote, services: Injected) -> Response:
    """Its moves stay among the events. Warns if it is `production`."""
    return deleted(services.aliases.delete(name, alias, note))


@router.post("/rollback", dependencies=NO_QUERY, openapi_extra=json_request(RollbackRequest, required=False))
async def roll_back_alias(name: ModelName, alias: AliasName, request: Request, services: Injected) -> Alias:
    """Go back to the version before. Each further rollback goes one step further back."""
    body = await _read(RollbackRequest, request)
    return await to_thread.run_sync(
        partial(
            services.aliases.roll_back, name, alias, expected_version=body.expected_version, note=body.note
        )
    )


async def _read(shape: type[Parsed], request: Request) -> Parsed:
    """The body as JSON, whatever its Content-Type."""
    return validate(shape, decode(await request.body() or b"{}"))
