"""Models with many classes, labels, levels, terms or words: what each costs to train and to use."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks.beyond_memory import watching_memory
from benchmarks.timing import print_table
from tests.support.calls import API, MODELS, ok
from tests.support.servers import Server

BUDGET = "2GB"
ASKED_ROWS = 100
FORMATS = ({"format": "json"}, {"format": "onnx"}, {"format": "sql", "dialect": "duckdb"})


class Case(NamedTuple):
    options: dict[str, Any]
    rows: int
    numbers: int
    classes: int = 0
    levels: int = 0
    """Of one category."""


CASES = {
    "wide": Case({"type": "linear"}, 100, 12_000),
    "softmax": Case({"type": "softmax", "folds": 2}, 3000, 20, classes=1000),
    "multilabel": Case({"type": "multilabel"}, 10_000, 20, classes=1000),
    "ordinal": Case({"type": "ordinal"}, 10_000, 20, classes=100),
    "ordinal_1000": Case({"type": "ordinal", "folds": 2}, 3000, 20, classes=1000),
    "quantile": Case({"type": "quantile", "quantiles": [k / 32 for k in range(1, 32)]}, 10_000, 20),
    **{
        kind: Case({"type": kind}, 100_000, 50, levels=200)
        for kind in ("poisson", "negative_binomial", "gamma", "tweedie", "lasso")
    },
    "smooth": Case({"type": "linear", "smooth": "auto"}, 100_000, 50),
    "words": Case({"type": "logistic", "text": ["text"]}, 100_000, 5),
}


def make_table(case: Case, rows: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, case.numbers))
    table, score = pl.from_numpy(X), X[:, :5] @ random.normal(0, 0.3, 5)
    if case.levels:
        codes = random.integers(case.levels, size=rows)
        table = table.with_columns(level=pl.Series([f"l{code}" for code in codes]))
        score += random.normal(0, 0.3, case.levels)[codes]
    if "text" in case.options:
        words = random.zipf(1.2, (rows, 30)) % 30_000
        table = table.with_columns(text=pl.Series([" ".join(f"w{word}" for word in row) for row in words]))
    noisy, amount = score + random.logistic(size=rows), np.exp(score) * random.gamma(2, 0.5, rows)
    scores = X[:, :5] @ random.normal(0, 0.5, (5, case.classes)) + random.gumbel(size=(rows, case.classes))
    targets = {
        "softmax": lambda: [f"c{own}" for own in scores.argmax(axis=1)],
        "multilabel": lambda: [[f"c{own}" for own in np.flatnonzero(row > 5)] for row in scores],
        "ordinal": lambda: noisy.argsort().argsort() * case.classes // rows,
        "logistic": lambda: noisy > 0,
        "gamma": lambda: amount,
        **dict.fromkeys(("poisson", "negative_binomial", "tweedie"), lambda: random.poisson(amount)),
    }
    return table.with_columns(y=pl.Series(targets.get(case.options["type"], lambda: noisy)()))


def count_cpu_seconds(server: Server) -> float:
    return float(sum(sum(own.cpu_times()[:2]) for own in server.process.children()))


def measure(name: str, scale: float) -> list[str]:
    case, home = CASES[name], Path(name).resolve()
    table = make_table(case, max(ASKED_ROWS, int(case.rows * scale)))
    table.write_parquet("table.parquet")
    asked = {"rows": table.head(ASKED_ROWS).drop("y").to_dicts()}
    with Server(home, train_workers=1, train_threads=1, train_memory=BUDGET) as server:

        def call(method: str, path: str, **request: Any) -> str:
            start = count_cpu_seconds(server)
            reply = server.client.request(method, f"{MODELS}/model/{path}", timeout=None, **request)
            seconds, size = count_cpu_seconds(server) - start, len(reply.content) / 1e6
            return f"{seconds:.1f} s, {size:.1f} MB" if reply.is_success else reply.json()["code"]

        upload = server.client.post(
            f"{API}/datasets", content=Path("table.parquet").read_bytes(), timeout=None
        )
        dataset = {"dataset": ok(upload, 201)["id"]}
        with watching_memory(server) as seen:
            trained = call("POST", "train?wait=3600", json={**dataset, "target": "y", **case.options})
        return [
            name,
            f"{table.height:,} x {table.width - 1:,}",
            trained.partition(",")[0],
            f"{max(seen) / 1e6:,.0f} MB",
            call("GET", "versions/1"),
            call("POST", "predict", json=asked),
            call("POST", "predict?explain=true", json=asked),
            call("POST", "evaluate", json=dataset).partition(",")[0],
            *(call("GET", "versions/1/export", params=own) for own in FORMATS),
        ]


def run(scale: float, only: Collection[str]) -> None:
    header = ["case", "table", "train", "peak memory", "version", "predict", "explain", "evaluate"]
    print_table([*header, "JSON", "ONNX", "SQL"], (measure(name, scale) for name in only or CASES))
