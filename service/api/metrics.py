"""Counting requests and predictions for Prometheus. No label comes from a request's text."""

from collections.abc import Iterable
from functools import cache
from http import HTTPMethod
from time import perf_counter

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.notices import Notice

CLIENT_LEFT = 499
MOST_VERSIONS = 2000
OTHER = "(other)"
_METHODS = frozenset(HTTPMethod)

_requests = Counter("fitserve_requests", "Requests answered.", ["method", "route", "status"])
_seconds = Histogram(
    "fitserve_request_duration_seconds",
    "Time taken to answer.",
    ["method", "route"],
    buckets=[0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60],
)
_rows = Counter("fitserve_predicted_rows", "Rows that `predict` has answered.", ["model", "version"])
_warnings = Counter("fitserve_prediction_warnings", "Warnings that `predict` has given.", ["model", "code"])

# Finding a labelled series costs more than updating it.
_requests_of = cache(_requests.labels)
_seconds_of = cache(_seconds.labels)
_by_version: dict[tuple[str, int], Counter] = {}


class CountRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = perf_counter()
        status = CLIENT_LEFT

        async def watch(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, watch)
        finally:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path", "other")
            _requests_of(method, route, status).inc()
            _seconds_of(method, route).observe(perf_counter() - started)


def open_series() -> None:
    """The first counter and the first histogram each open the file that all of their kind share."""
    _requests_of("GET", "/healthz", 200)
    _seconds_of("GET", "/healthz")


def count_predictions(model: str, version: int, rows: int, warnings: Iterable[Notice]) -> None:
    """Series are never dropped, so versions past the first `MOST_VERSIONS` of a process share one."""
    if (counter := _by_version.get((model, version))) is None:
        if len(_by_version) < MOST_VERSIONS:
            counter = _by_version[model, version] = _rows.labels(model, version)
        else:
            model, counter = OTHER, _rows.labels(OTHER, OTHER)
    counter.inc(rows)
    for warning in warnings:
        _warnings.labels(model, warning.code).inc()
