"""A count whose variance is its mean."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy

from models.arrays import Array
from models.compute.loss import Loss
from models.evaluation.diagnosis import SIGNIFICANCE
from models.evaluation.scored import Scored
from models.families.counts import count_quantile
from models.families.log_link import LogLinkFamily
from models.families.losses.tweedie import TweedieDeviance
from models.names import quote
from models.notices import ModelWarning, Notice, warn

MOST_DISPERSION = 1.25


@dataclass(frozen=True, kw_only=True)
class Poisson(LogLinkFamily):
    fixed_dispersion = True

    def make_loss(self, *, pinned: bool) -> Loss:
        return TweedieDeviance(1)

    def variance(self, mean: Array) -> Array:
        return mean

    def log_density(self, y: Array, mean: Array, dispersion: float) -> Array:
        return np.asarray(scipy.special.xlogy(y, mean) - mean - scipy.special.gammaln(y + 1))

    def spread_dispersion(self, pearson: float, freedom: int) -> float:
        """Intervals keep their coverage where the family is plainly wrong."""
        return (
            pearson
            if pearson > 1 and scipy.special.chdtrc(max(freedom, 1), pearson * freedom) < SIGNIFICANCE
            else 1.0
        )

    def quantile(self, level: float, mean: Array, dispersion: Array | float, doubt: Array | float) -> Array:
        return count_quantile(level, mean, (np.maximum(dispersion, 1) - 1) / mean.clip(1e-300) + doubt)

    def diagnose_fit(self, train: Scored, rank: int) -> Iterable[Notice]:
        if (dispersion := self.spread_dispersion(*self.pearson(train, rank))) > MOST_DISPERSION:
            message = (
                f"Target {quote(self.name)} varies {dispersion:.3g} times as much as a Poisson count would, so "
                "classical standard errors are too small. Use the type `negative_binomial`, or set "
                "`standard_errors` to `robust`."
            )
            yield warn(ModelWarning.OVERDISPERSED, message, [self.name])
