"""Gathering typed rows into parts, and summarising them on the way."""

import hashlib
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from models.names import fold
from service.tables.cells import Reading
from service.tables.converting import dtype_of
from service.tables.profile import ColumnProfile
from service.tables.storage import LINE, field_name
from service.tables.summary import Summary

PART_ROWS = 65_536
PART_BYTES = 32 * 2**20

KeepPart = Callable[[int, pl.DataFrame], None]


class PartWriter:
    """A part has `PART_ROWS` rows, or half or a quarter... as many if they are wide."""

    def __init__(self, readings: Sequence[Reading], keep: KeepPart) -> None:
        self._keep = keep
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
            self._emit(size)

    def finish(self, names: Sequence[str]) -> tuple[list[ColumnProfile], str]:
        """The columns' profiles and the table's fingerprint. Even a table of no rows has one part."""
        if self._pending.height or not self.part_rows:
            self._emit(self._pending.height)
        pairs = list(zip(names, self._summaries, strict=True))
        marks = sorted((fold(name), summary.checksum) for name, summary in pairs)
        fingerprint = hashlib.sha256(ascii([sum(self.part_rows), marks]).encode()).hexdigest()[:32]
        return [summary.profile(name) for name, summary in pairs], fingerprint

    def _emit(self, rows: int) -> None:
        part, self._pending = self._pending.slice(0, rows).rechunk(), self._pending.slice(rows)
        for summary, column in zip(self._summaries, part.get_columns(), strict=False):
            summary.add(column)
        self._keep(len(self.part_rows), part)
        self.part_rows.append(rows)


def line_column(lines: NDArray[np.int64] | None, rows: int) -> pl.Series:
    return (
        pl.Series(LINE, dtype=pl.Int64).extend_constant(None, rows)
        if lines is None
        else pl.Series(LINE, lines)
    )
