"""The facts about the features that terms are made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from models.arrays import Array
from models.terms.axis import Axis
from models.terms.inputs import FeatureLayout, Input

Shape = tuple[Axis, ...]
"""A curve's axis, or a surface's two."""


@dataclass(frozen=True)
class Scaling:
    """One entry an element. A slot holds `(x - centre) / scale`, with x after any logarithm."""

    mean: Array
    centre: Array
    scale: Array
    unit: Array
    """The step in x that the penalty counts as 1."""
    low: Array
    high: Array
    """The range in training, in the table's units."""

    @property
    def fill(self) -> Array:
        """What a slot holds for a missing value."""
        return (self.mean - self.centre) / self.scale

    @cached_property
    def penalties(self) -> list[float]:
        """The weight of each slot's squared coefficient in a penalty."""
        return list(((self.unit / self.scale) ** 2).tolist())


@dataclass(frozen=True)
class Encoding:
    """What training learnt of the features, and what it was told of their terms."""

    features: Sequence[Input]
    scaling: Scaling
    degree: int
    all_products: bool
    pairs: Sequence[Sequence[int]]
    missing: Literal["impute", "drop", "error"]
    unseen: Literal["average", "error"]
    shapes: Sequence[Shape] = ()

    @cached_property
    def layout(self) -> FeatureLayout:
        return FeatureLayout(self.features)
