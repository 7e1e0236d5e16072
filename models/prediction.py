"""What goes into a model and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from models.arrays import Array, Integers, Mask
from models.notices import Notice
from models.table import Coded


@dataclass(slots=True)
class Rows:
    """The features of n rows, grouped by type; each group is in the order of the model's features."""

    numbers: Array
    """`[n, m]`: the features of type number, boolean or date, categorical or not. NaN is missing."""
    texts: Sequence[Coded] = ()
    vectors: Sequence[Array] = ()
    """Each `[n, size]`."""
    weights: Array | None = None
    """`[n]`, for prediction intervals. NaN counts as 1."""


@dataclass(slots=True)
class Bounds:
    """Each `[n]`. The mean's bounds exist only for least squares without a penalty."""

    lower: Array
    upper: Array
    mean_lower: Array | None = None
    mean_upper: Array | None = None


@dataclass(slots=True)
class Explanation:
    """`base + contributions.sum(axis=2)` is the score: one a row, or one a class for softmax and multilabel."""

    base: Array
    """`[k]`"""
    contributions: Array
    """`[n, k, features]`"""


@dataclass(slots=True)
class Predictions:
    """The answers for n rows, all finite."""

    values: Array | None = None
    """`[n]`, for regression."""
    bounds: Bounds | None = None
    probabilities: Array | None = None
    """`[n, classes]`, for classes and labels."""
    chosen: Integers | None = None
    """`[n]`: the index of each row's class, for logistic and softmax."""
    labels: Mask | None = None
    """`[n, classes]`: which labels each row has, for multilabel."""
    explanation: Explanation | None = None
    warnings: list[Notice] = field(default_factory=list)
