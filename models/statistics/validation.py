"""Fitting without each fold in turn, and choosing alpha and degree by the held-out loss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from models.engine import folds_of
from models.learner import Estimate, Learner
from models.report import SearchPoint
from models.statistics.scores import Scored
from models.statistics.separation import Separation

LEAST_GAIN = 1e-4
"""A share of the loss. The search for alpha ends after `PATIENCE_DECADES` without such a gain."""
PATIENCE_DECADES = 1.5
LOWEST_ALPHA_FOR_VALUES = 1e-12
LOWEST_ALPHA_TIMES_ROWS = 1e-3


@dataclass(frozen=True)
class Candidate:
    """An alpha and its fit without each fold."""

    alpha: float
    estimates: dict[int, Estimate]


def fit_folds(
    learner: Learner, alpha: float, earlier: Candidate | None = None, *, separated: bool = False
) -> Candidate:
    """A fold that is separable takes the stand-in penalty, as every fold does if the whole table is `separated`."""
    estimates = {}
    for fold in folds_of(learner.engine):
        found = None if separated else learner.fit(alpha, fold, earlier.estimates[fold] if earlier else None)
        estimates[fold] = (
            learner.fit_separated(fold) if found is None or isinstance(found, Separation) else found
        )
    return Candidate(alpha, estimates)


def search_alpha(
    learner: Learner, alphas: Sequence[float] | None, advance: Callable[[float], None]
) -> tuple[Candidate, list[SearchPoint]]:
    """The best of `alphas`, which fall, or of a grid that suits the terms. Each fit starts from the last."""
    grid = alphas or list(_grid(learner))
    least_spread = _spreads(learner)[0]
    points: list[SearchPoint] = []
    best, last, gained_at, gained_loss = None, None, grid[0], np.inf
    for alpha in grid:
        advance(len(points) / len(grid))
        last = fit_folds(learner, alpha, last)
        point = measure(learner, last)
        if best is None or point.loss < min(earlier.loss for earlier in points):
            best = last
        points.append(point)
        if point.loss < gained_loss * (1 - LEAST_GAIN):
            gained_at, gained_loss = alpha, point.loss
        # A flat stretch is no end while the penalty still crushes the terms of least spread.
        if not alphas and alpha <= min(gained_at / 10**PATIENCE_DECADES, least_spread / 100):
            break
    assert best is not None
    return best, points


def measure(learner: Learner, candidate: Candidate) -> SearchPoint:
    losses, weights = np.array(
        [learner.held_out_loss(own, fold) for fold, own in candidate.estimates.items()]
    ).T
    losses = np.nan_to_num(losses, nan=1e150).clip(max=1e150)
    return SearchPoint(
        degree=learner.encoding.degree,
        alpha=candidate.alpha,
        loss=float(losses @ weights / weights.sum()),
        std_error=float(losses.std(ddof=1) / len(losses) ** 0.5) if len(losses) > 1 else None,
        chosen=False,
    )


def is_clearly_better(challenger: Scored, holder: Scored) -> bool:
    """Whether a higher degree beats a lower one by more than a standard error, on the same held-out rows."""
    gain, error = holder.mean_with_error(holder.losses - challenger.losses)
    rounding = 1e-24 * holder.mean(holder.actual[0] ** 2)
    return gain > max(error, rounding)


def _grid(learner: Learner) -> Iterator[float]:
    least, most = _spreads(learner)
    if learner.target.is_regression:
        top, bottom, steps = 1e3 * most, LOWEST_ALPHA_FOR_VALUES * least, 4
    else:
        top, bottom, steps = 10 * most, LOWEST_ALPHA_TIMES_ROWS * least / learner.engine.rows, 2
    exponents = np.arange(round(np.log10(top) * steps), np.log10(bottom) * steps - 1, -1) / steps
    return (float(f"{10**exponent:.3g}") for exponent in exponents[:: -(-len(exponents) // 120)])


def _spreads(learner: Learner) -> tuple[float, float]:
    """The least and the greatest variance of a term, as the penalty sees it."""
    penalty = learner.all_levels.penalty
    spreads = (1 / penalty[penalty > 0]).clip(1e-40, 1e40)
    return float(spreads.min()), float(spreads.max())
