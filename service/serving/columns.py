"""The one form into which every shape of request is decoded, and from which `RowReader` reads."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from typing import Any, Protocol

import numpy as np

from models.arrays import Array
from models.table import Cells
from service.serving.cells import plain_numbers


class SentColumns(Protocol):
    """Cells under the names that they were sent with."""

    @property
    def names(self) -> list[str]: ...

    def cells(self, names: list[str]) -> Iterable[list[Any] | Cells]:
        """Each of those columns: a list of JSON values, or cells that have their type already."""

    def numbers(self, names: list[str]) -> Array | None:
        """The same as one matrix, if they are all plain numbers and that is quicker."""


@dataclass(slots=True)
class Records:
    """Rows that have one JSON value for each name, or a matrix that is known to hold only plain numbers."""

    names: list[str]
    rows: Sequence[Sequence[Any]] | Array

    def cells(self, names: list[str]) -> list[list[Any]]:
        values = self._values(names)
        return [values[index :: len(names)] for index in range(len(names))]

    def numbers(self, names: list[str]) -> Array | None:
        if isinstance(self.rows, np.ndarray):
            return self.rows if names == self.names else self.rows.take(self._positions(names), axis=1)
        numbers = plain_numbers(self._values(names))
        return None if numbers is None else numbers.reshape(-1, len(names))

    def _values(self, names: list[str]) -> list[Any]:
        """Row after row."""
        rows = self.rows.tolist() if isinstance(self.rows, np.ndarray) else self.rows
        return list(chain.from_iterable(rows if names == self.names else pick(rows, self._positions(names))))

    def _positions(self, names: list[str]) -> list[int]:
        position = {name: index for index, name in enumerate(self.names)}
        return [position[name] for name in names]


def pick(rows: Iterable[Any], keys: Sequence[Any]) -> Iterable[tuple[Any, ...]]:
    picked = map(itemgetter(*keys), rows)
    return zip(picked) if len(keys) == 1 else picked
