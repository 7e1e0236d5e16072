"""A fitted model: immutable, and safe to share among threads."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from models.arrays import Array, Integers
from models.compute.block import Block
from models.errors import InvalidOptionError, NotPositiveError, OutOfRangeError
from models.evaluation.drift import Distributions
from models.evaluation.weighing import Weighing
from models.families.arithmetic import NUMPY
from models.families.family import Family
from models.fitted.predictions import Bounds, Explanation, Predictions
from models.fitted.report import Feature, UnusedFeature
from models.inference.intervals import Spread
from models.shapes import Label
from models.table import Cells, ColumnReading
from models.terms.design import Design
from models.terms.inputs import Rows
from models.terms.levels import label_text
from models.terms.screening import Screen
from models.terms.vocabulary import Bags

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True)
class Model:
    design: Design
    family: Family
    slots: Array
    """`[scores, slots]`. Predictions use these, and never the reported coefficients, whose powers cancel."""
    thresholds: list[float]
    weights_column: str | None
    spread: Spread | None
    distributions: Distributions
    readings: Mapping[str, ColumnReading] = field(default_factory=dict)
    """Of the features, the targets and the weights. A model from release 0.1.0 has none."""
    frequency_column: str | None = None
    unused: Sequence[UnusedFeature] = ()
    """They are no part of the design."""

    @cached_property
    def features(self) -> list[Feature]:
        features, scaling = [], self.design.scaling
        for f, own in enumerate(self.design.features):
            if own.levels is not None:
                features.append(Feature(name=own.name, type=own.type, levels=own.levels.labels))
            elif own.vocabulary:
                features.append(Feature(name=own.name, type=own.type, words=len(own.vocabulary)))
            elif own.type == "vector":
                features.append(Feature(name=own.name, type=own.type, size=own.size))
            else:
                e = self.design.layout.elements[f].start
                features.append(
                    Feature(name=own.name, type=own.type, min=scaling.low[e], max=scaling.high[e])
                )
        return features

    @property
    def classes(self) -> list[Label] | None:
        return self.family.classes or None

    @cached_property
    def class_keys(self) -> list[str]:
        return [label_text(label) for label in self.family.classes]

    @cached_property
    def quantile_keys(self) -> list[str]:
        return [label_text(level) for level in self.family.quantile_levels]

    @property
    def score_keys(self) -> list[str] | None:
        """The class of each score, where there are several."""
        return self.class_keys if self.family.scores_by_class else None

    @property
    def weighing(self) -> Weighing:
        return Weighing(self.weights_column, self.frequency_column, self.family.trials)

    @property
    def allows_missing(self) -> bool:
        return self.design.missing != "error"

    @cached_property
    def blank(self) -> Predictions:
        """For no rows. It shows which parts a prediction has."""
        return self._answer(np.empty((len(self.slots), 0)), None)

    def gather(self, cells: Mapping[str, Cells]) -> Rows:
        """From a table's cells, by the features' names; the weights are optional."""
        return self.design.layout.gather(cells, self.weights_column)

    @np.errstate(all="ignore")
    def predict(
        self,
        rows: Rows,
        *,
        interval: float | None = None,
        threshold: float | None = None,
        explain: bool = False,
    ) -> Predictions:
        layout = self.design.layout
        x, codes, bags = layout.measures(rows), layout.codes(rows), layout.bags(rows)
        notices, complete = self._screen.check(rows, x, codes)
        if interval is None and not explain and x.shape[1] <= self._block_rows:
            predictions = self._answer(
                self.design.encode(x, codes, bags, complete=complete).score(self.slots), threshold
            )
            predictions.warnings = notices
            return predictions
        spread = None if interval is None else self._spread_for(interval)
        weights = self._weights(rows) if spread else None
        scores, bounds, shares = [], [], []
        for span, block in self._encode(x, codes, bags, complete):
            scores.append(block.score(self.slots))
            if spread and interval:
                own = 1.0 if weights is None else weights[span]
                bounds.append(spread.bounds(self.family, interval, block, scores[-1], own))
            if explain:
                shares.append(self.design.share_out(self.slots, block))
        predictions = self._answer(np.hstack(scores), threshold)
        predictions.warnings = notices
        if bounds:
            predictions.bounds = Bounds(*_finite(np.hstack(bounds)))
        if explain:
            predictions.explanation = self._explain(np.concatenate(shares))
        return predictions

    def find_likeliest(self, predictions: Predictions, count: int) -> Integers:
        """For `Predictions.top`. Ties go by the order of the classes."""
        if predictions.probabilities is None:
            raise InvalidOptionError(
                f"This {self.family.type} model has no classes for `top_k`. Leave it out."
            )
        return np.argsort(-predictions.probabilities, axis=1, kind="stable")[:, :count]

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.design)

    @cached_property
    def _block_rows(self) -> int:
        unfilled = sum(len(own) - int(own.words_a_row) for own in self.design.layout.vocabularies.values())
        return max(16, BLOCK_CELLS // (self.design.slots - unfilled + len(self.slots)))

    def _encode(
        self, x: Array, codes: Mapping[int, Integers], bags: Mapping[int, Bags], complete: bool
    ) -> Iterator[tuple[slice, Block]]:
        for start in range(0, x.shape[1] or 1, self._block_rows):
            span = slice(start, start + self._block_rows)
            own_codes = {f: own[span] for f, own in codes.items()}
            own_bags = {f: own.take(span) for f, own in bags.items()}
            yield span, self.design.encode(x[:, span], own_codes, own_bags, complete=complete)

    def _answer(self, score: Array, threshold: float | None) -> Predictions:
        _finite(score)
        thresholds = self.thresholds
        if threshold is not None:
            if not thresholds:
                raise InvalidOptionError(f"This {self.family.type} model has no `threshold`. Leave it out.")
            if not 0 <= threshold <= 1:
                raise InvalidOptionError("`threshold` must be a probability from 0 to 1.")
            thresholds = [threshold] * len(thresholds)
        own = self.family.answer(NUMPY, score, thresholds)
        if own.values is not None:
            quantiles = None if own.quantiles is None else _finite(own.quantiles).T
            return Predictions(
                score, (own.values if own.values is score else _finite(own.values))[0], quantiles
            )
        assert own.probabilities is not None
        labels = None if own.labels is None else own.labels.T
        return Predictions(score, probabilities=own.probabilities.T, chosen=own.chosen, labels=labels)

    def _explain(self, shares: Array) -> Explanation:
        """As distances from the average row."""
        average = self.design.average_row
        shares -= self.design.share_out(self.slots, average)
        base, shares = self.family.link.explain(average.score(self.slots)[:, 0], shares)
        _finite(shares.sum(axis=2).T)
        return Explanation(base, shares)

    def _spread_for(self, level: float) -> Spread:
        if self.family.no_interval:
            raise InvalidOptionError(f"This {self.family.type} model {self.family.no_interval}.")
        if not 0 < level < 1:
            raise InvalidOptionError("`interval` must be between 0 and 1, such as 0.95.")
        if self.spread is None:
            raise InvalidOptionError(
                "This model has no `interval`: that needs least squares with more rows than terms, or held-out "
                "rows. Train it again with more rows, and with `folds` left out."
            )
        return self.spread

    def _weights(self, rows: Rows) -> Array | None:
        if rows.weights is None:
            return None
        if (rows.weights <= 0).any():
            remedy = "An interval needs a weight above 0; leave it out for a weight of 1."
            raise NotPositiveError.at(
                self.weights_column, (rows.weights <= 0).nonzero()[0], "is not positive", remedy
            )
        return np.nan_to_num(rows.weights, nan=1)


def _finite(values: Array) -> Array:
    """`[any, n]`"""
    finite = np.isfinite(values)
    if np.count_nonzero(finite) < finite.size:
        remedy = "Its features are far outside the training range; check their values and units."
        raise OutOfRangeError.at(
            None, np.flatnonzero(~finite.all(axis=0)), "is too large for a float", remedy
        )
    return values
