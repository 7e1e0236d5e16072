"""The chance that two samples of one population differ as much as these counts do.

The p-values must hold far into the tail and for a handful of rows, where Pearson's chi-square is much too small.
"""

import numpy as np
import scipy

from models.arrays import Array

FEWEST_EXPECTED = 10
"""In a bin of the smaller sample, for the test of all bins at once."""


def compare_shares(old: Array | float, old_rows: float, new: Array | float, new_rows: float) -> Array:
    """Two-sided, for each pair of counts: the G test with Yates's correction, which stays near Fisher's exact one."""
    share = np.add(old, new) / (old_rows + new_rows)
    excess = new - share * new_rows
    excess = np.sign(excess) * np.maximum(abs(excess) - 0.5, 0)
    expected = np.array([share * new_rows, (1 - share) * new_rows, share * old_rows, (1 - share) * old_rows])
    observed = expected + np.array([excess, -excess, -excess, excess])
    return np.asarray(
        scipy.special.chdtrc(
            1, 2 * scipy.special.rel_entr(observed.clip(0), expected.clip(0)).sum(axis=0).clip(0)
        )
    )


def compare_bins(old: Array, new: Array, *, ordered: bool) -> float:
    """The least p-value, times their number, of: all bins at once, and each bin or each cut between `ordered` ones.

    A bin that is empty in `old` is not tested alone, since a category's bins are the levels that `old` has.
    """
    sizes = float(old.sum()), float(new.sum())
    alone = old > 0
    counts = [np.append(own[alone], own.cumsum()[:-1] if ordered else []) for own in (old, new)]
    singly = compare_shares(counts[0], sizes[0], counts[1], sizes[1])
    large = alone & ((old + new) * min(sizes) / sum(sizes) >= FEWEST_EXPECTED)
    table = np.array([[*own[large], own[~large].sum()] for own in (old, new)])
    expected = np.outer(sizes, table.sum(axis=0)) / sum(sizes)
    jointly = (
        scipy.special.chdtrc(large.sum(), 2 * max(scipy.special.rel_entr(table, expected).sum(), 0))
        if large.any()
        else 1
    )
    return min(2 * float(singly.min()) * len(singly), 2 * float(jointly), 1)
