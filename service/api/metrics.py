"""Counting requests and predictions for Prometheus. No label comes from a request's text."""

import threading
from bisect import bisect_left
from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Iterator
from functools import partial
from http import HTTPMethod
from time import perf_counter
from typing import TypeVar

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.notices import Notice

CLIENT_LEFT = 499
MOST_VERSIONS = 2000
OTHER = "(other)"
_METHODS = frozenset(own.value for own in HTTPMethod)
_BUCKETS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0]

Key = TypeVar("Key")
Number = TypeVar("Number", int, float)

_requests = Counter("fitserve_requests", "Requests answered.", ["method", "route", "status"])
_seconds = Histogram(
    "fitserve_request_duration_seconds",
    "Time taken to answer.",
    ["method", "route"],
    buckets=_BUCKETS,
)
_rows = Counter("fitserve_predicted_rows", "Rows that `predict` has answered.", ["model", "version"])
_warnings = Counter("fitserve_prediction_warnings", "Warnings that `predict` has given.", ["model", "code"])

# Updating a series costs a tenth of a prediction, so a request only appends, which needs no lock.
_durations: defaultdict[tuple[str, str, int], list[float]] = defaultdict(list)
_by_version: dict[tuple[str, int | str], list[int]] = {}
_publishing = threading.Lock()


class CountRequests:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = perf_counter()
        status = CLIENT_LEFT

        def watch(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            await self._app(scope, receive, watch)
        finally:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            _durations[method, getattr(scope.get("route"), "path", "other"), status].append(
                perf_counter() - started
            )


def publish_counts() -> None:
    """Add what requests have left to the series that `/metrics` reads."""
    with _publishing:
        for (method, route, status), seconds in _drain(_durations):
            _requests.labels(method, route, status).inc(len(seconds))
            # `observe` takes one value at a time.
            histogram = _seconds.labels(method, route)
            histogram._sum.inc(sum(seconds))
            for bucket, count in Tally(map(partial(bisect_left, _BUCKETS), seconds)).items():
                histogram._buckets[bucket].inc(count)
        for labels, rows in _drain(_by_version):
            _rows.labels(*labels).inc(sum(rows))


def _drain(lists: dict[Key, list[Number]]) -> Iterator[tuple[Key, list[Number]]]:
    for key, own in lists.copy().items():
        if own:
            taken = own[:]
            del own[: len(taken)]
            yield key, taken


def open_series() -> None:
    """The first counter and the first histogram each open the file that all of their kind share."""
    _requests.labels("GET", "/healthz", 200)
    _seconds.labels("GET", "/healthz")


def count_predictions(model: str, version: int, rows: int, warnings: Iterable[Notice]) -> None:
    """Series are never dropped, so versions past the first `MOST_VERSIONS` of a process share one."""
    if (counts := _by_version.get((model, version))) is None:
        key = (model, version) if len(_by_version) < MOST_VERSIONS else (OTHER, OTHER)
        model, counts = key[0], _by_version.setdefault(key, [])
    counts.append(rows)
    for warning in warnings:
        _warnings.labels(model, warning.code).inc()
