"""How often rows repeat an id. A customer who is scored every day is still one customer."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.arrays import Array

Hashes = NDArray[np.uint64]

SAMPLED_IDS = 4096
SORTED_AT_ONCE = 32_768
"""Once the sample is full, few of the next hashes are small enough to need sorting."""


@dataclass
class Repeats:
    """The rows of the ids with the smallest hashes: a fair sample of ids, whatever order the rows come in."""

    hashes: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    rows: Array = field(default_factory=lambda: np.zeros(0))

    def add(self, hashes: Hashes) -> None:
        for start in range(0, len(hashes), SORTED_AT_ONCE):
            self._add_some(hashes[start : start + SORTED_AT_ONCE])

    def _add_some(self, hashes: Hashes) -> None:
        if len(self.hashes) == SAMPLED_IDS:
            hashes = hashes[hashes <= self.hashes[-1]]
        distinct, rows = np.unique(hashes, return_counts=True)
        self.merge(Repeats(distinct[:SAMPLED_IDS], rows[:SAMPLED_IDS].astype(float)))

    def merge(self, other: "Repeats") -> None:
        distinct, places = np.unique(np.append(self.hashes, other.hashes), return_inverse=True)
        rows = np.bincount(places, np.append(self.rows, other.rows))
        self.hashes, self.rows = distinct[:SAMPLED_IDS], rows[:SAMPLED_IDS].astype(float)

    @property
    def repeated_share(self) -> float:
        """Of the rows, those whose id another has too."""
        return float(self.rows[self.rows > 1].sum() / self.rows.sum()) if len(self.rows) else 0.0

    @property
    def factor(self) -> float:
        """The rows that count as one, were those of an id all alike: Kish's design effect at its largest."""
        return float(self.rows @ self.rows / self.rows.sum()) if len(self.rows) else 1.0
