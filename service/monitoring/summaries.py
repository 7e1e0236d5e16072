"""Summing up a model's log, away from the threads that predict."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from models.fitted.report import FitMetrics
from models.monitoring.report import MonitorFigures
from service.errors import VersionNotFoundError
from service.monitoring.flushing import flush_all
from service.monitoring.reports import MonitorQuery, MonitorReport
from service.registry.catalog import Catalog
from service.registry.log_folder import KINDS, LogFolder, Segment
from service.registry.model_files import ModelFile
from service.registry.monitors import Monitor, Monitors, MonitorSettings
from service.registry.versions import Versions
from service.runtime.admission import SUMMARIES
from service.runtime.process_pool import SMALL_BYTES, ProcessPool

FILE_BYTES = 20_000
"""Opening a file takes about as long as reading so many bytes."""


class Summaries:
    def __init__(self, catalog: Catalog, pool: ProcessPool, memory_bytes: int) -> None:
        self._home = catalog.home
        self._monitors, self._versions = Monitors(catalog), Versions(catalog)
        self._pool = pool
        self._memory_bytes = memory_bytes

    def report(self, model: str, query: MonitorQuery) -> MonitorReport:
        lead = self._versions.find_file(model, query.version).version
        try:
            figures, notes = self._summarise(model, query, lead)
        except FileNotFoundError:
            self._monitors.get(model)  # Says so, if the model has been deleted meanwhile.
            raise
        monitor = self._monitors.get(model)
        return MonitorReport(
            model=model,
            **query.model_dump(exclude={"version"}),
            settings=monitor.settings if monitor else MonitorSettings(log=False),
            dropped=monitor.dropped if monitor else 0,
            shadow_failed=monitor.shadow_failed if monitor else 0,
            **dict(figures, notes=[*notes, *figures.notes]),
        )

    def _summarise(self, model: str, query: MonitorQuery, lead: int) -> tuple[MonitorFigures, list[str]]:
        from service.monitoring.log_summary import (
            summarise_log,  # A process that only predicts needs none of it.
        )

        monitor, segments, size = self._monitors.get(model), list[Segment](), 0
        if monitor:
            flush_all(self._home)
            folder = LogFolder(self._home.log(monitor.log_id))
            with folder.reading():
                segments, outcomes = map(folder.segments, KINDS)
                size = sum(own.path.stat().st_size + FILE_BYTES for own in (*segments, *outcomes))
        numbers = {lead}.union(*(own.versions for own in segments))
        sources = {number: self._find(model, number) for number in numbers}
        work = partial(summarise_log, self._home, monitor, sources, query, lead, self._memory_bytes)
        if size < SMALL_BYTES:
            figures = work()
        else:
            figures = self._pool.run_apart(
                work,
                "The process that read the log died, perhaps for lack of memory. "
                "Ask for a shorter time, or lower FITSERVE_TRAIN_MEMORY.",
                SUMMARIES,
            )
        return figures, list(_explain(model, monitor, figures, has_rows=bool(segments)))

    def _find(self, model: str, version: int) -> tuple[ModelFile, FitMetrics] | None:
        with suppress(VersionNotFoundError):
            ref = str(version)
            return self._versions.find_file(model, ref), self._versions.get(model, ref).metrics
        return None


def _explain(
    model: str, monitor: Monitor | None, figures: MonitorFigures, *, has_rows: bool
) -> Iterator[str]:
    if not (monitor and monitor.settings.log):
        yield f'The log is off. Turn it on with PUT /api/v1/models/{model}/monitor and {{"log": true}}.'
    if monitor and not figures.predictions:
        yield "No logged row is of that time and version." if has_rows else "No prediction has been logged."
    elif monitor and monitor.settings.shadow is not None and not figures.shadow:
        yield "The shadow has scored none of these rows. It scores new ones that another version answers."
