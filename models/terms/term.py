"""What a kind of term provides."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol, Self

from models.arrays import Array, Integers, Mask
from models.compute.basis import Parameter
from models.compute.block import Block
from models.terms.encoding import Encoding, Shape
from models.terms.vocabulary import Bags

Form = Literal["dense", "run", "scatter"]


class Values(NamedTuple):
    """The features of a block's rows."""

    x: Array
    """`[elements, n]`, in the table's units. Terms after the first find it in the block too, scaled."""
    absent: Mask | None
    """Shaped like `x`, or None if no measure is missing."""
    codes: Mapping[int, Integers]
    bags: Mapping[int, Bags] = {}


@dataclass(frozen=True)
class Lookup:
    """A weight that is chosen by the codes of one or two categories, perhaps to multiply an element.

    Codes count the levels from 0. Then comes one for an unseen level, and one for a missing value.
    """

    categories: tuple[int, ...]
    element: int | None
    weights: Array
    """`[scores, codes]`. Two codes combine as `first * size of the second + second`."""


@dataclass
class Addends:
    """The parts of a score, in the forms that every export can write. Each weight is `[scores]`."""

    products: dict[tuple[int, ...], Array] = field(default_factory=dict)
    """The weight of each scaled element alone and then of each product, by rising degree."""
    marks: dict[int, Array] = field(default_factory=dict)
    """By feature: what a missing value adds."""
    lookups: list[Lookup] = field(default_factory=list)
    shapes: list[tuple[Shape, Array]] = field(default_factory=list)
    """Each curve or surface, with its `[scores, slots]` heights."""
    words: dict[int, Array] = field(default_factory=dict)
    """By feature: the `[scores, slots]` weights of its words."""


class Term(Protocol):
    """Some of a design's slots. Its methods count them from 0."""

    @classmethod
    def find(cls, encoding: Encoding) -> Iterable[Self]:
        """The terms of this kind that a model has."""

    @property
    def size(self) -> int: ...

    @property
    def form(self) -> Form:
        """How a block holds its slots."""

    def encode(self, values: Values, block: Block, slots: slice) -> None:
        """Fills `block.dense[slots]`, or adds a run or a scatter to the block."""

    def parameters(self, *, intercept: bool, baselines: Mapping[int, int]) -> Iterator[Parameter]:
        """The level that `baselines` gives for a feature has none, except, as in R, to replace an intercept."""

    def average_unseen(self, weights: Array, seen: Mapping[int, Array]) -> None:
        """Gives the levels that a fit never saw the `[scores, size]` weights of the average level that it did.

        For each category that lacks a level, `seen` has the training weight of each level, and then of no level.
        """

    def owners(self) -> Sequence[Sequence[int]]:
        """For each slot, or once for a run, the features that share it equally in an explanation."""

    def express(self, weights: Array, addends: Addends) -> None:
        """Adds its part of the score, given the `[scores, size]` weights of its slots."""
