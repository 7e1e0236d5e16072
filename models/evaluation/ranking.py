"""What each possible threshold on a probability would give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.arrays import Array
from models.evaluation.metrics import CurvePoint

CURVE_POINTS = 100


@dataclass(frozen=True)
class Ranking:
    """One entry for each distinct probability, from the highest, counting the rows at it and above."""

    probabilities: Array
    true_positives: Array
    false_positives: Array

    @classmethod
    def of(cls, probabilities: Array, actual: Array, weights: Array | None) -> "Ranking":
        if weights is None:
            # The bits of a non-negative float sort as it does, so the class can ride in a spare bit,
            # and a plain sort is several times as fast as an argsort.
            keys = (probabilities.view(np.uint64) << 1) | (actual > 0)
            keys.sort()
            keys = keys[::-1]
            ordered, hits, seen = (keys >> 1).view(np.float64), np.cumsum(keys & 1), None
        else:
            order = np.argsort(probabilities)[::-1]
            ordered, hits = probabilities[order], np.cumsum((weights * actual)[order])
            seen = np.cumsum((weights * (1 - actual))[order])
        ends = np.append(ordered[1:] != ordered[:-1], True).nonzero()[0]
        true_positives = hits[ends].astype(float)
        return cls(ordered[ends], true_positives, ends + 1 - true_positives if seen is None else seen[ends])

    @property
    def has_both_classes(self) -> bool:
        return bool(self.true_positives[-1] > 0 and self.false_positives[-1] > 0)

    @property
    def roc_auc(self) -> float | None:
        if not self.has_both_classes:
            return None
        hits, misses = self.true_positives, self.false_positives
        area = hits[0] * misses[0] + (hits[1:] + hits[:-1]) @ np.diff(misses)
        return float(area / (2 * hits[-1] * misses[-1]))

    @cached_property
    def precision(self) -> Array:
        return self.true_positives / (self.true_positives + self.false_positives)

    @cached_property
    def recall(self) -> Array:
        return np.asarray(self.true_positives / (self.true_positives[-1] or 1))

    @property
    def f1(self) -> Array:
        return np.asarray(
            2 * self.true_positives / (self.true_positives + self.false_positives + self.true_positives[-1])
        )

    def threshold(self, entry: int) -> float:
        """Midway to the next probability down, so that `p > threshold` takes just the rows counted at `entry`."""
        own = float(self.probabilities[entry])
        below = float(self.probabilities[entry + 1]) if entry + 1 < len(self.probabilities) else 0.0
        middle = (own + below) / 2
        return middle if middle < own else below

    def curve(self) -> list[CurvePoint]:
        """Points at even steps along the ROC curve, by rising threshold."""
        negatives = float(self.false_positives[-1])
        travelled = self.recall + self.false_positives / (negatives or 1)
        entries = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], CURVE_POINTS)))
        return [
            CurvePoint(
                threshold=self.threshold(entry),
                precision=(hits := float(self.true_positives[entry]))
                / (hits + float(self.false_positives[entry])),
                recall=float(self.recall[entry]),
                false_positive_rate=float(self.false_positives[entry]) / negatives if negatives else None,
            )
            for entry in entries[::-1].tolist()
        ]
