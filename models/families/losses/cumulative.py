"""Losses for a y that is the index of one of several ordered classes.

With a and b the log-odds of reaching a row's class and of passing it, its probability is
`expit(a) - expit(b) = expit(a) * expit(-b) * (1 - exp(b - a))`. So its loss is that of two binary
outcomes, and a third part that depends only on the gap between two cut points.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from models.arrays import Array, Integers

STOPPED, REACHED, GAP = 0, 1, 2
LEAST_SHARE = 1e-12
LEAST_GAP = 1e-300


def cumulative_logits(shares: Array) -> Array:
    """From `[classes, any]` shares to the log-odds of each class but the first, or a higher one."""
    shares = shares.clip(LEAST_SHARE)
    return np.asarray(scipy.special.logit(np.cumsum(shares[:0:-1], axis=0)[::-1] / shares.sum(axis=0)))


@dataclass(frozen=True)
class CumulativeLogit:
    """`-log(p[y])`, where output k is the log-odds of a class above k."""

    outputs: int
    steepest = np.inf

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        own, rows, a, b = self._either_side(y, score)
        gap, slope = (a - b).clip(LEAST_GAP), np.zeros((self.outputs + 2, len(rows)))
        pull = _pull(gap)
        slope[own, rows], slope[own + 1, rows] = (
            -scipy.special.expit(-a) - pull,
            scipy.special.expit(b) + pull,
        )
        return (np.logaddexp(0, -a) + np.logaddexp(0, b) - np.log(-np.expm1(-gap)))[None], slope[1:-1]

    def curvature(self, y: Array, score: Array) -> Array:
        own, rows, a, b = self._either_side(y, score)
        pull, full = _pull(a - b), np.zeros((self.outputs + 2, self.outputs + 2, len(rows)))
        shared = pull * (1 + pull)
        full[own, own, rows] = scipy.special.expit(a) * scipy.special.expit(-a) + shared
        full[own + 1, own + 1, rows] = scipy.special.expit(b) * scipy.special.expit(-b) + shared
        full[own, own + 1, rows] = full[own + 1, own, rows] = -shared
        return full[1:-1, 1:-1]

    def total_curvature(self, y: Array, score: Array, weights: Array) -> Array:
        return np.asarray(self.curvature(y, score) @ weights)[None]

    def constant(self, means: Array) -> Array:
        return cumulative_logits(means.T).T

    def shift(self, y: Array, score: Array) -> tuple[Array, Array]:
        """The slope and the curvature, `[1, n]`, as all the scores move together."""
        _, _, a, b = self._either_side(y, score)
        return (scipy.special.expit(b) - scipy.special.expit(-a))[None], (
            scipy.special.expit(a) * scipy.special.expit(-a)
            + scipy.special.expit(b) * scipy.special.expit(-b)
        )[None]

    def _either_side(self, y: Array, score: Array) -> tuple[Integers, Integers, Array, Array]:
        own, rows, edge = y[0].astype(np.intp), np.arange(y.shape[1]), np.full_like(y, np.inf)
        padded = np.vstack([edge, score, -edge])
        return own, rows, padded[own, rows], padded[own + 1, rows]


@dataclass(frozen=True)
class CumulativeParts:
    """The three parts as rows of their own, whose y says which they are. Scores of 0 are the constant model's."""

    factor: float
    """The parts' weight over that of their rows, so that the mean loss stays the same."""
    outputs = 1
    steepest = np.inf

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        sign, gaps = 1 - 2 * y, y == GAP
        loss, slope = np.logaddexp(0, sign * score), sign * scipy.special.expit(sign * score)
        gap = score[gaps]
        loss[gaps], slope[gaps] = np.where(gap > 0, -np.log(-np.expm1(-gap)), np.inf), -_pull(gap)
        return self.factor * loss, self.factor * slope

    def curvature(self, y: Array, score: Array) -> Array:
        odds, gaps = np.exp(-abs(score)), y == GAP
        curvature, pull = odds / (1 + odds) ** 2, _pull(score[gaps])
        curvature[gaps] = pull * (1 + pull)
        return np.asarray(self.factor * curvature)[None]

    def total_curvature(self, y: Array, score: Array, weights: Array) -> Array:
        return np.full((1, 1, 1), (self.curvature(y, score) * weights)[0, y != GAP].sum())

    def constant(self, means: Array) -> Array:
        return np.zeros((1, 1))


def _pull(gap: Array) -> Array:
    """How fast the third part falls as its gap widens."""
    return np.asarray(np.exp(-gap) / -np.expm1(-gap))
