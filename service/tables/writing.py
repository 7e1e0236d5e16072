"""Tables as files."""

from __future__ import annotations

import csv
import io
import re
import tempfile
from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import IO, Literal

from service.deferred import pl
from service.tables.store.append import NewColumns, to_series
from service.tables.store.files import field_name, naming_disk_faults
from service.tables.store.naming import free_names
from service.tables.store.table import MemoryTable, StoredTable
from service.tables.types.batch import to_raw
from service.tables.types.numerals import EXACT_WHOLE
from service.tables.types.spelling import spell

ContentFormat = Literal["csv", "parquet", "json"]

PIECE_BYTES = 2**18

_FORMULA = r"^[\t\r]|^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"
_SIGNED_NUMBER = r"^ *[+\-][$€£]?[0-9.,' ]*(?:[eE][+\-]?[0-9]+)?[%€]? *$"


def stream_table(table: StoredTable, format: ContentFormat, limit: int | None = None) -> Generator[bytes]:
    """The first `limit` rows as a file, in pieces. JSON is `{"rows": [{...}, ...]}`.

    A missing file raises here, before the first piece. Between pieces, none of the table is in memory.
    """
    names = {field_name(index): column.name for index, column in enumerate(table.columns)}
    rows = table.rows if limit is None else min(limit, table.rows)
    table.check_files(rows)
    return _WRITERS[format](table, names, rows)


def write_csv_with(table: MemoryTable, columns: NewColumns) -> bytes:
    """CSV of the table's cells as they were typed, and then `columns`, renamed if their names are taken."""
    names = [column.name for column in table.columns]
    file = io.BytesIO()
    file.write(_csv_header(names + free_names(list(columns), names)))
    added = [to_series(values) for values in columns.values()]
    start = 0
    for raw in table.raw:
        _write_csv_rows([*raw, *(column.slice(start, raw.rows) for column in added)], file)
        start += raw.rows
    return file.getvalue()


def _stream_csv(table: StoredTable, names: dict[str, str], rows: int) -> Generator[bytes]:
    def write(span: tuple[int, int], file: IO[bytes]) -> None:
        echoed = range(table.sent.echoed if table.sent else 0)
        _write_csv_rows(_read_span(table, list(names), span, echoed), file)

    yield _csv_header(list(names.values()))
    for span in _spans(table, rows):
        yield from _spool(partial(write, span))


def _stream_json(table: StoredTable, names: dict[str, str], rows: int) -> Generator[bytes]:
    def write(span: tuple[int, int], file: IO[bytes]) -> None:
        columns = _read_span(table, list(names), span, _as_text(table))
        pl.DataFrame({names[column.name]: _for_json(column) for column in columns}).write_json(file)  # type: ignore[call-overload]

    yield b'{"rows":['
    for index, span in enumerate(_spans(table, rows)):
        if index:
            yield b","
        yield from _spool(partial(write, span), trim=len("["))
    yield b"]}"


def _stream_parquet(table: StoredTable, names: dict[str, str], rows: int) -> Generator[bytes]:
    yield from _spool(lambda file: _scan(table, list(names), rows).rename(names).sink_parquet(file))


def _spool(write: Callable[[IO[bytes]], object], trim: int = 0) -> Generator[bytes]:
    """What `write` writes, less `trim` bytes at each end. It waits for a slow reader on disk."""
    with tempfile.TemporaryFile() as file:
        with naming_disk_faults():
            write(file)
        end = file.seek(0, io.SEEK_END) - trim
        file.seek(trim)
        while piece := file.read(min(PIECE_BYTES, end - file.tell())):
            yield piece


_WRITERS = {"csv": _stream_csv, "json": _stream_json, "parquet": _stream_parquet}


def _as_text(table: StoredTable) -> list[int]:
    return table.sent.as_text if table.sent else []


def _scan(table: StoredTable, fields: list[str], rows: int) -> pl.LazyFrame:
    typed = table.scan().head(rows).select(fields)
    if not (as_text := _as_text(table)):
        return typed
    schema = {**typed.collect_schema(), **dict.fromkeys(map(field_name, as_text), pl.String())}
    return pl.io.plugins.register_io_source(
        lambda *_: (pl.DataFrame(_read_span(table, fields, span, as_text)) for span in _spans(table, rows)),
        schema=schema,
    )


def _spans(table: StoredTable, rows: int) -> list[tuple[int, int]]:
    return [(start, min(stop, rows)) for start, stop in table.ranges() if start < rows]


def _read_span(
    table: StoredTable, fields: list[str], span: tuple[int, int], as_sent: Sequence[int]
) -> list[pl.Series]:
    columns = table.frame(fields, *span).get_columns()
    for index, spelling in table.spellings(as_sent, *span).items():
        if any(own is not None for own in spelling) or index in _as_text(table):
            columns[index] = spell(columns[index], spelling)
    return columns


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


def _write_csv_rows(columns: Sequence[pl.Series], file: IO[bytes]) -> None:
    frame = pl.DataFrame({field_name(index): _for_csv(column) for index, column in enumerate(columns)})
    text = pl.col(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)
    # A leading apostrophe is how spreadsheets mark text.
    frame = frame.with_columns(
        pl.when(runs).then(text.str.replace("^", "'")).when(text != "").then(text).name.keep()
    )
    # An empty line would be no row to most readers.
    frame.write_csv(file, include_header=False, null_value='""' if frame.width == 1 else "")


def _for_csv(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Float64:
        column = _whole_as_integers(column)
        return column if column.dtype == pl.Int64 else column.cast(pl.String).str.strip_suffix(".0")
    return column if column.dtype in (pl.String, pl.Boolean) else to_raw(column)
