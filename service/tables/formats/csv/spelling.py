"""The spelling of the cells that Polars read as floats, told from the bytes with no string made.

A plain decimal is given back by its value and its length. Only the other cells are cut out as text.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.deferred import pl
from service.tables.types.batch import Spelling

_LF, _CR, _MINUS, _POINT, _ZERO, _NINE = b"\n\r-.09"
_CACHED_BYTES = 2**17
_LEAST_PLAIN = 1e-5
"""Polars writes a smaller number with an exponent."""
_Bytes = NDArray[np.uint8]


class Scan(NamedTuple):
    ends: NDArray[np.int32]
    """Every delimiter and line end, quoted or not."""
    marks: NDArray[np.intp]
    """The bytes that keep a cell from being a plain decimal."""


def spell_floats(
    block: bytes, scan: Scan, quotes: NDArray[np.intp], width: int, floats: Mapping[int, pl.Series]
) -> dict[int, Spelling]:
    """`block` is whole lines of `width` cells each, and `floats` has some of its columns."""
    data = np.frombuffer(block, dtype=np.uint8)
    ends, marks = scan
    if len(quotes):
        ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
    lengths = np.empty_like(ends)
    lengths[0] = ends[0] + 1
    np.subtract(ends[1:], ends[:-1], out=lengths[1:])
    lengths -= 1
    if b"\r" in block:
        lengths[width - 1 :: width] -= data[ends[width - 1 :: width] - 1] == _CR
    odd = np.zeros(len(ends), dtype=bool) if lengths.max() < 256 else lengths > 255
    odd[np.searchsorted(ends, marks.astype(ends.dtype))] = True
    widths = np.ascontiguousarray(lengths.astype(np.uint8).reshape(-1, width).T)
    has_odd = np.bincount(np.flatnonzero(odd) % width, minlength=width)
    spellings = {}
    for index, column in floats.items():
        rows = np.flatnonzero(odd[index::width]) if has_odd[index] else np.empty(0, dtype=np.intp)
        if widths[index].max() > len("0.00000"):
            values = column.to_numpy()
            small = np.flatnonzero(abs(values) < _LEAST_PLAIN)
            if len(small := small[values[small] != 0]):
                rows = np.union1d(rows, small)
        texts = None
        if len(rows):
            cells = rows * width + index
            starts = np.where(cells > 0, ends[cells - 1] + 1, 0)
            spans = zip(starts.tolist(), (starts + lengths[cells]).tolist(), strict=True)
            cut = [block[start:stop].strip(b'"').decode() for start, stop in spans]
            texts = pl.Series(dtype=pl.String).extend_constant(None, len(column)).scatter(rows, cut)
        spellings[index] = Spelling(pl.Series(widths[index]), texts)
    return spellings


def scan_cells(data: _Bytes, delimiter: int) -> Scan:
    ends, marks = [], []
    for start in range(0, len(data), _CACHED_BYTES):
        size = min(_CACHED_BYTES, len(data) - start)
        # With one byte before and one after. The block's last line end stands in at its edges.
        some = data[max(start - 1, 0) : start + size + 1]
        if len(some) < size + 2:
            some = np.concatenate([data[-1:] if not start else data[:0], some, data[-1:]])[: size + 2]
        is_end = (some == delimiter) | (some == _LF)
        is_digit = some - _ZERO < 10
        is_point, is_minus = some == _POINT, some == _MINUS
        opens = (is_end | is_minus)[:-2]
        is_odd = ~(is_end | is_digit | is_point | is_minus | (some == _CR))[1:-1]
        is_odd |= opens & (is_point[1:-1] | ((some[1:-1] == _ZERO) & is_digit[2:]))
        # One mark is enough for a word. `NA` is told by its length, so a capital N passes.
        if is_odd.any():
            is_odd &= ~((some[:-2] > _NINE) & ~is_end[:-2]) & (some[1:-1] != ord("N"))
            marks.append(start + np.flatnonzero(is_odd))
        found = np.flatnonzero(is_end[1:-1]).astype(np.int32)
        found += start
        ends.append(found)
    return Scan(np.concatenate(ends), np.concatenate([np.empty(0, dtype=np.intp), *marks]))
