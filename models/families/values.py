"""What the families of a quantity share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from models.arrays import Array, Mask
from models.errors import ConstantTargetError, InvalidTargetError, NotPositiveError
from models.evaluation.metrics import RegressionMetrics
from models.evaluation.scored import Scored
from models.families.arithmetic import Answer, Arithmetic, T
from models.families.family import Family, Kept, LossName
from models.names import number_text, quote
from models.table import Cells, Column, as_array, refuse_rows
from models.terms.inputs import LARGEST_VALUE, refuse_values
from models.terms.levels import Counts


@dataclass(frozen=True, kw_only=True)
class ValueFamily(Family):
    metrics = RegressionMetrics
    loss_name: ClassVar[LossName] = "squared_error"

    def check_column(self, column: Column, values: int) -> None:
        if column.type == "text":
            raise InvalidTargetError(
                f"A {self.type} model predicts a number, but target {quote(column.name)} holds text such as "
                f"{quote(column.sample)}. Use the type `logistic` or `softmax`, or choose another target."
            )

    def survey(self, cells: Mapping[str, Cells], name: str, kept: Kept) -> Counts:
        """Only the least and the greatest."""
        y = as_array(cells[name])[kept.rows]
        low, high = float(y.min()), float(y.max())
        if max(-low, high) > LARGEST_VALUE or (self.log and low <= 0):
            raise refuse_values(self.name, y, kept.start + kept.rows.nonzero()[0], log=self.log)
        return Counts({low: (1, 1), high: (1, 1)})

    def learn(self, counts: Mapping[str, Counts]) -> Self:
        first, *others = counts[self.name].seen
        if not others:
            raise ConstantTargetError(
                f"Target {quote(self.name)} is {number_text(float(first))} in every usable row, so "
                "there is nothing to learn. Add rows with another value or choose another target."
            )
        return self

    def is_sound(self) -> bool:
        return self.columns[self.name] in ("number", "boolean") and not self.levels and not self.positives

    def check_new_rows(self, cells: Mapping[str, Cells]) -> None:
        if self.log:
            remedy = "The model takes its logarithm, so correct or remove those rows."
            refuse_rows(
                NotPositiveError, self.name, as_array(cells[self.name]) <= 0, 0, "is not positive", remedy
            )

    def encode(self, cells: Mapping[str, Cells]) -> tuple[Array, Mask]:
        values = as_array(cells[self.name])
        return (np.log(values) if self.log else values)[None], np.zeros(len(values), dtype=bool)

    def actual(self, y: Array) -> Array:
        return np.exp(y) if self.log else y

    def reported_losses(self, scored: Scored) -> Array:
        return (scored.predicted - scored.actual) ** 2

    def measure(
        self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False
    ) -> RegressionMetrics:
        actual = scored.actual[0]
        squares, spread = (
            scored.mean((scored.predicted[0] - actual) ** 2),
            scored.mean((actual - scored.mean(actual)) ** 2),
        )
        return RegressionMetrics(
            rows=scored.observations,
            rmse=squares**0.5,
            mae=scored.mean(abs(scored.predicted[0] - actual)),
            r2=max(1 - squares / spread, -1e300) if spread > 0 and actual.min() < actual.max() else None,
        )

    def answer(self, on: Arithmetic[T], score: T, thresholds: Sequence[float]) -> Answer[T]:
        return Answer(values=self.link.mean(on, score))
