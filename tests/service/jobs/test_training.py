import json

import pytest
from pytest import approx

from tests.support.calls import (
    API,
    AS_CURL_D,
    MODELS,
    codes,
    endless,
    example,
    ids,
    job_of,
    line,
    ok,
    refused,
    slope_of,
    train,
)
from tests.support.servers import until

LINE_CSV = "x,y\n" + "".join(f"{x},{2 * x}\n" for x in range(12))


@pytest.fixture
def url(name):
    return f"{MODELS}/{name}/train"


def test_a_job_is_accepted_and_can_be_followed(server, name, url):
    response = server.post(url, json=line(2) | {"description": "first", "tags": {"team": "a"}})
    assert ok(response, 202)["status"] == "queued"
    job = ok(server.get(response.headers["Location"], params={"wait": 60}))
    assert (job["status"], job["progress"]["fraction"], job["error"]) == ("succeeded", 1, None)
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    version = job["result"]
    assert version == ok(server.get(f"{MODELS}/{name}/versions/1"))
    assert (version["description"], version["tags"], version["dataset"]) == (
        "first",
        {"team": "a"},
        job["dataset"],
    )
    assert {c["term"]: c["estimate"] for c in version["coefficients"]} == approx(
        {"(intercept)": 0, "x": 2}, abs=1e-9
    )
    [listed] = ok(server.get(f"{API}/jobs", params={"model": name}))["items"]
    assert listed["result"]["version"] == 1 and "coefficients" not in listed["result"]
    refused(server.post(f"{API}/jobs/{job['id']}/cancel"), 409, "job_finished")


@pytest.mark.parametrize(
    "body",
    [
        {"files": {"file": ("t.csv", LINE_CSV)}, "data": {"target": "y", "alpha": "", "wait": "60"}},
        {"content": LINE_CSV, "params": {"target": "y", "wait": 60}},
        {"content": json.dumps(line(2)), "params": {"wait": 60}},
        {"json": {"target": "y", "columns": ["x", "y"], "rows": [[x, 2 * x] for x in range(9)], "wait": 60}},
        {"json": {"x": [1, 2, 3, 4], "y": [2, 4, 6, 8]}, "params": {"target": "y", "wait": 60}},
    ],
)
def test_every_form_of_request_trains_the_same_model(server, name, url, body):
    ok(server.post(url, **body), 201)
    assert slope_of(server, name) == 2


def test_a_stored_dataset_trains_and_its_model_outlives_it(server, name, url):
    dataset = ok(server.post(f"{API}/datasets", content=LINE_CSV), 201)["id"]
    train(server, name, dataset=dataset, target="y")
    ok(server.post(f"{url}?wait=60", data={"dataset": dataset, "target": "y"}), 201)
    refused(
        server.post(url, json={"dataset": dataset, "target": "y", "delimiter": ";"}), 422, "invalid_request"
    )
    ok(server.delete(f"{API}/datasets/{dataset}"), 204)
    assert slope_of(server, name) == 2


def test_a_form_takes_lists_and_maps_as_repeats_or_json(server, name):
    fields = {"features": ["area", '["age", "district"]'], "alpha": ["0.001", "0.1"], "tags": '{"run": 7}'}
    version = train(
        server, name, example("houses"), target="price", interactions='[["area", "age"]]', **fields
    )
    assert [feature["name"] for feature in version["features"]] == ["area", "age", "district"]
    assert {point["alpha"] for point in version["search"]} == {0.001, 0.1}
    assert "area*age" in [coefficient["term"] for coefficient in version["coefficients"]]
    assert version["tags"] == {"run": 7}


def test_a_name_that_looks_like_json_or_a_number_stays_a_name(server, name):
    table = '"[""a""]",2024,a\n' + "".join(f"{x},{2 * x},{x % 3}\n" for x in range(12))
    version = train(server, name, {"file": table}, target="2024", features='["a"]', header="1")
    assert (version["target"], [feature["name"] for feature in version["features"]]) == ("2024", ['["a"]'])


def test_a_doubt_in_reading_shows_in_the_version(server, name):
    assert "lines_left_out" in codes(train(server, name, {"file": f"Sales report\n\n{LINE_CSV}"}, target="y"))


@pytest.mark.parametrize(
    ("body", "status", "code", "hint"),
    [
        ({"json": line(2) | {"alhpa": 1}}, 422, "unknown_option", "'alpha'"),
        ({"json": line(2) | {"type": "ridg"}}, 422, "invalid_option", "'ridge'"),
        ({"json": line(2) | {"alias": "latest"}}, 422, "invalid_option", "alias"),
        ({"json": line(2) | {"target": "yy"}}, 422, "unknown_column", "'y'"),
        ({"json": line(0)}, 422, "constant_target", "'y'"),
        ({"json": line(2), "params": {"target": "x"}}, 422, "invalid_option", "both"),
        ({"json": line(2), "params": {"wait": -1}}, 422, "invalid_request", "wait"),
        ({"json": line(2) | {"dataset": "ds_0"}}, 422, "invalid_request", "both"),
        ({"json": {"target": "y", "features": ["x"]}}, 422, "invalid_request", "no table"),
        ({"json": {"target": "y", "rows": []}}, 422, "empty_table", "rows"),
        ({"json": {"target": "y", "dataset": "../x"}}, 404, "dataset_not_found", "../x"),
        ({"content": LINE_CSV}, 422, "invalid_option", "'target' is required"),
        ({"content": '{"target": '}, 400, "malformed_body", "JSON"),
        ({"files": {"file": (None, "data/t.csv")}, "data": {"target": "y"}}, 422, "invalid_request", "@"),
        ({"content": "x,y1,2", "headers": AS_CURL_D}, 422, "invalid_request", "--data-binary"),
        ({"files": {"table": ("t.csv", LINE_CSV)}}, 422, "invalid_request", "`file`"),
        ({"files": {"file": b"%PDF-1.7\n"}, "data": {"target": "y"}}, 422, "unsupported_format", "PDF"),
    ],
)
def test_what_can_be_refused_at_once_leaves_nothing(shared_server, server, url, body, status, code, hint):
    before = ids(server, "jobs"), ids(server, "datasets")
    assert hint in refused(server.post(url, **body), status, code)["detail"]
    assert (ids(server, "jobs"), ids(server, "datasets")) == before
    assert not list(shared_server.home.glob("scratch/**/upload"))


def test_a_failed_job_gives_its_error_and_keeps_no_table(server, name, url):
    before = ids(server, "datasets")
    form = {"target": "y", "weights": "w"}
    table = "x,y,w\n1,1,1\n2,3,1\n3,2,-1\n4,5,1\n"
    response = server.post(f"{url}?wait=60", files={"file": table}, data=form)
    problem = refused(response, 422, "invalid_weights")
    assert [place["line"] for place in problem["errors"]] == [4]
    job = ok(server.get(response.headers["Location"]))
    assert (job["status"], job["error"]["detail"]) == ("failed", problem["detail"])
    assert ids(server, "datasets") == before
    refused(server.get(f"{MODELS}/{name}"), 404, "model_not_found")


def test_a_running_job_shows_progress_holds_its_dataset_and_can_be_cancelled(server, name, url):
    job = ok(server.post(f"{url}?wait=0.05", json=endless()), 202)
    until(lambda: job_of(server, job)["progress"]["stage"] not in ("queued", "starting"))
    refused(server.delete(f"{API}/datasets/{job['dataset']}"), 409, "in_use")
    assert job["id"] in refused(server.get(f"{MODELS}/{name}"), 404, "model_not_found")["detail"]
    for _ in range(2):
        assert ok(server.post(f"{API}/jobs/{job['id']}/cancel"))["status"] == "cancelled"
    assert train(server, name, **line(3))["version"] == 1


def test_an_idempotency_key_returns_the_first_job(server, name, url):
    def send(table, wait):
        body = {"files": {"file": table}, "data": {"target": "y"}}
        return server.post(url, params={"wait": wait}, headers={"Idempotency-Key": name}, **body)

    first = ok(send(LINE_CSV, 0), 202)
    again = ok(send(LINE_CSV, 60), 201)
    assert (again["id"], again["result"]["version"]) == (first["id"], 1)
    refused(send(LINE_CSV + "20,40\n", 0), 422, "idempotency_mismatch")
    assert len(ok(server.get(f"{API}/jobs", params={"model": name}))["items"]) == 1


@pytest.mark.parametrize("bad", ["Price", "1st", "a.b", "a" * 64, "a%0A", "%2E%2E"])
def test_a_bad_model_name_is_refused(server, bad):
    refused(server.post(f"{MODELS}/{bad}/train", json=line(2)), 422, "invalid_request")
    refused(server.post(f"{MODELS}/{bad}/predict", json={"rows": []}), 422, "invalid_request")
