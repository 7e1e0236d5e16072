import subprocess
import sys

import pytest

from tests.support.calls import MODELS, codes, line, ok, refused, slope_of, train

WIDER = {"target": "y", "rows": [{"x": x, "z": x % 3, "y": x + x % 3} for x in range(12)]}


@pytest.fixture
def model(server, name):
    """The path of a model whose versions 1, 2 and 3 have those slopes."""
    for slope in (1, 2, 3):
        train(server, name, **line(slope))
    return f"{MODELS}/{name}"


def test_production_serves_once_it_is_set_and_a_pinned_version_always(server, name, model):
    assert slope_of(server, name) == 3
    ok(server.put(f"{model}/aliases/production", content='{"version": 2}'))
    assert [slope_of(server, name, **query) for query in ({}, {"version": 1}, {"version": "latest"})] == [
        2,
        1,
        3,
    ]
    summary = ok(server.get(model))
    assert (summary["default_version"], summary["latest_version"], summary["aliases"]) == (
        2,
        3,
        {"production": 2},
    )
    train(server, name, **line(4), alias="production")
    assert slope_of(server, name) == 4
    ok(server.delete(f"{model}/aliases/production"), 204)
    refused(server.get(f"{model}/aliases/production"), 404, "alias_not_found")


def test_each_rollback_goes_one_step_further_back(server, name, model):
    alias = f"{model}/aliases/production"
    for version in (1, 3, 3, 2):
        ok(server.put(alias, json={"version": version}))
    refused(server.post(f"{alias}/rollback", json={"expected_version": 3}), 409, "alias_moved")
    for version in (3, 1):
        assert ok(server.post(f"{alias}/rollback"))["version"] == slope_of(server, name) == version
    refused(server.post(f"{alias}/rollback"), 409, "no_earlier_version")
    history = [(move["action"], move["version"]) for move in ok(server.get(alias))["history"]]
    assert history == [("rollback", 1), ("rollback", 3), ("set", 2), ("set", 3), ("set", 1)]

    ok(server.put(alias, json={"version": "latest"}))
    ok(server.delete(f"{model}/versions/1"), 204)
    assert "deleted" in refused(server.post(f"{alias}/rollback"), 409, "no_earlier_version")["detail"]


def test_a_move_is_refused_if_the_alias_is_not_where_it_was_expected(server, model):
    alias = f"{model}/aliases/staging"
    refused(server.put(alias, json={"version": 2, "expected_version": 1}), 409, "alias_moved")
    ok(server.put(alias, json={"version": 1, "expected_version": 0}))
    refused(server.put(alias, json={"version": 3, "expected_version": 2}), 409, "alias_moved")
    for wrong in (
        {"json": {"version": 3, "expected": 2}},
        {"json": {"version": 3}, "params": {"expected_version": 2}},
    ):
        refused(server.put(alias, **wrong), 422, "invalid_request")
    assert ok(server.put(alias, json={"version": 3, "expected_version": 1}))["version"] == 3
    for body in ({}, {"version": True}, {"version": 10**30}, {"version": -1}, [3]):
        refused(server.put(alias, json=body), 422, "invalid_request")
    refused(server.put(f"{model}/aliases/latest", json={"version": 1}), 422, "invalid_request")


def test_a_version_that_needs_new_inputs_must_be_forced(server, name):
    alias = f"{MODELS}/{name}/aliases/production"
    train(server, name, **line(1), alias="production")
    train(server, name, **WIDER)
    assert "'z'" in refused(server.put(alias, json={"version": 2}), 409, "new_inputs")["detail"]
    ok(server.put(alias, json={"version": 2, "force": True}))
    ok(server.put(alias, json={"version": 1}))
    assert "new_inputs" in codes(train(server, name, **WIDER, alias="production"))


def test_deletion_takes_effect_at_once_and_frees_no_number(shared_server, server, name, model):
    ok(server.put(f"{model}/aliases/staging", json={"version": 1}))
    refused(server.delete(f"{model}/versions/1"), 409, "in_use")
    assert slope_of(server, name, version=3) == slope_of(server, name) == 3
    ok(server.delete(f"{model}/versions/latest"), 204)
    assert slope_of(server, name) == 2
    refused(server.post(f"{model}/predict?version=3", json=[]), 404, "version_not_found")

    ok(server.delete(model), 204)
    refused(server.post(f"{model}/predict", json=[]), 404, "model_not_found")
    assert not list(shared_server.home.glob(f"registry/{name}/*"))
    assert train(server, name, **line(5))["version"] == 4
    assert ok(server.get(model))["aliases"] == {}


def test_pages_hold_summaries_and_lose_nothing(server, name, model, plane):
    def walk(path, key):
        query, seen = {"limit": 2}, []
        while True:
            page = ok(server.get(path, params=query))
            assert all("coefficients" not in item for item in page["items"])
            seen += [item[key] for item in page["items"]]
            if page["next"] is None:
                return seen
            query["cursor"] = page["next"]

    assert walk(f"{model}/versions", "version") == [3, 2, 1]
    names = walk(MODELS, "name")
    assert names == sorted(set(names)) and {name, plane} <= set(names)
    for query in ("cursor=x", "limit=0", "limt=5"):
        refused(server.get(f"{model}/versions?{query}"), 422, "invalid_request")


def test_a_misspelt_model_is_told_the_nearest(server, plane):
    assert "'plane'" in refused(server.get(f"{MODELS}/plame"), 404, "model_not_found")["detail"]


def test_a_file_that_has_changed_is_not_loaded(shared_server, server, name, model):
    folder = shared_server.home / "registry" / name
    (folder / "1" / "model.joblib").write_bytes((folder / "2" / "model.joblib").read_bytes())
    refused(server.post(f"{model}/predict?version=1", json=[{"x": 1}]), 503, "damaged_model")
    assert slope_of(server, name, version=2) == 2


def test_a_model_file_opens_with_joblib_and_numpy_alone(shared_server, plane):
    script = (
        "import sys, joblib; sys.modules.update(models=None, service=None, pydantic=None, scipy=None);"
        "print(joblib.load(sys.argv[1])['format'])"
    )
    file = shared_server.home / "registry" / plane / "1" / "model.joblib"
    assert subprocess.check_output([sys.executable, "-c", script, file], text=True) == "2\n"
