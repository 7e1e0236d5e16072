"""What the routes that delete share: a note for the audit trail, and warnings without a body."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from models.notices import Notice
from service.api.bodies.json_body import decode
from service.api.fields import refuse_twice
from service.api.parameters import Noted
from service.errors import MalformedBodyError, validate

MOST_MESSAGE_BYTES = 1000
"""There are three warnings at most, and nginx allows a reply 4 KiB of headers."""

WARNED: dict[int | str, dict[str, Any]] = {
    204: {
        "headers": {
            "Fitserve-Warnings": {"description": "The codes of any warnings.", "schema": {"type": "string"}},
            "Fitserve-Warning-Details": {
                "description": "Those warnings, as a JSON list.",
                "schema": {"type": "string"},
            },
        }
    }
}


async def _read_note(query: Annotated[Noted, Query()], request: Request) -> str | None:
    """From the query, or from a JSON body as for a move. Any other body is ignored."""
    with suppress(MalformedBodyError):
        body = decode(await request.body() or b"{}")
        if isinstance(body, dict) and "note" in body:
            refuse_twice(request.query_params, ["note"])
            return validate(Noted, {"note": body["note"]}).note
    return query.note


DeletionNote = Annotated[str | None, Depends(_read_note)]


def deleted(warnings: Sequence[Notice]) -> Response:
    if not warnings:
        return Response(status_code=204)
    brief = [Notice(code=own.code, message=_shorten(own.message)).model_dump() for own in warnings]
    headers = {
        "Fitserve-Warnings": ", ".join(own.code for own in warnings),
        "Fitserve-Warning-Details": _escape(brief),
    }
    return Response(status_code=204, headers=headers)


def _shorten(message: str) -> str:
    while len(_escape(message)) > MOST_MESSAGE_BYTES:
        message = message[: len(message) * 3 // 4] + "..."
    return message


def _escape(value: object) -> str:
    """Printable ASCII. JSON leaves DEL as it is, but a header can't hold it."""
    return json.dumps(value).replace("\x7f", "\\u007f")
