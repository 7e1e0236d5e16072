"""Metrics of scored rows, weighted by the row weights. They follow scikit-learn's definitions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from models.arrays import Array, Mask
from models.design.levels import label_text
from models.report import (
    CalibrationBin,
    ClassMetrics,
    LabelMetrics,
    Metrics,
    OneClassMetrics,
    RegressionMetrics,
)
from models.statistics.ranking import Ranking
from models.statistics.scores import Scored

CALIBRATION_BINS = 10
MOST_LABELS_WITH_CURVES = 50


def measure(scored: Scored, thresholds: Sequence[float], *, constant: bool = False) -> Metrics:
    """A `constant` prediction ranks nothing, though it differs a little from fold to fold."""
    if scored.target.is_regression:
        return _measure_values(scored)
    if scored.target.type == "softmax":
        return _measure_softmax(scored, constant)
    called = scored.predicted > np.array(thresholds)[:, None]
    if scored.target.type == "logistic":
        return _measure_logistic(scored, called[0], constant)
    return _measure_labels(scored, called, constant)


def with_fit_statistics(
    metrics: Metrics, scored: Scored, rows: int, terms: int, *, intercept: bool
) -> Metrics:
    """Adds what R's `summary.lm` gives for training rows. With no intercept, R² is taken about zero."""
    if not isinstance(metrics, RegressionMetrics):
        return metrics
    squares = metrics.rmse**2
    r2 = metrics.r2 if intercept else 1 - squares / scored.mean(scored.actual[0] ** 2)
    update: dict[str, Any] = {"r2": r2}
    if rows > terms and r2 is not None:
        update["adj_r2"] = 1 - (1 - r2) * (rows - intercept) / (rows - terms)
        update["residual_sd"] = (squares * scored.weight / scored.rows * rows / (rows - terms)) ** 0.5
    return metrics.model_copy(update=update)


def _measure_values(scored: Scored) -> RegressionMetrics:
    actual = scored.actual[0]
    squares, spread = scored.mean(scored.losses), scored.mean((actual - scored.mean(actual)) ** 2)
    return RegressionMetrics(
        rows=scored.rows,
        rmse=squares**0.5,
        mae=scored.mean(abs(scored.predicted[0] - actual)),
        r2=max(1 - squares / spread, -1e300) if spread > 0 and actual.min() < actual.max() else None,
    )


def _measure_logistic(scored: Scored, called: Mask, constant: bool) -> ClassMetrics:
    own = _measure_one(scored, 0, called, constant, alone=True, curves=not constant)
    actual = scored.actual[0] > 0
    cells = [[scored.total((actual == a) & (called == c)) for c in (False, True)] for a in (False, True)]
    confusion = cells if scored.target.positives[0] else [row[::-1] for row in cells[::-1]]
    return ClassMetrics(
        rows=scored.rows,
        accuracy=(cells[0][0] + cells[1][1]) / scored.weight,
        confusion=confusion,
        **{
            "calibration": [],
            **{name: value for name, value in own if value is not None or name == "roc_auc"},
        },
    )


def _measure_softmax(scored: Scored, constant: bool) -> ClassMetrics:
    classes, actual, chosen = scored.target.classes, scored.y[0].astype(np.intp), scored.score.argmax(axis=0)
    each = [
        _measure_one(scored, k, chosen == k, constant, alone=False, curves=False) for k in range(len(classes))
    ]
    confusion = np.bincount(actual * len(classes) + chosen, scored.weights, len(classes) ** 2).reshape(
        len(classes), -1
    )
    # As in scikit-learn, a class that is neither present nor predicted has no say in the means.
    seen = [
        own for own, count in zip(each, confusion.sum(axis=0) + confusion.sum(axis=1), strict=True) if count
    ]
    areas = [own.roc_auc for own in each if own.roc_auc is not None]
    brier = scored.mean(((scored.predicted - scored.actual) ** 2).sum(axis=0))
    return ClassMetrics(
        rows=scored.rows,
        log_loss=scored.mean(scored.losses),
        accuracy=float(confusion.trace()) / scored.weight,
        precision=float(np.mean([own.precision for own in seen])),
        recall=float(np.mean([own.recall for own in seen])),
        f1=float(np.mean([own.f1 for own in seen])),
        roc_auc=float(np.mean(areas)) if areas else None,
        brier=brier / 2 if len(classes) == 2 else brier,
        confusion=confusion.tolist(),
        calibration=[]
        if constant
        else _calibrate(scored.predicted.max(axis=0), chosen == actual, scored.weights),
        per_class=dict(zip(map(label_text, classes), each, strict=True)),
    )


def _measure_labels(scored: Scored, called: Mask, constant: bool) -> LabelMetrics:
    labels, actual = scored.target.classes, scored.actual > 0
    curves = not constant and len(labels) <= MOST_LABELS_WITH_CURVES
    each = [
        _measure_one(scored, k, called[k], constant, alone=True, curves=curves) for k in range(len(labels))
    ]
    hits, wrong = scored.total((called & actual).sum(axis=0)), (called != actual).sum(axis=0)
    return LabelMetrics(
        rows=scored.rows,
        log_loss=scored.mean(scored.losses),
        hamming_loss=scored.mean(wrong) / len(labels),
        subset_accuracy=scored.mean(wrong == 0),
        f1_micro=_ratio(2 * hits, 2 * hits + scored.total(wrong)),
        f1_macro=float(np.mean([own.f1 for own in each])),
        per_label=dict(zip(map(label_text, labels), each, strict=True)),
    )


def _measure_one(
    scored: Scored, k: int, called: Mask, constant: bool, *, alone: bool, curves: bool
) -> OneClassMetrics:
    """Class or label `k` against the rest. If it stands `alone`, its probability is a model of its own."""
    predicted, actual = scored.predicted[k], scored.actual[k]
    support, calls, hits = scored.total(actual), scored.total(called), scored.total(called & (actual > 0))
    ranking = None if constant else Ranking.of(predicted, actual, scored.weights)
    return OneClassMetrics(
        support=support,
        precision=_ratio(hits, calls),
        recall=_ratio(hits, support),
        f1=_ratio(2 * hits, calls + support),
        roc_auc=ranking.roc_auc if ranking else 0.5 if actual.min() < actual.max() else None,
        log_loss=scored.mean(scored.problem_losses[k]) if alone else None,
        brier=scored.mean((predicted - actual) ** 2) if alone else None,
        calibration=_calibrate(predicted, actual, scored.weights) if alone and not constant else None,
        curve=ranking.curve() if ranking and curves else None,
    )


def _calibrate(predicted: Array, happened: Array | Mask, weights: Array | None) -> list[CalibrationBin]:
    bins = (np.ceil(predicted * CALIBRATION_BINS).astype(np.intp) - 1).clip(0)
    rows = np.bincount(bins)
    weight = rows if weights is None else np.bincount(bins, weights)
    expected, observed = (
        np.bincount(bins, v if weights is None else v * weights) for v in (predicted, happened)
    )
    return [
        CalibrationBin(
            lower=b / CALIBRATION_BINS,
            upper=(b + 1) / CALIBRATION_BINS,
            rows=int(rows[b]),
            predicted=float(expected[b] / weight[b]),
            observed=float(observed[b] / weight[b]),
        )
        for b in rows.nonzero()[0].tolist()
    ]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
