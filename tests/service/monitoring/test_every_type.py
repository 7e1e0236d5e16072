"""Rows that went through the log are judged, and trained on, as the same rows in a table are."""

import numpy as np
import pytest
from pytest import approx

from tests.support.calls import MODELS, ok, predict, train
from tests.support.logs import send_outcomes, set_log

CASES = {
    "lasso": ("amount", {"type": "lasso", "alpha": 0.4}),
    "logged": ("cost", {"type": "linear", "log": ["cost"]}),
    "weighted": ("amount", {"type": "linear", "weights": "years"}),
    "smooth": ("amount", {"smooth": "auto"}),
    "exposed": ("count", {"type": "poisson", "exposure": "years"}),
    "gamma": ("cost", {"type": "gamma"}),
    "quantile": ("amount", {"type": "quantile", "quantiles": [0.1, 0.5, 0.9]}),
    "trials": ("wins", {"type": "logistic", "trials": "games"}),
    "softmax": ("grade", {"type": "softmax"}),
    "ordinal": ("grade", {"type": "ordinal"}),
    "multilabel": ("moods", {"type": "multilabel"}),
}


def draw(seed, count=150):
    random = np.random.default_rng(seed)
    for id in range(count):
        x, noise, years = random.normal(), random.normal(), random.uniform(1, 2)
        yield {
            "id": id,
            "x": x,
            "noise": noise,
            "kind": "ab"[id % 2],
            "years": years,
            "games": 5,
            "amount": 3 * x + random.normal(),
            "cost": float(np.exp(x + random.normal() / 3)),
            "count": int(random.poisson(years * np.exp(x / 2))),
            "wins": int(random.binomial(5, 1 / (1 + np.exp(-x)))),
            "grade": int(np.digitize(x + random.logistic(), [-1, 1])),
            "moods": [mood for mood in ("calm", "loud") if x + random.logistic() > 0],
        }


def figures(metrics):
    return {name: value for name, value in metrics.items() if isinstance(value, float)}


@pytest.mark.parametrize(("target", "options"), CASES.values(), ids=CASES)
def test_the_log_gives_what_a_table_of_its_rows_does(server, name, target, options):
    request = {"target": target, "features": ["x", "noise", "kind"], **options}
    train(server, name, rows=list(draw(0)), **request)
    set_log(server, name, id="id")
    rows, url = list(draw(1)), f"{MODELS}/{name}"
    predict(server, name, [{key: row[key] for key in ("id", "x", "noise", "kind", "years")} for row in rows])
    known = [{key: row[key] for key in ("id", target, "games")} for row in reversed(rows)]
    assert send_outcomes(server, name, known)["matched"] == len(rows)

    judged = figures(ok(server.post(f"{url}/evaluate", json={"rows": rows}))["metrics"])
    assert judged and figures(ok(server.get(f"{url}/monitor"))["metrics"]) == approx(judged)

    train(server, name, like=1, logged=True)
    train(server, name, rows=rows, **request)
    from_log, from_table = (ok(server.get(f"{url}/versions/{n}"))["metrics"]["train"] for n in (2, 3))
    assert figures(from_log) == approx(figures(from_table))
