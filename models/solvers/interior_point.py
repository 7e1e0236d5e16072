"""The exact minimum of a pinball loss over one block in memory, by Mehrotra's predictor-corrector method.

Each residual is split into `above - below`, and has a dual value between `weight * (level - 1)` and
`weight * level`. A lasso's absolute values are further residuals, of the coefficients from 0.
"""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array, Integers
from models.compute.basis import Basis
from models.compute.block import Block
from models.compute.gram import Gram
from models.solvers.curvature import Cholesky
from models.solvers.solution import Solution

MAX_ITER = 200
GAP = 1e-12
"""Of the size of y, for each unit of weight."""
INFEASIBILITY = 1e-9
"""The share of the first misfit in the dual's constraints that may remain."""
TO_THE_BOUNDARY = 0.9995
ZERO = 1e-8


@dataclass(frozen=True)
class PinballProblem:
    """`weights @ pinball(y - score) - pull @ coef + ridge @ coef² / 2 + slopes @ abs(coef)`"""

    block: Block
    basis: Basis
    level: float
    weights: Array
    pull: Array
    ridge: Array
    slopes: Array

    def solve(self, start: Array, size: float, max_iter: int | None) -> Solution:
        """`size` is about the spread of y. Where there are many minima, it gives one in their midst."""
        absolute = self._absolute
        y = np.append(self.block.y[0], np.zeros(len(absolute)))
        high = np.append(self.weights * self.level, self.slopes[absolute])
        low = np.append(self.weights * (self.level - 1), -self.slopes[absolute])
        coef, room, residual = start.copy(), np.array([high, -low]), y - self._score(start)
        margin = max(float(abs(residual).mean()), GAP * size)
        parts = np.array([residual.clip(0), -residual.clip(max=0)]) + margin * room[::-1] / (high - low)
        curve, misfit, enough = [], 1.0, GAP * size * float(self.weights.sum())
        while True:
            loss = np.maximum(high * residual, low * residual).sum()
            curve.append(float(loss + (self.ridge * coef / 2 - self.pull) @ coef))
            gap = float(np.vdot(parts, room))
            converged = gap <= enough and misfit <= INFEASIBILITY
            if converged or len(curve) > (max_iter or MAX_ITER) or not np.isfinite(gap):
                break
            imbalance = self._project(high - room[0]) + self.pull - self.ridge * coef
            step, of_parts, of_room, forward, back = self._step(parts, room, residual, imbalance)
            coef, parts, room = coef + forward * step, parts + forward * of_parts, room + back * of_room
            residual, misfit = y - self._score(coef), misfit * (1 - back)
        coef[absolute[abs(coef[absolute]) < ZERO * size]] = 0
        return Solution("interior_point", coef[None, None], converged, curve)

    @property
    def _absolute(self) -> Integers:
        return np.flatnonzero(self.slopes)

    def _step(
        self, parts: Array, room: Array, residual: Array, imbalance: Array
    ) -> tuple[Array, Array, Array, float, float]:
        """In the coefficients, the residuals' parts and the duals' room; and the primal and dual lengths."""
        stiffness, rows = 1 / (parts / room).sum(axis=0), self.block.rows
        diagonal = self.ridge.copy()
        diagonal[self._absolute] += stiffness[rows:]
        factor = Cholesky.of(
            self.basis.restrict(Gram.of(self.block, stiffness[:rows]).to_dense()) + np.diag(diagonal)
        )

        def aim(products: Array) -> tuple[Array, Array, Array, float, float]:
            """Newton's step towards these values of `parts * room`."""
            wanted = products / room
            pulls = stiffness * (residual - wanted[0] + wanted[1])
            step = factor.solve(imbalance + self._project(pulls))
            of_room = (pulls - stiffness * self._score(step)) * np.array([[-1.0], [1.0]])
            of_parts = wanted - parts - parts * of_room / room
            forward, back = _reach(parts, of_parts), _reach(room, of_room)
            if self.ridge.any():  # It ties the coefficients to the duals.
                forward = back = min(forward, back)
            return step, of_parts, of_room, forward, back

        _, of_parts, of_room, forward, back = aim(np.zeros_like(parts))
        gap, reached = np.vdot(parts, room), np.vdot(parts + forward * of_parts, room + back * of_room)
        # The path is weighted, so that a row of weight 2 acts as two rows.
        shares = room.sum(axis=0) / room.sum() / 2
        return aim(gap * min(float(reached / gap), 1) ** 3 * shares - forward * back * of_parts * of_room)

    def _score(self, coef: Array) -> Array:
        return np.append(self.block.score(self.basis.to_slots(coef[None]))[0], coef[self._absolute])

    def _project(self, duals: Array) -> Array:
        total = self.basis.from_slots(self.block.project(duals[None, : self.block.rows]))[0]
        total[self._absolute] += duals[self.block.rows :]
        return np.asarray(total)


def _reach(values: Array, step: Array) -> float:
    """The longest share of a step that keeps positive values so."""
    return TO_THE_BOUNDARY / max(TO_THE_BOUNDARY, float(-(step / values).min()))
