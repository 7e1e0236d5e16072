"""Firth's (1993) logistic regression, whose maximum is finite even under separation.

It adds half the log-determinant of the information to the log-likelihood. The slope of that is as if each row
had half its leverage added to both outcomes, so a step is Newton's for those enlarged rows.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from models.arrays import Array
from models.compute.block import Block
from models.compute.engine import add_each
from models.compute.gram import Gram
from models.compute.objective import Objective
from models.errors import TooManyTermsError
from models.inference.separation import Maximum
from models.solvers.curvature import MOST_DENSE_TERMS, Cholesky, exact_hessian, has_exact_hessian
from models.solvers.solution import Solution

LAST_STEP = 1e-9
"""In standard errors. Progress is linear, and by then too fine for the objective to show."""
ROUNDING = 1e-10
MOST_TRIALS = 1000
ROOT_ROWS = 64
"""So many rows of the root score a block at once, which bounds the memory."""


@dataclass(frozen=True)
class _Point:
    coef: Array
    value: float
    gradient: Array
    """Of the loss alone."""
    hessian: Cholesky

    @classmethod
    def at(cls, objective: Objective, coef: Array) -> "_Point":
        values, gradient = objective.evaluate(coef)
        hessian = exact_hessian(objective, 0, coef[0])
        half_log_determinant = np.log(hessian.upper.diagonal() / hessian.scale).sum()
        return cls(coef, float(values[0] - half_log_determinant / objective.weight[0]), gradient, hessian)


def maximise_firth(objective: Objective) -> Maximum:
    """For binary cross-entropy with no penalty, and no duplicate terms."""
    if not has_exact_hessian(len(objective.basis), 1):
        raise TooManyTermsError(
            f"`firth` takes up to {MOST_DENSE_TERMS:,} terms, and the model has {len(objective.basis):,}. "
            "Use fewer features, or `alpha` in its place."
        )
    point = _Point.at(objective, np.zeros(objective.shape))
    curve, (step, size) = [point.value], _aim(objective, point)
    for _ in range(MOST_TRIALS):
        if size <= LAST_STEP:
            break
        trial = _Point.at(objective, point.coef + step)
        if trial.value <= point.value + ROUNDING * (1 + abs(point.value)):
            point, (step, size) = trial, _aim(objective, trial)
            curve.append(point.value)
        else:
            step /= 2
    return Maximum(Solution("newton", point.coef, size <= LAST_STEP, curve), [point.hessian])


def _aim(objective: Objective, point: _Point) -> tuple[Array, float]:
    """The next step, and its length in standard errors."""
    basis, weight = objective.basis, float(objective.weight[0])
    root = basis.to_slots(point.hessian.inverse_root().T) / weight**0.5
    pull, gram = objective.engine.reduce(partial(_enlarge, objective.to_slots(point.coef), root), add_each)
    gradient = point.gradient + basis.from_slots(pull) / weight
    step = -Cholesky.of(basis.restrict(gram.to_dense()) / weight).solve(gradient)
    return step, abs(float(np.vdot(step, gradient)) * weight) ** 0.5


def _enlarge(slots: Array, root: Array, block: Block) -> tuple[Array, Gram]:
    """What the leverages add to the gradient, and the Hessian with them."""
    score = block.score(slots)[0]
    share = scipy.special.expit(score)
    variance = share * scipy.special.expit(-score)
    parts = (root[start : start + ROOT_ROWS] for start in range(0, len(root), ROOT_ROWS))
    leverage = block.weigh(variance) * sum((block.score(part) ** 2).sum(axis=0) for part in parts)
    pull = block.project((leverage * (share - 0.5))[None])
    return pull, Gram.of(block, block.weigh(variance) + leverage * variance)
