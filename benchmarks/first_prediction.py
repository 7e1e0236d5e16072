"""From a CSV file to a first prediction: over HTTP with all defaults, against pandas and scikit-learn."""

import json
import statistics
import subprocess
import warnings
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import pandas as pd
import polars as pl
from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks.data import write_csv
from benchmarks.timing import REPEATS, medians, print_table, seconds_of
from tests.support.calls import API, MODELS, ok
from tests.support.servers import Server

TYPES = {"linear": ("value", LinearRegression), "logistic": ("label", LogisticRegression)}
LARGE_REPEATS = 3

Train = Callable[[httpx.Client, Path, str], dict[str, Any]]


def train_with_body(client: httpx.Client, path: Path, target: str) -> dict[str, Any]:
    with path.open("rb") as file:
        pieces = iter(partial(file.read, 2**20), b"")
        return ok(
            client.post(f"{MODELS}/model/train", params={"wait": 100, "target": target}, content=pieces), 201
        )


def train_with_curl(client: httpx.Client, path: Path, target: str) -> dict[str, Any]:
    url = str(client.base_url.join(f"{MODELS}/model/train?wait=100"))
    command = ["curl", "-sSf", "--noproxy", "*", "-F", f"file=@{path}", "-F", f"target={target}", url]
    return json.loads(subprocess.check_output(command))


def through_fitserve(client: httpx.Client, path: Path, target: str, train: Train) -> float:
    versions = []

    def train_and_predict() -> None:
        versions.append(train(client, path, target)["result"])
        ok(client.post(f"{MODELS}/model/predict", json=versions[0]["example"]))

    seconds = seconds_of(train_and_predict)
    assert versions[0]["metrics"]["validation"] and versions[0]["coefficients"][1]["std_error"]
    ok(client.delete(f"{API}/datasets/{versions[0]['dataset']}"), 204)
    return seconds


def through_libraries(path: Path, target: str, estimator: type) -> None:
    table = pd.read_csv(path)
    y = table.pop(target)
    estimator().fit(table, y).predict(table[:1])


def write_table(rows: int, kind: str) -> tuple[Path, str]:
    """The file, and its title."""
    whole, path = write_csv(Path("both.csv"), rows, 50), Path("table.csv")
    pl.scan_csv(whole, infer_schema=False).select(pl.col("^x.*$"), TYPES[kind][0]).sink_csv(path)
    whole.unlink()
    return path, f"{kind}, {rows:,} x 50, {path.stat().st_size / 1e6:,.1f} MB"


def as_row(title: str, own: float, other: float) -> list[str]:
    return [title, f"{own:.3f} s", f"{other:.3f} s", f"{own / other:.2f}"]


def on_warm_server(rows: int, kind: str) -> Iterator[list[str]]:
    target, estimator = TYPES[kind]
    with Server(Path(kind).absolute()) as server:
        for size, repeats in ((rows, LARGE_REPEATS), (300, REPEATS)):
            path, title = write_table(size, kind)
            ours = partial(through_fitserve, server.client, path, target, train_with_body)
            theirs = partial(seconds_of, partial(through_libraries, path, target, estimator))
            ours()  # Warms the server.
            yield as_row(title, *medians(ours, theirs, repeats=repeats))


def on_new_servers(rows: int) -> Iterator[list[str]]:
    """Each server has done nothing before, while the script's process has its libraries loaded."""
    (path, title), (target, estimator) = write_table(rows, "linear"), TYPES["linear"]
    rounds = []
    for number in range(LARGE_REPEATS):
        with Server(Path(f"new-{number}").absolute()) as server:
            ok(server.client.get("/readyz"))  # The rest of its start is timed in `starting`.
            jobs = [through_fitserve(server.client, path, target, train_with_curl) for _ in range(2)]
        rounds.append([*jobs, seconds_of(partial(through_libraries, path, target, estimator))])
    first, second, other = map(statistics.median, zip(*rounds, strict=True))
    yield as_row(f"{title}, by `curl -F`, as a new server's first job", first, other)
    yield as_row("the same, as its second", second, other)


def run(scale: float, only: Collection[str]) -> None:
    warnings.simplefilter("ignore")  # scikit-learn's default logistic fit stops short on these scales.
    rows = int(1_000_000 * scale)
    cases = {kind: on_warm_server(rows, kind) for kind in TYPES} | {"first_job": on_new_servers(rows // 2)}
    print_table(
        ["case", "fitserve", "pandas and scikit-learn", "ratio"],
        (row for case in only or cases for row in cases[case]),
    )
