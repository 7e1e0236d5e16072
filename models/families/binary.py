"""What the families share in which each score is the log-odds of a yes, and has a threshold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from models.arrays import Array, Mask
from models.compute.loss import Loss
from models.compute.objective import Outcome
from models.errors import InvalidTargetError
from models.evaluation.scored import Scored
from models.families.classes import ClassFamily
from models.families.links import Logit
from models.families.losses.binary import BinaryCrossEntropy, BinarySquaredError
from models.names import quote, quote_all
from models.notices import ModelWarning, Notice, warn
from models.selection.thresholds import DEFAULT_THRESHOLD, Goal, LeastCost, choose_threshold, find_goal
from models.table import Cells, Column, as_flat
from models.terms.levels import UNSEEN, Levels, says_yes


@dataclass(frozen=True, kw_only=True)
class BinaryFamily(ClassFamily):
    threshold: float | str | dict[str, float] | LeastCost | None = None

    link = Logit()
    remedy_for_unused = "choose a `threshold`, such as `f1`"
    remedy_for_many: ClassVar[str]

    @property
    def outcome(self) -> Outcome:
        return Outcome(np.arange(len(self.scored_classes)), np.zeros(len(self.scored_classes)), 2)

    @property
    def goal(self) -> Goal | None:
        return find_goal(self.threshold)

    def check_column(self, column: Column, values: int) -> None:
        if values > 2 and not self.holds_lists:
            raise InvalidTargetError(
                f"A {self.type} model needs a target with two values, but {quote(column.name)} has {values:,}. "
                f"Use {self.remedy_for_many}, or `linear` for a quantity."
            )

    def with_positives(self) -> Self:
        for name, own in zip(self.columns, self.levels, strict=True):
            if len(own) > 2:
                raise InvalidTargetError(
                    f"A {self.type} model needs two values in {quote(name)}, which has {quote_all(own.labels)}."
                )
        return replace(self, positives=[_choose_positive(own) for own in self.levels])

    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]:
        pairs = zip(self.columns, self.levels, strict=True)
        codes = np.stack([own.encode(as_flat(cells[name])) for name, own in pairs])
        # The value that a constant label column never showed in training is simply its other value.
        unseen = (codes == UNSEEN) & np.array([len(own) == 2 for own in self.levels])[:, None]
        return (codes == np.array(self.positives)[:, None]).astype(float), unseen.any(axis=0)

    def likelihood(self, *, pinned: bool) -> Loss:
        return BinaryCrossEntropy()

    def make_loss(self, *, pinned: bool) -> Loss:
        return BinarySquaredError() if self.loss == "mse" else BinaryCrossEntropy()

    def choose_thresholds(self, held_out: Scored | None) -> tuple[list[float], list[Notice]]:
        given, notices = self.threshold, []
        thresholds = [given if isinstance(given, float) else DEFAULT_THRESHOLD] * len(self.scored_classes)
        if goal := self.goal:
            for problem, label in enumerate(self.scored_classes):
                thresholds[problem], shortfall = choose_threshold(goal, held_out, problem)
                if shortfall:
                    message = f"The wish for {goal[0]} can't be met for {quote(label)}: {shortfall}."
                    notices.append(
                        warn(ModelWarning.THRESHOLD_NOT_MET, message, self.columns_of([str(label)]))
                    )
        elif isinstance(given, dict):
            for name, threshold in given.items():
                thresholds[self.find_class(name, "threshold")] = threshold
        return thresholds, notices


def _choose_positive(levels: Levels) -> int:
    """The last in sorted order; but `Yes` sorts before `no`, and is plainly the one meant."""
    answers = [says_yes(label) for label in levels.labels]
    if True in answers and None not in answers:
        return answers.index(True)
    return 1 if len(levels) == 2 else UNSEEN
