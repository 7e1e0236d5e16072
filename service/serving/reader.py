"""The one way from what a request sent to the rows that a model takes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from models.arrays import Array
from models.errors import Fault
from models.fitted.model import Model
from models.fitted.report import Feature
from models.names import quote
from models.notices import Notice
from models.table import ColumnType
from models.terms.inputs import Rows
from service.serving.cells import plain_numbers, to_cells
from service.serving.columns import SentColumns
from service.serving.feature_table import FeatureTable
from service.serving.matching import lacking, match_names
from service.tables import ReadOptions, TypedTable, convert_cell, markers_of, warn_of_numerals
from service.tables.errors import InvalidCellError


class RowReader:
    """Holds all that a version says about how its inputs are read, for JSON, tensors and tables alike."""

    def __init__(self, model: Model, *, with_weights: bool, options: ReadOptions | None = None) -> None:
        """`options` are those of one request, which outrank the version's readings."""
        self._model = model
        self._options = options = options or ReadOptions()
        self._inputs = {feature.name: feature for feature in model.features}
        self.features = model.features
        self.trained_features = list(model.features)
        """With those that a lasso left unused, for a caller who sends them all in order."""
        for own in model.unused:
            self.trained_features.insert(own.position, Feature(name=own.name, type=own.type, size=own.size))
        if with_weights and (weights := model.weights_column):
            self._inputs.setdefault(weights, Feature(name=weights, type="number"))
        self.names = list(self._inputs)
        """Of the features, and then of the weights, which may be absent."""
        self.types: dict[str, ColumnType] = {name: own.type for name, own in self._inputs.items()}
        self.all_numbers = not with_weights and set(self.types.values()) == {"number"}
        self.readings = model.readings
        self._converters = {
            name: partial(convert_cell, options=options, remembered=self.readings.get(name))
            for name in self.names
        }
        self._markers = {
            name: tuple(numbers)
            for name, kind in self.types.items()
            if kind == "number" and (numbers := markers_of(options, self.readings.get(name)).numbers)
        }
        """The numbers that mean missing, for the inputs that have any."""
        self._marked: dict[tuple[float, ...], list[int]] = defaultdict(list)
        for place, name in enumerate(self.names):
            if name in self._markers:
                self._marked[self._markers[name]].append(place)

    def read(self, columns: SentColumns) -> Rows:
        """Match the names, convert the cells, and refuse what doesn't fit."""
        names = sent = self.names
        if columns.names != names:
            found = self.match(columns.names)
            names, sent = list(found), list(found.values())
        if self.all_numbers and (numbers := columns.numbers(sent)) is not None:
            numbers = np.asfortranarray(numbers)  # The model goes through it feature by feature.
            return Rows(self._without_markers(numbers) if self._marked else numbers)
        faults: list[Fault] = []
        notices: list[Notice] = []
        cells = {}
        for name, column in zip(names, columns.cells(sent), strict=True):
            if not isinstance(column, list):
                cells[name] = column
                continue
            feature = self._inputs[name]
            if feature.type != "number":
                cells[name] = to_cells(column, feature, self._converters[name], faults)
            elif (numbers := plain_numbers(column)) is None:
                cells[name] = to_cells(column, feature, self._converters[name], faults)
                notices += warn_of_numerals(name, column, self._options, self.readings.get(name))
            else:
                cells[name] = _blank(numbers, self._markers[name]) if name in self._markers else numbers
        if faults:
            faults.sort(key=lambda fault: fault.row or 0)
            first = faults[0]
            raise InvalidCellError(f"Row {first.row}, column {quote(first.column)}: {first.message}", faults)
        rows = self._model.gather(cells)
        rows.notices = notices
        return rows

    def _without_markers(self, numbers: Array) -> Array:
        numbers = numbers.copy("F")
        for markers, places in self._marked.items():
            numbers[:, places] = _blank(numbers[:, places], markers)
        return numbers

    def takes_plain_numbers(self, name: str) -> bool:
        """Whether any finite number that is sent for the input means itself."""
        return self.types[name] == "number" and name not in self._markers

    def match(self, sent: list[str], row: int | None = None) -> dict[str, str]:
        """The name under which each input was sent. An absent feature is an error, never a filled-in mean."""
        found = match_names(self.names, sent)
        if list(found) == self.names:
            return found
        if absent := [feature.name for feature in self.features if feature.name not in found]:
            raise lacking(absent, set(sent) - set(found.values()), row)
        return {name: found[name] for name in self.names if name in found}

    def check(self, table: TypedTable, absent_keys: Mapping[str, int]) -> list[str]:
        """Refuse a table that lacks a feature, and name the inputs that it has.

        In a table a misspelt key of one JSON row would pass for a missing value, hence `absent_keys`.
        """
        found = self.match([column.name for column in table.columns])
        for feature in self.features:
            if (row := absent_keys.get(found[feature.name])) is not None:
                raise lacking([feature.name], {key for key, at in absent_keys.items() if at != row}, row)
        return list(found)

    def view(self, table: TypedTable) -> FeatureTable:
        return self.view_some(table, self.check(table, {}))

    def view_some(self, table: TypedTable, names: Iterable[str]) -> FeatureTable:
        types = {name: self.types[name] for name in names}
        return FeatureTable(table, types, self.readings, self.features)


def _blank(numbers: Array, markers: tuple[float, ...]) -> Array:
    # For the usual lone marker, `isin` would take several times as long.
    return np.where(
        numbers == markers[0] if len(markers) == 1 else np.isin(numbers, markers), np.nan, numbers
    )
