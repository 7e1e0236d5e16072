"""Least squares, solved directly: by Cholesky where that is accurate, and else by blockwise QR.

One pass summarises each fold. Every fold's fit and every alpha then come from the summaries.
"""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import TypeVar

import numpy as np
import scipy

from models.arrays import Array, Integers
from models.compute.basis import Basis
from models.compute.block import Block
from models.compute.engine import Engine, add_by_key
from models.compute.gram import Gram
from models.solvers.curvature import MOST_DENSE_TERMS
from models.solvers.rank import independent_columns, independent_terms

COLLINEAR = 1e-7
"""A term is a duplicate if earlier terms leave less than this share of its length. R uses the same."""
COLLINEAR_IN_GRAM = 3e-6
"""Squaring halves the digits, so a Gram matrix can't tell smaller shares from rounding."""
BEST_CONDITION = 1e3
"""Below it, the normal equations alone keep about twelve digits."""
WORST_CONDITION = 1e10
WORST_CONDITION_WHEN_CHEAP = 1e5
CHEAP_QR_WORK = 1e9
MOST_QR_WORK = 3e11
MOST_WIDE_CELLS = 50_000_000
MOST_SLOTS_IN_ONE_PASS = 700
"""With more dense slots, summing a row costs more than reading it again, so each fold gets a pass of its own."""

Folds = frozenset[int] | None
"""Those whose rows are fitted. None is all of them, for the served model, which gets the most digits."""


@dataclass(frozen=True)
class CrossProducts:
    """X'WX, X'Wy and y'Wy, over slots."""

    gram: Gram
    moment: Array
    squares: float

    @classmethod
    def of(cls, block: Block, y: Array) -> "CrossProducts":
        weighted = block.weigh(y)
        return cls(Gram.of(block, block.weights), block.project(weighted[None])[0], float(weighted @ y))

    def __add__(self, other: "CrossProducts") -> "CrossProducts":
        return CrossProducts(self.gram + other.gram, self.moment + other.moment, self.squares + other.squares)


@dataclass(frozen=True)
class Root:
    """A matrix with the same column products as `sqrt(W) [X y]`, and no more rows than columns."""

    matrix: Array

    @classmethod
    def of(cls, block: Block, y: Array) -> "Root":
        matrix = np.vstack([block.expand(), y])
        return cls._shorten((matrix if block.weights is None else matrix * np.sqrt(block.weights)).T)

    def __add__(self, other: "Root") -> "Root":
        return self._shorten(np.vstack([self.matrix, other.matrix]))

    @classmethod
    def _shorten(cls, matrix: Array) -> "Root":
        return cls(np.asarray(np.linalg.qr(matrix, mode="r")) if len(matrix) > matrix.shape[1] else matrix)


Summary = TypeVar("Summary", CrossProducts, Root)


@dataclass(frozen=True)
class Factor:
    """`upper.T @ upper` is `X'WX + diag(ridge)` for the terms that are `kept`."""

    kept: Integers
    upper: Array
    coef: Array
    """`[terms]`, with 0 for the duplicates."""
    regressions: Array
    """`[kept, dropped]`: each duplicate as a combination of the terms that are kept."""
    lengths: Array
    """`[terms]`: the weighted length of each term's column."""
    by_qr: bool
    squared_error: float | None = None
    """Known where the normal equations are so well conditioned that refinement would add nothing."""

    @property
    def dropped(self) -> Integers:
        return np.setdiff1d(np.arange(len(self.coef)), self.kept)

    def duplicates(self, chosen: Integers) -> Array:
        """`[terms, chosen]`: for these of the `dropped`, a combination of terms that comes to nothing."""
        combinations = np.zeros((len(self.coef), len(chosen)))
        combinations[self.kept] = -self.regressions[:, chosen]
        combinations[self.dropped[chosen], np.arange(len(chosen))] = 1
        return combinations

    def solve(self, gradient: Array) -> Array:
        step = np.zeros_like(gradient)
        step[self.kept] = scipy.linalg.cho_solve((self.upper, False), gradient[self.kept], check_finite=False)
        return step

    def inverse_root(self) -> Array:
        """`[terms, kept]`: B such that `B @ B.T` is the inverse of X'WX."""
        root = np.zeros((len(self.coef), len(self.kept)))
        root[self.kept] = scipy.linalg.solve_triangular(
            self.upper, np.eye(len(self.kept)), check_finite=False
        )
        return root


def can_factor(rows: int, terms: int) -> bool:
    return terms <= MOST_DENSE_TERMS or rows <= min(MOST_DENSE_TERMS, MOST_WIDE_CELLS / terms)


class LeastSquares:
    def __init__(
        self, engine: Engine, fold_weights: dict[int, float], shift: float, dense_slots: int
    ) -> None:
        """`shift`, about the mean of y, is taken off it to keep the sums small. It needs an intercept."""
        self._engine, self._shift, self._dense_slots = engine, shift, dense_slots
        self.fold_weights = fold_weights
        self._last: tuple[Basis, dict[Folds, tuple[Array, Array]]] | None = None

    def factor(self, basis: Basis, alpha: float, folds: Folds, *, least: float = COLLINEAR) -> Factor:
        """Of the rows of `folds`."""
        weight = sum(own for fold, own in self.fold_weights.items() if folds is None or fold in folds)
        ridge = alpha * weight * basis.penalty
        rows = self._engine.rows
        if len(basis) > MOST_DENSE_TERMS or (alpha == 0 and rows <= len(basis)):
            return self._factor_root(basis, ridge, folds, least)
        gram, moment = self.normal_equations(basis, folds)
        squares = gram.diagonal() + ridge
        lengths = np.sqrt(squares)
        scale = np.where(lengths > 0, lengths, 1)
        scaled = gram / scale
        np.fill_diagonal(scaled, squares / scale)
        scaled /= scale[:, None]
        kept, upper = independent_terms(scaled, COLLINEAR_IN_GRAM)
        work = rows * basis.matrix.shape[0] ** 2
        worst = WORST_CONDITION_WHEN_CHEAP if folds is None and work <= CHEAP_QR_WORK else WORST_CONDITION
        condition = _condition(scaled, upper)
        del scaled
        if work <= MOST_QR_WORK and (len(kept) < np.count_nonzero(lengths) or condition > worst):
            del gram, upper
            return self._factor_root(basis, ridge, folds, least)
        dropped = np.setdiff1d(np.arange(len(basis)), kept) if len(kept) < len(basis) else kept[:0]
        sides = np.column_stack([moment[kept], gram[np.ix_(kept, dropped)]])
        upper *= scale[kept]
        solved = scipy.linalg.cho_solve((upper, False), sides, check_finite=False)
        factor = self._assemble(kept, upper, solved, lengths, by_qr=False)
        if folds is None and work > CHEAP_QR_WORK and condition < BEST_CONDITION:
            total, coef = _add_up(self._products, None).squares, solved[:, 0]
            left = total - float(coef @ (moment[kept] + ridge[kept] * coef))
            if left > total / BEST_CONDITION:
                return replace(factor, squared_error=left)
        return factor

    def squared_error(self, fold: int, slots: Array) -> float:
        """The weighted sum, on one fold, for coefficients over slots."""
        slots = slots.copy()
        slots[0] -= self._shift
        if "_roots" in self.__dict__:
            return float(np.sum((self._roots[fold].matrix @ np.append(slots, -1)) ** 2))
        own = self._products[fold]
        return max(0.0, own.squares - 2 * float(own.moment @ slots) + own.gram.quadratic(slots))

    def normal_equations(self, basis: Basis, folds: Folds) -> tuple[Array, Array]:
        """Remembered if small, because a search asks for them again at every alpha."""
        if self._last is None or self._last[0] is not basis:
            self._last = basis, {}
        known = self._last[1] if len(basis) <= MOST_DENSE_TERMS // 4 else {}
        if folds not in known:
            total = _add_up(self._products, folds)
            known[folds] = basis.restrict(total.gram.to_dense()), basis.from_slots(total.moment[None])[0]
        return known[folds]

    def _factor_root(self, basis: Basis, ridge: Array, folds: Folds, least: float) -> Factor:
        root = _add_up(self._roots, folds).matrix
        X, y = basis.from_slots(root[:, :-1]), root[:, -1].copy()
        del root  # In a wide table, each of these is as large as the table.
        if ridge.any():
            X, y = np.vstack([X, np.diag(np.sqrt(ridge))]), np.pad(y, (0, len(basis)))
        lengths = np.linalg.norm(X, axis=0)
        # A penalty makes every term identifiable, however alike they are.
        kept, _ = independent_columns(X / np.where(lengths > 0, lengths, 1), 1e-14 if ridge.any() else least)
        dropped = np.setdiff1d(np.arange(len(basis)), kept)
        orthogonal, upper = np.linalg.qr(X[:, kept])
        X = np.column_stack([y, X[:, dropped]])
        X = orthogonal.T @ X
        solved = scipy.linalg.solve_triangular(upper, X, check_finite=False)
        return self._assemble(kept, upper, solved, lengths, by_qr=True)

    def _assemble(
        self, kept: Integers, upper: Array, solved: Array, lengths: Array, *, by_qr: bool
    ) -> Factor:
        """`solved` holds the regressions of y, and then of each dropped term, on the kept terms."""
        coef = np.zeros(len(lengths))
        coef[kept] = solved[:, 0]
        coef[:1] += self._shift
        return Factor(kept, upper, coef, solved[:, 1:], lengths, by_qr)

    @cached_property
    def _products(self) -> dict[int, CrossProducts]:
        return self._summarise_folds(CrossProducts)

    @cached_property
    def _roots(self) -> dict[int, Root]:
        return self._summarise_folds(Root)

    def _summarise_folds(self, kind: type[Summary]) -> dict[int, Summary]:
        engine, summarise = self._engine, partial(_summarise, kind, self._shift)
        if self._dense_slots <= MOST_SLOTS_IN_ONE_PASS:
            return engine.reduce(summarise, add_by_key)
        return {fold: engine.select([fold]).reduce(summarise, add_by_key)[fold] for fold in engine.fold_rows}


def _summarise(kind: type[Summary], shift: float, block: Block) -> dict[int, Summary]:
    return {block.fold: kind.of(block, block.y[0] - shift)}


def _add_up(summaries: dict[int, Summary], folds: Folds) -> Summary:
    return reduce(
        operator.add, (own for fold, own in sorted(summaries.items()) if folds is None or fold in folds)
    )


def _condition(gram: Array, upper: Array) -> float:
    if not len(upper):
        return 1.0
    reciprocal, _ = scipy.linalg.lapack.dpocon(upper, abs(gram).sum(axis=0).max())
    return 1 / max(float(reciprocal), 1e-300)
