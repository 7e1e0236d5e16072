"""Gives each request an id, and a line in the log. Neither headers, query nor body are ever logged."""

import logging
import random
import re
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.api.metrics import CLIENT_LEFT
from service.runtime.logs import actor, request_id
from service.settings import Settings

logger = logging.getLogger(__name__)

HEADER = b"x-request-id"
LONGEST_PATH = 300

_is_plain = re.compile(rb"[\w.:=+/-]{1,128}").fullmatch


class LogRequests:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._logs_each = settings.access_log

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = dict(scope["headers"]).get(HEADER)
        identifier = given if given and _is_plain(given) else b"%016x" % random.getrandbits(64)
        request_id.set(identifier.decode())
        started = perf_counter()
        status = CLIENT_LEFT

        async def label(message: Message) -> None:
            nonlocal status
            if "status" in message:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (HEADER, identifier)]
            await send(message)

        try:
            await self._app(scope, receive, label)
        finally:
            if self._logs_each:
                _log(scope, status, perf_counter() - started)


def _log(scope: Scope, status: int, seconds: float) -> None:
    facts = {
        "client": scope["client"] and scope["client"][0],
        "method": scope["method"],
        # Still percent-encoded, so it holds no line end or escape sequence.
        "path": scope["raw_path"][:LONGEST_PATH].decode("ascii"),
        "status": status,
        "duration_ms": round(seconds * 1000, 3),
    }
    line = "%(client)s %(method)s %(path)s %(status)d %(duration_ms).1f ms"
    if name := actor.get():
        facts["actor"] = name
        line += " by %(actor)s"
    logger.info(line, facts, extra=facts)
