"""The parameters of a model, and how their coefficients fill the slots of a block.

Parameters are what is estimated and reported. They differ from slots in that a baseline level has none, and
the slots of the average level and of a missing value mix the coefficients of all levels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from models.arrays import Array, Integers
from models.compute.gram import Sparse


class Parameter(NamedTuple):
    name: str
    columns: Sequence[str]
    """Those that it is made from. The intercept has none."""
    entries: Sequence[tuple[int, float]]
    """The slots that it fills, its own first, and by how much."""
    penalty: float = 1.0
    """The weight of its squared coefficient in a penalty."""
    elements: tuple[int, ...] = ()
    levels: tuple[tuple[int, int], ...] = ()
    """It multiplies these elements, and these indicators `(feature, level or MISSING)`."""
    places: tuple[int, ...] = ()
    """Or it is the height of a curve or a surface, at these places of its axes."""


INTERCEPT = Parameter("(intercept)", (), [(0, 1.0)], penalty=0)


@dataclass(frozen=True)
class Basis:
    """A parameter comes before those that it is a factor of."""

    parameters: Sequence[Parameter]
    slots: int
    longest_run_start: int
    offset: Array | None = None
    """`[slots]`: weights that are given and not fitted. They are part of a score, but not of a direction."""
    runs_stop: float = np.inf

    def __len__(self) -> int:
        return len(self.parameters)

    @property
    def has_intercept(self) -> bool:
        return len(self) > 0 and self.parameters[0] == INTERCEPT

    @cached_property
    def matrix(self) -> Sparse:
        """`[slots, parameters]`"""
        entries = np.array([entry for own in self.parameters for entry in own.entries]).reshape(-1, 2)
        starts = np.cumsum([0, *(len(own.entries) for own in self.parameters)])
        columns = (entries[:, 1], entries[:, 0].astype(np.intp), starts)
        return scipy.sparse.csc_array(columns, shape=(self.slots, len(self))).tocsr()

    @cached_property
    def own_slots(self) -> Integers:
        return np.array([own.entries[0][0] for own in self.parameters], dtype=np.intp)

    @cached_property
    def penalty(self) -> Array:
        return np.array([own.penalty for own in self.parameters], dtype=float)

    @cached_property
    def longest_run(self) -> Integers:
        """Parameters that no row has two of, missing values aside: their block of a Hessian is diagonal."""
        return ((self.own_slots >= self.longest_run_start) & (self.own_slots < self.runs_stop)).nonzero()[0]

    def to_slots(self, coef: Array) -> Array:
        """`[k, parameters]` to `[k, slots]`."""
        return np.ascontiguousarray((self.matrix @ coef.T).T)

    def to_weights(self, coef: Array) -> Array:
        """As `to_slots`, for coefficients that are to give scores."""
        return self.to_slots(coef) if self.offset is None else self.to_slots(coef) + self.offset

    def from_slots(self, gradient: Array) -> Array:
        """`[k, slots]` to `[k, parameters]`: the transpose of `to_slots`."""
        return np.ascontiguousarray((self._transposed @ gradient.T).T)

    def restrict(self, gram: Array) -> Array:
        """A symmetric `[slots, slots]` matrix as `[parameters, parameters]`."""
        return self.from_slots(self.from_slots(gram).T)

    def keep(self, kept: Integers) -> "Basis":
        return replace(self, parameters=[self.parameters[position] for position in kept])

    @cached_property
    def _transposed(self) -> Sparse:
        return self.matrix.T.tocsr()
