"""A logistic model of 20 features, served on one core and loaded by wrk from another.

The cases are those of `CASES`. `--scale` cuts the rounds, and the table that is trained on meanwhile.
"""

import json
import os
import subprocess
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl
import psutil
import pyarrow as pa

from benchmarks import rivals
from benchmarks.data import frames, write_csv
from benchmarks.rivals import Running
from benchmarks.timing import REPEATS, medians, print_table
from service.serving.media_types import ARROW_STREAM
from tests.support.calls import API, MODELS, job_of, ok, train
from tests.support.logs import set_log
from tests.support.servers import Server, until

KEY = "benchmark"
WIDTH = 20
NAMES = [f"x{j}" for j in range(WIDTH)]
SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]
JSON = "application/json"


@dataclass(frozen=True)
class Load:
    url: str
    body: bytes
    connections: int = 16
    seconds: int = 1
    media_type: str = JSON
    """Of the request, and of the reply that it asks for."""

    def run(self, field: str = "rate") -> float:
        Path("body").write_bytes(self.body)
        flags = ["-t1", f"-c{self.connections}", f"-d{self.seconds}s", "--timeout", "10s"]
        script = ["-s", Path(__file__).with_name("load.lua"), self.url, "--", "body", KEY, self.media_type]
        output = subprocess.check_output(["taskset", "-c", str(LOAD_CORE), "wrk", *flags, *script])
        result: dict[str, float] = json.loads(output.splitlines()[-1])
        assert not result["failures"], f"Requests to {self.url} failed."
        return result[field]

    def probabilities(self) -> Any:
        headers = {
            "Authorization": f"Bearer {KEY}",
            "Content-Type": self.media_type,
            "Accept": self.media_type,
        }
        reply = httpx.post(self.url, content=self.body, headers=headers, timeout=60, trust_env=False)
        if self.media_type == ARROW_STREAM:
            return pa.ipc.open_stream(reply.content).read_all()["probabilities"].flatten()[1].to_numpy()
        if "outputs" in (document := ok(reply)):
            return document["outputs"][0]["data"][1::2]
        return [prediction["probabilities"]["1"] for prediction in document["predictions"]]


class Bench:
    """fitserve with its model, and the peers, each of which starts when a case first needs it."""

    def __init__(self, stack: ExitStack, scale: float) -> None:
        self._stack = stack
        self.scale = scale
        self.rounds = max(1, round(REPEATS * scale))
        self.table = next(frames(5000, WIDTH)).drop("value")
        np.save("table.npy", self.table.to_numpy())
        self.server = stack.enter_context(Server(Path.cwd(), admin_keys=KEY))
        self.server.client.headers["Authorization"] = f"Bearer {KEY}"
        self.train("model")
        self.url = f"{self.server.url}{MODELS}/model"

    def train(self, name: str, **options: Any) -> None:
        train(self.server.client, name, rows=self.table.to_dicts(), target="label", **options)
        _pin(self.server.process, but=self.server.workers)

    @cached_property
    def mlserver(self) -> str:
        return self._start(rivals.mlserver(Path.cwd())) + "/v2/models/model/infer"

    @cached_property
    def plain(self) -> str:
        return self._start(rivals.uvicorn("plain_app", Path.cwd())) + "/predict"

    @cached_property
    def bare(self) -> str:
        return self._start(rivals.uvicorn("bare_app", Path.cwd()))

    def medians(self, *measures: Callable[[], float]) -> list[float]:
        return medians(*measures, repeats=self.rounds)

    def _start(self, peer: Any) -> str:
        running: Running = self._stack.enter_context(peer)
        _pin(running.process)
        return running.url


def run(scale: float, only: Collection[str]) -> None:
    if unknown := set(only) - set(CASES):
        raise SystemExit(f"There is no case {min(unknown)}. Choose from {', '.join(CASES)}.")
    with ExitStack() as stack:
        bench = Bench(stack, scale)
        for name in only or CASES:
            CASES[name](bench)


def _one_row(bench: Bench) -> None:
    loads = _one_row_loads(bench)
    rates = bench.medians(*(load.run for load in loads))
    print_table(
        ["one row", "fitserve", "MLServer", "plain app", "bare ASGI", "of the faster peer", "target"],
        [["requests a second", *(f"{own:,.0f}" for own in rates), f"{rates[0] / max(rates[1:3]):.1f}", "5"]],
    )


def _latency(bench: Bench) -> None:
    loads = [replace(load, connections=1) for load in _one_row_loads(bench)]
    waits = bench.medians(*(partial(load.run, "median_ms") for load in loads))
    print_table(
        ["one row", "fitserve", "MLServer", "plain app", "bare ASGI", "of the faster peer", "target"],
        [["median latency", *(f"{own:.3f} ms" for own in waits), f"{waits[0] / min(waits[1:3]):.2f}", "0.5"]],
    )


def _one_row_loads(bench: Bench) -> list[Load]:
    named, tensor = _as_named(_draw(1)), _as_tensor(_draw(1))
    loads = [Load(f"{bench.url}/predict", named), Load(bench.mlserver, tensor), Load(bench.plain, named)]
    _check_agreement(loads)
    return [*loads, Load(bench.bare, named)]


def _batches(bench: Bench) -> None:
    """MLServer gets a bare array, which is the least that it can be sent as JSON."""
    rows = _draw(1000)
    cases = {
        "named": (f"{bench.url}/predict", _as_named(rows), "2"),
        "as arrays": (f"{bench.url}/predict", _as_json({"columns": NAMES, "rows": rows.rows()}), "2"),
        "as a tensor, on `/v2`": (f"{bench.server.url}/v2/models/model/infer", _as_tensor(rows), "1.5"),
    }
    sent = [*cases.values(), (bench.mlserver, _as_tensor(rows)), (bench.plain, _as_named(rows))]
    _check_agreement(loads := [Load(url, body, 4) for url, body, *_ in sent])
    *ours, mlserver, plain = (rate * len(rows) for rate in bench.medians(*(load.run for load in loads)))
    print_table(
        ["1,000 rows, rows a second", "fitserve", "MLServer", "plain app", "of MLServer", "target"],
        (
            [name, f"{rate:,.0f}", f"{mlserver:,.0f}", f"{plain:,.0f}", f"{rate / mlserver:.1f}", target]
            for (name, (*_, target)), rate in zip(cases.items(), ours, strict=True)
        ),
    )


def _arrow(bench: Bench) -> None:
    """One request at a time. Any reader process shares the server's core."""
    rows, url = _draw(100_000), f"{bench.url}/predict"
    loads = [
        Load(url, rows.write_ipc_stream(None).getvalue(), 1, 2, ARROW_STREAM),
        Load(url, _as_named(rows), 1, 6),  # Each run ends a reader as it leaves, so the next starts one.
        Load(url, _as_named(rows.head(1000)), 1),
    ]
    _check_agreement(loads[:2])
    waits = bench.medians(*(partial(load.run, "median_ms") for load in loads))
    arrow, named, small = (
        count / wait * 1000 for count, wait in zip([len(rows)] * 2 + [1000], waits, strict=True)
    )
    print_table(
        ["rows a second", "named JSON", "100,000 rows as Arrow, in and out", "ratio", "target"],
        [
            ["100,000 rows of JSON", f"{named:,.0f}", f"{arrow:,.0f}", f"{arrow / named:.1f}", "10"],
            ["1,000 rows of JSON", f"{small:,.0f}", f"{arrow:,.0f}", f"{arrow / small:.1f}", ""],
        ],
    )


def _smooth(bench: Bench) -> None:
    """A curve for each feature and ten surfaces, against the straight lines of `model`."""
    bench.train("smooth", smooth="auto", interactions=[NAMES[j : j + 2] for j in range(0, WIDTH, 2)], folds=0)
    urls = (f"{bench.server.url}{MODELS}/{name}/predict" for name in ("model", "smooth"))
    linear, smooth = bench.medians(*(Load(url, _as_named(_draw(1))).run for url in urls))
    print_table(
        ["one row, requests a second", "linear", "smooth", "ratio", "target"],
        [["fitserve", f"{linear:,.0f}", f"{smooth:,.0f}", f"{smooth / linear:.2f}", "0.8"]],
    )


def _log(bench: Bench) -> None:
    _compare_logging(bench, "the caller's id", {"id": "customer"}, _draw(1).with_columns(customer=17), "0.9")


def _log_ids(bench: Bench) -> None:
    _compare_logging(bench, "ids in the reply", {}, _draw(1), "0.9")


def _shadow(bench: Bench) -> None:
    client, url = bench.server.client, bench.url
    ok(client.put(f"{url}/aliases/production", json={"version": 1}))
    copy = ok(client.post(f"{url}/import", content=client.get(f"{url}/versions/1/export").content), 201)
    ok(client.put(f"{url}/aliases/shadow", json={"version": copy["version"]}))
    settings = {"id": "customer", "shadow": "shadow"}
    _compare_logging(bench, "the caller's id, and a shadow", settings, _draw(1).with_columns(customer=17), "")


def _compare_logging(
    bench: Bench, case: str, settings: dict[str, Any], row: pl.DataFrame, target: str
) -> None:
    """The same requests with the log off and on, in turn. The log's thread and merging share the server's core.

    The cost is less than a machine's speed drifts by, so the ratio is the median of neighbouring runs' own.
    """
    client, load = bench.server.client, Load(f"{bench.url}/predict", _as_named(row), seconds=2)

    def measure(*, log: bool) -> float:
        set_log(client, "model", **settings, log=log)
        return load.run()

    measure(log=True)  # The first write of a log imports what it needs.
    pairs = np.array([[measure(log=False), measure(log=True)] for _ in range(2 * bench.rounds - 1)])
    (off, on), ratio = np.median(pairs, axis=0), np.median(pairs[:, 1] / pairs[:, 0])
    set_log(client, "model", log=False)
    assert "fitserve_log_dropped_rows_total{" not in client.get("/metrics").text, "Rows were dropped."
    print_table(
        ["one row, requests a second", "log off", "log on", "ratio", "target"],
        [[case, f"{off:,.0f}", f"{on:,.0f}", f"{ratio:.2f}", target]],
    )


def _while_training(bench: Bench) -> None:
    """The job is gradient descent towards a tolerance out of reach, so it keeps every core busy."""
    client, load = bench.server.client, Load(f"{bench.url}/predict", _as_named(_draw(1)), 1, 2)
    with write_csv(Path("table.csv"), int(1_000_000 * bench.scale), 50).open("rb") as file:
        dataset = ok(client.post(f"{API}/datasets", content=file), 201)["id"]
    endless = {"solver": "gd", "learning_rate": 1e-6, "max_iter": 1_000_000, "tol": 1e-300, "alpha": 1e-4}
    request = {"dataset": dataset, "target": "label", "exclude": "value", **endless}
    # A worker inherits its cores from the process that starts it, so only the API process stays on one.
    _pin(bench.server.process, cores=os.sched_getaffinity(0))
    for child in bench.server.process.children(recursive=True):
        if any(own.status == psutil.CONN_ESTABLISHED for own in child.net_connections("tcp")):
            _pin(child)

    def measure_busy() -> float:
        job = ok(client.post(f"{MODELS}/busy/train", json=request), 202)
        until(lambda: job_of(client, job)["progress"]["stage"] == "fitting")
        wait = load.run("p99_ms")
        ok(client.post(f"{API}/jobs/{job['id']}/cancel"))
        time.sleep(2)
        return wait

    idle, busy = bench.medians(partial(load.run, "p99_ms"), measure_busy)
    print_table(
        ["one row, p99 latency", "idle", "while training", "ratio", "target"],
        [["fitserve", f"{idle:.2f} ms", f"{busy:.2f} ms", f"{busy / idle:.1f}", "5"]],
    )


CASES = {
    "one_row": _one_row,
    "latency": _latency,
    "batches": _batches,
    "arrow": _arrow,
    "smooth": _smooth,
    "log": _log,
    "log_ids": _log_ids,
    "shadow": _shadow,
    "busy": _while_training,
}


def _draw(rows: int) -> pl.DataFrame:
    """The first of one table, so that a single row is one that the model was trained on."""
    return next(frames(max(rows, 5000), WIDTH)).head(rows).select(pl.col(NAMES).round(6))


def _as_named(rows: pl.DataFrame) -> bytes:
    return _as_json({"rows": rows.to_dicts()})


def _as_tensor(rows: pl.DataFrame) -> bytes:
    tensor = {"name": "x", "datatype": "FP64", "shape": rows.shape, "data": rows.to_numpy().ravel().tolist()}
    return _as_json({"inputs": [tensor], "outputs": [{"name": "predict_proba"}]})


def _as_json(document: object) -> bytes:
    return json.dumps(document).encode()


def _check_agreement(loads: list[Load]) -> None:
    first, *others = (load.probabilities() for load in loads)
    for own in others:
        np.testing.assert_allclose(own, first, atol=1e-7)


def _pin(
    root: psutil.Process, *, but: Collection[psutil.Process] = (), cores: Collection[int] = (SERVER_CORE,)
) -> None:
    for process in {root, *root.children(recursive=True)} - set(but):
        for thread in process.threads():
            os.sched_setaffinity(thread.id, cores)
