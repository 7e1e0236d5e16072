"""Hessians of an objective, exact or rough, in a form that can be solved with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy

from models.arrays import Array, Integers
from models.compute.basis import Basis
from models.compute.block import Block, Run
from models.compute.engine import Engine, Pass, add_each
from models.compute.gram import Gram
from models.compute.loss import Loss
from models.compute.objective import Objective, Outcome

Solve = Callable[[Array], Array]
"""Multiplies one problem's gradient, `[outputs, terms]`, by an inverse Hessian."""

MOST_DENSE_TERMS = 4000
"""The side of the largest square matrix that is factorised."""
MOST_COUPLED_OUTPUTS = 40
LONG_RUN_TERMS = 200
MOST_CROSS_CELLS = 30_000_000


def has_exact_hessian(terms: int, outputs: int) -> bool:
    return terms * outputs <= MOST_DENSE_TERMS and outputs <= MOST_COUPLED_OUTPUTS


@dataclass(frozen=True)
class Cholesky:
    """Of a matrix scaled to a unit diagonal, so that its accuracy does not depend on units."""

    upper: Array
    scale: Array

    @classmethod
    def of(cls, matrix: Array) -> "Cholesky":
        """A matrix that rounding has left short of positive definite is nudged until it is not."""
        diagonal = matrix.diagonal()
        scale = 1 / np.sqrt(np.where(diagonal > 1e-300, diagonal, 1))
        scaled = np.nan_to_num(matrix * scale * scale[:, None], copy=False)
        for nudge in 10.0 ** np.arange(-14, 7, 2):
            upper, failure = scipy.linalg.lapack.dpotrf(scaled)
            if not failure:
                break
            scaled.flat[:: len(scaled) + 1] += nudge
        return cls(upper, scale)

    def solve(self, gradient: Array) -> Array:
        if not gradient.size:
            return gradient
        solved, _ = scipy.linalg.lapack.dpotrs(self.upper, gradient.ravel() * self.scale)
        return np.asarray(solved * self.scale).reshape(gradient.shape)

    def inverse_root(self) -> Array:
        """B such that `B @ B.T` is the inverse."""
        return np.asarray(scipy.linalg.lapack.dtrtri(self.upper)[0] * self.scale[:, None])


def exact_hessian(objective: Objective, position: int, coef: Array) -> Cholesky:
    """Of one problem, at its `[outputs, terms]` coefficients."""
    return plan_hessian(objective, position, coef).run(objective.engine)


def plan_hessian(objective: Objective, position: int, coef: Array) -> Pass[Cholesky]:
    return Pass(_measure_curve(objective, position, coef), add_each, partial(_assemble, objective, position))


def _assemble(objective: Objective, position: int, grams: tuple[Gram, ...]) -> Cholesky:
    _, outputs, count = objective.shape
    hessian = np.empty((outputs, count, outputs, count))
    for a, b, gram in zip(*np.triu_indices(outputs), grams, strict=True):
        hessian[a, :, b] = hessian[b, :, a] = objective.basis.restrict(gram.to_dense())
    matrix = hessian.reshape(outputs * count, outputs * count) / objective.weight[position]
    matrix.flat[:: len(matrix) + 1] += np.tile(objective.ridge, outputs)
    return Cholesky.of(matrix)


def close_hessian(objective: Objective, position: int, coef: Array) -> Solve:
    """The exact Hessian, or for a long category one that is exact but for its missing values."""
    if objective.loss.outputs > 1 or not has_long_run(objective.basis):
        return exact_hessian(objective, position, coef).solve
    (gram,) = objective.engine.reduce(_measure_curve(objective, position, coef), add_each)
    return SchurGram.of(gram, objective.basis).factor(1 / objective.weight[position], objective.ridge)


def has_close_hessian(objective: Objective) -> bool:
    basis, outputs = objective.basis, objective.loss.outputs
    problems, rest = len(objective.outcome.problems), len(basis) - _count_apart(basis)
    if problems > 1 and problems * rest * len(basis) > MOST_DENSE_TERMS**2:  # Each would keep its own.
        return False
    return _can_split(basis) if outputs == 1 else has_exact_hessian(len(basis), outputs)


def has_long_run(basis: Basis) -> bool:
    return len(basis.longest_run) > LONG_RUN_TERMS


class RoughHessians:
    """Takes every row to have the mean curvature, so that one Gram matrix serves all classes and labels."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._split = _split_gram(objective.engine, objective.basis)
        self._factors: dict[int, Solve] = {}

    def at(self, coef: Array) -> list[Solve]:
        objective = self._objective
        measure = partial(_total_curvature, objective.loss, objective.outcome, objective.to_slots(coef))
        totals, row_weight = objective.engine.reduce(measure, add_each)
        return [
            self._solver(total / (weight * row_weight), row_weight)
            for total, weight in zip(totals, objective.weight, strict=True)
        ]

    def _solver(self, curvature: Array, row_weight: float) -> Solve:
        sizes, axes = np.linalg.eigh(np.nan_to_num(curvature))
        # Sizes are rounded to steps of a third, so that many classes share few factors.
        steps = np.round(np.log(np.maximum(sizes, 1e-12 / row_weight)) * 3).astype(int).tolist()
        for step in set(steps) - set(self._factors):
            self._factors[step] = self._split.factor(np.exp(step / 3), self._objective.ridge)
        factors = [self._factors[step] for step in steps]

        def solve(gradient: Array) -> Array:
            rotated = axes.T @ gradient
            return np.asarray(
                axes @ np.stack([factor(row) for factor, row in zip(factors, rotated, strict=True)])
            )

        return solve


def rough_diagonal(objective: Objective, coef: Array) -> Array:
    """`[problems, outputs, terms]`: about the Hessian's diagonal, as if every row had the mean curvature."""
    measure = partial(_total_curvature, objective.loss, objective.outcome, objective.to_slots(coef))
    totals, row_weight = objective.engine.reduce(measure, add_each)
    squares = objective.basis.matrix.power(2).T @ objective.engine.reduce(_sum_squares) / row_weight
    means = totals.diagonal(axis1=1, axis2=2) / objective.weight[:, None]
    diagonal = means[:, :, None] * squares + objective.ridge
    return np.where(diagonal > 1e-300, diagonal, 1)


@dataclass(frozen=True)
class SchurGram:
    """A Gram matrix over terms whose block for the terms `apart` is diagonal, or is taken to be."""

    rest: Integers
    apart: Integers
    square: Array
    cross: Array
    """`[rest, apart]`"""
    diagonal: Array

    @classmethod
    def of(cls, gram: Gram, basis: Basis) -> "SchurGram":
        everything = np.arange(len(basis))
        if not has_long_run(basis):
            square = basis.restrict(gram.to_dense())
            return cls(everything, everything[:0], square, square[:, :0], np.empty(0))
        apart = basis.longest_run
        rest = np.setdiff1d(everything, apart)
        # The long run's terms are given their own slots only, without their share of the average level.
        mixed = basis.matrix[:, rest]
        own = basis.own_slots[apart]
        full = gram.to_sparse()
        crossed = scipy.sparse.csr_array(mixed.T @ full)
        return cls(rest, apart, (crossed @ mixed).toarray(), crossed[:, own].toarray(), full.diagonal()[own])

    def factor(self, multiple: float, ridge: Array) -> Solve:
        """Solves `multiple * gram + diag(ridge)` by its Schur complement."""
        square = multiple * self.square + np.diag(ridge[self.rest])
        if not len(self.apart):
            return Cholesky.of(square).solve
        diagonal = multiple * self.diagonal + ridge[self.apart]
        diagonal[diagonal <= 0] = 1
        ratio = multiple * self.cross / diagonal
        complement = Cholesky.of(square - ratio @ (multiple * self.cross).T) if len(self.rest) else None

        def solve(gradient: Array) -> Array:
            flat = gradient.ravel()
            step = np.empty_like(flat)
            apart = flat[self.apart]
            rest = complement.solve(flat[self.rest] - ratio @ apart) if complement else flat[:0]
            step[self.rest], step[self.apart] = rest, apart / diagonal - rest @ ratio
            return step.reshape(gradient.shape)

        return solve


def can_split(rest: int, apart: int) -> bool:
    return rest <= MOST_DENSE_TERMS and rest * apart <= MOST_CROSS_CELLS


def _can_split(basis: Basis) -> bool:
    return can_split(len(basis) - _count_apart(basis), _count_apart(basis))


def _count_apart(basis: Basis) -> int:
    return len(basis.longest_run) if has_long_run(basis) else 0


def _split_gram(engine: Engine, basis: Basis) -> SchurGram:
    if _can_split(basis):
        return SchurGram.of(engine.reduce(_plain_gram), basis)
    everything = np.arange(len(basis))
    diagonal = engine.reduce(_sum_squares)[basis.own_slots]
    return SchurGram(everything[:0], everything, np.empty((0, 0)), np.empty((0, len(basis))), diagonal)


def _plain_gram(block: Block) -> Gram:
    return Gram.of(block, block.weights)


def _sum_squares(block: Block) -> Array:
    runs = [Run(r.start, r.size, r.codes, None if r.values is None else r.values**2) for r in block.runs]
    return np.asarray(Block(block.dense**2, runs).project(block.weigh(np.ones((1, block.rows))))[0])


def _measure_curve(objective: Objective, position: int, coef: Array) -> Callable[[Block], tuple[Gram, ...]]:
    return partial(_curve, objective.loss, objective.outcome.only([position]), objective.to_slots(coef))


def _curve(loss: Loss, outcome: Outcome, coef: Array, block: Block) -> tuple[Gram, ...]:
    """One Gram matrix for each pair of outputs."""
    y, weights = outcome.read(block)
    curvature = loss.curvature(y, block.score(coef))
    if weights is not None:
        curvature *= weights
    return tuple(Gram.of(block, curvature[a, b]) for a in range(len(coef)) for b in range(a, len(coef)))


def _total_curvature(loss: Loss, outcome: Outcome, coef: Array, block: Block) -> tuple[Array, float]:
    y, weights = outcome.read(block)
    row_weights = block.weigh(np.ones(block.rows))
    total = loss.total_curvature(y, block.score(coef), row_weights if weights is None else weights)
    return total, float(row_weights.sum())
