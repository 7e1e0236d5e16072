"""Summing up a log of ten million rows, against pandas; and how often the monitor warns, rightly and wrongly."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.timing import print_table, seconds_of
from service.monitoring.columns import field_of, time_type
from service.monitoring.log_files import Log, to_microseconds
from service.registry.home import occupy
from service.registry.monitors import Monitor, MonitorSettings
from tests.support.calls import MODELS, ok, predict, train
from tests.support.servers import Server
from tests.support.simulated_log import Scenario

DAYS = 50
WIDTH = 10
RUNS = 100
SMALL_BUDGET = "1GB"
PEER = Path(__file__).parent / "peers" / "monitor.py"

UNCHANGED = {
    "logistic": Scenario(),
    "logistic, 5 rows a day": Scenario(rows_a_day=5),
    "logistic, 30 rows a day": Scenario(rows_a_day=30),
    "logistic, trained on 100 rows": Scenario(training_rows=100),
    "logistic, 3% positive": Scenario(intercept=-4.5),
    "logistic, the same 50 ids every day": Scenario(rows_a_day=50, same_ids=True),
    "linear": Scenario("linear"),
    "linear, errors from t(3), trained on 300 rows": Scenario("linear", training_rows=300, tails=3),
    "poisson": Scenario("poisson"),
}
CHANGED = {
    "logistic, a feature moves by 0.25 sd": Scenario(shift=0.25),
    "logistic, a feature moves by 0.5 sd": Scenario(shift=0.5),
    "logistic, a feature moves by 1 sd": Scenario(shift=1),
    "logistic, the slopes halve": Scenario(decay=0.5),
    "logistic, the slopes vanish": Scenario(decay=1),
    "linear, the slopes halve": Scenario("linear", decay=0.5),
}


def run(scale: float, only: Collection[str]) -> None:
    cases = {"speed": time_summary, "false_alarms": count_false_alarms, "power": count_detections}
    for name in only or cases:
        cases[name](scale)


def count_false_alarms(scale: float) -> None:
    runs = max(1, int(RUNS * scale))

    def count(scenario: Scenario) -> int:
        return sum(bool(scenario.warnings(seed)) for seed in range(runs))

    header = ["nothing changes", f"replies of {runs} with any warning"]
    print_table(header, ([name, count(own)] for name, own in UNCHANGED.items()))


def count_detections(scale: float) -> None:
    runs, sizes = max(1, int(RUNS * scale) // 5), (30, 200, 1000)

    def share(scenario: Scenario) -> str:
        wanted = ("drift", "x0") if scenario.shift else ("worse_than_validation", None)
        return f"{sum(wanted in scenario.warnings(seed) for seed in range(runs)) / runs:.0%}"

    header = [f"in the last week ({runs} runs)", *(f"{size:,} rows a day" for size in sizes)]
    rows = ([name, *(share(replace(own, rows_a_day=n)) for n in sizes)] for name, own in CHANGED.items())
    print_table(header, rows)


def draw(random: np.random.Generator, rows: int) -> tuple[pl.DataFrame, np.ndarray]:
    X = random.normal(size=(WIDTH, rows))
    score = X[0] - X[1] + 0.5 * X[2]
    table = {f"x{j}": own for j, own in enumerate(X)}
    return pl.DataFrame(table | {"y": (score + random.logistic(size=rows) > 0).astype(float)}), score


def write_log(home: Path, rows: int) -> Path:
    """A file of predictions and one of outcomes a day, as the server leaves them. Every row has an outcome."""
    (folder,) = {path.parent for path in home.glob("*/*/predictions")}
    random, size = np.random.default_rng(1), rows // DAYS
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    with occupy(home) as own:
        log = Log(own, Monitor("model", folder.name, MonitorSettings(log=True), 0, 0))
        for day in range(DAYS):
            table, score = draw(random, size)
            start = to_microseconds(today - timedelta(days=DAYS - day))
            keys = pl.DataFrame({"time": start + np.arange(size) * (86_400 * 10**6 // size)}).with_columns(
                pl.col("time").cast(time_type()),
                id=pl.format("c{}", pl.int_range(day * size, (day + 1) * size)),
            )
            answers = {"score": pl.Series(score[:, None]), "prediction": pl.Series((score > 0).astype(float))}
            inputs = table.drop("y").rename(lambda name: field_of("input", "number", name))
            log.append("predictions", keys.with_columns(version=1, **answers).hstack(inputs))
            outcomes = keys.with_columns(table["y"].alias(field_of("outcome", "number", "y")))
            sent = pl.max("time") + timedelta(microseconds=1)
            log.append("outcomes", outcomes.with_columns(sent, pl.col("id", "^outcome.*$").shuffle(seed=day)))
    return folder


@contextmanager
def watching_memory(parent: int) -> Iterator[list[int]]:
    """The private bytes of the largest of a process and its descendants."""
    seen, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            with suppress(psutil.Error):
                family = [psutil.Process(parent), *psutil.Process(parent).children(recursive=True)]
                seen.extend(own.rss - own.shared for own in map(psutil.Process.memory_info, family))

    threading.Thread(target=watch).start()
    try:
        yield seen
    finally:
        done.set()


def measure_ours(**settings: str) -> tuple[float, int, dict, float]:
    """Also the 99th percentile of the time that another model's predictions took meanwhile."""
    replies, waits = [], []
    with Server(Path.cwd(), **settings) as server, watching_memory(server.process.pid) as seen:

        def ask(**query: str) -> None:
            replies.append(ok(server.client.get(f"{MODELS}/model/monitor", params=query, timeout=None)))

        ask(until="2000-01-01")  # Starts the reader.
        seconds = seconds_of(ask)
        (again := threading.Thread(target=ask)).start()
        while again.is_alive():
            waits.append(seconds_of(lambda: predict(server.client, "other", [{"x0": 1}])))
            time.sleep(0.005)
    return seconds, max(seen), replies[-1], float(np.quantile(waits, 0.99))


def time_summary(scale: float) -> None:
    rows = int(10_000_000 * scale)
    draw(np.random.default_rng(0), 10_000)[0].write_csv("training.csv")
    with Server(Path.cwd()) as server:
        files = {"file": ("training.csv", Path("training.csv").read_bytes())}
        train(server.client, "model", files, target="y", type="logistic")
        train(server.client, "other", files, target="y", features="x0")
        ok(server.client.put(f"{MODELS}/model/monitor", json={"log": True, "id": "customer"}))
    folder = write_log(server.home, rows)
    with (
        subprocess.Popen([sys.executable, PEER, folder, "training.csv"], stdout=subprocess.PIPE) as peer,
        watching_memory(peer.pid) as seen,
    ):
        theirs = json.loads(peer.communicate()[0])

    def describe(name: str, **settings: str) -> list[str]:
        seconds, memory, reply, wait = measure_ours(**settings)
        assert (reply["outcomes"], len(reply["periods"])) == (theirs["outcomes"], DAYS)
        gap = max(abs(reply["metrics"][metric] - own) for metric, own in theirs["metrics"].items())
        times = [f"{seconds:.1f} s", f"{seconds / theirs['seconds']:.2f}"]
        return [name, *times, f"{memory / 1e6:,.0f} MB", f"{gap:.0e}", f"{wait * 1000:.1f} ms"]

    header = [
        f"{rows:,} x {WIDTH}, {DAYS} days",
        "time",
        "ratio",
        "peak private memory",
        "difference in metrics",
    ]
    lines = [
        ["pandas and scikit-learn", f"{theirs['seconds']:.1f} s", "1", f"{max(seen) / 1e6:,.0f} MB", "", ""],
        describe("fitserve"),
        describe(f"fitserve in {SMALL_BUDGET}", train_memory=SMALL_BUDGET),
    ]
    print_table([*header, "p99 of predictions meanwhile"], lines)
