"""A fitted model: immutable, and safe to share among threads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from models import state
from models.arrays import Array, Integers
from models.block import Block
from models.design.encoding import Encoding
from models.design.levels import label_text
from models.design.screening import Screen
from models.design.target import Target
from models.errors import InvalidOptionError, NotPositiveError, OutOfRangeError
from models.options import Label, ModelType
from models.prediction import Bounds, Explanation, Predictions, Rows
from models.report import Feature
from models.statistics.drift import Distributions
from models.statistics.explanation import explain_scores
from models.statistics.intervals import Spread
from models.statistics.scores import respond
from models.table import Cells, ColumnType

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Model:
    encoding: Encoding
    target: Target
    slots: Array
    """`[scores, slots]`. Predictions use these, and never the reported coefficients, whose powers cancel."""
    thresholds: list[float]
    weights_column: str | None
    spread: Spread | None
    distributions: Distributions

    def to_state(self) -> dict[str, Any]:
        """Plain dicts, lists and arrays."""
        return state.dump(self)

    @classmethod
    def from_state(cls, stored: Mapping[str, Any]) -> "Model":
        return cls(**state.load(stored))

    @cached_property
    def type(self) -> ModelType:
        return self.target.type

    @cached_property
    def features(self) -> list[Feature]:
        features, scaling = [], self.encoding.scaling
        for f, own in enumerate(self.encoding.features):
            if own.levels is not None:
                features.append(Feature(name=own.name, type=own.type, levels=own.levels.labels))
            elif own.type == "vector":
                features.append(Feature(name=own.name, type=own.type, size=own.size))
            else:
                e = self.encoding.inputs.elements[f].start
                features.append(
                    Feature(name=own.name, type=own.type, min=scaling.low[e], max=scaling.high[e])
                )
        return features

    @property
    def classes(self) -> list[Label] | None:
        return self.target.classes or None

    @cached_property
    def class_keys(self) -> list[str]:
        return [label_text(label) for label in self.target.classes]

    @property
    def score_keys(self) -> list[str] | None:
        """The class of each score, where there are several."""
        return self.class_keys if self.type in ("softmax", "multilabel") else None

    @property
    def allows_missing(self) -> bool:
        return self.encoding.missing != "error"

    @property
    def target_types(self) -> Mapping[str, ColumnType]:
        return self.target.columns

    @cached_property
    def nbytes(self) -> int:
        """About what the model takes in memory."""
        return state.estimate_bytes(self.to_state())

    def gather(self, cells: Mapping[str, Cells]) -> Rows:
        """From a table's cells, by the features' names; the weights are optional."""
        return self.encoding.inputs.gather(cells, self.weights_column)

    @np.errstate(all="ignore")
    def predict(
        self,
        rows: Rows,
        *,
        interval: float | None = None,
        threshold: float | None = None,
        explain: bool = False,
    ) -> Predictions:
        inputs = self.encoding.inputs
        x, codes = inputs.measures(rows), inputs.codes(rows)
        notices, complete = self.screen.check(rows, x, codes)
        if interval is None and not explain and x.shape[1] <= self._block_rows:
            score = self.encoding.encode(x, codes, complete=complete).score(self.slots)
            predictions = self._decide(_finite(score), threshold)
            predictions.warnings = notices
            return predictions
        spread = None if interval is None else self._spread_for(interval)
        variances = self._variances(rows) if spread else None
        scores, widths, explained = [], [], []
        for span, block in self._encode(x, codes, complete):
            scores.append(block.score(self.slots))
            if spread and interval:
                widths.append(
                    spread.half_widths(interval, block, 1.0 if variances is None else variances[span])
                )
            if explain:
                explained.append(explain_scores(self.encoding, self.slots, block, logged=self.target.log))
        score = _finite(np.hstack(scores))
        predictions = self._decide(score, threshold)
        predictions.warnings = notices
        if widths:
            predictions.bounds = self._bound(score, widths)
        if explain:
            shares = np.concatenate([part.contributions for part in explained])
            _finite(shares.sum(axis=2).T)
            predictions.explanation = Explanation(explained[0].base, shares)
        return predictions

    @np.errstate(all="ignore")
    def score(self, x: Array, codes: Mapping[int, Integers]) -> Array:
        """`[scores, n]`, for measures and codes that need no screening."""
        return _finite(np.hstack([block.score(self.slots) for _, block in self._encode(x, codes, False)]))

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.encoding)

    @cached_property
    def _block_rows(self) -> int:
        return max(16, BLOCK_CELLS // (self.encoding.slots + len(self.slots)))

    @cached_property
    def _signs(self) -> Array:
        """From a logistic model's score to the log-odds of each class."""
        return np.where(np.arange(2)[:, None] == self.target.positives[0], 1.0, -1.0)

    def _encode(
        self, x: Array, codes: Mapping[int, Integers], complete: bool
    ) -> Iterator[tuple[slice, Block]]:
        for start in range(0, x.shape[1] or 1, self._block_rows):
            span = slice(start, start + self._block_rows)
            yield (
                span,
                self.encoding.encode(
                    x[:, span], {f: own[span] for f, own in codes.items()}, complete=complete
                ),
            )

    def _decide(self, score: Array, threshold: float | None) -> Predictions:
        if threshold is not None and not (self.thresholds and 0 <= threshold <= 1):
            raise InvalidOptionError(
                "`threshold` must be a probability from 0 to 1."
                if self.thresholds
                else f"A {self.type} model has no `threshold`. Leave it out."
            )
        if self.type == "logistic":
            positive, both = self.target.positives[0], expit(score * self._signs)
            called = both[positive] > (self.thresholds[0] if threshold is None else threshold)
            return Predictions(probabilities=both.T, chosen=(called if positive else ~called).view(np.int8))
        response = respond(self.target, score)
        if self.target.is_regression:
            return Predictions(values=_finite(response)[0])
        if self.type == "softmax":
            return Predictions(probabilities=response.T, chosen=score.argmax(axis=0))
        labels = np.array(self.thresholds if threshold is None else threshold) < response.T
        return Predictions(probabilities=response.T, labels=labels)

    def _spread_for(self, level: float) -> Spread:
        if not self.target.is_regression:
            raise InvalidOptionError(
                f"A {self.type} model gives probabilities, not an `interval`. Leave it out."
            )
        if not 0 < level < 1:
            raise InvalidOptionError("`interval` must be between 0 and 1, such as 0.95.")
        if self.spread is None:
            raise InvalidOptionError(
                "This model has no `interval`: that needs least squares with more rows than terms, or held-out "
                "rows. Train it again with more rows, and with `folds` left out."
            )
        return self.spread

    def _variances(self, rows: Rows) -> Array | None:
        if rows.weights is None:
            return None
        if (rows.weights <= 0).any():
            remedy = "An interval needs a weight above 0; leave it out for a weight of 1."
            raise NotPositiveError.at(
                self.weights_column, (rows.weights <= 0).nonzero()[0], "is not positive", remedy
            )
        return 1 / np.nan_to_num(rows.weights, nan=1)

    def _bound(self, score: Array, widths: list[tuple[Array, Array | None]]) -> Bounds:
        halves = [np.concatenate(parts) for parts in zip(*widths, strict=True) if parts[0] is not None]
        return Bounds(
            *(_finite(respond(self.target, score + sign * half))[0] for half in halves for sign in (-1, 1))
        )


def _finite(values: Array) -> Array:
    """`[any, n]`"""
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:
        remedy = "Its features are far outside the training range; check their values and units."
        raise OutOfRangeError.at(
            None, np.flatnonzero(~finite.all(axis=0)), "is too large for a float", remedy
        )
    return values
