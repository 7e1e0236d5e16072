"""However a JSON request is packed, its options apply or are named in a warning."""

import gzip
import json

import pytest

from tests.support.calls import API, MODELS, codes, line, ok, refused, train
from tests.support.in_process import InProcessServer

ROWS = [{"town": "Zürich", "n": -999}, {"town": "Genève", "n": 2}]


def packed(body, encoding, zipped):
    content = json.dumps(body, ensure_ascii=False).encode(encoding or "utf-8")
    return {
        "content": gzip.compress(content) if zipped else content,
        "params": {} if encoding is None else {"encoding": encoding},
    }


def stored_rows(client, dataset):
    return ok(client.get(f"{API}/datasets/{dataset['id']}/content?format=json"))["rows"]


@pytest.mark.parametrize(
    ("encoding", "zipped"), [("utf-8", False), ("", False), ("cp1252", False), (None, True), ("utf-16", True)]
)
def test_a_packed_request_keeps_its_options(server, encoding, zipped):
    def post(path, body, **query):
        sent = packed(body, encoding, zipped)
        return server.post(path, content=sent["content"], params=sent["params"] | query)

    dataset = ok(post(f"{API}/datasets", {"name": "été", "missing_values": ["-999"], "rows": ROWS}), 201)
    assert (dataset["name"], codes(dataset).count("keys_left_out")) == ("été", 0)
    assert stored_rows(server, dataset) == [{"town": "Zürich", "n": None}, ROWS[1]]

    job = ok(post(f"{MODELS}/packed/train", line(2) | {"type": "ridge", "alpha": 0}, wait=60), 201)
    assert job["result"]["type"] == "ridge"
    assert ok(post(f"{MODELS}/packed/evaluate", {"dataset": job["dataset"]}))["rows"] == 12
    refused(post(f"{MODELS}/packed/evaluate", {"version": 99, "rows": [{"x": 1}]}), 404, "version_not_found")
    reply = ok(post(f"{MODELS}/packed/predict", {"decimal": ",", "rows": [{"x": "1,500"}]}))
    assert reply["predictions"][0]["value"] == pytest.approx(3)


def test_an_encoding_inside_the_body_does_not_garble_it(server):
    dataset = ok(server.post(f"{API}/datasets", json={"encoding": "cp1252", "rows": ROWS}), 201)
    assert stored_rows(server, dataset) == ROWS


def test_gzipped_json_that_is_only_a_table_is_predicted(server):
    train(server, "unpacked", **line(2))
    for text in (b'{"x": [1, 2]}', b'{"x": 1}\n{"x": 2}\n', b'[{"x": 1}, {"x": 2}]'):
        reply = ok(server.post(f"{MODELS}/unpacked/predict", content=gzip.compress(text)))
        assert [own["value"] for own in reply["predictions"]] == pytest.approx([2, 4])


def test_json_that_is_read_as_a_file_warns_of_its_options(tmp_path):
    with InProcessServer(tmp_path, train_workers=0, max_json_size=2000) as server:
        for sent in (
            packed({"rows": ROWS * 100, "name": "mine"}, None, True),
            {"files": {"file": json.dumps({"name": "mine", "rows": [[1]], "columns": ["n"]})}},
        ):
            warnings = ok(server.client.post(f"{API}/datasets", **sent), 201)["warnings"]
            assert ["'name'" in own["message"] for own in warnings if own["code"] == "keys_left_out"] == [
                True
            ]


def test_json_that_is_not_utf_8_is_told_of_encoding(server):
    body, headers = '{"rows": [{"é": 1}]}'.encode("latin-1"), {"Content-Type": "application/json"}
    problem = refused(server.post(f"{API}/datasets", content=body, headers=headers), 400, "malformed_body")
    assert "`encoding`" in problem["detail"]
