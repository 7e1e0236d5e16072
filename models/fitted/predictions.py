"""What a model answers."""

from dataclasses import dataclass, field

from models.arrays import Array, Integers, Mask
from models.notices import Notice


@dataclass(slots=True)
class Bounds:
    """Each `[n]`. The mean's bounds exist only for least squares without a penalty."""

    lower: Array
    upper: Array
    mean_lower: Array | None = None
    mean_upper: Array | None = None


@dataclass(slots=True)
class Explanation:
    """`base + contributions.sum(axis=2)` is the score: one a row, or one a class or label."""

    base: Array
    """`[k]`"""
    contributions: Array
    """`[n, k, features]`"""


@dataclass(slots=True)
class Predictions:
    """The answers for n rows, all finite."""

    score: Array
    """`[scores, n]`"""
    values: Array | None = None
    """`[n]`, for a quantity."""
    bounds: Bounds | None = None
    probabilities: Array | None = None
    """`[n, classes]`, for classes and labels."""
    chosen: Integers | None = None
    """`[n]`: the index of each row's class."""
    labels: Mask | None = None
    """`[n, classes]`: which labels each row has."""
    explanation: Explanation | None = None
    warnings: list[Notice] = field(default_factory=list)
