"""What every format is turned into before its types are decided: batches of raw cells."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.errors import Fault
from service.deferred import pl
from service.tables.types.lists import value_text
from service.tables.types.numerals import EXACT_WHOLE

BATCH_CELLS = 500_000


class Spelling(NamedTuple):
    """What it takes, beside a column's values, to write its cells as they were sent. None is all null."""

    widths: pl.Series | None = None
    """UInt8: the length of a number's cell, which tells `1.10` from `1.1`. Null if it came as a number.

    In a column of text it is the other way about: only a cell that came as a number has one, which is 0.
    """
    texts: pl.Series | None = None
    """The cells that their value and width don't give."""


@dataclass(frozen=True)
class Batch:
    """Some rows. Each column is String, or Float64 that is finite or null."""

    columns: Sequence[pl.Series]
    rows: int
    lines: NDArray[np.int64] | None = None
    pointed: Mapping[int, pl.Series] = field(default_factory=dict)
    """For String columns, which cells are typed fractions that we wrote as text, with a decimal point."""
    typed: Collection[int] = ()
    """String columns in which we wrote any typed value as text."""
    spellings: Mapping[int, Spelling] = field(default_factory=dict)
    """For Float64 columns that were text in the file."""

    def select(self, indices: Sequence[int]) -> Batch:
        places = list(enumerate(indices))
        return replace(
            self,
            columns=[self.columns[index] for index in indices],
            pointed={place: self.pointed[index] for place, index in places if index in self.pointed},
            typed={place for place, index in places if index in self.typed},
            spellings={place: self.spellings[index] for place, index in places if index in self.spellings},
        )

    def locate(self, index: int, first_row: int, column: str, message: str) -> Fault:
        line = None if self.lines is None else int(self.lines[index])
        return Fault(message, column, first_row + index, line)


def batch_values(columns: Sequence[Sequence[Any]], rows: int, lines: Sequence[int] | None) -> Batch:
    """A batch of Python values, given by column."""
    series, pointed, typed = [], {}, set()
    for index, values in enumerate(columns):
        kinds = set(map(type, values)) - {type(None)}
        if kinds <= {str}:
            series.append(pl.Series(values=values, dtype=pl.String))
        elif kinds <= {int, float} and (numbers := _exact_floats(values)) is not None:
            series.append(numbers)
        else:
            series.append(pl.Series(values=[value_text(value) for value in values], dtype=pl.String))
            typed.add(index)
            if float in kinds and any(fractions := [type(v) is float and not v.is_integer() for v in values]):
                pointed[index] = pl.Series(fractions)
    return Batch(series, rows, None if lines is None else np.array(lines, dtype=np.int64), pointed, typed)


def _exact_floats(values: Sequence[float | None]) -> pl.Series | None:
    try:
        numbers = np.array(values, dtype=np.float64)
    except OverflowError:
        return None
    return None if (np.abs(numbers) >= EXACT_WHOLE).any() else pl.Series(values=numbers, nan_to_null=True)


def to_raw(column: pl.Series) -> pl.Series:
    """A column of any type as raw cells: finite Float64 if that holds it exactly, else String."""
    column = column.alias("cell")
    dtype = column.dtype
    if dtype.is_float() and column.is_finite().all():
        return column.cast(pl.Float64)
    if dtype.is_numeric():
        numbers = column.cast(pl.Float64).fill_nan(None)
        if (numbers.is_finite() if dtype.is_float() else numbers.abs() < EXACT_WHOLE).all():
            return numbers
        return (numbers if dtype.is_float() else column).cast(pl.String)
    if isinstance(dtype, pl.Datetime):
        moments = column.dt.convert_time_zone("UTC") if dtype.time_zone else column
        return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").str.strip_suffix("T00:00:00")
    if dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    if dtype.is_nested():
        return pl.Series("cell", [value_text(value) for value in column.to_list()], pl.String).replace(
            "", None
        )
    return column.cast(pl.String)
