"""Typed tables, as the models read them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from models.names import NameIndex
from models.table import Cells, Coded, CodedLists, Column, ColumnReading
from service.deferred import pl
from service.tables.store import files
from service.tables.store.files import LINE, field_name
from service.tables.store.naming import require_column
from service.tables.store.profile import ColumnProfile, Profile
from service.tables.types.batch import Batch, Spelling, to_raw
from service.tables.types.columns import Columns
from service.tables.types.dates import DAY
from service.tables.types.numerals import EXACT_WHOLE
from service.tables.types.reading import missing_values_of
from service.tables.types.spelling import spell


class TypedTable(ABC):
    """Implements `models.table.Table` over parts. Nothing in it changes, so threads can share it."""

    def __init__(self, profile: Profile, part_rows: Sequence[int]) -> None:
        self.profile = profile
        self._starts = [0, *accumulate(part_rows)]
        self._columns = [_to_column(column, profile) for column in profile.columns]
        self.names = NameIndex([column.name for column in profile.columns])

    @abstractmethod
    def _read_part(self, part: int, fields: list[str]) -> pl.DataFrame: ...

    @property
    def rows(self) -> int:
        return self.profile.rows

    @property
    def columns(self) -> Sequence[Column]:
        return self._columns

    def read(self, names: Sequence[str], start: int, stop: int) -> Mapping[str, Cells]:
        """The cells of rows `start` to `stop`, under the names given, which `names` resolves."""
        return dict(zip(names, map(to_cells, self.series(names, start, stop)), strict=True))

    def series(self, names: Sequence[str], start: int, stop: int) -> list[pl.Series]:
        fields = [field_name(require_column(self.names, name)) for name in names]
        if not fields:
            return []
        frame = self.frame(list(dict.fromkeys(fields)), start, stop)
        return [frame.get_column(field) for field in fields]

    def values(self, name: str, start: int, stop: int) -> list[object]:
        """A column's cells as JSON values, for `keep`."""
        column = self.series([name], start, stop)[0]
        if column.dtype == pl.Float64:
            return [
                int(x) if x is not None and x.is_integer() and abs(x) < EXACT_WHOLE else x for x in column
            ]
        return (to_raw(column) if column.dtype == pl.Datetime else column).to_list()

    def line_of(self, row: int) -> int | None:
        """The line of the file, from 1, on which a row starts; None for a format without lines."""
        lines: list[int | None] = self.frame([LINE], row, row + 1)[LINE].to_list()
        return lines[0] if lines else None

    def frame(self, fields: list[str], start: int, stop: int) -> pl.DataFrame:
        span = self._parts_of(start, stop)
        parts = [self._read_part(part, fields) for part in span]
        return pl.concat(parts, rechunk=False).slice(start - self._starts[span[0]], max(stop - start, 0))

    def _parts_of(self, start: int, stop: int) -> range:
        last_part = len(self._starts) - 2
        first = min(max(bisect_right(self._starts, start) - 1, 0), last_part)
        last = min(max(bisect_right(self._starts, stop - 1) - 1, first), last_part)
        return range(first, last + 1)

    def ranges(self) -> Iterator[tuple[int, int]]:
        """The ranges of rows that are cheapest to read, in order."""
        return zip(self._starts, self._starts[1:], strict=False)


class MemoryTable(TypedTable):
    """What `read_table` gives. Its warnings are `profile.warnings`."""

    def __init__(self, profile: Profile, parts: list[pl.DataFrame], raw: list[Columns]) -> None:
        super().__init__(profile, [part.height for part in parts])
        self._parts = parts
        self.raw = raw
        """The cells as the file had them, by batch and then by column."""

    def _read_part(self, part: int, fields: list[str]) -> pl.DataFrame:
        return pl.DataFrame([self._parts[part].get_column(field) for field in fields])


class StoredTable(TypedTable):
    """A folder that `store_table` wrote. Pickled as its path."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        manifest = files.read_manifest(folder)
        super().__init__(manifest.profile, manifest.part_rows)
        self.sent = manifest.sent

    @property
    def given_options(self) -> dict[str, Any]:
        """The read options that came with the upload, as JSON. Release 0.1.0 kept no record of them."""
        return self.sent.options.model_dump(mode="json", exclude_defaults=True) if self.sent else {}

    def __reduce__(self) -> tuple[type[StoredTable], tuple[Path]]:
        return StoredTable, (self.folder,)

    def _read_part(self, part: int, fields: list[str]) -> pl.DataFrame:
        return files.read_part(self.folder, part, fields)

    def check_files(self, rows: int) -> None:
        """Raises `StoredTableError` unless the files of the first `rows` rows are there."""
        spelt = set(self.sent.parts if self.sent else ())
        for part in self._parts_of(0, rows) if rows < self.rows else range(len(self._starts) - 1):
            files.check_file(path := files.part_path(self.folder, part))
            if part in spelt:
                files.check_file(path.with_suffix(".sent"))

    def spellings(self, columns: Sequence[int], start: int, stop: int) -> dict[int, Spelling]:
        """Of some columns, by their place."""
        span, held = self._parts_of(start, stop), self.sent.parts if self.sent else []
        parts = [self._read_spellings(part, columns) if part in held else {} for part in span]
        sizes = [self._starts[part + 1] - self._starts[part] for part in span]

        def join(pieces: Sequence[pl.Series | None]) -> pl.Series | None:
            if (some := next((own for own in pieces if own is not None), None)) is None:
                return None
            whole = [
                some.clear(size) if own is None else own for own, size in zip(pieces, sizes, strict=True)
            ]
            return pl.concat(whole).slice(start - self._starts[span[0]], max(stop - start, 0))

        return {
            index: Spelling(*map(join, zip(*(part.get(index, Spelling()) for part in parts), strict=True)))
            for index in columns
        }

    def _read_spellings(self, part: int, columns: Sequence[int]) -> dict[int, Spelling]:
        return files.read_spellings(self.folder, part, columns)

    def as_sent(self, columns: Sequence[int], start: int, stop: int) -> Batch:
        """Some columns, by their place, as the text that was sent. A table from 0.1.0 has only its values."""
        *values, lines = self.frame([*map(field_name, columns), LINE], start, stop).get_columns()
        spellings = list(self.spellings(columns, start, stop).values())
        pointed = {}
        for place, (own, (widths, _)) in enumerate(zip(values, spellings, strict=True)):
            if own.dtype == pl.Float64 and (widths is None or widths.has_nulls()):
                pointed[place] = own.is_not_null() if widths is None else own.is_not_null() & widths.is_null()
            elif own.dtype == pl.String and widths is not None:
                pointed[place] = widths.is_not_null()
        cells = Columns.of(list(map(spell, values, spellings)), len(lines))
        return Batch(cells, len(lines), None if lines.has_nulls() else lines.to_numpy(), pointed)

    def scan(self) -> pl.LazyFrame:
        """Every row, with the fields that `files` describes."""
        paths = [files.part_path(self.folder, part) for part in range(len(self._starts) - 1)]
        return pl.scan_ipc(paths, glob=False, hive_partitioning=False)


def _to_column(column: ColumnProfile, profile: Profile) -> Column:
    """Release 0.1.0 kept only the read options of the whole table, with `.` also where it saw no mark."""
    if column.reading is None:
        read = profile.read
        reading = ColumnReading(
            missing_values=missing_values_of(read),
            decimal="," if column.type == "number" and read.decimal == "," else None,
            day_first=read.day_first if column.type == "date" else None,
        )
        column = column.model_copy(update={"reading": reading})
    return column.to_column()


def to_cells(column: pl.Series) -> Cells:
    dtype = column.dtype
    if dtype == pl.Float64:  # Even a cast that changes nothing costs a query.
        return column.to_numpy()
    if dtype == pl.String:
        return _to_coded(column)
    if dtype == pl.List:
        lengths = column.list.len().fill_null(0).cast(pl.Int32).to_numpy()
        return CodedLists(_to_coded(column.explode().drop_nulls()), lengths, column.is_null().to_numpy())
    if isinstance(dtype, pl.Array):
        if not column.has_nulls() and len(column):
            return column.to_numpy()
        vectors = np.full((len(column), dtype.size), np.nan)
        vectors[column.is_not_null().to_numpy()] = column.drop_nulls().to_numpy().reshape(-1, dtype.size)
        return vectors
    numbers = column.to_physical().cast(pl.Float64).to_numpy()
    return numbers / DAY if dtype == pl.Datetime else numbers


def _to_coded(texts: pl.Series) -> Coded:
    if len(texts) < 1000:
        return Coded.from_texts(texts.to_list())
    levels = texts.drop_nulls().unique(maintain_order=True)
    codes = texts.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
    return Coded(codes.to_numpy(), levels.to_list())
