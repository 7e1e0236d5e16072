"""A log's metrics and drift, in all and by day, as one would get them with pandas and scikit-learn."""

import json
import sys
import time

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.special import expit
from sklearn import metrics

folder, training = sys.argv[1], pd.read_csv(sys.argv[2]).drop(columns="y")
edges = {name: own.quantile(np.arange(1, 10) / 10).to_numpy() for name, own in training.items()}


def summarise(rows: pd.DataFrame) -> dict:
    y, p = rows["outcome.number.y"].to_numpy(), rows["p"].to_numpy()
    figures = {
        "roc_auc": metrics.roc_auc_score(y, p),
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p),
        "f1": metrics.f1_score(y, p > 0.5),
    }
    drift = {}
    for name, own in edges.items():
        shares = np.bincount(np.searchsorted(own, rows[f"input.number.{name}"])) / len(rows)
        drift[name] = float((shares - 0.1) @ np.log(shares / 0.1))
    return {"outcomes": len(y), "metrics": figures, "drift": drift}


started = time.perf_counter()
table = pq.read_table(f"{folder}/predictions")
log = table.drop_columns("score").to_pandas().assign(p=expit(pc.list_flatten(table["score"]).to_numpy()))
del table
outcomes = pd.read_parquet(f"{folder}/outcomes").sort_values("time").drop_duplicates("id", keep="last")
log = log.merge(outcomes.drop(columns="time"), on="id")
whole = summarise(log)
days = [summarise(rows) for _, rows in log.groupby(log["time"].dt.floor("D"))]
print(json.dumps(whole | {"days": days, "seconds": time.perf_counter() - started}))
