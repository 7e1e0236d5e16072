"""A table as a model reads it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from models.arrays import Array
from models.errors import Fault
from models.fitted.report import Feature
from models.names import quote
from models.table import Cells, ColumnReading, ColumnType
from service.serving.cells import wrong_length
from service.tables import TableView, TypedTable
from service.tables.errors import InvalidCellError


class FeatureTable:
    """A `TableView`, with vectors held to their features' lengths. Implements `models.table.Table`."""

    def __init__(
        self,
        table: TypedTable,
        types: Mapping[str, ColumnType],
        readings: Mapping[str, ColumnReading],
        features: Iterable[Feature],
    ) -> None:
        self._view = TableView(table, types, readings)
        self.revise = self._view.revise
        self._sizes: dict[str, int] = {}
        columns = {column.name: column for column in self._view.columns}
        for feature in features:
            if feature.type == "text":
                self._view.require_spelling(feature.name, feature.levels or ())
            if feature.size and (column := columns[feature.name]).size != feature.size:
                if column.missing < table.rows:
                    message = wrong_length(feature, column.size or 0)
                    raise InvalidCellError(
                        f"Column {quote(feature.name)}: {message}", [Fault(message, feature.name)]
                    )
                # A column with no vector in it has no length of its own.
                self._sizes[feature.name] = feature.size
                columns[feature.name] = replace(column, size=feature.size)
        self.rows = table.rows
        self.columns = list(columns.values())

    def read(self, names: Sequence[str], start: int, stop: int) -> Mapping[str, Cells]:
        cells = dict(self._view.read(names, start, stop))
        for name in self._sizes.keys() & cells:
            cells[name] = np.full((len(cast(Array, cells[name])), self._sizes[name]), np.nan)
        return cells


@dataclass(slots=True)
class TableRange:
    """Some neighbouring rows. Implements `SentColumns`."""

    table: FeatureTable
    start: int
    stop: int

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.table.columns]

    def cells(self, names: list[str]) -> Iterable[Cells]:
        return map(self.table.read(names, self.start, self.stop).__getitem__, names)

    def numbers(self, names: list[str]) -> None:
        """Its columns are arrays already."""
