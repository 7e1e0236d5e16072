"""Intervals on predictions. An observation of weight w has 1/w of the variance."""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Protocol

import numpy as np
import scipy

from models.arrays import Array, Integers, Mask
from models.compute.block import Block
from models.errors import InvalidOptionError
from models.evaluation.metrics import Coverage, CoverageBand
from models.evaluation.scored import Scored
from models.inference.tails import learn_tails

REPORTED_LEVEL = 0.95
KEPT_RESIDUALS = 1000
PARTS = 5
FEWEST_SCALED_ROWS = 100
MOST_BANDS = 5
FEWEST_BAND_ROWS = 20
MOST_COVERAGE_ROWS = 20_000
"""For quantiles of a distribution, which are slow."""


class Distribution(Protocol):
    """What intervals need of a family."""

    def mean(self, score: Array) -> Array: ...

    def as_score(self, y: Array) -> Array:
        """The score that would predict `y` exactly."""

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
        return float(-scipy.special.stdtrit(self.degrees_of_freedom, (1 - level) / 2)) * self.residual_sd


@dataclass(frozen=True)
class HeldOutSpread:
    """Conformal intervals: the `ceil((n + 1) * level)`-th smallest of n absolute held-out residuals."""

    residuals: Array
    ranks: Integers
    """From 1. Of many residuals, the largest and an even spread of the rest are kept."""
    method = "conformal"

    @classmethod
    def of(cls, held_out: Scored) -> "HeldOutSpread":
        return cls.ranking(_standard_residuals(held_out), held_out.counts)

    @classmethod
    def ranking(cls, residuals: Array, counts: Array | None) -> "HeldOutSpread":
        rows = len(residuals) if counts is None else round(counts.sum())
        even = np.ceil(np.linspace(0, rows, KEPT_RESIDUALS + 1)[1:]).astype(np.int64)
        ranks = np.union1d(even, np.arange(max(0, rows - KEPT_RESIDUALS), rows) + 1)
        if counts is None:
            return cls(np.sort(residuals)[ranks - 1], ranks)
        order = np.argsort(residuals)
        return cls(residuals[order[np.searchsorted(np.cumsum(counts[order]), ranks)]], ranks)

    def bounds(
        self, family: Distribution, level: float, block: Block, score: Array, weights: Array | float
    ) -> Array:
        return _either_side(family, score, np.full((1, block.rows), self.size(level)) / np.sqrt(weights))

    def covers(self, family: Distribution, held_out: Scored) -> Mask:
        return _standard_residuals(held_out) <= self.size(REPORTED_LEVEL)

    def size(self, level: float) -> float:
        rows = int(self.ranks[-1])
        rank = ceil((rows + 1) * level - 1e-9)
        if rank > rows:
            raise InvalidOptionError(
                f"This model has {rows:,} held-out residuals, enough for an `interval` of up to "
                f"{int(rows / (rows + 1) * 1e6) / 1e6:g}. Ask for less, or train on more rows."
            )
        return float(self.residuals[np.searchsorted(self.ranks, rank)])


@dataclass(frozen=True)
class ScaledSpread:
    """Conformal intervals on residuals in units of a scale that follows the score, with one for each tail."""

    knots: Array
    """Rising scores. Scales are straight between them, and level beyond."""
    below: Array
    above: Array
    residuals: Array
    ranks: Integers
    """As those of a `HeldOutSpread`."""
    method = "scaled_conformal"

    @classmethod
    def of(cls, family: Distribution, held_out: Scored) -> "ScaledSpread":
        residuals, counts = _signed_residuals(family, held_out), _count(held_out)
        ranked = HeldOutSpread.ranking(_scale_apart(residuals, held_out), held_out.counts)
        tails = learn_tails(held_out.score[0], residuals, counts) if _can_scale(held_out) else np.ones((3, 1))
        knots, below, above = tails
        return cls(knots, below, above, ranked.residuals, ranked.ranks)

    def bounds(
        self, family: Distribution, level: float, block: Block, score: Array, weights: Array | float
    ) -> Array:
        size = HeldOutSpread(self.residuals, self.ranks).size(level) / np.sqrt(weights)
        steps = (np.interp(score, self.knots, own) for own in (-self.below, self.above))
        return np.vstack([family.mean(score + size * step) for step in steps])

    def covers(self, family: Distribution, held_out: Scored) -> Mask:
        """Each row is judged by the scales and the quantile of other rows, so it is not covered by construction."""
        scaled, counts = _scale_apart(_signed_residuals(family, held_out), held_out), _count(held_out)
        covered = np.empty(held_out.rows, dtype=bool)
        for own in _list_parts(held_out):
            level = min(REPORTED_LEVEL * (1 + 1 / counts[~own].sum()), 1)
            limit = np.quantile(scaled[~own], level, weights=counts[~own], method="inverted_cdf")
            covered[own] = scaled[own] <= limit
        return covered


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
        return np.vstack(
            [bounds, _either_side(family, score, -scipy.special.ndtri(tail) * np.sqrt(doubt)[None])]
        )

    def covers(self, family: Distribution, held_out: Scored) -> Mask:
        tail, dispersion = (1 - REPORTED_LEVEL) / 2, self.dispersion / held_out.unit_weights
        lower, upper = (
            family.quantile(own, held_out.predicted[0], dispersion, 0) for own in (tail, 1 - tail)
        )
        return np.asarray((lower <= held_out.actual[0]) & (held_out.actual[0] <= upper))


Spread = ExactSpread | HeldOutSpread | ScaledSpread | FamilySpread


def measure_coverage(family: Distribution, spread: Spread, held_out: Scored) -> Coverage | None:
    """How often the model's 95% interval, put round a held-out prediction, held the truth."""
    if held_out.rows < FEWEST_BAND_ROWS:
        return None
    if isinstance(spread, FamilySpread) and held_out.rows > MOST_COVERAGE_ROWS:
        held_out = held_out.keep(np.linspace(0, held_out.rows - 1, MOST_COVERAGE_ROWS).astype(np.intp))
    covered, predicted = spread.covers(family, held_out), held_out.predicted[0]
    counts = _count(held_out)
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


def _signed_residuals(family: Distribution, scored: Scored) -> Array:
    return np.asarray((family.as_score(scored.y[0]) - scored.score[0]) * np.sqrt(scored.unit_weights))


def _count(scored: Scored) -> Array:
    return np.ones(scored.rows) if scored.counts is None else scored.counts


def _list_parts(scored: Scored) -> list[Mask]:
    """Whole folds where there are several, which keeps groups and periods together."""
    folds = np.unique(scored.folds, return_inverse=True)[1]
    parts = (folds if folds.any() else np.arange(scored.rows)) % PARTS
    return [parts == own for own in range(parts.max() + 1)]


def _can_scale(scored: Scored) -> bool:
    return scored.rows > 1 and scored.observations >= FEWEST_SCALED_ROWS


def _scale_apart(residuals: Array, scored: Scored) -> Array:
    """The size of each, in a scale that was learnt without it, as a new row's will be."""
    if not _can_scale(scored):
        return abs(residuals)
    score, counts, scaled = scored.score[0], _count(scored), np.empty(scored.rows)
    for own in _list_parts(scored):
        knots, *tails = learn_tails(score[~own], residuals[~own], counts[~own])
        below, above = (np.interp(score[own], knots, tail) for tail in tails)
        scaled[own] = np.maximum(-residuals[own] / below, residuals[own] / above)
    return scaled.clip(0, 1e150)
