"""The routes that predict, reached without FastAPI's router, which would cost most of their time."""

import re
from functools import lru_cache

from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.routes import predict, protocols
from service.api.services import Services
from service.registry.names import NAME_PATTERN

_SHORTCUTS = [
    (route, answer, takes_query)
    for module, takes_query in ((predict, True), (protocols, False))
    for route in module.router.routes
    if (answer := module.SHORTCUTS.get(getattr(route, "name", "")))
]


@lru_cache(maxsize=256)
def _find(path: str, has_query: bool) -> tuple[BaseRoute, predict.Answer, str] | None:
    """None also for a query or a name that the router has to judge."""
    for route, answer, takes_query in _SHORTCUTS:
        if (takes_query or not has_query) and (match := re.fullmatch(route.path_regex, path)):
            return (route, answer, match["name"]) if re.fullmatch(NAME_PATTERN, match["name"]) else None
    return None


class PredictShortcut:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and (found := _find(scope["path"], bool(scope["query_string"]))):
            scope["route"], answer, name = found
            content, headers = await answer(name, scope, receive, self._services)
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": content})
        else:
            await self._app(scope, receive, send)
