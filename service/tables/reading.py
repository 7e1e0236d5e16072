"""Reading a file into a table, on disk or in memory."""

from collections.abc import Callable, Mapping
from pathlib import Path

from models.table import ColumnType
from service.tables.options import ReadLimits, ReadOptions
from service.tables.profile import Profile
from service.tables.table import MemoryTable, StoredTable
from service.tables.writing import NewColumns

Progress = Callable[[float], None]


def store_table(
    source: Path,
    folder: Path,
    options: ReadOptions,
    limits: ReadLimits,
    expected: Mapping[str, ColumnType] | None = None,
    progress: Progress | None = None,
) -> Profile:
    """Streams a file into `folder` (made if need be; flat, files only), for `StoredTable` to open.

    The caller syncs and renames the folder, or removes it after an error. `progress` gets the fraction
    done, and what it raises passes through.

    `expected` gives a model's column types. Those columns, matched by `match_name`, are read as that type
    or refused, and no data row is left out. They keep the file's names; an absent one is no error here.
    """
    raise NotImplementedError


def read_table(
    source: bytes | Path,
    options: ReadOptions,
    limits: ReadLimits,
    expected: Mapping[str, ColumnType] | None = None,
) -> MemoryTable:
    """As `store_table`, in memory. With `expected`, a table of no rows is no error."""
    raise NotImplementedError


def extend_table(
    table: StoredTable,
    folder: Path,
    compute: Callable[[int, int], NewColumns],
    progress: Progress | None = None,
) -> Profile:
    """Stores `table`'s columns and then those that `compute(start, stop)` gives for each range of rows.

    A new column whose name is taken gets a suffix, with a warning. What `compute` raises passes through.
    """
    raise NotImplementedError
