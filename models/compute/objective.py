"""`sum(w * loss) / sum(w) + penalty` over the blocks of an engine.

Coefficients are `[problems, outputs, parameters]`.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from models.arrays import Array, Integers
from models.compute.basis import Basis
from models.compute.block import Block
from models.compute.engine import Engine, Pass, add_each
from models.compute.loss import Loss
from models.compute.penalty import Penalty


@dataclass(frozen=True)
class Outcome:
    """Which rows of a block's `y` are fitted, and how much each class weighs."""

    problems: Integers
    fixed_scores: Array
    """`[scores]`: those of the problems that are not fitted, and 0 for the rest."""
    values: int = 0
    """How many values a row of `y` can take, counted from 0; none if it is a quantity."""
    exclusive: bool = False
    """Those values are classes that compete, each with a score of its own."""
    class_weights: Array | None = None
    """`[rows of y, values of y]`"""
    observations: int = 0
    """In all the rows."""
    mean_class_weight: float = 1.0
    mean_offset: float = 0.0
    """What an intercept must give up to make room for the offsets."""

    def read(self, block: Block) -> tuple[Array, Array | None]:
        """`y` and its weights, which are `[n]` or `[problems, n]`."""
        y = block.y if len(self.problems) == len(block.y) else block.y[self.problems]
        if self.class_weights is None:
            return y, block.weights
        return y, block.weigh(
            np.take_along_axis(self.class_weights[self.problems], y.astype(np.intp), axis=1)
        )

    def only(self, positions: Integers | list[int]) -> "Outcome":
        return replace(self, problems=self.problems[positions])

    def sum(self, block: Block) -> tuple[Array, Array]:
        """Each problem's weight, and its weighted sum of y or of each class's indicator."""
        y, weights = self.read(block)
        if weights is None and not self.exclusive:
            return np.full(len(y), float(block.rows)), y.sum(axis=1, keepdims=True)
        weights = np.broadcast_to(1.0 if weights is None else weights, y.shape)
        if self.exclusive:
            by_class = np.bincount(y[0].astype(np.intp), weights[0], self.values)
            return weights.sum(axis=1), by_class[None].astype(float)
        return weights.sum(axis=1), (weights * y).sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Objective:
    engine: Engine
    basis: Basis
    loss: Loss
    outcome: Outcome
    penalty: Penalty
    least_alpha: float = 0.0
    """A ridge that stands in for a weaker penalty."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.outcome.problems), self.loss.outputs, len(self.basis)

    @property
    def weight(self) -> Array:
        """`sum(w)` of each problem."""
        return self._sums[0]

    @property
    def means(self) -> Array:
        """Of each problem's y, or the shares of its classes."""
        return np.asarray(self._sums[1] / self.weight[:, None])

    @cached_property
    def ridge(self) -> Array:
        return np.maximum(self.penalty.curvature(self.basis), self.least_alpha * self.basis.penalty)

    @cached_property
    def slopes(self) -> Array:
        """Of the penalty's absolute values. They count in a value, but have no part in a gradient."""
        return self.penalty.slopes(self.basis)

    def constant(self) -> Array:
        """The best coefficients that use the intercept alone."""
        coef = np.zeros(self.shape)
        if self.basis.has_intercept:
            coef[:, :, 0] = self.loss.constant(self.means) - self.outcome.mean_offset
        return coef

    def evaluate(self, coef: Array, positions: Integers | None = None) -> tuple[Array, Array]:
        """Values and gradients, in one pass, of the problems at `positions` or of all."""
        return self.plan_evaluation(coef, positions).run(self.engine)

    def plan_evaluation(self, coef: Array, positions: Integers | None = None) -> Pass[tuple[Array, Array]]:
        outcome = self.outcome if positions is None else self.outcome.only(positions)
        weight = self.weight if positions is None else self.weight[positions]

        def finish(sums: tuple[Array, Array]) -> tuple[Array, Array]:
            values, slots = sums
            gradient = self.basis.from_slots(slots).reshape(coef.shape) / weight[:, None, None]
            return values / weight + self.penalise(coef), gradient + self.ridge * coef

        return Pass(partial(_evaluate, self.loss, outcome, self.to_slots(coef)), add_each, finish)

    def penalise(self, coef: Array) -> Array:
        """Each problem's penalty."""
        return np.asarray((0.5 * self.ridge * coef * coef + self.slopes * abs(coef)).sum(axis=(1, 2)))

    def to_slots(self, coef: Array) -> Array:
        return self.basis.to_weights(coef.reshape(int(np.prod(coef.shape[:-1])), len(self.basis)))

    @cached_property
    def _sums(self) -> tuple[Array, Array]:
        sums: tuple[Array, Array] = self.engine.reduce(self.outcome.sum, add_each)
        return sums


def _evaluate(loss: Loss, outcome: Outcome, coef: Array, block: Block) -> tuple[Array, Array]:
    y, weights = outcome.read(block)
    values, slope = loss.evaluate(y, block.score(coef))
    if weights is not None:
        values *= weights
        slope *= weights
    return values.sum(axis=1), block.project(slope)
