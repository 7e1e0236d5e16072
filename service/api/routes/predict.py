"""The predict route. It takes the raw request, because FastAPI's own handling would cost most of its time."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from service.api.answers.native import PREDICT_PATH, Headers, answer_predict
from service.api.dependencies import Injected, ModelName
from service.api.openapi.document import table_request
from service.api.openapi.shapes import ModelSchema, PredictReply, PredictRequest
from service.api.parameters import MODEL_PREFIX, Versioned
from service.serving.media_types import COLUMNAR, CSV
from service.serving.options import PredictOptions
from service.serving.schema import DIALECT, prediction_schema, row_schema

router = APIRouter(tags=["predictions"])

_FILE_REPLIES = {
    CSV: {"schema": {"type": "string"}, "example": "area,prediction\n84,309214.5\n"},
    **{own: {"schema": {"type": "string", "format": "binary"}} for own in COLUMNAR},
}


@router.post(
    PREDICT_PATH,
    response_model=PredictReply,
    responses={200: {"content": _FILE_REPLIES}},
    openapi_extra=table_request(PredictRequest, Versioned, PredictOptions),
)
async def predict_rows(name: ModelName, request: Request, services: Injected) -> Response:
    """One prediction a row, in order.

    `Accept` picks the form. CSV has the input's columns, then the predictions. Arrow and Parquet have a column
    for each field of a JSON prediction, and the rest of the reply as JSON in the schema's metadata `fitserve`.
    """
    return as_response(*await answer_predict(name, request.scope, request.receive, services))


@router.get(f"{MODEL_PREFIX}/schema")
async def get_schema(
    name: ModelName, query: Annotated[Versioned, Query()], services: Injected
) -> ModelSchema:
    """A JSON Schema of this version's requests, with a `row` and a `prediction` under `$defs`."""
    served = await services.cache.get(name, query.version)
    document: dict[str, Any] = {
        "$schema": DIALECT,
        "model": name,
        "version": served.file.version,
        "type": "object",
        "properties": {"rows": {"type": "array", "items": {"$ref": "#/$defs/row"}}},
        "required": ["rows"],
        "$defs": {"row": row_schema(served.model), "prediction": prediction_schema(served.model)},
    }
    return ModelSchema.model_validate(document)


def as_response(content: bytes, headers: Headers) -> Response:
    response = Response(content)
    response.raw_headers = headers
    return response
