"""The row-block protocol, and the engine that answers it on any `Workers`."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import Any, Protocol, TypeVar

import numpy as np

from models.compute.block import Block, join
from models.compute.workers import Held, HeldHere, Threads, in_memory

T = TypeVar("T")

SAMPLE_BLOCK_ROWS = 4096


class Engine(Protocol):
    """Runs functions over the blocks of a table. Results are combined in a fixed order."""

    @property
    def fold_rows(self) -> Mapping[int, int]: ...

    @property
    def rows(self) -> int: ...

    def reduce(self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T: ...

    def collect(self, function: Callable[[Block], T]) -> list[T]: ...

    def select(self, folds: Collection[int]) -> "Engine":
        """The rows of some folds."""

    def sample(self, rows: int) -> "Engine":
        """About so many rows, from all over the table and the same each time; or all, if there are few."""

    def over(self, blocks: Sequence[Block]) -> "Engine":
        """An engine for other blocks, which are in memory."""


def add_each(first: Any, second: Any) -> Any:
    """Combines tuples."""
    return tuple(map(operator.add, first, second))


def add_by_key(first: dict[int, T], second: dict[int, T]) -> dict[int, T]:
    """Combines dicts, such as those that hold one result a fold."""
    return first | {
        key: operator.add(first[key], value) if key in first else value for key, value in second.items()
    }


@dataclass(frozen=True)
class ChunkEngine:
    local: Threads
    held: Held
    fold_rows: Mapping[int, int]

    @property
    def rows(self) -> int:
        return sum(self.fold_rows.values())

    def reduce(self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        run = partial(_reduce_chunk, function, combine, self.fold_rows)
        return reduce(combine, chain.from_iterable(self.held.map(run)))

    def collect(self, function: Callable[[Block], T]) -> list[T]:
        return list(chain.from_iterable(self.held.map(partial(_collect_chunk, function, self.fold_rows))))

    def select(self, folds: Collection[int]) -> Engine:
        return replace(self, fold_rows={fold: self.fold_rows[fold] for fold in folds})

    def sample(self, rows: int) -> Engine:
        if self.rows < 2 * rows:
            return self
        parts = self.collect(partial(thin, share=rows / self.rows))
        together = max(1, len(parts) * SAMPLE_BLOCK_ROWS // rows)
        return self.over([join(parts[start : start + together]) for start in range(0, len(parts), together)])

    def over(self, blocks: Sequence[Block]) -> Engine:
        fold_rows: dict[int, int] = {}
        for block in blocks:
            fold_rows[block.fold] = fold_rows.get(block.fold, 0) + block.rows
        return ChunkEngine(
            self.local, HeldHere(self.local, [in_memory([block]) for block in blocks]), fold_rows
        )


@dataclass(frozen=True)
class MappedEngine:
    """Another engine's blocks, each changed as it is read."""

    engine: Engine
    change: Callable[[Block], Block]

    @property
    def fold_rows(self) -> Mapping[int, int]:
        return self.engine.fold_rows

    @property
    def rows(self) -> int:
        return self.engine.rows

    def reduce(self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        return self.engine.reduce(partial(_after, self.change, function), combine)

    def collect(self, function: Callable[[Block], T]) -> list[T]:
        return self.engine.collect(partial(_after, self.change, function))

    def select(self, folds: Collection[int]) -> Engine:
        return replace(self, engine=self.engine.select(folds))

    def sample(self, rows: int) -> Engine:
        """All the rows, since the change may count on what only they all have."""
        return self

    def over(self, blocks: Sequence[Block]) -> Engine:
        return self.engine.over(blocks)


def _after(change: Callable[[Block], Block], function: Callable[[Block], T], block: Block) -> T:
    return function(change(block))


def _reduce_chunk(
    function: Callable[[Block], T],
    combine: Callable[[T, T], T],
    folds: Collection[int],
    blocks: Sequence[Block],
) -> list[T]:
    chosen = [block for block in blocks if block.fold in folds]
    return [reduce(combine, map(function, chosen))] if chosen else []


def _collect_chunk(
    function: Callable[[Block], T], folds: Collection[int], blocks: Sequence[Block]
) -> list[T]:
    return [function(block) for block in blocks if block.fold in folds]


def thin(block: Block, share: float) -> Block:
    """A share of the block's rows. Steps of the golden ratio don't fall in with any period in the table."""
    if share >= 1:
        return block
    count = max(1, round(block.rows * share))
    steps = np.arange(count)
    return block.take(((steps + steps * 0.6180339887498949 % 1) * (block.rows / count)).astype(np.intp))
