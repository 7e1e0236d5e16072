"""Losses for a y of 0 or 1, whose score is the log-odds of 1."""

import numpy as np
import scipy

from models.arrays import Array

LARGEST_EXPONENT = 700.0


class BinaryCrossEntropy:
    """`log(1 + exp(z))`, where z is the log-odds of the class that did not happen."""

    outputs = 1
    steepest = 0.25

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        sign = y * -2.0
        sign += 1
        score *= sign
        # Beyond the largest exponent the loss is z itself and the slope is ±1.
        beyond = np.maximum(score - LARGEST_EXPONENT, 0) if score.max() > LARGEST_EXPONENT else None
        odds = np.exp(score if beyond is None else np.minimum(score, LARGEST_EXPONENT), out=score)
        loss = np.log1p(odds)
        sign *= odds
        odds += 1
        sign /= odds
        return (loss if beyond is None else loss + beyond), sign

    def curvature(self, y: Array, score: Array) -> Array:
        odds: Array = np.exp(-abs(score))
        return (odds / (1 + odds) ** 2)[None]

    def total_curvature(self, y: Array, score: Array, weights: Array) -> Array:
        total: Array = (self.curvature(y, score)[0] * weights).sum(axis=1)
        return total[:, None, None]

    def constant(self, means: Array) -> Array:
        return np.asarray(scipy.special.logit(means.clip(1e-12, 1 - 1e-12)))


class BinarySquaredError(BinaryCrossEntropy):
    """`(p - y)² / 2`. Its slope has a factor `p(1 - p)`, so a confidently wrong row barely pulls."""

    steepest = 0.08

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        p, q = scipy.special.expit(score), scipy.special.expit(-score)
        error = np.where(y > 0, -q, p)
        return 0.5 * error * error, error * p * q

    def curvature(self, y: Array, score: Array) -> Array:
        """Gauss-Newton's, because the loss is not convex."""
        return super().curvature(y, score) ** 2
