"""Prometheus metrics, added up over the server's API processes. No label comes from a request's text."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from http import HTTPMethod
from time import perf_counter

from fastapi import APIRouter
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.notices import Notice
from service.api.parameters import Injected
from service.jobs.queue import Queue

router = APIRouter(tags=["operations"])

CLIENT_LEFT = 499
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
_rows_of = cache(_rows.labels)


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


def count_predictions(model: str, version: int, rows: int, warnings: Iterable[Notice]) -> None:
    _rows_of(model, version).inc(rows)
    for warning in warnings:
        _warnings.labels(model, warning.code).inc()


class _ActiveJobs(Collector):
    def __init__(self, queue: Queue) -> None:
        self._queue = queue

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily("fitserve_jobs", "Jobs that are queued or running.", labels=["status"])
        with suppress(SQLAlchemyError):  # The other metrics matter most when the catalog is down.
            for status, count in self._queue.count_active().items():
                family.add_metric([status], count)
        yield family


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses={200: {"content": {"text/plain": {"example": 'fitserve_jobs{status="queued"} 0.0\n'}}}},
)
def get_metrics(services: Injected) -> PlainTextResponse:
    """Counts and timings in Prometheus's text format."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_ActiveJobs(services.queue))
    return PlainTextResponse(generate_latest(registry), media_type="text/plain; version=0.0.4")
