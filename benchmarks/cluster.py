"""Whole fits, with validation and standard errors, on one and two Dask workers and on as many threads."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

from distributed import LocalCluster

from benchmarks.beyond_memory import TARGETS
from benchmarks.data import write_csv
from benchmarks.timing import median_seconds, print_table
from models.compute.workers import Resources
from models.fitting.fit import fit
from models.spec.options import Options
from service.jobs.cluster import Traffic, connect
from service.tables import ReadLimits, ReadOptions, StoredTable, store_table


@dataclass
class OnCluster:
    address: str
    traffic: Traffic = field(default_factory=Traffic)
    own_seconds: list[float] = field(default_factory=list)
    """The CPU time of this process, which no number of workers shortens."""

    def fit(self, table: StoredTable, options: Options) -> None:
        start = time.process_time()
        with connect(self.address, 30, table.folder) as cluster:
            fit(table, options, resources=Resources(threads=1, spread=cluster.spread))
        self.traffic = cluster.traffic
        self.own_seconds.append(time.process_time() - start)


def start_cluster(workers: int) -> LocalCluster:
    # Polars would read with every core, in each worker.
    alone = {"threads_per_worker": 1, "env": {"POLARS_MAX_THREADS": "1"}}
    return LocalCluster(n_workers=workers, host="127.0.0.1", dashboard_address=None, **alone)


def measure(table: StoredTable, kinds: Collection[str], workers: int) -> Iterator[list[object]]:
    with start_cluster(workers) as cluster:
        for kind in kinds:
            options, there = Options.parse(TARGETS[kind]), OnCluster(cluster.scheduler_address)
            there.fit(table, options)  # Warms the workers.
            here = partial(fit, table, options, resources=Resources(threads=workers))
            spread, local = median_seconds(partial(there.fit, table, options), here, repeats=3)
            times = (f"{seconds:.1f} s" for seconds in (spread, local, median(there.own_seconds)))
            sizes = (
                f"{size / 1e6:.1f} MB" for size in (there.traffic.sent_bytes, there.traffic.received_bytes)
            )
            yield [kind, workers, *times, there.traffic.passes, *sizes]


def run(scale: float, only: Collection[str]) -> None:
    rows = int(4_000_000 * scale)
    store_table(write_csv(Path("table.csv"), rows, 50), Path("table").resolve(), ReadOptions(), ReadLimits())
    table = StoredTable(Path("table").resolve())
    print_table(
        [
            f"{rows:,} x 50",
            "workers",
            "on Dask",
            "on threads",
            "the job's own CPU",
            "passes",
            "sent",
            "received",
        ],
        (row for workers in (1, 2) for row in measure(table, only or TARGETS, workers)),
    )
