"""Reading a log into its figures, a period at a time."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise

import numpy as np

from models.arrays import Array
from models.fitted.model import Model
from models.fitted.report import FitMetrics
from models.monitoring.report import MonitorFigures
from models.monitoring.summary import summarise
from models.monitoring.tally import Answers, Batch, Span, Tallies, Watched
from models.table import Cells, ColumnType
from service.deferred import pl
from service.monitoring.columns import field_of
from service.monitoring.log_files import JOINED_ROW_BYTES, JOINED_ROWS, Log, Piece, to_microseconds
from service.monitoring.reports import MonitorQuery
from service.registry.home import Home
from service.registry.model_files import ModelFile, load_model, load_row_hashes
from service.registry.monitors import Monitor
from service.tables import to_cells

PERIOD_DAYS = {"day": 1, "week": 7}
READING_BYTES = 250 * 10**6
"""Of the memory budget, for the process and the rows being read. The join and the scores share the rest."""
_A_MONDAY = datetime(1969, 12, 29, tzinfo=UTC)

Sources = Mapping[int, tuple[ModelFile, FitMetrics] | None]
"""The versions in a log. One that has been deleted has None."""


def summarise_log(
    home: Home, monitor: Monitor | None, sources: Sources, query: MonitorQuery, lead: int, memory_bytes: int
) -> MonitorFigures:
    versions = {
        n: Watched(load_model(home, own[0]), own[1], partial(load_row_hashes, home, own[0]))
        for n, own in sources.items()
        if own
    }
    free_bytes = max(memory_bytes - READING_BYTES, memory_bytes // 2)
    joined_rows = min(free_bytes // 2 // JOINED_ROW_BYTES, JOINED_ROWS)
    tallies = Tallies(versions, free_bytes - joined_rows * JOINED_ROW_BYTES)
    if monitor:
        with closing(Log(home, monitor).scan(query.since, query.until, joined_rows=joined_rows)) as pieces:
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
    served = read(piece.version, piece.scores)
    return Batch(period, hashes.to_numpy(), piece.has_outcome, served, shadow, piece.outcome_keys)


def _read_cells(piece: Piece, model: Model) -> tuple[dict[str, Cells], dict[str, Cells]]:
    """By the model's own types, which a shadow need not share with the version that answered."""
    numbers: dict[str, ColumnType] = dict.fromkeys(model.weighing.columns, "number")
    types = numbers | {feature.name: feature.type for feature in model.features}
    fields = {name: field_of("input", kind, name) for name, kind in types.items()}
    inputs = {name: to_cells(piece.frame[field]) for name, field in fields.items() if field in piece.frame}
    return inputs, piece.outcomes(numbers | model.family.columns)
