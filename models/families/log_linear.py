"""A positive quantity whose effects multiply. Smooth terms may choose it in place of least squares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.arrays import Array
from models.evaluation.metrics import RegressionMetrics
from models.evaluation.scored import Scored
from models.families.tweedie import Tweedie
from models.families.values import ValueFamily
from models.inference.intervals import ScaledSpread, Spread


@dataclass(frozen=True, kw_only=True)
class LogLinear(Tweedie):
    """It is fitted by quasi-likelihood, so `value` is a mean, and judged by the squared error."""

    stored = ("power",)
    interval_methods = (ScaledSpread.method,)
    loss_name = "squared_error"

    def is_sound(self) -> bool:
        return ValueFamily.is_sound(self) and self.is_settled and 1 <= self._power <= 2

    def learn_spread(self, held_out: Scored, slots: int) -> Spread:
        return ScaledSpread.of(self, held_out)

    def as_score(self, y: Array) -> Array:
        return np.log(y)

    def reported_losses(self, scored: Scored) -> Array:
        return ValueFamily.reported_losses(self, scored)

    def measure(
        self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False
    ) -> RegressionMetrics:
        return ValueFamily.measure(self, scored, thresholds, constant=constant)

    def resolved_options(self, thresholds: Sequence[float]) -> dict[str, Any]:
        return {}
