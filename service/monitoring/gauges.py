"""The monitors' figures for Prometheus. A scrape reads the last ones, and a thread works out the next."""

import json
import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from models.monitoring.report import MonitorPart
from models.notices import ModelWarning
from service.monitoring.reports import MonitorQuery, MonitorReport
from service.monitoring.summaries import Summaries
from service.registry.catalog import Catalog
from service.registry.monitors import Monitor, Monitors

logger = logging.getLogger(__name__)

FRESH_SECONDS = 60
REST = 20
"""Figures are kept for so many times as long as they took, which holds their share of the processor to a twentieth."""
MOST_MODELS = 200
MOST_FEATURES = 20
LONGEST_LABEL = 100
CODES = (ModelWarning.DRIFT, ModelWarning.WORSE_THAN_VALIDATION, ModelWarning.UNKNOWN_CLASS)

_GAUGES = {
    "dropped_rows": ("Rows that were to be logged and were not.", []),
    "updated_timestamp_seconds": ("When the other figures were worked out.", []),
    "version": ("The version that they are of.", []),
    "predictions": ("Logged rows.", ["rows"]),
    "outcomes": ("Logged rows that have an outcome.", ["rows"]),
    "metric": ("A metric of the logged rows, or of validation.", ["rows", "metric"]),
    "drift_psi": ("The stability index of the features that have shifted most.", ["rows", "feature"]),
    "warnings": ("Warnings of the monitor.", ["rows", "code"]),
    "shadow_loss_difference": (
        "The shadow's loss less the serving version's, with its 95% bounds.",
        ["bound"],
    ),
}

Sample = tuple[str, list[str], float]


class Gauges(Collector):
    """The figures are files in the server's scratch folder, so that all its API processes give the same."""

    def __init__(self, catalog: Catalog, summaries: Summaries) -> None:
        self._folder = catalog.home.scratch / "gauges"
        self._monitors, self._summaries = Monitors(catalog), summaries
        self._refresher: threading.Thread | None = None

    def collect(self) -> Iterator[Metric]:
        families = {
            name: GaugeMetricFamily(f"fitserve_monitor_{name}", meaning, labels=["model", *labels])
            for name, (meaning, labels) in _GAUGES.items()
        }
        due = []
        with suppress(SQLAlchemyError):  # The other metrics matter most when the catalog is down.
            for monitor in [own for own in self._monitors.all() if own.settings.log][:MOST_MODELS]:
                kept = self._read(monitor)
                for name, labels, value in [("dropped_rows", [], monitor.dropped), *kept["samples"]]:
                    families[name].add_metric([monitor.model, *labels], value)
                due += [monitor] if kept["due"] <= time.time() else []
        if due and not (self._refresher and self._refresher.is_alive()):
            self._refresher = threading.Thread(target=self._refresh, args=(due,), daemon=True)
            self._refresher.start()
        yield from (own for own in families.values() if own.samples)

    def report(self, model: str, query: MonitorQuery) -> MonitorReport:
        """As `Summaries.report`. One of the whole log by day also renews the gauges."""
        started, monitor = time.time(), self._monitors.get(model)
        report = self._summaries.report(model, query)
        if monitor and query.model_dump() == MonitorQuery().model_dump():
            self._write(
                monitor, [("updated_timestamp_seconds", [], started), *_list_samples(report)], started
            )
        return report

    def _refresh(self, monitors: list[Monitor]) -> None:
        with suppress(Timeout, OSError), FileLock(self._folder.with_suffix(".lock"), timeout=0):
            for monitor in monitors:
                if (kept := self._read(monitor))["due"] <= (started := time.time()):
                    try:
                        self.report(monitor.model, MonitorQuery())
                    except Exception as error:  # One model's fault must not keep the others' figures back.
                        logger.warning("Could not sum up the log of %s: %s", monitor.model, error)
                        self._write(monitor, kept["samples"], started)

    def _path(self, monitor: Monitor) -> Path:
        return self._folder / f"{monitor.log_id}.json"

    def _read(self, monitor: Monitor) -> Any:
        try:
            return json.loads(self._path(monitor).read_bytes())
        except OSError:
            return {"due": 0, "samples": []}

    def _write(self, monitor: Monitor, samples: list[Sample], started: float) -> None:
        due = time.time() + max(FRESH_SECONDS, REST * (time.time() - started))
        draft = self._folder / secrets.token_hex(8)
        with suppress(OSError):  # On a full disk the old figures stay, and their time shows it.
            try:
                self._folder.mkdir(exist_ok=True)
                draft.write_text(json.dumps({"due": due, "samples": samples}))
                draft.replace(self._path(monitor))
            finally:
                draft.unlink(missing_ok=True)


def _list_samples(report: MonitorReport) -> Iterator[Sample]:
    """Of one version, so that a promotion clears the warnings of the one before."""
    yield "version", [], report.version
    whole = next((own for own in report.versions if own.version == report.version), None)
    days = [own for own in report.periods if own.version == report.version]
    if whole is None:
        yield from ((name, ["all"], 0) for name in ("predictions", "outcomes"))
        return
    yield from _list_metrics("validation", whole.validation)
    yield from _list_part("all", whole, whole)
    # Outcomes come days late, so the last day that has any is seldom the last day.
    yield from _list_part("latest", days[-1], next((own for own in days[::-1] if own.metrics), days[-1]))
    if against := report.shadow and report.shadow.against:
        bounds = {"estimate": against.difference, "lower": against.lower, "upper": against.upper}
        yield from (
            ("shadow_loss_difference", [name], own) for name, own in bounds.items() if own is not None
        )


def _list_part(rows: str, inputs: MonitorPart, outcomes: MonitorPart) -> Iterator[Sample]:
    yield "predictions", [rows], inputs.predictions
    yield "outcomes", [rows], outcomes.outcomes
    yield from _list_metrics(rows, outcomes.metrics)
    indices = sorted((own.psi, own.feature[:LONGEST_LABEL]) for own in inputs.drift if own.psi is not None)
    for feature, psi in {feature: psi for psi, feature in indices[-MOST_FEATURES:]}.items():
        yield "drift_psi", [rows, feature], psi
    for code in CODES:
        warnings = (inputs if code == ModelWarning.DRIFT else outcomes).warnings
        yield "warnings", [rows, code], sum(own.code == code for own in warnings)


def _list_metrics(rows: str, metrics: dict[str, float | None] | None) -> Iterator[Sample]:
    return (("metric", [rows, name], value) for name, value in (metrics or {}).items() if value is not None)
