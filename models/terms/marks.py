"""An indicator for each measure that is missing often enough to learn what that means."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

from models.arrays import Array
from models.compute.basis import Parameter
from models.compute.block import Block
from models.terms.encoding import Encoding
from models.terms.levels import MISSING
from models.terms.parameters import make_parameter
from models.terms.term import Addends, Form, Values


class MissingMarks:
    form: Form = "dense"

    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._features = [f for f in encoding.layout.elements if encoding.features[f].marks_missing]
        self.size = len(self._features)

    @classmethod
    def find(cls, encoding: Encoding) -> Iterable[Self]:
        return [cls(encoding)]

    def encode(self, values: Values, block: Block, slots: slice) -> None:
        if values.absent is None:
            block.dense[slots] = 0
            return
        for slot, f in enumerate(self._features, slots.start):
            block.dense[slot] = values.absent[self._encoding.layout.elements[f]].any(axis=0)

    def parameters(self, *, intercept: bool, baselines: Mapping[int, int]) -> Iterator[Parameter]:
        for slot, f in enumerate(self._features):
            yield make_parameter(self._encoding, [(slot, 1.0)], levels=((f, MISSING),))

    def average_unseen(self, weights: Array, seen: Mapping[int, Array]) -> None:
        """It has no levels."""

    def owners(self) -> Sequence[Sequence[int]]:
        return [[f] for f in self._features]

    def express(self, weights: Array, addends: Addends) -> None:
        addends.marks |= zip(self._features, weights.T, strict=True)
