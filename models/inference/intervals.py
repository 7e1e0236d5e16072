"""Intervals on predictions. An observation of weight w has 1/w of the variance."""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Protocol

import numpy as np
from scipy.special import ndtri, stdtrit

from models.arrays import Array, Integers, Mask
from models.compute.block import Block
from models.errors import InvalidOptionError
from models.evaluation.metrics import Coverage, CoverageBand
from models.evaluation.scored import Scored

REPORTED_LEVEL = 0.95
KEPT_RESIDUALS = 1000
MOST_BANDS = 5
FEWEST_BAND_ROWS = 20
MOST_COVERAGE_ROWS = 20_000
"""For quantiles of a distribution, which are slow."""


class Distribution(Protocol):
    """What intervals need of a family."""

    def mean(self, score: Array) -> Array: ...

    def quantile(self, level: float, mean: Array, dispersion: Array | float, doubt: Array | float) -> Array:
        """Of a new value. `doubt` is the variance of the logarithm of its estimated mean."""


@dataclass(frozen=True)
class ExactSpread:
    """Student's t intervals of least squares."""

    root: Array
    """`[rank, slots]`: `|root @ row|²` is the variance of the row's mean, over that of the noise."""
    residual_sd: float
    degrees_of_freedom: int
    method = "t"

    def bounds(
        self, family: Distribution, level: float, block: Block, score: Array, weights: Array | float
    ) -> Array:
        """`[2 or 4, n]`: the lower and upper bounds of a new value, and then of the mean if it has any."""
        leverage = (block.score(self.root) ** 2).sum(axis=0)
        return _either_side(family, score, self._size(level) * np.sqrt([1 / weights + leverage, leverage]))

    def covers(self, family: Distribution, held_out: Scored) -> Mask:
        leverage = len(self.root) / self.degrees_of_freedom  # The mean of a new row's.
        return _standard_residuals(held_out) <= self._size(REPORTED_LEVEL) * sqrt(1 + leverage)

    def _size(self, level: float) -> float:
        return float(-stdtrit(self.degrees_of_freedom, (1 - level) / 2)) * self.residual_sd


@dataclass(frozen=True)
class HeldOutSpread:
    """Conformal intervals: the `ceil((n + 1) * level)`-th smallest of n absolute held-out residuals."""

    residuals: Array
    ranks: Integers
    """From 1. Of many residuals, the largest and an even spread of the rest are kept."""
    method = "conformal"

    @classmethod
    def of(cls, held_out: Scored) -> "HeldOutSpread":
        residuals, rows = _standard_residuals(held_out), held_out.observations
        even = np.ceil(np.linspace(0, rows, KEPT_RESIDUALS + 1)[1:]).astype(np.int64)
        ranks = np.union1d(even, np.arange(max(0, rows - KEPT_RESIDUALS), rows) + 1)
        if held_out.counts is None:
            return cls(np.sort(residuals)[ranks - 1], ranks)
        order = np.argsort(residuals)
        return cls(residuals[order[np.searchsorted(np.cumsum(held_out.counts[order]), ranks)]], ranks)

    def bounds(
        self, family: Distribution, level: float, block: Block, score: Array, weights: Array | float
    ) -> Array:
        return _either_side(family, score, np.full((1, block.rows), self._size(level)) / np.sqrt(weights))

    def covers(self, family: Distribution, held_out: Scored) -> Mask:
        return _standard_residuals(held_out) <= self._size(REPORTED_LEVEL)

    def _size(self, level: float) -> float:
        rows = int(self.ranks[-1])
        rank = ceil((rows + 1) * level - 1e-9)
        if rank > rows:
            raise InvalidOptionError(
                f"This model has {rows:,} held-out residuals, enough for an `interval` of up to "
                f"{int(rows / (rows + 1) * 1e6) / 1e6:g}. Ask for less, or train on more rows."
            )
        return float(self.residuals[np.searchsorted(self.ranks, rank)])


@dataclass(frozen=True)
class FamilySpread:
    """Quantiles of the family's own distribution, widened by the doubt about the mean."""

    root: Array
    """`[rank, slots]`: `|root @ row|²` is the variance of the row's score. A penalised fit has no rank."""
    dispersion: float
    method = "family"

    def bounds(
        self, family: Distribution, level: float, block: Block, score: Array, weights: Array | float
    ) -> Array:
        doubt, tail = (block.score(self.root) ** 2).sum(axis=0), (1 - level) / 2
        mean, dispersion = family.mean(score)[0], self.dispersion / weights
        bounds = np.array([family.quantile(own, mean, dispersion, doubt) for own in (tail, 1 - tail)])
        if not len(self.root):
            return bounds
        return np.vstack([bounds, _either_side(family, score, -ndtri(tail) * np.sqrt(doubt)[None])])

    def covers(self, family: Distribution, held_out: Scored) -> Mask:
        tail, dispersion = (1 - REPORTED_LEVEL) / 2, self.dispersion / held_out.unit_weights
        lower, upper = (
            family.quantile(own, held_out.predicted[0], dispersion, 0) for own in (tail, 1 - tail)
        )
        return np.asarray((lower <= held_out.actual[0]) & (held_out.actual[0] <= upper))


Spread = ExactSpread | HeldOutSpread | FamilySpread


def measure_coverage(family: Distribution, spread: Spread, held_out: Scored) -> Coverage | None:
    """How often the model's 95% interval, put round a held-out prediction, held the truth."""
    if held_out.rows < FEWEST_BAND_ROWS:
        return None
    if isinstance(spread, FamilySpread) and held_out.rows > MOST_COVERAGE_ROWS:
        held_out = held_out.keep(np.linspace(0, held_out.rows - 1, MOST_COVERAGE_ROWS).astype(np.intp))
    covered, predicted = spread.covers(family, held_out), held_out.predicted[0]
    counts = np.ones(held_out.rows) if held_out.counts is None else held_out.counts
    bands = [
        CoverageBand(
            lower=predicted[rows[0]],
            upper=predicted[rows[-1]],
            rows=round(counts[rows].sum()),
            coverage=float(np.average(covered[rows], weights=counts[rows])),
        )
        for rows in np.array_split(
            np.argsort(held_out.score[0]), min(MOST_BANDS, held_out.rows // FEWEST_BAND_ROWS)
        )
    ]
    return Coverage(
        level=REPORTED_LEVEL, overall=float(np.average(covered, weights=counts)), by_prediction=bands
    )


def _either_side(family: Distribution, score: Array, halves: Array) -> Array:
    return np.vstack([family.mean(score + sign * half) for half in halves for sign in (-1, 1)])


def _standard_residuals(scored: Scored) -> Array:
    return np.asarray(abs(scored.y[0] - scored.score[0]) * np.sqrt(scored.unit_weights))
