"""L-BFGS, preconditioned by a Hessian from a sample of the rows."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Array
from models.compute.objective import Objective
from models.solvers.curvature import RoughHessians, Solve, close_hessian, has_close_hessian
from models.solvers.descent import descend
from models.solvers.solution import Solution

TOL = 1e-11
MAX_ITER = 2000
MEMORY = 30
SAMPLE_ROWS_A_TERM = 300
FEWEST_SAMPLE_ROWS = 8000
SAMPLE_TOL = 1e-4
FEWEST_STEPS_A_HESSIAN = 6


class Memory:
    """One problem's recent steps. Every `patience` steps it gets a new preconditioner from `renew`."""

    def __init__(self, solve: Solve, renew: Callable[[Array], Solve] | None, patience: int) -> None:
        self._solve, self._renew, self._patience = solve, renew, patience
        self._pairs: deque[tuple[Array, Array, float]] = deque(maxlen=MEMORY)
        self._last: tuple[Array, Array] | None = None
        self._steps = 0

    def __call__(self, coef: Array, gradient: Array) -> Array:
        if self._last is not None:
            moved, change = coef - self._last[0], gradient - self._last[1]
            curvature = float(np.vdot(moved, change))
            if curvature > 0:
                self._pairs.append((moved, change, curvature))
            self._steps += 1
            if self._renew and self._steps % self._patience == 0:
                self._solve = self._renew(coef)
                self._pairs.clear()
        self._last = coef, gradient
        return -self._apply_inverse(gradient)

    def _apply_inverse(self, gradient: Array) -> Array:
        """The two-loop recursion: Nocedal and Wright, Numerical Optimization, algorithm 7.4."""
        rest, amounts = gradient.copy(), []
        for moved, change, curvature in reversed(self._pairs):
            amounts.append(np.vdot(moved, rest) / curvature)
            rest -= amounts[-1] * change
        step = self._solve(rest)
        if self._pairs:
            _, change, curvature = self._pairs[-1]
            step *= curvature / np.vdot(change, self._solve(change))
        for (moved, change, curvature), amount in zip(self._pairs, reversed(amounts), strict=True):
            step += (amount - np.vdot(change, step) / curvature) * moved
        return step


def solve_lbfgs(
    objective: Objective, start: Array | None, *, tol: float | None, max_iter: int | None
) -> Solution:
    """With no `start`, it begins at the solution for a sample of the rows."""
    engine = objective.engine.sample(count_sample_rows(len(objective.basis)))
    sample, warm = objective, start is not None
    if engine.rows < objective.engine.rows:
        # A sample may be separable, or lack a level, where the whole table is not and does not.
        sample = replace(objective, engine=engine, least_alpha=max(objective.least_alpha, 0.1 / engine.rows))
        if start is None:
            start, warm = solve_lbfgs(sample, None, tol=SAMPLE_TOL, max_iter=30).coef, True
    if start is None:
        start = objective.constant()

    # A close Hessian is bought when the steps taken without one have cost as much as it does.
    price = _price_in_passes(objective, sample) if has_close_hessian(objective) else None
    if warm and price is not None and price <= 3:
        first = [close_hessian(sample, position, coef) for position, coef in enumerate(start)]
    else:
        first = RoughHessians(sample).at(start)
    patience = FEWEST_STEPS_A_HESSIAN + round(2 * (price or 0))
    renewals = [None if price is None else partial(close_hessian, sample, p) for p in range(len(start))]
    directions = [Memory(solve, renew, patience) for solve, renew in zip(first, renewals, strict=True)]
    return descend("lbfgs", objective, start, directions, tol=tol or TOL, max_iter=max_iter or MAX_ITER)


def count_sample_rows(terms: int) -> int:
    return max(FEWEST_SAMPLE_ROWS, SAMPLE_ROWS_A_TERM * terms)


def _price_in_passes(objective: Objective, sample: Objective) -> float:
    """Roughly the time of close Hessians on the sample, over that of a gradient on all rows."""
    problems, outputs, terms = objective.shape
    width = max(10, terms - len(objective.basis.longest_run))
    grams = problems * outputs * (outputs + 1) / 2
    side = width if outputs == 1 else terms * outputs
    hessians = sample.engine.rows * grams * width * (width + 30) + problems * side**3 / 3
    return hessians / (objective.engine.rows * width * (20 + 4 * problems * outputs))
