"""Exports over HTTP. tests/models/export runs every kind of model in every engine."""

import json

import pytest
from pytest import approx

from tests.models.export.engines import Onnx, Sqlite
from tests.support.calls import MODELS, example, ok, predict, refused, train
from tests.support.in_process import InProcessServer

ROWS = [{"area": 90, "age": None, "district": "harbour"}, {"area": 50.5, "age": 3, "district": "new"}]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}


@pytest.fixture(scope="module")
def houses(server):
    return train(server, "exported", example("houses"), target="price", degree=2, tags="t", description="d")


def export(server, **query):
    return server.get(f"{MODELS}/exported/versions/1/export", params=query)


def test_onnx_and_sql_give_the_servers_numbers(server, houses):
    values = [own["value"] for own in predict(server, "exported", ROWS)["predictions"]]
    expected, table = {"prediction": approx(values, rel=1e-9)}, 'a "b"; --'
    assert Onnx().run_file(export(server, format="onnx").content, COLUMNS) == expected
    query = export(server, format="sql", dialect="sqlite", table=table).text
    assert Sqlite().run_query(query, COLUMNS, {"area": "real", "age": "real"}, table) == expected
    refused(export(server, format="onnx", dialect="sqlite"), 422, "invalid_request")


def test_another_server_imports_an_identical_model(server, houses, tmp_path):
    content = json.dumps(export(server).json(), indent=1, sort_keys=True)
    with InProcessServer(tmp_path, train_workers=0) as other:
        copy = ok(other.client.post(f"{MODELS}/exported/import", files={"file": ("m.json", content)}), 201)
        assert copy == houses | {"dataset": None, "created_at": copy["created_at"]}
        here, there = (
            predict(own, "exported", ROWS, interval=0.9, explain=True) for own in (server, other.client)
        )
        assert here == there


def test_what_is_not_a_sound_export_is_refused_and_stores_nothing(server, houses, name):
    url, document = f"{MODELS}/{name}/import", export(server).json()
    refused(server.post(url, content=b"\x80\x04N."), 422, "invalid_export")
    refused(
        server.post(url, json=document | {"format_version": document["format_version"] + 1}),
        422,
        "export_too_new",
    )
    document["model"]["slots"][0][1] += 1
    assert "checksum" in refused(server.post(url, json=document), 422, "invalid_export")["detail"]
    document["model"] |= {"degree": 3}
    assert (
        "slots"
        in refused(server.post(url, json=document | {"checksum": None}), 422, "invalid_export")["detail"]
    )
    refused(server.get(f"{MODELS}/{name}"), 404, "model_not_found")
