"""One level's coefficients, in bounded memory.

A small table is solved whole. For a large one, Newton's method on a rounded loss comes near, and only the rows
nearest to that fit are then solved exactly. The others keep their sides, which one more pass confirms. This
follows Portnoy and Koenker (1997). Where too many rows tie for that, the rounding is narrowed until it is negligible.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from models.arrays import Array
from models.compute.block import Block, join
from models.compute.engine import Engine, add_each
from models.compute.objective import Objective
from models.families.losses.pinball import Pinball, pinball
from models.solvers.curvature import exact_hessian
from models.solvers.interior_point import GAP, PinballProblem
from models.solvers.iterative import solve
from models.solvers.solution import Solution, SolverSettings

FEWEST_NEAR_ROWS = 2500
NEAR_ROWS_A_TERM = 20
MOST_NEAR_ROWS = 50_000
NARROWING = 5
LEAST_WIDTH = 1e-10
"""Of the size of y."""
STAGE_TOL = 1e-4
"""Of the width."""
STAGE_STEPS = 200
EXACT_TRIES = 4
EXACT_STEPS = 60
SKETCH = 8
"""Random directions, which are enough to tell about how freely the fit moves at a row."""


@dataclass(frozen=True)
class QuantileFit:
    objective: Objective
    """Its loss is ignored."""
    level: float
    size: float
    """About the spread of y."""
    max_iter: int | None = None

    def solve(self, start: Array | None = None) -> Solution:
        """`start` is `[parameters]`."""
        objective = self.objective
        # No row can pull harder than its own size, so a steeper lasso than that leaves nothing to solve.
        if objective.slopes.any() and not (free := objective.slopes <= self._largest_pulls()).all():
            coef, kept = np.zeros((1, 1, len(free))), np.flatnonzero(free)
            if not len(kept):
                return Solution("interior_point", coef, True, [self._measure(coef[0, 0])])
            fewer = replace(self, objective=replace(objective, basis=objective.basis.keep(kept)))
            found = fewer.solve(None if start is None else start[kept])
            coef[:, :, kept] = found.coef
            return replace(found, coef=coef)
        if self._sample is objective.engine:
            return self._solve_whole(objective, start)
        if start is None:  # A sample may lack a level, which a faint ridge then settles.
            faint = replace(objective, engine=self._sample, least_alpha=1e-6 / self.size)
            start = self._solve_whole(faint, None, 1e6).coef[0, 0]
        return self._solve_in_stages(start)

    @cached_property
    def _near_rows(self) -> int:
        terms, rows = len(self.objective.basis), self.objective.engine.rows
        wanted = max(FEWEST_NEAR_ROWS, NEAR_ROWS_A_TERM * terms, 2 * (terms * rows) ** 0.5)
        return int(min(wanted, MOST_NEAR_ROWS))

    @cached_property
    def _sample(self) -> Engine:
        return self.objective.engine.sample(self._near_rows)

    @cached_property
    def _sampled(self) -> Block:
        return join(self._sample.collect(_itself))

    def _solve_whole(self, objective: Objective, start: Array | None, looseness: float = 1) -> Solution:
        if start is None:
            start = np.zeros(len(objective.basis))
            start[0] = np.quantile(self._sampled.y, self.level) * objective.basis.has_intercept
        problem = self._restrict(objective, self._sampled, np.zeros(len(start)))
        return problem.solve(start, self.size * looseness, self.max_iter)

    def _solve_in_stages(self, coef: Array) -> Solution:
        least, curve, tries = LEAST_WIDTH * self.size, list[float](), 0
        width = max(self._typical_residual(coef), self.size * 1e-3) / 2
        value = float(abs(self._residuals(coef)).mean()) + width
        while True:
            rounded = replace(self.objective, loss=Pinball((self.level,), width))
            settings = SolverSettings("newton", self.max_iter or STAGE_STEPS, STAGE_TOL * width / value)
            stage = solve(rounded, settings, coef[None, None])
            coef, value = stage.coef[0, 0], stage.loss_curve[-1]
            curve += stage.loss_curve[bool(curve) :]
            if width <= least:
                return replace(stage, loss_curve=[*curve, self._measure(coef)])
            if tries < EXACT_TRIES and width <= self._typical_residual(coef) / NARROWING:
                tries += 1
                if exact := self._solve_near(rounded, coef):
                    return replace(exact, loss_curve=[*curve, *exact.loss_curve])
            width = max(width / NARROWING, least)

    def _solve_near(self, rounded: Objective, coef: Array) -> Solution | None:
        """The exact minimum, if the rows that are not near `coef` keep their sides there."""
        objective, basis, weight = self.objective, self.objective.basis, float(self.objective.weight[0])
        root = exact_hessian(rounded, 0, coef[None]).inverse_root()
        sketch = basis.to_slots(np.random.default_rng(0).normal(size=(SKETCH, len(root))) @ root.T)
        before = objective.to_slots(coef[None])
        near, pull = objective.engine.reduce(
            partial(_find_near, self.level, before, sketch, self._near_rows),
            partial(_merge_near, self._near_rows),
        )
        pull = basis.from_slots(pull - near.project(near.weigh(near.y[1:2])))[0] / weight
        found = self._restrict(objective, near, pull).solve(coef, self.size, self.max_iter or EXACT_STEPS)
        if not found.converged:
            return None
        after = objective.to_slots(found.coef)
        loss, crossed = objective.engine.reduce(partial(_sum_crossings, self.level, before, after), add_each)
        crossed -= _crossings(self.level, near.y[1], near.y[0] - near.score(after)[0], near)
        if crossed > GAP * self.size * float(near.weigh(np.ones(near.rows)).sum()):
            return None
        return replace(found, loss_curve=[loss / weight + float(objective.penalise(found.coef)[0])])

    def _restrict(self, objective: Objective, rows: Block, pull: Array) -> PinballProblem:
        weights = rows.weigh(np.ones(rows.rows)) / objective.weight[0]
        return PinballProblem(
            rows, objective.basis, self.level, weights, pull, objective.ridge, objective.slopes
        )

    def _measure(self, coef: Array) -> float:
        slots, objective = self.objective.to_slots(coef[None]), self.objective
        loss = objective.engine.reduce(partial(_sum_crossings, self.level, slots, slots), add_each)[0]
        return float(loss / objective.weight[0] + objective.penalise(coef[None, None])[0])

    def _residuals(self, coef: Array) -> Array:
        return np.asarray(self._sampled.y - self._sampled.score(self.objective.to_slots(coef[None])))

    def _typical_residual(self, coef: Array) -> float:
        return float(np.median(abs(self._residuals(coef))))

    def _largest_pulls(self) -> Array:
        sizes = self.objective.engine.reduce(_sum_sizes) / self.objective.weight[0]
        return np.asarray(abs(self.objective.basis.matrix).T @ sizes)


def _itself(block: Block) -> Block:
    return block


def _sum_sizes(block: Block) -> Array:
    runs = [replace(run, values=None if run.values is None else abs(run.values)) for run in block.runs]
    return np.asarray(Block(abs(block.dense), runs).project(block.weigh(np.ones((1, block.rows))))[0])


def _find_near(level: float, slots: Array, sketch: Array, most: int, block: Block) -> tuple[Block, Array]:
    """Its nearest rows, whose y gains their sides and their distances; and the pull of all its rows."""
    residual = block.y - block.score(slots)
    sides, distances = (
        np.where(residual < 0, level - 1, level),
        residual**2 / (block.score(sketch) ** 2).sum(axis=0),
    )
    marked = replace(block, y=np.vstack([block.y, sides, distances]))
    return _keep_nearest(marked, most), block.project(block.weigh(sides))


def _merge_near(most: int, first: tuple[Block, Array], second: tuple[Block, Array]) -> tuple[Block, Array]:
    return _keep_nearest(join([first[0], second[0]]), most), first[1] + second[1]


def _keep_nearest(block: Block, most: int) -> Block:
    return block if block.rows <= most else block.take(np.sort(np.argpartition(block.y[2], most)[:most]))


def _sum_crossings(level: float, before: Array, after: Array, block: Block) -> tuple[float, float]:
    """The loss under the weights `after`, and the part of it that is owed to rows that have changed sides."""
    sides, residual = level - (block.y[0] - block.score(before)[0] < 0), block.y[0] - block.score(after)[0]
    return float(block.weigh(pinball(level, residual)).sum()), _crossings(level, sides, residual, block)


def _crossings(level: float, sides: Array, residual: Array, block: Block) -> float:
    return float(block.weigh(pinball(level, residual) - sides * residual).sum())
