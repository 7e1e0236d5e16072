"""The kinds of table that the client takes, as the body of a request."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from fitserve.replies import Dataset

ARROW_FILE = "application/vnd.apache.arrow.file"
ARROW_STREAM = "application/vnd.apache.arrow.stream"

_BATCH_ROWS = 65_536


class DataFrame(Protocol):
    """Of pandas, Polars or Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class _FrameFile(io.BytesIO):
    """A frame, written as Arrow."""


Table = str | os.PathLike[str] | BinaryIO | Iterable[Mapping[str, Any]] | DataFrame | Dataset


@contextmanager
def as_request(table: Any, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The arguments with which httpx sends `table` and `options`."""
    if table is None:
        yield as_json(options)
    elif isinstance(table, str | os.PathLike):
        with Path(table).open("rb") as file:
            yield _as_form(file, options)
    elif isinstance(table, Mapping):
        if not {"id", "read"} <= table.keys():
            raise TypeError(
                "A table is a file, a list of rows, a data frame or a dataset. Put one row in a list."
            )
        yield as_json({"dataset": table["id"], **options})
    elif hasattr(type(table), "read"):
        yield _as_form(table, options)
    elif hasattr(type(table), "itertuples"):
        yield _from_pandas(table, options)
    elif hasattr(type(table), "__arrow_c_stream__"):
        yield _from_arrow(table, options)
    else:
        yield as_json({"rows": list(table), **options})


@contextmanager
def as_prediction(table: Any) -> Iterator[dict[str, Any]]:
    """As `as_request`, but a frame is the whole body, which spares both ends a form's copies."""
    with as_request(table, {}) as body:
        if isinstance(file := body.get("files", {}).get("file"), _FrameFile):
            yield {"content": file.getvalue(), "headers": {"Content-Type": ARROW_FILE}}
        else:
            yield {"headers": {}} | body


def as_fields(options: Mapping[str, Any]) -> dict[str, str]:
    """For a form or a query. An option that is None is left out."""
    return {
        name: value if isinstance(value, str) else _encode(value)
        for name, value in options.items()
        if value is not None
    }


def _from_pandas(frame: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """Arrow carries the columns' types. Only JSON can carry objects, or a column of several types."""
    import pyarrow as pa

    names = list(map(str, frame.columns))
    with suppress(pa.ArrowException, OverflowError, TypeError):
        columns = [pa.array(column, from_pandas=True) for _, column in frame.items()]
        if not any(pa.types.is_struct(column.type) for column in columns):
            return _from_arrow(pa.table(columns, names=names), options)
    return as_json({"columns": names, "rows": list(frame.itertuples(index=False, name=None)), **options})


def _from_arrow(frame: DataFrame, options: Mapping[str, Any]) -> dict[str, Any]:
    import pyarrow as pa

    table = pa.table(frame)
    settings = pa.ipc.IpcWriteOptions(unify_dictionaries=True)
    with pa.ipc.new_file(buffer := _FrameFile(), table.schema, options=settings) as writer:
        writer.write_table(table, max_chunksize=_BATCH_ROWS)
    return _as_form(buffer, options)


def _as_form(file: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    return {"files": {"file": file}, "data": as_fields(options)}


def as_json(body: Mapping[str, Any]) -> dict[str, Any]:
    return {"content": _encode(body), "headers": {"Content-Type": "application/json"}}


def _encode(value: object) -> str:
    return json.dumps(value, default=_simplify, separators=(",", ":"))


def _simplify(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if type(value).__name__ == "Period":
        return value.start_time.isoformat()
    if type(value).__name__ in ("Interval", "UUID"):
        return str(value)
    if isinstance(value, Decimal):
        # As a float, a long id from a database would become its neighbour's.
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        # NumPy would give a time in nanoseconds as a whole number.
        is_time = getattr(getattr(value, "dtype", None), "kind", "") == "M"
        return (value.astype("datetime64[us]") if is_time else value).tolist()
    raise TypeError(
        f"A cell or option can't be a {type(value).__name__}. Convert it to a number, text or list."
    )
