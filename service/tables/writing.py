"""Tables as files."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from numpy.typing import NDArray

from service.tables.table import MemoryTable, TypedTable

ContentFormat = Literal["csv", "parquet", "json"]
NewColumns = Mapping[str, NDArray[Any] | Sequence[Any]]
"""Columns of numbers, booleans, text or lists of text, each as an array or a list."""


def stream_table(table: TypedTable, format: ContentFormat, limit: int | None = None) -> Iterator[bytes]:
    """The first `limit` rows as a file, in pieces. JSON is `{"rows": [{...}, ...]}`."""
    raise NotImplementedError


def write_csv_with(table: MemoryTable, columns: NewColumns) -> bytes:
    """CSV of the table's cells as they were typed, and then `columns`."""
    raise NotImplementedError
