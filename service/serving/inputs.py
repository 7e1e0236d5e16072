"""From a request's JSON rows, or from a table, to the rows that a model takes."""

from collections.abc import Callable, Mapping
from typing import cast

import numpy as np

from models.arrays import Array
from models.errors import Fault
from models.model import Model
from models.names import quote
from models.prediction import Rows
from models.report import Feature
from models.table import Cells, ColumnType
from service.serving.cells import plain_numbers, to_cells, wrong_length
from service.serving.matching import lacking, match_features
from service.serving.records import Records
from service.tables import view_as
from service.tables.errors import InvalidCellError
from service.tables.table import TypedTable


class Inputs:
    def __init__(self, model: Model, weights: str | None) -> None:
        self._model = model
        self._names = [feature.name for feature in model.features]
        self._weights = weights
        self._all_numbers = weights is None and all(feature.type == "number" for feature in model.features)
        self.types: dict[str, ColumnType] = {weights: "number"} if weights else {}
        self.types |= {feature.name: feature.type for feature in model.features}

    def from_records(self, records: Records) -> Rows:
        values = records.pick(self._names)
        width = len(self._names)
        if self._all_numbers and (numbers := plain_numbers(values)) is not None:
            return Rows(numbers.reshape(len(records.rows), width))
        faults: list[Fault] = []
        cells = {
            feature.name: to_cells(values[index::width], feature, faults)
            for index, feature in enumerate(self._model.features)
        }
        if self._weights and self._weights not in cells:
            weights = Feature(name=self._weights, type="number")
            cells[weights.name] = to_cells(records.optional(weights.name), weights, faults)
        if faults:
            faults.sort(key=lambda fault: fault.row or 0)
            first = faults[0]
            raise InvalidCellError(f"Row {first.row}, column {quote(first.column)}: {first.message}", faults)
        return self._model.gather(cells)

    def check(self, table: TypedTable, absent_keys: Mapping[str, int]) -> dict[str, str]:
        """Refuse what needs no row to be read, and give the table's name for each input that it has.

        In a table a misspelt key of one JSON row would pass for a missing value, hence `absent_keys`.
        """
        sizes = {column.name: column.size for column in table.profile.columns}
        found = match_features(self._names, sizes, optional=self._weights)
        for feature in self._model.features:
            if (row := absent_keys.get(found[feature.name])) is not None:
                raise lacking(
                    [feature.name], {key for key, first in absent_keys.items() if first != row}, row
                )
            if feature.size and (size := sizes[found[feature.name]]):
                _check_length(feature, size)
        return found

    def table_reader(self, table: TypedTable) -> Callable[[int, int], Rows]:
        names = list(self.check(table, {}))
        view = view_as(table, {name: self.types[name] for name in names})
        vectors = [feature for feature in self._model.features if feature.size]

        def read(start: int, stop: int) -> Rows:
            cells = dict(view.read(names, start, stop))
            for feature in vectors:
                cells[feature.name] = _fit_vectors(feature, cells[feature.name])
            return self._model.gather(cells)

        return read


def _fit_vectors(feature: Feature, cells: Cells) -> Array:
    """A column with no vector in it has no length of its own."""
    vectors = cast(Array, cells)
    if vectors.shape[1:] != (feature.size,) and np.isnan(vectors).all():
        return np.full((len(vectors), feature.size or 0), np.nan)
    _check_length(feature, vectors.shape[1])
    return vectors


def _check_length(feature: Feature, length: int) -> None:
    if length != feature.size:
        message = wrong_length(feature, length)
        raise InvalidCellError(f"Column {quote(feature.name)}: {message}", [Fault(message, feature.name)])
