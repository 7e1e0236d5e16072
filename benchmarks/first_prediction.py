"""From a CSV file to a first prediction: over HTTP with all defaults, against pandas and scikit-learn."""

import warnings
from collections.abc import Collection
from functools import partial
from pathlib import Path

import httpx
import pandas as pd
import polars as pl
from sklearn.linear_model import LinearRegression, LogisticRegression

from benchmarks.data import write_csv
from benchmarks.timing import medians, print_table, seconds_of
from tests.support.calls import API, MODELS, ok
from tests.support.servers import Server

TYPES = {"linear": ("value", LinearRegression), "logistic": ("label", LogisticRegression)}


def through_fitserve(client: httpx.Client, path: Path, target: str) -> float:
    versions = []

    def train_and_predict() -> None:
        with path.open("rb") as file:
            pieces = iter(partial(file.read, 2**20), b"")
            reply = client.post(
                f"{MODELS}/model/train", params={"wait": 100, "target": target}, content=pieces
            )
        versions.append(ok(reply, 201)["result"])
        ok(client.post(f"{MODELS}/model/predict", json=versions[0]["example"]))

    seconds = seconds_of(train_and_predict)
    assert versions[0]["metrics"]["validation"] and versions[0]["coefficients"][1]["std_error"]
    ok(client.delete(f"{API}/datasets/{versions[0]['dataset']}"), 204)
    return seconds


def through_libraries(path: Path, target: str, estimator: type) -> None:
    table = pd.read_csv(path)
    y = table.pop(target)
    estimator().fit(table, y).predict(table[:1])


def measure(client: httpx.Client, rows: int, kind: str) -> list[str]:
    target, estimator = TYPES[kind]
    whole, path = write_csv(Path("both.csv"), rows, 50), Path("table.csv")
    pl.scan_csv(whole, infer_schema=False).select(pl.col("^x.*$"), target).sink_csv(path)
    ours = partial(through_fitserve, client, path, target)
    theirs = partial(seconds_of, partial(through_libraries, path, target, estimator))
    ours()  # Warms the server.
    own, other = medians(ours, theirs)
    title = f"{kind}, {rows:,} x 50, {path.stat().st_size / 1e6:,.1f} MB"
    return [title, f"{own:.3f} s", f"{other:.3f} s", f"{own / other:.2f}"]


def run(scale: float, only: Collection[str]) -> None:
    warnings.simplefilter("ignore")  # scikit-learn's default logistic fit stops short on these scales.
    with Server(Path.cwd()) as server:
        print_table(
            ["case", "fitserve", "pandas and scikit-learn", "ratio"],
            (
                measure(server.client, rows, kind)
                for rows in (int(1_000_000 * scale), 300)
                for kind in only or TYPES
            ),
        )
