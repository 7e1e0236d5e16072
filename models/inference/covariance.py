"""The covariance of an unpenalised estimate, or the reason that it has none."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.inference.estimate import Estimate
from models.inference.intervals import ExactSpread
from models.solvers.curvature import MOST_COUPLED_OUTPUTS, MOST_DENSE_TERMS

_TOO_LARGE = (
    f"Standard errors, and the checks for duplicate terms and partial separation, take up to "
    f"{MOST_DENSE_TERMS:,} coefficients and {MOST_COUPLED_OUTPUTS + 1} classes."
)
_NOT_CONVERGED = "The fit did not converge."


@dataclass(frozen=True)
class Covariance:
    roots: list[Array]
    """For each fitted score, B `[parameters, any]` such that `B @ B.T` is its coefficients' covariance."""
    degrees_of_freedom: int | None = None
    """Of the noise, if its size had to be estimated."""
    spread: ExactSpread | None = None


def of_least_squares(estimate: Estimate) -> Covariance | str:
    factor, objective = estimate.factor, estimate.objective
    if not estimate.solution.converged:
        return _NOT_CONVERGED
    if factor is None:
        return _TOO_LARGE
    if (freedom := objective.engine.rows - len(factor.kept)) <= 0:
        return "There are no more rows than terms, so nothing is left to measure the noise by."
    residual_sd = (2 * estimate.solution.loss_curve[-1] * float(objective.weight[0]) / freedom) ** 0.5
    root = factor.inverse_root()
    spread = ExactSpread(estimate.basis.to_slots(root.T), residual_sd, freedom)
    return Covariance([residual_sd * root], freedom, spread)


def of_likelihood(estimate: Estimate) -> Covariance | str:
    """Wald's: the inverse of the Hessian."""
    if not estimate.solution.converged:
        return _NOT_CONVERGED
    if estimate.factor is None or not estimate.hessians:
        return _TOO_LARGE
    roots = []
    for hessian, weight in zip(estimate.hessians, estimate.objective.weight, strict=True):
        for part in np.split(hessian.inverse_root() / weight**0.5, estimate.solution.coef.shape[1]):
            roots.append(np.zeros((len(estimate.basis), part.shape[1])))
            roots[-1][estimate.factor.kept] = part
    return Covariance(roots)
