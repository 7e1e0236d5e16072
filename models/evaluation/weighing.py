"""How much each row counts: its weight, and the number of observations that it stands for."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from models.arrays import Array, Integers, Mask
from models.errors import Fault, InvalidCountError, InvalidWeightsError
from models.names import quote
from models.table import Cells, as_array, refuse_rows
from models.terms.inputs import LARGEST_VALUE

LARGEST_COUNT = 1e12

Reasons = dict[tuple[str, str], Mask]
"""Rows that can't be used, by what they have and the column where they have it."""


@dataclass(frozen=True)
class Weighing:
    """Each field names a column. One that a table lacks counts as 1."""

    weights: str | None = None
    frequency: str | None = None
    trials: str | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.weights, self.frequency, self.trials) if name is not None]

    def screen(self, cells: Mapping[str, Cells], start: int) -> Reasons:
        """Refuses values that are no weights or counts, in a range of rows from `start`."""
        reasons: Reasons = {}
        for noun, name in (("weight", self.weights), ("frequency", self.frequency), ("trials", self.trials)):
            if name is not None and name in cells:
                values = as_array(cells[name])
                (_check_weights if noun == "weight" else _check_counts)(name, values, start)
                reasons[f"no {noun}", name], reasons[f"zero {noun}", name] = (
                    np.isnan(values),
                    values < 1 / LARGEST_VALUE,
                )
        return reasons

    def read(
        self, cells: Mapping[str, Cells], rows: Mask | Integers | slice, counts: Array | None = None
    ) -> tuple[Array | None, Array | None]:
        """The weights and the counts of a block. `counts` stand in for the table's."""

        def pick(*names: str | None) -> list[Array]:
            return [as_array(cells[name])[rows] for name in names if name is not None and name in cells]

        counts = _multiply(pick(self.frequency, self.trials)) if counts is None else counts
        return _multiply(pick(self.weights) + ([] if counts is None else [counts])), counts


def _multiply(factors: list[Array]) -> Array | None:
    return reduce(np.multiply, factors) if factors else None


def _check_weights(name: str, weights: Array, start: int) -> None:
    wrong = ((weights < 0) | (weights > LARGEST_VALUE)).nonzero()[0]
    if len(wrong):
        raise InvalidWeightsError(
            f"Weights must be from 0 to {LARGEST_VALUE:g}, but {quote(name)} is {weights[wrong[0]]:g} in row "
            f"{start + wrong[0]} (counting from 0). Correct it, or choose another column.",
            (Fault("The weight is out of range.", name, start + int(row)) for row in wrong),
        )


def _check_counts(name: str, counts: Array, start: int) -> None:
    wrong = (counts < 0) | (counts > LARGEST_COUNT) | (counts % 1 > 0)
    problem = f"is not a whole number from 0 to {LARGEST_COUNT:g}"
    refuse_rows(
        InvalidCountError, name, wrong, start, problem, "Correct it, or name the column in `weights` instead."
    )
