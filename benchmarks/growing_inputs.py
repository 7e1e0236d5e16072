"""Inputs that grow far beyond their size as sent, and clients that stall, with one-row predictions beside them."""

import gc
import gzip
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil
import pyarrow as pa

from benchmarks.timing import print_row, print_table
from service.api.connections import make_room_for_connections
from tests.support import growing
from tests.support.calls import API, MODELS, line, ok, train
from tests.support.servers import Server

MOST_BYTES = 5 * 10**9
MOST_SECONDS = 20
LEAST_SECONDS = 1
"""A quick refusal is asked for again, so that enough predictions run beside it."""
STALL_SECONDS = 4
PREDICT, KSERVE, UPLOAD = f"{MODELS}/line/predict", "/v1/models/line:predict", f"{API}/datasets"
TRAIN = f"{MODELS}/wide/train?target=y&wait={MOST_SECONDS}"
GZIPPED = {"Content-Encoding": "gzip"}


@dataclass(frozen=True)
class Case:
    path: str
    make: Callable[[], bytes]
    clients: int = 1
    headers: dict[str, str] = field(default_factory=dict)
    patience_seconds: float = MOST_SECONDS


@dataclass(frozen=True)
class Stall:
    """So many clients send this at once, and then neither send nor read."""

    request: str
    clients: int


def noise(rows: int, columns: int) -> Callable[[], bytes]:
    X = np.random.default_rng(0).normal(size=(rows, columns + 1)).round(4)
    return lambda: pl.DataFrame(X).rename({"column_0": "y"}).write_csv().encode()


def list_stalls(dataset: str) -> dict[str, Stall]:
    get = f"GET {UPLOAD}/{dataset}/content?format=%s HTTP/1.1\r\nHost: localhost\r\n\r\n"
    post = "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\nx,y"
    return {
        **{f"unread downloads, {format}": Stall(get % format, 45) for format in ("csv", "json", "parquet")},
        "stalled before the headers": Stall("", 1000),
        "stalled in the headers": Stall("GET /healthz HTTP/1.1\r\nHo", 1000),
        "stalled in a prediction's body": Stall(post % PREDICT, 1000),
        "stalled in an upload's body": Stall(post % UPLOAD, 1000),
    }


def list_cases(scale: float) -> dict[str, Case]:
    many, rows = int(20e6 * scale), int(1e5 * scale)
    notes = growing.repeated(rows, 20_000)

    def empty(key: str, opening: bytes = b"", closing: bytes = b"") -> Callable[[], bytes]:
        return lambda: gzip.compress(opening + growing.empty_rows(key, many) + closing, 4)

    def unused(key: str) -> Callable[[], bytes]:
        others = pl.DataFrame(np.random.default_rng(0).normal(size=(rows, 20)).round(6))
        return lambda: b'{"%s": %s}' % (key.encode(), others.with_columns(x=1.5).write_json().encode())

    def zeros() -> bytes:
        size = int(1.5e9 * scale)
        buffers = [None, pa.py_buffer(np.array([0, size])), pa.py_buffer(np.zeros(size, np.uint8))]
        return growing.arrow(pa.Array.from_buffers(pa.large_string(), 1, buffers))

    return {
        "training, 12,000 numbers": Case(TRAIN, noise(100, int(12_000 * scale))),
        "training, 18,000 terms": Case(f"{TRAIN}&type=polynomial&degree=3&interactions=true", noise(300, 46)),
        "empty rows, gzipped, to KServe": Case(KSERVE, empty("instances"), 8, GZIPPED),
        "empty rows, gzipped, in one cell": Case(KSERVE, empty("x", b'{"instances": [', b"]}"), 8, GZIPPED),
        "empty rows, gzipped, to predict": Case(PREDICT, empty("rows"), 8),
        "empty rows under another key": Case(PREDICT, empty("instances")),
        "empty rows, not gzipped": Case(PREDICT, lambda: growing.empty_rows("rows", many)),
        "a full batch of JSON rows": Case(PREDICT, unused("rows")),
        "a full batch of JSON rows, to KServe": Case(KSERVE, unused("instances")),
        "empty rows within the limits": Case(
            PREDICT,
            lambda: gzip.compress(b'{"rows": [{"x": 1, %s]}' % growing.empty_rows("y", many // 5)[1:]),
        ),
        "Parquet, one long text": Case(PREDICT, lambda: growing.parquet(notes["dictionary"]), 8),
        "Parquet, as plain text": Case(
            PREDICT, lambda: growing.parquet(notes["dictionary"], store_schema=False)
        ),
        "Parquet, in lists": Case(PREDICT, lambda: growing.parquet(notes["lists"], store_schema=False)),
        "Parquet, uploaded": Case(UPLOAD, lambda: growing.parquet(notes["dictionary"])),
        **{
            f"Arrow, {kind}": Case(PREDICT, lambda own=own: growing.arrow(own)) for kind, own in notes.items()
        },
        "Arrow, 1.5 GB compressed": Case(PREDICT, zeros),
        "workbook, one long text": Case(PREDICT, lambda: growing.workbook(rows - 1, 20_000)),
        "workbook, uploaded": Case(UPLOAD, lambda: growing.workbook(rows, 20_000)),
        "workbook, a far-off cell": Case(UPLOAD, lambda: growing.workbook(5, 5, "XFD1048576")),
        "JSON Lines, 5,000 keys": Case(UPLOAD, lambda: growing.distinct_keys(rows * 2 // 5, 5000), 8),
        "JSON Lines, clients leave": Case(UPLOAD, lambda: growing.distinct_keys(4000, 4000), 8, {}, 2),
        "CSV, a stray quote": Case(UPLOAD, lambda: growing.stray_quote(20 * rows)),
    }


def run(scale: float, only: Collection[str]) -> None:
    gc.freeze()  # A full collection in this process would pass for a stall of the server.
    figures = ["Seconds", "Added MB", "Next upload, s", "One-row p99, ms"]
    print_table(["Input", "KB sent", "Replies", *figures], [])
    with Server(Path.cwd(), train_workers=1, train_memory="500MB") as server:
        train(server.client, "line", **line(2))
        upload_seconds(server)  # Starts a reader.
        for title, case in list_cases(scale).items():
            if not only or any(word in title for word in only):
                print_row([title, *measure(server, case)])
        dataset = ok(server.client.post(UPLOAD, content=noise(int(2e5 * scale), 20)()), 201)
        for title, stall in list_stalls(dataset["id"]).items():
            if not only or any(word in title for word in only):
                print_row([title, *measure_stall(server, stall)])


def measure(server: Server, case: Case) -> list[str]:
    body, replies, seconds, before = case.make(), Counter[object](), list[float](), memory_of(server)
    with httpx.Client(base_url=server.url, timeout=case.patience_seconds, trust_env=False) as client:

        def send(_: int) -> object:
            # In pieces, since httpx copies all that is left after each write, which stalls this process's predictions.
            pieces = (body[start : start + 2**18] for start in range(0, len(body), 2**18))
            headers = case.headers | {"Content-Length": str(len(body))}
            try:
                return client.post(case.path, content=pieces, headers=headers).status_code
            except httpx.TimeoutException:
                return "left"

        with watching(server) as (latencies, memory), ThreadPoolExecutor(case.clients) as clients:
            while sum(seconds) < LEAST_SECONDS:
                start = time.perf_counter()
                replies = Counter(clients.map(send, range(case.clients)))
                seconds.append(time.perf_counter() - start)
    return [
        f"{len(body) / 1e3:,.1f}",
        ", ".join(f"{count} x {reply}" for reply, count in replies.items()),
        f"{max(seconds):.2f}",
        *list_costs(server, max(memory) - before, latencies),
    ]


def measure_stall(server: Server, stall: Stall) -> list[str]:
    make_room_for_connections(stall.clients)
    before, address = memory_of(server), (server.client.base_url.host, server.client.base_url.port)
    with watching(server) as (latencies, memory):
        with ExitStack() as connections:
            for _ in range(stall.clients):
                connections.enter_context(socket.create_connection(address)).sendall(stall.request.encode())
            time.sleep(STALL_SECONDS)
        time.sleep(LEAST_SECONDS)
    return [
        f"{len(stall.request) / 1e3:,.1f}",
        f"{stall.clients} x left",
        f"{STALL_SECONDS:.2f}",
        *list_costs(server, max(memory) - before, latencies),
    ]


def list_costs(server: Server, added_bytes: int, latencies: list[float]) -> list[str]:
    return [
        f"{max(added_bytes, 0) / 1e6:,.0f}",
        f"{upload_seconds(server):.1f}",
        f"{np.quantile(latencies, 0.99) * 1e3:.0f}",
    ]


def upload_seconds(server: Server) -> float:
    """Of a table that is large enough to need a turn."""
    start = time.perf_counter()
    ok(server.client.post(UPLOAD, content=b"x,y\n" + b"1.5,2.5\n" * 150_000), 201)
    return time.perf_counter() - start


def memory_of(server: Server) -> int:
    total = 0
    for process in (server.process, *server.process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


@contextmanager
def watching(server: Server) -> Iterator[tuple[list[float], list[int]]]:
    """Predictions are due every 10 ms and timed from then, so a stall counts for all that it holds up."""
    latencies, memory, done = list[float](), list[int](), threading.Event()

    def predict() -> None:
        due = time.perf_counter()
        while not done.wait(max(0, due - time.perf_counter())):
            ok(server.client.post(PREDICT, json={"rows": [{"x": 1}]}))
            latencies.append(time.perf_counter() - due)
            due += 0.01

    def weigh() -> None:
        while not done.wait(0.1):
            memory.append(memory_of(server))
            if memory[-1] > MOST_BYTES:
                server.process.kill()
                raise MemoryError(f"The server passed {MOST_BYTES:,} bytes.")

    with ThreadPoolExecutor(2) as threads:
        watchers = [threads.submit(predict), threads.submit(weigh)]
        try:
            yield latencies, memory
        finally:
            done.set()
        for watcher in watchers:
            watcher.result()
