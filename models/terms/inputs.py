"""A model's features, and their cells as a matrix of measures and as codes of levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Array, Integers
from models.errors import NotPositiveError, OutOfRangeError
from models.notices import Notice
from models.table import Cells, Coded, ColumnType, as_array, as_flat, find_missing
from models.terms.levels import Levels
from models.terms.vocabulary import Bags, Vocabulary

LARGEST_VALUE = 1e100
"""Squares of values, summed over many rows, must stay finite."""
NUMBER_TYPES = ("number", "boolean", "date")
TRANSPOSED_ROWS = 256
"""Few enough vectors to stay in cache while they are turned from rows into columns."""


@dataclass(frozen=True)
class Input:
    """One feature. With `levels` it is a category, with a `vocabulary` words, and otherwise a measure."""

    name: str
    type: ColumnType
    size: int = 1
    log: bool = False
    levels: Levels | None = None
    marks_missing: bool = False
    """Whether it has a term `name=(missing)`."""
    offset: bool = False
    """It is added to the score as it is, after any logarithm, and may not be missing."""
    vocabulary: Vocabulary | None = None

    @property
    def fill(self) -> str:
        """What stands in for a missing value."""
        if self.vocabulary is not None:
            return "no tags" if self.type == "list" else "no words"
        return "the training mean" if self.levels is None else "the training average level"


@dataclass(slots=True)
class Rows:
    """The features of n rows, grouped by type; each group is in the order of the model's features."""

    numbers: Array
    """`[n, m]`: the features of type number, boolean or date, categorical or not. NaN is missing."""
    texts: Sequence[Cells] = ()
    """With the lists."""
    vectors: Sequence[Array] = ()
    """Each `[n, size]`."""
    weights: Array | None = None
    """`[n]`, for prediction intervals. NaN counts as 1."""
    notices: Sequence[Notice] = ()
    """Doubts about how the cells were read."""


class FeatureLayout:
    """Where each feature is found in `Rows`, and among the elements: numbers first, then vectors."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.all = inputs
        self.numbers = [f for f, feature in enumerate(inputs) if feature.type in NUMBER_TYPES]
        self.texts = [f for f, feature in enumerate(inputs) if feature.type in ("text", "list")]
        self.vectors = [f for f, feature in enumerate(inputs) if feature.type == "vector"]
        self.scalars = [f for f in self.numbers if inputs[f].levels is None]
        self.categories = {
            f: feature.levels for f, feature in enumerate(inputs) if feature.levels is not None
        }
        self.vocabularies = {f: own.vocabulary for f, own in enumerate(inputs) if own.vocabulary is not None}
        self.place = {f: i for group in (self.numbers, self.texts, self.vectors) for i, f in enumerate(group)}
        self.elements: dict[int, slice] = {}
        self.width = 0
        for f in (*self.scalars, *self.vectors):
            self.elements[f] = slice(self.width, self.width + inputs[f].size)
            self.width += inputs[f].size
        self.owners = [f for f in self.elements for _ in range(inputs[f].size)]
        self.logged = [self.elements[f].start for f in self.scalars if inputs[f].log]
        self.offsets = [self.elements[f].start for f in self.scalars if inputs[f].offset]
        self._scalar_places = [self.place[f] for f in self.scalars]

    def gather(self, cells: Mapping[str, Cells], weights: str | None = None) -> Rows:
        numbers = [as_array(cells[self.all[f].name]) for f in self.numbers]
        texts = [cells[self.all[f].name] for f in self.texts]
        vectors = [as_array(cells[self.all[f].name]) for f in self.vectors]
        matrix = (
            np.stack(numbers)
            if numbers
            else np.empty((0, len(find_missing(texts[0]) if texts else vectors[0])))
        )
        return Rows(
            matrix.T, texts, vectors, as_array(cells[weights]) if weights and weights in cells else None
        )

    def measures(self, rows: Rows) -> Array:
        """`[elements, n]`, in the table's units. It may be a view of `rows`."""
        x = rows.numbers.T
        if len(self.scalars) < len(self.numbers):
            x = x[self._scalar_places]
        if len(rows.vectors) == 1 and not self.scalars:
            return rows.vectors[0].T
        return np.concatenate([x, *(vector.T for vector in rows.vectors)]) if rows.vectors else x

    def fill(
        self, cells: Mapping[str, Cells], features: Sequence[int], rows: slice | Integers, out: Array
    ) -> None:
        """Copies some rows of some measures into `out`, which is `[their elements, rows]` and contiguous."""
        columns = [as_array(cells[self.all[f].name]) for f in features]
        scalars = [column for column in columns if column.ndim == 1]
        if scalars and isinstance(rows, slice):
            np.concatenate([column[rows] for column in scalars], out=out[: len(scalars)].ravel())
        elif not isinstance(rows, slice):
            for column, row in zip(scalars, out, strict=False):
                column.take(rows, out=row, mode="clip")  # Any other mode would go through a buffer.
        start = len(scalars)
        for vectors in columns[len(scalars) :]:
            chosen, own = vectors[rows], out[start : start + vectors.shape[1]]
            for first in range(0, len(chosen), TRANSPOSED_ROWS):
                own[:, first : first + TRANSPOSED_ROWS] = chosen[first : first + TRANSPOSED_ROWS].T
            start += len(own)

    def category_cells(self, rows: Rows, f: int) -> Array | Coded:
        place = self.place[f]
        return as_flat(rows.texts[place]) if self.all[f].type == "text" else rows.numbers[:, place]

    def codes(self, rows: Rows) -> dict[int, Integers]:
        """Each category's levels, or MISSING or UNSEEN."""
        return {f: levels.encode(self.category_cells(rows, f)) for f, levels in self.categories.items()}

    def bags(self, rows: Rows) -> dict[int, Bags]:
        return {f: own.encode(rows.texts[self.place[f]]) for f, own in self.vocabularies.items()}

    def with_logs(self, x: Array) -> Array:
        if self.logged:
            x = x.copy()
            x[self.logged] = np.log(x[self.logged])
        return x


def refuse_values(
    name: str, values: Array, rows: Integers, *, log: bool
) -> NotPositiveError | OutOfRangeError:
    """The error for training values, in the table's `rows`, of which some are too large or have no logarithm."""
    if log and (values <= 0).any():
        remedy = (
            "Only positive numbers have a logarithm: take the column out of `log`, or correct those rows."
        )
        return NotPositiveError.at(name, rows[values <= 0], "is not positive", remedy)
    problem = f"is beyond ±{LARGEST_VALUE:g}"
    return OutOfRangeError.at(
        name, rows[abs(values) > LARGEST_VALUE], problem, "Correct it, or use larger units."
    )
