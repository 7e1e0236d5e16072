"""The covariance of an unpenalised estimate, or the reason that it has none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.inference.estimate import Estimate
from models.inference.intervals import ExactSpread, Spread
from models.solvers.curvature import MOST_COUPLED_OUTPUTS, MOST_DENSE_TERMS, Cholesky

_TOO_LARGE = (
    f"Standard errors, and the checks for duplicate terms and partial separation, take up to "
    f"{MOST_DENSE_TERMS:,} coefficients and {MOST_COUPLED_OUTPUTS + 1} classes."
)
NOT_CONVERGED = "The fit did not converge."
NO_FREEDOM = "There are no more rows than terms, so nothing is left to measure the noise by."


@dataclass(frozen=True)
class Covariance:
    roots: list[Array]
    """For each problem, B `[outputs, parameters, any]`: its coefficients' covariance is `scale² B B'`."""
    scale: float = 1.0
    degrees_of_freedom: int | None = None
    """For Student's t, if the size of the noise had to be estimated."""
    dispersion: float | None = None
    spread: Spread | None = None
    breads: list[Array] | None = None
    """Like `roots`, but of the inverse Hessians, where the covariance is already a sandwich."""


def of_least_squares(estimate: Estimate) -> Covariance | str:
    factor, objective = estimate.factor, estimate.objective
    if not estimate.solution.converged:
        return NOT_CONVERGED
    if factor is None:
        return _TOO_LARGE
    if (freedom := estimate.degrees_of_freedom) <= 0:
        return NO_FREEDOM
    residual_sd = (2 * estimate.solution.loss_curve[-1] * float(objective.weight[0]) / freedom) ** 0.5
    root = factor.inverse_root()
    spread = ExactSpread(estimate.basis.to_slots(root.T), residual_sd, freedom)
    return Covariance([root[None]], residual_sd, freedom, residual_sd**2, spread)


def of_likelihood(
    estimate: Estimate,
    hessians: Sequence[Cholesky] | None = None,
    spread: Callable[[Array], Array] | None = None,
) -> Covariance | str:
    """Wald's: the inverse of each problem's Hessian, which by default is the solver's.

    Where outputs share parameters, `spread` takes directions in those to directions for each output.
    """
    if not estimate.solution.converged:
        return NOT_CONVERGED
    if estimate.factor is None or not estimate.hessians:
        return _TOO_LARGE
    roots, kept = [], estimate.factor.kept
    for hessian, weight in zip(hessians or estimate.hessians, estimate.objective.weight, strict=True):
        root = hessian.inverse_root() / weight**0.5
        roots.append(np.zeros((estimate.solution.coef.shape[1], len(estimate.basis), len(root))))
        roots[-1][:, kept] = spread(root) if spread else root.reshape(-1, len(kept), len(root))
    return Covariance(roots)
