"""Half the deviance under the log link where the variance is `mean + mean² / theta`."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array
from models.families.losses.tweedie import LogLinkLoss


@dataclass(frozen=True)
class NegativeBinomialDeviance(LogLinkLoss):
    theta: float

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        theta, mean = self.theta, np.exp(score)
        # Each logarithm is of a ratio near 1 where the fit is good, so that large counts keep their digits.
        error = mean - y
        loss = theta * np.log1p(error / (y + theta))
        present = y > 0
        loss += y * np.log1p(-theta * error * present / (mean * (y + theta) + ~present))
        return loss, theta * error / (mean + theta)

    def curvature(self, y: Array, score: Array) -> Array:
        mean = np.exp(score)
        return np.asarray(self.theta * (y + self.theta) * mean / (mean + self.theta) ** 2)[None]
