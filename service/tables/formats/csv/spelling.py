"""The spelling of the cells that Polars read as floats, told from the bytes with no string made.

A plain decimal is given back by its value and its length. Only the other cells are cut out as text.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from service.deferred import pl
from service.tables.types.batch import Spellings
from service.tables.types.columns import Places, nulls_of, ranges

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
    block: bytes, scan: Scan, quotes: Places, width: int, floats: Places, values: NDArray[np.float64]
) -> Spellings:
    """`block` is whole lines of `width` cells each. `values`, `[floats, rows]`, has some of its columns."""
    data, rows = np.frombuffer(block, dtype=np.uint8), values.shape[1]
    ends, marks = scan
    if len(quotes):
        opening, closing = (
            np.searchsorted(ends, quotes[: len(quotes) // 2 * 2].astype(ends.dtype)).reshape(-1, 2).T
        )
        ends = np.delete(ends, ranges(opening, closing))
    lengths = np.empty_like(ends)
    lengths[0] = ends[0] + 1
    np.subtract(ends[1:], ends[:-1], out=lengths[1:])
    lengths -= 1
    if b"\r" in block:
        lengths[width - 1 :: width] -= data[ends[width - 1 :: width] - 1] == _CR
    widths = lengths.astype(np.uint8).reshape(-1, width).T[floats].ravel()
    spellings = Spellings.of({}, width, rows)
    spellings.widths.put(floats, pl.Series(widths))

    # Places are in `values`, laid end to end; cells are in the block, row after row.
    cells = np.searchsorted(ends, marks.astype(ends.dtype))
    if lengths.max() > 255:
        cells = np.concatenate([cells, np.flatnonzero(lengths > 255)])
    slot_of = np.full(width, -1)
    slot_of[floats] = np.arange(len(floats))
    cells = cells[slot_of[cells % width] >= 0]
    small = _find_small(values.ravel())
    small = small[widths.reshape(-1, rows).max(axis=1)[small // rows] > len("0.00000")]
    slots, odd_rows = np.divmod(np.union1d(slot_of[cells % width] * rows + cells // width, small), rows)
    if len(slots):
        cells = odd_rows * width + floats[slots]
        starts = np.where(cells > 0, ends[cells - 1] + 1, 0)
        spans = zip(starts.tolist(), (starts + lengths[cells]).tolist(), strict=True)
        cut = [block[start:stop].strip(b'"').decode() for start, stop in spans]
        spelled, slots = np.unique(slots, return_inverse=True)
        texts = nulls_of(pl.String(), len(spelled) * rows)
        spellings.texts.put(floats[spelled], texts.scatter(slots * rows + odd_rows, cut))
    return spellings


def _find_small(values: NDArray[np.float64]) -> Places:
    found, step = [], _CACHED_BYTES // 2
    for start in range(0, len(values), step):
        some = values[start : start + step]
        found.append(start + np.flatnonzero((some < _LEAST_PLAIN) & (some > -_LEAST_PLAIN) & (some != 0)))
    return np.concatenate(found)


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
        is_point, opens = some == _POINT, is_end | (some == _MINUS)
        is_odd = ~(opens | is_digit | is_point | (some == _CR))[1:-1]
        is_odd |= opens[:-2] & (is_point[1:-1] | ((some[1:-1] == _ZERO) & is_digit[2:]))
        # One mark is enough for a word. `NA` is told by its length, so a capital N passes.
        if is_odd.any():
            is_odd &= ~((some[:-2] > _NINE) & ~is_end[:-2]) & (some[1:-1] != ord("N"))
            marks.append(start + np.flatnonzero(is_odd))
        found = np.flatnonzero(is_end[1:-1]).astype(np.int32)
        found += start
        ends.append(found)
    return Scan(np.concatenate(ends), np.concatenate([np.empty(0, dtype=np.intp), *marks]))
