"""Newton's method."""

from functools import partial
from math import inf

from models.arrays import Array
from models.compute.objective import Objective
from models.solvers.curvature import exact_hessian
from models.solvers.descent import descend
from models.solvers.solution import Solution

TOL = 1e-13
MAX_ITER = 200


def solve_newton(
    objective: Objective, start: Array, *, tol: float | None, max_iter: int | None, enough: float = -inf
) -> Solution:
    def direction(position: int, coef: Array, gradient: Array) -> Array:
        return -exact_hessian(objective, position, coef).solve(gradient)

    directions = [partial(direction, position) for position in range(len(start))]
    return descend(
        "newton", objective, start, directions, tol=tol or TOL, max_iter=max_iter or MAX_ITER, enough=enough
    )
