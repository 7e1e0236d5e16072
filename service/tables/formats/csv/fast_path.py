"""The quick way through the middle of a large CSV file: blocks so regular that Polars reads them rightly.

Polars pads short rows, cuts an empty extra cell, makes rows of blank lines, and takes `007`, `inf` and
19 digits for floats. So it gets a block only after the checks here, and the `csv` module splits any other.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.deferred import pl
from service.tables.formats.csv.spelling import Scan, scan_cells, spell_floats
from service.tables.types.batch import Batch
from service.tables.types.columns import Columns, Places
from service.tables.types.numerals import EXACT_WHOLE

_QUOTE, _LF, _CR, _ZERO = b'"\n\r0'
_CACHED_BYTES = 2**17
_Bytes = NDArray[np.uint8]
_Positions = NDArray[np.intp]


class ParsedBlock(NamedTuple):
    batch: Batch
    size: int
    """The bytes used: all but a last record whose quote is still open."""
    line_count: int


class _Parsed(NamedTuple):
    columns: Columns
    floats: Places
    values: NDArray[np.float64]
    """Of the `floats`, `[columns, rows]`, with NaN for null."""


def parse_block(
    block: bytes, first_line: int, delimiter: str, width: int, plain: Collection[int], na: bool
) -> ParsedBlock | None:
    """The block's rows of `width` cells, with the `plain` columns as floats where that loses nothing.

    With `na`, the cell `NA` is null in those columns.
    """
    data = np.frombuffer(block, dtype=np.uint8)
    if b"\r" in block and (data[np.flatnonzero(data == _CR) + 1] != _LF).any():
        return None
    quotes = _find(data, _QUOTE) if b'"' in block else np.empty(0, dtype=np.intp)
    size, last_lines = len(block), None
    if len(quotes):
        line_ends = _find(data, _LF)
        last_lines = np.flatnonzero(np.searchsorted(quotes, line_ends) % 2 == 0)
        if not len(last_lines) or not _quotes_are_regular(data, quotes, ord(delimiter)):
            return None
        size = int(line_ends[last_lines[-1]]) + 1
    with ThreadPoolExecutor(1) as thread:  # While Polars parses.
        scan = thread.submit(scan_cells, data[:size], ord(delimiter)).result if plain else None
        parsed = _read_columns(block[:size], delimiter, width, plain, na, scan)
    if parsed is None:
        return None
    columns, floats, values = parsed
    rows = columns.rows
    last_lines = np.arange(rows) if last_lines is None else last_lines
    # A short row or a blank line leaves the last column null. Without those, a long row shows in the total.
    unsure = columns[-1].has_nulls() or _count(data[:size], ord(delimiter)) != rows * (width - 1)
    if unsure and not _widths_agree(data[:size], quotes, ord(delimiter), width, rows):
        return None
    if rows != len(last_lines) or _has_blank_row(columns):
        return None
    lines = first_line + np.concatenate([[0], last_lines[:-1] + 1])
    spellings = (
        spell_floats(block[:size], scan(), quotes, width, floats, values) if scan and len(floats) else None
    )
    return ParsedBlock(Batch(columns, rows, lines, spellings=spellings), size, int(last_lines[-1]) + 1)


def _count(data: _Bytes, byte: int) -> int:
    starts = range(0, len(data), _CACHED_BYTES)
    return sum(int(np.count_nonzero(data[start : start + _CACHED_BYTES] == byte)) for start in starts)


def _find(data: _Bytes, byte: int) -> _Positions:
    starts = range(0, len(data), _CACHED_BYTES)
    return np.concatenate(
        [start + np.flatnonzero(data[start : start + _CACHED_BYTES] == byte) for start in starts]
    )


def _quotes_are_regular(data: _Bytes, quotes: _Positions, delimiter: int) -> bool:
    # Before the first byte, the index wraps round to the block's last line end.
    before, after = data[quotes[::2] - 1], data[quotes[1::2] + 1]
    edges = [delimiter, _LF, _CR, _QUOTE]
    return bool(np.isin(before, edges).all() and np.isin(after, edges).all())


def _widths_agree(data: _Bytes, quotes: _Positions, delimiter: int, width: int, rows: int) -> bool:
    marks, ends = _find(data, delimiter), _find(data, _LF)
    ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
    # Counted by the pair of quotes and by the row, which are far fewer than the delimiters.
    closed = np.searchsorted(marks, quotes[: len(quotes) // 2 * 2])
    quoted = np.concatenate([[0], np.cumsum(closed[1::2] - closed[::2])])
    before_end = np.searchsorted(marks, ends) - quoted[np.searchsorted(quotes, ends) // 2]
    return len(ends) == rows and bool((np.diff(before_end, prepend=0) == width - 1).all())


def _has_blank_row(columns: Columns) -> bool:
    if (columns.are(pl.Float64) & (columns.count_present() == columns.rows)).any():
        return False

    def is_blank(cells: pl.Expr) -> pl.Expr:
        return cells.cast(pl.String).str.strip_chars().fill_null("") == ""

    frame = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])
    for name in frame.columns[:3]:  # Most rows are ruled out by their first cells.
        frame = frame.filter(is_blank(pl.col(name)))
        if frame.is_empty():
            return False
    return bool(frame.select(pl.all_horizontal(is_blank(pl.all())).any()).item())


def _read_columns(
    block: bytes,
    delimiter: str,
    width: int,
    plain: Collection[int],
    na: bool,
    scan: Callable[[], Scan] | None,
) -> _Parsed | None:
    floats = np.array(sorted(plain), dtype=np.intp)
    series = _parse(block, delimiter, width, floats, na)
    if series is None and len(floats):
        series = _parse(block, delimiter, width, floats := floats[:0], na)
    if series is None:
        return None
    rows, numbers = len(series[0]), [series[index] for index in floats.tolist()]
    values = pl.DataFrame(numbers).to_numpy().T if numbers else np.empty((0, rows))
    low, high = np.fmin.reduce(values, axis=1, initial=np.nan), np.fmax.reduce(values, axis=1, initial=np.nan)
    nulls = np.array([own.null_count() for own in numbers], dtype=np.intp)
    is_nan = np.isnan(values)
    has_nan = np.count_nonzero(is_nan, axis=1) > nulls if np.count_nonzero(is_nan) > nulls.sum() else False
    doubtful = has_nan | (low <= -EXACT_WHOLE) | (high >= EXACT_WHOLE)
    whole = ~doubtful & (low == np.floor(low)) & (high == np.floor(high))
    if whole.any() and scan and len(scan().marks) and _has_leading_zero(block, ord(delimiter)):
        doubtful |= whole
    if doubtful.any():
        floats, values = floats[~doubtful], values[~doubtful]
        if (series := _parse(block, delimiter, width, floats, na)) is None:
            return None
    columns = Columns.of(series, rows)
    columns.put(floats, pl.Series(values.ravel(), nan_to_null=bool(nulls.any())))
    return _Parsed(columns.copy(), floats, values)


def _has_leading_zero(block: bytes, delimiter: int) -> bool:
    """Whether any cell, of any column, starts with a zero and another digit."""
    data = np.frombuffer(block, dtype=np.uint8)
    for start in range(0, len(data), _CACHED_BYTES):
        some = data[start : start + _CACHED_BYTES + 2]
        # Line ends, tabs, spaces and the quote are the lowest bytes.
        starts = ((some[:-2] == delimiter) | (some[:-2] <= _QUOTE)) & (some[1:-1] == _ZERO)
        if (starts & (some[2:] - _ZERO < 10)).any():
            return True
    return block[:1] == b"0" and block[1:2].isdigit()


def _parse(block: bytes, delimiter: str, width: int, floats: Places, na: bool) -> list[pl.Series] | None:
    schema: dict[str, pl.DataType] = dict.fromkeys(map(str, range(width)), pl.String())
    numbers = list(map(str, floats.tolist()))
    # Polars would take some first bytes for a byte-order mark, or for the start of a compressed file.
    padded = not block[:1].isascii() or block.startswith((b"x", b"(", b"\x1f"))
    try:
        return pl.read_csv(
            b"\n" + block if padded else block,
            has_header=False,
            separator=delimiter,
            schema=schema | dict.fromkeys(numbers, pl.Float64()),
            skip_lines=int(padded),
            null_values=dict.fromkeys(numbers, "NA") if na and numbers and b"N" in block else None,
        ).get_columns()
    except pl.exceptions.PolarsError:
        return None
