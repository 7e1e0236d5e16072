"""From a server's command to its first prediction, and the memory that it then holds. The model is on disk."""

import socket
import subprocess
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks import rivals
from benchmarks.data import frames
from benchmarks.timing import REPEATS, print_table, seconds_of
from tests.support.calls import MODELS, ok, train
from tests.support.servers import Server, as_variables, clean_environment, until

WIDTH = 20
SETTLE_SECONDS = 5
"""For whatever a server goes on to load once it is answering."""
IDLE_SECONDS = 3
"""In place of the default, so as not to wait minutes for a worker to leave."""


@dataclass(frozen=True)
class Started:
    client: httpx.Client
    process: psutil.Process
    seconds: float
    probability: float

    def describe_memory(self) -> list[str]:
        """RSS counts a shared page in each process that maps it, and PSS divides it among them."""
        family = [own.memory_full_info() for own in (self.process, *self.process.children(recursive=True))]
        sums = (sum(own.rss for own in family), sum(own.pss for own in family))
        return [str(len(family)), *(f"{nbytes / 1e6:.0f} MB" for nbytes in sums)]


@dataclass(frozen=True)
class Rival:
    command: Sequence[str | Path]
    path: str
    probe: str

    @contextmanager
    def started(self) -> Iterator[Started]:
        port, body = rivals.free_port(), {"rows": [{f"x{j}": 0.1 for j in range(WIDTH)}]}
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client:
            start = time.perf_counter()
            process = psutil.Popen(
                [*self.command, "--port", str(port)],
                env=clean_environment() | as_variables({"worker_idle_seconds": IDLE_SECONDS}),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            try:
                until(lambda: process.poll() is not None or _is_listening(port))
                (prediction,) = ok(client.post(self.path, json=body))["predictions"]
                yield Started(client, process, time.perf_counter() - start, prediction["probabilities"]["1"])
            finally:
                process.terminate()
                process.wait()


def run(scale: float, only: Collection[str]) -> None:
    table = next(frames(5000, WIDTH)).drop("value")
    np.save("table.npy", table.to_numpy())
    programs = rivals.environment("plain")
    subprocess.run([programs / "python", rivals.PEERS / "save_model.py"], check=True)
    with Server(Path.cwd()) as server:
        train(server.client, "model", rows=table.to_dicts(), target="label")
    ours = Rival([sys.executable, "-m", "fitserve", "serve"], f"{MODELS}/model/predict", "/readyz")
    plain = Rival(
        [programs / "uvicorn", "plain_app:app", "--app-dir", rivals.PEERS, "--lifespan", "off"],
        "/predict",
        "/docs",
    )
    if not only or "time" in only:
        _compare_starts(ours, plain, max(1, round(REPEATS * scale)))
    if not only or "memory" in only:
        print_table(["memory", "processes", "sum of RSS", "sum of PSS"], _measure_memory(ours, plain))


def _compare_starts(ours: Rival, plain: Rival, repeats: int) -> None:
    def start(rival: Rival) -> tuple[float, float, float]:
        with rival.started() as started:
            probe_seconds = seconds_of(lambda: started.client.get(rival.probe).raise_for_status())
            return started.probability, started.seconds, started.seconds + probe_seconds

    rounds = [(start(ours), start(plain)) for _ in range(repeats)]
    probabilities, *cases = np.median(rounds, axis=0).T
    np.testing.assert_allclose(*probabilities, atol=1e-7)
    titles = {"to the first prediction": "0.7", "and on until every route answers": ""}
    print_table(
        ["case", "fitserve", "plain app", "ratio", "target"],
        (
            [title, f"{own:.2f} s", f"{other:.2f} s", f"{own / other:.2f}", target]
            for (title, target), (own, other) in zip(titles.items(), cases, strict=True)
        ),
    )


def _measure_memory(ours: Rival, plain: Rival) -> Iterator[list[str]]:
    with plain.started() as started:
        yield ["plain app", *started.describe_memory()]
    with ours.started() as started:
        time.sleep(SETTLE_SECONDS)
        yield ["fitserve, having only predicted", *started.describe_memory()]
        idle_children = len(started.process.children(recursive=True))
        train(
            started.client, "other", rows=next(frames(1000, WIDTH)).drop("value").to_dicts(), target="label"
        )
        yield ["fitserve, just after a job", *started.describe_memory()]
        until(lambda: len(started.process.children(recursive=True)) == idle_children)
        yield ["fitserve, once its worker has left", *started.describe_memory()]


def _is_listening(port: int) -> bool:
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
