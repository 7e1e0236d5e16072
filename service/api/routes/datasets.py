"""Routes of datasets."""

from collections.abc import Generator
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field
from starlette.responses import StreamingResponse

from service.api.bodies.submission import receive_table
from service.api.deletions import DeletionNote
from service.api.dependencies import NO_QUERY, Injected
from service.api.documents import reply_with
from service.api.downloads import Download
from service.api.openapi.document import table_request
from service.api.openapi.shapes import DatasetRequest
from service.api.parameters import PREFIX, Parameters, Searched
from service.registry.datasets import Dataset, Datasets, DatasetSummary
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

    def stream(self, datasets: Datasets, id: str) -> Generator[bytes]:
        table = datasets.open(id)[1]
        with datasets.noticing_deletion(id):
            if self.sample:
                table = SampledTable(table, self.sample, self.seed)
            return stream_table(table, self.format, self.limit)


@router.post("", status_code=201, response_model=Dataset, openapi_extra=table_request(DatasetRequest))
async def create_dataset(request: Request, services: Injected) -> Response:
    """Store a table. The reply shows how each column was read."""
    services.catalog.signals.expected_job.ring()
    async with receive_table(request, services) as submission:
        submission.refuse_unknown(also="name")
        upload = submission.take_upload(
            "`file` in a form, the file as the body, or `rows` in JSON", submission.take_text("name")
        )
        dataset = await services.work_for(request.receive, partial(services.uploads.store, upload))
    return await reply_with(dataset, 201, {"Location": f"{router.prefix}/{dataset.id}"})


@router.get("")
def list_datasets(query: Annotated[Searched, Query()], services: Injected) -> Page[DatasetSummary]:
    """Newest first."""
    return services.datasets.page(query.paging)


@router.get("/{id}", response_model=Dataset, dependencies=NO_QUERY)
async def get_dataset(id: DatasetId, services: Injected) -> Response:
    """The profile of a stored table."""
    return await reply_with(await to_thread.run_sync(services.datasets.get, id))


@router.delete("/{id}", status_code=204)
def delete_dataset(id: DatasetId, note: DeletionNote, services: Injected) -> None:
    """Its models go on working. 409 while a job needs it."""
    services.datasets.delete(id, note)


@router.get("/{id}/content", response_class=StreamingResponse, responses={200: {"content": CONTENT}})
async def get_dataset_content(
    id: DatasetId, query: Annotated[ContentQuery, Query()], services: Injected
) -> Response:
    """Stream the rows."""
    threads = services.download_threads[query.format]
    pieces = await to_thread.run_sync(query.stream, services.datasets, id, limiter=threads)
    return Download(pieces, threads, MEDIA_TYPES[query.format], f"{id}.{query.format}")
