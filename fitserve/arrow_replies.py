"""Predictions that came as Arrow, as a table or as the JSON reply would have had them."""

import json
from itertools import repeat
from typing import Any, cast

import pyarrow as pa

from fitserve.replies import ArrowPredictions, Predictions


def read_arrow_reply(content: bytes) -> ArrowPredictions:
    table = pa.ipc.open_stream(content).read_all()
    return cast(ArrowPredictions, json.loads(table.schema.metadata[b"fitserve"]) | {"predictions": table})


def as_json_reply(reply: ArrowPredictions) -> Predictions:
    whole: dict[str, Any] = dict(reply)
    table = reply["predictions"]
    columns = {name: _to_list(table[name].combine_chunks()) for name in table.column_names}
    # Among classes such as 1 and 2.5, Arrow holds 1.0.
    spell = {label: label for label in whole.pop("classes") or ()}.__getitem__
    if "label" in columns:
        columns["label"] = list(map(spell, columns["label"]))
    if "labels" in columns:
        columns["labels"] = [list(map(spell, labels)) for labels in columns["labels"]]
    return cast(Predictions, whole | {"predictions": _to_dicts(columns)})


def _to_list(array: pa.Array) -> list[Any]:
    """Column by column, which is several times as quick as `to_pylist`."""
    if pa.types.is_struct(array.type):
        return _to_dicts(
            {field.name: _to_list(own) for field, own in zip(array.type, array.flatten(), strict=True)}
        )
    if pa.types.is_nested(array.type) or array.null_count:
        return list(array.to_pylist(maps_as_pydicts="strict"))
    return list(array.to_numpy(zero_copy_only=False).tolist())


def _to_dicts(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return list(map(dict, map(zip, repeat(list(columns)), zip(*columns.values(), strict=True))))
