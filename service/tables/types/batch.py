"""What every format is turned into before its types are decided: batches of raw cells."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.errors import Fault
from service.deferred import pl
from service.tables.types.columns import Chosen, Columns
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


class Spellings(NamedTuple):
    """The `Spelling` of each of some columns."""

    widths: Columns
    texts: Columns

    @classmethod
    def of(cls, known: Mapping[int, Spelling], width: int, rows: int) -> Spellings:
        spellings = cls(Columns(width, rows), Columns(width, rows))
        for index, spelling in known.items():
            for columns, cells in zip(spellings, spelling, strict=True):
                if cells is not None:
                    columns.put([index], cells)
        return spellings


@dataclass(frozen=True)
class Batch:
    """Some rows. Each column is String, or Float64 that is finite or null."""

    columns: Columns
    rows: int
    lines: NDArray[np.int64] | None = None
    pointed: Mapping[int, pl.Series] = field(default_factory=dict)
    """For String columns, which cells are typed fractions that we wrote as text, with a decimal point."""
    typed: Collection[int] = ()
    """String columns in which we wrote any typed value as text."""
    spellings: Spellings | None = None
    """For Float64 columns that were text in the file."""

    def select(self, indices: Chosen) -> Batch:
        places = list(enumerate(map(int, indices))) if self.pointed or self.typed else []
        return replace(
            self,
            columns=self.columns.select(indices),
            pointed={place: self.pointed[index] for place, index in places if index in self.pointed},
            typed={place for place, index in places if index in self.typed},
            spellings=self.spellings and Spellings(*(own.select(indices) for own in self.spellings)),
        )

    def locate(self, index: int, first_row: int, column: str, message: str) -> Fault:
        line = None if self.lines is None else int(self.lines[index])
        return Fault(message, column, first_row + index, line)


def batch_values(columns: Sequence[Sequence[Any]], rows: int, lines: Sequence[int] | None) -> Batch:
    """A batch of Python values, given by column."""
    raw, pointed, typed = Columns(len(columns), rows), {}, set()
    texts: Sequence[int] = range(len(columns))
    if not _kinds_of(cells := list(chain.from_iterable(columns))) <= {str}:
        texts = []
        for index, values in enumerate(columns):
            if (kinds := _kinds_of(values)) <= {str}:
                texts.append(index)
            elif kinds <= {int, float} and (numbers := _exact_floats(values)) is not None:
                raw.put([index], numbers)
            else:
                raw.put([index], pl.Series(values=[value_text(value) for value in values], dtype=pl.String))
                typed.add(index)
                fractions = [type(value) is float and not value.is_integer() for value in values]
                if any(fractions):
                    pointed[index] = pl.Series(fractions)
        cells = list(chain.from_iterable(columns[index] for index in texts))
    raw.put(np.array(texts, dtype=np.intp), pl.Series(values=cells, dtype=pl.String))
    return Batch(raw, rows, None if lines is None else np.array(lines, dtype=np.int64), pointed, typed)


def _kinds_of(values: Sequence[Any]) -> set[type]:
    return set(map(type, values)) - {type(None)}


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
