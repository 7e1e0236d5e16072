"""Plain full-batch gradient descent, with a fixed step, on the centred and scaled terms."""

from functools import partial

import numpy as np

from models.arrays import Array
from models.compute.block import Block
from models.compute.objective import Objective
from models.errors import DivergedError, InvalidOptionError
from models.solvers.curvature import RoughHessians
from models.solvers.descent import NEGLIGIBLE_SHARE
from models.solvers.solution import Solution

TOL = 1e-10
MAX_ITER = 5000
POWER_STEPS = 30
DIVERGED_GROWTH = 1e8


def solve_gradient_descent(
    objective: Objective,
    start: Array,
    *,
    tol: float | None,
    max_iter: int | None,
    learning_rate: float | None,
) -> Solution:
    rate = learning_rate or _safe_rate(objective)
    # A small gradient may only mean a long, flat valley, so it is judged against the curvature.
    measures = RoughHessians(objective).at(objective.constant())
    coef, curve = start, list[float]()
    while True:
        values, gradient = objective.evaluate(coef)
        curve.append(float(values.sum()))
        if not curve[-1] <= DIVERGED_GROWTH * curve[0]:
            raise DivergedError(
                f"Gradient descent diverged after {len(curve) - 1:,} steps, because `learning_rate` {rate:g} is too "
                f"large. Leave it out, or set it below {_safe_rate(objective):.3g}."
            )
        gap = sum(np.vdot(own, measure(own)) for own, measure in zip(gradient, measures, strict=True)) / 2
        converged = bool(gap <= (tol or TOL) * max(curve[-1], NEGLIGIBLE_SHARE * curve[0]))
        if converged or len(curve) > (max_iter or MAX_ITER):
            return Solution("gd", coef, converged, curve)
        coef = coef - rate * gradient


def _safe_rate(objective: Objective) -> float:
    """One over the largest curvature that the objective can have, found by power iteration."""
    if np.isinf(objective.loss.steepest):
        raise InvalidOptionError(
            "No step is sure to descend on this type's loss. Set a small `learning_rate`, or leave `solver` out."
        )
    basis = objective.basis
    direction, size = np.random.default_rng(0).normal(size=(1, len(basis))), 0.0
    for _ in range(POWER_STEPS):
        direction /= np.linalg.norm(direction) or 1
        direction = basis.from_slots(objective.engine.reduce(partial(_apply_gram, basis.to_slots(direction))))
        size = float(np.linalg.norm(direction))
    class_weights = objective.outcome.class_weights
    heaviest = 1.0 if class_weights is None else class_weights.max()
    return 1 / float(
        objective.loss.steepest * heaviest * size / objective.weight.min() + objective.ridge.max() or 1
    )


def _apply_gram(coef: Array, block: Block) -> Array:
    return block.project(block.weigh(block.score(coef)))
