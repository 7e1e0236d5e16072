"""How fast, and in how much memory, a CSV file is read."""

import json
import multiprocessing
from collections.abc import Collection, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.data import frames, write_csv
from benchmarks.timing import median_seconds, medians, print_table, seconds_of
from service.tables import ReadLimits, ReadOptions, store_table
from tests.support.calls import MODELS, ok
from tests.support.servers import Server

CASES = ("numbers", "mixed", "wide", "wide_row", "growth")


def write_mixed(path: Path, rows: int) -> Path:
    """Floats in full precision, with counts, a quoted category, dates and gaps."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for index, frame in enumerate(frames(rows, 50)):
            frame.with_columns(
                x0=pl.Series(random.integers(0, 100, len(frame))),
                x1=pl.Series(random.choice(["north", "south", "east, coast"], len(frame))),
                x2=pl.Series(random.integers(15_000, 20_000, len(frame))).cast(pl.Date),
                x3=pl.when(pl.Series(random.random(len(frame)) > 0.15)).then("x3"),
            ).write_csv(file, include_header=not index, null_value="NA")
    return path


def store(path: Path) -> None:
    store_table(path, path.with_suffix(".table"), ReadOptions(), ReadLimits())


def against_pandas(rows: int, cases: Collection[str]) -> Iterator[list[str]]:
    import pandas  # Here, to stay out of the process whose memory is measured.

    files = {
        "numbers": (f"{rows:,} x 52 numbers", partial(write_csv, rows=rows, width=50)),
        "mixed": (f"{rows:,} x 52 mixed", partial(write_mixed, rows=rows)),
        "wide": ("500 x 5,002 numbers", partial(write_csv, rows=500, width=5000)),
    }
    for title, write in (files[case] for case in cases if case in files):
        path = write(Path("table.csv"))
        ours, theirs = median_seconds(partial(store, path), partial(pandas.read_csv, path), repeats=3)
        size = f"{path.stat().st_size / 1e6:,.0f} MB"
        yield [f"{title}, {size}", f"{ours:.2f} s", f"{theirs:.2f} s", f"{ours / theirs:.2f}"]


def peak_bytes_storing(path: Path) -> int:
    """Linux's own high-water mark, which counts mapped files, and unlike `getrusage` not the parent."""
    store(path)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(status["VmHWM"].split()[0])


def predict_wide_row() -> None:
    """Each request has new values, so that no cache of parsed cells helps."""
    random, names = np.random.default_rng(0), [f"x{index}" for index in range(5000)]
    with Server(Path.cwd()) as server:

        def predict(body: str, media_type: str) -> float:
            headers = {"Content-Type": media_type}
            send = partial(server.client.post, f"{MODELS}/model/predict", content=body, headers=headers)
            return seconds_of(lambda: ok(send()))

        def as_csv() -> float:
            cells = map(str, random.normal(size=len(names)).round(6))
            return predict(f"{','.join(names)}\n{','.join(cells)}\n", "text/csv")

        def as_json() -> float:
            row = dict(zip(names, random.normal(size=len(names)).round(6), strict=True))
            return predict(json.dumps({"rows": [row]}), "application/json")

        table = next(frames(300, 3)).drop("label").write_csv()
        ok(server.client.post(f"{MODELS}/model/train?wait=100&target=value", content=table), 201)
        ours, theirs = medians(as_csv, as_json, repeats=51)
    row = [
        "One row of 5,000 columns, of which the model uses 3",
        f"{1e3 * ours:.1f} ms",
        f"{1e3 * theirs:.1f} ms",
    ]
    print_table(["prediction", "as CSV", "as JSON", "ratio"], [[*row, f"{ours / theirs:.1f}"]])


def store_ten_times(rows: int) -> None:
    small, large = write_mixed(Path("small.csv"), rows), write_mixed(Path("table.csv"), 10 * rows)
    short, long = median_seconds(partial(store, small), partial(store, large), repeats=3)
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as fresh:
        peak = fresh.submit(peak_bytes_storing, large).result()
    print(
        f"\nA mixed file of {large.stat().st_size / 1e9:.1f} GB is stored in {long:.1f} s, {long / short:.1f} times "
        f"as long as a tenth of it, with a peak of {peak / 1e6:,.0f} MB resident."
    )


def run(scale: float, only: Collection[str]) -> None:
    cases = only or CASES
    print_table(
        ["file", "stored in", "`pandas.read_csv`", "ratio"], against_pandas(int(1_000_000 * scale), cases)
    )
    if "wide_row" in cases:
        predict_wide_row()
    if "growth" in cases:
        store_ten_times(int(220_000 * scale))
