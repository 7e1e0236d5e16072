"""What JSON text grows to once it is parsed, told without parsing it.

`{},` is 3 bytes of text and about 100 of memory, and a parser holds the interpreter's lock throughout.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]

_STEP = 2**18
_COSTS = {ord("{"): 80, ord("["): 80, ord(","): 16, ord("."): 24}
"""The bytes of an object, of an array, of a value's place in them, and of a float."""
_TEXT_COST = 2
_PROPORTIONATE = 6
_QUOTE, _COMMA = b'",'


class JsonGrowth(NamedTuple):
    nbytes: int
    rows: int
    """The items of the outermost array, or of the outermost object's longest member; 0 if not counted."""


def measure_json(text: bytes, most_bytes: int, most_rows: int | None = None) -> JsonGrowth:
    """Counting stops once either limit is passed."""
    data = np.frombuffer(text, np.uint8)
    nbytes, bound = 0, min(_PROPORTIONATE * len(text), most_bytes)
    for start in range(0, len(data), _STEP):
        nbytes += _cost(data[start : start + _STEP]) + _TEXT_COST * min(_STEP, len(data) - start)
        if nbytes > bound:
            return _measure_closely(text, most_bytes, most_rows)
    return JsonGrowth(nbytes, 0)


def _measure_closely(text: bytes, most_bytes: int, most_rows: int | None) -> JsonGrowth:
    """As brackets and commas inside strings are mere text."""
    level = 1 if text[:4096].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[") else 2
    nbytes, depth, commas, most_commas = _TEXT_COST * len(text), 0, 0, 0
    for marks in _outside_strings(text):
        nbytes += _cost(marks)
        folded = marks | 0x20  # Square brackets become curly ones.
        steps = (folded == ord("{")).view(np.int8) - (folded == ord("}")).view(np.int8)
        depths = depth + np.cumsum(steps, dtype=np.int32)
        depth += int(steps.sum())
        separators = np.flatnonzero((marks == _COMMA) & (depths == level))
        starts = np.flatnonzero((steps == 1) & (depths == level))
        runs = np.diff(np.searchsorted(separators, starts), prepend=-commas, append=len(separators))
        commas, most_commas = int(runs[-1]), max(most_commas, int(runs.max()))
        if nbytes > most_bytes or (most_rows is not None and most_commas >= most_rows):
            break
    return JsonGrowth(nbytes, most_commas + 1)


def _outside_strings(text: bytes) -> Iterator[_Bytes]:
    is_inside, escape = False, b""
    for start in range(0, len(text), _STEP):
        piece = (escape + text[start : start + _STEP]).replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if piece.endswith(b"\\") else b""
        data = np.frombuffer(piece, np.uint8)
        if len(data) and (is_inside or b'"' in piece):
            inside = np.logical_xor.accumulate(data == _QUOTE) ^ is_inside
            is_inside, data = bool(inside[-1]), data[~inside]
        yield data


def _cost(data: _Bytes) -> int:
    return sum(cost * int(np.count_nonzero(data == mark)) for mark, cost in _COSTS.items())
