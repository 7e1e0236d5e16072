"""Descent with a backtracking line search. The problems of an objective go in lockstep and share each pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.compute.objective import Objective
from models.solvers.solution import Solution

Direction = Callable[[Array, Array], Array]
"""From one problem's coefficients and gradient to its next step, which should about reach the minimum."""

SUFFICIENT_DECREASE = 1e-4
ROUNDING = 1e-15
MOST_BACKTRACKS = 60
NEGLIGIBLE_SHARE = 1e-8
"""Of the starting objective: the scale that `tol` refers to when the minimum is about zero."""


@dataclass
class _Search:
    """One problem's progress."""

    direction: Direction
    coef: Array
    value: float
    tol: float
    steps_left: int
    floor: float
    enough: float
    length: float = 1.0
    backtracks: int = 0
    converged: bool = False
    active: bool = True

    def aim(self, gradient: Array) -> None:
        self.step = self.direction(self.coef, gradient)
        self.slope = float(np.vdot(gradient, self.step))
        self.length, self.backtracks = 1.0, 0
        # On a quadratic, a full step gains half its slope: that estimates the distance to the minimum.
        self.converged = abs(self.slope) / 2 <= self.tol * max(self.value, self.floor)
        self.active = (
            not self.converged and self.slope < 0 and self.steps_left > 0 and self.value > self.enough
        )

    def trial(self) -> Array:
        return self.coef + self.length * self.step

    def judge(self, value: float, gradient: Array) -> bool:
        """Accept the trial or shorten it."""
        expected = self.length * self.slope
        if value <= self.value + SUFFICIENT_DECREASE * expected + ROUNDING * self.value:
            self.coef, self.value = self.trial(), value
            self.steps_left -= 1
            self.aim(gradient)
            return True
        parabola = -expected / (2 * (value - self.value - expected)) if np.isfinite(value) else 0
        self.length *= min(max(parabola, 0.1), 0.5)
        self.backtracks += 1
        self.active = self.backtracks < MOST_BACKTRACKS
        return False


def descend(
    name: str,
    objective: Objective,
    start: Array,
    directions: Sequence[Direction],
    *,
    tol: float,
    max_iter: int,
    enough: float = -np.inf,
) -> Solution:
    """A problem stops, converged or not, once its value is down to `enough`."""
    values, gradients = objective.evaluate(start)
    searches = [
        _Search(direction, coef, value, tol, max_iter, NEGLIGIBLE_SHARE * value, enough)
        for direction, coef, value in zip(directions, start, values.tolist(), strict=True)
    ]
    for search, gradient in zip(searches, gradients, strict=True):
        search.aim(gradient)
    curve = [float(values.sum())]
    while positions := [position for position, search in enumerate(searches) if search.active]:
        values, gradients = objective.evaluate(
            np.stack([searches[p].trial() for p in positions]), np.array(positions)
        )
        moved = [
            searches[p].judge(v, g) for p, v, g in zip(positions, values.tolist(), gradients, strict=True)
        ]
        if any(moved):
            curve.append(sum(search.value for search in searches))
    # The last step costs no pass, and is too short to need checking.
    coef = np.stack([search.trial() if search.converged else search.coef for search in searches])
    return Solution(name, coef, all(search.converged for search in searches), curve)
