"""A table that was typed by its own cells, read by a model's types instead."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from models.table import Cells, Column, ColumnType, Table
from service.tables.store.files import LINE
from service.tables.store.table import TypedTable, to_cells
from service.tables.types.batch import Batch, to_raw
from service.tables.types.conversion import convert
from service.tables.types.guess import Locale, guess_reading
from service.tables.types.reading import Reading
from service.tables.types.tally import TableTally


def view_as(table: TypedTable, expected: Mapping[str, ColumnType]) -> Table:
    """The columns of `table` that match `expected`, under those names and as those types.

    An absent column is left out. Reading a cell that doesn't fit raises `InvalidCellError`.
    """
    return _View(table, expected)


class _View:
    def __init__(self, table: TypedTable, expected: Mapping[str, ColumnType]) -> None:
        self._table = table
        self._readings: dict[str, Reading] = {}
        self.rows = table.rows
        self.columns: list[Column] = []
        for name, kind in expected.items():
            if (index := table.names.position(name)) is None:
                continue
            column = replace(table.columns[index], name=name, strays=())
            if column.type != kind:
                reading = self._readings[name] = self._guess_reading(name, kind)
                column = replace(column, type=kind, size=reading.size)
            self.columns.append(column)

    def _guess_reading(self, name: str, kind: ColumnType) -> Reading:
        """From the whole column, so that no value depends on its range. The file's markers are null by now."""
        if kind not in ("number", "date", "vector"):
            return Reading(kind, missing_values=())
        tally = TableTally(missing_values=())
        for start, stop in self._table.ranges():
            tally.add(Batch([to_raw(self._table.series([name], start, stop)[0])], stop - start))
        read = self._table.profile.read.model_copy(update={"missing_values": []})
        return guess_reading(tally.columns[0], Locale.of(tally.columns, read, read.delimiter), kind)

    def read(self, names: Sequence[str], start: int, stop: int) -> Mapping[str, Cells]:
        columns = dict(zip(names, self._table.series(names, start, stop), strict=True))
        if changed := [name for name in columns if name in self._readings]:
            lines: pl.Series = self._table.frame([LINE], start, stop)[LINE]
            raw = [to_raw(columns[name]) for name in changed]
            batch = Batch(raw, len(lines), None if lines.has_nulls() else lines.to_numpy())
            readings = [self._readings[name] for name in changed]
            columns |= zip(changed, convert(batch, start, changed, readings), strict=True)
        return {name: to_cells(column) for name, column in columns.items()}
