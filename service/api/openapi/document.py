"""The OpenAPI document: what FastAPI derives, plus what it can't see of the routes that read raw requests."""

import json
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from service.api.middleware.access import role_needed
from service.api.openapi.examples import EXAMPLES
from service.api.openapi.refusals import describe_refusals
from service.api.problems import Problem, ProtocolError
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
    content = {"application/json": {"schema": _request_schema(body)}}
    return {"requestBody": {"required": required, "content": content}}


def file_request() -> Json:
    """A route that takes a file in a form, or alone, and no options."""
    form = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    content = {"multipart/form-data": {"schema": form}, "application/octet-stream": {"schema": _FILE}}
    return {"requestBody": {"required": True, "content": content}}


def table_request(body: type[BaseModel], *queries: type[BaseModel]) -> Json:
    """A route that takes `body` as JSON, or a file in a form, or a file alone."""
    operation = json_request(body)
    fields = _text_fields(body, ReadOptions)
    for name in ("rows", "columns"):
        del fields[name]
    form = {"type": "object", "properties": {"file": _FILE, **fields}}
    # Unless told, Swagger UI joins a list's items with commas, which a name may hold.
    lists = {name: {"style": "form", "explode": True} for name, own in fields.items() if _may_be_list(own)}
    operation["requestBody"]["content"] |= {
        "multipart/form-data": {"schema": form, "encoding": lists},
        "application/octet-stream": {"schema": _FILE},
    }
    operation["parameters"] = [_parameter(*own) for own in _text_fields(*queries, ReadOptions).items()]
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
            for content in operation.get("requestBody", {}).get("content", {}).values():
                schemas |= content["schema"].pop("$defs", {}) | schemas
    return document


def _complete(operation: Json, method: str, path: str) -> None:
    responses = operation["responses"]
    responses.pop("422", None)
    if role := role_needed(method, path):
        operation["security"] = [{"key": []}, {}]
        operation["description"] += f"\n\nLeast key: {role.name.lower()}."
    responses = describe_refusals(operation, method, path, role) | responses
    operation["responses"] = dict(sorted(responses.items()))
    for part in (operation.get("requestBody", {}), *responses.values()):
        for content in part.get("content", {}).values():
            schema = content.get("schema", {})
            if example := EXAMPLES.get(schema.get("$ref", schema.get("title", "")).rpartition("/")[2]):
                content.setdefault("example", example)


def _parameter(name: str, field: Json) -> Json:
    where: Json = {"name": name, "in": "query", "description": field.pop("description", "")}
    if field.get("type") == "object":  # Generators leave out a parameter that has `content`.
        return where | {"description": f"{where['description']} A JSON object.", "schema": {"type": "string"}}
    return where | {"schema": field}


def _text_fields(*shapes: type[BaseModel]) -> dict[str, Json]:
    """For a form or a query, which can't carry a null."""
    fields = {name: own for shape in shapes for name, own in _request_schema(shape)["properties"].items()}
    for field in fields.values():
        if choices := [own for own in field.pop("anyOf", ()) if own != {"type": "null"}]:
            # openapi-python-client fails on a constant among a form's choices. The description names it.
            choices = [{"type": own["type"]} if "const" in own else own for own in choices]
            choices.sort(key=lambda own: own != {"type": "string"})  # Swagger UI offers only the first.
            field |= {"anyOf": choices} if choices[1:] else choices[0]
        for choice in field.get("anyOf", [field]):
            if choice.get("items", {}).get("type") == "array":  # A generated client would flatten it.
                choice["items"] = {"type": "string", "description": "A list, as JSON text."}
    return fields


def _may_be_list(field: Json) -> bool:
    return any(own.get("type") == "array" for own in field.get("anyOf", [field]))


def _request_schema(shape: type[BaseModel]) -> Json:
    """With each default in words, since generated clients and Swagger UI send any `default` that they see.

    An option that is sent is not one left out: it overrides `like`, and can't be in both query and body.
    """
    schema = _schema(shape)
    for field in schema["properties"].values():
        if (default := field.pop("default", None)) not in (None, [], {}):
            field["description"] = (
                f"{field.get('description', '')} Default: `{json.dumps(default)}`.".lstrip()
            )
    return schema


def _schema(shape: type[BaseModel]) -> Json:
    return shape.model_json_schema(ref_template=_REFERENCE)
