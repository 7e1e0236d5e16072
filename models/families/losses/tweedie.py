"""Half the deviance under the log link where the variance is `mean ** power`: Poisson's at 1, gamma's at 2."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Array


class LogLinkLoss:
    """For one score, which is the logarithm of the mean."""

    outputs = 1
    steepest = np.inf

    def curvature(self, y: Array, score: Array) -> Array:
        raise NotImplementedError

    def total_curvature(self, y: Array, score: Array, weights: Array) -> Array:
        return np.full((1, 1, 1), (self.curvature(y, score)[0] * weights).sum())

    def constant(self, means: Array) -> Array:
        return np.asarray(np.log(means.clip(1e-300)))


@dataclass(frozen=True)
class TweedieDeviance(LogLinkLoss):
    power: float

    def evaluate(self, y: Array, score: Array) -> tuple[Array, Array]:
        """In terms of `log(mean / y)`, since the usual form cancels where y is large."""
        a, b, present = 2 - self.power, 1 - self.power, y > 0
        log_y = np.log(y + ~present)
        score -= log_y
        size = 1.0 if a == 0 else y + ~present if b == 0 else np.exp(a * log_y)
        up, down = _box_cox(a, score), _box_cox(b, score if b == 0 else score * present)
        loss = np.where(present, up - down, up + 1 / a) if a else up - down
        slope = a * up + ~present if b == 0 else a * up - b * down + ~present
        return loss * size, slope * size

    def curvature(self, y: Array, score: Array) -> Array:
        a, b = 2 - self.power, 1 - self.power
        total = (a * np.exp(a * score) if a else 0) - (b * y * np.exp(b * score * (y > 0)) if b else 0)
        return np.asarray(total)[None]


def _box_cox(power: float, logs: Array) -> Array:
    return np.expm1(power * logs) / power if power else logs
