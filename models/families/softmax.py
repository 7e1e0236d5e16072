"""Exactly one of several classes, each with a score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.compute.loss import Loss
from models.compute.objective import Outcome
from models.evaluation.scored import Scored
from models.families.arithmetic import Answer, Arithmetic, T
from models.families.links import MultinomialLogit
from models.families.losses.softmax import SoftmaxCrossEntropy, SoftmaxSquaredError
from models.families.one_of import OneOfFamily
from models.families.scales import find_order
from models.names import quote, quote_all
from models.notices import ModelWarning, Notice, warn
from models.table import Column


@dataclass(frozen=True, kw_only=True)
class Softmax(OneOfFamily):
    options = ("loss", "class_weight")
    scores_by_class = True
    has_direction = False
    link = MultinomialLogit()
    remedy_for_unused = "set `class_weight`"

    @property
    def outcome(self) -> Outcome:
        return Outcome(np.arange(1), np.zeros(len(self.classes)), len(self.classes), exclusive=True)

    def check_column(self, column: Column, values: int) -> None:
        """Any values can be classes."""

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

    def diagnose_fit(self, train: Scored, rank: int) -> Iterable[Notice]:
        if order := find_order(self.classes, train, rank):
            message = (
                f"The classes of {quote(self.name)} look like steps of a scale, {quote_all(order)}, which softmax "
                "ignores. If they are, use the type `ordinal`, with them in `order`: it needs one slope a term."
            )
            yield warn(ModelWarning.ORDERED_CLASSES, message, [self.name])

    def answer(self, on: Arithmetic[T], score: T, thresholds: Sequence[float]) -> Answer[T]:
        return Answer(chosen=on.argmax(score), probabilities=self.link.mean(on, score))
