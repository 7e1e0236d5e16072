"""A quantity with errors of one size, fitted by least squares; with `log`, to its logarithm."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from models.compute.block import Block
from models.compute.loss import Loss
from models.errors import InvalidOptionError
from models.evaluation.diagnosis import diagnose_coverage
from models.evaluation.gains import measure_value_gains
from models.evaluation.metrics import Metrics, RegressionMetrics
from models.evaluation.scored import Scored
from models.evaluation.skew import diagnose_logged_total, diagnose_skew
from models.families.family import Family
from models.families.links import Link, Log
from models.families.log_linear import LogLinear
from models.families.losses.squared import SquaredError
from models.families.values import ValueFamily
from models.inference.covariance import Covariance, of_least_squares
from models.inference.estimate import Estimate
from models.inference.intervals import ExactSpread, HeldOutSpread, ScaledSpread, Spread
from models.names import quote
from models.notices import Notice
from models.table import Column
from models.terms.levels import Counts

LEAST_SKEW = 0.25
LOG_LINK_POWER = 1.5
"""Of the mean, in the variance: midway between a count's and a cost's."""


@dataclass(frozen=True, kw_only=True)
class Gaussian(ValueFamily):
    nuisance_parameters = 1
    options = ("loss",)
    interval_methods = (ExactSpread.method, HeldOutSpread.method, ScaledSpread.method)
    least_squares = takes_log = True

    @cached_property
    def link(self) -> Link:
        return Log() if self.log else Link()

    def check_column(self, column: Column, values: int) -> None:
        super().check_column(column, values)
        if self.loss == "cross_entropy":
            raise InvalidOptionError(
                f"A {self.type} model's loss is `mse`. Leave `loss` out, or use a classifier."
            )

    def make_loss(self, *, pinned: bool) -> Loss:
        return SquaredError()

    def covariance(self, estimate: Estimate) -> Covariance | str:
        return of_least_squares(estimate)

    def log_likelihood(self, estimate: Estimate, deviance: float) -> float:
        objective = estimate.objective
        rows = objective.outcome.observations
        of_weights = 0.0 if objective.weight[0] == rows else objective.engine.reduce(_sum_log_weights)
        return float(of_weights - rows * (np.log(2 * np.pi * deviance / rows) + 1)) / 2

    def with_log_link(self, rows: Scored, counts: Mapping[str, Counts]) -> Family | None:
        deviations = (y := rows.y[0]) / (abs(y).max() or 1) - rows.mean(y / (abs(y).max() or 1))
        is_skewed = rows.mean(deviations**3) > LEAST_SKEW * rows.mean(deviations**2) ** 1.5
        if self.log or not is_skewed or min(map(float, counts[self.name].seen)) <= 0:
            return None
        return LogLinear(type=self.type, columns=self.columns, power=LOG_LINK_POWER)

    def learn_spread(self, held_out: Scored, slots: int) -> Spread:
        return HeldOutSpread.of(held_out)

    def learn_smooth_spread(self, held_out: Scored, slots: int) -> Spread:
        return ScaledSpread.of(self, held_out)

    def diagnose_fit(self, train: Scored, rank: int) -> Iterable[Notice]:
        return (diagnose_logged_total if self.log else diagnose_skew)(train, self.name)

    def measure(
        self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False
    ) -> RegressionMetrics:
        return super().measure(scored, thresholds).model_copy(update=measure_value_gains(scored, constant))

    def add_fit_statistics(
        self, metrics: RegressionMetrics, scored: Scored, rows: int, rank: int, intercept: bool
    ) -> Metrics:
        """What R's `summary.lm` gives. With no intercept, R² is taken about zero."""
        squares = metrics.rmse**2
        r2 = metrics.r2 if intercept else 1 - squares / scored.mean(scored.actual[0] ** 2)
        update: dict[str, Any] = {"r2": r2}
        if rows > rank and r2 is not None:
            update["adj_r2"] = 1 - (1 - r2) * (rows - intercept) / (rows - rank)
            update["residual_sd"] = (
                squares * scored.weight / scored.observations * rows / (rows - rank)
            ) ** 0.5
        return metrics.model_copy(update=update)

    def diagnose_held_out(self, metrics: RegressionMetrics, train: Scored) -> Iterable[Notice]:
        can_log = not self.log and train.actual.min() > 0
        remedy = f"Add {quote(self.name)} to `log`" if can_log else "Use the type `quantile`"
        return diagnose_coverage(metrics.coverage, self.name, remedy) if metrics.coverage else ()

    def resolved_options(self, thresholds: Sequence[float]) -> dict[str, Any]:
        return {"loss": "mse"}


def _sum_log_weights(block: Block) -> float:
    counts = np.ones(block.rows) if block.counts is None else block.counts
    return float(counts @ np.log(block.weigh(1 / counts)))
