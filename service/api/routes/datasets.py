"""Routes of datasets."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field
from starlette.responses import StreamingResponse

from service.api.bodies.submission import receive_table
from service.api.deletions import DeletionNote
from service.api.dependencies import NO_QUERY, Injected
from service.api.downloads import Download
from service.api.openapi.document import table_request
from service.api.openapi.shapes import DatasetRequest
from service.api.parameters import PREFIX, Parameters, Searched
from service.registry.datasets import Dataset, DatasetSummary
from service.registry.paging import Page
from service.tables import ContentFormat, SampledTable, stream_table

router = APIRouter(prefix=f"{PREFIX}/datasets", tags=["datasets"])

DatasetId = Annotated[str, Path(examples=["ds_5f0c3a9e71b2d846"])]

MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet", "json": "application/json"}
CONTENT = {
    MEDIA_TYPES["csv"]: {"schema": {"type": "string"}, "example": "area,price\n84,310000\n"},
    MEDIA_TYPES["parquet"]: {"schema": {"type": "string", "format": "binary"}},
    MEDIA_TYPES["json"]: {"schema": {"type": "object"}, "example": {"rows": [{"area": 84, "price": 310000}]}},
}


class ContentQuery(Parameters):
    format: ContentFormat = "csv"
    limit: int | None = Field(default=None, ge=0, lt=2**53, description="The most rows; by default all.")
    sample: int | None = Field(
        default=None, ge=1, le=1_000_000, description="So many rows drawn at random, in the table's order."
    )
    seed: int = Field(default=0, ge=0, lt=2**53, description="The same seed draws the same `sample`.")


@router.post("", status_code=201, openapi_extra=table_request(DatasetRequest))
async def create_dataset(request: Request, response: Response, services: Injected) -> Dataset:
    """Store a table. The reply shows how each column was read."""
    services.catalog.signals.expected_job.ring()
    async with receive_table(request, services) as submission:
        submission.refuse_unknown(also="name")
        upload = submission.take_upload(
            "`file` in a form, the file as the body, or `rows` in JSON", submission.take_text("name")
        )
        dataset = await services.work_for(request.receive, partial(services.uploads.store, upload))
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(query: Annotated[Searched, Query()], services: Injected) -> Page[DatasetSummary]:
    """Newest first."""
    return services.datasets.page(query.paging)


@router.get("/{id}", dependencies=NO_QUERY)
def get_dataset(id: DatasetId, services: Injected) -> Dataset:
    """The profile of a stored table."""
    return services.datasets.get(id)


@router.delete("/{id}", status_code=204)
def delete_dataset(id: DatasetId, note: DeletionNote, services: Injected) -> None:
    """Its models go on working. 409 while a job needs it."""
    services.datasets.delete(id, note)


@router.get("/{id}/content", response_class=StreamingResponse, responses={200: {"content": CONTENT}})
def get_dataset_content(
    id: DatasetId, query: Annotated[ContentQuery, Query()], services: Injected
) -> Response:
    """Stream the rows."""
    dataset, table = services.datasets.open(id)
    with services.datasets.noticing_deletion(id):
        if query.sample:
            table = SampledTable(table, query.sample, query.seed)
        pieces = stream_table(table, query.format, query.limit)
    return Download(
        pieces, services.download_threads, MEDIA_TYPES[query.format], f"{dataset.id}.{query.format}"
    )
