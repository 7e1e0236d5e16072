"""Routes of models and their versions."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Path, Query, Response

from service.api.deletions import WARNED, DeletionNote, deleted
from service.api.dependencies import NO_QUERY, Injected, ModelName
from service.api.documents import reply_with
from service.api.parameters import PREFIX, Searched
from service.registry.documents import ModelSummary, Version, VersionSummary
from service.registry.names import REF_PATTERN
from service.registry.paging import Page

router = APIRouter(prefix=f"{PREFIX}/models", tags=["models"])

Ref = Annotated[
    str,
    Path(
        json_schema_extra={"pattern": REF_PATTERN},
        description="A number, an alias or `latest`.",
        examples=["1"],
    ),
]


@router.get("")
def list_models(query: Annotated[Searched, Query()], services: Injected) -> Page[ModelSummary]:
    """In order of name."""
    return services.versions.page_models(query.paging)


@router.get("/{name}", dependencies=NO_QUERY)
def get_model(name: ModelName, services: Injected) -> ModelSummary:
    """Which version serves, and what the aliases name."""
    return services.versions.get_model(name)


@router.delete("/{name}", status_code=204)
def delete_model(name: ModelName, note: DeletionNote, services: Injected) -> None:
    """Delete every version and alias. The numbers are never used again. 409 while it has a job."""
    services.versions.delete_model(name, note)


@router.get("/{name}/versions")
def list_versions(
    name: ModelName, query: Annotated[Searched, Query()], services: Injected
) -> Page[VersionSummary]:
    """Newest first."""
    return services.versions.page(name, query.paging)


@router.get("/{name}/versions/{ref}", response_model=Version, dependencies=NO_QUERY)
async def get_version(name: ModelName, ref: Ref, services: Injected) -> Response:
    """Coefficients, metrics and warnings."""
    return await reply_with(await to_thread.run_sync(services.versions.get, name, ref))


@router.delete("/{name}/versions/{ref}", status_code=204, responses=WARNED)
def delete_version(name: ModelName, ref: Ref, note: DeletionNote, services: Injected) -> Response:
    """409 if an alias names it or a job needs it. Warns if it was the one that served."""
    return deleted(services.versions.delete(name, ref, note))
