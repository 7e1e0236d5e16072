"""Tables as files."""

import csv
import io
import re
import tempfile
from collections.abc import Iterator, Sequence
from typing import Literal

import polars as pl

from service.tables.formats.columnar import to_raw
from service.tables.store.append import NewColumns, free_names, to_series
from service.tables.store.files import field_name
from service.tables.store.table import MemoryTable, TypedTable
from service.tables.types.numerals import EXACT_WHOLE

__all__ = ["ContentFormat", "NewColumns", "stream_table", "write_csv_with"]

ContentFormat = Literal["csv", "parquet", "json"]

_FORMULA = r"^[\t\r]|^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"
_SIGNED_NUMBER = r"^ *[+\-][$€£]?[0-9.,' ]*(?:[eE][+\-]?[0-9]+)?[%€]? *$"


def stream_table(table: TypedTable, format: ContentFormat, limit: int | None = None) -> Iterator[bytes]:
    """The first `limit` rows as a file, in pieces. JSON is `{"rows": [{...}, ...]}`."""
    rows = table.rows if limit is None else min(limit, table.rows)
    names = {field_name(index): column.name for index, column in enumerate(table.columns)}
    if format == "parquet":
        yield from _stream_parquet(table.scan().head(rows).select(list(names)).rename(names))
        return
    yield _csv_header(list(names.values())) if format == "csv" else b'{"rows":['
    for start, stop in table.ranges():
        if start >= rows:
            break
        frame = table.frame(list(names), start, min(stop, rows))
        if format == "csv":
            yield _csv_rows(frame.get_columns())
        else:
            plain = pl.DataFrame({names[column.name]: _for_json(column) for column in frame.get_columns()})
            yield (b"," if start else b"") + plain.write_json().encode()[1:-1]
    if format == "json":
        yield b"]}"


def write_csv_with(table: MemoryTable, columns: NewColumns) -> bytes:
    """CSV of the table's cells as they were typed, and then `columns`, renamed if their names are taken."""
    names = [column.name for column in table.columns]
    pieces = [_csv_header(names + free_names(list(columns), names))]
    added = [to_series(values) for values in columns.values()]
    start = 0
    for raw in table.raw:
        pieces.append(_csv_rows([*raw, *(column.slice(start, len(raw[0])) for column in added)]))
        start += len(raw[0])
    return b"".join(pieces)


def _stream_parquet(frame: pl.LazyFrame) -> Iterator[bytes]:
    # Polars pushes its output and a reply pulls it, so a file stands between them.
    with tempfile.TemporaryFile() as file:
        frame.sink_parquet(file)
        file.seek(0)
        while piece := file.read(2**20):
            yield piece


def _for_json(column: pl.Series) -> pl.Series:
    return to_raw(column) if column.dtype == pl.Datetime else _whole_as_integers(column)


def _whole_as_integers(column: pl.Series) -> pl.Series:
    """So that an id of 7 is not written as 7.0."""
    if column.dtype != pl.Float64:
        return column
    values = column.drop_nulls().to_numpy()
    return (
        column.cast(pl.Int64) if ((values == values.round()) & (abs(values) < EXACT_WHOLE)).all() else column
    )


def _csv_header(names: Sequence[str]) -> bytes:
    text = io.StringIO()
    cells = [
        "'" + name if re.match(_FORMULA, name) and not re.match(_SIGNED_NUMBER, name) else name
        for name in names
    ]
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue().encode()


def _csv_rows(columns: Sequence[pl.Series]) -> bytes:
    frame = pl.DataFrame({field_name(index): _for_csv(column) for index, column in enumerate(columns)})
    text = pl.col(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    # A leading apostrophe is how spreadsheets mark text.
    frame = frame.with_columns(
        pl.when(runs).then(text.str.replace("^", "'")).when(text != "").then(text).name.keep()
    )
    # An empty line would be no row to most readers.
    return frame.write_csv(include_header=False, null_value='""' if frame.width == 1 else "").encode()


def _for_csv(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Float64:
        column = _whole_as_integers(column)
        return column if column.dtype == pl.Int64 else column.cast(pl.String).str.strip_suffix(".0")
    return column if column.dtype in (pl.String, pl.Boolean) else to_raw(column)
