"""Prometheus metrics, added up over the server's API processes."""

from collections.abc import Iterator
from contextlib import suppress

from fastapi import APIRouter
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError
from starlette.responses import PlainTextResponse

from service.api.dependencies import Injected
from service.api.metrics import publish_counts
from service.api.services import Services
from service.jobs.durations import read_durations

router = APIRouter(tags=["operations"])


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
    publish_counts()
    services.metric_files.restore()
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_Jobs(services))
    registry.register(services.gauges)
    return PlainTextResponse(generate_latest(registry), media_type="text/plain; version=0.0.4")
