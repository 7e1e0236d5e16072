"""Numbers, dates and the elements of vectors, each centred and scaled.

They are one term, so that a wide table costs a few NumPy calls and not a few for each column.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from models.arrays import Array
from models.compute.basis import Parameter
from models.compute.block import Block
from models.terms.encoding import Encoding
from models.terms.parameters import make_parameter
from models.terms.term import Addends, Form, Values


class Numbers:
    form: Form = "dense"

    def __init__(self, encoding: Encoding) -> None:
        self._encoding, self.size, scaling = encoding, encoding.layout.width, encoding.scaling
        self._centre, self._reciprocal = scaling.centre[:, None], 1 / scaling.scale[:, None]
        self._fill = scaling.fill[:, None]

    @classmethod
    def find(cls, encoding: Encoding) -> Iterable[Self]:
        return [cls(encoding)]

    def encode(self, values: Values, block: Block, slots: slice) -> None:
        scaled = block.dense[slots]
        np.subtract(self._encoding.layout.with_logs(values.x), self._centre, out=scaled)
        scaled *= self._reciprocal
        if values.absent is not None:
            np.copyto(scaled, self._fill, where=values.absent)

    def parameters(self, *, intercept: bool, baselines: Mapping[int, int]) -> Iterator[Parameter]:
        layout = self._encoding.layout
        curves = (shape[0] for shape in self._encoding.shapes if len(shape) == 1)
        taken = {
            *layout.offsets,
            *(layout.elements[own.feature].start for own in curves if not (own.trend or own.cycle)),
        }
        return (make_parameter(self._encoding, [(e, 1.0)], (e,)) for e in range(self.size) if e not in taken)

    def average_unseen(self, weights: Array, seen: Mapping[int, Array]) -> None:
        """It has no levels."""

    def owners(self) -> Sequence[Sequence[int]]:
        return [[f] for f in self._encoding.layout.owners]

    def express(self, weights: Array, addends: Addends) -> None:
        addends.products |= {(e,): own for e, own in enumerate(weights.T)}
