"""Losses for a y that is the index of one of several exclusive classes."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array, Integers


def softmax(score: Array) -> Array:
    """`[classes, n]` scores to probabilities."""
    p: Array = np.exp(score - score.max(axis=0))
    p /= p.sum(axis=0)
    return p


@dataclass(frozen=True)
class SoftmaxCrossEntropy:
    """`-log(p[y])`. If `pinned`, the first class's score is 0 and is not among the outputs."""

    classes: int
    pinned: bool = False
    steepest = 0.5

    @property
    def outputs(self) -> int:
        return self.classes - self.pinned

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        score = self._all_scores(score)
        actual = _positions(y)
        score -= score.max(axis=0)
        loss = -score.take(actual)
        p = np.exp(score, out=score)
        total = p.sum(axis=0)
        loss += np.log(total)
        p *= 1 / total
        p.ravel()[actual] -= 1
        return loss[None], p[self.pinned :]

    def curvature(self, y: Array, score: Array) -> Array:
        return self._settle(self._jacobian(score))

    def own_curvature(self, y: Array, score: Array) -> Array:
        """The diagonal of `curvature`, without the pairs of classes."""
        own = self._diagonal(softmax(self._all_scores(score)))
        return own[1:] if self.pinned else np.asarray(own + own.sum(axis=0) / self.classes**2)

    def total_curvature(self, y: Array, score: Array, weights: Array) -> Array:
        p = softmax(self._all_scores(score))
        weighted = p * weights
        return self._settle(np.diag(weighted.sum(axis=1)) - weighted @ p.T)[None]

    def constant(self, means: Array) -> Array:
        logs: Array = np.log(means.clip(1e-12))
        return logs[:, 1:] - logs[:, :1] if self.pinned else logs - logs.mean()

    def _all_scores(self, score: Array) -> Array:
        return np.vstack([np.zeros(score.shape[1]), score]) if self.pinned else np.ascontiguousarray(score)

    def _jacobian(self, score: Array) -> Array:
        p = softmax(self._all_scores(score))
        jacobian: Array = -p[:, None] * p[None]
        # Each diagonal entry from the others: p(1 - p) would lose its digits as p nears 1.
        diagonal = np.arange(self.classes)
        jacobian[diagonal, diagonal] = 0
        jacobian[diagonal, diagonal] = -jacobian.sum(axis=1)
        return jacobian

    def _diagonal(self, p: Array) -> Array:
        return p * _sum_others(p)

    def _settle(self, curvature: Array) -> Array:
        """Adding one number to every score changes nothing. Drop that direction, or make it curved."""
        if self.pinned:
            return curvature[1:, 1:]
        settled: Array = curvature + np.trace(curvature) / self.classes**2
        return settled


@dataclass(frozen=True)
class SoftmaxSquaredError(SoftmaxCrossEntropy):
    """`|p - indicator of y|² / 2`"""

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        p = softmax(self._all_scores(score))
        error = p.copy()
        error.ravel()[_positions(y)] -= 1
        slope = p * (error - (p * error).sum(axis=0))
        return 0.5 * (error * error).sum(axis=0)[None], slope[self.pinned :]

    def curvature(self, y: Array, score: Array) -> Array:
        """Gauss-Newton's, because the loss is not convex."""
        jacobian = self._jacobian(score)
        return self._settle(np.einsum("abn,bcn->acn", jacobian, jacobian))

    def _diagonal(self, p: Array) -> Array:
        return np.asarray(p**2 * (_sum_others(p) ** 2 + _sum_others(p**2)))


def _sum_others(values: Array) -> Array:
    """For each class, with no subtraction, which would lose its digits beside a value near 1."""
    others = np.zeros_like(values)
    others[1:] = values[:-1].cumsum(axis=0)
    others[:-1] += values[:0:-1].cumsum(axis=0)[::-1]
    return others


def _positions(y: Array) -> Integers:
    """Of each row's own class, in a flattened `[classes, n]` array."""
    rows = y.shape[1]
    return np.asarray(y[0].astype(np.intp) * rows + np.arange(rows))
