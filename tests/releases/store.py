"""Stores a small home, and what its server answered, for every later release to be held to.

When a stored format changes, run `python -m tests.releases.store NAME` and add the new folder. Never edit an old one.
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
}


def make_rows(count, seed, **options):
    columns = make_columns(count, seed, **options)
    columns["joined"] = [day and datetime.isoformat(day) for day in columns["joined"]]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def store(folder):
    folder.mkdir()
    with Server(Path(tempfile.mkdtemp())) as server:
        client, rows = server.client, make_rows(4, 2, gaps=0.2, new=True)
        dataset = ok(client.post(f"{API}/datasets", json=make_rows(40, 1, gaps=0.3)), 201)["id"]
        calls = [("GET", f"{API}/{path}", None) for path in ("jobs", "models", f"datasets/{dataset}")]
        calls += [("GET", f"{API}/datasets/{dataset}/content?format=json", None)]
        calls += [("GET", f"{MODELS}/linear/aliases/production", None)]
        for kind, options in TYPES.items():
            train(client, kind, dataset=dataset, type=kind, features=FEATURES, categorical="grade", **options)
            (folder / f"{kind}.json").write_bytes(client.get(f"{MODELS}/{kind}/versions/1/export").content)
            query = "explain=true" + "&interval=0.8" * (options["target"] == "price")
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
