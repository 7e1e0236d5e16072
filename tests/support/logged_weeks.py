"""A churn model whose log holds four past weeks, of which the last is unlike the others."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from service.monitoring.log_files import Log
from service.registry.home import occupy
from service.registry.monitors import Monitor, MonitorSettings
from tests.support.calls import MODELS, ok, predict, train


def customers(seed, count, changed=False):
    random = np.random.default_rng(seed)
    calls, months = random.normal(1.5 * changed, size=count), random.normal(size=count)
    left = calls + (2 * changed - 1) * 1.5 * months + random.logistic(size=count) > 0
    columns = zip(calls.tolist(), months.tolist(), random.choice(["basic", "plus"], count), left, strict=True)
    return [
        {"id": f"{seed}-{k}", "calls": a, "months": b, "plan": str(plan), "left": "yes" if y else "no"}
        for k, (a, b, plan, y) in enumerate(columns)
    ]


def play_weeks(server, name):
    """Version 1 serves, and a poor version 2 shadows. Gives each week's outcomes and probabilities."""
    client, weeks, before = server.client, [], set(server.home.glob("*/log_*"))
    options = {"rows": customers(0, 1000), "target": "left", "type": "logistic"}
    train(client, name, **options, exclude="id")
    train(client, name, **options, features="plan")
    ok(client.put(f"{MODELS}/{name}/aliases/production", json={"version": 1, "force": True}))
    ok(client.put(f"{MODELS}/{name}/monitor", json={"log": True, "id": "id", "shadow": 2}))
    for week in range(4):
        rows = customers(week + 1, 500, changed=week == 3)
        p = [own["probabilities"]["yes"] for own in predict(client, name, rows)["predictions"]]
        ok(client.post(f"{MODELS}/{name}/outcomes", json={"rows": rows[:400]}))
        weeks.append(np.array([[row["left"] == "yes" for row in rows[:400]], p[:400]]))
    (folder,) = set(server.home.glob("*/log_*")) - before
    with occupy(server.home) as home:
        log = Log(home, Monitor(name, folder.name, MonitorSettings(log=True), 0, 0))
        with log.folder.rewriting():
            files = log.folder.segments("predictions")
            week = pl.col("id").str.split("-").list.first().cast(int) - 1
            time = pl.lit(datetime(2026, 1, 5, tzinfo=UTC)) + week * timedelta(weeks=1)
            frame = pl.read_parquet([own.path for own in files])
            log.replace("predictions", files, frame.with_columns(time=time))
    return weeks
