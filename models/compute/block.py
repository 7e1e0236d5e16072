"""A block of encoded rows: all that solvers and statistics ever see of a table.

A block's columns are called slots. The dense slots come first, and slot 0 is the constant 1. Then
each category, or interaction with one, has a run of slots of which a row fills exactly one. Last
come the scatters.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from models.arrays import Array, Integers
from models.compute.scatter import Scatter

ALWAYS_TRAINED = -1
"""The fold of rows that are never held out."""
BLOCK_CELLS = 440_000
"""Few enough to stay in cache between a block's two matrix products, and enough that threads seldom meet."""
RANGE_CELLS = 2**22
FEWEST_RANGES = 8
FEWEST_BLOCK_ROWS = 1024
MOST_BLOCK_ROWS = 32_768


@dataclass(slots=True)
class Run:
    """Row i holds `values[i]`, or 1, in slot `start + codes[i]`."""

    start: int
    size: int
    codes: Integers
    values: Array | None = None

    @property
    def slots(self) -> slice:
        return slice(self.start, self.start + self.size)

    def times(self, numbers: Array) -> Array:
        return numbers if self.values is None else numbers * self.values


@dataclass(slots=True)
class Block:
    dense: Array
    """`[dense slots, n]`"""
    runs: list[Run] = field(default_factory=list)
    """From the shortest to the longest."""
    y: Array = field(default_factory=lambda: np.empty((0, 0)))
    """`[problems, n]`: a number, a class's index, or 0 and 1 for each label."""
    weights: Array | None = None
    fold: int = ALWAYS_TRAINED
    positions: Integers | None = None
    """`[n]`: where its rows are in the table."""
    counts: Array | None = None
    """`[n]`: how many observations each row stands for. `weights` are then those of them all together."""
    scatters: list[Scatter] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return int(self.dense.shape[1])

    @property
    def slots(self) -> int:
        last = self.scatters or self.runs
        return last[-1].slots.stop if last else len(self.dense)

    @property
    def observations(self) -> int:
        return self.rows if self.counts is None else round(self.counts.sum())

    def score(self, coef: Array) -> Array:
        """`[k, slots]` to `[k, n]`."""
        score: Array = coef[:, : len(self.dense)] @ self.dense
        for run in self.runs:
            score += run.times(coef[:, run.slots].take(run.codes, axis=1))
        for scatter in self.scatters:
            score += scatter.score(coef[:, scatter.slots])
        return score

    def project(self, slope: Array) -> Array:
        """`[k, n]` to `[k, slots]`: the transpose of `score`."""
        total = np.empty((len(slope), self.slots))
        # `dot` lets other threads run, which `@` does only for a result of over 500 numbers.
        total[:, : len(self.dense)] = self.dense.dot(slope.T).T
        for run in self.runs:
            for output, numbers in enumerate(run.times(slope)):
                total[output, run.slots] = np.bincount(run.codes, numbers, run.size)
        for scatter in self.scatters:
            total[:, scatter.slots] = (scatter.transposed @ slope.T).T
        return total

    def expand(self, runs: int | None = None) -> Array:
        """`[slots, n]`, with the first `runs` runs, or all of them, written out as indicators."""
        chosen = self.runs[:runs]
        if not chosen:
            return self.dense
        matrix = np.zeros((chosen[-1].slots.stop, self.rows))
        matrix[: len(self.dense)] = self.dense
        rows = np.arange(self.rows)
        for run in chosen:
            matrix[run.start + run.codes, rows] = 1 if run.values is None else run.values
        return matrix

    def to_sparse(self) -> scipy.sparse.csr_array:
        """`[n, slots]`"""
        ones, firsts = np.ones(self.rows), np.arange(self.rows + 1)
        runs = (
            scipy.sparse.csr_array((run.times(ones), run.codes, firsts), (self.rows, run.size))
            for run in self.runs
        )
        parts = [scipy.sparse.csr_array(self.dense.T), *runs, *(own.matrix for own in self.scatters)]
        return scipy.sparse.hstack(parts, format="csr")

    def weigh(self, numbers: Array) -> Array:
        return numbers if self.weights is None else numbers * self.weights

    def take(self, rows: Integers) -> Block:
        runs = [
            Run(run.start, run.size, run.codes[rows], take_optional(run.values, rows)) for run in self.runs
        ]
        weights, positions, counts = (
            take_optional(own, rows) for own in (self.weights, self.positions, self.counts)
        )
        return Block(
            self.dense.take(rows, axis=1),
            runs,
            self.y.take(rows, axis=1),
            weights,
            self.fold,
            positions,
            counts,
            [scatter.take(rows) for scatter in self.scatters],
        )


def join(blocks: Sequence[Block]) -> Block:
    """The rows of several blocks as one block, of no fold."""
    runs = [
        Run(
            parts[0].start,
            parts[0].size,
            np.concatenate([part.codes for part in parts]),
            join_optional([part.values for part in parts]),
        )
        for parts in zip(*(block.runs for block in blocks), strict=True)
    ]
    dense = np.concatenate([block.dense for block in blocks], axis=1)
    y = np.concatenate([block.y for block in blocks], axis=1)
    weights, counts = (
        join_optional([own.weights for own in blocks]),
        join_optional([own.counts for own in blocks]),
    )
    scatters = list(map(Scatter.join, zip(*(block.scatters for block in blocks), strict=True)))
    return Block(dense, runs, y, weights, counts=counts, scatters=scatters)


def take_optional(values: NDArray[Any] | None, rows: NDArray[Any]) -> NDArray[Any] | None:
    return None if values is None else values[rows]


def join_optional(parts: Sequence[NDArray[Any] | None]) -> NDArray[Any] | None:
    present = [part for part in parts if part is not None]
    return np.concatenate(present) if present else None


def split_rows(rows: int, width: int) -> list[range]:
    """The ranges that are read at a time. They depend on the table alone, so any machine gets the same sums.

    Their size is a power of two, as is that of the parts in which tables are stored.
    """
    most = int(
        np.clip(min(RANGE_CELLS // width, rows // FEWEST_RANGES), FEWEST_BLOCK_ROWS, 2 * MOST_BLOCK_ROWS)
    )
    size = rows if rows * width <= BLOCK_CELLS // 4 else 2 ** (most.bit_length() - 1)
    return [range(start, min(start + size, rows)) for start in range(0, rows, size)]
