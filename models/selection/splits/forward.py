"""Periods in order of time, each scored by a fit on the rows before it. Equal times stay together."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Integers
from models.compute.block import ALWAYS_TRAINED
from models.names import count_of, quote
from models.notices import ModelWarning, warn
from models.selection.splits.split import UNSCORED, Deal, Deck
from models.table import read_numbers

UNDATED = 2 * UNSCORED - 1
"""The fold of rows with no time, which might be the latest of all."""


@dataclass(frozen=True)
class Forward:
    column: str
    unit = "distinct time"

    def deal(self, deck: Deck) -> Deal:
        """As scikit-learn's TimeSeriesSplit, with each cut moved to the nearest change of time."""
        times = read_numbers(deck.table, self.column, deck.ranges)[deck.keep]
        undated = np.isnan(times)
        distinct, counts = np.unique(times[~undated], return_counts=True)
        deal = Deal(np.full(len(times), ALWAYS_TRAINED, dtype=np.int8), len(distinct), ignores_order=False)
        if (count := min(deck.count, len(distinct) - 1)) > 0:
            rows, changes = counts.sum(), np.cumsum(counts)[:-1]
            cuts = rows - rows // (count + 1) * np.arange(count, 0, -1)
            nearest = np.unique(np.searchsorted((changes[1:] + changes[:-1]) / 2, cuts))
            deal.folds[:] = np.searchsorted(distinct[nearest + 1], times, side="right") - 1
            deal.folds[undated] = UNDATED
            if new := _spare_new_classes(deal.folds, deck.y):
                deal.notices.append(
                    deck.describe(new, "in the period where each first occurs follow none like them")
                )
        if lacking := int(undated.sum()):
            message = (
                f"Column {quote(self.column)} is missing in {count_of(lacking, 'row')}. The model is trained on "
                "them, but validation leaves them out. Fill in their times."
            )
            deal.notices.append(warn(ModelWarning.VALIDATION_REDUCED, message, [self.column], lacking))
        return deal

    def trains(self, other: int, held_out: int) -> bool:
        return (other - UNSCORED if other >= UNSCORED else other) < held_out


def _spare_new_classes(folds: Integers, y: Integers) -> list[tuple[int, int]]:
    """As `evaluate` does with a class that a model never saw. With nothing else to tell apart, the whole period."""
    new, unscored, learnable_from = [], np.zeros(len(folds), dtype=bool), UNSCORED
    for problem, row in enumerate(y):
        firsts = np.full(int(row.max()) + 1, UNDATED, dtype=np.int8)
        np.minimum.at(firsts, row, folds)
        late = (firsts > ALWAYS_TRAINED) & (firsts < UNDATED)
        unscored |= late[row] & (folds == firsts[row])
        new += [(problem, int(value)) for value in late.nonzero()[0]]
        learnable_from = min(learnable_from, int(np.sort(np.append(firsts, UNDATED))[1]) + 1)
    if len(y):
        folds[unscored | ((folds > ALWAYS_TRAINED) & (folds < learnable_from))] += UNSCORED
    return new
