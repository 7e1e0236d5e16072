"""What Arrow's cells grow to once each is written out, told before any is.

A dictionary, a run or a view keeps one copy of a value for any number of rows.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import types

_CELL_BYTES = 8


def cell_bytes(array: pa.Array) -> NDArray[np.float64] | float:
    """For each row, or one number if they are all alike. Floats, since nested repeats can pass 2**63."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return cell_bytes(array.storage)
    if types.is_dictionary(kind):
        sizes = np.append(_each(array.dictionary), _CELL_BYTES)
        return np.asarray(sizes[_numbers(array.indices.cast(pa.int64()), -1)])
    if types.is_run_end_encoded(kind):
        rows = np.arange(array.offset, array.offset + len(array))
        return _each(array.values)[np.searchsorted(array.run_ends.to_numpy(), rows, side="right")]
    if types.is_struct(kind):
        return sum((cell_bytes(array.field(index)) for index in range(kind.num_fields)), 0.0)
    if types.is_fixed_size_list(kind):
        starts = kind.list_size * np.arange(array.offset, array.offset + len(array))
        return _spans(array.values, starts, starts + kind.list_size)
    if types.is_list_view(kind) or types.is_large_list_view(kind):
        starts = _numbers(array.offsets)
        return _spans(array.values, starts, starts + _numbers(array.sizes))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_map(kind):
        offsets = _numbers(array.offsets)
        return _spans(array.values, offsets[:-1], offsets[1:])
    if len(array) and (types.is_string_view(kind) or types.is_binary_view(kind)):
        views = np.frombuffer(array.buffers()[1], np.int32, 4 * (array.offset + len(array)))
        lengths = views[4 * array.offset :: 4] * array.is_valid().to_numpy(zero_copy_only=False)
        return np.asarray(np.maximum(lengths, _CELL_BYTES), np.float64)
    if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return np.maximum(_numbers(pc.binary_length(array)), _CELL_BYTES).astype(np.float64)
    return float(max(kind.byte_width, _CELL_BYTES) if types.is_fixed_size_binary(kind) else _CELL_BYTES)


def longest_level(array: pa.Array) -> float:
    """The bytes of the longest value in the dictionaries of `array`, however deep they lie."""
    if types.is_dictionary(array.type):
        return float(_each(array.dictionary).max(initial=0))
    if types.is_struct(array.type):
        return sum(map(longest_level, array.flatten()))
    return longest_level(array.values) if types.is_nested(array.type) else 0.0


def _each(array: pa.Array) -> NDArray[np.float64]:
    return np.broadcast_to(np.asarray(cell_bytes(array)), len(array))


def _numbers(array: pa.Array, missing: int = 0) -> NDArray[np.int64]:
    return np.asarray(array.fill_null(missing), np.int64)


def _spans(items: pa.Array, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> NDArray[np.float64]:
    """Only the items in use are measured, since a slice of lists keeps all those of the whole."""
    first, last = int(starts.min(initial=len(items))), int(stops.max(initial=0))
    sizes = cell_bytes(items.slice(first, max(last - first, 0)))
    if isinstance(sizes, float):
        return np.maximum((stops - starts) * sizes, float(_CELL_BYTES))
    totals = np.concatenate([[0.0], np.cumsum(sizes)])
    return np.asarray(np.maximum(totals[stops - first] - totals[starts - first], _CELL_BYTES))
