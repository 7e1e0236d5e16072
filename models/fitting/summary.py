"""The chosen estimate as a statistician reads it: coefficients, their errors, tests and likelihood."""

from math import isfinite

import numpy as np

from models.arrays import Integers
from models.fitting.choice import Choice
from models.fitting.data import TrainingData
from models.inference.coefficients import Coefficient, Inference, tabulate
from models.inference.covariance import Covariance
from models.inference.intervals import Spread
from models.inference.sandwich import make_robust
from models.inference.wald import list_feature_tests


def summarise(data: TrainingData, choice: Choice) -> tuple[list[Coefficient], Inference, Spread | None]:
    """Also gives what intervals are made from, if the fit itself says."""
    spec, family, estimate = data.spec, choice.estimator.family, choice.estimate
    bias = choice.separation.bias if choice.separation else estimate.objective.penalty.bias
    covariance = classical = bias or family.covariance(estimate)
    if spec.robust_errors and isinstance(classical, Covariance):
        covariance = make_robust(
            classical,
            estimate,
            _read_clusters(data),
            least_squares=family.least_squares,
            row_by_row=family.trials is not None,
        )
    # With a penalty, no class is pinned for the others' odds to be against.
    ratios = family.link.has_ratios and not (
        family.outcome.exclusive and not family.shares_slopes and estimate.objective.penalty.identifies
    )
    scaling = choice.estimator.design.scaling
    coefficients, inference = tabulate(estimate, scaling, family.scored_classes, covariance, ratios=ratios)
    figures = family.describe_fit(estimate) | {
        "dispersion": classical.dispersion if isinstance(classical, Covariance) else None
    }
    added: dict[str, object] = {
        name: own for name, own in figures.items() if own is not None and isfinite(own)
    }
    if isinstance(covariance, Covariance):
        problems = estimate.objective.outcome.problems
        labels = [family.scored_classes[own] if family.several_targets else None for own in problems]
        added["tests"] = list(list_feature_tests(estimate, covariance, labels, shared=family.shares_slopes))
        added["standard_errors"] = (
            "clustered" if spec.clusters else "robust" if spec.robust_errors else "classical"
        )
    spread = classical.spread if isinstance(classical, Covariance) else None
    return family.present(coefficients), inference.model_copy(update=added), spread


def _read_clusters(data: TrainingData) -> Integers | None:
    if data.spec.clusters is None:
        return None
    keep = np.concatenate(data.survey.kept)
    clusters = np.zeros(len(keep), dtype=np.int32)
    clusters[keep] = data.spec.clusters.read_groups(data.table, keep, data.ranges)
    return clusters
