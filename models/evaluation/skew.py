"""Signs that least squares was given counts or skewed amounts, which other types suit better.

A target's shape alone is no fault: a skewed feature gives a skewed target with sound errors. So each warning
also needs the fit to show harm.
"""

from collections.abc import Iterator

import numpy as np

from models.arrays import Array
from models.evaluation.scored import Scored
from models.names import quote
from models.notices import ModelWarning, Notice, warn

FEWEST_ROWS = 50
MOST_ROWS = 20_000
LARGEST_TYPICAL_COUNT = 50
"""Whole numbers whose median, zeros aside, is higher are taken for rounded amounts."""
COUNT_SKEW = 1.0
AMOUNT_SKEW = 2.0
MOST_NEGATIVE = 0.02
MOST_GROWTH = 2.0
MOST_BELOW = 2 / 3
LEAST_TOTAL = 0.85


def diagnose_skew(train: Scored, target: str) -> Iterator[Notice]:
    if train.observations < FEWEST_ROWS or train.actual.min() < 0:
        return
    if train.rows > MOST_ROWS:
        train = train.keep(np.random.default_rng(0).choice(train.rows, MOST_ROWS, replace=False))
    y, predicted = train.actual[0], train.predicted[0]
    if len(np.unique(y)) <= 2:
        return
    errors = (y - predicted) * np.sqrt(train.unit_weights)
    are_counts = not (y % 1).any() and y.min() <= 1 and np.median(y[y > 0]) <= LARGEST_TYPICAL_COUNT
    skew = _skewness(train, y)
    if skew < (COUNT_SKEW if are_counts else AMOUNT_SKEW) or _skewness(train, errors) < COUNT_SKEW / 2:
        return
    if not (harm := _find_harm(train, errors)):
        return
    if are_counts:
        message = (
            f"Target {quote(target)} looks like a count, and {harm}. Use the type `poisson` or "
            "`negative_binomial`, with `exposure` if the rows cover unequal times or sizes."
        )
        yield warn(ModelWarning.COUNT_TARGET, message, [target])
    else:
        remedy = "`gamma`" if y.min() > 0 else "`tweedie`, which takes zeros"
        message = (
            f"Target {quote(target)} is never negative and has a long tail (skewness {skew:.2g}), and {harm}. "
            f"Use the type {remedy}."
        )
        yield warn(ModelWarning.SKEWED_TARGET, message, [target])


def diagnose_logged_total(train: Scored, target: str) -> Iterator[Notice]:
    actual, predicted = train.actual[0], train.predicted[0]
    share = train.total(predicted) / train.total(actual)
    if train.observations >= FEWEST_ROWS and share < LEAST_TOTAL:
        message = (
            f"The predictions sum to {share:.0%} of the total of {quote(target)}, because a fit to logarithms "
            "gives a typical value and not the mean. If totals matter, take the target out of `log` and use the "
            "type `gamma`."
        )
        yield warn(ModelWarning.TOTAL_TOO_LOW, message, [target])


def _find_harm(train: Scored, errors: Array) -> str | None:
    predicted = train.predicted[0]
    # An exact fit to zeros leaves rounding on either side of them.
    if (negative := train.mean(predicted < -1e-9 * train.actual.max())) >= MOST_NEGATIVE:
        return f"{negative:.0%} of its predictions are negative"
    if np.ptp(errors) < 1e-9 * train.actual.max():
        return None
    weights = np.ones(train.rows) if train.counts is None else train.counts
    cuts = np.quantile(predicted, [1 / 3, 2 / 3], weights=weights, method="inverted_cdf")
    low, high = (
        np.average(abs(errors[own]), weights=weights[own])
        for own in (predicted <= cuts[0], predicted >= cuts[1])
    )
    if high >= MOST_GROWTH * low > 0:
        return f"the errors of the highest third of its predictions are {high / low:,.1f} times those of the lowest"
    # Unlike a skewness, this share is not made by one wild row.
    if (below := train.mean(errors < 0)) >= MOST_BELOW and _is_wide(train):
        return f"{below:.0%} of its rows fall below their predictions, so its intervals and p-values mislead"
    return None


def _is_wide(train: Scored) -> bool:
    """Whether the errors are on the scale of the target itself, so that its floor at 0 matters."""
    return train.mean(abs(train.actual - train.predicted)[0]) > train.mean(train.actual[0]) / 2


def _skewness(scored: Scored, values: Array) -> float:
    centred = values - scored.mean(values)
    centred /= abs(centred).max() or 1
    return float(scored.mean(centred**3) / (scored.mean(centred**2) ** 1.5 or 1))
