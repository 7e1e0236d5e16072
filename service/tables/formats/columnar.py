"""Parquet and Arrow."""

from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from models.names import quote
from service.tables.errors import UnsupportedFormatError
from service.tables.formats.source import BATCH_CELLS, Batch, Findings, check_width
from service.tables.formats.text import check_unpacked, open_bytes
from service.tables.options import Format, ReadLimits
from service.tables.types.lists import value_text
from service.tables.types.numerals import EXACT_WHOLE

_FIRST_ROWS = 256
_BATCH_BYTES = 2**24


class ColumnarSource:
    """Numbers stay numbers; every other type goes through the text that a CSV file would hold."""

    def __init__(self, source: bytes | Path, format: Format, limits: ReadLimits) -> None:
        self._limits = limits
        self._frame = _scan(source, format, limits)
        schema = self._frame.collect_schema()
        check_width(len(schema), limits)
        for name, dtype in schema.items():
            if dtype in (pl.Binary, pl.Object):
                raise UnsupportedFormatError(
                    f"Column {quote(name)} holds raw bytes. Leave it out, or save it as text."
                )
        self._rows = int(self._frame.select(pl.len()).collect().item())
        check_unpacked(8 * self._rows * len(schema), limits.unpacked_bytes)
        self._done = 0
        names = ["" if name.startswith("__index_level_") else name for name in schema]
        declared = [
            index for index, dtype in enumerate(schema.values()) if dtype in (pl.Categorical, pl.Enum)
        ]
        self.findings = Findings({"format": format}, names, text_columns=set(declared))

    def fraction_read(self) -> float:
        return self._done / max(self._rows, 1)

    def batches(self, plain: Collection[int]) -> Iterator[Batch]:
        self._done = size = 0
        if not self._rows:
            return
        row_bytes = self._frame.head(_FIRST_ROWS).collect().estimated_size() / min(self._rows, _FIRST_ROWS)
        rows = max(1, min(BATCH_CELLS, int(_BATCH_BYTES / max(row_bytes, 8 * len(self.findings.names)))))
        for frame in self._frame.collect_batches(chunk_size=rows):
            size += int(frame.estimated_size())
            check_unpacked(size, self._limits.unpacked_bytes)
            self._done += frame.height
            yield Batch([to_raw(column) for column in frame.get_columns()], frame.height)


def _scan(source: bytes | Path, format: Format, limits: ReadLimits) -> pl.LazyFrame:
    if format == "parquet":
        return pl.scan_parquet(source, glob=False, hive_partitioning=False, low_memory=True)
    with open_bytes(source) as file:
        if file.read(6) == b"ARROW1":
            return pl.scan_ipc(source, glob=False, hive_partitioning=False)
        check_unpacked(file.seek(0, 2), limits.whole_bytes, "An Arrow stream")
    return pl.read_ipc_stream(source).lazy()


def to_raw(column: pl.Series) -> pl.Series:
    """A column of any type as raw cells: finite Float64 if that holds it exactly, else String."""
    column = column.alias("cell")
    dtype = column.dtype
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
