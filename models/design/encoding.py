"""The frozen encoding from raw features to the slots of a block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, groupby
from math import prod
from typing import Literal

import numpy as np

from models.arrays import Array, Integers, Mask
from models.block import Block, Run
from models.design.levels import MISSING, UNSEEN, Levels
from models.prediction import Rows
from models.table import Cells, Coded, ColumnType, as_array

NUMBER_TYPES = ("number", "boolean", "date")
TRANSPOSED_ROWS = 256
"""Few enough vectors to stay in cache while they are turned from rows into columns."""


@dataclass(frozen=True)
class Input:
    """One feature. With `levels` it is a category; otherwise it is a measure, of `size` elements."""

    name: str
    type: ColumnType
    size: int = 1
    log: bool = False
    levels: Levels | None = None
    marks_missing: bool = False
    """Whether it has a term `name=(missing)`."""


@dataclass(frozen=True)
class Scaling:
    """One entry an element. A slot holds `(x - centre) / scale`, with x after any logarithm."""

    mean: Array
    centre: Array
    scale: Array
    unit: Array
    """The step in x that the penalty counts as 1."""
    low: Array
    high: Array
    """The range in training, in the table's units."""


@dataclass(frozen=True)
class RunLayout:
    """The slots of one category, alone or times an element or another category.

    A category alone has a slot for each level, one for the average level and one for a missing value.
    In an interaction a missing value takes the average level's slot.
    """

    features: tuple[int, ...]
    element: int | None
    start: int
    size: int


class Inputs:
    """Where each feature is found in `Rows`, and among the elements: numbers first, then vectors."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.all = inputs
        self.numbers = [f for f, feature in enumerate(inputs) if feature.type in NUMBER_TYPES]
        self.texts = [f for f, feature in enumerate(inputs) if feature.type == "text"]
        self.vectors = [f for f, feature in enumerate(inputs) if feature.type == "vector"]
        self.scalars = [f for f in self.numbers if inputs[f].levels is None]
        self.categories = {
            f: feature.levels for f, feature in enumerate(inputs) if feature.levels is not None
        }
        self.place = {f: i for group in (self.numbers, self.texts, self.vectors) for i, f in enumerate(group)}
        self.elements: dict[int, slice] = {}
        self.width = 0
        for f in (*self.scalars, *self.vectors):
            self.elements[f] = slice(self.width, self.width + inputs[f].size)
            self.width += inputs[f].size
        self.owners = [f for f in self.elements for _ in range(inputs[f].size)]
        self.logged = [self.elements[f].start for f in self.scalars if inputs[f].log]
        self._scalar_places = [self.place[f] for f in self.scalars]

    def gather(self, cells: Mapping[str, Cells], weights: str | None = None) -> Rows:
        numbers = [as_array(cells[self.all[f].name]) for f in self.numbers]
        texts = [column for f in self.texts if isinstance(column := cells[self.all[f].name], Coded)]
        vectors = [as_array(cells[self.all[f].name]) for f in self.vectors]
        matrix = np.stack(numbers) if numbers else np.empty((0, len(texts[0].codes if texts else vectors[0])))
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
        return rows.texts[self.place[f]] if self.all[f].type == "text" else rows.numbers[:, self.place[f]]

    def codes(self, rows: Rows) -> dict[int, Integers]:
        """Each category's levels, or MISSING or UNSEEN."""
        return {f: levels.encode(self.category_cells(rows, f)) for f, levels in self.categories.items()}

    def with_logs(self, x: Array) -> Array:
        if self.logged:
            x = x.copy()
            x[self.logged] = np.log(x[self.logged])
        return x


@dataclass(frozen=True)
class Encoding:
    """The dense slots are: the constant, the elements, the marks of missing measures, the products."""

    features: Sequence[Input]
    scaling: Scaling
    degree: int
    all_products: bool
    pairs: Sequence[Sequence[int]]
    missing: Literal["impute", "drop", "error"]
    unseen: Literal["average", "error"]

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.features)

    @cached_property
    def marks(self) -> dict[int, int]:
        """The slot of each measure that marks missing values."""
        marked = [f for f in self.inputs.elements if self.features[f].marks_missing]
        return {f: slot for slot, f in enumerate(marked, 1 + self.inputs.width)}

    @cached_property
    def products(self) -> dict[tuple[int, ...], int]:
        """The slot of each product of two or more elements, by rising degree."""
        elements = self.inputs.elements
        scalars = range(len(self.inputs.scalars))
        found = {
            tuple(sorted(elements[f].start for f in pair))
            for pair in self.pairs
            if all(f in elements for f in pair)
        }
        for power in range(2, self.degree + 1):
            found.update(
                combinations_with_replacement(scalars, power)
                if self.all_products
                else ((e,) * power for e in scalars)
            )
        ordered = sorted(found, key=lambda product: (len(product), product))
        return {
            product: slot for slot, product in enumerate(ordered, 1 + self.inputs.width + len(self.marks))
        }

    @cached_property
    def dense_slots(self) -> int:
        return 1 + self.inputs.width + len(self.marks) + len(self.products)

    @cached_property
    def runs(self) -> list[RunLayout]:
        categories, elements = self.inputs.categories, self.inputs.elements
        found: list[tuple[int, tuple[int, ...], int | None]] = [
            (len(levels) + 2, (f,), None) for f, levels in categories.items()
        ]
        for pair in self.pairs:
            if features := tuple(f for f in pair if f in categories):
                element = next((elements[f].start for f in pair if f in elements), None)
                found.append((prod(len(categories[f]) + 1 for f in features), features, element))
        runs, start = [], self.dense_slots
        for size, features, element in sorted(found, key=lambda run: run[0]):
            runs.append(RunLayout(features, element, start, size))
            start += size
        return runs

    @property
    def slots(self) -> int:
        return self.dense_slots + sum(run.size for run in self.runs)

    def encode(
        self, x: Array, codes: Mapping[int, Integers], *, complete: bool = False, out: Array | None = None
    ) -> Block:
        """From `Inputs.measures` and `Inputs.codes`. `complete` promises that no measure is missing.

        `out` takes the dense slots, and may already hold `x` in the slots of the elements.
        """
        dense = np.empty((self.dense_slots, x.shape[1])) if out is None else out
        dense[0] = 1
        linear = dense[1 : 1 + len(x)]
        centre, reciprocal, fill = self._columns
        np.subtract(self.inputs.with_logs(x), centre, out=linear)
        linear *= reciprocal
        if self.marks:
            dense[1 + len(x) : 1 + len(x) + len(self.marks)] = 0
        if not complete:
            absent: Mask = np.isnan(x)
            np.copyto(linear, fill, where=absent)
            for f, slot in self.marks.items():
                dense[slot] = absent[self.inputs.elements[f]].any(axis=0)
        for slots, lower, last in self._product_steps:
            np.multiply(dense[lower], dense[last], out=dense[slots])
        return Block(dense, [self._encode_run(run, codes, linear) for run in self.runs])

    def _encode_run(self, run: RunLayout, codes: Mapping[int, Integers], linear: Array) -> Run:
        slots: Integers | None = None
        for f in run.features:
            count, own = len(self.inputs.categories[f]), codes[f]
            if own.size and own.min() < 0:
                alone = len(run.features) == 1 and run.element is None
                own = np.where(own == UNSEEN, count, np.where(own == MISSING, count + alone, own))
            slots = own if slots is None else slots * (count + 1) + own
        assert slots is not None
        return Run(
            run.start, run.size, slots.astype(np.intp), None if run.element is None else linear[run.element]
        )

    @cached_property
    def _columns(self) -> tuple[Array, Array, Array]:
        scaling = self.scaling
        fill = (scaling.mean - scaling.centre) / scaling.scale
        return scaling.centre[:, None], 1 / scaling.scale[:, None], fill[:, None]

    @cached_property
    def _product_steps(self) -> list[tuple[slice, list[int], list[int]]]:
        """For each degree: its slots, and the two slots that multiply to each."""
        steps = []
        for _, group in groupby(self.products, key=len):
            products = list(group)
            first = self.products[products[0]]
            lower = [self.products[p[:-1]] if len(p) > 2 else 1 + p[0] for p in products]
            steps.append((slice(first, first + len(products)), lower, [1 + p[-1] for p in products]))
        return steps
