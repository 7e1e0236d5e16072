"""Training on a table eight times the memory budget, and on one with more columns than rows."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import write_csv
from benchmarks.timing import print_table, seconds_of
from tests.support.calls import API, MODELS, ok
from tests.support.servers import Server

BUDGET = "512MB"
TARGETS = {
    "linear": {"target": "value", "exclude": "label"},
    "logistic": {"target": "label", "exclude": "value"},
}


def upload(server: Server, rows: int, width: int) -> str:
    path = write_csv(Path("table.csv"), rows, width)
    with path.open("rb") as file:
        dataset: str = ok(server.client.post(f"{API}/datasets", content=file, timeout=None), 201)["id"]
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


def run(scale: float, only: Collection[str]) -> None:
    rows = int(10_000_000 * scale)
    with Server(Path.cwd(), train_workers=0) as server:
        small, large, wide = (
            upload(server, rows // 10, 50),
            upload(server, rows, 50),
            upload(server, 500, 5000),
        )
    with Server(Path.cwd(), train_workers=1, train_memory="12GB") as server:
        in_memory = {kind: timed_fit(server, large, options) for kind, options in TARGETS.items()}
        wide_seconds, _ = timed_fit(server, wide, TARGETS["linear"] | {"type": "ridge"})

    def measure(kind: str) -> list[str]:
        with Server(Path.cwd(), train_workers=1, train_memory=BUDGET) as server:
            timed_fit(server, small, TARGETS[kind])  # Starts the worker.
            with watching_memory(server) as seen:
                short, _ = timed_fit(server, small, TARGETS[kind])
                long, coefficients = timed_fit(server, large, TARGETS[kind])
        seconds, expected = in_memory[kind]
        gap = abs(coefficients / expected - 1).max()
        times = [f"{seconds:.1f} s", f"{long:.1f} s", f"{long / short:.1f}"]
        return [kind, *times, f"{max(seen) / 1e6:.0f} MB", f"{gap:.0e}" if gap else "none"]

    header = [
        f"{rows:,} x 50",
        "in memory",
        f"in {BUDGET}",
        "times a tenth of the rows",
        "peak private memory",
    ]
    print_table([*header, "difference in coefficients"], map(measure, only or TARGETS))
    print(f"\nRidge with alpha chosen by validation, 500 x 5,000: {wide_seconds:.1f} s")
