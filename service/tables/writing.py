"""Tables as files."""

import csv
import io
import re
import tempfile
from collections.abc import Iterator, Sequence
from typing import Literal

import polars as pl
from polars.io.plugins import register_io_source

from service.tables.store.append import NewColumns, to_series
from service.tables.store.files import field_name
from service.tables.store.naming import free_names
from service.tables.store.table import MemoryTable, StoredTable
from service.tables.types.batch import to_raw
from service.tables.types.numerals import EXACT_WHOLE
from service.tables.types.spelling import spell

ContentFormat = Literal["csv", "parquet", "json"]

_FORMULA = r"^[\t\r]|^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"
_SIGNED_NUMBER = r"^ *[+\-][$€£]?[0-9.,' ]*(?:[eE][+\-]?[0-9]+)?[%€]? *$"


def stream_table(table: StoredTable, format: ContentFormat, limit: int | None = None) -> Iterator[bytes]:
    """The first `limit` rows as a file, in pieces. JSON is `{"rows": [{...}, ...]}`."""
    names = {field_name(index): column.name for index, column in enumerate(table.columns)}
    return _WRITERS[format](table, names, table.rows if limit is None else min(limit, table.rows))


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


def _stream_csv(table: StoredTable, names: dict[str, str], rows: int) -> Iterator[bytes]:
    yield _csv_header(list(names.values()))
    echoed = range(table.sent.echoed if table.sent else 0)
    yield from map(_csv_rows, _first_rows(table, list(names), rows, echoed))


def _stream_json(table: StoredTable, names: dict[str, str], rows: int) -> Iterator[bytes]:
    yield b'{"rows":['
    for index, columns in enumerate(_first_rows(table, list(names), rows, _as_text(table))):
        plain = pl.DataFrame({names[column.name]: _for_json(column) for column in columns})
        yield (b"," if index else b"") + plain.write_json().encode()[1:-1]
    yield b"]}"


def _stream_parquet(table: StoredTable, names: dict[str, str], rows: int) -> Iterator[bytes]:
    # Polars pushes its output and a reply pulls it, so a file stands between them.
    with tempfile.TemporaryFile() as file:
        _scan(table, list(names), rows).rename(names).sink_parquet(file)
        file.seek(0)
        while piece := file.read(2**20):
            yield piece


_WRITERS = {"csv": _stream_csv, "json": _stream_json, "parquet": _stream_parquet}


def _as_text(table: StoredTable) -> list[int]:
    return table.sent.as_text if table.sent else []


def _scan(table: StoredTable, fields: list[str], rows: int) -> pl.LazyFrame:
    typed = table.scan().head(rows).select(fields)
    if not (as_text := _as_text(table)):
        return typed
    schema = {**typed.collect_schema(), **dict.fromkeys(map(field_name, as_text), pl.String())}
    return register_io_source(
        lambda *_: map(pl.DataFrame, _first_rows(table, fields, rows, as_text)), schema=schema
    )


def _first_rows(
    table: StoredTable, fields: list[str], rows: int, as_sent: Sequence[int]
) -> Iterator[list[pl.Series]]:
    for start, stop in table.ranges():
        if start < rows:
            columns = table.frame(fields, start, min(stop, rows)).get_columns()
            for index, spelling in table.spellings(as_sent, start, min(stop, rows)).items():
                if any(own is not None for own in spelling) or index in _as_text(table):
                    columns[index] = spell(columns[index], spelling)
            yield columns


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
