"""GET /monitor, its gauges and its command."""

import re
from datetime import UTC, datetime

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families
from pytest import approx
from sklearn import metrics

from fitserve import Client
from service.registry.log_folder import LogFolder
from tests.support.calls import API, MODELS, codes, ok, predict, refused, train
from tests.support.in_process import InProcessServer, call_command
from tests.support.logged_weeks import customers, play_weeks
from tests.support.servers import until


def monitor(server, name, **query):
    return ok(server.get(f"{MODELS}/{name}/monitor", params=query))


def gauges(server, name):
    families = text_string_to_metric_families(server.get("/metrics").text)
    return {
        (
            own.name.removeprefix("fitserve_monitor_"),
            *(v for k, v in own.labels.items() if k != "model"),
        ): own.value
        for family in families
        for own in family.samples
        if own.name.startswith("fitserve_monitor_") and own.labels["model"] == name
    }


def start(server, name, **settings):
    train(server, name, rows=customers(0, 200), target="left", exclude="id", type="logistic")
    ok(server.put(f"{MODELS}/{name}/monitor", json={"log": True, "id": "id", **settings}))


@pytest.fixture(scope="module")
def weeks(shared_server):
    return play_weeks(shared_server, "watched")


def test_the_figures_are_those_of_scikit_learn_in_all_and_by_week(server, weeks):
    reply = monitor(server, "watched", by="week")
    assert [own["start"][:10] for own in reply["periods"]] == [
        "2026-01-05",
        "2026-01-12",
        "2026-01-19",
        "2026-01-26",
    ]
    for found, (y, p) in zip([*reply["periods"], reply], [*weeks, np.hstack(weeks)], strict=True):
        assert (found["predictions"], found["outcomes"]) == (len(y) * 5 // 4, len(y))
        expected = [metrics.roc_auc_score(y, p), metrics.log_loss(y, p), metrics.recall_score(y, p > 0.5)]
        assert [found["metrics"][name] for name in ("roc_auc", "log_loss", "recall")] == approx(expected)
    assert reply["validation"] == ok(server.get(f"{MODELS}/watched/versions/1"))["metrics"]["validation"]


def test_only_the_week_that_changed_has_warnings(server, weeks):
    reply = monitor(server, "watched", by="week")
    assert list(map(codes, reply["periods"])) == [[], [], [], ["worse_than_validation", "drift"]]
    assert codes(reply) == ["worse_than_validation", "drift"] and reply["warnings"][1]["column"] == "calls"
    assert all("2026-01-26" in own["message"] for own in reply["warnings"])
    calm = monitor(server, "watched", since="2026-01-12", until="2026-01-26T01:00:00+01:00")
    assert (calm["predictions"], calm["warnings"], len(calm["periods"])) == (1000, [], 2)


def test_the_gauges_and_the_command_give_the_same_figures(shared_server, server, weeks):
    found = until(lambda: (own := gauges(server, "watched")) and ("version",) in own and own)
    with Client(shared_server.url) as client:
        reply = client.monitor("watched", since=datetime(2026, 1, 1, tzinfo=UTC))
    assert found["metric", "roc_auc", "all"] == reply["metrics"]["roc_auc"]
    assert found["metric", "roc_auc", "latest"] == reply["periods"][-1]["metrics"]["roc_auc"]
    assert (found["predictions", "all"], found["warnings", "drift", "latest"]) == (2000, 1)
    assert found["shadow_loss_difference", "lower"] == reply["shadow"]["against"]["lower"] > 0
    shown = call_command("monitor", "watched", "--by", "week", "--url", shared_server.url).output
    assert "2026-01-26" in shown and "The shadow, version 2, is worse than version 1" in shown


def test_a_shadow_wins_nothing_on_the_rows_that_it_was_trained_on(server, name):
    random = np.random.default_rng(0)
    columns = [*(f"x{k}" for k in range(30)), "y"]
    rows = [
        dict(zip(columns, own, strict=True), id=k, kind="ab"[k % 2])
        for k, own in enumerate(random.normal(size=(340, 31)).tolist())
    ]
    old, seen, new = rows[:200], rows[200:240], rows[240:]
    train(server, name, rows=old, target="y", exclude="id", alias="production")
    train(server, name, rows=seen, target="y", exclude="id")  # Fits its 40 rows of noise almost exactly.
    ok(server.put(f"{MODELS}/{name}/monitor", json={"log": True, "id": "id", "shadow": 2}))

    def play(some):
        predict(server, name, some)
        ok(server.post(f"{MODELS}/{name}/outcomes", json={"rows": some}))
        reply = monitor(server, name)
        assert "Version 2 was trained on 40 of the" in " ".join(reply["notes"])
        return reply["shadow"]["against"]

    replayed = play(seen)
    assert replayed["upper"] < 0 and (replayed["better"], replayed["rows"]) == (False, 0)
    mixed = play(new)
    first, second = (
        metrics.mean_squared_error(
            [row["y"] for row in new],
            [own["value"] for own in predict(server, name, new, version=n)["predictions"]],
        )
        for n in (1, 2)
    )
    assert (mixed["rows"], mixed["difference"]) == (100, approx(second - first))


def test_the_rows_of_training_are_noted(server, name):
    start(server, name)
    for rows, notes in [(customers(1, 100), []), (customers(0, 200)[:50], ["50 of the 150 rows"])]:
        predict(server, name, rows)
        ok(server.post(f"{MODELS}/{name}/outcomes", json={"rows": rows}))
        assert re.findall(r"trained on (.*? rows)", " ".join(monitor(server, name)["notes"])) == notes


def test_a_scrape_does_not_wait_for_a_summary(tmp_path):
    with InProcessServer(tmp_path) as running:
        start(running.client, "m")
        predict(running.client, "m", customers(1, 5))
        (lock,) = running.home.glob("*/log_*/lock")
        with LogFolder(lock.parent).rewriting():
            assert gauges(running.client, "m") == {("dropped_rows",): 0}
        until(lambda: gauges(running.client, "m").get(("predictions", "all")) == 5)
        ok(running.client.delete(f"{MODELS}/m"), 204)
        assert gauges(running.client, "m") == {}


def test_what_is_lacking_is_explained(server, name):
    def says(words):
        reply = monitor(server, name)
        assert words in " ".join(reply["notes"]) and reply["warnings"] == []
        return reply

    train(server, name, rows=customers(0, 200), target="left", exclude="id", type="logistic")
    assert says("The log is off")["settings"]["log"] is False
    ok(server.put(f"{MODELS}/{name}/monitor", json={"log": True, "id": "id"}))
    assert says("No prediction")["predictions"] == 0
    predict(server, name, rows := customers(1, 10))
    assert says("No logged row has an outcome")["metrics"] is None
    ok(server.post(f"{MODELS}/{name}/outcomes", json={"rows": [row | {"left": "no"} for row in rows]}))
    assert says("one class")["periods"][0]["metrics"]["roc_auc"] is None

    train(server, name, rows=customers(0, 200), target="months", exclude=["id", "left"])
    predict(server, name, rows[:4])
    ok(server.post(f"{MODELS}/{name}/outcomes?version=1", json={"rows": rows[:4]}))
    assert says("leave out 4 outcomes")["metrics"] is None
    assert monitor(server, name, version=1)["metrics"]["rows"] == 10
    ok(server.delete(f"{MODELS}/{name}/versions/1"), 204)
    assert [own["predictions"] for own in says("Version 1 has been deleted")["versions"]] == [10, 4]


def test_a_wrong_query_is_refused(server, plane):
    for query in ({"by": "year"}, {"since": "soon"}, {"since": "2026-02-01", "until": "2026-01-01"}):
        refused(server.get(f"{MODELS}/{plane}/monitor", params=query), 422, "invalid_request")
    refused(server.get(f"{MODELS}/{plane}/monitor?version=9"), 404, "version_not_found")
    refused(server.get(f"{MODELS}/nobody/monitor"), 404, "model_not_found")


def test_a_date_without_dashes_is_not_taken_for_seconds_since_1970(server, plane):
    url, day = f"{MODELS}/{plane}", "20260301"
    for reply in (
        server.get(f"{url}/monitor?since={day}"),
        server.get(f"{API}/events?until={day}"),
        server.post(f"{url}/log/dataset", json={"since": int(day)}),
        server.post(f"{url}/train", json={"like": 1, "logged": True, "logged_since": day}),
    ):
        assert reply.status_code == 422 and "2026-03-01" in reply.json()["detail"]
