"""Predictions as an Arrow table, whose rows are the JSON reply's predictions, and that as a file."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from models.arrays import Integers
from models.fitted.model import Model
from models.fitted.predictions import Predictions
from service.serving.media_types import ARROW_FILE, ARROW_STREAM, PARQUET
from service.serving.outputs import BOUNDS

HEAD_KEY = "fitserve"
"""In the schema's metadata: the rest of the JSON reply, and the classes."""


def as_arrays(model: Model, predictions: Predictions) -> dict[str, pa.Array]:
    """As `outputs.as_fields`."""
    rows, keys = predictions.score.shape[1], model.class_keys
    arrays = {}
    if predictions.values is not None:
        arrays["value"] = pa.array(predictions.values)
    elif predictions.labels is None:
        arrays["label"] = _classes(model).take(predictions.chosen)
    else:
        starts = np.append(0, predictions.labels.sum(axis=1).cumsum())
        arrays["labels"] = pa.ListArray.from_arrays(
            starts, _classes(model).take(predictions.labels.nonzero()[1])
        )
    if predictions.quantiles is not None:
        arrays["quantiles"] = _keyed(model.quantile_keys, predictions.quantiles.T)
    if (top := predictions.top) is not None:
        names, shares = pa.array(keys).take(top.ravel()), predictions.top_probabilities.ravel()
        arrays["probabilities"] = pa.MapArray.from_arrays(_starts(top), names, pa.array(shares))
    elif predictions.probabilities is not None:
        arrays["probabilities"] = _keyed(keys, predictions.probabilities.T)
    for name in BOUNDS if predictions.bounds else ():
        bound = getattr(predictions.bounds, name)
        arrays[name] = pa.nulls(rows, pa.float64()) if bound is None else pa.array(bound)
    features = [feature.name for feature in model.features]
    if (reasons := predictions.reasons) is not None:
        lists = []
        for places, shares in zip(
            reasons.features.swapaxes(0, 1), reasons.contributions.swapaxes(0, 1), strict=True
        ):
            items = _keyed(
                ["feature", "contribution"], [pa.array(features).take(places.ravel()), shares.ravel()]
            )
            lists.append(pa.ListArray.from_arrays(_starts(places), items))
        arrays["reasons"] = _by_score(model, lists)
    if (explanation := predictions.explanation) is not None:
        arrays["base"] = _by_score(model, [pa.array(np.full(rows, own)) for own in explanation.base])
        by_score = explanation.contributions.transpose(1, 2, 0)
        arrays["contributions"] = _by_score(model, [_keyed(features, own) for own in by_score])
    return arrays


def write_reply(
    media_type: str,
    head: dict[str, Any],
    model: Model,
    predictions: Predictions,
    ids: Sequence[str] | None,
    kept: dict[str, list[Any]],
) -> bytes:
    arrays = as_arrays(model, predictions)
    if ids is not None:
        arrays["id"] = pa.array(ids, pa.string())
    if kept:
        arrays["keep"] = _keyed(list(kept), map(_echo, kept.values()))
    table = pa.table(arrays, metadata={HEAD_KEY: msgspec.json.encode(head | {"classes": model.classes})})
    with _WRITERS[media_type](sink := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _write_parquet(sink: pa.NativeFile, schema: pa.Schema) -> Any:
    from pyarrow.parquet import ParquetWriter

    return ParquetWriter(sink, schema)


_WRITERS = {ARROW_STREAM: pa.ipc.new_stream, ARROW_FILE: pa.ipc.new_file, PARQUET: _write_parquet}


def _classes(model: Model) -> pa.Array:
    """One array of them all, so that the column has the same type in every reply."""
    classes = model.classes or []
    return pa.array(np.array(classes, float) if float in map(type, classes) else classes)


def _keyed(keys: Sequence[str], columns: Iterable[Any]) -> pa.Array:
    return pa.StructArray.from_arrays(list(columns), names=keys)


def _by_score(model: Model, arrays: list[pa.Array]) -> pa.Array:
    return arrays[0] if model.score_keys is None else _keyed(model.score_keys, arrays)


def _starts(matrix: Integers) -> pa.Array:
    """Of lists that are its rows."""
    return pa.array(np.arange(len(matrix) + 1) * matrix.shape[1], pa.int32())


def _echo(values: list[Any]) -> pa.Array:
    """Values that no one type holds as they are, such as numbers among text, become JSON text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values)
    return pa.array(
        [None if own is None else msgspec.json.encode(own).decode() for own in values], pa.string()
    )
