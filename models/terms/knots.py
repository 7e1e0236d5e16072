"""Learning the axes of curves and surfaces from a sample of the features, without the target."""

from collections.abc import Iterator, Sequence
from decimal import ROUND_FLOOR, Decimal
from itertools import pairwise

import numpy as np

from models.arrays import Array
from models.terms.axis import CYCLES, Axis, in_cycle
from models.terms.levels import Levels

AUTO_BINS = 8


def learn_spline(feature: int, sample: Array, low: float, high: float, count: int) -> Axis:
    """At quantiles, a little closer in the tails. A value that fills many rows takes only one knot."""
    values, rows = np.unique(np.concatenate([sample, [low, high]]).clip(low, high), return_counts=True)
    if len(values) > count:
        shares = np.minimum(rows, len(sample) / count)
        reached = np.cumsum(shares) - shares / 2
        even = np.linspace(0, 1, count)
        levels = (even + (1 - np.cos(np.pi * even)) / 2) / 2
        places = np.interp(reached[0] + levels * (reached[-1] - reached[0]), reached, np.arange(len(values)))
        values = values[np.unique(places.round().astype(int))]
    return Axis(feature, values.tolist()).with_mass(sample)


def learn_bins(
    feature: int, sample: Array, low: float, edges: Sequence[float] | None, *, rounded: bool
) -> Axis:
    """With no `edges`, about equal shares of the rows, cut at values that occur or at `rounded` ones."""
    if edges is None:
        cuts = np.quantile(sample, np.arange(1, AUTO_BINS) / AUTO_BINS, method="higher")
        edges = [cut for cut in np.unique(cuts).tolist() if cut > low] or np.unique(sample)[1:2].tolist()
        if rounded:
            edges = [_round_down(edge, edge - last) for last, edge in pairwise([low, *edges])]
    below = min(low, *(np.nextafter(edge, -np.inf) for edge in edges[:1]), np.inf)
    return Axis(feature, [float(below), *edges], steps=True).with_mass(sample)


def learn_cycles(feature: int, sample: Array, days: float, count: int) -> Iterator[Axis]:
    """Those that the `days` from the first date to the last go round, and that the dates move in."""
    for name, (length, _, units) in CYCLES.items():
        values = in_cycle(sample, name)
        if name == "weekday":
            axis, rounds = Axis(feature, list(map(float, range(7))), steps=True, cycle=name), 2.0
        else:
            knots = min(count, 24) if name == "hour" else count
            axis, rounds = Axis(feature, np.linspace(0, length * units, knots + 1).tolist(), cycle=name), 1.5
        axis = axis.with_mass(values)
        if days >= rounds * length and len(values) and np.ptp(values) >= 1 + (name == "day of year"):
            yield axis


def pool_levels(feature: int, levels: Levels, count: int) -> Axis:
    """The commonest levels have a place each, and the rest share the last."""
    ranks = np.argsort(np.argsort(-np.array(levels.rows), kind="stable"))
    places = np.arange(len(levels)) if len(levels) <= count else ranks.clip(max=count - 1)
    return Axis(feature, [], np.bincount(places, levels.shares).tolist(), places=places.tolist())


def _round_down(value: float, gap: float) -> float:
    """By less than a tenth of the `gap`."""
    return float(Decimal(repr(value)).quantize(Decimal(1).scaleb(Decimal(gap).adjusted() - 1), ROUND_FLOOR))
