"""How fast, and in how much memory, a CSV file is stored.

    python benchmarks/reading.py [--scale 0.1] [speed] [scaling] [memory] [wide]

Run it on an idle machine. It needs about 3.5 GB of free space in the temporary folder.
"""

import argparse
import multiprocessing
import os
import platform
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl

from service.tables import ReadLimits, ReadOptions, StoredTable, read_table, store_table

REPEATS = 3
BLOCK_ROWS = 65_536


def write_csv(path: Path, rows: int, columns: int = 50, mixed: bool = False) -> Path:
    """Unevenly scaled floats in full precision; with `mixed`, also counts, a category, dates and gaps."""
    random = np.random.default_rng(0)
    scales = 10 ** random.uniform(-2, 3, columns)
    with path.open("wb") as file:
        for start in range(0, rows, BLOCK_ROWS):
            size = min(BLOCK_ROWS, rows - start)
            frame = pl.DataFrame(random.normal(size=(size, columns)) * scales)
            frame.columns = [f"x{index}" for index in range(columns)]
            if mixed:
                frame = frame.with_columns(
                    x0=pl.Series(random.integers(0, 100, size)),
                    x1=pl.Series(random.choice(["north", "south", "east, coast"], size)),
                    x2=pl.Series(random.integers(15_000, 20_000, size)).cast(pl.Date),
                    x3=pl.when(pl.col("x3") > -scales[3]).then("x3"),
                )
            frame.write_csv(file, include_header=start == 0, null_value="NA")
    return path


def store(path: Path) -> StoredTable:
    folder = path.with_suffix(".table")
    store_table(path, folder, ReadOptions(), ReadLimits())
    return StoredTable(folder)


def read_back(table: StoredTable) -> None:
    names = [column.name for column in table.columns]
    for start in range(0, table.rows, BLOCK_ROWS):
        table.read(names, start, min(start + BLOCK_ROWS, table.rows))


def median_seconds(*tasks: Callable[[], object]) -> list[float]:
    """Interleaved, so that a busy moment falls on every task alike."""
    times: list[list[float]] = [[] for _ in tasks]
    for _ in range(REPEATS):
        for task, taken in zip(tasks, times, strict=True):
            start = time.perf_counter()
            task()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]


def against_pandas(path: Path, label: str) -> None:
    import pandas  # Here, to stay out of the process whose memory is measured.

    ours, theirs = median_seconds(lambda: store(path), lambda: pandas.read_csv(path))
    table = StoredTable(path.with_suffix(".table"))
    (back,) = median_seconds(lambda: read_back(table))
    print(
        f"{label}, {path.stat().st_size / 1e6:,.0f} MB: stored in {ours:.2f} s, {ours / theirs:.2f} of "
        f"pandas.read_csv ({theirs:.2f} s); read back in {back:.2f} s"
    )


def speed(folder: Path, scale: float) -> None:
    rows = int(1_000_000 * scale)
    against_pandas(write_csv(folder / "a.csv", rows), f"{rows:,} x 50 numbers")
    against_pandas(write_csv(folder / "a.csv", rows, mixed=True), f"{rows:,} x 50 mixed")
    small = write_csv(folder / "a.csv", 300, columns=12, mixed=True).read_bytes()
    (seconds,) = median_seconds(lambda: read_table(small, ReadOptions(), ReadLimits()))
    print(f"300 x 12 mixed: read in {1000 * seconds:.0f} ms")


def wide(folder: Path, scale: float) -> None:
    against_pandas(write_csv(folder / "a.csv", 500, columns=5_000), "500 x 5,000 numbers")


def scaling(folder: Path, scale: float) -> None:
    rows = int(100_000 * scale)
    small, large = write_csv(folder / "a.csv", rows), write_csv(folder / "b.csv", 10 * rows)
    short, long = median_seconds(lambda: store(small), lambda: store(large))
    print(f"{rows:,} rows in {short:.2f} s, ten times as many in {long:.2f} s: {long / short:.1f} times")


def peak_bytes_storing(path: Path) -> int:
    """Linux's own high-water mark, which counts mapped files, and unlike `getrusage` not the parent."""
    store(path)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(status["VmHWM"].split()[0])


def memory(folder: Path, scale: float) -> None:
    path = write_csv(folder / "a.csv", int(2_200_000 * scale), mixed=True)
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as fresh:
        peak = fresh.submit(peak_bytes_storing, path).result()
    print(f"{path.stat().st_size / 1e9:.2f} GB stored with a peak of {peak / 1e6:,.0f} MB resident")


def main() -> None:
    cases = {case.__name__: case for case in (speed, scaling, memory, wide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="|".join(cases))
    parser.add_argument("--scale", type=float, default=1.0, help="a fraction of the rows, for a quick look")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    versions = ", ".join(f"{name} {version(name)}" for name in ("polars", "pandas"))
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}")
    for name in arguments.cases or cases:
        folder = Path(tempfile.mkdtemp(prefix="fitserve-reading-"))
        try:
            cases[name](folder, arguments.scale)
        finally:
            shutil.rmtree(folder)


if __name__ == "__main__":
    main()
