"""The quick way through the middle of a large CSV file: blocks so regular that Polars reads them rightly.

Polars pads short rows, cuts an empty extra cell, makes rows of blank lines, and takes `007`, `inf` and
19 digits for floats. So it gets a block only after the checks here, and the `csv` module splits any other.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.deferred import pl
from service.tables.formats.csv.spelling import Scan, scan_cells, spell_floats
from service.tables.types.batch import Batch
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
        columns = _read_columns(block[:size], delimiter, width, plain, na, scan)
    if columns is None:
        return None
    rows = len(columns[0])
    last_lines = np.arange(rows) if last_lines is None else last_lines
    # A short row or a blank line leaves the last column null. Without those, a long row shows in the total.
    unsure = columns[-1].has_nulls() or _count(data[:size], ord(delimiter)) != rows * (width - 1)
    if unsure and not _widths_agree(data[:size], quotes, ord(delimiter), width, rows):
        return None
    if rows != len(last_lines) or _has_blank_row(columns):
        return None
    lines = first_line + np.concatenate([[0], last_lines[:-1] + 1])
    floats = {index: column for index, column in enumerate(columns) if column.dtype == pl.Float64}
    spellings = spell_floats(block[:size], scan(), quotes, width, floats) if scan else {}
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


def _has_blank_row(columns: list[pl.Series]) -> bool:
    if any(column.dtype == pl.Float64 and not column.has_nulls() for column in columns):
        return False

    def is_blank(cells: pl.Expr) -> pl.Expr:
        return cells.cast(pl.String).str.strip_chars().fill_null("") == ""

    frame = pl.DataFrame(columns)
    for column in columns[:3]:  # Most rows are ruled out by their first cells.
        frame = frame.filter(is_blank(pl.col(column.name)))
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
) -> list[pl.Series] | None:
    floats = set(plain)
    columns = _parse(block, delimiter, width, floats, na)
    if columns is None:
        return _parse(block, delimiter, width, set(), na) if floats else None
    whole, doubtful = set(), set()
    for index in floats:
        low, high = columns[index].min(), columns[index].max()
        if isinstance(low, float) and isinstance(high, float):
            # The least and the greatest pass over NaN; the sum does not.
            if not -EXACT_WHOLE < low <= high < EXACT_WHOLE or math.isnan(columns[index].sum()):
                doubtful.add(index)
            elif low.is_integer() and high.is_integer():
                whole.add(index)
    if whole and scan and len(scan().marks) and _has_leading_zero(block, ord(delimiter)):
        doubtful |= whole
    return _parse(block, delimiter, width, floats - doubtful, na) if doubtful else columns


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


def _parse(block: bytes, delimiter: str, width: int, floats: set[int], na: bool) -> list[pl.Series] | None:
    # Polars would take some first bytes for a byte-order mark, or for the start of a compressed file.
    padded = not block[:1].isascii() or block.startswith((b"x", b"(", b"\x1f"))
    try:
        return pl.read_csv(
            b"\n" + block if padded else block,
            has_header=False,
            separator=delimiter,
            schema={str(index): pl.Float64 if index in floats else pl.String for index in range(width)},
            skip_lines=int(padded),
            null_values={str(index): "NA" for index in floats} if na and floats else None,
        ).get_columns()
    except pl.exceptions.PolarsError:
        return None
