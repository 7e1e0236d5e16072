"""The curves and surfaces that a table's features may have, as finely as its rows can bear."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod

import numpy as np

from models.arrays import Array
from models.fitting.data import TrainingData
from models.spec.smoothing import FEWEST_KNOTS, Smoothing, most_coefficients
from models.terms.axis import Axis
from models.terms.encoding import Shape
from models.terms.inputs import FeatureLayout
from models.terms.knots import learn_bins, learn_cycles, learn_spline, pool_levels

MOST_KNOTS = 32
MOST_TREND_KNOTS = 12
USUAL_COEFFICIENTS = 600
"""Of all the curves together. A wide table has coarser ones, since the work goes as the cube of this."""
MOST_SURFACE_KNOTS = 12
MOST_SURFACE_LEVELS = 12
MOST_SURFACE_COEFFICIENTS = 1500


class Shapes:
    def __init__(self, data: TrainingData, smoothing: Smoothing) -> None:
        self._data, self._smoothing, self._layout = data, smoothing, FeatureLayout(data.features)
        assert data.survey.moments is not None
        self._sample = self._layout.with_logs(np.hstack(data.survey.samples))
        self._ends = self._layout.with_logs(
            np.column_stack([data.survey.moments.low, data.survey.moments.high])
        )
        rows, self.room = data.survey.observations, most_coefficients(len(data.family.scored_classes))
        each = min(USUAL_COEFFICIENTS, self.room // 2) // max(1, len(smoothing.curves))
        knots = int(np.clip(min(3.5 * rows ** (1 / 3), each), FEWEST_KNOTS, MOST_KNOTS))
        self.curves: list[Shape] = [(axis,) for axis in self._list_axes(knots, for_curves=True)]
        coarse = int(
            np.clip(
                min(rows ** (1 / 5) + 2, (self.room / 2 / (len(smoothing.pairs) or 1)) ** 0.5),
                FEWEST_KNOTS,
                MOST_SURFACE_KNOTS,
            )
        )
        self.axes = list(self._list_axes(coarse, for_curves=False))
        """Those that a surface may have."""
        self.axes += [
            pool_levels(f, own, min(2 * coarse, MOST_SURFACE_LEVELS))
            for f, own in self._layout.categories.items()
            if len(own) > 1
        ]
        names = [feature.name for feature in data.features]
        self.surfaces: list[Shape] = [
            shape
            for pair in smoothing.pairs
            for shape in product(*([own for own in self.axes if names[own.feature] == name] for name in pair))
        ]

    def room_beside(self, shapes: Sequence[Shape]) -> int:
        """How many more coefficients surfaces may take."""
        sizes = [(len(shape), prod(axis.free for axis in shape)) for shape in shapes]
        return min(
            self.room - sum(size for _, size in sizes),
            MOST_SURFACE_COEFFICIENTS - sum(size for axes, size in sizes if axes > 1),
        )

    def _list_axes(self, knots: int, *, for_curves: bool) -> Iterator[Axis]:
        smoothing = self._smoothing
        for f in self._layout.scalars:
            feature, e = self._data.features[f], self._layout.elements[f].start
            sample: Array = self._sample[e][~np.isnan(self._sample[e])]
            (low, high), name = self._ends[e].tolist(), feature.name
            if feature.offset or low == high:
                continue
            direction, is_date = smoothing.directions.get(name, 0), feature.type == "date"
            if name in smoothing.bins:
                is_plain = not (is_date or feature.log)  # Only then is a round value round to the user.
                axis = learn_bins(f, np.append(sample, high), low, smoothing.bins[name], rounded=is_plain)
                yield replace(axis, direction=direction)
            elif name in smoothing.curves or not for_curves:
                axis = learn_spline(f, sample, low, high, min(knots, MOST_TREND_KNOTS) if is_date else knots)
                yield replace(axis, direction=direction, trend=is_date and not direction)
            if name in smoothing.calendar and not direction:
                yield from learn_cycles(f, sample, high - low, 2 * knots + 12 * for_curves)
