"""Metrics of one class or label against the rest, weighted by the row weights, as scikit-learn defines them."""

import numpy as np

from models.arrays import Array, Mask
from models.evaluation.metrics import CalibrationBin, OneClassMetrics
from models.evaluation.ranking import Ranking
from models.evaluation.scored import Scored

CALIBRATION_BINS = 10


def measure_one(
    scored: Scored,
    k: int,
    called: Mask,
    constant: bool,
    *,
    alone: bool,
    curves: bool,
    ranking: Ranking | None = None,
) -> OneClassMetrics:
    """If class or label `k` stands `alone`, its probability is a model of its own.

    A `constant` prediction ranks nothing, though it differs a little from fold to fold.
    The `ranking` saves a sort, if the caller has it.
    """
    predicted, actual = scored.predicted[k], scored.actual[k]
    support, calls, hits = scored.total(actual), scored.total(called), scored.total(called & (actual > 0))
    ranking = None if constant else ranking or Ranking.of(predicted, actual, scored.weights)
    return OneClassMetrics(
        support=support,
        precision=ratio(hits, calls),
        recall=ratio(hits, support),
        f1=ratio(2 * hits, calls + support),
        roc_auc=ranking.roc_auc if ranking else 0.5 if actual.min() < actual.max() else None,
        log_loss=scored.mean(scored.problem_losses[k]) if alone else None,
        brier=scored.mean((predicted - actual) ** 2) if alone else None,
        calibration=calibrate(predicted, actual, scored) if alone and not constant else None,
        curve=ranking.curve() if ranking and curves else None,
    )


def calibrate(predicted: Array, happened: Array | Mask, scored: Scored) -> list[CalibrationBin]:
    weights = scored.weights
    bins = (np.ceil(predicted * CALIBRATION_BINS).astype(np.intp) - 1).clip(0)
    rows = np.bincount(bins, scored.counts)
    weight = rows if weights is None else np.bincount(bins, weights)
    expected, observed = (
        np.bincount(bins, v if weights is None else v * weights) for v in (predicted, happened)
    )
    return [
        CalibrationBin(
            lower=b / CALIBRATION_BINS,
            upper=(b + 1) / CALIBRATION_BINS,
            rows=round(rows[b]),
            predicted=float(expected[b] / weight[b]),
            observed=float(observed[b] / weight[b]),
        )
        for b in rows.nonzero()[0].tolist()
    ]


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
