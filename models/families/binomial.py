"""One of two classes, with one score: the log-odds of the positive class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from models.compute.basis import Basis
from models.compute.objective import Objective
from models.errors import InvalidOptionError
from models.evaluation.classification import measure_one
from models.evaluation.gains import measure_class_gains
from models.evaluation.metrics import ClassMetrics
from models.evaluation.ranking import Ranking
from models.evaluation.scored import Scored
from models.families.arithmetic import Answer, Arithmetic, T
from models.families.binary import BinaryFamily
from models.inference.estimate import Estimate
from models.inference.firth import maximise_firth
from models.inference.separation import Maximum, Separation
from models.names import quote_all, suggest
from models.shapes import Label
from models.table import Column
from models.terms.levels import Counts, says_yes


@dataclass(frozen=True, kw_only=True)
class Binomial(BinaryFamily):
    positive: Label | None = None
    firth: bool | None = None

    options = ("loss", "trials", "positive", "threshold", "class_weight", "firth")
    remedy_for_separation = " For finite estimates with bounds and no `alpha`, set `firth`."
    remedy_for_many = "`softmax` for classes"

    @property
    def scored_classes(self) -> Sequence[Label]:
        return [self.classes[self.positives[0]]]

    def check_column(self, column: Column, values: int) -> None:
        super().check_column(column, values)
        if isinstance(self.threshold, dict) and not self.goal:
            if "cost" in self.threshold:
                raise InvalidOptionError(
                    '`threshold` takes both costs, as in {"cost": {"false_negative": 5, "false_positive": 1}}.'
                )
            near = suggest(next(iter(self.threshold), ""), ["precision", "recall", "cost"])
            raise InvalidOptionError(
                f'`threshold` takes one wish, such as {{"precision": 0.9}} or {{"recall": 0.9}}.{near}'
            )

    def learn(self, counts: Mapping[str, Counts]) -> Self:
        learnt = super().learn(counts).with_positives()
        if self.positive is not None:
            return replace(learnt, positives=[learnt.find_class(self.positive, "positive")])
        if self.goal and None in map(says_yes, learnt.classes):
            raise InvalidOptionError(
                "Precision, recall, F1 and costs depend on which class you are looking for. "
                f"Set `positive` to one of {quote_all(learnt.classes)}."
            )
        return learnt

    def is_sound(self) -> bool:
        return list(map(len, self.levels)) == [2] and list(self.positives) in ([0], [1])

    def class_of(self, problem: int, value: int) -> Label:
        return self.classes[self.positives[0] if value else 1 - self.positives[0]]

    def place_of(self, index: int) -> tuple[int, int]:
        return 0, int(index == self.positives[0])

    def find_pure_level(self, objective: Objective, levels: Basis) -> Separation | None:
        return None if self.firth else super().find_pure_level(objective, levels)

    def maximise(self, objective: Objective, near: Maximum | None = None) -> Maximum | Separation:
        return maximise_firth(objective) if self.firth else super().maximise(objective, near)

    def describe_fit(self, estimate: Estimate) -> dict[str, float | None]:
        if self.firth:  # The deviance leaves Firth's term out.
            loss = float(np.sum(estimate.objective.evaluate(estimate.solution.coef)[0]))
            estimate = replace(estimate, solution=replace(estimate.solution, loss_curve=[loss]))
        return super().describe_fit(estimate)

    def measure(self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False) -> ClassMetrics:
        called, actual = scored.predicted[0] > thresholds[0], scored.actual[0] > 0
        ranking = None if constant else Ranking.of(scored.predicted[0], scored.actual[0], scored.weights)
        own = measure_one(scored, 0, called, constant, alone=True, curves=not constant, ranking=ranking)
        cells = [[scored.total((actual == a) & (called == c)) for c in (False, True)] for a in (False, True)]
        return ClassMetrics(
            rows=scored.observations,
            accuracy=(cells[0][0] + cells[1][1]) / scored.weight,
            confusion=cells if self.positives[0] else [row[::-1] for row in cells[::-1]],
            **dict(own, calibration=own.calibration or []),
            **measure_class_gains(ranking, own.roc_auc),
        )

    def resolved_options(self, thresholds: Sequence[float]) -> dict[str, Any]:
        return super().resolved_options(thresholds) | {
            "positive": self.scored_classes[0],
            "threshold": thresholds[0],
        }

    def answer(self, on: Arithmetic[T], score: T, thresholds: Sequence[float]) -> Answer[T]:
        # Each probability comes from its own log-odds: 1 - p would lose the digits of a small one.
        both = self.link.mean(on, on.both_signs(score, self.positives[0]))
        return Answer(chosen=on.either(both, self.positives[0], thresholds[0]), probabilities=both)
