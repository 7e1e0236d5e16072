"""How far residuals reach below and above a prediction, as that varies with the score."""

import numpy as np

from models.arrays import Array

MOST_ROWS = 50_000
MOST_KNOTS = 20
TAIL_LEVELS = np.linspace(0.02, 0.1, 5)
"""A tail's scale is the mean of these quantiles: steadier than one, and deaf to outliers."""
BALANCED_TAIL = 0.025
"""As many rows lie beyond the scale on one side as on the other."""
FACTORS = (0.5, 5)
LEAST_OF_THE_OTHER_TAIL = 0.1
LEAST_OF_THE_WIDEST = 1e-3


def learn_tails(score: Array, residuals: Array, counts: Array) -> tuple[Array, Array, Array]:
    """Rising knots, and the positive scales below and above at each. Row i stands for `counts[i]` observations."""
    ends = np.cumsum(counts)
    rows = np.searchsorted(ends, np.linspace(0.5, ends[-1] - 0.5, min(round(ends[-1]), MOST_ROWS)))
    rows = rows[np.argsort(score[rows], kind="stable")]
    bands = np.array_split(rows, int(np.clip(round(len(rows) ** 0.5 / 4), 1, MOST_KNOTS)))
    tails = np.array(
        [np.quantile(residuals[own], [TAIL_LEVELS, 1 - TAIL_LEVELS]).mean(axis=1) for own in bands]
    )
    tails[:, 0] *= -1
    tails = np.maximum(tails, LEAST_OF_THE_OTHER_TAIL * abs(tails).max(axis=1, keepdims=True))
    tails = tails.clip(LEAST_OF_THE_WIDEST * tails.max() or 1.0)
    knots, places = np.unique([score[own[len(own) // 2]] for own in bands], return_inverse=True)
    below, above = (np.bincount(places, own) / np.bincount(places) for own in tails.T)
    # A band has too few rows to tell how long a tail is, but all the bands together can.
    for scale, sign in ((below, -1), (above, 1)):
        scaled = sign * residuals[rows] / np.interp(score[rows], knots, scale)
        scale *= np.clip(np.quantile(scaled, 1 - BALANCED_TAIL), *FACTORS)
    return knots, below, above
