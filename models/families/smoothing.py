"""What a family is handed to fit smooth terms, and what it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from models.arrays import Array
from models.compute.objective import Objective
from models.compute.prior import Prior
from models.shapes import Label
from models.solvers.reml import Belief, Smoothed, solve_reml

Beliefs = Sequence[Mapping[str, Belief]]
"""Of each part."""


@dataclass(frozen=True)
class SmoothTask:
    objective: Objective
    priors: Sequence[Prior]
    start: Beliefs
    dispersion: float | None
    """None if it is to be estimated."""
    quadratic: bool
    """Of the loss."""

    def start_of(self, part: int) -> Mapping[str, Belief]:
        return self.start[part] if self.start else {}

    def solve(self, objective: Objective, start: Mapping[str, Belief]) -> Smoothed:
        """`objective` has one problem, and may have parameters of its own after the intercept."""
        added = len(objective.basis) - len(self.objective.basis)
        priors = [replace(own, parameters=own.parameters + added) for own in self.priors]
        return solve_reml(objective, priors, start, dispersion=self.dispersion, quadratic=self.quadratic)


@dataclass(frozen=True)
class SmoothPart:
    """Some curves that were fitted together, with one set of strengths."""

    fit: Smoothed
    classes: Sequence[Label | None] = (None,)
    """Of each output."""
    quantile: float | None = None
    added: int = 0
    """How many parameters of its own follow the intercept."""
    loss_factor: float = 1.0
    """From the mean loss of its own objective to that of the family's."""

    @property
    def loss(self) -> float:
        return self.loss_factor * (self.fit.solution.loss_curve[-1] - self.fit.penalty)


SmoothResult = tuple[Array, list[SmoothPart]]
"""The coefficients of the task's objective, and the parts that gave them."""
