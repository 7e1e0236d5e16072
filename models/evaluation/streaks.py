"""Finding held-out residuals that run in streaks, as they do when rows close in time are alike."""

from collections.abc import Mapping

import numpy as np
import scipy

from models.arrays import Array
from models.evaluation.diagnosis import SIGNIFICANCE
from models.evaluation.scored import Scored
from models.names import quote
from models.notices import ModelWarning, Notice, warn

FEWEST_STEPS = 20
MOST_SCORES = 10
LEAST_CORRELATION = 0.5
SORTED_SHARE = 0.9
"""Of neighbours in order by their target. A table that was sorted by it has streaks that mean nothing."""


def find_streaks(held_out: Scored, dates: Mapping[str, Array], *, by_row: bool) -> list[Notice]:
    """`dates` has some columns' cells in the held-out rows."""
    assert held_out.positions is not None
    residuals = (held_out.actual - held_out.predicted)[:MOST_SCORES]
    found = {name: _correlate_neighbours(_mean_by_date(residuals, own)) for name, own in dates.items()}
    if any(found.values()):
        name = max(found, key=found.__getitem__)
        return [_describe(f"along {quote(name)}", found[name], f"Set `time` to {quote(name)}", [name])]
    order = np.argsort(held_out.positions)
    steps = np.diff(held_out.y[:, order], axis=1)
    is_sorted = not steps.size or max((steps >= 0).mean(), (steps <= 0).mean()) >= SORTED_SHARE
    if by_row and not is_sorted and (correlation := _correlate_neighbours(residuals[:, order])):
        remedy = (
            "If the rows are in order of time, name its column in `time`; if by subject, name that in `group`; "
            "if by a feature, its effect is a curve"
        )
        return [_describe("down the rows", correlation, remedy, [])]
    return []


def _mean_by_date(residuals: Array, dates: Array) -> Array:
    """Rows of one date have no order among themselves."""
    known = ~np.isnan(dates)
    _, codes, counts = np.unique(dates[known], return_inverse=True, return_counts=True)
    return np.array([np.bincount(codes, own[known]) / counts for own in residuals])


def _correlate_neighbours(series: Array) -> float:
    """The highest correlation of ranks one step apart; 0 unless it is both large and significant."""
    count = series.shape[1]
    if count < FEWEST_STEPS:
        return 0.0
    best = 0.0
    for own in series:
        _, codes, counts = np.unique(own, return_inverse=True, return_counts=True)
        ranks = (np.cumsum(counts) - (counts + count) / 2)[codes]
        best = max(best, float(ranks[1:] @ ranks[:-1] / (ranks @ ranks or 1)))
    return (
        best
        if best >= max(LEAST_CORRELATION, -scipy.special.ndtri(SIGNIFICANCE / len(series)) / count**0.5)
        else 0.0
    )


def _describe(where: str, correlation: float, remedy: str, columns: list[str]) -> Notice:
    message = (
        f"The errors run in streaks {where}: each has a correlation of {correlation:.2f} with the next. Shuffled "
        "folds then score a row by its neighbours, so the validation metrics and any standard errors may be too "
        f"hopeful. {remedy}."
    )
    return warn(ModelWarning.TIME_ORDER, message, columns)
