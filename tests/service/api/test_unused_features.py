"""A feature that the lasso gives no weight is needed nowhere, and does no harm anywhere."""

import sqlite3

import numpy as np
import onnxruntime
import pytest
from pytest import approx

from tests.support.calls import MODELS, ok, predict, train

NEEDED = {"b": 2.0, "city": "north"}
WHOLE = {"a": 1e9, "b": 2.0, "colour": "new", "city": "north"}
URL = f"{MODELS}/sparse"


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 300))
    colour, north = random.choice(["red", "blue"], 300), random.random(300) < 0.5
    columns = a, b, colour, np.where(north, "north", "south"), 3 * b + 4 * north + noise / 10
    return {
        "file": (
            "table.csv",
            "\n".join(
                ["a,b,colour,city,y", *(",".join(map(str, row)) for row in zip(*columns, strict=True))]
            ),
        )
    }


@pytest.fixture(scope="module")
def version(server, table):
    pairs = '[["a", "city"], ["b", "city"]]'
    return train(server, "sparse", table, target="y", type="lasso", alpha=0.1, interactions=pairs)


@pytest.fixture
def expected(version):
    values = {"(intercept)": 1, "b": 2, "city=north": 1, "b*city=north": 2}
    return approx(sum(own["estimate"] * values.get(own["term"], 0) for own in version["coefficients"]))


def test_the_version_and_its_schema_leave_them_out(server, version):
    assert [own["name"] for own in version["features"]] == list(NEEDED)
    assert [own["name"] for own in version["unused_features"]] == ["a", "colour"]
    assert version["options"]["features"] == list(WHOLE)
    assert "colour" not in server.get(f"{URL}/schema").text and "city" in server.get(f"{URL}/schema").text


@pytest.mark.parametrize("row", [NEEDED, WHOLE])
def test_by_name_and_in_order(server, expected, row):
    reply = predict(server, "sparse", [row])
    assert (reply["predictions"][0]["value"], reply["warnings"]) == (expected, [])
    for instance in (row, list(row.values())):
        reply = ok(server.post("/v1/models/sparse:predict", json={"instances": [instance]}))
        assert reply["predictions"] == [expected]
    tensor = {"name": "x", "datatype": "BYTES", "shape": [1, len(row)], "data": list(map(str, row.values()))}
    assert ok(server.post("/v2/models/sparse/infer", json={"inputs": [tensor]}))["outputs"][0]["data"] == [
        expected
    ]


def test_a_tensor_of_numbers(server, table):
    fitted = train(server, "slope", table, target="y", type="lasso", alpha=0.5, features=["a", "b"])
    intercept, _, slope = (own["estimate"] for own in fitted["coefficients"])

    def infer(name, *data):
        tensor = {"name": name, "datatype": "FP64", "shape": [1, len(data)], "data": data}
        return server.post("/v2/models/slope/infer", json={"inputs": [tensor]})

    for reply in (infer("x", 7, 2), infer("x", 2), infer("b", 2)):
        assert ok(reply)["outputs"][0]["data"] == [approx(intercept + 2 * slope)]
    assert "lacks the feature 'b'" in infer("a", 2).json()["error"]


@pytest.mark.parametrize("row", [NEEDED, WHOLE])
def test_onnx_and_sql(server, expected, row):
    session = onnxruntime.InferenceSession(server.get(f"{URL}/versions/1/export?format=onnx").content)
    assert session.run(None, {name: np.array([[value]]) for name, value in row.items()})[0].item() == expected
    query = server.get(f"{URL}/versions/1/export?format=sql&dialect=sqlite&table=t").text
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({', '.join(row)})")
    database.execute(f"INSERT INTO t VALUES ({', '.join('?' * len(row))})", list(row.values()))
    assert database.execute(query).fetchone()[-1] == expected
    database.close()


def test_an_import_remembers_them(server, expected):
    ok(server.post(f"{MODELS}/moved/import", json=ok(server.get(f"{URL}/versions/1/export"))), 201)
    reply = ok(server.post("/v1/models/moved:predict", json={"instances": [list(WHOLE.values())]}))
    assert reply["predictions"] == [expected]
