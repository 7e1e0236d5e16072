"""Links between a mean and its score."""

import numpy as np

from models.arrays import Array
from models.families.arithmetic import Arithmetic, T

LEAST_SHARE = 1e-15


class Link:
    """The identity."""

    has_ratios = False
    """Whether `exp` of a coefficient is a ratio of means or of odds."""

    def score(self, mean: Array) -> Array:
        return mean

    def mean(self, on: Arithmetic[T], score: T) -> T:
        return score

    def explain(self, base: Array, shares: Array) -> tuple[Array, Array]:
        """From the parts of a score to those that are shown, which sum to the value or to the log-odds."""
        return base, shares


class Log(Link):
    has_ratios = True

    def score(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, on: Arithmetic[T], score: T) -> T:
        return on.exp(score)

    def explain(self, base: Array, shares: Array) -> tuple[Array, Array]:
        total, base = shares.sum(axis=2, keepdims=True), np.exp(base)
        return base, shares * (base[0] * np.where(total == 0, 1, np.expm1(total) / total))


class Logit(Link):
    has_ratios = True

    def score(self, mean: Array) -> Array:
        share = mean.clip(LEAST_SHARE, 1 - LEAST_SHARE)
        return np.asarray(np.log(share / (1 - share)))

    def mean(self, on: Arithmetic[T], score: T) -> T:
        return on.logistic(score)


class MultinomialLogit(Link):
    has_ratios = True

    def score(self, mean: Array) -> Array:
        return np.asarray(np.log(mean.clip(LEAST_SHARE, 1 - LEAST_SHARE)))

    def mean(self, on: Arithmetic[T], score: T) -> T:
        return on.softmax(score)
