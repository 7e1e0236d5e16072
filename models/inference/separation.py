"""Separation: when some direction fits the classes ever better, so that no best finite coefficients exist.

If a Newton step from near the minimum moves no row's log-odds by as much as 1, the residuals after
that step keep their signs and balance exactly, which proves that a finite minimum exists (Gordan's
theorem). Under separation, each step keeps moving the separated rows by about 1.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from models.arrays import Array
from models.compute.basis import Basis
from models.compute.block import Block
from models.compute.engine import Pass, run_together
from models.compute.objective import Objective, Outcome
from models.names import quote_all
from models.solvers.curvature import Cholesky, has_exact_hessian, plan_hessian
from models.solvers.descent import descend
from models.solvers.iterative import suits_newton
from models.solvers.lbfgs import Memory, solve_lbfgs
from models.solvers.newton import solve_newton
from models.solvers.solution import Solution

TOL = 1e-10
"""Loose enough that separated rows still weigh more than rounding in the Hessian."""
NO_LOSS = 1e-14
"""Only separable classes get here, and further steps would be lost in rounding."""
LARGEST_SAFE_MOVE = 0.25
LBFGS_STEPS = 40
NEAR_TOL = 1e-4
"""The step that meets it is still taken, and then a Newton step."""
NEAR_STEPS = 10
LARGEST_LAST_MOVE = 0.01
"""A Newton step leaves about half the square of its move."""


class Classes(Protocol):
    """The words for a target's classes. Those of a quantity are 0, and above 0."""

    @property
    def separable(self) -> str: ...

    def describe_absence(self, problem: int, value: int, where: str) -> str:
        """A clause that says that no row with the level `where` has this value of `y`."""

    def describe_problem(self, problem: int) -> str: ...


@dataclass(frozen=True)
class Separation:
    cause: str
    """A clause that names the cause."""
    columns: list[str]

    subject: str
    """A clause that says what is wrong."""

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}. Without a penalty the coefficients would grow for ever."

    @property
    def bias(self) -> str:
        return f"{self.subject}, so the estimates owe their size to a penalty rather than to the data."


@dataclass(frozen=True)
class Maximum:
    """The maximum-likelihood fit, with each problem's Hessian if that is small enough to have."""

    solution: Solution
    hessians: list[Cholesky]


def find_pure_level(objective: Objective, classes: Classes, levels: Basis) -> Separation | None:
    """A level in which some class never occurs. `levels` has a parameter for every level."""
    indicators = [own for own in levels.parameters if own.levels and not own.elements]
    if not indicators:
        return None
    outcome = objective.outcome
    counts = objective.engine.reduce(partial(_count_classes, outcome))[
        :, :, [own.entries[0][0] for own in indicators]
    ]
    lacking = (counts == 0) & counts.any(axis=1, keepdims=True)
    if not outcome.values:  # A quantity need never be 0.
        lacking[:, 0] = False
    if not lacking.any():
        return None
    position, value, first = np.argwhere(lacking)[0].tolist()
    pure = [indicators[index] for index in lacking.any(axis=(0, 1)).nonzero()[0]]
    where = f"{indicators[first].name} ({counts[position, :, first].sum():,.0f} rows)"
    cause = classes.describe_absence(int(outcome.problems[position]), value, where)
    if len(pure) > 1:
        cause += (
            f", and {len(pure) - 1:,} more levels {'lack a class' if outcome.values else 'have none'} too"
        )
    return Separation(cause, [name for own in pure for name in own.columns], classes.separable)


def maximise_likelihood(
    objective: Objective, classes: Classes, near: Maximum | None = None
) -> Maximum | Separation:
    """For cross-entropy with no penalty, and no duplicate terms. A fold may be given the maximum of all the rows."""
    start, curve = objective.constant(), list[float]()
    if not suits_newton(objective):
        if near and (nearby := _maximise_from(objective, near)):
            return nearby
        exact = has_exact_hessian(len(objective.basis), objective.loss.outputs)
        solution = solve_lbfgs(objective, None, tol=None, max_iter=LBFGS_STEPS if exact else None)
        if not exact:
            return _find_complete(objective, classes, solution.coef) or Maximum(solution, [])
        if solution.converged and isinstance(found := _certify(objective, classes, solution), Maximum):
            return found
        start, curve = solution.coef, list(solution.loss_curve[:-1])
    solution = solve_newton(
        objective, start, tol=TOL, max_iter=None, enough=NO_LOSS if objective.outcome.values else -np.inf
    )
    return _certify(objective, classes, replace(solution, loss_curve=[*curve, *solution.loss_curve]))


def _maximise_from(objective: Objective, near: Maximum) -> Maximum | None:
    """Usually in two passes. None unless the last step is so short that the held-out rows have left no trace."""
    directions = [Memory(own.solve, None, 0) for own in near.hessians]
    solution = descend("lbfgs", objective, near.solution.coef, directions, tol=NEAR_TOL, max_iter=NEAR_STEPS)
    step = _NewtonStep(objective, solution)
    return step.take() if step.measure_moves(LARGEST_LAST_MOVE).max() < LARGEST_LAST_MOVE else None


def _certify(objective: Objective, classes: Classes, solution: Solution) -> Maximum | Separation:
    step = _NewtonStep(objective, solution)
    # A row on the wrong side costs at least log 2, so only a tiny loss can mean that there is none.
    if step.values.min() < 1e-6 and (complete := _find_complete(objective, classes, solution.coef)):
        return complete
    moves = step.measure_moves(LARGEST_SAFE_MOVE)
    if moves.max() < LARGEST_SAFE_MOVE:
        return step.take()
    if not solution.converged:
        return Maximum(solution, [])
    position = int(moves.argmax())
    return _describe(objective, classes, position, step.steps[position], "in part of the table")


class _NewtonStep:
    """From a solution, in one pass for each problem."""

    def __init__(self, objective: Objective, solution: Solution) -> None:
        self._objective, self._solution = objective, solution
        first, *others = (plan_hessian(objective, *own) for own in enumerate(solution.coef))
        (self.values, gradients), hessian, self._longest_row = run_together(
            objective.engine,
            objective.plan_evaluation(solution.coef),
            first,
            Pass(_longest_row, _greater, float),
        )
        self._hessians = [hessian, *(own.run(objective.engine) for own in others)]
        self.steps = np.stack(
            [-own.solve(slope) for own, slope in zip(self._hessians, gradients, strict=True)]
        )

    def measure_moves(self, enough: float) -> Array:
        """The most that it changes a score in each problem. A bound that is under `enough` saves the pass."""
        slots = self._objective.basis.to_slots(self.steps.reshape(-1, self.steps.shape[2]))
        moves = self._longest_row * np.linalg.norm(slots, axis=1)
        if not moves.max() < enough:
            moves = self._objective.engine.reduce(partial(_largest_moves, slots), _greater)
        return np.asarray(moves.reshape(len(self.steps), -1).max(axis=1))

    def take(self) -> Maximum:
        solution = self._solution
        return Maximum(replace(solution, coef=solution.coef + self.steps, converged=True), self._hessians)


def _find_complete(objective: Objective, classes: Classes, coef: Array) -> Separation | None:
    if not objective.outcome.values:
        return None
    least = partial(_least_margins, objective.outcome, objective.to_slots(coef))
    margins = objective.engine.reduce(least, _lesser)
    if margins.max() <= 0:
        return None
    position = int(margins.argmax())
    return _describe(objective, classes, position, coef[position], "in every row")


def _describe(
    objective: Objective, classes: Classes, position: int, direction: Array, extent: str
) -> Separation:
    """Blames the terms that separate a class on their own, or else those that the direction leans on."""
    basis, outcome = objective.basis, objective.outcome.only([position])
    # Per class and dense slot: the highest value and the negated lowest.
    extremes = objective.engine.reduce(partial(_class_extremes, outcome), _greater)
    alone = np.zeros(extremes.shape[2], dtype=bool)
    for value, own in enumerate(extremes):
        others = np.delete(extremes, value, axis=0).max(axis=0)
        alone |= (own[0] <= -others[1]) | (others[0] <= -own[1])
    blamed = [term for term, slot in enumerate(basis.own_slots) if 0 < slot < len(alone) and alone[slot]]
    manner = "on its own" if len(blamed) == 1 else "each on its own"
    if not blamed:
        sizes = abs(direction).max(axis=0) * (basis.penalty > 0)
        blamed = [term for term in np.argsort(-sizes).tolist() if sizes[term] >= 0.1 * sizes.max()]
        manner = "together"
    columns = list(dict.fromkeys(name for term in blamed for name in basis.parameters[term].columns))
    what = classes.describe_problem(int(outcome.problems[0]))
    verb = "tells" if len(columns) == 1 else "tell"
    return Separation(
        f"{quote_all(columns)} {manner} {verb} {what} without error {extent}", columns, classes.separable
    )


def _greater(first: Array, second: Array) -> Array:
    return np.maximum(first, second)


def _lesser(first: Array, second: Array) -> Array:
    return np.minimum(first, second)


def _classes(outcome: Outcome, block: Block) -> Array:
    y = outcome.read(block)[0]
    return y if outcome.values else np.sign(y)


def _count_classes(outcome: Outcome, block: Block) -> Array:
    """`[problems, classes, slots]`"""
    values = np.arange(outcome.values or 2)[:, None]
    return np.stack(
        [
            block.project((row == values) * (1.0 if block.counts is None else block.counts))
            for row in _classes(outcome, block)
        ]
    )


def _longest_row(block: Block) -> Array:
    squares = np.einsum("ij,ij->j", block.dense, block.dense)
    for run in block.runs:
        squares += 1 if run.values is None else run.values**2
    for scatter in block.scatters:
        squares += scatter.matrix.power(2).sum(axis=1)
    return np.asarray(np.sqrt(squares.max()))


def _largest_moves(coef: Array, block: Block) -> Array:
    return np.asarray(abs(block.score(coef)).max(axis=1))


def _least_margins(outcome: Outcome, coef: Array, block: Block) -> Array:
    """By how much the right class's score beats the next, in each problem's worst row."""
    y, score = outcome.read(block)[0], block.score(coef)
    if not outcome.exclusive:
        return np.asarray(((2 * y - 1) * score).min(axis=1))
    score = np.vstack([np.zeros(block.rows), score])
    own = y == np.arange(len(score))[:, None]
    return np.array([((score * own).sum(axis=0) - np.where(own, -np.inf, score).max(axis=0)).min()])


def _class_extremes(outcome: Outcome, block: Block) -> Array:
    y = _classes(outcome, block)[0]
    parts = [block.dense[:, y == value] for value in range(outcome.values or 2)]
    return np.array(
        [[part.max(axis=1, initial=-np.inf), -part.min(axis=1, initial=np.inf)] for part in parts]
    )
