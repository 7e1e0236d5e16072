"""A column of any Arrow type as a Polars column of an ordinary one."""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from service.deferred import pl
from service.tables.formats.columnar.periods import period_starts

PARQUET_INTERVAL = "parquet.interval"
"""Our name for twelve bytes of months, days and milliseconds, which pyarrow leaves as bytes."""

_NAME, _DETAILS = b"ARROW:extension:name", b"ARROW:extension:metadata"
_DAY_SECONDS = 86_400
_MONTH_SECONDS = 365.25 / 12 * _DAY_SECONDS


def with_extension(field: pa.Field, name: str) -> pa.Field:
    return field.with_metadata({_NAME: name})


def holds_strings(kind: pa.DataType) -> bool:
    """Bytes count, since Impala and Hive write text as bytes."""
    return _is_text(kind) or _is_bytes(kind)


def is_sure(field: pa.Field) -> bool:
    """Whether the type alone shows that `to_series` will read every cell."""
    kind = field.type
    if types.is_dictionary(kind):
        return is_sure(field.with_type(kind.value_type))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        item = kind.value_type
        return bool(types.is_integer(item) or types.is_floating(item) or _is_text(item))
    return bool(types.is_primitive(kind) or types.is_decimal(kind) or _is_text(kind))


def to_series(array: pa.Array, field: pa.Field) -> pl.Series:
    """Raises whatever the libraries do for cells that have no reading."""
    kind = array.type
    if types.is_dictionary(kind):
        levels = to_series(array.dictionary, field)
        if levels.dtype == pl.Float32:  # By way of its shortest spelling, so that the level is 0.1.
            levels = levels.cast(pl.String).cast(pl.Float64)
        return levels.gather(pl.Series(array.indices))
    # An extension is a type if its library is loaded, and else a note on the field.
    if isinstance(kind, pa.BaseExtensionType):
        details = kind.__arrow_ext_serialize__() if isinstance(kind, pa.ExtensionType) else b""
        return to_series(array.storage, field.with_metadata({_NAME: kind.extension_name, _DETAILS: details}))
    notes = field.metadata or {}
    if read := _EXTENSIONS.get(notes.get(_NAME, b"").decode()):
        return read(array, json.loads(notes.get(_DETAILS) or "{}"))
    if types.is_timestamp(kind):
        array = array.view(pa.timestamp(kind.unit))  # It is held in UTC, however its zone is spelt.
    elif types.is_interval(kind):
        return _to_seconds(array.to_pylist(), 1e9)
    elif types.is_decimal(kind) and not types.is_decimal128(kind):
        array = array.cast(pa.string())
    elif _is_bytes(kind):
        texts = pl.Series(array.cast(pa.large_binary()).cast(pa.large_string()))
        if texts.str.contains("\0", literal=True).any():
            raise ValueError("not text")
        return texts
    elif types.is_run_end_encoded(kind):
        array = pa.array(array.to_pylist(), kind.value_type)
    elif types.is_list_view(kind) or types.is_large_list_view(kind):
        array = pa.array(array.to_pylist(), pa.large_list(kind.value_type))
    elif types.is_union(kind):
        raise ValueError("no one type")
    return pl.Series(array)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or types.is_fixed_size_binary(kind)


def _to_seconds(spans: list[Any], ticks_a_second: float) -> pl.Series:
    seconds = [
        span and span[0] * _MONTH_SECONDS + span[1] * _DAY_SECONDS + span[2] / ticks_a_second
        for span in spans
    ]
    return pl.Series(seconds, dtype=pl.Float64)


def _read_spans(array: pa.Array, _: Any) -> pl.Series:
    return _to_seconds([cell and np.frombuffer(cell, "<u4").tolist() for cell in array.to_pylist()], 1e3)


def _read_uuids(array: pa.Array, _: Any) -> pl.Series:
    return pl.Series([cell and str(uuid.UUID(bytes=cell)) for cell in array.to_pylist()], dtype=pl.String)


def _read_bins(array: pa.Array, details: Any) -> pl.Series:
    """As pandas prints them, and so as a CSV file has them: `(0, 10]`."""
    opening = "[" if details["closed"] in ("left", "both") else "("
    closing = "]" if details["closed"] in ("right", "both") else ")"
    texts = [
        None if not cell or cell["left"] is None else f"{opening}{cell['left']}, {cell['right']}{closing}"
        for cell in array.to_pylist()
    ]
    return pl.Series(texts, dtype=pl.String)


def _refuse(array: pa.Array, _: Any) -> pl.Series:
    raise ValueError("an encoding of its own")


_EXTENSIONS: dict[str, Callable[[pa.Array, Any], pl.Series]] = {
    "arrow.bool8": lambda array, _: pl.Series(array) != 0,
    "arrow.parquet.variant": _refuse,
    "arrow.uuid": _read_uuids,
    "pandas.interval": _read_bins,
    "pandas.period": lambda array, details: period_starts(pl.Series(array), details["freq"]),
    PARQUET_INTERVAL: _read_spans,
}
"""Any other is read as the type that it is stored in."""
