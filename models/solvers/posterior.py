"""The curvature of a loss plus its priors, in a form that can be solved with and inverted.

It only preconditions the steps and counts degrees of freedom, so it may be rough. It is summed in single precision
over a sample of the rows. Each output is taken apart from the others, and so is each parameter of a ridge that is
too long for the dense core.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol, runtime_checkable

import numpy as np

from models.arrays import Array, Integers
from models.compute.block import Block
from models.compute.engine import Engine, add_each
from models.compute.gram import Sparse
from models.compute.loss import Loss
from models.compute.objective import Objective, Outcome
from models.solvers.curvature import Cholesky

EXPANDED_CELLS = 2_000_000


@dataclass(frozen=True)
class Information:
    """Of the total loss of one problem."""

    core: Integers
    squares: Array
    """`[outputs, core, core]`"""
    diagonal: Array
    """`[outputs, parameters]`"""

    @classmethod
    def of(cls, objective: Objective, sample: Engine, coef: Array, core: Integers) -> "Information":
        curve = partial(_curve, objective.loss, objective.outcome, objective.to_slots(coef))
        matrix, rows = objective.basis.matrix, objective.engine.rows
        squares = sample.reduce(partial(_sum_squares, curve, matrix[:, core])) * (rows / sample.rows)
        diagonal, places = np.zeros(coef.shape[1:]), np.arange(len(core))
        if len(core) < len(objective.basis) or sample.rows < rows:
            diagonal = objective.engine.reduce(partial(_sum_diagonal, curve))[:, objective.basis.own_slots]
        # A level that the sample all but missed would otherwise take wild steps.
        squares[:, places, places] += (diagonal[:, core] - 2 * squares[:, places, places]).clip(0)
        diagonal[:, core] = squares[:, places, places]
        return cls(core, squares, diagonal)


class Posterior:
    def __init__(self, information: Information, precision: Sparse) -> None:
        """`precision` is that of the priors, `[parameters, parameters]`."""
        self._core = core = information.core
        square = precision[core][:, core].toarray()
        self._factors = [Cholesky.of(own + square) for own in information.squares]
        self._diagonal = (information.diagonal + precision.diagonal()).clip(1e-300)
        self._places = np.full(precision.shape[0], -1)
        self._places[core] = np.arange(len(core))

    def solve(self, gradient: Array) -> Array:
        """`[outputs, parameters]`"""
        step: Array = gradient / self._diagonal
        for own, factor, row in zip(step, self._factors, gradient, strict=True):
            own[self._core] = factor.solve(row[self._core])
        return step

    def covariance(self, parameters: Integers) -> Array:
        """`[outputs, parameters, parameters]`, over the dispersion. They must be in the core."""
        places = self._places[parameters]
        return np.stack([(rows := root[places]) @ rows.T for root in self._roots])

    def variances(self, parameters: Integers) -> Array:
        """`[outputs, parameters]`"""
        if self.is_apart(parameters):
            return np.asarray(1 / self._diagonal[:, parameters])
        return np.stack([np.vecdot(rows := root[self._places[parameters]], rows) for root in self._roots])

    def is_apart(self, parameters: Integers) -> bool:
        return bool((self._places[parameters] < 0).any())

    @cached_property
    def _roots(self) -> Sequence[Array]:
        return [np.ascontiguousarray(factor.inverse_root()) for factor in self._factors]


def measure_dispersion(objective: Objective, sample: Engine, coef: Array) -> float:
    """Pearson's, before any degrees of freedom are taken off."""
    slots = objective.to_slots(coef)
    squares, curvature = sample.reduce(
        partial(_sum_pearson, objective.loss, objective.outcome, slots), add_each
    )
    return float(squares / (curvature or 1))


@runtime_checkable
class _KnowsOwnCurvature(Protocol):
    def own_curvature(self, y: Array, score: Array) -> Array: ...


def own_curvature(loss: Loss, y: Array, score: Array) -> Array:
    """`[outputs, n]`: of each score apart, a few rows at a time because the loss gives every pair."""
    if isinstance(loss, _KnowsOwnCurvature):
        return loss.own_curvature(y, score)
    step = max(16, EXPANDED_CELLS // loss.outputs**2)
    spans = (slice(start, start + step) for start in range(0, y.shape[1], step))
    # A diagonal is a view, which would keep all the pairs alive.
    return np.vstack([loss.curvature(y[:, span], score[:, span]).diagonal().copy() for span in spans]).T


def _curve(loss: Loss, outcome: Outcome, slots: Array, block: Block) -> Array:
    """`[outputs, n]`"""
    y, weights = outcome.read(block)
    return np.asarray(own_curvature(loss, y, block.score(slots)) * (1 if weights is None else weights))


def _sum_squares(curve: Callable[[Block], Array], matrix: Sparse, block: Block) -> Array:
    roots, X = (
        np.sqrt(curve(block).clip(0)).astype(np.float32),
        (block.to_sparse() @ matrix).astype(np.float32),
    )
    squares, step = np.zeros((len(roots), X.shape[1], X.shape[1])), max(256, EXPANDED_CELLS // X.shape[1])
    for start in range(0, block.rows, step):
        rows = X[start : start + step].toarray()
        for square, root in zip(squares, roots[:, start : start + step], strict=True):
            square += (rooted := rows * root[:, None]).T @ rooted
    return squares


def _sum_diagonal(curve: Callable[[Block], Array], block: Block) -> Array:
    runs = [replace(run, values=None if run.values is None else run.values**2) for run in block.runs]
    scatters = [replace(own, values=own.values**2) for own in block.scatters]
    return Block(block.dense**2, runs, scatters=scatters).project(curve(block))


def _sum_pearson(loss: Loss, outcome: Outcome, slots: Array, block: Block) -> tuple[float, float]:
    y, score = outcome.read(block)[0], block.score(slots)
    curvature = own_curvature(loss, y, score)
    squares = block.weigh(loss.evaluate(y, score)[1] ** 2)
    return float(squares.sum()), float(
        (curvature if block.counts is None else curvature * block.counts).sum()
    )
