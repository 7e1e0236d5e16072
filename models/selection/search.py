"""Choosing alpha and degree by the held-out loss."""

from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_CEILING, Decimal, localcontext
from typing import Protocol

import numpy as np

from models.arrays import Array
from models.compute.basis import Basis
from models.evaluation.scored import Scored
from models.inference.estimate import Estimate
from models.shapes import Shape

LEAST_GAIN = 1e-4
"""A share of the loss. The search for alpha ends after `PATIENCE_DECADES` without such a gain."""
PATIENCE_DECADES = 1.5
PATH_DECADES = 5
WIDE_PATH_DECADES = 3
"""With more terms than rows, the end of a path only interpolates, and is slow to find."""
PATH_PATIENCE_DECADES = 1
CLEAR_RISE = 0.01
"""A path ends early only once the loss is this share above its best. Rare levels enter after a flat stretch."""
CRUSHING_ALPHA = 1e100

FoldEstimates = Mapping[int, Estimate]
"""For each held-out fold, the fit that scores it."""


class SearchPoint(Shape):
    """A candidate that validation tried, and its held-out loss."""

    degree: int
    alpha: float
    loss: float
    std_error: float | None
    chosen: bool


class Fitter(Protocol):
    """What a search needs of an estimator."""

    @property
    def all_levels(self) -> Basis: ...

    def alpha_range(self, least_spread: float, most_spread: float) -> tuple[float, float, int]:
        """The highest and lowest alpha that are worth trying, and how many in a decade."""

    def fit_folds(self, alpha: float, earlier: FoldEstimates | None = None) -> FoldEstimates: ...

    def held_out_loss(self, estimate: Estimate, fold: int) -> tuple[float, float]:
        """A fold's mean loss, and its weight."""


def search_alpha(
    fitter: Fitter,
    degree: int,
    alphas: Sequence[float] | None,
    advance: Callable[[float], None],
    *,
    may_end_at: float = 0.0,
) -> tuple[float, FoldEstimates, list[SearchPoint]]:
    """The best of `alphas`, which fall, or of a grid that suits the terms. Each fit starts from the last.

    From `may_end_at` down, the rest of `alphas` are left once the loss has clearly turned.
    """
    penalty = fitter.all_levels.penalty
    spreads = (1 / penalty[penalty > 0]).clip(1e-40, 1e40)  # Each term's variance, as the penalty sees it.
    grid = alphas or _make_grid(*fitter.alpha_range(float(spreads.min()), float(spreads.max())))
    points: list[SearchPoint] = []
    best, last, gained_at, gained_loss = None, None, grid[0], np.inf
    for alpha in grid:
        advance(len(points) / len(grid))
        last = fitter.fit_folds(alpha, last)
        point = _measure(fitter, degree, alpha, last)
        if best is None or point.loss < min(earlier.loss for earlier in points):
            best = alpha, last
        points.append(point)
        if point.loss < gained_loss * (1 - LEAST_GAIN):
            gained_at, gained_loss = alpha, point.loss
        # A flat stretch is no end while the penalty still crushes the terms of least spread.
        if not alphas and alpha <= min(gained_at / 10**PATIENCE_DECADES, spreads.min() / 100):
            break
        is_worse = point.loss > gained_loss * (1 + CLEAR_RISE)
        if is_worse and 0 < alpha <= min(may_end_at, gained_at / 10**PATH_PATIENCE_DECADES):
            break
    assert best is not None
    return *best, points


def make_path(crushed: Estimate, l1_ratio: float, steps: int, *, shared: bool) -> tuple[list[float], float]:
    """Alphas that fall from the least one that zeroes every term, and the highest at which a search may end.

    `crushed` is the fit at `CRUSHING_ALPHA`.
    """
    objective, basis = crushed.objective, crushed.objective.basis
    held = basis.penalty > 0
    roots = np.sqrt(basis.penalty[held])
    gradient = objective.evaluate(crushed.solution.coef)[1]
    if shared:  # All the outputs pull on the same slopes.
        gradient = gradient.sum(axis=1, keepdims=True)
    pulls = abs(gradient).max(axis=(0, 1))[held] / roots
    top = min((float(pulls.max()) or 1.0) / max(l1_ratio, 1e-6), CRUSHING_ALPHA)
    # High powers, and terms in large units, are freed long before the plain terms that may matter more.
    is_plain = np.array([len(own.elements) < 2 for own in basis.parameters])[held]
    plain = min(float(pulls[is_plain].max(initial=0)) or top, top) * max(roots.min() / roots.max(), 1e-20)
    decades = WIDE_PATH_DECADES if len(basis) > objective.outcome.observations else PATH_DECADES
    with localcontext(prec=4, rounding=ROUND_CEILING):
        alphas = [float(+Decimal(alpha)) for alpha in np.geomspace(top, plain / 10**decades, steps).tolist()]
    return alphas, plain / 10**PATIENCE_DECADES


def is_clearly_better(challenger: Array, holder: Array, rows: Scored) -> bool:
    """Whether some losses beat others by more than a standard error, on the same held-out `rows`."""
    gain, error = rows.mean_with_error(holder - challenger)
    return gain > max(error, 1e-24 * rows.mean(rows.y[0] ** 2))  # The second is rounding.


def _measure(fitter: Fitter, degree: int, alpha: float, estimates: FoldEstimates) -> SearchPoint:
    losses, weights = np.array([fitter.held_out_loss(own, fold) for fold, own in estimates.items()]).T
    losses = np.nan_to_num(losses, nan=1e150).clip(max=1e150)
    return SearchPoint(
        degree=degree,
        alpha=alpha,
        loss=float(losses @ weights / weights.sum()),
        std_error=float(losses.std(ddof=1) / len(losses) ** 0.5) if len(losses) > 1 else None,
        chosen=False,
    )


def _make_grid(top: float, bottom: float, steps: int) -> list[float]:
    exponents = np.arange(round(np.log10(top) * steps), np.log10(bottom) * steps - 1, -1) / steps
    return [float(f"{10**exponent:.3g}") for exponent in exponents[:: -(-len(exponents) // 120)]]
