"""Rows at random, with each class spread evenly. Copies of a row stay together where they would flatter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.names import count_of
from models.notices import ModelWarning, warn
from models.selection.splits.copies import find_copies
from models.selection.splits.shuffling import shuffle
from models.selection.splits.split import Deal, Deck
from models.table import Column


@dataclass(frozen=True)
class Stratified:
    features: Sequence[Column]
    targets: Sequence[Column]
    column = None
    unit = "usable row"

    def deal(self, deck: Deck) -> Deal:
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
