"""One feature's JSON values as cells.

`convert_cell` defines what each value means, as it does for files. Plain numbers skip it for speed, and a
property test shows that the two agree.
"""

import struct
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np

from models.arrays import Array
from models.errors import MOST_FAULTS, Fault
from models.fitted.report import Feature
from models.table import Cells, Coded, CodedLists, ColumnType
from service.tables.errors import InvalidCellError

Convert = Callable[[Any, ColumnType], Any]
"""`convert_cell`, with the options and the reading of one column."""

_NUMBERS_OR_NULL = list[float | None]


def plain_numbers(values: Sequence[Any]) -> Array | None:
    """The values as an array, or None if any needs a closer look. NumPy alone would take `true` for 1."""
    try:
        floats = msgspec.convert(values, _NUMBERS_OR_NULL)
        numbers = np.frombuffer(struct.Struct(f"{len(floats)}d").pack(*floats))
    except msgspec.ValidationError:
        return None
    except struct.error:  # NumPy takes twice as long, but makes a null NaN.
        numbers = np.fromiter(floats, np.float64, len(floats))
    return None if np.isinf(numbers).any() else numbers


def to_cells(values: Sequence[Any], feature: Feature, convert: Convert, faults: list[Fault]) -> Cells:
    """A value that doesn't fit is added to `faults`."""
    if feature.type == "text":
        return Coded.from_texts(_convert(values, feature, convert, faults))
    if feature.type == "list":
        return CodedLists.from_lists(_convert(values, feature, convert, faults))
    if feature.type == "vector":
        return _to_vectors(values, feature, convert, faults)
    return np.array(_convert(values, feature, convert, faults), dtype=np.float64)


def wrong_length(feature: Feature, length: int) -> str:
    return f"The vector's length is {length:,}. Send {feature.size:,} numbers, as in training."


def _to_vectors(values: Sequence[Any], feature: Feature, convert: Convert, faults: list[Fault]) -> Array:
    shape = (len(values), feature.size or 0)
    if all(type(value) is list and len(value) == feature.size for value in values):
        numbers = plain_numbers(list(chain.from_iterable(values)))
        if numbers is not None and not np.isnan(numbers).any():
            return numbers.reshape(shape)
    vectors = np.full(shape, np.nan)
    for row, vector in enumerate(_convert(values, feature, convert, faults)):
        if vector is not None and len(vector) != feature.size:
            faults.append(Fault(wrong_length(feature, len(vector)), feature.name, row))
        elif vector is not None:
            vectors[row] = vector
    return vectors


def _convert(values: Sequence[Any], feature: Feature, convert: Convert, faults: list[Fault]) -> list[Any]:
    cells: list[Any] = [None] * len(values)
    known: dict[str, Any] = {}
    for row, value in enumerate(values):
        if len(faults) >= MOST_FAULTS:
            break
        try:
            if type(value) is not str:
                cells[row] = convert(value, feature.type)
            elif value in known:
                cells[row] = known[value]
            else:
                cells[row] = known[value] = convert(value, feature.type)
        except InvalidCellError as error:
            faults.append(Fault(error.detail, feature.name, row))
    return cells
