"""Rows with their scores: what metrics, thresholds and intervals are worked out from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from models.arrays import Array, Integers, Mask
from models.block import Block
from models.design.target import Target
from models.engine import Engine, thin
from models.losses.binary import BinaryCrossEntropy
from models.losses.softmax import SoftmaxCrossEntropy, softmax


def respond(target: Target, score: Array) -> Array:
    """Scores as values in the table's units, or as probabilities."""
    if target.is_regression:
        return np.exp(score) if target.log else score
    return softmax(score) if target.type == "softmax" else expit(score)


@dataclass(frozen=True)
class Scored:
    target: Target
    y: Array
    """`[problems, n]`, as in a block."""
    score: Array
    """`[scores, n]`"""
    weights: Array | None
    folds: Integers

    @classmethod
    def join(cls, parts: Sequence["Scored"]) -> "Scored":
        weights = [part.weights for part in parts if part.weights is not None]
        return cls(
            parts[0].target,
            np.hstack([part.y for part in parts]),
            np.hstack([part.score for part in parts]),
            np.concatenate(weights) if weights else None,
            np.concatenate([part.folds for part in parts]),
        )

    @property
    def rows(self) -> int:
        return len(self.folds)

    @cached_property
    def predicted(self) -> Array:
        # A wild held-out prediction must not overflow the metrics.
        return respond(self.target, self.score).clip(-1e150, 1e150)

    @cached_property
    def actual(self) -> Array:
        """Shaped like `predicted`: values in the table's units, or 0 and 1."""
        if self.target.type == "softmax":
            return np.asarray(self.y == np.arange(len(self.score))[:, None], dtype=float)
        return np.exp(self.y) if self.target.log else self.y

    @cached_property
    def problem_losses(self) -> Array:
        """`[problems, n]`: the squared error, or the log loss."""
        if self.target.is_regression:
            return (self.predicted - self.actual) ** 2
        loss = SoftmaxCrossEntropy(len(self.score)) if self.target.type == "softmax" else BinaryCrossEntropy()
        return loss.evaluate(self.y, self.score.copy())[0]

    @cached_property
    def losses(self) -> Array:
        """`[n]`: the mean over problems."""
        return np.asarray(self.problem_losses[0] if len(self.y) == 1 else self.problem_losses.mean(axis=0))

    @cached_property
    def weight(self) -> float:
        return float(self.rows if self.weights is None else self.weights.sum())

    def total(self, values: Array | Mask) -> float:
        """The weighted sum over the rows."""
        if self.weights is None:
            return float(np.count_nonzero(values) if values.dtype == bool else values.sum())
        return float(values @ self.weights)

    def mean(self, values: Array | Mask) -> float:
        return self.total(values) / self.weight

    def mean_with_error(self, values: Array) -> tuple[float, float]:
        """The weighted mean and its standard error; infinite for a single row."""
        mean = self.mean(values)
        spread = (values - mean) if self.weights is None else (values - mean) * self.weights
        if self.rows < 2:
            return mean, np.inf
        size = float(abs(spread).max()) or 1.0
        return mean, size * float(np.linalg.norm(spread / size)) * (
            self.rows / (self.rows - 1)
        ) ** 0.5 / self.weight

    def keep(self, rows: Mask) -> "Scored":
        weights = None if self.weights is None else self.weights[rows]
        return Scored(self.target, self.y[:, rows], self.score[:, rows], weights, self.folds[rows])

    def with_constant(self, training: "Scored", *, held_out: bool) -> "Scored":
        """These rows, scored by the mean of the `training` rows; if `held_out`, of those in other folds."""
        score = np.empty_like(self.score)
        for fold in range(self.folds.min(), self.folds.max() + 1) if held_out else [None]:
            weights = np.ones(training.rows) if training.weights is None else training.weights
            weights = weights if fold is None else weights * (training.folds != fold)
            means = (training.actual @ weights / weights.sum())[:, None]
            if not self.target.is_regression:
                means = means.clip(1e-15, 1 - 1e-15)
                means = np.log(means if self.target.type == "softmax" else means / (1 - means))
            np.copyto(
                score, np.log(means) if self.target.log else means, where=fold is None or self.folds == fold
            )
        return replace(self, score=score)


def collect_scores(engine: Engine, target: Target, slots: Mapping[int, Array], most_cells: int) -> Scored:
    """Scores each fold in `slots` with its own coefficients. Past `most_cells` scores, an even sample of rows."""
    chosen = engine.select(slots)
    share = most_cells / (engine.rows * len(target.scored_classes))
    return Scored.join(chosen.collect(partial(_score_block, target, slots, share)))


def _score_block(target: Target, slots: Mapping[int, Array], share: float, block: Block) -> Scored:
    block = thin(block, share)
    folds = np.full(block.rows, block.fold, dtype=np.int8)
    return Scored(target, block.y, block.score(slots[block.fold]), block.weights, folds)
