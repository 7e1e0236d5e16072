"""Models that between them use every part of the encoding, and what the server answers for raw columns."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

import numpy as np
from pytest import approx

from models.errors import ValueRefusedError
from models.fitting.fit import fit
from models.spec.options import Options
from models.table import Coded
from service.serving.outputs import as_columns
from service.tables import ReadLimits, ReadOptions, convert_cell, read_table
from tests.models.export.engines import as_floats, as_json
from tests.models.support import MemoryTable

FEATURES = ["size", "age", "city", "grade", "member", "joined", "embedding"]
PAIRS = [["size", "age"], ["size", "city"], ["city", "grade"], ["member", "joined"], ["member", "city"]]
RICH = {"features": FEATURES, "categorical": ["grade"], "log": ["size"], "min_level_count": 4, "folds": 2}

CASES = {
    "linear": {"target": "price", "interactions": PAIRS, "weights": "weight"},
    "logged target": {"target": "price", "log": ["size", "price"]},
    "polynomial": {"target": "price", "type": "polynomial", "degree": 4, "interactions": True},
    "ridge": {"target": "price", "type": "ridge", "degree": 2, "interactions": PAIRS},
    "lasso": {"target": "price", "type": "lasso", "degree": 2, "interactions": PAIRS},
    "no intercept": {"target": "price", "intercept": False, "standardize": False, "keep_case": True},
    "logistic": {"target": "churn", "interactions": PAIRS, "alpha": 0.01, "threshold": {"recall": 0.9}},
    "first class positive": {"target": "churn", "positive": "no", "threshold": 0.3},
    "boolean classes": {"target": "loud", "alpha": 0.01},
    "softmax": {"target": "kind", "degree": 2, "interactions": PAIRS},
    "pinned class": {
        "target": "stars",
        "type": "softmax",
        "alpha": 0,
        "features": FEATURES[:2],
        "categorical": [],
    },
    "fractional classes": {"target": "dose", "type": "softmax"},
    "multilabel": {"target": ["loud", "churn", "never"], "alpha": 0.01, "threshold": "f1"},
    "lists of labels": {"target": "tags", "alpha": 0.01, "interactions": PAIRS},
    "separated labels": {"target": "joined tags", "separator": "|", "alpha": 0.01},
    "categories alone": {"target": "kind", "features": ["city", "grade"], "log": []},
    "vector alone": {
        "target": "churn",
        "features": ["embedding"],
        "log": [],
        "categorical": [],
        "alpha": 0.1,
    },
    "markers": {"target": "price", "read": {"missing_values": ["-3", "Lima", "1000000"]}},
    "no markers": {"target": "churn", "alpha": 0.01, "read": {"missing_values": []}},
    "decimal commas": {
        "target": "kind",
        "read": {"decimal": ",", "day_first": True, "missing_values": ["0,1"]},
    },
    "refusing markers": {
        "target": "price",
        "missing": "drop",
        "unseen": "error",
        "read": {"missing_values": ["7", "Zürich"]},
    },
    "exposure": {"target": "price", "type": "poisson", "exposure": "weight", "interactions": PAIRS},
    "offset": {
        "target": "price",
        "type": "tweedie",
        "offset": "weight",
        "power": 1.3,
        "degree": 2,
        "alpha": 0.1,
    },
    "ordinal": {
        "target": "kind",
        "type": "ordinal",
        "order": ["it's", "Ünï", "b\\c"],
        "interactions": PAIRS,
        "alpha": 0.01,
    },
    "two ordered classes": {"target": "loud", "type": "ordinal"},
    "quantile": {
        "target": "price",
        "type": "quantile",
        "quantiles": [0.4, 0.45, 0.5, 0.55],
        "interactions": PAIRS,
        "alpha": 1e-4,
    },
    "logged quantile": {"target": "price", "type": "quantile", "quantiles": [0.9], "log": ["price"]},
    "refusing quantiles": {"target": "price", "type": "quantile", "missing": "drop", "unseen": "error"},
    "gamma": {"target": "price", "type": "gamma"},
    "negative binomial": {"target": "price", "type": "negative_binomial"},
    "trials": {"target": "loud", "type": "logistic", "trials": "attempts", "alpha": 0.01, "threshold": 0.2},
    "refusing": {"target": "kind", "missing": "error", "unseen": "error", "interactions": PAIRS},
    "refusing labels": {"target": "tags", "missing": "error", "unseen": "error", "alpha": 0.01},
    "refusing unseen": {"target": "churn", "missing": "drop", "unseen": "error", "alpha": 0.01},
    "smooth": {
        "target": "price",
        "smooth": "auto",
        "interactions": PAIRS,
        "read": {"missing_values": ["-3", "1000000"]},
    },
    "smooth classes": {
        "target": "kind",
        "smooth": ["age"],
        "bins": {"size": "auto"},
        "interactions": PAIRS[:2],
        "folds": 0,
    },
    "refusing smooth": {
        "target": "price",
        "type": "gamma",
        "smooth": ["size"],
        "bins": {"age": [999_995, 1_000_000, 1_000_004]},
        "interactions": PAIRS[:3],
        "missing": "error",
        "unseen": "error",
        "folds": 0,
    },
}


def make_columns(rows, seed, *, gaps=0.08, new=False):
    random = np.random.default_rng(seed)
    z = random.normal(size=(rows, 6))
    cities = ["Oslo", "oslo", "Zürich", "St. John's", "Lima"] * 3 + (
        ["Atlantis", "rare 1", "NA", "ZÜRICH", " st.  john's"] if new else []
    )
    start = datetime(2024, 1, 1)
    columns = {
        "size": np.exp(4 + z[:, 0] / 2).tolist(),
        "age": (1e6 + 9 * z[:, 1]).round().tolist(),
        "city": random.choice(cities, rows).tolist(),
        "grade": random.choice([0, 0.1, 7, -3] * 2 + ([99] if new else []), rows).tolist(),
        "member": (z[:, 2] > 0).tolist(),
        "joined": [start + timedelta(days=days) for days in 30 * z[:, 3]],
        "embedding": (z[:, 3:] + random.normal(size=(rows, 3))).tolist(),
    }
    for cells in columns.values():
        for row in np.flatnonzero(random.random(rows) < gaps):
            cells[row] = None
    if not new:
        columns["city"][:3] = ["rare 1", "rare 2", "rare 2"]
    scores = z[:, :3] + z[:, 3:] / 2 + random.gumbel(size=(rows, 3))
    tags = [
        [tag for tag, score in zip(['a "b"', "é", "c"], row, strict=True) if score > 0.5] for row in scores
    ]
    return columns | {
        "price": np.exp(5 + scores[:, 0] / 5).tolist(),
        "churn": np.where(scores[:, 0] > scores[:, 1], "yes", "no").tolist(),
        "loud": (scores[:, 2] > 1).tolist(),
        "never": [False] * rows,
        "kind": np.array(["it's", "b\\c", "Ünï"])[scores.argmax(axis=1)].tolist(),
        "stars": (scores.argmax(axis=1) - 1).tolist(),
        "dose": (scores.argmax(axis=1) / 10).tolist(),
        "tags": tags,
        "joined tags": ["|".join(own) or "|" for own in tags],
        "attempts": [1 + row % 3 for row in range(rows)],
        "weight": random.uniform(0.5, 2, rows).tolist(),
    }


def make_table(columns):
    data, dates = dict(columns), set()
    for name, cells in columns.items():
        first = next((cell for cell in cells if cell not in (None, [])), None)
        if isinstance(first, datetime):
            data[name] = as_floats(cells)
            dates.add(name)
        elif isinstance(first, list) and isinstance(first[0], float):
            data[name] = as_floats(cells, len(first))
    table = MemoryTable.of(data)
    table.columns = [replace(own, type="date") if own.name in dates else own for own in table.columns]
    return table


def train(columns, target="y", read=None, **options):
    """With `read`, the columns go through the service's reader, with those read options."""
    table = make_table(columns) if read is None else read_columns(columns, read)
    return fit(table, Options.parse({"target": target, "folds": 0, **options}))


def read_columns(columns, read):
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return read_table(json.dumps(rows, default=str).encode(), ReadOptions(**read), ReadLimits())


@cache
def fitted_case(name):
    options = RICH | CASES[name]
    return train(make_columns(250, 1, gaps=0 if options.get("missing") == "error" else 0.08), **options)


@cache
def new_rows():
    """With missing cells and unseen levels."""
    columns = make_columns(60, 2, new=True)
    return {name: columns[name] for name in [*FEATURES, "weight"]}


def gather(model, columns):
    cells = {}
    for feature in model.features:
        own, reading = columns[feature.name], model.readings.get(feature.name)
        if feature.type == "text":
            cells[feature.name] = Coded.from_texts(
                [convert_cell(cell, "text", remembered=reading) for cell in own]
            )
        elif feature.type == "number" and reading:
            cells[feature.name] = as_floats(
                [convert_cell(cell, "number", remembered=reading) for cell in own]
            )
        else:
            cells[feature.name] = as_floats(own, feature.size)
    return model.gather(cells)


def served(model, columns):
    """The columns that the server's CSV would add, with None throughout for a row that it refuses."""
    names = [
        "prediction",
        *(f"quantile_{key}" for key in model.quantile_keys),
        *(f"probability_{key}" for key in model.class_keys),
    ]
    answer = {name: [] for name in names}
    for row in zip(*columns.values(), strict=True):
        rows = gather(model, {name: [cell] for name, cell in zip(columns, row, strict=True)})
        try:
            own = as_columns(model, model.predict(rows))
            assert list(own) == names
            values = [as_json(cells[0]) if type(cells) is list else cells[0].item() for cells in own.values()]
        except ValueRefusedError:
            values = [None] * len(names)
        for name, value in zip(names, values, strict=True):
            answer[name].append(value)
    return answer


def assert_agrees(found, expected):
    """To 1e-9: relative for values, and absolute for probabilities."""
    assert list(found) == list(expected)
    of_values = not any(name.startswith("prob") for name in expected)
    for name, values in expected.items():
        if of_values or name.startswith("prob"):
            bounds = {"rel": 1e-9, "abs": 0} if of_values else {"rel": 0, "abs": 1e-9}
            values = [None if value is None else approx(value, **bounds) for value in values]
        assert found[name] == values


def check(engine, model, columns, types=None):
    """Returns the server's predictions, so that a test can show that its rows were the ones it meant."""
    expected = served(model, columns)
    assert_agrees(engine.run(model, columns, types), expected)
    return expected["prediction"]
