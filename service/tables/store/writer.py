"""Gathering typed rows into parts, and summarising them on the way."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import NamedTuple

import numpy as np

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
from service.tables.store.summary import Summary, summarise
from service.tables.types.batch import Spellings
from service.tables.types.columns import Chosen, Columns, Places, count_true, in_groups

PART_ROWS = 65_536
PART_BYTES = 32 * 2**20
_CACHED_CELLS = 2**16


class _Span(NamedTuple):
    """The rows `start` to `stop` of some that were added."""

    columns: Columns
    spellings: Spellings
    lines: pl.Series
    row_bytes: float
    start: int
    stop: int

    @property
    def rows(self) -> int:
        return self.stop - self.start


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
        self._alike: dict[pl.DataType, list[int]] = defaultdict(list)
        for index, dtype in enumerate(dtypes):
            self._alike[dtype].append(index)
        self._pending: list[_Span] = []
        self.spelled_parts: list[int] = []
        self.part_rows: list[int] = []
        self.parts: list[pl.DataFrame] = []

    def add(self, columns: Columns, lines: pl.Series, spellings: Spellings) -> None:
        if not (rows := columns.rows):
            return
        row_bytes = (columns.estimated_size() + lines.estimated_size()) / rows
        self._pending.append(_Span(columns, spellings, lines, row_bytes, 0, rows))
        size = PART_ROWS
        row_bytes = sum(span.row_bytes * span.rows for span in self._pending) / self._pending_rows
        while size > 1 and size * row_bytes > PART_BYTES:
            size //= 2
        while self._pending_rows >= size:
            self._wait()
            self._in_flight = self._helper.submit(self._emit, *self._take(size))

    @property
    def _pending_rows(self) -> int:
        return sum(span.rows for span in self._pending)

    def _wait(self) -> None:
        if self._in_flight:
            self._in_flight.result()

    def finish(self, names: Sequence[str]) -> tuple[list[ColumnProfile], str]:
        """The columns' profiles and the table's fingerprint. Even a table of no rows has one part."""
        self._wait()
        if self._pending or not self.part_rows:
            self._emit(*self._take(self._pending_rows))
        pairs = list(zip(names, self._summaries, strict=True))
        marks = sorted((caseless(name), summary.checksum) for name, summary in pairs)
        fingerprint = hashlib.sha256(ascii([sum(self.part_rows), marks]).encode()).hexdigest()[:32]
        return [summary.profile(name) for name, summary in pairs], fingerprint

    def _take(self, rows: int) -> tuple[int, list[_Span]]:
        self.part_rows.append(rows)
        spans = []
        while rows:
            span = self._pending.pop(0)
            if span.rows > rows:
                self._pending.insert(0, span._replace(start=span.start + rows))
                span = span._replace(stop=span.start + rows)
            spans.append(span)
            rows -= span.rows
        return len(self.part_rows) - 1, spans

    def _emit(self, number: int, spans: list[_Span]) -> None:
        rows = sum(span.rows for span in spans)
        fields = {}
        for dtype, alike in self._alike.items():
            for indices, cells in _join(spans, [span.columns for span in spans], alike, dtype):
                summarise([self._summaries[index] for index in indices.tolist()], cells)
                for slot, index in enumerate(indices.tolist()):
                    fields[index] = cells.slice(slot * rows, rows).alias(field_name(index))
        lines = [
            pl.Series(LINE, dtype=pl.Int64),
            *(span.lines.slice(span.start, span.rows) for span in spans),
        ]
        part = pl.DataFrame([*(fields[index] for index in sorted(fields)), pl.concat(lines, rechunk=True)])
        if self._folder:
            write_part(self._folder, number, part)
            if rows and (spellings := list(_spelling_fields(spans, rows))):
                write_spellings(self._folder, number, pl.DataFrame(spellings))
                self.spelled_parts.append(number)
        else:
            self.parts.append(part)


def _spelling_fields(spans: list[_Span], rows: int) -> Iterator[pl.Series]:
    for field, dtype in enumerate((pl.UInt8(), pl.String())):
        sources = [span.spellings[field] for span in spans]
        held = np.flatnonzero(np.any([source.present for source in sources], axis=0))
        for indices, cells in _join(spans, sources, held, dtype):
            filled = count_true(cells.is_not_null(), rows) if cells.has_nulls() else np.ones(len(indices))
            for slot in np.flatnonzero(filled).tolist():
                yield cells.slice(slot * rows, rows).alias(spelling_fields(int(indices[slot]))[field])


def _join(
    spans: list[_Span], sources: list[Columns], indices: Chosen, dtype: pl.DataType
) -> Iterator[tuple[Places, pl.Series]]:
    """Some columns at a time, end to end, each with its rows of every span. There is a source for each span."""
    order = pl.Series(dtype=pl.get_index_type())
    rows = sum(span.rows for span in spans)
    for some in in_groups(indices, rows, _CACHED_CELLS):
        pieces = [source.join(some, dtype) for source in sources]
        if not spans:
            yield some, pl.Series(dtype=dtype)
        elif len(some) == 1:
            pieces = [piece.slice(span.start, span.rows) for piece, span in zip(pieces, spans, strict=True)]
            yield some, pl.concat(pieces, rechunk=True)
        else:
            if len(order) != len(some) * rows:
                order = _order_by_column(spans, len(some))
            yield some, pl.concat(pieces, rechunk=True)[order]


def _order_by_column(spans: list[_Span], width: int) -> pl.Series:
    """Where the cells of each column in turn are, among those of `width` columns that come span by span."""
    places, offset = [], 0
    for span in spans:
        height = span.columns.rows
        places.append(offset + height * np.arange(width)[:, None] + np.arange(span.start, span.stop))
        offset += width * height
    return pl.Series(np.hstack(places).ravel(), dtype=pl.get_index_type())
