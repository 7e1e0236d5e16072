"""The OpenAPI document: what FastAPI derives, plus what it can't see of the routes that read raw requests."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from service.api.middleware.access import role_needed
from service.api.openapi.examples import EXAMPLES
from service.api.problems import MEDIA_TYPE, Problem, ProtocolError, is_protocol_path
from service.tables import ReadOptions

Json = dict[str, Any]

DESCRIPTION = (
    "Upload a table, train a regression model on it, and ask that model for predictions. "
    "An error is an `application/problem+json` document with a stable `code`, "
    'except under `/v2` and `/v1/`, where it is `{"error": "..."}`.'
)

_FILE = {
    "type": "string",
    "format": "binary",
    "description": "CSV, Excel, Parquet, Arrow, JSON or JSON Lines.",
}
_REFERENCE = "#/components/schemas/{model}"


def json_request(body: type[BaseModel], *, required: bool = True) -> Json:
    return {"requestBody": {"required": required, "content": {"application/json": {"schema": _schema(body)}}}}


def file_request() -> Json:
    """A route that takes a file in a form, or alone, and no options."""
    form = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    content = {"multipart/form-data": {"schema": form}, "application/octet-stream": {"schema": _FILE}}
    return {"requestBody": {"required": True, "content": content}}


def table_request(body: type[BaseModel], *queries: type[BaseModel]) -> Json:
    """A route that takes `body` as JSON, or a file in a form, or a file alone."""
    operation = json_request(body)
    schema = _schema(body)
    fields = {name: field for name, field in schema["properties"].items() if name not in ("rows", "columns")}
    form = {
        "type": "object",
        "properties": {"file": _FILE, **fields, **_schema(ReadOptions)["properties"]},
        "required": [name for name in schema.get("required", ()) if name in fields],
    }
    operation["requestBody"]["content"] |= {
        "multipart/form-data": {"schema": form},
        "application/octet-stream": {"schema": _FILE},
    }
    queries += (ReadOptions,)
    operation["parameters"] = [
        _parameter(name, field) for query in queries for name, field in _schema(query)["properties"].items()
    ]
    return operation


def build_document(app: FastAPI) -> Json:
    document = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=app.routes,
        separate_input_output_schemas=False,
    )
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        del schemas[unused]
    schemas["Problem"] = _schema(Problem)
    schemas["Problem"].pop("$defs")  # Jobs have brought in `Place` already.
    schemas["ProtocolError"] = _schema(ProtocolError)
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            _complete(operation, method.upper(), path)
    return document


def _complete(operation: Json, method: str, path: str) -> None:
    responses = operation["responses"]
    responses.pop("422", None)
    if role := role_needed(method, path):
        operation["security"] = [{"key": []}, {}]
        operation["description"] += f"\n\nLeast key: {role.name.lower()}."
    media_type, shape = (
        ("application/json", "ProtocolError") if is_protocol_path(path) else (MEDIA_TYPE, "Problem")
    )
    problem = {media_type: {"schema": {"$ref": _REFERENCE.format(model=shape)}}}
    responses["4XX"] = {"description": "The request is at fault.", "content": problem}
    responses["5XX"] = {"description": "The server can't answer now.", "content": problem}
    for part in (operation.get("requestBody", {}), *responses.values()):
        for content in part.get("content", {}).values():
            schema = content.get("schema", {})
            if example := EXAMPLES.get(schema.get("$ref", schema.get("title", "")).rpartition("/")[2]):
                content.setdefault("example", example)


def _parameter(name: str, field: Json) -> Json:
    where: Json = {"name": name, "in": "query", "description": field.pop("description", "")}
    if field.get("type") == "object":
        return where | {"content": {"application/json": {"schema": field}}}
    return where | {"schema": field}


def _schema(shape: type[BaseModel]) -> Json:
    return shape.model_json_schema(ref_template=_REFERENCE)
