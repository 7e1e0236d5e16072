"""Raw cells to typed columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from models.errors import MOST_FAULTS, Fault
from models.names import number_text, quote
from models.table import ColumnType
from service.deferred import pl
from service.tables.errors import InvalidCellError
from service.tables.types.batch import Batch
from service.tables.types.columns import Columns
from service.tables.types.expressions import bare_number, cell_text, is_gap, is_marker, iso_date, stack
from service.tables.types.reading import Reading, parse_markers
from service.tables.types.warnings import place_of

_REMEDIES = {"number": "'decimal' or 'missing_values'", "date": "'day_first' or 'missing_values'"}


@cache
def _dtypes() -> dict[ColumnType, pl.DataType]:
    return {
        "number": pl.Float64(),
        "boolean": pl.Boolean(),
        "text": pl.String(),
        "date": pl.Datetime("us"),
        "list": pl.List(pl.String),
    }


def dtype_of(reading: Reading) -> pl.DataType:
    """How a column is held, in memory and on disk."""
    return _dtypes().get(reading.type) or pl.Array(pl.Float64, reading.size or 1)


@lru_cache(maxsize=64)
def type_of(dtype: pl.DataType) -> ColumnType:
    return next((kind for kind, held in _dtypes().items() if held == dtype), "vector")


def convert(batch: Batch, first_row: int, names: Sequence[str], readings: Sequence[Reading]) -> Columns:
    """The batch's columns as `readings` say. Raises `InvalidCellError` for the cells that don't fit."""
    columns = batch.columns.copy()
    alike, texts_alike = defaultdict(list), defaultdict(list)
    for index, (reading, is_text) in enumerate(zip(readings, columns.are(pl.String).tolist(), strict=True)):
        if is_text or reading.type != "number":
            texts_alike[reading].append(index)
            if not is_text:
                columns.put([index], number_texts(columns[index]))
        if reading.type == "number":
            alike[reading.missing_values, reading.decimal].append(index)
            if reading.decimal == "," and index in batch.pointed:
                with_commas = columns[index].str.replace(".", ",", literal=True)
                columns.put([index], with_commas.zip_with(batch.pointed[index], columns[index]))
    faults: list[tuple[Fault, Reading]] = []
    for reading, group in texts_alike.items():
        for indices, cells in stack(columns, group):
            values, misfits = _convert_cells(cells, reading)
            columns.put(indices, values)
            for position, text in misfits:
                place, row = divmod(position, batch.rows)
                message = f"{quote(text)} is not {reading.wanted}."
                faults.append((batch.locate(row, first_row, names[indices[place]], message), reading))
    if faults:
        raise _refuse(faults)
    for markers, group in alike.items():
        if missing := parse_markers(*markers).numbers:
            columns.put(group, columns.join(group).replace(dict.fromkeys(missing)))
    return columns.copy()  # Lets go of the raw cells.


def number_texts(numbers: pl.Series) -> pl.Series:
    distinct = numbers.drop_nulls().unique()
    texts = pl.Series([number_text(number) for number in distinct], dtype=pl.String)
    return numbers.replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def _convert_cells(cells: pl.DataFrame, reading: Reading) -> tuple[pl.Series, list[tuple[int, str]]]:
    """The values, and the place and text of the first cells that have none."""
    cells = cells.select(pl.when(~is_marker(reading.missing_values)).then(cell_text()))
    if reading.type == "text":
        return cells["text"], []
    dtype = dtype_of(reading)
    if reading.type == "number":
        cells = cells.with_columns(value=bare_number(reading.decimal))
        cells = cells.with_columns(pl.when(pl.col("value").is_finite()).then(pl.col("value")))
    else:
        cells = cells.with_columns(value=iso_date() if reading.type == "date" else pl.lit(None, dtype))
    if cells["value"].null_count() == cells["text"].null_count():
        return cells["value"], []
    rest = (
        cells.with_row_index().filter(pl.col("value").is_null() & cell_text().is_not_null()).filter(~is_gap())
    )
    texts = rest["text"].unique()
    if texts.is_empty():
        return cells["value"], []
    parsed = [reading.parse(text) for text in texts.to_list()]
    if None in parsed:
        bad = texts.filter([value is None for value in parsed])
        misfits = rest.filter(cell_text().is_in(bad.implode())).select("index", "text").head(MOST_FAULTS)
        return cells["value"], misfits.rows()
    found = pl.Series(np.array(parsed, np.float64)) if reading.size else pl.Series(parsed, dtype=dtype)
    joined = cells.join(pl.DataFrame({"text": texts, "found": found}), "text", "left", maintain_order="left")
    return joined["found"] if dtype.is_nested() else joined["value"].fill_null(joined["found"]), []


def _refuse(found: list[tuple[Fault, Reading]]) -> InvalidCellError:
    found.sort(key=lambda pair: pair[0].row or 0)
    first, reading = found[0]
    option = _REMEDIES.get(reading.type, "'missing_values'")
    cells = "the cell" if len(found) == 1 else "the cells listed"
    return InvalidCellError(
        f"In column {quote(first.column)} on {place_of(first)}, {first.message} "
        f"Mend or empty {cells}, or set the read option {option}.",
        [fault for fault, _ in found],
    )
