"""Rows at random, with each class spread evenly."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Integers, Mask
from models.table import Table


class Stratified:
    column = None
    unit = "usable row"

    def read_units(self, table: Table, keep: Mask, ranges: Sequence[range]) -> None:
        return None

    def deal(
        self, strata: Integers, units: Integers | None, count: int, random: np.random.Generator
    ) -> Integers:
        """Like cards: each stratum carries on round the folds from where the last one stopped."""
        cards = np.tile(np.arange(count, dtype=np.int8), len(strata) // count + 1)
        dealt, start = np.empty(len(strata), dtype=np.int8), 0
        for stratum in range(int(strata.max()) + 1):
            members = strata == stratum
            hand = cards[start : start + np.count_nonzero(members)]
            random.shuffle(hand)
            dealt[members], start = hand, start + len(hand)
        return dealt

    def trains(self, other: int, held_out: int) -> bool:
        return other != held_out
