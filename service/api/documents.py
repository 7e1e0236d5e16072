"""Replies that grow with a table's width. FastAPI would write them on the event loop."""

from collections.abc import Mapping
from functools import partial

from anyio import to_thread
from pydantic import BaseModel
from starlette.responses import Response


async def reply_with(
    document: BaseModel, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    content = await to_thread.run_sync(partial(document.model_dump_json, by_alias=True))
    return Response(content, status, headers, "application/json")
