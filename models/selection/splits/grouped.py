"""Rows with one value of a column stay in one fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.arrays import Integers, Mask
from models.names import caseless
from models.table import Table, as_flat
from models.terms.levels import Value, factorise


@dataclass(frozen=True)
class Grouped:
    column: str
    keep_case: bool
    unit = "group"

    def read_units(self, table: Table, keep: Mask, ranges: Sequence[range]) -> Integers:
        """In order of first appearance. A row with no group is a group of its own."""
        numbers: dict[Value, int] = {}
        parts = []
        for span in ranges:
            values, codes = factorise(as_flat(table.read([self.column], span.start, span.stop)[self.column]))
            keys = (caseless(own) if isinstance(own, str) and not self.keep_case else own for own in values)
            known = np.array([*(numbers.setdefault(key, len(numbers)) for key in keys), -1])[codes]
            parts.append(np.where(known < 0, -1 - np.arange(span.start, span.stop), known))
        _, firsts, groups = np.unique(np.concatenate(parts)[keep], return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[groups]

    def deal(
        self, strata: Integers, units: Integers | None, count: int, random: np.random.Generator
    ) -> Integers:
        """In turn: the groups with the rarest classes first, and of those the largest."""
        assert units is not None
        sizes = np.bincount(units)
        rarest = np.full(len(sizes), strata.max())
        np.minimum.at(rarest, units, strata)
        by_group = np.empty(len(sizes), dtype=np.int8)
        by_group[np.lexsort((random.random(len(sizes)), -sizes, rarest))] = np.arange(len(sizes)) % count
        return by_group[units]

    def trains(self, other: int, held_out: int) -> bool:
        return other != held_out
