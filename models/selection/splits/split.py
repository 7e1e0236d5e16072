"""What a way of dealing rows into folds provides."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from models.arrays import Integers, Mask
from models.table import Table


class Split(Protocol):
    @property
    def column(self) -> str | None:
        """The one that it reads, if any."""

    @property
    def unit(self) -> str:
        """The word for what it keeps in one fold."""

    def read_units(self, table: Table, keep: Mask, ranges: Sequence[range]) -> Integers | None:
        """Each usable row's unit, numbered from 0; or None if every row is its own."""

    def deal(
        self, strata: Integers, units: Integers | None, count: int, random: np.random.Generator
    ) -> Integers:
        """Each usable row's fold, of `count`. The `strata` are numbered from the rarest."""

    def trains(self, other: int, held_out: int) -> bool:
        """Whether the rows of the fold `other` are in the fit that scores the fold `held_out`."""
