"""The routes that predict, reached without FastAPI's router, which would cost most of their time."""

import re
from dataclasses import dataclass
from functools import lru_cache

from starlette.types import ASGIApp, Receive, Scope, Send

from service.api.answers.native import PREDICT_PATH, Answer, answer_predict
from service.api.answers.protocols import INFER_PATH, V1_PREDICT_PATH, answer_infer, answer_v1_predict
from service.api.services import Services
from service.registry.names import NAME_PATTERN


@dataclass(frozen=True)
class _Route:
    path: str
    """As on FastAPI's routes, for the metrics."""
    answer: Answer
    takes_query: bool


_ROUTES = (
    _Route(PREDICT_PATH, answer_predict, takes_query=True),
    _Route(INFER_PATH, answer_infer, takes_query=False),
    _Route(V1_PREDICT_PATH, answer_v1_predict, takes_query=False),
)


@lru_cache(maxsize=256)
def _find(path: str, has_query: bool) -> tuple[_Route, Answer, str] | None:
    """None also for a query or a name that the router has to judge."""
    for route in _ROUTES:
        match = re.fullmatch(route.path.format(name="([^/]+)"), path)
        if match and (route.takes_query or not has_query):
            return (route, route.answer, match[1]) if re.fullmatch(NAME_PATTERN, match[1]) else None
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
