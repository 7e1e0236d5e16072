"""Exactly one of several classes, each with a score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from models.arrays import Array, Mask
from models.compute.loss import Loss
from models.compute.objective import Outcome
from models.evaluation.classification import calibrate, measure_one
from models.evaluation.metrics import ClassMetrics
from models.evaluation.scored import Scored
from models.families.arithmetic import Answer, Arithmetic, T
from models.families.classes import ClassFamily
from models.families.links import MultinomialLogit
from models.families.losses.softmax import SoftmaxCrossEntropy, SoftmaxSquaredError
from models.table import Cells, Column, as_flat
from models.terms.levels import UNSEEN, label_text


@dataclass(frozen=True, kw_only=True)
class Softmax(ClassFamily):
    options = ("loss", "class_weight")
    scores_by_class = True
    link = MultinomialLogit()
    remedy_for_unused = "set `class_weight`"

    @property
    def outcome(self) -> Outcome:
        return Outcome(np.arange(1), np.zeros(len(self.classes)), len(self.classes), exclusive=True)

    def check_column(self, column: Column, values: int) -> None:
        """Any values can be classes."""

    def count_scores(self, values: int) -> int:
        return values

    def is_sound(self) -> bool:
        return len(self.levels) == 1 and len(self.classes) > 1 and not self.positives

    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]:
        codes = self.levels[0].encode(as_flat(cells[self.name]))
        return codes[None].astype(float), codes == UNSEEN

    def likelihood(self, *, pinned: bool) -> Loss:
        return SoftmaxCrossEntropy(len(self.classes), pinned)

    def make_loss(self, *, pinned: bool) -> Loss:
        return (
            SoftmaxSquaredError(len(self.classes), pinned)
            if self.loss == "mse"
            else self.likelihood(pinned=pinned)
        )

    def normalise(self, intercepts: Array) -> Array:
        return intercepts - float(intercepts.mean())

    def actual(self, y: Array) -> Array:
        return np.asarray(y == np.arange(len(self.classes))[:, None], dtype=float)

    def measure(self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False) -> ClassMetrics:
        count, actual, chosen = len(self.classes), scored.y[0].astype(np.intp), scored.score.argmax(axis=0)
        each = [
            measure_one(scored, k, chosen == k, constant, alone=False, curves=False) for k in range(count)
        ]
        confusion = np.bincount(actual * count + chosen, scored.weights, count**2).reshape(count, -1)
        # As in scikit-learn, a class that is neither present nor predicted has no say in the means.
        seen = list(compress(each, confusion.sum(axis=0) + confusion.sum(axis=1)))
        areas = [own.roc_auc for own in each if own.roc_auc is not None]
        brier = scored.mean(((scored.predicted - scored.actual) ** 2).sum(axis=0))
        likeliest = scored.predicted.max(axis=0)
        return ClassMetrics(
            rows=scored.observations,
            log_loss=scored.mean(scored.losses),
            accuracy=float(confusion.trace()) / scored.weight,
            precision=float(np.mean([own.precision for own in seen])),
            recall=float(np.mean([own.recall for own in seen])),
            f1=float(np.mean([own.f1 for own in seen])),
            roc_auc=float(np.mean(areas)) if areas else None,
            brier=brier / 2 if count == 2 else brier,
            confusion=confusion.tolist(),
            calibration=[] if constant else calibrate(likeliest, chosen == actual, scored),
            per_class=dict(zip(map(label_text, self.classes), each, strict=True)),
        )

    def answer(self, on: Arithmetic[T], score: T, thresholds: Sequence[float]) -> Answer[T]:
        return Answer(chosen=on.argmax(score), probabilities=self.link.mean(on, score))
