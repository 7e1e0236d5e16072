"""Gathering typed rows into parts, and summarising them on the way."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future

import numpy as np
import polars as pl
from numpy.typing import NDArray

from models.names import caseless
from service.tables.store.files import LINE, field_name
from service.tables.store.profile import ColumnProfile
from service.tables.store.summary import Summary
from service.tables.types.cells import Reading
from service.tables.types.conversion import dtype_of

PART_ROWS = 65_536
PART_BYTES = 32 * 2**20

KeepPart = Callable[[int, pl.DataFrame], None]


class PartWriter:
    """A part has `PART_ROWS` rows, or half or a quarter... as many if they are wide.

    `helper`, a pool of one thread, summarises and keeps each part while the next is read.
    """

    def __init__(self, readings: Sequence[Reading], keep: KeepPart, helper: Executor) -> None:
        self._keep = keep
        self._helper = helper
        self._in_flight: Future[None] | None = None
        self._summaries = [Summary(reading.type, reading.size) for reading in readings]
        schema = {field_name(index): dtype_of(reading) for index, reading in enumerate(readings)}
        self._pending = pl.DataFrame(schema={**schema, LINE: pl.Int64()})
        self.part_rows: list[int] = []

    def add(self, columns: Sequence[pl.Series], lines: pl.Series) -> None:
        self._pending = self._pending.vstack(
            pl.DataFrame(dict(zip(self._pending.columns, [*columns, lines], strict=True)))
        )
        size = PART_ROWS
        row_bytes = self._pending.estimated_size() / max(self._pending.height, 1)
        while size > 1 and size * row_bytes > PART_BYTES:
            size //= 2
        while self._pending.height >= size:
            self.wait()
            self._in_flight = self._helper.submit(self._emit, *self._take(size))

    def wait(self) -> None:
        if self._in_flight:
            self._in_flight.result()

    def finish(self, names: Sequence[str]) -> tuple[list[ColumnProfile], str]:
        """The columns' profiles and the table's fingerprint. Even a table of no rows has one part."""
        self.wait()
        if self._pending.height or not self.part_rows:
            self._emit(*self._take(self._pending.height))
        pairs = list(zip(names, self._summaries, strict=True))
        marks = sorted((caseless(name), summary.checksum) for name, summary in pairs)
        fingerprint = hashlib.sha256(ascii([sum(self.part_rows), marks]).encode()).hexdigest()[:32]
        return [summary.profile(name) for name, summary in pairs], fingerprint

    def _take(self, rows: int) -> tuple[int, pl.DataFrame]:
        part, self._pending = self._pending.slice(0, rows), self._pending.slice(rows)
        self.part_rows.append(rows)
        return len(self.part_rows) - 1, part

    def _emit(self, index: int, part: pl.DataFrame) -> None:
        part = part.rechunk()
        for summary, column in zip(self._summaries, part.get_columns(), strict=False):
            summary.add(column)
        self._keep(index, part)


def line_column(lines: NDArray[np.int64] | None, rows: int) -> pl.Series:
    return (
        pl.Series(LINE, dtype=pl.Int64).extend_constant(None, rows)
        if lines is None
        else pl.Series(LINE, lines)
    )
