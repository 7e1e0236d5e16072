"""Stores a small home, and what its server answered, for every later release to be held to.

At each release, run `python -m tests.releases.store NAME` and add the new folder. Never edit an old one.
"""

import json
import shutil
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from tests.models.export.cases import make_columns
from tests.support.calls import API, MODELS, ok, train
from tests.support.servers import Server

FEATURES = ["size", "age", "city", "grade", "member", "joined", "embedding"]
TYPES = {
    "linear": {"target": "price", "log": ["price", "size"], "weights": "weight", "alias": "production"},
    "polynomial": {"target": "price", "tags": {"team": "a"}, "description": "Squares."},
    "ridge": {"target": "price", "alpha": [0.1, 1], "interactions": [["size", "city"]]},
    "logistic": {"target": "churn", "alpha": 0.01, "threshold": "f1"},
    "softmax": {"target": "kind", "min_level_count": 4},
    "multilabel": {"target": "tags"},
    "lasso": {"target": "price", "alpha": 1},
    "poisson": {"target": "price", "exposure": "weight", "alpha": 0.1},
    "negative_binomial": {"target": "price", "alpha": 0.1},
    "gamma": {"target": "price", "alpha": 0.1},
    "tweedie": {"target": "price", "power": 1.3, "alpha": 0.1},
    "quantile": {"target": "price", "quantiles": [0.25, 0.75], "alpha": 0.01},
    "ordinal": {"target": "kind", "order": ["it's", "Ünï", "b\\c"], "alpha": 0.01},
}
MODEL_OPTIONS = {kind: {"type": kind, "features": FEATURES} | own for kind, own in TYPES.items()} | {
    "smooth": {
        "target": "price",
        "features": FEATURES[:-1],
        "smooth": ["size", "joined"],
        "bins": {"age": "auto"},
        "interactions": [["size", "city"]],
    },
    "words": {"target": "churn", "features": ["grade", "city", "tags"], "text": ["city", "tags"]},
}
AS_SAVED = "code;cost;day\n1.10;1,50 €;31.01.2024\n007;2,25 €;01.02.2024\n1.1;-999;02.02.2024\n"


def make_rows(count, seed, **options):
    columns = make_columns(count, seed, **options)
    columns["joined"] = [day and datetime.isoformat(day) for day in columns["joined"]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def watch_a_model(client):
    """Leaves a log with outcomes and a shadow, an evaluation, a retrained version and a deletion."""
    model, features = f"{MODELS}/watched", FEATURES[:3]
    wish = {"threshold": {"recall": 0.7}, "alias": "production", "note": "The first."}
    train(client, "watched", rows=make_rows(150, 3), target="churn", features=features, **wish)
    train(client, "watched", rows=make_rows(150, 4), like=1, promote_if_better=True)
    train(client, "watched", rows=make_rows(100, 5), recalibrate=True)
    ok(client.put(f"{model}/monitor", json={"log": True, "id": "case", "shadow": 3}))
    week = [row | {"case": case} for case, row in enumerate(make_rows(60, 6))]
    ok(client.post(f"{model}/predict", json=week))
    ok(client.post(f"{model}/outcomes", json=week[:45]))
    ok(client.put(f"{model}/monitor", json={"log": False}))
    ok(client.post(f"{model}/evaluate?version=1&against=2&by=member", json=week))
    ok(client.put(f"{model}/aliases/staging", json={"version": 2, "note": "On trial."}))
    ok(client.delete(f"{model}/aliases/staging"), 204)
    paths = ("monitor", "versions/1/evaluations", "versions/2", "versions/3")
    return [("GET", f"{model}/{path}", None) for path in paths]


def store(folder):
    folder.mkdir()
    with Server(Path(tempfile.mkdtemp())) as server:
        client, rows = server.client, make_rows(4, 2, gaps=0.2, new=True)
        dataset = ok(client.post(f"{API}/datasets", json=make_rows(40, 1, gaps=0.3)), 201)["id"]
        saved = ok(client.post(f"{API}/datasets?missing_values=-999", content=AS_SAVED), 201)["id"]
        calls = [("GET", f"{API}/{path}", None) for path in ("jobs", "models", "events")]
        for path in (f"{API}/datasets/{dataset}", f"{API}/datasets/{saved}"):
            calls += [("GET", path, None), ("GET", f"{path}/content?format=json", None)]
        calls += watch_a_model(client)
        calls += [("GET", f"{MODELS}/linear/aliases/production", None)]
        for kind, options in MODEL_OPTIONS.items():
            train(client, kind, dataset=dataset, categorical="grade", **options)
            (folder / f"{kind}.json").write_bytes(client.get(f"{MODELS}/{kind}/versions/1/export").content)
            query = "explain=true" + "&interval=0.8" * (options["target"] == "price" and kind != "quantile")
            calls += [
                ("GET", f"{MODELS}/{kind}/versions/1", None),
                ("POST", f"{MODELS}/{kind}/predict?{query}", rows),
            ]
        answers = [[*call, ok(client.request(*call[:2], json=call[2]))] for call in calls]
    (folder / "answers.jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in answers))
    shutil.copytree(server.home, folder / "home", ignore=shutil.ignore_patterns("scratch"))
    shutil.rmtree(server.folder)


if __name__ == "__main__":
    store(Path(__file__).with_name(sys.argv[1]))
