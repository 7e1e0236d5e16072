"""Predictions as JSON objects, or as columns to add to a table."""

from itertools import compress
from typing import Any

import numpy as np

from models.model import Model
from models.prediction import Explanation, Predictions
from service.tables import NewColumns

BOUNDS = ("lower", "upper", "mean_lower", "mean_upper")


def as_objects(model: Model, predictions: Predictions) -> list[dict[str, Any]]:
    objects: list[dict[str, Any]]
    if predictions.probabilities is None:
        objects = [{"value": value} for value in _answers(model, predictions)]
    else:
        key = "label" if predictions.labels is None else "labels"
        class_keys = model.class_keys or ()
        objects = [
            {key: answer, "probabilities": dict(zip(class_keys, row, strict=True))}
            for answer, row in zip(
                _answers(model, predictions), predictions.probabilities.tolist(), strict=True
            )
        ]
    if predictions.bounds is not None:
        for name in BOUNDS:
            bound = getattr(predictions.bounds, name)
            add_field(objects, name, [None] * len(objects) if bound is None else bound.tolist())
    if predictions.explanation is not None:
        _add_explanation(objects, model, predictions.explanation)
    return objects


def add_field(objects: list[dict[str, Any]], name: str, values: list[Any]) -> None:
    for target, value in zip(objects, values, strict=True):
        target[name] = value


def as_columns(model: Model, predictions: Predictions) -> NewColumns:
    columns: dict[str, Any] = {}
    if predictions.values is not None:
        columns["prediction"] = predictions.values
    elif predictions.chosen is not None:
        # One array of every class, so that the column has the same type in every block of rows.
        columns["prediction"] = np.array(model.classes)[predictions.chosen]
    else:
        columns["prediction"] = _label_lists(model.class_keys, predictions)
    if predictions.bounds is not None:
        columns |= {
            "prediction_lower": predictions.bounds.lower,
            "prediction_upper": predictions.bounds.upper,
        }
    if predictions.probabilities is not None:
        for key, column in zip(model.class_keys or (), predictions.probabilities.T, strict=True):
            columns[f"probability_{key}"] = column
    if (explanation := predictions.explanation) is not None:
        for score, suffix in enumerate(
            [f"[{key}]" for key in model.score_keys] if model.score_keys else [""]
        ):
            columns[f"base{suffix}"] = np.full(len(explanation.contributions), explanation.base[score])
            for index, feature in enumerate(model.features):
                columns[f"contribution{suffix}_{feature.name}"] = explanation.contributions[:, score, index]
    return columns


def _answers(model: Model, predictions: Predictions) -> list[Any]:
    if predictions.values is not None:
        return list(predictions.values.tolist())
    classes = model.classes or ()
    if predictions.chosen is not None:
        return [classes[index] for index in predictions.chosen.tolist()]
    return _label_lists(classes, predictions)


def _label_lists(labels: Any, predictions: Predictions) -> list[list[Any]]:
    assert predictions.labels is not None
    return [list(compress(labels, row)) for row in predictions.labels.tolist()]


def _add_explanation(objects: list[dict[str, Any]], model: Model, explanation: Explanation) -> None:
    names = [feature.name for feature in model.features]

    def by_score(values: list[Any]) -> Any:
        return values[0] if model.score_keys is None else dict(zip(model.score_keys, values, strict=True))

    base = by_score(explanation.base.tolist())
    for target, scores in zip(objects, explanation.contributions.tolist(), strict=True):
        target["base"] = base
        target["contributions"] = by_score([dict(zip(names, score, strict=True)) for score in scores])
