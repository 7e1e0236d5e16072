"""Dealing rows, or groups of rows, at random."""

import numpy as np

from models.arrays import Integers
from models.compute.block import ALWAYS_TRAINED
from models.selection.splits.split import Deal, Deck


def shuffle(deck: Deck, groups: Integers | None) -> Deal:
    """`groups` numbers each usable row's from 0."""
    units = len(deck.strata) if groups is None else int(groups.max()) + 1
    if (count := min(deck.count, units)) < 2:
        return Deal(np.full(len(deck.strata), ALWAYS_TRAINED, dtype=np.int8), units)
    dealt = _deal_rows(deck, count) if groups is None else _deal_groups(deck, groups, count)
    if deck.one_is_enough:
        dealt = (dealt == 0).astype(np.int8) - 1
    lone = _keep_lone_classes(dealt, deck.y, groups)
    notices = [deck.describe(lone, "can't be spread over folds")] if lone else []
    return Deal(dealt, units, notices, ignores_order=groups is None)


def _deal_rows(deck: Deck, count: int) -> Integers:
    """Like cards: each stratum carries on round the folds from where the last one stopped."""
    strata = deck.strata
    cards = np.tile(np.arange(count, dtype=np.int8), len(strata) // count + 1)
    dealt, start = np.empty(len(strata), dtype=np.int8), 0
    for stratum in range(int(strata.max()) + 1):
        members = strata == stratum
        hand = cards[start : start + np.count_nonzero(members)]
        deck.random.shuffle(hand)
        dealt[members], start = hand, start + len(hand)
    return dealt


def _deal_groups(deck: Deck, groups: Integers, count: int) -> Integers:
    """In turn: the groups with the rarest classes first, and of those the largest."""
    sizes = np.bincount(groups)
    rarest = np.full(len(sizes), deck.strata.max())
    np.minimum.at(rarest, groups, deck.strata)
    by_group = np.empty(len(sizes), dtype=np.int8)
    by_group[np.lexsort((deck.random.random(len(sizes)), -sizes, rarest))] = np.arange(len(sizes)) % count
    return by_group[groups]


def _keep_lone_classes(dealt: Integers, y: Integers, groups: Integers | None) -> list[tuple[int, int]]:
    """A class that lies wholly in one fold could not be learnt without it, so its rows are never held out."""
    lone = []
    for problem, row in enumerate(y):
        width = int(dealt.max()) + 2
        cells = row.astype(np.int32) * width + (dealt + 1)
        spread = np.bincount(cells, minlength=(int(row.max()) + 1) * width).reshape(-1, width)
        for value in ((np.count_nonzero(spread, axis=1) == 1) & (spread[:, 0] == 0)).nonzero()[0]:
            members = row == value
            dealt[members if groups is None else np.isin(groups, groups[members])] = ALWAYS_TRAINED
            lone.append((problem, int(value)))
    return lone
