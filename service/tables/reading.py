"""Reading a file into a table, on disk or in memory."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from models.table import ColumnType
from service.tables.formats.detection import open_source
from service.tables.options import ReadLimits, ReadOptions
from service.tables.reader import Progress, Reader, blaming_the_file
from service.tables.store import files
from service.tables.store.profile import Profile
from service.tables.store.table import MemoryTable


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
    done. What it raises passes through, as does an `OSError` of the disk.

    `expected` gives a model's column types. Those columns, matched by `match_name`, are read as that type
    or refused, and no data row is left out. They keep the file's names; an absent one is no error here.
    """
    with blaming_the_file():
        opened = open_source(source, options, limits, expected)
    profile, part_rows = Reader(opened, options, limits, expected, progress).read(_Folder(folder), True)
    files.write_manifest(folder, part_rows, profile)
    return profile


def read_table(
    source: bytes | Path,
    options: ReadOptions,
    limits: ReadLimits,
    expected: Mapping[str, ColumnType] | None = None,
) -> MemoryTable:
    """As `store_table`, in memory. With `expected`, a table of no rows is no error."""
    with blaming_the_file():
        opened = open_source(source, options, limits, expected)
    memory = _Memory()
    profile, _ = Reader(opened, options, limits, expected, None).read(memory, expected is None)
    return MemoryTable(profile, memory.parts, memory.raw)


class _Folder:
    keeps_raw = False

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def restart(self) -> None:
        files.clear_parts(self._folder)

    def keep_raw(self, columns: list[pl.Series]) -> None:
        """Only typed cells are stored."""

    def keep_part(self, index: int, part: pl.DataFrame) -> None:
        files.write_part(self._folder, index, part)


class _Memory:
    keeps_raw = True

    def restart(self) -> None:
        self.parts: list[pl.DataFrame] = []
        self.raw: list[list[pl.Series]] = []

    def keep_raw(self, columns: list[pl.Series]) -> None:
        self.raw.append(columns)

    def keep_part(self, index: int, part: pl.DataFrame) -> None:
        self.parts.append(part)
