"""What the models need of a table, and the cells that they take from it.

| column type | cells of n rows |
| --- | --- |
| number | float64 `[n]`, finite, with NaN for missing |
| boolean | the same, 0 or 1 |
| date | the same, in days since 1970-01-01 |
| vector | float64 `[n, size]`; a missing cell is a row of NaN |
| text | `Coded` |
| list | `CodedLists` |
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from pydantic import Field

from models.arrays import Array, Integers, Mask
from models.errors import Fault, ValueRefusedError
from models.shapes import Shape

ColumnType = Literal["number", "boolean", "text", "date", "vector", "list"]

EXACT_DISTINCT = 10_000


@dataclass(frozen=True)
class Coded:
    """Text cells: `levels[codes[i]]`, or missing where the code is -1."""

    codes: Integers
    levels: Sequence[str]

    @classmethod
    def from_texts(cls, texts: Sequence[str | None]) -> "Coded":
        seen: dict[str, int] = {}
        codes = [-1 if text is None else seen.setdefault(text, len(seen)) for text in texts]
        return cls(np.array(codes, dtype=np.int32), list(seen))


@dataclass(frozen=True)
class CodedLists:
    """Lists of text: row i holds the next `lengths[i]` of `items`. An empty list is not a missing cell."""

    items: Coded
    lengths: Integers
    missing: Mask

    @classmethod
    def from_lists(cls, lists: Sequence[Sequence[str] | None]) -> "CodedLists":
        items = Coded.from_texts([item for own in lists for item in own or ()])
        lengths = np.array([len(own or ()) for own in lists], dtype=np.intp)
        return cls(items, lengths, np.array([own is None for own in lists], dtype=bool))


Cells = Array | Coded | CodedLists


class ColumnReading(Shape):
    """How a column's cells were read. A version reads new cells so, where they leave it open."""

    missing_values: tuple[str, ...] = Field(description="The cells that mean missing, beside empty ones.")
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark of numbers. Null if nothing showed it."
    )
    day_first: bool | None = Field(
        default=None, description="Whether `01/02/2024` is the first of February. Null if nothing showed it."
    )
    unit: str | None = Field(
        default=None,
        description="The unit that numbers may have, such as `mm`, or `h:mm:ss` for times.",
        exclude_if=lambda _: False,  # Does for writing what `Shape.model_post_init` does for reading.
    )


@dataclass(frozen=True)
class Column:
    """A column's profile: enough to plan a fit, or refuse it, without reading a row."""

    name: str
    type: ColumnType
    missing: int
    distinct: int
    """Distinct present values (items, for lists). Exact up to `EXACT_DISTINCT`; above, an estimate will do."""
    sample: str | None = None
    """One present value as text, for messages."""
    size: int | None = None
    """A vector's length."""
    key_like: bool = False
    """Its values are whole numbers, and no two are the same."""
    unnamed: bool = False
    """The table has a header, and this column's cell in it was empty."""
    strays: tuple[Fault, ...] = ()
    """In a text column that is mostly numbers, the first cells that are not. Otherwise empty."""
    values: tuple[str, ...] = ()
    """A text column's commonest values. Where they are all of its values, `Yes` and `yes` count as one."""
    row_labels: bool = False
    """The file marks it as an index without a name, as pandas does."""
    quoted: bool = False
    """Numbers that the file holds as strings, as it would codes."""
    reading: ColumnReading | None = None


class Table(Protocol):
    """Typed columns that several threads may read at once, a range of rows at a time."""

    @property
    def rows(self) -> int: ...

    @property
    def columns(self) -> Sequence[Column]: ...

    def read(self, names: Sequence[str], start: int, stop: int) -> Mapping[str, Cells]:
        """The cells of rows `start` to `stop`, which the caller never changes.

        Each call may bring `levels` of its own, in any order, and with some that no row uses.
        """
        ...


def find_missing(cells: Cells) -> Mask:
    if isinstance(cells, Coded):
        return cells.codes < 0
    if isinstance(cells, CodedLists):
        return cells.missing
    return np.isnan(cells) if cells.ndim == 1 else np.asarray(np.isnan(cells).any(axis=1))


def as_array(cells: Cells) -> Array:
    """The cells of a column that is known to hold numbers, booleans, dates or vectors."""
    assert isinstance(cells, np.ndarray)
    return cells


def as_flat(cells: Cells) -> Array | Coded:
    """The cells of a column that is known not to hold lists."""
    assert not isinstance(cells, CodedLists)
    return cells


def read_numbers(table: Table, name: str, ranges: Iterable[range]) -> Array:
    """The whole of a column of numbers or dates."""
    return np.concatenate([as_array(table.read([name], span.start, span.stop)[name]) for span in ranges])


def refuse_rows(
    error: type[ValueRefusedError], column: str, where: Mask, start: int, problem: str, remedy: str
) -> None:
    """If `where` marks any in a range of rows from `start`."""
    if where.any():
        raise error.at(column, start + where.nonzero()[0], problem, remedy)
