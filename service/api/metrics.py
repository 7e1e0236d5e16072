"""Prometheus metrics, added up over the server's API processes. No label comes from a request's text."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from http import HTTPMethod
from time import perf_counter

from fastapi import APIRouter
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.notices import Notice
from service.api.parameters import Injected
from service.jobs.durations import read_durations
from service.services import Services

router = APIRouter(tags=["operations"])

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


class _Jobs(Collector):
    """From the catalog, so every server that shares it gives the same figures."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterator[Metric]:
        active = GaugeMetricFamily("fitserve_jobs", "Jobs that are queued or running.", labels=["status"])
        ended = HistogramMetricFamily(
            "fitserve_job_duration_seconds",
            "Time from a job's last start to its end.",
            labels=["kind", "status"],
        )
        with suppress(SQLAlchemyError):  # The other metrics matter most when the catalog is down.
            for status, count in self._services.queue.count_active().items():
                active.add_metric([status], count)
            with self._services.catalog.read() as db:
                for labels, durations in read_durations(db).items():
                    ended.add_metric(labels, durations.cumulative, durations.seconds)
        yield from (active, ended)


@router.get(
    "/metrics",
    response_class=PlainTextResponse,
    responses={200: {"content": {"text/plain": {"example": 'fitserve_jobs{status="queued"} 0.0\n'}}}},
)
def get_metrics(services: Injected) -> PlainTextResponse:
    """Counts and timings in Prometheus's text format."""
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_Jobs(services))
    return PlainTextResponse(generate_latest(registry), media_type="text/plain; version=0.0.4")
