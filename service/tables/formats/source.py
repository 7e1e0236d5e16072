"""What every format is turned into before its types are decided: batches of raw cells."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from models.errors import Fault
from models.notices import Notice
from service.tables.errors import TooManyColumnsError
from service.tables.options import ReadLimits
from service.tables.types.lists import value_text
from service.tables.types.numerals import EXACT_WHOLE

BATCH_CELLS = 500_000


@dataclass(frozen=True)
class Batch:
    """Some rows. Each column is String, or Float64 that is finite or null."""

    columns: Sequence[pl.Series]
    rows: int
    lines: NDArray[np.int64] | None = None
    pointed: Collection[int] = ()
    """String columns in which we wrote typed fractions as text, so that a point there is a decimal mark."""

    def locate(self, index: int, first_row: int, column: str, message: str) -> Fault:
        line = None if self.lines is None else int(self.lines[index])
        return Fault(message, column, first_row + index, line)


@dataclass
class Findings:
    """What a source has learnt of its file. Complete once its batches are."""

    options: dict[str, Any]
    names: list[str] = field(default_factory=list)
    has_header: bool = True
    notices: list[Notice] = field(default_factory=list)
    text_columns: Collection[int] = ()
    """Columns that the file itself declares to be categories."""


class Source(Protocol):
    """A file of one format, which can be read more than once."""

    findings: Findings

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        """All rows, in order. `plain`, which changes meanwhile, has columns worth trying as bare numbers."""
        ...

    def fraction_read(self) -> float: ...


def check_width(columns: int, limits: ReadLimits) -> None:
    if columns > limits.columns:
        raise TooManyColumnsError(
            f"The table has at least {columns:,} columns, and the limit is {limits.columns:,}. "
            "Leave some out, or put an embedding in one column as a list of numbers."
        )


def batch_values(columns: Sequence[Sequence[Any]], rows: int, lines: Sequence[int] | None) -> Batch:
    """A batch of Python values, given by column."""
    series, pointed = [], set()
    for index, values in enumerate(columns):
        kinds = set(map(type, values)) - {type(None)}
        if kinds <= {str}:
            series.append(pl.Series(values=values, dtype=pl.String))
        elif kinds <= {int, float} and (numbers := _exact_floats(values)) is not None:
            series.append(numbers)
        else:
            series.append(pl.Series(values=[value_text(value) for value in values], dtype=pl.String))
            if float in kinds and any(type(value) is float and not value.is_integer() for value in values):
                pointed.add(index)
    return Batch(series, rows, None if lines is None else np.array(lines, dtype=np.int64), pointed)


def _exact_floats(values: Sequence[float | None]) -> pl.Series | None:
    try:
        numbers = np.array(values, dtype=np.float64)
    except OverflowError:
        return None
    return None if (np.abs(numbers) >= EXACT_WHOLE).any() else pl.Series(values=numbers, nan_to_null=True)
