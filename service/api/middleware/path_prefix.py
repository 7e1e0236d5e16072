"""Addresses as a client must spell them, when a proxy strips a prefix and names it in `X-Forwarded-Prefix`."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any client can send the header, so it must not be able to name another host, as //example.com would.
_is_path = re.compile(r"(/[\w.~%@:+=-]+)+", re.ASCII).fullmatch


class AddPathPrefix:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        prefix = Headers(raw=scope.get("headers", [])).get("x-forwarded-prefix", "").removesuffix("/")
        if not _is_path(prefix):
            await self._app(scope, receive, send)
            return
        if scope["path"] == scope["app"].openapi_url:  # FastAPI lists the root path under `servers`.
            scope.update(root_path=prefix, path=prefix + scope["path"])

        async def relocate(message: Message) -> None:
            if "headers" in message and "location" in (headers := MutableHeaders(scope=message)):
                headers["location"] = prefix + headers["location"]
            await send(message)

        await self._app(scope, receive, relocate)
