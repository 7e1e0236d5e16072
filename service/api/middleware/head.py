"""`HEAD` on every route that takes `GET`."""

from contextlib import suppress

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class AnswerHead:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "HEAD":
            await self._app(scope, receive, send)
            return

        async def stop_after_headers(start: Message) -> None:
            await send(start)
            await send({"type": "http.response.body"})
            raise ClientDisconnect  # So that no download is written for nobody.

        as_get = {
            **scope,
            "method": "GET",
        }  # A copy, since uvicorn frames the reply by the method in its own.
        try:
            with suppress(ClientDisconnect):
                await self._app(as_get, receive, stop_after_headers)
        finally:
            scope["route"] = as_get.get("route")
