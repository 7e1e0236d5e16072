"""The row-block protocol, and the engine that answers it on any `Workers`."""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import chain
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from models.compute.block import Block, join
from models.compute.workers import Held, HeldHere, Threads

T = TypeVar("T")
S = TypeVar("S")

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


@dataclass(frozen=True)
class Pass(Generic[T]):
    """The arguments of `reduce`, and what to make of its result, so that several can share one reading of the rows."""

    function: Callable[[Block], Any]
    combine: Callable[[Any, Any], Any]
    finish: Callable[[Any], T]

    @classmethod
    def collecting(cls, function: Callable[[Block], S], finish: Callable[[list[S]], T]) -> "Pass[T]":
        return cls(partial(_after, function, _enlist), operator.add, finish)

    def run(self, engine: Engine) -> T:
        return self.finish(engine.reduce(self.function, self.combine))


def run_together(engine: Engine, *passes: Pass[Any]) -> list[Any]:
    functions, combines = [own.function for own in passes], [own.combine for own in passes]
    totals = engine.reduce(partial(_call_each, functions), partial(_combine_each, combines))
    return [own.finish(total) for own, total in zip(passes, totals, strict=True)]


def _call_each(functions: Sequence[Callable[[Block], Any]], block: Block) -> list[Any]:
    return [function(block) for function in functions]


def _combine_each(
    combines: Sequence[Callable[[Any, Any], Any]], first: list[Any], second: list[Any]
) -> list[Any]:
    return list(map(operator.call, combines, first, second))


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
        return ChunkEngine(self.local, HeldHere(self.local, [[block] for block in blocks]), fold_rows)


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


def _enlist(result: T) -> list[T]:
    return [result]


def _after(change: Callable[[Block], S], function: Callable[[S], T], block: Block) -> T:
    return function(change(block))


def _reduce_chunk(
    function: Callable[[Block], T],
    combine: Callable[[T, T], T],
    folds: Collection[int],
    blocks: Iterable[Block],
) -> list[T]:
    """No result if it has no block of these folds. Each block is let go before the next, which reuses its memory."""
    total: list[T] = []
    for block in blocks:
        if block.fold in folds:
            total = [reduce(combine, [*total, function(block)])]
    return total


def _collect_chunk(
    function: Callable[[Block], T], folds: Collection[int], blocks: Iterable[Block]
) -> list[T]:
    return [function(block) for block in blocks if block.fold in folds]


def thin(block: Block, share: float) -> Block:
    """A share of the block's rows. Steps of the golden ratio don't fall in with any period in the table."""
    if share >= 1:
        return block
    count = max(1, round(block.rows * share))
    steps = np.arange(count)
    return block.take(((steps + steps * 0.6180339887498949 % 1) * (block.rows / count)).astype(np.intp))
