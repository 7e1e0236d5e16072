"""Finding curves and products that a plain fit has left in its residuals."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
import scipy
from numpy.polynomial.legendre import legvander

from models.arrays import Array, Integers
from models.evaluation.diagnosis import SIGNIFICANCE
from models.names import quote_all
from models.notices import ModelWarning, Notice, warn

DEGREE = 5
RANKS = 128
MOST_CURVES = 10
MOST_PRODUCTS = 5
MOST_COLUMNS = 30
LEAST_SHARE = 0.12
"""Of the loss."""
NAMED_SHARE = 0.1
"""Of the gain."""


@dataclass(frozen=True)
class Residuals:
    """Of a sample of the rows."""

    slopes: Array
    curvatures: Array
    """Both of each row's weighted loss, `[outputs, n]`."""
    counts: Array | float
    loss: float
    """The total, such that a Newton step would lower it by `slope² / curvature / 2`."""


def find_curves(names: Sequence[str], x: Array, residuals: Residuals) -> list[Notice]:
    """`x` is `[names, n]`, in standard units. Each term is tried on what those before it have left.

    They are polynomials in a column's ranks and products of two columns' ranks, which no outlier can rule. Each is
    judged beside the columns' lines, so that what a penalty took off those is not taken for a curve.
    """
    tries = len(names)
    if (
        tries > MOST_COLUMNS
    ):  # Ranking them all would take too long, so the likeliest are picked by their bend.
        bends = x.clip(-2, 2) ** 2
        pulls = bends @ (residuals.slopes - residuals.slopes.mean(axis=1, keepdims=True)).T
        chosen = np.argsort(-(pulls**2).sum(axis=1), kind="stable")[:MOST_COLUMNS]
        names, x = [names[f] for f in chosen], x[chosen]
    ranks = np.array([_rank(own) for own in x])
    powers = legvander(np.linspace(-1, 1, 2 * RANKS + 1), DEGREE)[:, 1:].T.astype(np.float64)
    slopes = residuals.slopes.copy()
    # Screening ignores the lines and the weights, which makes it cheap. The test itself does not.
    pulls = np.array([[np.bincount(own, slope, 2 * RANKS + 1) for slope in slopes] for own in ranks])
    strengths = ((pulls @ powers.T) ** 2 @ (2 * np.arange(DEGREE) + 3)).sum(axis=1)
    order, gains = np.argsort(-strengths, kind="stable"), np.zeros(len(names))
    lines = [_orthonormalise(np.vstack([np.ones(x.shape[1]), x]), own) for own in residuals.curvatures]
    for f in order[:MOST_CURVES]:
        gains[f] += _take_off(powers[:, ranks[f]], lines, slopes, residuals, tries)
    u: Array = (ranks - ranks.mean(axis=1, keepdims=True)) / RANKS
    products = sum(((u * slope) @ u.T) ** 2 for slope in slopes)
    pairs = sorted(combinations(range(len(names)), 2), key=lambda pair: -np.asarray(products)[pair])
    for a, b in pairs[:MOST_PRODUCTS]:
        both = [a, b]
        gains[both] += _take_off((u[a] * u[b])[None], lines, slopes, residuals, comb(tries, 2)) / 2
    if not (share := gains.sum() / residuals.loss) >= LEAST_SHARE:
        return []
    columns = [names[f] for f in np.argsort(-gains) if gains[f] >= NAMED_SHARE * gains.max()]
    message = (
        f"The model misses a curved or joint effect of {quote_all(columns)}, which would take about "
        f"{min(share, 0.99):.0%} off its loss. Train with `smooth=auto`, in place of any penalty or `degree`."
    )
    return [warn(ModelWarning.CURVED, message, columns)]


def _rank(values: Array) -> Integers:
    """From 0 to `2 * RANKS`, with ties in the middle of their places."""
    ordered = np.sort(values)
    marks, counts = np.unique(
        ordered[((np.arange(RANKS) + 0.5) * len(values) / RANKS).astype(np.intp)], return_counts=True
    )
    return np.asarray((2 * np.cumsum(counts) - counts)[np.searchsorted(marks[:-1], values)])


def _orthonormalise(rows: Array, weights: Array) -> Array:
    """Rows that had sizes of about 1. Those that add nothing are dropped."""
    sizes, axes = np.linalg.eigh((rows * weights) @ rows.T)
    kept = sizes > 1e-8 * weights.sum()
    return np.asarray((axes[:, kept] / np.sqrt(sizes[kept])).T @ rows)


def _take_off(terms: Array, lines: Sequence[Array], slopes: Array, residuals: Residuals, tries: int) -> float:
    """What `terms` would take off the loss, less what chance would; 0 unless a score test finds it real.

    That much is also taken off `slopes`.
    """
    gain = 0.0
    for slope, curvature, known in zip(slopes, residuals.curvatures, lines, strict=True):
        own = _orthonormalise(terms - ((terms * curvature) @ known.T) @ known, curvature)
        if not len(own):
            continue
        # The slopes' own squares are the honest measure of chance where errors differ in size.
        pull, noise = own @ slope, (own * (slope**2 / residuals.counts)) @ own.T
        statistic = float(pull @ np.linalg.lstsq(noise, pull, rcond=1e-10)[0])
        if statistic > scipy.special.chdtri(len(pull), SIGNIFICANCE / tries / len(slopes)):
            gain += max(float(pull @ pull - noise.trace()), 0) / 2
            slope -= curvature * (pull @ own)
    return gain
