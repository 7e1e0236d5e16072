"""Rows with their scores: what metrics, thresholds and intervals are worked out from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np

from models.arrays import Array, Integers, Mask
from models.compute.block import Block, join_optional, take_optional
from models.compute.engine import Pass, thin


class Response(Protocol):
    """What scored rows need of a family."""

    def mean(self, score: Array) -> Array:
        """Scores as values in the table's units, or as probabilities."""

    def actual(self, y: Array) -> Array:
        """Shaped like the means: values in the table's units, or 0 and 1."""

    def fit_constant(self, rows: "Scored", weights: Array) -> Array:
        """`[scores, 1]`: the best for some rows, were these their weights and no feature known."""

    def reported_losses(self, scored: "Scored") -> Array:
        """`[problems, n]`: what the metrics and comparisons call the loss."""


@dataclass(frozen=True)
class Scored:
    response: Response
    y: Array
    """`[problems, n]`, as in a block."""
    score: Array
    """`[scores, n]`"""
    weights: Array | None
    folds: Integers
    positions: Integers | None = None
    counts: Array | None = None
    """As in a block."""
    offset: Array | None = None
    """`[n]`: the part of the score that was given."""

    @classmethod
    def join(cls, parts: Sequence["Scored"]) -> "Scored":
        return cls(
            parts[0].response,
            np.hstack([part.y for part in parts]),
            np.hstack([part.score for part in parts]),
            join_optional([part.weights for part in parts]),
            np.concatenate([part.folds for part in parts]),
            *(
                join_optional([getattr(part, name) for part in parts])
                for name in ("positions", "counts", "offset")
            ),
        )

    @property
    def rows(self) -> int:
        return len(self.folds)

    @cached_property
    def observations(self) -> int:
        return self.rows if self.counts is None else round(self.counts.sum())

    @cached_property
    def unit_weights(self) -> Array | float:
        """The weight of one of each row's observations."""
        return (
            1.0
            if self.weights is None
            else self.weights
            if self.counts is None
            else self.weights / self.counts
        )

    @cached_property
    def predicted(self) -> Array:
        # A wild held-out prediction must not overflow the metrics.
        return self.response.mean(self.score).clip(-1e150, 1e150)

    @cached_property
    def actual(self) -> Array:
        return self.response.actual(self.y)

    @cached_property
    def problem_losses(self) -> Array:
        return self.response.reported_losses(self)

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
        spread, rows = spread if self.counts is None else spread / np.sqrt(self.counts), self.observations
        if rows < 2:
            return mean, np.inf
        size = float(abs(spread).max()) or 1.0
        length = size * float(np.linalg.norm(spread / size))
        return mean, length * (rows / (rows - 1)) ** 0.5 / self.weight

    def keep(self, rows: Mask | Integers) -> "Scored":
        weights, *others = (
            take_optional(own, rows) for own in (self.weights, self.positions, self.counts, self.offset)
        )
        return Scored(self.response, self.y[:, rows], self.score[:, rows], weights, self.folds[rows], *others)

    def with_constant(self, rows: "Scored", training: Mapping[int, Collection[int]]) -> "Scored":
        """Each fold of these rows, scored by a constant from those `rows` that are in its `training` folds."""
        score = np.empty_like(self.score)
        for fold, folds in training.items():
            weights = np.where(
                np.isin(rows.folds, list(folds)), 1.0 if rows.weights is None else rows.weights, 0
            )
            np.copyto(score, self.response.fit_constant(rows, weights), where=self.folds == fold)
        return replace(self, score=score if self.offset is None else score + self.offset)


def plan_scores(
    rows: int, response: Response, slots: Mapping[int, Array], offset: Array | None, most_cells: int
) -> Pass[Scored]:
    """Scores each fold in `slots` with its own coefficients. Past `most_cells` scores, an even sample of rows."""
    share = most_cells / (rows * len(next(iter(slots.values()))))
    return Pass.collecting(partial(_score_block, response, slots, offset, share), Scored.join)


def _score_block(
    response: Response, slots: Mapping[int, Array], offset: Array | None, share: float, block: Block
) -> Scored:
    block = thin(block, share)
    folds = np.full(block.rows, block.fold, dtype=np.int8)
    score, given = block.score(slots[block.fold]), None if offset is None else block.score(offset[None])[0]
    return Scored(response, block.y, score, block.weights, folds, block.positions, block.counts, given)
