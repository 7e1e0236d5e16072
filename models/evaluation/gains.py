"""How much of the target the highest predictions capture: Gini, lift, and actual against expected by decile."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from models.arrays import Array, Integers
from models.evaluation.metrics import Decile
from models.evaluation.ranking import Ranking
from models.evaluation.scored import Scored

RATE_DECIMALS = 10
"""Taking an offset off a score leaves rounding, which must not part equal rates."""
MOST_SORTED_ROWS = 100_000


@dataclass(frozen=True)
class Gains:
    """Running totals from 0, at each distinct prediction from the highest.

    Between two of them the totals are taken as straight lines, so that ties are shared out evenly.
    """

    weight: Array
    actual: Array
    expected: Array

    def deciles(self, *, with_lift: bool) -> list[Decile]:
        cuts, tenth = np.linspace(0, self.weight[-1], 11), self.weight[-1] / 10
        actual, expected = (
            np.diff(np.interp(cuts, self.weight, own)) / tenth for own in (self.actual, self.expected)
        )
        return [
            Decile(expected=predicted, actual=found, lift=found / actual.mean() if with_lift else None)
            for predicted, found in zip(expected[::-1], actual[::-1], strict=True)
        ]

    @property
    def gini(self) -> float:
        """Twice the area between the Lorenz curve, in the order of the predictions, and the diagonal."""
        shares = self.actual / self.actual[-1]
        return float((shares[1:] + shares[:-1]) @ np.diff(self.weight) / self.weight[-1] - 1)


def measure_class_gains(ranking: Ranking | None, roc_auc: float | None) -> dict[str, Any]:
    """A constant prediction has no `ranking`, and rows of one class no `roc_auc`."""
    if roc_auc is None:
        return {}
    if ranking is None:
        return {"gini": 0.0, "ks": 0.0, "lift": 1.0}
    hits, misses = ranking.true_positives, ranking.false_positives
    weight = np.append(0, hits + misses)
    expected = np.append(0, np.cumsum(np.diff(weight) * ranking.probabilities))
    deciles = Gains(weight, np.append(0, hits), expected).deciles(with_lift=True)
    ks = float(abs(ranking.recall - misses / misses[-1]).max())
    return {"gini": 2 * roc_auc - 1, "ks": ks, "lift": deciles[-1].lift, "deciles": deciles}


def measure_value_gains(scored: Scored, constant: bool) -> dict[str, Any]:
    """With offsets, rows are ranked by their rate and counted by their exposure.

    Gini and lift are shares of a total, so they need a target that is never negative.
    """
    actual, score, weights = scored.actual[0], scored.score[0], scored.weights
    has_shares = bool(actual.min() >= 0 and actual.max() > 0)
    if constant:
        return {"gini": 0.0, "lift": 1.0} if has_shares else {}
    rates = score if scored.offset is None else np.round(score - scored.offset, RATE_DECIMALS)
    places = _rank(-rates)
    taken = np.bincount(places).nonzero()[0]

    def accumulate(values: Array) -> Array:
        return np.append(
            0, np.bincount(places, values if weights is None else values * weights)[taken].cumsum()
        )

    exposure = np.ones(scored.rows) if scored.offset is None else np.exp(scored.offset)
    gains = Gains(accumulate(exposure), accumulate(actual), accumulate(scored.predicted[0]))
    deciles = gains.deciles(with_lift=has_shares)
    return {"deciles": deciles} | ({"gini": gains.gini, "lift": deciles[-1].lift} if has_shares else {})


def _rank(values: Array) -> Integers:
    """Numbers from 0 that rise with the values.

    Sorting many would take as long as the fit. Their distances from the median tie at three digits instead.
    """
    if len(values) <= MOST_SORTED_ROWS:
        return np.unique(values, return_inverse=True)[1]
    centred = values - np.median(values[:: len(values) // 1000])
    centred /= max(centred.max(), -centred.min()) or 1
    # The bits of a float's size rise as it does: these are the exponent's and the ten after them.
    bits = centred.astype(np.float32).view(np.int32) >> 13
    bits ^= (bits >> 31) & (2**18 - 1)
    return np.asarray(bits - bits.min(), dtype=np.intp)
