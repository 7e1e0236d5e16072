"""Half the squared error."""

import numpy as np

from models.arrays import Array


class SquaredError:
    outputs = 1
    steepest = 1.0

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        score -= y
        return 0.5 * score * score, score

    def curvature(self, y: Array, score: Array) -> Array:
        return np.ones_like(score)[None]

    def total_curvature(self, y: Array, score: Array, weights: Array) -> Array:
        return np.full((1, 1, 1), weights.sum())

    def constant(self, means: Array) -> Array:
        return means
