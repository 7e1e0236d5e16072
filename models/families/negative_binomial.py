"""A count whose variance is `mean + mean² / theta`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import scipy

from models.arrays import Array
from models.compute.block import Block
from models.compute.engine import Engine
from models.compute.loss import Loss
from models.families.counts import count_quantile
from models.families.log_link import LogLinkFamily
from models.families.losses.negative_binomial import NegativeBinomialDeviance
from models.inference.estimate import Estimate

THETA_RANGE = (1e-4, 1e6)
"""At the top, the counts vary no more than Poisson's."""
MOST_ROUNDS = 25
TOLERANCE = 1e-8


@dataclass(frozen=True, kw_only=True)
class NegativeBinomial(LogLinkFamily):
    theta: float | None = None

    options = stored = (*LogLinkFamily.options, "theta")
    fixed_dispersion = True
    nuisance_parameters = 1

    @property
    def is_settled(self) -> bool:
        return self.theta is not None

    def is_sound(self) -> bool:
        return super().is_sound() and isinstance(self.theta, float) and self.theta > 0

    def settle(self, fit: Callable[[Self], Estimate], engine: Engine) -> Self:
        """As MASS's `glm.nb`: the coefficients and theta in turn, each by maximum likelihood."""
        family = replace(self, theta=THETA_RANGE[1])
        for _ in range(MOST_ROUNDS):
            last, family = family._size, replace(self, theta=_estimate_theta(engine, fit(family).slots))
            if abs(family._size - last) <= TOLERANCE * last:
                break
        return family

    def make_loss(self, *, pinned: bool) -> Loss:
        return NegativeBinomialDeviance(self._size)

    def variance(self, mean: Array) -> Array:
        return mean + mean**2 / self._size

    def log_density(self, y: Array, mean: Array, dispersion: float) -> Array:
        size = self._size
        arrangements = -np.log(y + size) - scipy.special.betaln(y + 1, size)
        return np.asarray(
            arrangements - size * np.log1p(mean / size) + scipy.special.xlogy(y, mean / (mean + size))
        )

    def quantile(self, level: float, mean: Array, dispersion: Array | float, doubt: Array | float) -> Array:
        return count_quantile(level, mean, 1 / self._size + doubt * (1 + 1 / self._size))

    @property
    def _size(self) -> float:
        return self.theta or 1.0


def _estimate_theta(engine: Engine, slots: Array) -> float:
    """The root of the likelihood's slope. The rows are read once for each guess."""

    def slope(log_theta: float) -> float:
        return engine.reduce(partial(_sum_slope, slots, float(np.exp(log_theta))))

    low, high = np.log(THETA_RANGE)
    if slope(high) >= 0 or slope(low) <= 0:
        return THETA_RANGE[slope(high) >= 0]
    return float(np.exp(scipy.optimize.brentq(slope, low, high, xtol=TOLERANCE / 100)))


def _sum_slope(slots: Array, theta: float, block: Block) -> float:
    """Times `theta * (1 + theta)`, so that it is of one size over the whole range."""
    y, mean = block.y[0], np.exp(block.score(slots)[0])
    if (
        theta > 1e3
    ):  # The difference of two digammas would be mostly rounding, so their series takes its place.
        rise = np.log1p(y / theta) + y / (2 * theta * (theta + y)) + (theta**-2 - (theta + y) ** -2) / 12
    else:
        rise = scipy.special.digamma(y + theta) - scipy.special.digamma(theta)
    return (
        float(block.weigh(rise - np.log1p(mean / theta) + (mean - y) / (mean + theta)).sum())
        * theta
        * (1 + theta)
    )
