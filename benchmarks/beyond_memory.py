"""Training on a table eight times the memory budget, and on one with more columns than rows.

The cases are `linear`, `logistic` and `wide`. The budget shrinks with `--scale`, but the interpreter's memory does not.
"""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from pyarrow.parquet import ParquetWriter

from benchmarks.data import frames
from benchmarks.timing import print_table, seconds_of
from tests.support.calls import API, MODELS, ok
from tests.support.servers import Server

BUDGET_MB = 512
TARGETS = {
    "linear": {"target": "value", "exclude": "label"},
    "logistic": {"target": "label", "exclude": "value"},
}


def upload(server: Server, rows: int, width: int) -> str:
    """As plain Parquet, which is quick to make and to store. Only the training is timed."""
    path, tables = Path("table.parquet"), (frame.to_arrow() for frame in frames(rows, width))
    first = next(tables)
    with ParquetWriter(path, first.schema, compression="none", use_dictionary=False) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
    with path.open("rb") as file:
        pieces = iter(partial(file.read, 2**20), b"")
        dataset: str = ok(server.client.post(f"{API}/datasets", content=pieces, timeout=None), 201)["id"]
    path.unlink()
    return dataset


@contextmanager
def watching_memory(server: Server) -> Iterator[list[int]]:
    """The worker's private bytes, every 5 ms. Pages of mapped files don't count: the system can drop them."""
    [worker], seen, done = server.workers, [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            memory = worker.memory_info()
            seen.append(memory.rss - memory.shared)

    threading.Thread(target=watch).start()
    try:
        yield seen
    finally:
        done.set()


def timed_fit(server: Server, dataset: str, options: dict[str, Any]) -> tuple[float, Any]:
    url, request, replies = f"{MODELS}/model/train?wait=3600", {"dataset": dataset, **options}, []
    seconds = seconds_of(lambda: replies.append(server.client.post(url, json=request, timeout=None)))
    return seconds, np.array([row["estimate"] for row in ok(replies[0], 201)["result"]["coefficients"]])


def compare(kinds: Sequence[str], rows: int, budget_mb: int) -> None:
    with Server(Path.cwd(), train_workers=1, train_memory="12GB") as server:
        small, large = upload(server, rows // 10, 50), upload(server, rows, 50)
        timed_fit(server, small, TARGETS[kinds[0]])  # Warms the worker.
        in_memory = {kind: timed_fit(server, large, TARGETS[kind]) for kind in kinds}

    def measure(kind: str) -> list[str]:
        with watching_memory(server) as seen:
            short, _ = timed_fit(server, small, TARGETS[kind])
            long, coefficients = timed_fit(server, large, TARGETS[kind])
        seconds, expected = in_memory[kind]
        gap = abs(coefficients / expected - 1).max()
        times = [f"{seconds:.1f} s", f"{long:.1f} s", f"{long / seconds:.1f}", f"{long / short:.1f}"]
        return [kind, *times, f"{max(seen) / 1e6:.0f} MB", f"{gap:.0e}" if gap else "none"]

    header = [
        f"{rows:,} x 50",
        "in memory",
        f"in {budget_mb} MB",
        "times as long",
        "times a tenth of the rows",
    ]
    with Server(Path.cwd(), train_workers=1, train_memory=f"{budget_mb}MB") as server:
        timed_fit(server, small, TARGETS[kinds[0]])
        print_table([*header, "peak private memory", "difference in coefficients"], map(measure, kinds))


def run(scale: float, only: Collection[str]) -> None:
    if kinds := [kind for kind in TARGETS if not only or kind in only]:
        compare(kinds, int(10_000_000 * scale), round(BUDGET_MB * scale))
    if not only or "wide" in only:
        with Server(Path.cwd(), train_workers=1, train_memory="12GB") as server:
            timed_fit(server, upload(server, 500, 50), TARGETS["linear"])
            seconds, _ = timed_fit(server, upload(server, 500, 5000), TARGETS["linear"] | {"type": "ridge"})
        print(f"\nRidge with alpha chosen by validation, 500 x 5,000: {seconds:.1f} s")
