"""Summing up a model's log, away from the threads that predict."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from models.arrays import Array
from models.fitted.model import Model
from models.fitted.report import FitMetrics
from models.monitoring.report import MonitorFigures
from models.monitoring.summary import summarise
from models.monitoring.tally import Answers, Batch, Span, Tallies, Watched
from models.table import Cells, ColumnType
from service.errors import VersionNotFoundError
from service.monitoring.columns import field_of
from service.monitoring.flushing import flush_all
from service.monitoring.log_files import Log, Piece, to_microseconds
from service.registry.catalog import Catalog
from service.registry.home import Home
from service.registry.log_folder import KINDS, Segment
from service.registry.model_files import ModelFile, load_model
from service.registry.monitors import Monitor, Monitors, MonitorSettings
from service.registry.names import REF_PATTERN
from service.registry.versions import Versions
from service.runtime.process_pool import SMALL_BYTES, ProcessPool
from service.tables import to_cells

PERIOD_DAYS = {"day": 1, "week": 7}
FILE_BYTES = 20_000
"""Opening a file takes about as long as reading so many bytes."""
READING_BYTES = 400 * 10**6
"""Of the memory budget, for the rows being read and joined. The rest holds scores."""

_A_MONDAY = datetime(1969, 12, 29, tzinfo=UTC)

Moment = Annotated[datetime, AfterValidator(lambda own: own.replace(tzinfo=own.tzinfo or UTC))]
Sources = Mapping[int, tuple[ModelFile, FitMetrics] | None]
"""The versions in a log. One that has been deleted has None."""


class MonitorQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    since: Moment | None = Field(
        default=None, description="Rows predicted from this date or time, in UTC unless it has a zone."
    )
    until: Moment | None = Field(default=None, description="To before this one.")
    by: Literal["day", "week"] = Field(default="day", description="In UTC. A week starts on Monday.")
    version: str | None = Field(
        default=None,
        json_schema_extra={"pattern": REF_PATTERN},
        description="Only the rows that this number, alias or `latest` answered. By default, all.",
    )

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("`since` must be before `until`, which is the first moment left out")
        return self


class MonitorHead(BaseModel):
    model: str
    since: datetime | None
    until: datetime | None
    by: Literal["day", "week"]
    settings: MonitorSettings = Field(description="Of the log.")
    dropped: int = Field(description="Rows that were to be logged and were not, since the log began.")
    shadow_failed: int = Field(description="Logged rows that the shadow gave no answer for, since then.")


class MonitorReport(MonitorFigures, MonitorHead):
    """What a model's log shows."""


class Summaries:
    def __init__(self, catalog: Catalog, pool: ProcessPool, memory_bytes: int) -> None:
        self._home = catalog.home
        self._monitors, self._versions = Monitors(catalog), Versions(catalog)
        self._pool = pool
        self._score_bytes = max(memory_bytes - READING_BYTES, memory_bytes // 4)
        # One large summary at a time holds the memory to one budget, and leaves a reader free for uploads.
        self._turn = threading.Lock()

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
        monitor, segments = self._monitors.get(model), list[Segment]()
        size = 0
        if monitor:
            flush_all(self._home)
            folder = Log(self._home, monitor).folder
            with folder.reading():
                segments, outcomes = map(folder.segments, KINDS)
                size = sum(own.path.stat().st_size + FILE_BYTES for own in (*segments, *outcomes))
        numbers = {lead}.union(*(own.versions for own in segments))
        sources = {number: self._find(model, number) for number in numbers}
        work = partial(summarise_log, self._home, monitor, sources, query, lead, self._score_bytes)
        if size < SMALL_BYTES:
            figures = work()
        else:
            with self._turn:
                figures = self._pool.run_apart(
                    work,
                    "The process that read the log died, perhaps for lack of memory. "
                    "Ask for a shorter time, or lower FITSERVE_TRAIN_MEMORY.",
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


def summarise_log(
    home: Home, monitor: Monitor | None, sources: Sources, query: MonitorQuery, lead: int, score_bytes: int
) -> MonitorFigures:
    versions = {n: Watched(load_model(home, own[0]), own[1]) for n, own in sources.items() if own}
    tallies = Tallies(versions, score_bytes)
    if monitor:
        with closing(Log(home, monitor).scan(query.since, query.until)) as pieces:
            for piece in pieces:
                # A version's first rows may have come since `sources` was made.
                is_known = piece.version in sources and (piece.shadow is None or piece.shadow in sources)
                if is_known and (query.version is None or piece.version == lead):
                    for period, part in _split(piece, timedelta(days=PERIOD_DAYS[query.by])):
                        tallies.add(_to_batch(period, part, versions))
    return summarise(tallies, lead)


def _split(piece: Piece, length: timedelta) -> Iterator[tuple[Span, Piece]]:
    times = piece.frame["time"].to_physical().to_numpy()
    periods = (times - to_microseconds(_A_MONDAY)) // (length // timedelta(microseconds=1))
    for first, stop in pairwise([0, *(np.flatnonzero(np.diff(periods)) + 1).tolist(), piece.rows]):
        start = _A_MONDAY + int(periods[first]) * length
        yield (start, start + length), Piece(piece.frame[first:stop])


def _to_batch(period: Span, piece: Piece, versions: Mapping[int, Watched]) -> Batch:
    def read(version: int, score: Array) -> Answers:
        watched = versions.get(version)
        return Answers(version, score, *(_read_cells(piece, watched.model) if watched else ({}, {})))

    ids = piece.frame["id"]
    hashes = ids.hash()
    if ids.has_nulls():  # Rows without an id are no repeats of each other.
        own = piece.frame.select(pl.struct("time", pl.int_range(pl.len()).alias("row")).hash())
        hashes = hashes.zip_with(ids.is_not_null(), own.to_series())
    shadow = None if piece.shadow is None else read(piece.shadow, piece.shadow_scores)
    return Batch(period, hashes.to_numpy(), piece.has_outcome, read(piece.version, piece.scores), shadow)


def _read_cells(piece: Piece, model: Model) -> tuple[dict[str, Cells], dict[str, Cells]]:
    """By the model's own types, which a shadow need not share with the version that answered."""
    numbers: dict[str, ColumnType] = dict.fromkeys(model.weighing.columns, "number")
    types = numbers | {feature.name: feature.type for feature in model.features}
    fields = {name: field_of("input", kind, name) for name, kind in types.items()}
    inputs = {name: to_cells(piece.frame[field]) for name, field in fields.items() if field in piece.frame}
    return inputs, piece.outcomes(numbers | model.family.columns)
