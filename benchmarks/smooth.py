"""A whole fit of `smooth=auto`, with validation and the search for pairs, against one of R's `mgcv::bam`."""

import subprocess
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.beyond_memory import TARGETS
from benchmarks.cluster import OnCluster, start_cluster
from benchmarks.timing import print_table, seconds_of
from models.compute.workers import Resources
from models.fitting.fit import fit
from models.spec.options import Options
from service.tables import ReadLimits, ReadOptions, StoredTable, store_table

WIDTH = 20
BUDGET = 512 * 2**20
FAMILIES = {"linear": "gaussian", "logistic": "binomial"}


def write_curves(path: Path, rows: int) -> Path:
    """Three features in four matter, each by a wave of its own length."""
    random = np.random.default_rng(0)
    X = random.normal(size=(WIDTH, rows))
    scores = sum(np.sin(x * (j + 3) / 8) for j, x in enumerate(X[: WIDTH * 3 // 4])) / 2
    targets = {
        "value": scores + random.normal(size=rows),
        "label": (scores + random.logistic(size=rows) > 0).astype(int),
    }
    pl.DataFrame({f"x{j}": x for j, x in enumerate(X)} | targets).write_csv(path, float_precision=6)
    return path


def time_bam(path: Path, kind: str) -> float:
    command = [
        "Rscript",
        Path(__file__).with_name("peers") / "bam.R",
        path,
        TARGETS[kind]["target"],
        FAMILIES[kind],
    ]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def time_engines(table: StoredTable, options: Options) -> Iterator[float]:
    yield seconds_of(lambda: fit(table, options, resources=Resources()))
    yield seconds_of(lambda: fit(table, options, resources=Resources(memory_bytes=BUDGET)))
    with start_cluster(2) as cluster:
        yield seconds_of(lambda: OnCluster(cluster.scheduler_address).fit(table, options))


def run(scale: float, only: Collection[str]) -> None:
    rows = int(1_000_000 * scale)
    path, folder = write_curves(Path("table.csv"), rows), Path("table").resolve()
    store_table(path, folder, ReadOptions(), ReadLimits())

    def measure(kind: str) -> list[str]:
        peer, options = time_bam(path, kind), Options.parse(TARGETS[kind] | {"smooth": "auto"})
        ours = (f"{own:.0f} s, {own / peer:.2f}" for own in time_engines(StoredTable(folder), options))
        return [kind, f"{peer:.0f} s", *ours]

    header = [f"{rows:,} x {WIDTH}", "`bam`", "in memory, and the ratio", "in 512 MB", "on two Dask workers"]
    print_table(header, map(measure, only or TARGETS))
