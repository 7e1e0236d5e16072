"""What a way of dealing rows into folds provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from models.arrays import Array, Integers, Mask
from models.compute.block import ALWAYS_TRAINED
from models.notices import Notice
from models.table import Table

DROPPED = ALWAYS_TRAINED - 1
"""The fold of rows that are not used at all."""
UNSCORED = 64
"""Added to a fold for its rows that other folds may be trained on, but that are never held out."""


@dataclass(frozen=True)
class Deck:
    """The usable rows of a table, to be dealt into at most `count` folds."""

    table: Table
    ranges: Sequence[range]
    keep: Mask
    y: Integers
    """`[problems, usable rows]`, with no problem for a quantity."""
    stratify: Callable[[Integers], Integers]
    frequency: Array | None
    terms: int
    """The most that the model may have."""
    count: int
    one_is_enough: bool
    """There are so many rows that a split may hold out just one of its folds."""
    random: np.random.Generator
    describe: Callable[[Sequence[tuple[int, int]], str], Notice]
    """The warning that some classes, as `(problem, value of y)`, were not held out, given the reason."""

    @cached_property
    def strata(self) -> Integers:
        """What each fold should get an even share of, numbered from the rarest."""
        return self.stratify(self.y) if len(self.y) else np.zeros(self.y.shape[1], np.int8)


@dataclass(frozen=True)
class Pieces:
    """Rows with a frequency, cut up so that their observations can go to different folds."""

    rows: Integers
    """Of each piece, in order."""
    counts: Array


@dataclass
class Deal:
    folds: Integers
    """Of each usable row."""
    units: int
    """How many rows, groups or times there were to deal."""
    notices: list[Notice] = field(default_factory=list)
    pieces: Pieces | None = None
    """If it is these that have `folds`."""
    ignores_order: bool = True
    """Neighbouring rows were dealt as if they had nothing in common."""


class Split(Protocol):
    @property
    def column(self) -> str | None:
        """The one that it reads, if any."""

    @property
    def unit(self) -> str:
        """The word for what it keeps in one fold."""

    def deal(self, deck: Deck) -> Deal: ...

    def trains(self, other: int, held_out: int) -> bool:
        """Whether the rows of the fold `other` are in the fit that scores the fold `held_out`."""
