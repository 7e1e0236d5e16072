"""The weighted Gram matrix X'WX of a block's slots, with long categories kept sparse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from models.arrays import Array
from models.compute.block import Block

Sparse = Any  # SciPy's sparse arrays have no type stubs.

LONGEST_EXPANDED_RUN = 12
"""Up to here, a matrix product over a passing copy of the indicators beats sparse arithmetic."""


@dataclass(slots=True)
class Gram:
    """`[[head, cross'], [cross, tail]]`, where the tail's slots are those of the long runs."""

    head: Array
    cross: Array | None = None
    tail: Sparse = None

    @classmethod
    def of(cls, block: Block, weights: Array | None) -> "Gram":
        short = sum(run.size <= LONGEST_EXPANDED_RUN for run in block.runs)
        X = block.expand(short)
        if weights is None:
            head = X.dot(X.T)
        elif weights.min() >= 0:
            rooted = X * np.sqrt(weights)  # A product with its own transpose takes half the work.
            head = rooted.dot(rooted.T)
        else:
            head = (X * weights).dot(X.T)
        runs = block.runs[short:]
        if not runs:
            return cls(head)
        ones = np.ones(block.rows)
        values = np.stack([run.times(ones) for run in runs], axis=1)
        slots = np.stack([run.codes + (run.start - len(X)) for run in runs], axis=1).ravel()
        starts = np.arange(0, len(slots) + 1, len(runs), dtype=slots.dtype)
        shape = (block.slots - len(X), block.rows)
        plain = scipy.sparse.csc_array((values.ravel(), slots, starts), shape=shape)
        scaled = values if weights is None else values * weights[:, None]
        weighted = scipy.sparse.csc_array((scaled.ravel(), slots, starts), shape=shape)
        if len(runs) == 1:
            tail = scipy.sparse.diags_array(
                np.bincount(slots, (scaled * values).ravel(), shape[0]), format="csr"
            )
        else:
            tail = weighted.tocsr() @ plain.T
        return cls(head, weighted @ X.T, tail)

    def __add__(self, other: "Gram") -> "Gram":
        if self.cross is None or other.cross is None:
            return Gram(self.head + other.head)
        return Gram(self.head + other.head, self.cross + other.cross, self.tail + other.tail)

    def to_dense(self) -> Array:
        if self.cross is None:
            return self.head
        return np.block([[self.head, self.cross.T], [self.cross, self.tail.toarray()]])

    def to_sparse(self) -> Sparse:
        if self.cross is None:
            return scipy.sparse.csr_array(self.head)
        cross = scipy.sparse.csr_array(self.cross)
        return scipy.sparse.block_array(
            [[scipy.sparse.csr_array(self.head), cross.T], [cross, self.tail]], format="csr"
        )

    def quadratic(self, coef: Array) -> float:
        """`coef' G coef`"""
        first, rest = coef[: len(self.head)], coef[len(self.head) :]
        total = first @ self.head @ first
        if self.cross is not None:
            total += rest @ (2 * (self.cross @ first) + self.tail @ rest)
        return float(total)
