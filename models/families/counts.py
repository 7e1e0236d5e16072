"""Quantiles of a count."""

import numpy as np
import scipy

from models.arrays import Array

LARGEST_SIZE = 1e10
"""Of a negative binomial. Beyond it, it is Poisson's to the last count."""


def count_quantile(level: float, mean: Array, excess: Array | float) -> Array:
    """The least whole number with that share at or below it, where the variance is `mean + excess * mean²`."""
    size = np.broadcast_to(1 / np.maximum(excess, 1 / LARGEST_SIZE), mean.shape)
    is_poisson = size >= LARGEST_SIZE
    # Cantelli's inequality bounds it, and halving finds it.
    deviation = np.sqrt(mean + mean**2 / size)
    low = np.maximum(np.floor(mean - deviation * ((1 - level) / level) ** 0.5) - 1, -1)
    high = np.ceil(mean + deviation * (level / (1 - level)) ** 0.5)
    while (
        len(rows := ((middle := np.floor((low + high) / 2)) > low).nonzero()[0])
        and (middle < high)[rows].any()
    ):
        count, own, shape = middle[rows] + 1, mean[rows], size[rows]
        share = (
            scipy.special.gammaincc(count, own)
            if is_poisson.all()
            else scipy.special.betainc(shape, count, shape / (shape + own))
        )
        enough = share >= level
        high[rows[enough]], low[rows[~enough]] = middle[rows[enough]], middle[rows[~enough]]
    return np.asarray(high)
