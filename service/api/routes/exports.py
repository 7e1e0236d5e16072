"""Routes that take a version out of a server, and into one."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from models.export.json.document import ModelExport
from models.export.sql.dialects import DialectName
from models.names import quote_all
from service.api.bodies.submission import save_body
from service.api.dependencies import Injected, ModelName
from service.api.documents import reply_with
from service.api.fields import refuse_twice
from service.api.parameters import MODEL_PREFIX, Noted, Parameters, take_parameters
from service.api.routes.models import Ref
from service.api.services import Services
from service.errors import InvalidRequestError
from service.registry.documents import Version
from service.registry.exporting import ExportFormat, ExportOptions, export_version
from service.registry.importing import import_version

router = APIRouter(prefix=MODEL_PREFIX, tags=["models"])

MEDIA_TYPES = {
    "json": "application/json",
    "onnx": "application/octet-stream",
    "sql": "application/sql",
    "html": "text/html",
}
_BINARY = {"type": "string", "format": "binary"}
_SQL = 'SELECT fitserve_row.*,\n  answers.answer AS "prediction"\nFROM "data" AS fitserve_row CROSS JOIN LATERAL (...'
_REPLIES = {
    MEDIA_TYPES["onnx"]: {"schema": _BINARY},
    MEDIA_TYPES["sql"]: {"schema": {"type": "string"}, "example": _SQL},
    MEDIA_TYPES["html"]: {"schema": {"type": "string"}, "example": "<!doctype html>..."},
}
_BODIES = {
    "application/json": {"schema": {"$ref": f"#/components/schemas/{ModelExport.__name__}"}},
    "multipart/form-data": {
        "schema": {
            "type": "object",
            "properties": {"file": _BINARY, "note": {"type": "string"}},
            "required": ["file"],
        }
    },
}

SqlName = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00]*$")]


class ExportQuery(Parameters):
    format: Literal[ExportFormat, "html"] = Field(
        default="json", description="Only `json` can be imported. `html` is a report for a reviewer."
    )
    dialect: DialectName | None = Field(default=None, description="For SQL; by default `postgresql`.")
    table: SqlName | None = Field(
        default=None, description="For SQL, the table or view to read, as one name; by default `data`."
    )
    table_schema: SqlName | None = Field(default=None, description="For SQL, the schema that `table` is in.")

    def export(self, services: Services, name: str, ref: str) -> tuple[int, bytes]:
        given = list(self.model_dump(exclude={"format"}, exclude_none=True))
        if given and self.format != "sql":
            raise InvalidRequestError(
                f"Only SQL takes {quote_all(given)}. Add format=sql, or leave that out."
            )
        if self.format == "html":
            from service.reports.report import write_report  # Keeps Jinja out of a server's start.

            return write_report(services.catalog, name, ref)
        table = tuple(filter(None, [self.table_schema, self.table or "data"]))
        options = ExportOptions(self.format, self.dialect or "postgresql", table)
        return export_version(services.catalog, services.pool, name, ref, options)


@router.get("/versions/{ref}/export", response_model=ModelExport, responses={200: {"content": _REPLIES}})
async def export_model(
    name: ModelName, ref: Ref, query: Annotated[ExportQuery, Query()], request: Request, services: Injected
) -> Response:
    """The version with its encoding, so that it takes raw columns: as JSON, ONNX or one SQL SELECT. Or its report."""
    number, content = await services.work_for(request.receive, partial(query.export, services, name, ref))
    headers = {
        "Content-Disposition": f'attachment; filename="{name}-{number}.{query.format}"',
        "Fitserve-Version": str(number),
    }
    charset = "; charset=utf-8" if query.format == "sql" else ""
    return Response(content, headers=headers, media_type=MEDIA_TYPES[query.format] + charset)


@router.post(
    "/import",
    status_code=201,
    response_model=Version,
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
)
async def import_model(
    name: ModelName, query: Annotated[Noted, Query()], request: Request, services: Injected
) -> Response:
    """Make a JSON export the next version of this model. Send it as the body, or as `file` in a form."""
    async with services.scratch_for() as folder:
        path, note = folder / "export.json", query.note
        form = await save_body(request, path)
        if form and "note" in form.fields:
            refuse_twice(request.query_params, ["note"])
            note = take_parameters(Noted, form.fields).note
        if form and (form.fields or not form.has_file):
            raise InvalidRequestError(
                "The form must have `file` and nothing else but `note`, as in -F file=@model.json."
            )
        version = await services.work_for(
            request.receive,
            partial(import_version, services.catalog, services.pool, name, path, services.settings, note),
        )
    headers = {"Location": f"{MODEL_PREFIX.format(name=name)}/versions/{version.version}"}
    return await reply_with(version, 201, headers)
