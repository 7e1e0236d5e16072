"""A logistic model of 20 features, served on one core and loaded by wrk from another."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import polars as pl
import psutil

from benchmarks import rivals
from benchmarks.data import frames, write_csv
from benchmarks.rivals import Running
from benchmarks.timing import REPEATS, print_table
from tests.support.calls import API, MODELS, job_of, ok, train
from tests.support.logs import set_log
from tests.support.servers import Server, until

KEY = "benchmark"
WIDTH = 20
SECONDS = 3
CONNECTIONS = 16
NAMES = [f"x{j}" for j in range(WIDTH)]
SERVER_CORE, LOAD_CORE = sorted(os.sched_getaffinity(0))[:2]


@dataclass(frozen=True)
class Load:
    url: str
    body: dict[str, Any]
    connections: int = CONNECTIONS

    def run(self) -> dict[str, float]:
        Path("body.json").write_text(json.dumps(self.body))
        flags = ["-t1", f"-c{self.connections}", f"-d{SECONDS}s", "-s", Path(__file__).with_name("load.lua")]
        command = ["taskset", "-c", str(LOAD_CORE), "wrk", *flags, self.url, "--", "body.json", KEY]
        result: dict[str, float] = json.loads(subprocess.check_output(command).splitlines()[-1])
        assert not result["failures"], f"Requests to {self.url} failed."
        return result

    def probabilities(self) -> Any:
        headers = {"Authorization": f"Bearer {KEY}"}
        reply = ok(httpx.post(self.url, json=self.body, headers=headers, trust_env=False))
        if "outputs" in reply:
            return reply["outputs"][0]["data"][1::2]
        return [prediction["probabilities"]["1"] for prediction in reply["predictions"]]


def median_of(field: str, *loads: Load) -> list[float]:
    rounds = [[load.run()[field] for load in loads] for _ in range(REPEATS)]
    return [statistics.median(own) for own in zip(*rounds, strict=True)]


def run(scale: float, only: Collection[str]) -> None:
    table = next(frames(5000, WIDTH)).drop("value")
    np.save("table.npy", table.to_numpy())
    with ExitStack() as stack:
        server = stack.enter_context(Server(Path.cwd(), admin_keys=KEY))
        running = {"fitserve": Running(server.url, server.process)}
        server.client.headers["Authorization"] = f"Bearer {KEY}"
        train(server.client, "model", rows=table.to_dicts(), target="label")
        running["MLServer"] = stack.enter_context(rivals.mlserver(Path.cwd()))
        running["plain app"] = stack.enter_context(rivals.uvicorn("plain_app", Path.cwd()))
        running["bare ASGI"] = stack.enter_context(rivals.uvicorn("bare_app", Path.cwd()))
        for own in running.values():
            for process in set(_family(own.process)) - set(server.workers):
                for thread in process.threads():
                    os.sched_setaffinity(thread.id, {SERVER_CORE})
        rows = table.select(NAMES).head(1000).to_numpy().round(6).tolist()
        print_table(["case", *running, "ratio", "target"], _compare(running, rows))
        _compare_smooth(server, table, rows[0])
        _compare_logging(server, rows[0])
        if not only or "busy" in only:
            _while_training(server, _loads(running, rows[:1], 1)[0], scale)


def _loads(running: dict[str, Running], rows: list[list[float]], connections: int) -> list[Load]:
    """Named rows for fitserve, a bare array for MLServer, and named rows for the other two."""
    ours, mlserver, plain, bare = (own.url for own in running.values())
    named = {"rows": [dict(zip(NAMES, row, strict=True)) for row in rows]}
    data = [value for row in rows for value in row]
    tensor = {"name": "x", "datatype": "FP64", "shape": [len(rows), WIDTH], "data": data}
    inference = {"inputs": [tensor], "outputs": [{"name": "predict_proba"}]}
    loads = [
        Load(f"{ours}{MODELS}/model/predict", named, connections),
        Load(f"{mlserver}/v2/models/model/infer", inference, connections),
        Load(f"{plain}/predict", named, connections),
        Load(bare, named, connections),
    ]
    for load in loads[1:3]:
        np.testing.assert_allclose(load.probabilities(), loads[0].probabilities(), atol=1e-7)
    return loads


def _compare(running: dict[str, Running], rows: list[list[float]]) -> Iterator[list[str]]:
    rates = median_of("rate", *_loads(running, rows[:1], CONNECTIONS))
    ratio = f"{rates[0] / max(rates[1:3]):.1f} of the faster peer"
    yield ["one row, requests a second", *(f"{rate:,.0f}" for rate in rates), ratio, "3"]

    waits = median_of("median_ms", *_loads(running, rows[:1], 1))
    ratio = f"{waits[0] / min(waits[1:3]):.2f} of the faster peer"
    yield ["one row, median latency", *(f"{wait:.3f} ms" for wait in waits), ratio, "0.5"]

    named, mlserver, plain, _ = _loads(running, rows, 4)
    arrays = Load(named.url, {"columns": NAMES, "rows": rows}, 4)
    tensors = Load(f"{running['fitserve'].url}/v2/models/model/infer", mlserver.body, 4)
    rates = median_of("rate", named, arrays, tensors, mlserver, plain)
    shown = [f"{rate * len(rows):,.0f}" for rate in rates]
    ratio = f"{rates[0] / rates[3]:.1f} of MLServer, {rates[0] / rates[4]:.1f} of the plain app"
    yield ["1,000 named rows, rows a second", shown[0], *shown[3:], "", ratio, "1 and 10"]
    yield ["1,000 rows as arrays", shown[1], shown[3], "", "", f"{rates[1] / rates[3]:.1f}", "1.2"]
    yield ["1,000 rows as a tensor, on `/v2`", shown[2], shown[3], "", "", f"{rates[2] / rates[3]:.1f}", ""]


def _compare_smooth(server: Server, table: pl.DataFrame, row: list[float]) -> None:
    """A curve for each feature and ten surfaces, against the straight lines of `model`."""
    pairs = [NAMES[j : j + 2] for j in range(0, WIDTH, 2)]
    train(
        server.client,
        "smooth",
        rows=table.to_dicts(),
        target="label",
        smooth="auto",
        interactions=pairs,
        folds=0,
    )
    body = {"rows": [dict(zip(NAMES, row, strict=True))]}
    linear, smooth = median_of(
        "rate", *(Load(f"{server.url}{MODELS}/{name}/predict", body) for name in ("model", "smooth"))
    )
    print_table(
        ["one row, requests a second", "linear", "smooth", "ratio", "target"],
        [["fitserve", f"{linear:,.0f}", f"{smooth:,.0f}", f"{smooth / linear:.2f}", "0.8"]],
    )


def _compare_logging(server: Server, row: list[float]) -> None:
    """The same requests with the log off and on, in turn. The log's thread and merging share the server's core."""
    url, named = f"{server.url}{MODELS}/model", dict(zip(NAMES, row, strict=True))
    cases: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
        "the caller's id": ({"id": "customer"}, named | {"customer": 17}),
        "ids in the reply": ({}, named),
        "the caller's id, and a shadow": ({"id": "customer", "shadow": "shadow"}, named | {"customer": 17}),
    }
    ok(server.client.put(f"{url}/aliases/production", json={"version": 1}))
    export = server.client.get(f"{url}/versions/1/export").content
    copy = ok(server.client.post(f"{url}/import", content=export), 201)["version"]
    ok(server.client.put(f"{url}/aliases/shadow", json={"version": copy}))

    def measure(settings: dict[str, Any], sent: dict[str, Any], *, log: bool) -> float:
        set_log(server.client, "model", **settings, log=log)
        return Load(f"{url}/predict", {"rows": [sent]}).run()["rate"]

    lines = []
    for case, (settings, sent) in cases.items():
        rounds = [[measure(settings, sent, log=log) for log in (False, True)] for _ in range(REPEATS)]
        off, on = map(statistics.median, zip(*rounds, strict=True))
        lines.append(
            [case, f"{off:,.0f}", f"{on:,.0f}", f"{on / off:.2f}", "" if "shadow" in settings else "0.9"]
        )
    set_log(server.client, "model", log=False)
    assert "fitserve_log_dropped_rows_total{" not in server.client.get("/metrics").text, "Rows were dropped."
    print_table(["one row, requests a second", "log off", "log on", "ratio", "target"], lines)


def _while_training(server: Server, load: Load, scale: float) -> None:
    """The job is gradient descent towards a tolerance out of reach, so it keeps every core busy."""
    with write_csv(Path("table.csv"), int(1_000_000 * scale), 50).open("rb") as file:
        dataset = ok(server.client.post(f"{API}/datasets", content=file), 201)["id"]
    endless = {"solver": "gd", "learning_rate": 1e-6, "max_iter": 1_000_000, "tol": 1e-300, "alpha": 1e-4}
    request = {"dataset": dataset, "target": "label", "exclude": "value", **endless}
    idle, busy = [], []
    for _ in range(REPEATS):
        idle.append(load.run()["p99_ms"])
        job = ok(server.client.post(f"{MODELS}/busy/train", json=request), 202)
        until(lambda job=job: job_of(server.client, job)["progress"]["stage"] == "fitting")
        busy.append(load.run()["p99_ms"])
        ok(server.client.post(f"{API}/jobs/{job['id']}/cancel"))
        time.sleep(2)
    idle_ms, busy_ms = statistics.median(idle), statistics.median(busy)
    print_table(
        ["one row, p99 latency", "idle", "while training", "ratio", "target"],
        [["fitserve", f"{idle_ms:.2f} ms", f"{busy_ms:.2f} ms", f"{busy_ms / idle_ms:.1f}", "5"]],
    )


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]
