"""What a model answers."""

from dataclasses import dataclass, field

import numpy as np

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

    def find_reasons(self, count: int) -> "Reasons":
        """Ties go by the order of the features."""
        features = np.argsort(-abs(self.contributions), axis=2, kind="stable")[:, :, :count]
        return Reasons(features, np.take_along_axis(self.contributions, features, axis=2))


@dataclass(slots=True)
class Reasons:
    """The features that push each score most, either way, from the strongest. Each is `[n, k, reasons]`."""

    features: Integers
    contributions: Array


@dataclass(slots=True)
class Predictions:
    """The answers for n rows, all finite."""

    score: Array
    """`[scores, n]`"""
    values: Array | None = None
    """`[n]`, for a quantity."""
    quantiles: Array | None = None
    """`[n, levels]`, rising along each row."""
    bounds: Bounds | None = None
    probabilities: Array | None = None
    """`[n, classes]`, for classes and labels."""
    chosen: Integers | None = None
    """`[n]`: the index of each row's class."""
    labels: Mask | None = None
    """`[n, classes]`: which labels each row has."""
    top: Integers | None = None
    """`[n, k]`: the indices of each row's likeliest classes, in order, if only those are wanted."""
    explanation: Explanation | None = None
    reasons: Reasons | None = None
    warnings: list[Notice] = field(default_factory=list)

    @property
    def top_probabilities(self) -> Array:
        assert self.probabilities is not None and self.top is not None
        return np.take_along_axis(self.probabilities, self.top, axis=1)
