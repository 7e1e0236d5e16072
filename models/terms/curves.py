"""Curves and surfaces: piecewise-linear splines, steps and cycles, on one axis or on two.

They are one term, so that one row costs a few NumPy calls and not a few for each curve. A shape has a slot
for each place of its axis, or for each pair of places with the second varying fastest. A missing value or an
unseen level fills no slot, which is the average effect.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, product
from math import prod
from typing import Self

import numpy as np

from models.arrays import Array, Integers
from models.compute.basis import Parameter
from models.compute.block import Block
from models.compute.prior import Prior
from models.compute.scatter import Scatter
from models.terms.axis import CYCLES, Axis, in_cycle
from models.terms.encoding import Encoding, Shape
from models.terms.parameters import name_place
from models.terms.term import Addends, Form, Values

MOST_ROWS_AT_ONCE = 32
"""For more, a binary search an axis beats comparing each value with every knot."""
_ZERO, _ONE = np.array(0.0), np.array(1.0)
"""Converting a Python number takes NumPy longer than one row's arithmetic."""


class Locator:
    """Finds each row's place on some axes."""

    def __init__(self, encoding: Encoding, axes: Sequence[Axis]) -> None:
        self._layout, self._axes = encoding.layout, axes
        self._measures = [a for a, axis in enumerate(axes) if axis.knots]
        self._categories = [
            (a, own.feature, np.array([*own.places, 0, 0])) for a, own in enumerate(axes) if own.places
        ]
        measures = [axes[a] for a in self._measures]
        self._elements = np.array(
            [encoding.layout.elements[own.feature].start for own in measures], dtype=np.intp
        )
        self._cycles = [
            (name, rows)
            for name in CYCLES
            if (rows := [m for m, o in enumerate(measures) if o.cycle == name])
        ]
        width = max((own.size for own in measures), default=1)
        self._inner = np.full((len(measures), 1, width), np.nan)
        self._left, self._slope = np.zeros((2, len(measures), width))
        self._starts = width * np.arange(len(measures))[:, None]
        for m, own in enumerate(measures):
            inner = own.knots[1:] if own.steps else own.knots[1:-1]
            self._inner[m, 0, : len(inner)], self._left[m, : own.size] = inner, own.knots
            if not own.steps:
                self._slope[m, : own.size - 1] = 1 / np.diff(own.knots).clip(1e-300)

    def locate(self, values: Values) -> tuple[Integers, Array]:
        """The place `[axes + 1, n]`, and the shares `[2, axes + 1, n]` of it and of the next.

        A last axis has one place, which every row fills.
        """
        x = self._layout.with_logs(values.x).take(self._elements, axis=0)
        for name, rows in self._cycles:
            x[rows] = in_cycle(x[rows], name)
        if x.shape[1] <= MOST_ROWS_AT_ONCE:
            found = (x[:, :, None] >= self._inner).argmin(axis=2)  # Each row of knots ends with NaN.
        else:
            searches = (
                np.searchsorted(inner[0], own, side="right")
                for inner, own in zip(self._inner, np.nan_to_num(x), strict=True)
            )
            found = np.array(list(searches), dtype=np.intp).reshape(x.shape)
        flat = found + self._starts
        x -= self._left.take(flat)
        x *= self._slope.take(flat)
        beyond = np.minimum(np.maximum(x, _ZERO, out=x), _ONE, out=x)
        places = np.zeros((len(self._axes) + 1, x.shape[1]), dtype=np.intp)
        shares = np.zeros((2, *places.shape))
        measures = slice(len(x)) if not self._categories else self._measures
        places[measures], shares[0, measures], shares[1, measures] = found, _ONE - beyond, beyond
        shares[0, -1] = _ONE
        if values.absent is not None:
            np.nan_to_num(shares, copy=False)
        for a, f, places_of_levels in self._categories:
            places[a], shares[0, a] = places_of_levels[values.codes[f]], values.codes[f] >= 0
        return places, shares


class Curves:
    form: Form = "scatter"

    def __init__(self, encoding: Encoding) -> None:
        self._encoding, self.shapes = encoding, encoding.shapes
        axes = list({id(axis): axis for shape in self.shapes for axis in shape}.values())
        number = {id(axis): a for a, axis in enumerate(axes)}
        self._locator, count = Locator(encoding, axes), len(axes) + 1
        self.starts = list(
            accumulate((prod(axis.size for axis in shape) for shape in self.shapes), initial=0)
        )
        self.size = self.starts[-1]
        corners = []
        for start, shape in zip(self.starts, self.shapes, strict=False):
            first, second = (*(number[id(axis)] for axis in shape), len(axes))[:2]
            stride = shape[1].size if shape[1:] else 1
            for nexts in product(*(range(1 + (bool(axis.knots) and not axis.steps)) for axis in shape)):
                i, j = (*nexts, 0)[:2]
                corners.append(
                    (first, second, i * count + first, j * count + second, stride, start + i * stride + j)
                )
        self._first, self._second, self._first_share, self._second_share, stride_of, base_of = np.array(
            corners
        ).T.copy()
        # Of the type and shape of one row's columns, so that NumPy has nothing to convert or broadcast.
        self._stride, self._base = stride_of[None].astype(np.int32), base_of[None].astype(np.int32)

    @classmethod
    def find(cls, encoding: Encoding) -> Iterable[Self]:
        return [cls(encoding)] if encoding.shapes else []

    def encode(self, values: Values, block: Block, slots: slice) -> None:
        places, shares = self._locator.locate(values)
        places, shares = places.T.astype(np.int32), shares.reshape(2 * len(places), -1).T
        columns, amounts = places.take(self._first, axis=1), shares.take(self._first_share, axis=1)
        columns *= self._stride
        columns += places.take(self._second, axis=1)
        columns += self._base
        amounts *= shares.take(self._second_share, axis=1)
        firsts = np.arange(0, columns.size + 1, len(self._first), dtype=np.int32)
        block.scatters.append(Scatter(slots.start, self.size, firsts, columns.ravel(), amounts.ravel()))

    def parameters(self, *, intercept: bool, baselines: Mapping[int, int]) -> Iterator[Parameter]:
        for start, shape in zip(self.starts, self.shapes, strict=False):
            columns = list(dict.fromkeys(self._encoding.features[axis.feature].name for axis in shape))
            names = [
                [name_place(self._encoding, axis, place) for place in range(axis.free)] for axis in shape
            ]
            grid = start + np.arange(prod(axis.size for axis in shape)).reshape([axis.size for axis in shape])
            for places in product(*(range(axis.free) for axis in shape)):
                twins = (
                    range(place, axis.size, axis.free) for place, axis in zip(places, shape, strict=True)
                )
                entries = [(int(grid[own]), 1.0) for own in product(*twins)]
                name = "*".join(own[place] for own, place in zip(names, places, strict=True))
                yield Parameter(name, columns, entries, places=places)

    def priors(self, parameters: Integers) -> Iterator[Prior]:
        """`parameters` has the one whose own slot each slot is, or -1."""
        for start, stop, shape in zip(self.starts, self.starts[1:], self.shapes, strict=False):
            own = parameters[start:stop]
            name = "*".join(f"{axis.feature} {axis.cycle}" for axis in shape)
            yield Prior(name, own[own >= 0], *_describe_prior(shape))

    def average_unseen(self, weights: Array, seen: Mapping[int, Array]) -> None:
        """A place that no row filled keeps its prior, which is the average."""

    def owners(self) -> Sequence[Sequence[int]]:
        each = (
            [[axis.feature for axis in shape]] * prod(axis.size for axis in shape) for shape in self.shapes
        )
        return [own for owners in each for own in owners]

    def express(self, weights: Array, addends: Addends) -> None:
        addends.shapes += zip(self.shapes, np.split(weights, self.starts[1:-1], axis=1), strict=True)


def _describe_prior(shape: Shape) -> tuple[list[Array], Array, Array | None]:
    """A curve averages 0, and a surface does so along every line, since the curves hold what it would repeat."""

    def along(a: int, matrix: Array) -> Array:
        before, after = (np.eye(prod(own.free for own in part)) for part in (shape[:a], shape[a + 1 :]))
        return np.asarray(np.kron(np.kron(before, matrix), after))

    forms, masses = [axis.roughness() for axis in shape], [np.array([axis.mass]) for axis in shape]
    rises = [
        axis.direction * along(a, np.diff(np.eye(axis.free), axis=0))
        for a, axis in enumerate(shape)
        if axis.direction
    ]
    if len(shape) == 1:
        return forms[0], masses[0], rises[0] if rises else None
    # Each side's mean makes its roughness whole, so that their product leaves nothing free.
    first, second = (own[0] + mass.T @ mass for own, mass in zip(forms, masses, strict=True))
    roughness = [
        np.kron(first, second),
        *(np.kron(own, second) for own in forms[0][1:2]),
        *(np.kron(first, own) for own in forms[1][1:2]),
    ]
    if rises:  # Lines that all rise could only average 0 across each other by all being level.
        return roughness, np.kron(*masses), np.vstack(rises)
    return roughness, np.vstack([along(a, mass) for a, mass in enumerate(masses)]), None
