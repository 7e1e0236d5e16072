"""Curves and surfaces as tables of heights, and the rulers that find a row's place in them.

    height = sum over the corners of heights[place + corner] * (beyond if the corner is the next, else 1 - beyond)

Each axis has two more places of height 0: one for a missing value or an unseen level, and its next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from models.arrays import Array
from models.terms.axis import CYCLES, Axis
from models.terms.encoding import Shape
from models.terms.inputs import Input


@dataclass(frozen=True)
class Ruler:
    """A measure's place is the number of `edges` that it has reached. A category's is in `places`."""

    feature: int
    log: bool
    cycle: tuple[float, float, float] | None
    """As in `CYCLES`."""
    edges: list[float]
    places: list[int]
    """By code."""
    nowhere: int
    """The place of a missing value."""
    lefts: list[float]
    slopes: list[float]
    """By place, for a spline: `beyond` is `(value - left) * slope` past `left`, and else 0. NaN is never passed."""

    @classmethod
    def of(cls, axis: Axis, feature: Input) -> "Ruler":
        edges, lefts, slopes = list(axis.knots[1:]), [], []
        if axis.knots and not axis.steps:
            lefts = [*axis.knots[:-1], np.nan, np.nan]
            slopes = [*(1 / np.diff(axis.knots).clip(1e-300)).tolist(), 0.0, 0.0]
        elif feature.log:
            edges = _undo_logs(edges)
        return cls(
            feature=axis.feature,
            log=feature.log and not axis.steps,
            cycle=CYCLES[axis.cycle] if axis.cycle else None,
            edges=edges,
            places=[*axis.places, axis.size, axis.size] if axis.places else [],
            nowhere=axis.size,
            lefts=lefts,
            slopes=slopes,
        )


@dataclass(frozen=True)
class Grid:
    """A curve or a surface."""

    rulers: list[int]
    stride: int
    """Two places combine as `first * stride + second`."""
    heights: Array
    """`[scores, places]`"""
    corners: list[tuple[int, dict[int, bool]]]
    """What each adds to the place, and for each ruler of a spline whether it is at the next knot."""


def lay_grids(
    shapes: Sequence[tuple[Shape, Array]], features: Sequence[Input]
) -> tuple[list[Ruler], list[Grid]]:
    axes = {id(axis): axis for shape, _ in shapes for axis in shape}
    rulers, grids = [Ruler.of(axis, features[axis.feature]) for axis in axes.values()], []
    number = {key: r for r, key in enumerate(axes)}
    for shape, heights in shapes:
        own = [number[id(axis)] for axis in shape]
        table = heights.reshape(len(heights), *(axis.size for axis in shape))
        table = np.pad(table, [(0, 0), *[(0, 2)] * len(shape)])
        strides = [table.shape[-1], 1][-len(shape) :]
        splines = {r: stride for r, stride in zip(own, strides, strict=True) if rulers[r].lefts}
        grids.append(Grid(own, strides[0], table.reshape(len(heights), -1), list(_list_corners(splines))))
    return rulers, grids


def _list_corners(strides: dict[int, int]) -> Iterator[tuple[int, dict[int, bool]]]:
    for nexts in product((False, True), repeat=len(strides)):
        corner = dict(zip(strides, nexts, strict=True))
        yield sum(strides[r] for r, is_next in corner.items() if is_next), corner


def _undo_logs(edges: Sequence[float]) -> list[float]:
    """The least number whose logarithm reaches each edge, by bisection on its bits.

    An engine's logarithm may differ from ours in the last bit, which at an edge would be another bin.
    """
    low, high = np.zeros(len(edges), np.int64), np.full(len(edges), np.inf).view(np.int64)
    while (high - low > 1).any():
        middle = high - (high - low) // 2
        reaches = np.log(middle.view(np.float64)) >= edges
        low, high = np.where(reaches, low, middle), np.where(reaches, middle, high)
    return list(high.view(np.float64).tolist())
