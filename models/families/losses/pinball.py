"""The pinball loss of each level, `r * (level - [r < 0])` for a residual r, with its corner rounded."""

from dataclasses import dataclass

import numpy as np
import scipy

from models.arrays import Array

EVEN_SHARE = 0.25


@dataclass(frozen=True)
class Pinball:
    """`(level - 1/2) * r + sqrt(r² + width²) / 2`, summed over the outputs. It is within `width / 2` of the loss."""

    levels: tuple[float, ...]
    width: float

    @property
    def outputs(self) -> int:
        return len(self.levels)

    @property
    def steepest(self) -> float:
        return 0.5 / self.width

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        residual, tilt = y - score, np.array(self.levels)[:, None] - 0.5
        size = self._size(residual)
        return (tilt * residual + size / 2).sum(axis=0)[None], -tilt - residual / size / 2

    def curvature(self, y: Array, score: Array) -> Array:
        size = self._size(y - score)
        return np.asarray(np.eye(self.outputs)[:, :, None] * ((self.width / size) ** 2 / size / 2))

    def total_curvature(self, y: Array, score: Array, weights: Array) -> Array:
        return np.asarray(self.curvature(y, score) @ weights)[None]

    def constant(self, means: Array) -> Array:
        """Only a start, since means don't tell quantiles."""
        return np.repeat(means, self.outputs, axis=1)

    def _size(self, residual: Array) -> Array:
        return np.asarray(self.width * np.sqrt((residual / self.width).clip(-1e150, 1e150) ** 2 + 1))


@dataclass(frozen=True)
class SoftPinball:
    """`(level - 1) * r + width * softplus(r / width)`, whose rounding dies away fast enough to spare far levels."""

    level: float
    width: float
    density: float
    """The mean curvature. Part of it goes to every row, since few rows are near enough to have any of their own."""
    outputs = 1
    steepest = np.inf

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        residual = y - score
        rounding = self.width * np.log1p(np.exp(-abs(residual) / self.width))
        return pinball(self.level, residual) + rounding, scipy.special.expit(
            -residual / self.width
        ) - self.level

    def curvature(self, y: Array, score: Array) -> Array:
        odds = np.exp(-abs(y - score) / self.width)
        own = odds / (1 + odds) ** 2 / self.width
        return np.asarray(own + EVEN_SHARE * (self.density - own) if self.density else own)[None]

    def total_curvature(self, y: Array, score: Array, weights: Array) -> Array:
        return np.asarray(self.curvature(y, score) @ weights)[None]

    def constant(self, means: Array) -> Array:
        """Only a start, since means don't tell quantiles."""
        return means


def pinball(levels: Array | float, residual: Array) -> Array:
    return np.asarray(residual * (levels - (residual < 0)))
