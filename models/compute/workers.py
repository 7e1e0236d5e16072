"""Where the work of a fit runs: the protocol, and the threads of this process."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from typing import Protocol, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from models.compute.block import Block

T = TypeVar("T")
S = TypeVar("S")


class Chunk(Protocol):
    """The blocks of one range of rows."""

    def load(self) -> Sequence[Block]:
        """To keep."""

    def __iter__(self) -> Iterator[Block]:
        """The same, for one pass."""


class Held(Protocol):
    """Chunks that have been loaded, wherever that is."""

    def map(self, function: Callable[[Iterable[Block]], T]) -> Iterator[T]:
        """One result a chunk, in order."""


class Workers(Protocol):
    """Functions may be pickled and run elsewhere, even twice, so they must not change what they are given."""

    @property
    def name(self) -> str: ...

    @property
    def local(self) -> "Threads":
        """For samples, which are too small to spread."""

    def map(self, function: Callable[[S], T], items: Sequence[S]) -> Iterator[T]:
        """One result an item, in order."""

    def hold(self, chunks: Sequence[Chunk], room: int) -> Held:
        """`room` is how many of the chunks fit in this process."""


@dataclass(frozen=True)
class Threads:
    """`tick` runs between results, and may raise to stop the work."""

    pool: ThreadPoolExecutor
    threads: int
    tick: Callable[[], None]
    name = "threads"

    @property
    def local(self) -> "Threads":
        return self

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

    def hold(self, chunks: Sequence[Chunk], room: int) -> Held:
        """Those that don't fit are read again on each pass."""
        return HeldHere(self, [*self.map(lambda chunk: chunk.load(), chunks[:room]), *chunks[room:]])


@dataclass(frozen=True)
class HeldHere:
    threads: Threads
    chunks: Sequence[Iterable[Block]]

    def map(self, function: Callable[[Iterable[Block]], T]) -> Iterator[T]:
        return self.threads.map(function, self.chunks)


@dataclass(frozen=True)
class Resources:
    """What one fit may use. None of it changes the coefficients."""

    threads: int = field(default_factory=lambda: os.cpu_count() or 1)
    memory_bytes: int = 4 * 2**30
    spread: Callable[[Threads], Workers] | None = None
    """From this process's threads to the workers that take the table's rows instead."""


@contextmanager
def start_workers(resources: Resources, tick: Callable[[], None] = lambda: None) -> Iterator[Workers]:
    """One thread a core with BLAS held to one thread, which beats threaded BLAS on blocks."""
    # Overflow is found by checking results, so NumPy need not warn of it.
    quiet = partial(np.seterr, all="ignore")
    with (
        _blas().limit(limits=1, user_api="blas"),
        np.errstate(all="ignore"),
        ThreadPoolExecutor(resources.threads, "fit", initializer=quiet) as pool,
    ):
        threads = Threads(pool, resources.threads, tick)
        yield resources.spread(threads) if resources.spread else threads


@cache
def _blas() -> ThreadpoolController:
    import_module("scipy.linalg")  # Loads SciPy's own BLAS before the controller looks for libraries.
    return ThreadpoolController()
