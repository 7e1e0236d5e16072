"""Slots of which a row fills a few, in any amounts: the knots on either side of a value, or a text's words."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from models.arrays import Array, Integers

MOST_GATHERED = 2000
"""Up to so many products, NumPy is done before SciPy has checked its arguments."""


@dataclass(frozen=True)
class Scatter:
    """Row i holds `values[j]` in slot `start + columns[j]`, for j from `firsts[i]` to `firsts[i + 1]`.

    Every row has an entry, if only a 0.
    """

    start: int
    size: int
    firsts: Integers
    columns: Integers
    values: Array

    @classmethod
    def of(cls, start: int, matrix: scipy.sparse.csr_array) -> Scatter:
        return cls(start, matrix.shape[1], matrix.indptr, matrix.indices, matrix.data)

    @classmethod
    def join(cls, parts: Sequence[Scatter]) -> Scatter:
        return cls.of(parts[0].start, scipy.sparse.vstack([part.matrix for part in parts], format="csr"))

    @property
    def slots(self) -> slice:
        return slice(self.start, self.start + self.size)

    @cached_property
    def matrix(self) -> scipy.sparse.csr_array:
        """`[n, size]`"""
        return scipy.sparse.csr_array(
            (self.values, self.columns, self.firsts), (len(self.firsts) - 1, self.size)
        )

    @cached_property
    def transposed(self) -> scipy.sparse.csc_array:
        """It shares the arrays of `matrix`, and takes longer to make than to multiply by."""
        return self.matrix.T

    def score(self, coef: Array) -> Array:
        """`[k, size]` to `[k, n]`."""
        if 0 < len(coef) * len(self.values) <= MOST_GATHERED:
            return np.add.reduceat(coef.take(self.columns, axis=1) * self.values, self.firsts[:-1], axis=1)
        return np.asarray((self.matrix @ coef.T).T)

    def take(self, rows: Integers) -> Scatter:
        return self.of(self.start, self.matrix[rows])
