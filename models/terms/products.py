"""Powers and products of the scaled numbers, by rising degree."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations_with_replacement, groupby
from typing import Self

import numpy as np

from models.arrays import Array
from models.compute.basis import Parameter
from models.compute.block import Block
from models.terms.encoding import Encoding
from models.terms.parameters import make_parameter
from models.terms.term import Addends, Form, Values


class Products:
    form: Form = "dense"

    def __init__(self, encoding: Encoding, products: Iterable[tuple[int, ...]]) -> None:
        self._encoding = encoding
        self._slots = {
            own: slot for slot, own in enumerate(sorted(products, key=lambda own: (len(own), own)))
        }
        self.size = len(self._slots)
        # For each degree: its slots, and the lower product and the element that multiply to each.
        self._steps = []
        for degree, group in groupby(self._slots, key=len):
            members = list(group)
            span = slice(self._slots[members[0]], self._slots[members[-1]] + 1)
            lower = [self._slots[own[:-1]] if degree > 2 else own[0] for own in members]
            self._steps.append((degree, span, lower, [own[-1] for own in members]))

    @classmethod
    def find(cls, encoding: Encoding) -> Iterable[Self]:
        layout, elements = encoding.layout, encoding.layout.elements
        scalars = [e for e in range(len(layout.scalars)) if e not in layout.offsets]
        pairs = (pair for pair in encoding.pairs if all(f in elements for f in pair))
        found = {tuple(sorted(elements[f].start for f in pair)) for pair in pairs}
        for degree in range(2, encoding.degree + 1):
            powers = ((e,) * degree for e in scalars)
            found.update(combinations_with_replacement(scalars, degree) if encoding.all_products else powers)
        return [cls(encoding, found)]

    def encode(self, values: Values, block: Block, slots: slice) -> None:
        scaled, own = block.dense[1:], block.dense[slots]
        for degree, span, lower, last in self._steps:
            np.multiply((own if degree > 2 else scaled)[lower], scaled[last], out=own[span])

    def parameters(self, *, intercept: bool, baselines: Mapping[int, int]) -> Iterator[Parameter]:
        return (make_parameter(self._encoding, [(slot, 1.0)], own) for own, slot in self._slots.items())

    def average_unseen(self, weights: Array, seen: Mapping[int, Array]) -> None:
        """It has no levels."""

    def owners(self) -> Sequence[Sequence[int]]:
        return [[self._encoding.layout.owners[e] for e in own] for own in self._slots]

    def express(self, weights: Array, addends: Addends) -> None:
        addends.products |= zip(self._slots, weights.T, strict=True)
