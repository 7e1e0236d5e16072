"""Routes that judge a version on a new table, and list the results."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from service.api.bodies.submission import receive_table
from service.api.dependencies import Injected, ModelName
from service.api.documents import reply_with
from service.api.openapi.document import table_request
from service.api.openapi.shapes import TableRequest
from service.api.parameters import MODEL_PREFIX, Paged, Versioned
from service.api.routes.models import Ref
from service.registry.evaluations import VersionEvaluation, page_evaluations
from service.registry.paging import Page
from service.registry.refs import resolve
from service.serving.options import EvaluateOptions

router = APIRouter(prefix=MODEL_PREFIX, tags=["predictions"])


class EvaluateQuery(EvaluateOptions, Versioned):
    against: str | None = Field(default=None, description="A second version to compare on the same rows.")


@router.post(
    "/evaluate", response_model=VersionEvaluation, openapi_extra=table_request(TableRequest, EvaluateQuery)
)
async def evaluate_model(name: ModelName, request: Request, services: Injected) -> Response:
    """Metrics, if the table has the target, and each feature's drift from training. Keeps the result only."""
    async with receive_table(request, services) as submission:
        submission.refuse_unknown(EvaluateQuery)
        query, source = submission.take(EvaluateQuery), submission.take_source()
        refs = [query.version] if query.against is None else [query.version, query.against]
        versions = [await services.cache.get(name, ref) for ref in refs]
        evaluation = await services.work_for(
            request.receive, partial(services.uploads.evaluate, versions, source, query)
        )
    return await reply_with(evaluation)


@router.get("/versions/{ref}/evaluations")
def list_evaluations(
    name: ModelName, ref: Ref, query: Annotated[Paged, Query()], services: Injected
) -> Page[VersionEvaluation]:
    """What `evaluate` answered for this version, newest first."""
    with services.catalog.read() as db:
        return page_evaluations(db, name, resolve(db, name, ref), query.paging)
