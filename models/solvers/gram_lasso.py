"""Least squares under an l1 penalty, from the folds' Gram matrices: no alpha costs a pass over the rows."""

import numpy as np

from models.arrays import Array
from models.compute.basis import Basis
from models.compute.penalty import Penalty
from models.solvers.active_set import ActiveSet
from models.solvers.least_squares import Folds, LeastSquares

MOST_GRAM_TERMS = 1000
"""Each fold keeps a few squares of this side."""


class GramLasso:
    def __init__(self, least_squares: LeastSquares, basis: Basis, folds: Folds, shift: float) -> None:
        """`shift` is that of `least_squares`."""
        weight = sum(
            own for fold, own in least_squares.fold_weights.items() if folds is None or fold in folds
        )
        gram, moment = least_squares.normal_equations(basis, folds)
        self._gram, self._moment, self._basis = gram / weight, moment / weight, basis
        self._shift = shift * (np.arange(len(basis)) == 0)
        self._last: tuple[Array, ActiveSet] | None = None

    def solve(self, penalty: Penalty, start: Array | None) -> tuple[Array, bool]:
        """`[parameters]`, and whether they are the minimum."""
        ridge = penalty.curvature(self._basis)
        if self._last is None or not np.array_equal(ridge, self._last[0]):
            self._last = ridge, ActiveSet(self._gram + np.diag(ridge))
        coef = np.zeros(len(ridge)) if start is None else start.ravel() - self._shift
        gradient = self._gram @ coef + ridge * coef - self._moment
        coef, converged = self._last[1].minimise(coef, gradient, penalty.slopes(self._basis))
        return coef + self._shift, converged
