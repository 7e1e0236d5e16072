"""The route that judges a version on a new table."""

from functools import partial

from fastapi import APIRouter, Request
from pydantic import Field

from service.api.bodies.submission import receive_table
from service.api.openapi.document import table_request
from service.api.openapi.shapes import TableRequest
from service.api.parameters import MODEL_PREFIX, Injected, ModelName, Versioned
from service.serving.evaluation import VersionEvaluation

router = APIRouter(prefix=MODEL_PREFIX, tags=["predictions"])


class EvaluateQuery(Versioned):
    against: str | None = Field(default=None, description="A second version to compare on the same rows.")


@router.post("/evaluate", openapi_extra=table_request(TableRequest, EvaluateQuery))
async def evaluate_model(name: ModelName, request: Request, services: Injected) -> VersionEvaluation:
    """Metrics, if the table has the target, and each feature's drift from training. Stores nothing."""
    async with receive_table(request, services) as submission:
        submission.refuse_unknown(EvaluateQuery)
        query, source = submission.take(EvaluateQuery), submission.take_source()
        refs = [query.version] if query.against is None else [query.version, query.against]
        versions = [await services.cache.get(name, ref) for ref in refs]
        return await services.work_on_table(partial(services.uploads.evaluate, versions, source))
