"""The columns of a log's files, which every later release must be able to read.

| column | in | holds |
| --- | --- | --- |
| `time` | both | When the row was predicted, or the outcome received: UTC, in microseconds. |
| `id` | both | Text, as `ids` spells it. Null for a row that was sent without one. |
| `version` | predictions | The version that answered. A file has one. |
| `score` | predictions | `Predictions.score`, from which every metric follows: a fixed-size list. |
| `prediction` | predictions | The value, class or labels that the caller got. |
| `shadow`, `shadow_score` | predictions | The same of the shadow, in the files of the rows that it scored. |
| `input.TYPE.NAME` | predictions | An input as the version read it, typed as in a stored table. |
| `outcome.TYPE.NAME` | outcomes | A target, or the weights, frequency or trials that came with it. |

The type is in the name because versions that share a log may read one column in different ways.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, cast

import numpy as np

from models.table import Cells, Coded, CodedLists, ColumnType, find_missing
from service.deferred import pl
from service.tables import DAY

Role = Literal["input", "outcome"]


def time_type() -> pl.Datetime:
    return pl.Datetime("us", "UTC")


def field_of(role: Role, kind: ColumnType, name: str) -> str:
    return f"{role}.{kind}.{name}"


def fields_in(fields: Iterable[str], role: Role) -> dict[str, tuple[str, ColumnType]]:
    """Each field of that role, with the user's name for it and its type."""
    split = {field: field.split(".", 2) for field in fields if field.startswith(f"{role}.")}
    return {field: (name, cast(ColumnType, kind)) for field, (_, kind, name) in split.items()}


def to_columns(role: Role, cells: Mapping[str, Cells], types: Mapping[str, ColumnType]) -> list[pl.Series]:
    return [
        to_series(own, types[name]).alias(field_of(role, types[name], name)) for name, own in cells.items()
    ]


def to_series(cells: Cells, kind: ColumnType) -> pl.Series:
    """The inverse of `service.tables.to_cells`."""
    if isinstance(cells, Coded):
        return pl.Series([*cells.levels, None], dtype=pl.String).gather(cells.codes)  # -1 is the last.
    if isinstance(cells, CodedLists):
        items, ends = to_series(cells.items, "text").to_list(), np.cumsum(cells.lengths).tolist()
        lists = [items[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        return _blank(pl.Series(lists, dtype=pl.List(pl.String)), cells)
    if kind == "vector":
        return _blank(pl.Series(np.ascontiguousarray(cells)), cells)
    numbers = pl.Series(cells, nan_to_null=True)
    if kind == "date":
        return (numbers * DAY).round().cast(pl.Int64).cast(pl.Datetime("us"))
    return numbers.cast(pl.Boolean) if kind == "boolean" else numbers


def _blank(series: pl.Series, cells: Cells) -> pl.Series:
    missing = find_missing(cells)
    return pl.select(pl.when(pl.Series(~missing)).then(series)).to_series() if missing.any() else series
