"""Rows at random, with each class spread evenly. Copies of a row stay together where they would flatter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Array
from models.names import count_of
from models.notices import ModelWarning, warn
from models.selection.splits.copies import find_copies
from models.selection.splits.shuffling import shuffle
from models.selection.splits.split import Deal, Deck, Pieces
from models.table import Column

MOST_PIECES = 200_000


@dataclass(frozen=True)
class Stratified:
    features: Sequence[Column]
    targets: Sequence[Column]
    column = None
    unit = "usable row"

    def deal(self, deck: Deck) -> Deal:
        if deck.frequency is not None:
            pieces = _cut(deck.frequency)
            deal = shuffle(replace(deck, y=deck.y[:, pieces.rows]), None)
            return replace(deal, pieces=pieces, ignores_order=False)
        copies = find_copies(deck, self.features, self.targets)
        deal = shuffle(deck, copies)
        if copies is not None:
            extra = len(copies) - int(np.max(copies)) - 1
            message = (
                f"{count_of(extra, 'row')} repeat the features and the target of another. Copies were kept in one "
                "fold, so that none is scored by a fit that has seen it, but standard errors count each as new "
                "evidence. Remove them if they are copies, or name their ids in `group` if they are separate cases."
            )
            deal.notices.append(warn(ModelWarning.REPEATED_ROWS, message, count=extra))
        return deal

    def trains(self, other: int, held_out: int) -> bool:
        return other != held_out


def _cut(frequency: Array) -> Pieces:
    """Into single observations; or if those are too many, into shares that are as even as can be."""
    most = np.inf if frequency.sum() <= MOST_PIECES else max(1, MOST_PIECES // len(frequency))
    pieces = np.minimum(frequency, most).astype(np.intp)
    rows = np.repeat(np.arange(len(pieces)), pieces)
    place = np.arange(len(rows)) - (np.cumsum(pieces) - pieces)[rows]
    return Pieces(rows, frequency[rows] // pieces[rows] + (place < frequency[rows] % pieces[rows]))
