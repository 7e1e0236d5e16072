"""The degrees of freedom of a ridge whose parameters share their rows, as words do."""

import numpy as np
import scipy

from models.arrays import Array


def count_overlapping(alone: Array, rows: int) -> float:
    """`alone` is `[outputs, parameters]`: the degrees of freedom that each would have without the others.

    Their sum can exceed the rows. But the others use up a share of the rows, and leave each parameter only the
    rest of its curvature. That share is solved for, as in the Marchenko-Pastur law of independent columns.
    """

    def count(left: float, own: Array) -> float:
        return float((own * left / (1 - own + own * left)).sum())

    def excess(left: float, own: Array) -> float:
        return count(left, own) - rows * (1 - left)

    return sum(
        count(scipy.optimize.brentq(excess, 0, 1, args=(own,)), own) for own in np.clip(alone, 0, 1 - 1e-12)
    )
