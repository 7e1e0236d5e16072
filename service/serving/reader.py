"""From a request's JSON rows, or from a table, to the rows that a model takes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from models.errors import Fault
from models.model import Model
from models.names import quote
from models.prediction import Rows
from models.report import Feature
from models.table import ColumnType
from service.serving.cells import plain_numbers, to_cells
from service.serving.feature_table import ModelView
from service.serving.matching import lacking, match_features
from service.serving.records import Records
from service.tables import TypedTable
from service.tables.errors import InvalidCellError


class Inputs:
    def __init__(self, model: Model, weights: str | None) -> None:
        self._model = model
        self._names = [feature.name for feature in model.features]
        self._weights = weights
        self.all_numbers = weights is None and all(feature.type == "number" for feature in model.features)
        self.types: dict[str, ColumnType] = {weights: "number"} if weights else {}
        self.types |= {feature.name: feature.type for feature in model.features}

    def from_records(self, records: Records) -> Rows:
        return self.from_values(
            records.pick(self._names), records.optional(self._weights) if self._weights else ()
        )

    def from_values(self, values: list[Any], weight_values: Sequence[Any] = ()) -> Rows:
        """`values` are those of the features, row after row."""
        width = len(self._names)
        if self.all_numbers and (numbers := plain_numbers(values)) is not None:
            return Rows(numbers.reshape(-1, width))
        faults: list[Fault] = []
        cells = {
            feature.name: to_cells(values[index::width], feature, faults)
            for index, feature in enumerate(self._model.features)
        }
        if self._weights and self._weights not in cells:
            weights = Feature(name=self._weights, type="number")
            cells[weights.name] = to_cells(weight_values, weights, faults)
        if faults:
            faults.sort(key=lambda fault: fault.row or 0)
            first = faults[0]
            raise InvalidCellError(f"Row {first.row}, column {quote(first.column)}: {first.message}", faults)
        return self._model.gather(cells)

    def check(self, table: TypedTable, absent_keys: Mapping[str, int]) -> list[str]:
        """Refuse a table that lacks a feature, and name the inputs that it has.

        In a table a misspelt key of one JSON row would pass for a missing value, hence `absent_keys`.
        """
        columns = [column.name for column in table.columns]
        found = match_features(self._names, columns, optional=self._weights)
        for name in self._names:
            if (row := absent_keys.get(found[name])) is not None:
                raise lacking([name], {key for key, first in absent_keys.items() if first != row}, row)
        return list(found)

    def table_reader(self, table: TypedTable) -> Callable[[int, int], Rows]:
        names = self.check(table, {})
        view = ModelView(table, {name: self.types[name] for name in names}, self._model.features)
        return lambda start, stop: self._model.gather(view.read(names, start, stop))
