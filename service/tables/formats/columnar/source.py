"""The rows of a Parquet or Arrow file, and the types that it declares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pyarrow as pa

from models.names import NameIndex, count_of, quote
from models.notices import Notice, warn
from service.deferred import pl
from service.tables.errors import UnsupportedFormatError
from service.tables.formats.columnar.cells import holds_strings, is_sure, to_series
from service.tables.formats.columnar.files import BATCH_BYTES, ColumnarFile
from service.tables.formats.columnar.growth import cell_bytes
from service.tables.formats.limits import check_repeated, check_unpacked
from service.tables.formats.source import Findings
from service.tables.formats.upload import Upload
from service.tables.notices import TableWarning
from service.tables.types.batch import BATCH_CELLS, Batch, to_raw
from service.tables.types.columns import Columns

_CALENDAR_DAYS = (-719_162, 2_932_896)
"""The first day of the year 1 and the last of 9999, counted from 1970."""
_TICKS_A_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}


class ColumnarSource:
    """Numbers stay numbers; every other type goes through the text that a CSV file would hold."""

    def __init__(self, upload: Upload, file: ColumnarFile) -> None:
        self._upload = upload
        self._file = file
        self._fields = list(file.schema)
        self.findings = Findings(strings="declared")
        categories = _pandas_categories(file.schema)
        for index, field in enumerate(self._fields):
            is_index = field.name.startswith("__index_level_")
            self.findings.names.append("" if is_index else field.name)
            if is_index:
                self.findings.row_labels.add(index)
            if field.name in categories and field.type == pa.float32():
                self._fields[index] = field.with_type(pa.dictionary(pa.int32(), field.type))
            if pa.types.is_dictionary(field.type) or field.name in categories:
                self.findings.declared_types[index] = "text"
        self._unreadable = self._find_unreadable()

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        typed = {index for index, field in enumerate(self._fields) if not holds_strings(field.type)}
        decimals = {index for index, field in enumerate(self._fields) if pa.types.is_decimal(field.type)}
        timeless: Counter[int] = Counter()
        for joined in self._joined():
            columns = []
            for index, column in enumerate(joined):
                if column.dtype in (pl.Date, pl.Datetime):
                    present, column = column.count(), _within_calendar(column)
                    timeless[index] += present - column.count()
                columns.append(to_raw(column))
            pointed = {index: columns[index].is_not_null() for index in decimals}
            rows = len(columns[0])
            yield Batch(Columns.of(columns, rows), rows, pointed=pointed, typed=typed)
        self.findings.notices = [
            *(_warn_of_type(self._fields[index]) for index in sorted(self._unreadable)),
            *(_warn_of_dates(self._fields[index].name, count) for index, count in timeless.items() if count),
        ]

    def _joined(self) -> Iterator[list[pl.Series]]:
        """Some writers cut a table into thousands of batches, and each has a fixed cost further on."""
        waiting: list[list[pl.Series]] = []
        rows = grown = 0
        for batch, fraction, nbytes in self._measured() if self._fields else ():
            self._upload.fraction_read = fraction
            waiting.append([self._read(index, array) for index, array in enumerate(batch.columns)])
            rows += batch.num_rows
            grown += nbytes
            if rows >= BATCH_CELLS or grown > 0.75 * BATCH_BYTES:
                yield _join(waiting)
                waiting, rows, grown = [], 0, 0
        if rows:
            yield _join(waiting)

    def _measured(self) -> Iterator[tuple[pa.RecordBatch, float, int]]:
        """The file's batches, cut by what their cells grow to, and with that size."""
        total = 0.0
        for batch, fraction in self._file.batches():
            if not batch.num_rows:
                continue
            sizes = np.broadcast_to(sum(map(cell_bytes, batch.columns)), batch.num_rows)
            ends = np.cumsum(sizes)
            total += ends[-1]
            check_repeated(total, self._upload.limits)
            check_unpacked(int(sizes.max()), self._upload.limits.row_bytes, "One row")  # It can't be cut.
            cuts = np.flatnonzero(np.diff(ends // (2 * BATCH_BYTES))) + 1
            for start, stop in pairwise([0, *cuts.tolist(), batch.num_rows]):
                yield batch.slice(start, stop - start), fraction, int(sizes[start:stop].sum())

    def _read(self, index: int, array: pa.Array) -> pl.Series:
        if index in self._unreadable:
            return pl.Series(dtype=pl.Float64).extend_constant(None, len(array))
        field = self._fields[index]
        # Parquet gives back only categories of strings as dictionaries.
        return to_series(array.dictionary_encode() if pa.types.is_dictionary(field.type) else array, field)

    def _find_unreadable(self) -> set[int]:
        """Tried beforehand, so that a column is either read in every row or in none."""
        doubtful = {index for index, field in enumerate(self._fields) if not is_sure(field)}
        unreadable: set[int] = set()
        for batch, _, _ in self._measured() if doubtful else ():
            unreadable |= {i for i in doubtful if not _can_read(batch.column(i), self._fields[i])}
            if not (doubtful := doubtful - unreadable):
                break
        needed = NameIndex(self._upload.expected or ())
        for field in (self._fields[index] for index in unreadable):
            if needed.find(field.name):
                raise UnsupportedFormatError(_describe_unreadable(field) + ". Save it as text or numbers.")
        return unreadable


def _join(batches: list[list[pl.Series]]) -> list[pl.Series]:
    return [pl.concat(pieces, rechunk=True) for pieces in zip(*batches, strict=True)]


def _pandas_categories(schema: pa.Schema) -> set[str]:
    with suppress(ValueError, KeyError, TypeError):  # The notes of pandas are no part of the table.
        columns = schema.pandas_metadata["columns"]
        return {str(column["name"]) for column in columns if column["pandas_type"] == "categorical"}
    return set()


def _can_read(array: pa.Array, field: pa.Field) -> bool:
    try:
        column = to_series(array, field)
        if column.dtype.is_nested():
            to_raw(column.drop_nulls().head(100))
    except MemoryError:
        raise
    except (Exception, pl.exceptions.PanicException):
        return False
    return True


def _within_calendar(column: pl.Series) -> pl.Series:
    """Without the dates that stand for infinity in databases."""
    ticks = _TICKS_A_DAY[column.dtype.time_unit] if isinstance(column.dtype, pl.Datetime) else 1
    inside = (column.to_physical() // ticks).is_between(*_CALENDAR_DAYS)
    return column if inside.all() else pl.select(pl.when(inside).then(column)).to_series()


def _describe_unreadable(field: pa.Field) -> str:
    what = (
        "bytes that are not UTF-8 text" if holds_strings(field.type) else f"the type {quote(str(field.type))}"
    )
    return f"Column {quote(field.name)} holds {what}, which can't be read"


def _warn_of_type(field: pa.Field) -> Notice:
    message = (
        f"{_describe_unreadable(field)}, so its cells are left out. To use it, save it as text or numbers."
    )
    return warn(TableWarning.UNREADABLE_COLUMN, message, [field.name])


def _warn_of_dates(name: str, count: int) -> Notice:
    message = (
        f"Column {quote(name)} has {count_of(count, 'date')} outside the years 1 to 9999, such as infinity, "
        "read as missing. Give real dates if those rows need one."
    )
    return warn(TableWarning.DATES_OUT_OF_RANGE, message, [name], count)
