"""An amount that is often 0: the sum of a Poisson number of gamma costs. Its variance goes as `mean ** power`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import scipy

from models.arrays import Array
from models.compute.engine import Engine
from models.compute.loss import Loss
from models.evaluation.scored import Scored, plan_scores
from models.families.log_link import LogLinkFamily
from models.families.losses.tweedie import TweedieDeviance
from models.inference.estimate import Estimate

POWER_RANGE = (1.05, 1.95)
MOST_ROUNDS = 5
SAMPLE_ROWS = 10_000
SERIES_TERMS = 40


@dataclass(frozen=True, kw_only=True)
class Tweedie(LogLinkFamily):
    power: float | Literal["auto"] | None = None

    options = stored = (*LogLinkFamily.options, "power")
    nuisance_parameters = 1

    @property
    def is_settled(self) -> bool:
        return isinstance(self.power, float)

    def is_sound(self) -> bool:
        return super().is_sound() and self.is_settled and 1 < self._power < 2

    def settle(self, fit: Callable[[Self], Estimate], engine: Engine) -> Self:
        """The coefficients, and then the power and dispersion by the likelihood of a sample, in turn."""
        family = replace(self, power=self._power)
        for _ in range(MOST_ROUNDS):
            slots = dict.fromkeys(engine.fold_rows, fit(family).slots)
            sample = plan_scores(engine.rows, family, slots, None, SAMPLE_ROWS).run(engine)
            last, family = family.power, replace(self, power=_estimate_power(sample))
            if family.power == last:
                break
        return family

    def make_loss(self, *, pinned: bool) -> Loss:
        return TweedieDeviance(self._power)

    def variance(self, mean: Array) -> Array:
        return np.asarray(mean**self._power)

    def log_density(self, y: Array, mean: Array, dispersion: float) -> Array:
        return _log_density(y, mean, np.full(len(y), dispersion), self._power)

    def quantile(self, level: float, mean: Array, dispersion: Array | float, doubt: Array | float) -> Array:
        """The chance of 0 is exact. Above 0, it is the gamma with the same mean and variance."""
        power, mean, dispersion = self._power, mean.clip(1e-150), np.maximum(dispersion, 1e-15)
        above = -np.expm1(-(mean ** (2 - power)) / (dispersion * (2 - power)))
        relative_variance = (1 + dispersion * mean ** (power - 2)) * (1 + doubt) * above - 1
        shape = 1 / np.maximum(relative_variance, 1e-15)
        return np.asarray(
            scipy.special.gammaincinv(shape, (1 - (1 - level) / above).clip(0)) / shape * mean / above
        )

    @property
    def _power(self) -> float:
        return self.power if isinstance(self.power, float) else 1.5


def _estimate_power(sample: Scored) -> float:
    y, mean = sample.y[0], sample.predicted[0].clip(1e-150)
    counts = np.ones(sample.rows) if sample.counts is None else sample.counts

    def cost(point: Array) -> float:
        """The dispersion is given as a multiple of the mean deviance, which leaves it little to do with the power."""
        power, multiple = point[0], np.exp(point[1])
        deviance = 2 * TweedieDeviance(power).evaluate(y, np.log(mean))[0] * sample.unit_weights
        dispersion = (
            multiple
            * max(np.average(deviance, weights=counts), 1e-300)
            / np.ones(len(y))
            / sample.unit_weights
        )
        return -float(np.average(_log_density(y, mean, dispersion, power), weights=counts))

    found = scipy.optimize.minimize(
        cost, [1.5, 0], method="L-BFGS-B", bounds=[POWER_RANGE, (-5, 5)], options={"eps": 1e-5}
    )
    return round(float(found.x[0]), 2)


def _log_density(y: Array, mean: Array, dispersion: Array, power: float) -> Array:
    """By the series over the number of costs (Dunn and Smyth, 2005), summed around its largest term."""
    logs: Array = (y * mean ** (1 - power) / (1 - power) - mean ** (2 - power) / (2 - power)) / dispersion
    y, dispersion, shape = y[present := y > 0], dispersion[present], (2 - power) / (power - 1)
    peak = y ** (2 - power) / (dispersion * (2 - power))
    # The terms are a bell of this width. Over a wide one, wider steps give the same sum.
    step = np.floor(0.8 * np.sqrt(peak * (power - 1))).clip(1)
    costs = (
        np.maximum(np.round(peak) - step * (SERIES_TERMS // 2 - 1), 1)
        + step * np.arange(SERIES_TERMS)[:, None]
    )
    rate = shape * np.log(y / (power - 1)) - (1 + shape) * np.log(dispersion) - np.log(2 - power)
    logs[present] += scipy.special.logsumexp(
        costs * rate - scipy.special.gammaln(costs + 1) - scipy.special.gammaln(shape * costs), axis=0
    ) + np.log(step / y)
    return logs
