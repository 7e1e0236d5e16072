"""A category: a slot for each level, then one for the average level, and one for a missing value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from models.arrays import Array
from models.compute.basis import Parameter
from models.compute.block import Block, Run
from models.terms.encoding import Encoding
from models.terms.levels import MISSING
from models.terms.parameters import make_parameter
from models.terms.term import Addends, Form, Lookup, Values


class Category:
    form: Form = "run"

    def __init__(self, encoding: Encoding, f: int) -> None:
        self._encoding, self._f, self._levels = encoding, f, encoding.layout.categories[f]
        self.size = len(self._levels) + 2

    @classmethod
    def find(cls, encoding: Encoding) -> Iterable[Self]:
        return [cls(encoding, f) for f in encoding.layout.categories]

    def encode(self, values: Values, block: Block, slots: slice) -> None:
        codes = values.codes[self._f].astype(np.intp)
        if codes.size and codes.min() < 0:
            codes %= self.size  # UNSEEN is -2, and MISSING is -1.
        block.runs.append(Run(slots.start, self.size, codes))

    def parameters(self, *, intercept: bool, baselines: Mapping[int, int]) -> Iterator[Parameter]:
        encoding, f, average, mark = self._encoding, self._f, self.size - 2, self.size - 1
        # Before the levels, which each hold a small share of it. Were it dropped as a duplicate of them,
        # they would need huge weights to stand in for it.
        if encoding.features[f].marks_missing:
            yield make_parameter(encoding, [(mark, 1.0)], levels=((f, MISSING),))
        baseline = baselines.get(f) if intercept or f != next(iter(encoding.layout.categories)) else None
        for level in (level for level in range(average) if level != baseline):
            share = self._levels.shares[level]
            yield make_parameter(
                encoding, [(level, 1.0), (average, share), (mark, share)], levels=((f, level),)
            )

    def average_unseen(self, weights: Array, seen: Mapping[int, Array]) -> None:
        if (own := seen.get(self._f)) is not None:
            weights[:, np.insert(own, -1, 0) == 0] = average_level(weights[:, :-2], own)[:, None]

    def owners(self) -> Sequence[Sequence[int]]:
        return [[self._f]]

    def express(self, weights: Array, addends: Addends) -> None:
        addends.lookups.append(Lookup((self._f,), None, weights))


def average_level(weights: Array, seen: Array) -> Array:
    """Over the last axis, which has the levels. `seen` is as in `Term.average_unseen`."""
    return np.asarray(weights @ seen[:-1] / (seen[:-1].sum() or 1))
