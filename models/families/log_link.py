"""What the families share whose score is the logarithm of a mean: counts and costs."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from models.arrays import Array
from models.compute.basis import Basis
from models.compute.block import Block
from models.compute.engine import Engine, add_each
from models.compute.loss import Loss
from models.compute.objective import Objective, Outcome
from models.errors import (
    NegativeValueError,
    NotPositiveError,
    OutOfRangeError,
)
from models.evaluation.diagnosis import diagnose_coverage
from models.evaluation.gains import measure_value_gains
from models.evaluation.metrics import RegressionMetrics
from models.evaluation.scored import Scored
from models.evaluation.weighing import Reasons
from models.families.family import LossName
from models.families.links import Log
from models.families.losses.tweedie import LogLinkLoss
from models.families.values import ValueFamily
from models.inference.covariance import NO_FREEDOM, Covariance, of_likelihood
from models.inference.estimate import Estimate
from models.inference.intervals import FamilySpread, Spread
from models.inference.separation import Maximum, Separation, find_pure_level, maximise_likelihood
from models.names import quote
from models.notices import Notice
from models.solvers.curvature import exact_hessian
from models.solvers.dual import narrow
from models.table import Cells, as_array, refuse_rows
from models.terms.levels import Counts

LARGEST_OFFSET = 300


@dataclass(frozen=True, kw_only=True)
class LogLinkFamily(ValueFamily):
    exposure: str | None = None
    offset: str | None = None

    options: ClassVar[tuple[str, ...]] = ("exposure", "offset")
    stored: ClassVar[tuple[str, ...]] = ("exposure", "offset")
    loss_name: ClassVar[LossName] = "deviance"
    interval_methods: ClassVar[tuple[str, ...]] = (FamilySpread.method,)
    link = Log()
    separable = "Some rows have no events"
    fixed_dispersion: ClassVar[bool] = False
    """The variance follows from the mean alone."""

    @abstractmethod
    def variance(self, mean: Array) -> Array:
        """Over the dispersion."""

    @abstractmethod
    def log_density(self, y: Array, mean: Array, dispersion: float) -> Array: ...

    @property
    def offsets(self) -> dict[str, bool]:
        return {name: log for name, log in ((self.exposure, True), (self.offset, False)) if name is not None}

    def screen(self, cells: Mapping[str, Cells], start: int) -> Reasons:
        y, reasons = as_array(cells[self.name]), Reasons()
        remedy = f"A {self.type} model takes values from 0. Correct it, or use the type `linear`."
        refuse_rows(NegativeValueError, self.name, y < 0, start, "is negative", remedy)
        if self.exposure is not None:
            own = as_array(cells[self.exposure])
            refuse_rows(
                NegativeValueError, self.exposure, own < 0, start, "is negative", "Correct that exposure."
            )
            problem = f"is 0, though {quote(self.name)} is above 0,"
            remedy = "Nothing can happen in no exposure. Correct one of the two, or remove the row."
            refuse_rows(NotPositiveError, self.exposure, (own == 0) & (y > 0), start, problem, remedy)
            reasons |= {
                ("no exposure", self.exposure): np.isnan(own),
                ("zero exposure", self.exposure): own == 0,
            }
        if self.offset is not None:
            own = as_array(cells[self.offset])
            remedy = "An offset is added to the logarithm of the mean. To multiply the mean, name it in `exposure`."
            refuse_rows(
                OutOfRangeError, self.offset, abs(own) > LARGEST_OFFSET, start, "is too large", remedy
            )
            reasons["no offset", self.offset] = np.isnan(own)
        return reasons

    def learn(self, counts: Mapping[str, Counts]) -> Self:
        """Equal counts in unequal exposures still differ in their rates."""
        return self if self.offsets and any(counts[self.name].seen) else super().learn(counts)

    def weigh(self, engine: Engine, means: Array, offset: Array | None) -> Outcome:
        if offset is None:
            return self.outcome
        total, weight = engine.reduce(partial(_sum_exposure, offset), add_each)
        return replace(self.outcome, mean_offset=float(np.log(total / weight)))

    def curvature(self, means: Array) -> float:
        return float((means**2 / self.variance(means))[0, 0])

    def find_pure_level(self, objective: Objective, levels: Basis) -> Separation | None:
        return find_pure_level(objective, self, levels)

    def maximise(self, objective: Objective, near: Maximum | None = None) -> Maximum | Separation:
        return maximise_likelihood(objective, self, near)

    def describe_absence(self, problem: int, value: int, where: str) -> str:
        return f"{quote(self.name)} is 0 in every row with {where}"

    def describe_problem(self, problem: int) -> str:
        return f"where {quote(self.name)} is 0"

    def covariance(self, estimate: Estimate) -> Covariance | str:
        """As R's `glm`: from the expected information, and Pearson's dispersion unless that is fixed."""
        objective, freedom = estimate.objective, estimate.degrees_of_freedom
        expected, coef = (
            replace(objective, loss=_ExpectedCurvature(objective.loss)),
            estimate.solution.coef[0],
        )
        hessians = [exact_hessian(narrow(expected), 0, coef)] if estimate.hessians else None
        if isinstance(found := of_likelihood(estimate, hessians), str):
            return found
        if freedom <= 0 and not self.fixed_dispersion:
            return NO_FREEDOM
        pearson = objective.engine.reduce(partial(self._sum_pearson, estimate.slots)) / max(freedom, 1)
        dispersion = self.spread_dispersion(pearson, freedom)
        spread = FamilySpread(dispersion**0.5 * estimate.basis.to_slots(found.roots[0][0].T), dispersion)
        if self.fixed_dispersion:
            return replace(found, dispersion=pearson if freedom > 0 else None, spread=spread)
        return Covariance(found.roots, pearson**0.5, freedom, pearson, spread)

    def spread_dispersion(self, pearson: float, freedom: int) -> float:
        """The one that intervals use."""
        return 1.0 if self.fixed_dispersion else pearson

    def log_likelihood(self, estimate: Estimate, deviance: float) -> float:
        """As in R, at the dispersion that the deviance gives."""
        dispersion = 1.0 if self.fixed_dispersion else deviance / float(estimate.objective.weight[0])
        return estimate.objective.engine.reduce(partial(self.sum_log_density, estimate.slots, dispersion))

    def sum_log_density(self, slots: Array, dispersion: float, block: Block) -> float:
        return float(
            block.weigh(self.log_density(block.y[0], np.exp(block.score(slots)[0]), dispersion)).sum()
        )

    def pearson(self, scored: Scored, rank: int = 0) -> tuple[float, int]:
        """The dispersion, and its degrees of freedom."""
        mean, freedom = scored.predicted[0], max(scored.observations - rank, 1)
        return scored.total((scored.y[0] - mean) ** 2 / self.variance(mean).clip(1e-300)) / freedom, freedom

    def learn_spread(self, held_out: Scored, slots: int) -> Spread:
        """Held-out residuals already hold the doubt about the mean."""
        return FamilySpread(np.empty((0, slots)), self.spread_dispersion(*self.pearson(held_out)))

    def reported_losses(self, scored: Scored) -> Array:
        loss = self.make_loss(pinned=False).evaluate(
            scored.y, scored.score.clip(-LARGEST_OFFSET, LARGEST_OFFSET)
        )[0]
        return np.asarray(2 * loss.clip(0, 1e150))

    def measure(
        self, scored: Scored, thresholds: Sequence[float], *, constant: bool = False
    ) -> RegressionMetrics:
        added = {"deviance": scored.mean(scored.losses), **measure_value_gains(scored, constant)}
        return super().measure(scored, thresholds).model_copy(update=added)

    def diagnose_held_out(self, metrics: RegressionMetrics, train: Scored) -> Iterable[Notice]:
        remedy = "Try the type `tweedie` or `negative_binomial`"
        return diagnose_coverage(metrics.coverage, self.name, remedy) if metrics.coverage else ()

    def resolved_options(self, thresholds: Sequence[float]) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.stored}

    def _sum_pearson(self, slots: Array, block: Block) -> float:
        mean = np.exp(block.score(slots)[0])
        return float(block.weigh((block.y[0] - mean) ** 2 / self.variance(mean).clip(1e-300)).sum())


@dataclass(frozen=True)
class _ExpectedCurvature(LogLinkLoss):
    """A curvature is linear in y, so its expectation is its value where y is the mean."""

    loss: Loss

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        return self.loss.evaluate(y, score)

    def curvature(self, y: Array, score: Array) -> Array:
        return self.loss.curvature(np.exp(score), score)


def _sum_exposure(offset: Array, block: Block) -> tuple[float, float]:
    return float(block.weigh(np.exp(block.score(offset[None]))).sum()), float(
        block.weigh(np.ones(block.rows)).sum()
    )
