"""Gathering typed rows into parts, and summarising them on the way."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, Future
from pathlib import Path

from models.names import caseless
from service.deferred import pl
from service.tables.store.files import (
    LINE,
    clear_parts,
    field_name,
    spelling_fields,
    write_part,
    write_spellings,
)
from service.tables.store.profile import ColumnProfile
from service.tables.store.summary import Summary
from service.tables.types.batch import Spelling

PART_ROWS = 65_536
PART_BYTES = 32 * 2**20


class TableWriter:
    """Writes parts to `folder`, in place of any that are there; without one, holds them in `parts`.

    A part has `PART_ROWS` rows, or half or a quarter... as many if they are wide.
    `helper`, a pool of one thread, summarises and keeps each part while the next is read.
    """

    def __init__(self, dtypes: Sequence[pl.DataType], folder: Path | None, helper: Executor) -> None:
        if folder:
            clear_parts(folder)
        self._folder = folder
        self._helper = helper
        self._in_flight: Future[None] | None = None
        self._summaries = [Summary(dtype) for dtype in dtypes]
        schema = {field_name(index): dtype for index, dtype in enumerate(dtypes)}
        self._pending = pl.DataFrame(schema={**schema, LINE: pl.Int64()})
        self._spellings: list[pl.DataFrame] = []
        """Of the pending rows. Each has a field for `LINE`, so that it has a height even with no other."""
        self.spelled_parts: list[int] = []
        self.part_rows: list[int] = []
        self.parts: list[pl.DataFrame] = []

    def add(self, columns: Sequence[pl.Series], lines: pl.Series, spellings: Mapping[int, Spelling]) -> None:
        fields = {
            name: cells
            for index, spelling in spellings.items()
            for name, cells in zip(spelling_fields(index), spelling, strict=True)
            if cells is not None
        }
        self._spellings.append(pl.DataFrame({LINE: lines, **fields}))
        self._pending = self._pending.vstack(
            pl.DataFrame(dict(zip(self._pending.columns, [*columns, lines], strict=True)))
        )
        size = PART_ROWS
        row_bytes = self._pending.estimated_size() / max(self._pending.height, 1)
        while size > 1 and size * row_bytes > PART_BYTES:
            size //= 2
        while self._pending.height >= size:
            self._wait()
            self._in_flight = self._helper.submit(self._emit, *self._take(size))

    def _wait(self) -> None:
        if self._in_flight:
            self._in_flight.result()

    def finish(self, names: Sequence[str]) -> tuple[list[ColumnProfile], str]:
        """The columns' profiles and the table's fingerprint. Even a table of no rows has one part."""
        self._wait()
        if self._pending.height or not self.part_rows:
            self._emit(*self._take(self._pending.height))
        pairs = list(zip(names, self._summaries, strict=True))
        marks = sorted((caseless(name), summary.checksum) for name, summary in pairs)
        fingerprint = hashlib.sha256(ascii([sum(self.part_rows), marks]).encode()).hexdigest()[:32]
        return [summary.profile(name) for name, summary in pairs], fingerprint

    def _take(self, rows: int) -> tuple[int, pl.DataFrame, pl.DataFrame]:
        part, self._pending = self._pending.slice(0, rows), self._pending.slice(rows)
        self.part_rows.append(rows)
        spellings = pl.concat(self._spellings or [pl.DataFrame()], how="diagonal", rechunk=False)
        self._spellings = [_without_empty(spellings.slice(rows))]
        return (
            len(self.part_rows) - 1,
            part,
            _without_empty(spellings.slice(0, rows)).drop(LINE, strict=False),
        )

    def _emit(self, index: int, part: pl.DataFrame, spellings: pl.DataFrame) -> None:
        part = part.rechunk()
        for summary, column in zip(self._summaries, part.get_columns(), strict=False):
            summary.add(column)
        if self._folder:
            write_part(self._folder, index, part)
            if spellings.width:
                write_spellings(self._folder, index, spellings.rechunk())
                self.spelled_parts.append(index)
        else:
            self.parts.append(part)


def _without_empty(spellings: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([own for own in spellings if own.name == LINE or own.null_count() < len(own)])
