"""Intervals on predictions, in the units of the score. A row of weight w has 1/w of the variance."""

from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy.special import stdtrit

from models.arrays import Array, Integers
from models.compute.block import Block
from models.errors import InvalidOptionError
from models.evaluation.metrics import Coverage, CoverageBand
from models.evaluation.scored import Scored

REPORTED_LEVEL = 0.95
KEPT_RESIDUALS = 1000
MOST_BANDS = 5
FEWEST_BAND_ROWS = 20


@dataclass(frozen=True)
class ExactSpread:
    """Student's t intervals of least squares."""

    root: Array
    """`[rank, slots]`: `|root @ row|²` is the variance of the row's mean, over that of the noise."""
    residual_sd: float
    degrees_of_freedom: int
    method = "t"

    def half_widths(self, level: float, block: Block, variances: Array | float) -> tuple[Array, Array | None]:
        """For a new value, and for the mean."""
        leverage = (block.score(self.root) ** 2).sum(axis=0)
        size = self.size(level)
        return size * np.sqrt(variances + leverage), size * np.sqrt(leverage)

    def size(self, level: float) -> float:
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
        residuals, rows = np.sort(_standard_residuals(held_out)), held_out.rows
        even = np.ceil(np.linspace(0, rows, KEPT_RESIDUALS + 1)[1:]).astype(np.int64)
        ranks = np.union1d(even, np.arange(max(0, rows - KEPT_RESIDUALS), rows) + 1)
        return cls(residuals[ranks - 1], ranks)

    def half_widths(self, level: float, block: Block, variances: Array | float) -> tuple[Array, Array | None]:
        return np.full(block.rows, self.size(level)) * np.sqrt(variances), None

    def size(self, level: float) -> float:
        rows = int(self.ranks[-1])
        rank = ceil((rows + 1) * level - 1e-9)
        if rank > rows:
            raise InvalidOptionError(
                f"This model has {rows:,} held-out residuals, enough for an `interval` of up to "
                f"{int(rows / (rows + 1) * 1e6) / 1e6:g}. Ask for less, or train on more rows."
            )
        return float(self.residuals[np.searchsorted(self.ranks, rank)])


Spread = ExactSpread | HeldOutSpread


def measure_coverage(spread: Spread, held_out: Scored) -> Coverage | None:
    """How often the model's 95% interval, put round a held-out prediction, held the truth."""
    if held_out.rows < FEWEST_BAND_ROWS:
        return None
    size = spread.size(REPORTED_LEVEL)
    if isinstance(spread, ExactSpread):
        rank = len(spread.root)
        size *= (1 + rank / spread.degrees_of_freedom) ** 0.5  # The mean leverage of a new row.
    order = np.argsort(held_out.score[0])
    covered, predicted = (_standard_residuals(held_out) <= size)[order], held_out.predicted[0][order]
    count = min(MOST_BANDS, held_out.rows // FEWEST_BAND_ROWS)
    bands = [
        CoverageBand(lower=values[0], upper=values[-1], rows=len(hits), coverage=float(hits.mean()))
        for hits, values in zip(np.array_split(covered, count), np.array_split(predicted, count), strict=True)
    ]
    return Coverage(level=REPORTED_LEVEL, overall=float(covered.mean()), by_prediction=bands)


def _standard_residuals(scored: Scored) -> Array:
    residuals: Array = abs(scored.y[0] - scored.score[0])
    return residuals if scored.weights is None else residuals * np.sqrt(scored.weights)
