"""Timing rivals side by side, and printing the tables of docs/performance.md."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence

REPEATS = 5


def seconds_of(task: Callable[[], object]) -> float:
    start = time.perf_counter()
    task()
    return time.perf_counter() - start


def medians(*measures: Callable[[], float], repeats: int = REPEATS) -> list[float]:
    """Interleaved, so that a busy moment falls on every rival alike."""
    rounds = [[measure() for measure in measures] for _ in range(repeats)]
    return [statistics.median(own) for own in zip(*rounds, strict=True)]


def median_seconds(*tasks: Callable[[], object], repeats: int = REPEATS) -> list[float]:
    return medians(*(lambda task=task: seconds_of(task) for task in tasks), repeats=repeats)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    print_row(header)
    print_row(["---"] * len(header))
    for row in rows:
        print_row(row)


def print_row(cells: Sequence[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
