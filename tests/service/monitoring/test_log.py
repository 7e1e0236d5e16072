"""What the routes leave in a model's log, read back as a user would: through a dataset."""

import csv
import errno
import io
import json
import random

import polars as pl
import pytest
from pytest import approx

from service.monitoring.log_files import Log
from service.registry.home import Home
from service.registry.monitors import Monitors
from service.registry.startup import open_catalog
from tests.support.calls import API, MODELS, codes, line, ok, predict, refused, train
from tests.support.in_process import InProcessServer
from tests.support.logs import logged, send_outcomes, set_log


def monitor_of(running, name):
    with open_catalog(running.settings) as catalog:
        return Monitors(catalog).get(name)


def tensor(name, data, datatype="FP64", width=1):
    return {"name": name, "datatype": datatype, "shape": [len(data) // width, width], "data": data}


def test_nothing_is_logged_until_it_is_asked_for(server, name):
    train(server, name, **line(2))
    assert predict(server, name, [{"x": 1}])["predictions"] == [{"value": approx(2)}]
    refused(server.post(f"{MODELS}/{name}/log/dataset"), 409, "no_log")
    set_log(server, name, id="who", retain_days=3)
    predict(server, name, [{"x": 2, "who": "a"}])
    assert set_log(server, name, log=False)["retain_days"] == 3
    predict(server, name, [{"x": 3, "who": "b"}])
    assert [row["who"] for row in logged(server, name)] == ["a"]
    events = ok(server.get(f"{API}/events", params={"model": name, "kind": "monitor_set"}))["items"]
    assert [event["details"]["log"] for event in events] == [False, True]


def test_every_online_route_logs_and_gives_ids_and_no_other_does(server, name):
    train(server, name, **line(2))
    set_log(server, name)
    url, infer = f"{MODELS}/{name}", f"/v2/models/{name}/infer"
    ids = [predict(server, name, [{"x": 0}])["predictions"][0]["id"]]
    ids += [predict(server, name, [{"X": "1"}], keep="x")["predictions"][0]["id"]]
    ids += [ok(server.post(f"{url}/predict", files={"file": b"x\n2\n"}))["predictions"][0]["id"]]
    text = server.post(f"{url}/predict", json={"rows": [{"x": 3}]}, headers={"Accept": "text/csv"}).text
    ids += [row["prediction_id"] for row in csv.DictReader(io.StringIO(text))]
    ids += ok(server.post(infer, json={"inputs": [tensor("x", [4, 5])]}))["outputs"][-1]["data"]
    named = ok(server.post(infer, json={"inputs": [tensor("x", [6])], "outputs": [{"name": "predict"}]}))
    assert len(named["outputs"]) == 1
    ids += json.loads(named["parameters"]["ids"])
    ids += ok(server.post(f"/v1/models/{name}:predict", json={"instances": [7]}))["id"]
    assert predict(server, name, [])["predictions"] == []
    ok(server.post(f"{url}/evaluate", json={"rows": line(2)["rows"]}))
    ok(server.post(f"{url}/score?wait=60", json={"rows": [{"x": 9}]}), 201)
    refused(server.post(f"{url}/predict?keep=absent", json={"rows": [{"x": 9}]}), 422, "unknown_column")

    assert len(set(ids)) == 8
    assert [
        (row["prediction_id"], row["x"], row["prediction"], row["version"]) for row in logged(server, name)
    ] == [(id, x, approx(2 * x), 1) for x, id in enumerate(ids)]
    assert send_outcomes(server, name, [{"id": ids[0], "y": 1}])["matched"] == 1


def test_ids_match_by_meaning_on_every_route(server, name):
    train(server, name, rows=[{"a": a, "b": a % 3, "y": a} for a in range(9)], target="y")
    set_log(server, name, id="Customer")
    row, long = {"a": 1, "b": 1}, 2**63 + 1
    sent = [17, "007", 18.0, long, "NA", None]
    reply = predict(server, name, [row | {"customer": id} for id in sent] + [row])
    assert "id" not in reply["predictions"][0] and len(reply["predictions"]) == 7
    assert [(own["code"], own["rows"]) for own in reply["warnings"]] == [("missing_id", [5, 6])]
    url = f"{MODELS}/{name}/predict"
    ok(server.post(url, json={"columns": ["a", "b", "Customer"], "rows": [[1, 1, 19]]}))
    ok(server.post(url, files={"file": b"a,b,Customer\n1,1,20.0\n1,1,1.10\n"}))
    matrix = [tensor("input", [1, 1], width=2), tensor("Customer", ["21"], "BYTES")]
    ok(server.post(f"/v2/models/{name}/infer", json={"inputs": matrix}))
    ok(server.post(f"/v1/models/{name}:predict", json={"instances": [row | {"Customer": 22}]}))
    assert codes(ok(server.post(url, files={"file": b"a,b\n1,1\n"}))) == ["missing_id"]

    known = ["17.0", "007", " 18", str(long), "NA", "19", "20", "1.10", "21", "22"]
    for ids, counts in [(known, (10, 0)), (["7", str(long - 1), "1.1"], (0, 3))]:
        table = "customer,y\n" + "".join(f"{id},1\n" for id in ids)
        receipt = ok(server.post(f"{MODELS}/{name}/outcomes", content=table))
        assert (receipt["matched"], receipt["unmatched"]) == counts


def test_a_sample_keeps_the_same_ids_each_time(server, name):
    train(server, name, **line(2))
    set_log(server, name, id="who", sample=0.25)
    for _ in range(2):
        predict(server, name, [{"x": 1, "who": who} for who in range(2000)])
    kept = [row["who"] for row in logged(server, name)]
    assert kept[: len(kept) // 2] == kept[len(kept) // 2 :]
    assert len(kept) / 2 == approx(500, abs=4 * (2000 * 0.25 * 0.75) ** 0.5)


def test_outcomes_come_in_any_order_and_a_repeat_replaces(server, name):
    rows = [{"x": x, "churn": "yes" if x % 3 else "no"} for x in range(30)]
    train(server, name, rows=rows, target="churn")
    set_log(server, name, id="who")
    assert send_outcomes(server, name, [{"who": "early", "churn": "no"}])["unmatched"] == 1
    predict(server, name, [{"x": 1, "who": who} for who in ("early", "a", "b", "twice", "twice", "never")])
    pairs = [("b", "no"), ("a", "no"), ("twice", "yes"), ("b", "yes"), ("stranger", "no")]
    receipt = send_outcomes(server, name, [{"who": who, "churn": churn} for who, churn in pairs])
    assert (receipt["matched"], receipt["unmatched"], receipt["replaced"]) == (4, 1, 1)
    assert codes(receipt) == ["repeated_ids"]

    parquet = io.BytesIO()
    pl.DataFrame({"who": ["a", "b", None], "churn": ["yes", None, "no"]}).write_parquet(parquet)
    receipt = ok(server.post(f"{MODELS}/{name}/outcomes", files={"file": parquet.getvalue()}))
    assert (receipt["matched"], receipt["replaced"], receipt["skipped"]) == (1, 1, 2)
    wrong = server.post(f"{MODELS}/{name}/outcomes", content="who,churn\nnever,no\na,maybe\n")
    assert refused(wrong, 422, "unknown_class")["errors"][0]["line"] == 3
    refused(server.post(f"{MODELS}/{name}/outcomes", content="who,churned\na,no\n"), 422, "unknown_column")
    assert [row["churn"] for row in logged(server, name)] == ["no", "yes", "yes", "yes", "yes", None]


def test_a_customer_who_is_predicted_each_week_keeps_each_weeks_outcome(server, name):
    train(server, name, **line(2))
    set_log(server, name, id="who")

    def send(y):
        receipt = send_outcomes(server, name, [{"who": "a", "y": y}])
        return receipt["replaced"], codes(receipt)

    for week in (1, 2):
        predict(server, name, [{"x": week, "who": "a"}])
        assert [send(0), send(week)] == [(0, []), (1, [])]
    predict(server, name, [{"x": 3, "who": "a"}])
    assert [row["y"] for row in logged(server, name)] == [1, 2, None]
    predict(server, name, [{"x": 4, "who": "a"}])
    assert send(5) == (0, ["repeated_ids"])
    notes = ok(server.get(f"{MODELS}/{name}/monitor"))["notes"]
    assert any("50% of the outcomes of version 1 are shared" in note for note in notes)
    assert "repeated_ids" in codes(train(server, name, like=1, logged=True))


def test_training_on_the_log_is_training_on_the_same_rows_from_a_file(server, name):
    chance = random.Random(0)
    rows = [
        {
            "size": round(chance.gauss(0, 1), 3) if n % 9 else None,
            "code": chance.choice(["01", "1", "x"]),
            "member": chance.random() < 0.5,
            "day": f"2024-03-{chance.randint(10, 28)}T08:30:00",
            "vector": [chance.random(), chance.random()],
            "tags": chance.sample(["a", "b", "c"], chance.randint(1, 2)),
            "weight": chance.randint(1, 4),
            "y": chance.gauss(0, 1),
        }
        for n in range(120)
    ]
    options = {
        "target": "y",
        "type": "ridge",
        "weights": "weight",
        "text": ["tags"],
        "features": list(rows[0])[:6],
    }
    first = train(server, name, rows=rows, **options)
    set_log(server, name, id="who")
    sent = [{**row, "who": n} for n, row in enumerate(rows)]
    for some in [*([row] for row in sent[:20]), sent[20:], [sent[0] | {"who": "no outcome"}]]:
        predict(server, name, some)
    send_outcomes(server, name, [{"who": row["who"], "y": row["y"]} for row in reversed(sent)])
    dataset = ok(server.post(f"{MODELS}/{name}/log/dataset", json={"with_outcomes": True}), 201)
    assert [column["name"] for column in dataset["columns"]] == list(rows[0])
    second = train(server, name, dataset=dataset["id"], **options)
    for part in ("coefficients", "features", "metrics"):
        assert second[part] == first[part]


def test_a_version_trained_on_the_log_reads_cells_as_the_one_before(server, name):
    table = "x;y\n" + "".join(f"{x},5;{x}\n" for x in range(12)) + "?;3\n"
    train(server, name, {"file": table.encode()}, target="y", missing_values="?")
    set_log(server, name, id="who")
    predict(server, name, [{"x": x, "who": x} for x in range(12)])
    send_outcomes(server, name, [{"who": x, "y": x} for x in range(12)])
    train(server, name, dataset=ok(server.post(f"{MODELS}/{name}/log/dataset"), 201)["id"], target="y")
    values = [own["value"] for own in predict(server, name, [{"x": "1,500"}, {"x": "?"}])["predictions"]]
    assert values == approx([1.5, 5.5])


def test_versions_with_different_inputs_share_a_log(server, name):
    train(server, name, **line(2))
    train(server, name, rows=[{"x": "ab"[n % 2], "z": n, "y": n} for n in range(12)], target="y")
    set_log(server, name)
    predict(server, name, [{"x": 3}], version=1)
    predict(server, name, [{"x": "a", "z": 4}], version=2)
    assert [(row["x"], row["z"], row["version"]) for row in logged(server, name)] == [
        ("3", None, 1),
        ("a", 4, 2),
    ]
    later = server.post(f"{MODELS}/{name}/log/dataset", json={"since": "2999-01-01"})
    refused(later, 422, "empty_table")


def test_a_shadow_scores_what_it_can_and_never_harms_serving(shared_server, server, name):
    train(server, name, **line(2), alias="production")
    rows = [{"x": x, "z": 1 + x % 4, "y": 3 * x} for x in range(12)]
    train(server, name, rows=rows, target="y", log=["z"], alias="rival")
    refused(server.put(f"{MODELS}/{name}/monitor", json={"log": True, "shadow": 9}), 404, "version_not_found")
    set_log(server, name, shadow="rival")
    sent = [{"x": 1, "z": 2}, {"x": 2}, {"x": 3, "z": -1}, {"x": 4, "z": "many"}, {"x": 5, "z": "3"}]
    assert [own["value"] for own in predict(server, name, sent)["predictions"]] == approx([2, 4, 6, 8, 10])
    ok(server.delete(f"{MODELS}/{name}/aliases/rival"), 204)
    predict(server, name, sent[:1])

    log = Log(Home(shared_server.home, "visitor"), monitor_of(shared_server, name))
    pieces = list(log.scan())
    assert sum(piece.rows for piece in pieces) == 6
    (scored,) = (piece for piece in pieces if piece.shadow == 2)
    assert (scored.scores[0], scored.shadow_scores[0]) == (approx([2, 10]), approx([3, 15]))
    assert monitor_of(shared_server, name).shadow_failed == 4


def test_erasing_removes_the_bytes_even_of_rows_still_in_the_buffer(shared_server, server, name):
    train(server, name, **line(2))
    set_log(server, name, id="who")
    predict(server, name, [{"x": 1, "who": "kept"}, {"x": 2, "who": 17}, {"x": 3}])
    for y in (1, 2):
        send_outcomes(server, name, [{"who": "17", "y": y}, {"who": "kept", "y": y}])
    predict(server, name, [{"x": 4, "who": 17.0}])
    erasure = ok(server.post(f"{MODELS}/{name}/log/erase", json={"ids": ["17", "unknown"]}))
    assert (erasure["predictions"], erasure["outcomes"]) == (2, 1)
    files = list((shared_server.home / "logs" / monitor_of(shared_server, name).log_id).glob("*/*"))
    assert {id for file in files for id in pl.read_parquet(file)["id"]} == {"kept", None}
    assert [(row["x"], row["y"]) for row in logged(server, name)] == [(1, 2), (3, None)]
    (event,) = ok(server.get(f"{API}/events", params={"model": name, "kind": "log_erased"}))["items"]
    assert event["details"] == {"ids": 2, "predictions": 2, "outcomes": 1}


@pytest.mark.parametrize("path", ["", "/versions/1"])
def test_a_log_goes_with_its_model(shared_server, server, name, path):
    train(server, name, **line(2))
    set_log(server, name)
    folder = shared_server.home / "logs" / monitor_of(shared_server, name).log_id
    predict(server, name, [{"x": 1}])
    ok(server.delete(f"{MODELS}/{name}{path}"), 204)
    train(server, name, **line(3))
    assert "id" not in predict(server, name, [{"x": 2}])["predictions"][0]
    set_log(server, name)
    predict(server, name, [{"x": 3}])
    assert [row["x"] for row in logged(server, name)] == [3]
    assert not folder.exists()


def test_a_full_disk_or_buffer_drops_and_counts_and_a_stop_flushes(tmp_path, database_url, monkeypatch, name):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    settings = {"log_buffer_size": 1, "database_url": database_url}
    with InProcessServer(tmp_path, **settings) as running:
        client = running.client
        train(client, name, **line(2))
        set_log(client, name)
        with monkeypatch.context() as patch:
            patch.setattr(Home, "require_room", no_room)
            assert len(predict(client, name, [{"x": 1}] * 3)["predictions"]) == 3
            assert list(Log(Home(running.home, "visitor"), monitor_of(running, name)).scan()) == []
        assert monitor_of(running, name).dropped == 3
        assert f'fitserve_log_dropped_rows_total{{model="{name}"}}' in client.get("/metrics").text
        for _ in range(200):
            predict(client, name, [{"x": 1}])
    with InProcessServer(tmp_path, **settings) as running:
        assert len(logged(running.client, name)) + monitor_of(running, name).dropped == 203
