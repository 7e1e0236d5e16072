"""Every error as a reply. This is the one place that picks a status."""

import asyncio
from collections.abc import Awaitable, Iterator, Mapping
from functools import cache
from http import HTTPStatus

from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.errors import FitserveError, InputError
from service import errors
from service.diagnosis import explain
from service.failures import Failure
from service.tables.errors import StoredTableError, TooManyRowsError, UnpackedTooLargeError

MEDIA_TYPE = "application/problem+json"

_STATUSES: dict[type, int] = {
    errors.MalformedBodyError: 400,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.MethodNotAllowedError: 405,
    errors.BodyStalledError: 408,
    errors.HeadersStalledError: 408,
    errors.ConflictError: 409,
    errors.BodyTooLargeError: 413,
    UnpackedTooLargeError: 413,
    TooManyRowsError: 413,
    InputError: 422,
    errors.QueueFullError: 429,
    errors.ServerBusyError: 429,
    errors.HeadersTooLargeError: 431,
    FitserveError: 500,
    StoredTableError: 503,
    errors.UnavailableError: 503,
    errors.DiskFullError: 507,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 429: {"Retry-After": "5"}}
_STOPPING = errors.ServerStoppingError(
    "The server stopped before it could answer. Send the request again; "
    "an Idempotency-Key keeps a job from being made twice."
)


class Problem(Failure):
    """An error, as RFC 9457 lays it out."""

    type: str = "about:blank"
    title: str
    status: int


class ProtocolError(BaseModel):
    """An error, as clients of the inference protocols expect it."""

    error: str = Field(description="The cause and the remedy.")


def is_protocol_path(path: str) -> bool:
    return path.startswith(("/v2", "/v1/"))


def error_classes(root: type[FitserveError] = FitserveError) -> Iterator[type[FitserveError]]:
    for branch in root.__subclasses__():
        if "code" in vars(branch):
            yield branch
        yield from error_classes(branch)


@cache
def status_of(code: str) -> int:
    """By code rather than by class, because a job's error comes from the catalog."""
    error = next((error for error in error_classes() if error.code == code), FitserveError)
    return next(_STATUSES[base] for base in error.__mro__ if base in _STATUSES)


def problem_reply(failure: Failure, headers: Mapping[str, str] | None = None, *, path: str = "") -> Response:
    """An RFC 9457 problem document, unless `path` belongs to an inference protocol."""
    status = status_of(failure.code)
    headers = {**_HEADERS.get(status, {}), **(headers or {})}
    if is_protocol_path(path):
        return Response(
            ProtocolError(error=failure.detail).model_dump_json(), status, headers, "application/json"
        )
    problem = Problem(**dict(failure), title=HTTPStatus(status).phrase, status=status)
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)


class AnswerProblems:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = scope["type"] != "http"

        def watch(message: Message) -> Awaitable[None]:
            nonlocal has_begun
            has_begun = True
            return send(message)

        try:
            await self._app(scope, receive, watch)
        except ClientDisconnect:
            return
        except (Exception, asyncio.CancelledError) as error:
            if has_begun:
                raise  # The connection is dropped, so that half a reply can't pass for a whole one.
            # Only uvicorn cancels a request, when a stop has waited long enough for it.
            known = explain(error) if isinstance(error, Exception) else _STOPPING
            # The error is in a cycle with its frames, which would hold the body until a collection.
            error.__traceback__ = None
            await problem_reply(Failure.of(known), path=scope["path"])(scope, receive, send)
