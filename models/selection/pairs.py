"""Finding pairs of features whose joint effect is left in the residuals of a sum of curves."""

from collections.abc import Collection, Sequence
from itertools import combinations

import numpy as np

from models.arrays import Array, Integers
from models.terms.axis import Axis

MOST_PAIRS = 10
CANDIDATES = 100
LEAST_SCORE = 1.0
"""It is lenient, since a useless surface shrinks, and held-out rows judge them all."""
LEAST_GAIN = 0.002
"""The share of the held-out loss that a round of pairs must save, to be kept."""
SURE_SCORE = 4.5


def find_pairs(
    axes: Sequence[Axis],
    places: Integers,
    slope: Array,
    curvature: Array,
    room: int,
    taken: Collection[tuple[int, int]],
) -> list[tuple[int, int]]:
    """Pairs of `axes`, the strongest first, with at most `room` coefficients in all.

    `places` is `[axes, n]`. `slope` and `curvature` are the loss's, `[outputs, n]`, in units of the dispersion.
    Each pair is judged by a score test on its table of places, with what earlier pairs explain taken off.
    """
    pairs = [
        (a, b)
        for a, b in combinations(range(len(axes)), 2)
        if axes[a].feature != axes[b].feature or axes[b].cycle
    ]
    pairs = [pair for pair in pairs if pair not in taken]
    sizes = [axis.size for axis in axes]
    starts = np.cumsum([0, *sizes])
    indicators = np.zeros((places.shape[1], starts[-1]), dtype=np.float32)
    indicators[np.arange(places.shape[1]), places + starts[:-1, None]] = 1

    def tabulate_all(values: Array) -> Array:
        return np.stack(
            [(indicators * own[:, None].astype(np.float32)).T @ indicators for own in values]
        ).astype(float)

    def tabulate(values: Array, a: int, b: int) -> Array:
        cells = places[a] * sizes[b] + places[b]
        return np.stack(
            [np.bincount(cells, own, sizes[a] * sizes[b]) for own in values], dtype=float
        ).reshape(-1, sizes[a], sizes[b])

    def part(table: Array, a: int, b: int) -> Array:
        return table[:, starts[a] : starts[a + 1], starts[b] : starts[b + 1]]

    kernels = [_kernel(axis) for axis in axes]
    pulls, weights = tabulate_all(slope), tabulate_all(curvature)
    # Where errors differ in size, the slopes' own squares are the honest measure of chance.
    noise = (tabulate_all(slope**2) + weights) / 2
    scores = {(a, b): _score(part(pulls, a, b), part(noise, a, b), kernels[a], kernels[b]) for a, b in pairs}
    # A pair that saves a share g of the loss scores about the root of g n. Many rows can so rule out a round.
    if max(scores.values(), default=-np.inf) < min((LEAST_GAIN * places.shape[1]) ** 0.5 / 2, SURE_SCORE):
        return []
    least = LEAST_SCORE + np.log(len(pairs)) / 6
    candidates = [
        pair
        for pair in sorted(pairs, key=scores.__getitem__, reverse=True)[:CANDIDATES]
        if scores[pair] > least
    ]
    found, slope = list[tuple[int, int]](), slope.copy()
    while candidates and len(found) < MOST_PAIRS:
        a, b = candidates.pop(0)
        pull = tabulate(slope, a, b)
        scores[a, b] = _score(pull, part(noise, a, b), kernels[a], kernels[b])
        if scores[a, b] <= least or (count := axes[a].free * axes[b].free) > room:
            continue
        if candidates and scores[a, b] < scores[candidates[0]]:  # Earlier pairs have explained some of it.
            candidates = sorted([(a, b), *candidates], key=scores.__getitem__, reverse=True)
            continue
        found.append((a, b))
        room -= count
        slope -= curvature * (pull / (part(weights, a, b) + 1e-300))[:, places[a], places[b]]
    return found


def _kernel(axis: Axis) -> Array:
    """The covariance of a surface's prior along the axis, about its mean."""
    mass = np.array([axis.mass])
    centring = np.eye(axis.free) - mass
    kernel = centring @ np.linalg.inv(axis.roughness()[0] + mass.T @ mass) @ centring.T
    places = np.arange(axis.size) % axis.free
    return np.asarray(kernel[np.ix_(places, places)])


def _score(pull: Array, noise: Array, first: Array, second: Array) -> float:
    """The score test of the surface's variance, as a normal deviate (Satterthwaite, then Wilson and Hilferty)."""
    mean = float((first.diagonal() @ noise @ second.diagonal()).sum())
    variance = 2 * float(np.vdot(noise, first**2 @ noise @ second**2))
    if not (mean > 0 and variance > 0):
        return -np.inf
    spread = variance / mean**2 / 9
    return float((np.cbrt(np.vdot(pull, first @ pull @ second) / mean) - 1 + spread) / spread**0.5)
