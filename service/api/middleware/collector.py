"""Any route may read a profile or a version, and so make objects by the hundred thousand."""

from starlette.types import ASGIApp, Receive, Scope, Send

from service.runtime.collector import postponing_full_passes


class PostponeCollection:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with postponing_full_passes():
            await self._app(scope, receive, send)
