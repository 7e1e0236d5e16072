"""JSON that is large once parsed is answered by a reader, with the reply and the log that a thread would give."""

import json
import struct

import pytest
from pytest import approx

from service.api import large_json
from service.serving.served import Served
from tests.support.calls import MODELS, line, ok, refused, train
from tests.support.logs import logged, set_log

PADDING = b" " * 2**20


@pytest.fixture
def apart(monkeypatch):
    """From its call on, a padded body is large enough, and only another process can predict."""

    def begin():
        monkeypatch.setattr(large_json, "APART_BYTES", len(PADDING))
        monkeypatch.delattr(Served, "predict")

    return begin


def padded(document):
    return json.dumps(document).encode() + PADDING


def tensor(name, **rest):
    return {"name": name, "datatype": "FP64", "shape": [1, 1], **rest}


def test_every_route_answers_and_logs_from_a_reader(server, name, apart):
    url = f"{MODELS}/{name}/predict"
    train(server, name, target="y", columns=["z", "y"], rows=[[z, 5 * z] for z in range(20)])
    train(server, name, **line(2))
    set_log(server, name, shadow=1)
    apart()

    def post(path, content, **headers):
        return ok(server.post(path, content=content, headers=headers))

    replies = [
        post(url, padded({"rows": [{"x": 1, "z": 11}]})),
        post(url, padded([{"x": "2", "z": 12}])),
        post(url, b'{"x": 3, "z": 13}\n{"x": 4, "z": 14}\n' + PADDING),
    ]
    answers = [(own["id"], own["value"]) for reply in replies for own in reply["predictions"]]
    reply = post(f"/v1/models/{name}:predict", padded({"instances": [{"x": 5, "z": 15}]}))
    answers += zip(reply["id"], reply["predictions"], strict=True)
    head = padded({"inputs": [tensor("x", data=[6]), tensor("z", parameters={"binary_data_size": 8})]})
    length = {"Inference-Header-Content-Length": str(len(head))}
    outputs = post(f"/v2/models/{name}/infer", head + struct.pack("<d", 16), **length)["outputs"]
    answers += zip(outputs[-1]["data"], outputs[0]["data"], strict=True)

    assert [value for _, value in answers] == approx([2, 4, 6, 8, 10, 12])
    assert len(dict(answers)) == 6
    rows = logged(server, name)
    assert {row["prediction_id"]: row["prediction"] for row in rows} == approx(dict(answers))
    assert sorted((row["x"], row["z"]) for row in rows) == [(x, 10 + x) for x in range(1, 7)]


def test_a_refusal_comes_back_from_a_reader_whole(server, name, apart):
    url, body = f"{MODELS}/{name}/predict", padded({"rows": [{"x": 1}, {"x": "tall"}]})
    train(server, name, **line(2))
    in_thread = refused(server.post(url, content=body), 422, "invalid_cell")
    apart()
    assert server.post(url, content=body).json() == in_thread
    assert in_thread["errors"][0]["row"] == 1
