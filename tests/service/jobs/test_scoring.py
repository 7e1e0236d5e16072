import numpy as np
import polars as pl
from pytest import approx

from tests.support.calls import API, MODELS, codes, ids, line, ok, refused, train


def content_of(server, job):
    return pl.read_parquet(server.get(f"{API}/datasets/{job['result']['id']}/content?format=parquet").content)


def test_a_table_beyond_the_limit_of_predict_is_scored_in_order(server, plane):
    count, strangers = 300_000, [5, 299_990]
    table = "id,a,b,c\n" + "".join(
        f"{i:07},{i % 6},{i % 4},{'new' if i in strangers else '01'}\n" for i in range(count)
    )
    refused(server.post(f"{MODELS}/{plane}/predict", content=table), 413, "too_many_rows")
    job = ok(server.post(f"{MODELS}/{plane}/score?wait=100", content=table), 201)
    scored = content_of(server, job)
    index = np.arange(count)
    assert (job["kind"], job["version"], scored.columns) == ("score", 1, ["id", "a", "b", "c", "prediction"])
    assert scored["id"].to_list() == [f"{i:07}" for i in range(count)]
    expected = 1 + 2 * (index % 6) - 3 * (index % 4) + np.isin(index, strangers) * 10 / 3
    np.testing.assert_allclose(scored["prediction"], expected, atol=1e-9)
    [warning] = job["result"]["warnings"]
    assert (warning["code"], warning["count"], warning["rows"]) == ("unseen_level", 2, strangers)


def test_a_stored_dataset_is_scored_by_the_models_types(server, plane):
    dataset = ok(server.post(f"{API}/datasets", content="A,b,c\n0,0,1\n1,0,1\n"), 201)["id"]
    job = ok(server.post(f"{MODELS}/{plane}/score?wait=60&interval=0.9", json={"dataset": dataset}), 201)
    scored = content_of(server, job)
    assert scored.columns == ["A", "b", "c", "prediction", "prediction_lower", "prediction_upper"]
    assert scored["prediction"].to_list() == approx([11, 13])


def test_what_the_model_cannot_score_is_refused_with_no_job(server, plane):
    url = f"{MODELS}/{plane}/score"
    before = ids(server, "jobs"), ids(server, "datasets")
    refused(server.post(url, content="a,b\n1,2\n"), 422, "missing_feature")
    refused(
        server.post(url, json={"rows": [{"a": 1, "b": 1, "c": "x"}, {"a": 1, "bb": 1, "c": "x"}]}),
        422,
        "missing_feature",
    )
    refused(server.post(url, content="a,b,c\n1,two,x\n"), 422, "invalid_cell")
    refused(server.post(f"{url}?threshold=0.5", content="a,b,c\n1,2,x\n"), 422, "invalid_option")
    assert (ids(server, "jobs"), ids(server, "datasets")) == before


def test_a_refused_row_deep_in_a_table_is_named_by_its_line(server, name):
    train(server, name, **line(2), missing="error")
    table = "x,z\n" + "1,1\n" * 299_000 + ",1\n"
    problem = refused(server.post(f"{MODELS}/{name}/score?wait=60", content=table), 422, "missing_value")
    assert [(place["row"], place["line"]) for place in problem["errors"]] == [(299_000, 299_002)]


def test_evaluate_decides_between_two_versions(server, name):
    train(server, name, **line(2), alias="production")
    train(server, name, **line(3))
    url = f"{MODELS}/{name}/evaluate"
    rows = [{"x": x, "y": 3 * x + 1} for x in range(1, 11)]
    before = ids(server, "datasets")
    reply = ok(server.post(f"{url}?version=latest&against=production", json={"rows": rows}))
    old_squares = np.mean([(x + 1) ** 2 for x in range(1, 11)])
    assert (reply["version"], reply["metrics"]["rmse"]) == (2, approx(1))
    against = reply["against"]
    assert (against["version"], against["metrics"]["rmse"], against["better"]) == (
        1,
        approx(old_squares**0.5),
        True,
    )
    assert against["lower"] < against["difference"] < against["upper"] < 0
    assert "trained_on_this_table" not in codes(reply)
    assert ids(server, "datasets") == before


def test_evaluate_warns_of_the_training_table_and_needs_no_target(server, name):
    version = train(server, name, **line(2))
    url = f"{MODELS}/{name}/evaluate"
    for body in ({"rows": line(2)["rows"]}, {"dataset": version["dataset"]}):
        assert "trained_on_this_table" in codes(ok(server.post(url, json=body)))
    reply = ok(server.post(url, files={"file": "X\n100\n200\n"}))
    assert (reply["metrics"], [drift["feature"] for drift in reply["drift"]]) == (None, ["x"])
    refused(server.post(url, content="z,y\n1,2\n"), 422, "missing_feature")
    refused(server.post(url, json={"rows": [{"x": 1, "y": 2}, {"xx": 1, "y": 2}]}), 422, "missing_feature")
