"""The route that names a workbook's sheets."""

from functools import partial

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from service.api.bodies.submission import receive_table
from service.api.dependencies import NO_QUERY, Injected
from service.api.openapi.document import file_request
from service.api.parameters import PREFIX

router = APIRouter(prefix=PREFIX, tags=["datasets"])


class Sheets(BaseModel):
    sheets: list[str] = Field(description="In the workbook's order. Empty for a file of another format.")


@router.post("/sheets", dependencies=NO_QUERY, openapi_extra=file_request())
async def list_sheets(request: Request, services: Injected) -> Sheets:
    """The names that the read option `sheet` can take for a file. Nothing is stored."""
    async with receive_table(request, services) as submission:
        submission.refuse_unknown()
        upload = submission.take_upload("`file` in a form, or the file as the body", None)
        return Sheets(
            sheets=await services.work_for(request.receive, partial(services.uploads.list_sheets, upload))
        )
