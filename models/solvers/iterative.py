"""The choice among the iterative solvers."""

import numpy as np

from models.arrays import Array
from models.compute.objective import Objective
from models.errors import InvalidOptionError
from models.solvers.curvature import MOST_COUPLED_OUTPUTS, MOST_DENSE_TERMS, has_exact_hessian, has_long_run
from models.solvers.gradient_descent import solve_gradient_descent
from models.solvers.lbfgs import solve_lbfgs
from models.solvers.newton import solve_newton
from models.solvers.proximal import solve_proximal
from models.solvers.solution import Solution, SolverSettings

MOST_NEWTON_WORK = 1e8
"""Multiplications in one Hessian, up to which Newton's few, exact steps are the best buy."""


def suits_newton(objective: Objective) -> bool:
    problems, outputs, terms = objective.shape
    side = outputs * terms
    work = problems * (objective.engine.rows + side / 3) * (side + 10 * outputs) ** 2
    return (
        has_exact_hessian(terms, outputs) and not has_long_run(objective.basis) and work <= MOST_NEWTON_WORK
    )


def solve(objective: Objective, settings: SolverSettings, start: Array | None = None) -> Solution:
    tol, max_iter = settings.tol, settings.max_iter
    if settings.name == "gd":
        zero = np.zeros(objective.shape)
        return solve_gradient_descent(
            objective, zero, tol=tol, max_iter=max_iter, learning_rate=settings.learning_rate
        )
    if settings.name == "newton" and not has_exact_hessian(len(objective.basis), objective.loss.outputs):
        raise InvalidOptionError(
            f"The solver `newton` takes up to {MOST_DENSE_TERMS:,} coefficients and {MOST_COUPLED_OUTPUTS} classes. "
            "Leave `solver` out."
        )
    if objective.penalty.selects:
        return solve_proximal(objective, settings, start)
    if settings.name == "newton" or (settings.name == "auto" and suits_newton(objective)):
        return solve_newton(
            objective, objective.constant() if start is None else start, tol=tol, max_iter=max_iter
        )
    return solve_lbfgs(objective, start, tol=tol, max_iter=max_iter)
