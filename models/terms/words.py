"""A free text or a list of tags: a slot for each word of its vocabulary, and then one for a missing value."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

from models.arrays import Array, Integers
from models.compute.basis import Parameter
from models.compute.block import Block
from models.compute.prior import Prior
from models.compute.scatter import Scatter
from models.terms.encoding import Encoding
from models.terms.levels import MISSING
from models.terms.parameters import make_parameter, name_word
from models.terms.term import Addends, Form, Values


class Words:
    form: Form = "scatter"

    def __init__(self, encoding: Encoding, f: int) -> None:
        self._encoding, self._f, self._feature = encoding, f, encoding.features[f]
        self._words = encoding.layout.vocabularies[f].words
        self.size = len(self._words) + 1

    @classmethod
    def find(cls, encoding: Encoding) -> Iterable[Self]:
        return [cls(encoding, f) for f in encoding.layout.vocabularies]

    def encode(self, values: Values, block: Block, slots: slice) -> None:
        block.scatters.append(Scatter(slots.start, self.size, *values.bags[self._f]))

    def parameters(self, *, intercept: bool, baselines: Mapping[int, int]) -> Iterator[Parameter]:
        name = self._feature.name
        for slot, word in enumerate(self._words):
            yield Parameter(name_word(name, word), (name,), [(slot, 1.0)], places=(slot,))
        if self._feature.marks_missing:
            yield make_parameter(self._encoding, [(self.size - 1, 1.0)], levels=((self._f, MISSING),))

    def priors(self, parameters: Integers) -> Iterator[Prior]:
        """`parameters` has the one whose own slot each slot is."""
        yield Prior(f"{self._f} words", parameters[:-1], overlaps=True)

    def average_unseen(self, weights: Array, seen: Mapping[int, Array]) -> None:
        """A word that no row had keeps its prior, which is 0."""

    def owners(self) -> Sequence[Sequence[int]]:
        return [[self._f]] * self.size

    def express(self, weights: Array, addends: Addends) -> None:
        addends.words[self._f] = weights
