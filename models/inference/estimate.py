"""The coefficients of one fit, with what its solver learnt on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.arrays import Array, Integers
from models.compute.basis import Basis
from models.compute.gram import Sparse
from models.compute.objective import Objective
from models.solvers.curvature import Cholesky
from models.solvers.least_squares import Factor
from models.solvers.solution import Solution


@dataclass(frozen=True)
class Estimate:
    basis: Basis
    """The model's parameters, duplicates included."""
    objective: Objective
    solution: Solution
    axes: Array | Sparse | None = None
    """From the objective's parameters to the model's, if they differ."""
    factor: Factor | None = None
    """Of X'WX, where duplicates were looked for or the fit was direct."""
    remainder: Array | None = None
    """What rounding took off the coefficients, if it is known."""
    hessians: Sequence[Cholesky] = ()

    @property
    def alpha(self) -> float:
        return self.objective.penalty.alpha

    @property
    def rank(self) -> int:
        """The coefficients that were estimated, where there is no penalty."""
        parameters = len(self.basis) if self.factor is None else len(self.factor.kept)
        return parameters * len(self.fitted_scores)

    @property
    def degrees_of_freedom(self) -> int:
        """Of the residuals of a fit to all the rows."""
        return self.objective.outcome.observations * len(self.objective.outcome.problems) - self.rank

    @cached_property
    def fitted_scores(self) -> Integers:
        """All but that of a pinned class, and those of labels that never vary."""
        outcome, outputs = self.objective.outcome, self.solution.coef.shape[1]
        if outcome.exclusive or outputs > 1:
            return np.arange(len(outcome.fixed_scores))[-outputs:]
        return outcome.problems

    @cached_property
    def coef(self) -> Array:
        """`[scores, parameters]`"""
        fitted = self.solution.coef.reshape(len(self.fitted_scores), -1)
        fixed = self.objective.outcome.fixed_scores
        coef = np.zeros((len(fixed), len(self.basis)))
        if self.basis.has_intercept:
            coef[:, 0] = fixed
        coef[self.fitted_scores] = fitted if self.axes is None else fitted @ self.axes
        return coef

    @cached_property
    def slots(self) -> Array:
        """`[scores, slots]`: what a block is scored with."""
        slots = self.basis.to_weights(self.coef)
        if not self.basis.has_intercept:
            slots[:, 0] += self.objective.outcome.fixed_scores
        return slots
