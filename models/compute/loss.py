"""What a loss provides.

A fit is one or more independent problems (one a label), each with one or more outputs (one a class).
`y` is `[problems, n]`, and `score` is `[problems * outputs, n]`.
"""

from typing import Protocol

from models.arrays import Array


class Loss(Protocol):
    @property
    def outputs(self) -> int: ...

    @property
    def steepest(self) -> float:
        """A bound on the second derivative."""

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        """The loss `[problems, n]`, never negative, and its slope, shaped like `score`, which may be overwritten."""

    def curvature(self, y: Array, score: Array) -> Array:
        """`[outputs, outputs, n]` for one problem: the second derivative, or a positive stand-in for it."""

    def total_curvature(self, y: Array, score: Array, weights: Array) -> Array:
        """`[problems, outputs, outputs]`: about the weighted sum of `curvature` over the rows."""

    def constant(self, means: Array) -> Array:
        """The best constant scores `[problems, outputs]`, from the means of `y` or the shares of its classes."""
