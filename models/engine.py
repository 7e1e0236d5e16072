"""The row-block protocol, and the engine that answers it with threads."""

import operator
import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from typing import Any, Protocol, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  Loads SciPy's own BLAS before the controller looks for libraries.
from threadpoolctl import ThreadpoolController

from models.block import ALWAYS_TRAINED, Block, join

T = TypeVar("T")
S = TypeVar("S")

Chunk = Callable[[], Sequence[Block]]
"""Gives the blocks of one range of rows, from memory or by encoding them afresh."""

SAMPLE_BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Resources:
    """What one fit may use. Neither changes its coefficients."""

    threads: int = field(default_factory=lambda: os.cpu_count() or 1)
    memory_bytes: int = 4 * 2**30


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


def hold_out(engine: Engine, fold: int | None) -> Engine:
    """The rows that train the model which scores `fold`; all rows for None."""
    return engine if fold is None else engine.select([other for other in engine.fold_rows if other != fold])


@dataclass(frozen=True)
class Workers:
    """Threads that give results in order. `tick` runs between results, and may raise to stop the work."""

    pool: ThreadPoolExecutor
    threads: int
    tick: Callable[[], None]

    def map(self, function: Callable[[S], T], items: Sequence[S]) -> Iterator[T]:
        if len(items) == 1 or self.threads == 1:
            for item in items:
                self.tick()
                yield function(item)
            return
        # Only a few tasks run ahead, so that large results don't pile up.
        waiting: deque[Future[T]] = deque()
        for item in items:
            waiting.append(self.pool.submit(function, item))
            if len(waiting) > 2 * self.threads:
                self.tick()
                yield waiting.popleft().result()
        while waiting:
            self.tick()
            yield waiting.popleft().result()


@contextmanager
def start_workers(threads: int, tick: Callable[[], None] = lambda: None) -> Iterator[Workers]:
    """One thread a core with BLAS held to one thread, which beats threaded BLAS on blocks."""
    # Overflow is found by checking results, so NumPy need not warn of it.
    quiet = partial(np.seterr, all="ignore")
    with (
        _blas().limit(limits=1, user_api="blas"),
        np.errstate(all="ignore"),
        ThreadPoolExecutor(threads, "fit", initializer=quiet) as pool,
    ):
        yield Workers(pool, threads, tick)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


@dataclass(frozen=True)
class ThreadEngine:
    workers: Workers
    chunks: Sequence[Chunk]
    fold_rows: Mapping[int, int]

    @property
    def rows(self) -> int:
        return sum(self.fold_rows.values())

    def reduce(self, function: Callable[[Block], T], combine: Callable[[T, T], T] = operator.add) -> T:
        def run(chunk: Chunk) -> list[T]:
            blocks = self._blocks(chunk)
            return [reduce(combine, map(function, blocks))] if blocks else []

        return reduce(combine, self._flatten(run))

    def collect(self, function: Callable[[Block], T]) -> list[T]:
        return list(self._flatten(lambda chunk: [function(block) for block in self._blocks(chunk)]))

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
        return ThreadEngine(self.workers, [held([block]) for block in blocks], fold_rows)

    def _blocks(self, chunk: Chunk) -> list[Block]:
        return [block for block in chunk() if block.fold in self.fold_rows]

    def _flatten(self, run: Callable[[Chunk], list[T]]) -> Iterable[T]:
        return (result for results in self.workers.map(run, self.chunks) for result in results)


def held(blocks: Sequence[Block]) -> Chunk:
    return lambda: blocks


def thin(block: Block, share: float) -> Block:
    """A share of the block's rows. Steps of the golden ratio don't fall in with any period in the table."""
    if share >= 1:
        return block
    count = max(1, round(block.rows * share))
    steps = np.arange(count)
    return block.take(((steps + steps * 0.6180339887498949 % 1) * (block.rows / count)).astype(np.intp))


def folds_of(engine: Engine) -> list[int]:
    """The folds that are held out in turn."""
    return sorted(fold for fold in engine.fold_rows if fold != ALWAYS_TRAINED)
