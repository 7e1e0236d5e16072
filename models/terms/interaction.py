"""A category times a number or another category.

Each category has a slot for each level and one for the average level, which a missing value takes too.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Self

import numpy as np

from models.arrays import Array
from models.compute.basis import Parameter
from models.compute.block import Block, Run
from models.terms.category import average_level
from models.terms.encoding import Encoding
from models.terms.parameters import make_parameter
from models.terms.term import Addends, Form, Lookup, Values


class Interaction:
    form: Form = "run"

    def __init__(self, encoding: Encoding, pair: Sequence[int]) -> None:
        self._encoding, self._pair, layout = encoding, pair, encoding.layout
        self._categories = {f: layout.categories[f] for f in pair if f in layout.categories}
        self._element = next((layout.elements[f].start for f in pair if f in layout.elements), None)
        self.size = prod(len(levels) + 1 for levels in self._categories.values())

    @classmethod
    def find(cls, encoding: Encoding) -> Iterable[Self]:
        return [cls(encoding, pair) for pair in encoding.pairs if encoding.layout.categories.keys() & pair]

    def encode(self, values: Values, block: Block, slots: slice) -> None:
        codes = np.zeros(block.rows, np.intp)
        for f, levels in self._categories.items():
            codes = codes * (len(levels) + 1) + np.where(values.codes[f] < 0, len(levels), values.codes[f])
        times = None if self._element is None else block.dense[1 + self._element]
        block.runs.append(Run(slots.start, self.size, codes, times))

    def parameters(self, *, intercept: bool, baselines: Mapping[int, int]) -> Iterator[Parameter]:
        categories = self._categories.values()
        elements = () if self._element is None else (self._element,)
        kept = ([k for k in range(len(own)) if k != baselines.get(f)] for f, own in self._categories.items())
        for chosen in product(*kept):
            entries = [(0, 1.0)]
            for levels, level in zip(categories, chosen, strict=True):
                own = ((level, 1.0), (len(levels), levels.shares[level]))
                entries = [
                    (slot * (len(levels) + 1) + s, amount * a) for slot, amount in entries for s, a in own
                ]
            yield make_parameter(
                self._encoding, entries, elements, tuple(zip(self._categories, chosen, strict=True))
            )

    def average_unseen(self, weights: Array, seen: Mapping[int, Array]) -> None:
        table = weights.reshape(-1, *(len(levels) + 1 for levels in self._categories.values())).copy()
        for axis, f in enumerate(self._categories, 1):
            if f in seen:
                own = np.moveaxis(table, axis, -1)
                own[..., seen[f] == 0] = average_level(own[..., :-1], seen[f])[..., None]
        weights[:] = table.reshape(weights.shape)

    def owners(self) -> Sequence[Sequence[int]]:
        return [self._pair]

    def express(self, weights: Array, addends: Addends) -> None:
        slots = np.zeros(1, np.intp)
        for count in map(len, self._categories.values()):
            slots = np.add.outer(slots * (count + 1), [*range(count + 1), count]).ravel()
        addends.lookups.append(Lookup(tuple(self._categories), self._element, weights[:, slots]))
