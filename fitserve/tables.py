"""The kinds of table that the client takes, as the body of a request."""

import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from fitserve.replies import Dataset


class DataFrame(Protocol):
    """Of pandas, Polars or Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table = str | os.PathLike[str] | BinaryIO | Iterable[Mapping[str, Any]] | DataFrame | Dataset


@contextmanager
def as_request(table: Any, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The arguments with which httpx sends `table` and `options`."""
    if isinstance(table, str | os.PathLike):
        with Path(table).open("rb") as file:
            yield _as_form(file, options)
    elif isinstance(table, Mapping):
        if not {"id", "read"} <= table.keys():
            raise TypeError(
                "A table is a file, a list of rows, a data frame or a dataset. Put one row in a list."
            )
        yield _as_json({"dataset": table["id"], **options})
    elif hasattr(type(table), "read"):
        yield _as_form(table, options)
    elif hasattr(type(table), "itertuples"):  # pandas can give Arrow only if pyarrow is installed.
        rows = list(table.itertuples(index=False, name=None))
        yield _as_json({"columns": list(map(str, table.columns)), "rows": rows, **options})
    elif hasattr(type(table), "__arrow_c_stream__"):
        import polars

        polars.DataFrame(table).write_ipc(buffer := io.BytesIO())
        yield _as_form(buffer, options)
    else:
        yield _as_json({"rows": list(table), **options})


def as_fields(options: Mapping[str, Any]) -> dict[str, str]:
    """For a form or a query. An option that is None is left out."""
    return {
        name: value if isinstance(value, str) else _encode(value)
        for name, value in options.items()
        if value is not None
    }


def _as_form(file: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    return {"files": {"file": file}, "data": as_fields(options)}


def _as_json(body: Mapping[str, Any]) -> dict[str, Any]:
    return {"content": _encode(body), "headers": {"Content-Type": "application/json"}}


def _encode(value: object) -> str:
    return json.dumps(value, default=_simplify, separators=(",", ":"))


def _simplify(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        # NumPy would give a time in nanoseconds as a whole number.
        is_time = getattr(getattr(value, "dtype", None), "kind", "") == "M"
        return (value.astype("datetime64[us]") if is_time else value).tolist()
    raise TypeError(
        f"A cell or option can't be a {type(value).__name__}. Convert it to a number, text or list."
    )
