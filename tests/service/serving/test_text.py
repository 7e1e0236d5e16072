"""A model of free text and tags, on every route."""

import csv
import json

import numpy as np
import pytest

from tests.support.calls import API, MODELS, codes, ok, predict, refused, train

ROWS = [
    {"note": "GOOD, and unheard-of w3", "tags": ["Red", "red", "new"], "x": 0.5},
    {"note": "bad w1", "tags": [], "x": 0.1},
    {"note": "", "tags": None, "x": 0.2},
]


def as_file(rows):
    return {"file": ("rows.jsonl", "\n".join(map(json.dumps, rows)))}


def simulate(count):
    random = np.random.default_rng(0)
    for row in range(count):
        good, red, x = row % 2, row % 3 == 0, random.random()
        note = " ".join([["bad", "good"][good], *(f"w{word}" for word in random.integers(0, 20, 3))])
        tags = [["blue", "red"][red], "big"][: 1 + (row % 5 > 0)]
        y = 2 * good + red + x + random.normal(0, 0.1)
        yield {"note": note if row % 11 else None, "tags": tags, "x": x, "y": y}


@pytest.fixture(scope="module")
def version(server):
    return train(server, "words", as_file(simulate(150)), target="y", text=["note", "tags"], folds=2)


def values(reply):
    return [own["value"] for own in ok(reply)["predictions"]]


def test_every_route_gives_the_same_values(server, version):
    path = f"{MODELS}/words"
    assert [own.get("words") for own in version["features"]] == [22, 3, None]
    assert ok(server.post(f"{path}/predict", json=version["example"]))["warnings"] == []
    reply = ok(predict_reply := server.post(f"{path}/predict?explain=true", json={"rows": ROWS}))
    expected = values(predict_reply)
    assert codes(reply) == ["missing_filled"] * 2
    assert expected[0] - expected[1] > 2
    for own in reply["predictions"]:
        assert own["base"] + sum(own["contributions"].values()) == pytest.approx(own["value"], abs=1e-12)
    same = ROWS[0] | {"note": "w3 good", "tags": ["red"]}
    assert predict(server, "words", [same])["predictions"][0]["value"] == pytest.approx(expected[0])
    assert values(server.post(f"{path}/predict", files=as_file(ROWS))) == pytest.approx(expected)

    cells = {"note": [own["note"] for own in ROWS], "tags": ['["red"]', "[]", ""], "x": ["0.5", "0.1", "0.2"]}
    inputs = [{"name": name, "shape": [3], "datatype": "BYTES", "data": own} for name, own in cells.items()]
    assert ok(server.post("/v2/models/words/infer", json={"inputs": inputs}))["outputs"][0][
        "data"
    ] == pytest.approx(expected)
    assert [own["datatype"] for own in ok(server.get("/v2/models/words"))["inputs"]] == [
        "BYTES",
        "BYTES",
        "FP64",
    ]
    assert '"array"' in json.dumps(ok(server.get(f"{path}/schema")))

    job = ok(server.post(f"{path}/score?wait=100", files=as_file(ROWS)), 201)
    scored = csv.DictReader(server.get(f"{API}/datasets/{job['result']['id']}/content").text.splitlines())
    assert [float(row["prediction"]) for row in scored] == pytest.approx(expected)


def test_drift_is_in_the_words_that_are_unknown(server, version):
    rows = list(simulate(150))
    assert "drift" not in codes(ok(server.post(f"{MODELS}/words/evaluate", json={"rows": rows})))
    rows = [row | {"note": "good gut bon bueno"} for row in rows]
    reply = ok(server.post(f"{MODELS}/words/evaluate", json={"rows": rows}))
    assert [own["unseen_rate"] for own in reply["drift"]] == [0.75, 0, None]
    assert codes(reply) == ["worse_than_validation", "drift"]  # Half of the rows are wrongly called good.


def test_only_json_exports_it_and_import_checks_the_vocabulary(server, version, name):
    for kind in ("onnx", "sql"):
        assert (
            "'note'"
            in refused(server.get(f"{MODELS}/words/versions/1/export?format={kind}"), 422, "cannot_export")[
                "detail"
            ]
        )
    document = ok(server.get(f"{MODELS}/words/versions/1/export?format=json"))
    ok(server.post(f"{MODELS}/{name}/import", json=document), 201)
    assert predict(server, name, ROWS)["predictions"] == predict(server, "words", ROWS)["predictions"]
    del document["checksum"], document["model"]["features"][0]["vocabulary"]["rows"][0]
    assert (
        "vocabulary.rows"
        in refused(server.post(f"{MODELS}/{name}/import", json=document), 422, "invalid_export")["detail"]
    )
