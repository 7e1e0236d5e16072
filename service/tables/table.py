"""Typed tables, as the models read them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from models.table import Cells, Column, ColumnType, Table
from service.tables.profile import Profile


class TypedTable:
    """Implements `models.table.Table`."""

    profile: Profile

    @property
    def rows(self) -> int:
        return self.profile.rows

    @property
    def columns(self) -> Sequence[Column]:
        return [column.to_column() for column in self.profile.columns]

    def read(self, names: Sequence[str], start: int, stop: int) -> Mapping[str, Cells]:
        """The cells of rows `start` to `stop`, under the names given, which `match_name` resolves."""
        raise NotImplementedError

    def values(self, name: str, start: int, stop: int) -> list[object]:
        """A column's cells as JSON values, for `keep`."""
        raise NotImplementedError

    def line_of(self, row: int) -> int | None:
        """The line of the file, from 1, on which a row starts; None for a format without lines."""
        raise NotImplementedError


class MemoryTable(TypedTable):
    """What `read_table` gives. Its warnings are `profile.warnings`."""


class StoredTable(TypedTable):
    """A folder that `store_table` wrote. Thread-safe, and pickled as its path."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder


def view_as(table: TypedTable, expected: Mapping[str, ColumnType]) -> Table:
    """The columns of `table` that match `expected`, under those names and as those types.

    An absent column is left out. Reading a cell that doesn't fit raises `InvalidCellError`.
    """
    raise NotImplementedError
