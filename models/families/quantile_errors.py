"""The covariance of quantiles' coefficients, as the method `nid` of `summary.rq` in R's package quantreg.

It is a sandwich whose bread weighs each row by its density, which is found from the fits at two levels nearby
(Hendricks and Koenker, 1992). So it allows errors of unequal size.
"""

from functools import partial

import numpy as np
import scipy

from models.arrays import Array
from models.compute.block import Block
from models.compute.gram import Gram
from models.families.quantile_fit import QuantileFit
from models.inference.covariance import NO_FREEDOM, NOT_CONVERGED, Covariance
from models.inference.estimate import Estimate
from models.solvers.curvature import MOST_DENSE_TERMS, Cholesky
from models.solvers.dual import narrow
from models.solvers.least_squares import COLLINEAR_IN_GRAM
from models.solvers.rank import independent_terms

LEAST_RISE = 1e-7
"""Of the size of y. Between two fits that are closer at a row, no density can be measured."""


def of_quantiles(estimate: Estimate, levels: tuple[float, ...], size: float) -> Covariance | str:
    objective, count, factor = narrow(estimate.objective), len(levels), estimate.factor
    basis, rows = objective.basis, objective.outcome.observations
    if not estimate.solution.converged:
        return NOT_CONVERGED
    if factor is None or count * len(basis) > MOST_DENSE_TERMS:
        return f"Standard errors take up to {MOST_DENSE_TERMS:,} coefficients over all the `quantiles`."
    if rows <= len(basis):
        return NO_FREEDOM
    sizes, axes = np.linalg.eigh(basis.restrict(objective.engine.reduce(_square_weights).to_dense()))
    meat = axes * np.sqrt(sizes.clip(0))
    # The levels' estimates are correlated as a Brownian bridge is.
    sizes, axes = np.linalg.eigh(np.minimum.outer(levels, levels) - np.outer(levels, levels))
    roots, breads = [], []
    for level, coef, bridge in zip(
        levels, estimate.solution.coef[0], axes * sizes.clip(0) ** 0.5, strict=True
    ):
        step = _choose_step(level, rows)
        high, low = (QuantileFit(objective, level + own, size).solve(coef) for own in (step, -step))
        if not (high.converged and low.converged):
            return NOT_CONVERGED
        rise = basis.to_slots((high.coef - low.coef)[0])
        gram = objective.engine.reduce(partial(_weigh_by_density, rise, LEAST_RISE * size))
        hessian = 2 * step * basis.restrict(gram.to_dense())
        cholesky = Cholesky.of(hessian)
        scaled = hessian * cholesky.scale * cholesky.scale[:, None]
        if len(independent_terms(scaled, COLLINEAR_IN_GRAM)[0]) < len(basis):
            return (
                f"The target has too many ties, or too few rows, near the quantile {level:g} to measure its density. "
                "Pool rare levels with `min_level_count`, or choose other `quantiles`."
            )
        breads.append(cholesky.inverse_root())
        roots.append(np.kron(bridge, breads[-1] @ (breads[-1].T @ meat)))
    root, bread = np.zeros((2, count, len(estimate.basis), count * len(basis)))
    root[:, factor.kept] = roots
    bread[:, factor.kept] = scipy.linalg.block_diag(*breads).reshape(count, len(basis), -1)
    return Covariance([root], degrees_of_freedom=rows - len(basis), breads=[bread])


def _choose_step(level: float, rows: int) -> float:
    """Hall and Sheather's, halved until both neighbours are levels."""
    z = scipy.special.ndtri(level)
    step = float(
        (scipy.special.ndtri(0.975) ** 2 * 1.5 * np.exp(-(z**2)) / (2 * np.pi) / (2 * z**2 + 1) / rows)
        ** (1 / 3)
    )
    while step >= min(level, 1 - level):
        step /= 2
    return step


def _square_weights(block: Block) -> Gram:
    weights = block.weigh(np.ones(block.rows))
    return Gram.of(block, weights**2 / (1 if block.counts is None else block.counts))


def _weigh_by_density(rise: Array, least: float, block: Block) -> Gram:
    rises = block.score(rise)[0]
    return Gram.of(block, block.weigh(np.where(rises > least, 1 / rises, 0)))
