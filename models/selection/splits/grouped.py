"""Rows with one value of a column stay in one fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Integers, Mask
from models.names import caseless
from models.selection.splits.shuffling import shuffle
from models.selection.splits.split import Deal, Deck
from models.table import Table, as_flat
from models.terms.levels import Value, factorise


@dataclass(frozen=True)
class Grouped:
    column: str
    keep_case: bool
    unit = "group"

    def read_groups(self, table: Table, keep: Mask, ranges: Sequence[range]) -> Integers:
        """Numbered from 0 in order of first appearance. A row with no group is a group of its own."""
        numbers: dict[Value, int] = {}
        parts = []
        for span in ranges:
            values, codes = factorise(as_flat(table.read([self.column], span.start, span.stop)[self.column]))
            keys = (caseless(own) if isinstance(own, str) and not self.keep_case else own for own in values)
            known = np.array([*(numbers.setdefault(key, len(numbers)) for key in keys), -1])[codes]
            parts.append(np.where(known < 0, -1 - np.arange(span.start, span.stop), known))
        _, firsts, groups = np.unique(np.concatenate(parts)[keep], return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[groups]

    def deal(self, deck: Deck) -> Deal:
        return shuffle(deck, self.read_groups(deck.table, deck.keep, deck.ranges))

    def trains(self, other: int, held_out: int) -> bool:
        return other != held_out
