"""What a solver is told, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Array


@dataclass(frozen=True)
class SolverSettings:
    """None leaves the choice to the solver."""

    name: str = "auto"
    max_iter: int | None = None
    tol: float | None = None
    learning_rate: float | None = None


@dataclass(frozen=True)
class Solution:
    name: str
    coef: Array
    """`[problems, outputs, terms]`"""
    converged: bool
    loss_curve: Sequence[float]
    """The objective, summed over problems, at the start and after each iteration."""

    @property
    def iterations(self) -> int:
        return len(self.loss_curve) - 1


def add_curves(solutions: Sequence[Solution]) -> list[float]:
    """The loss curve of parts that were solved one by one."""
    longest = max(own.iterations for own in solutions)
    curves = [np.pad(own.loss_curve, (0, longest - own.iterations), "edge") for own in solutions]
    return list(np.sum(curves, axis=0).tolist())
