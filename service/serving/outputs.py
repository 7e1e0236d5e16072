"""Predictions as JSON objects, or as columns to add to a table."""

from collections.abc import Iterable, Sequence
from itertools import compress, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.fitted.model import Model
from models.fitted.predictions import Explanation, Predictions, Reasons
from service.serving.objects import object_maker
from service.tables import NewColumns

BOUNDS = ("lower", "upper", "mean_lower", "mean_upper")


def as_fields(model: Model, predictions: Predictions) -> dict[str, list[Any]]:
    """Each field of a prediction, with its value in every row. The answer comes first."""
    answers = _answers(model, predictions)
    if predictions.probabilities is None:
        fields = {"value": answers}
        if predictions.quantiles is not None:
            fields["quantiles"] = _keyed(model.quantile_keys, predictions.quantiles.tolist())
    else:
        fields = {
            "label" if predictions.labels is None else "labels": answers,
            "probabilities": _probabilities(model.class_keys, predictions),
        }
    for name in BOUNDS if predictions.bounds else ():
        bound = getattr(predictions.bounds, name)
        fields[name] = [None] * len(answers) if bound is None else bound.tolist()
    if predictions.reasons is not None:
        fields["reasons"] = _list_reasons(model, predictions.reasons)
    return fields if predictions.explanation is None else fields | _explain(model, predictions.explanation)


def as_objects(fields: dict[str, list[Any]]) -> list[object]:
    return list(map(object_maker(*fields), *fields.values()))


def as_columns(model: Model, predictions: Predictions) -> NewColumns:
    columns: dict[str, Any] = {}
    if predictions.values is not None:
        columns["prediction"] = predictions.values
    elif predictions.chosen is not None:
        # One array of every class, so that the column has the same type in every block of rows.
        columns["prediction"] = np.array(model.classes)[predictions.chosen]
    else:
        columns["prediction"] = _label_lists(model.class_keys, predictions)
    if predictions.quantiles is not None:
        for key, column in zip(model.quantile_keys, predictions.quantiles.T, strict=True):
            columns[f"quantile_{key}"] = column
    if predictions.bounds is not None:
        columns |= {
            "prediction_lower": predictions.bounds.lower,
            "prediction_upper": predictions.bounds.upper,
        }
    if predictions.top is not None:
        classes, shares = np.array(model.classes)[predictions.top], predictions.top_probabilities
        for place in range(classes.shape[1]):
            columns[f"top_{place + 1}"] = classes[:, place]
            columns[f"top_{place + 1}_probability"] = shares[:, place]
    elif predictions.probabilities is not None:
        for key, column in zip(model.class_keys or (), predictions.probabilities.T, strict=True):
            columns[f"probability_{key}"] = column
    suffixes = [f"[{key}]" for key in model.score_keys] if model.score_keys else [""]
    if (reasons := predictions.reasons) is not None:
        names = name_reasons(model, reasons)
        for score, place in np.ndindex(names.shape[1:]):
            column = f"reason{suffixes[score]}_{place + 1}"
            columns[column] = names[:, score, place].tolist()
            columns[f"{column}_contribution"] = reasons.contributions[:, score, place]
    if (explanation := predictions.explanation) is not None:
        for score, suffix in enumerate(suffixes):
            columns[f"base{suffix}"] = np.full(len(explanation.contributions), explanation.base[score])
            for index, feature in enumerate(model.features):
                columns[f"contribution{suffix}_{feature.name}"] = explanation.contributions[:, score, index]
    return columns


def name_reasons(model: Model, reasons: Reasons) -> NDArray[np.object_]:
    return np.array([feature.name for feature in model.features], dtype=object)[reasons.features]


def _list_reasons(model: Model, reasons: Reasons) -> list[Any]:
    make = object_maker("feature", "contribution")
    rows = zip(name_reasons(model, reasons).tolist(), reasons.contributions.tolist(), strict=True)
    lists = [[list(map(make, *own)) for own in zip(*row, strict=True)] for row in rows]
    return [row[0] for row in lists] if model.score_keys is None else _keyed(model.score_keys, lists)


def _answers(model: Model, predictions: Predictions) -> list[Any]:
    if predictions.values is not None:
        return list(predictions.values.tolist())
    classes = model.classes or ()
    if predictions.chosen is not None:
        return list(map(classes.__getitem__, predictions.chosen.tolist()))
    return _label_lists(classes, predictions)


def _probabilities(keys: Sequence[str], predictions: Predictions) -> list[object]:
    assert predictions.probabilities is not None
    if predictions.top is None:
        return list(map(object_maker(*keys), *predictions.probabilities.T.tolist()))
    rows = zip(predictions.top.tolist(), predictions.top_probabilities.tolist(), strict=True)
    return [dict(zip(map(keys.__getitem__, top), shares, strict=True)) for top, shares in rows]


def _label_lists(labels: Any, predictions: Predictions) -> list[list[Any]]:
    assert predictions.labels is not None
    return [list(compress(labels, row)) for row in predictions.labels.tolist()]


def _keyed(keys: Sequence[str], rows: Iterable[Iterable[Any]]) -> list[object]:
    return list(starmap(object_maker(*keys), rows))


def _explain(model: Model, explanation: Explanation) -> dict[str, list[Any]]:
    names, keys = [feature.name for feature in model.features], model.score_keys
    base, shares = explanation.base.tolist(), explanation.contributions.tolist()
    if keys is None:
        return {"base": base * len(shares), "contributions": _keyed(names, (row[0] for row in shares))}
    return {
        "base": _keyed(keys, [base]) * len(shares),
        "contributions": _keyed(keys, (_keyed(names, row) for row in shares)),
    }
