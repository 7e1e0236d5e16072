"""Each limit is a setting, and what passes it gets a refusal that names the setting or the count."""

import gzip
from math import comb

import pytest

from tests.support.calls import API, MODELS, line, ok, refused, slope_of, train
from tests.support.in_process import InProcessServer
from tests.support.servers import until

LIMITS = {
    "max_upload_size": "200kB",
    "max_json_size": "150kB",
    "max_json_depth": 5,
    "max_predict_size": "100kB",
    "max_predict_backlog": "100kB",
    "max_predict_rows": 3,
    "max_predict_values": 5,
    "max_columns": 3,
    "max_terms": 5,
    "max_classes": 3,
    "upload_idle_seconds": 2,
}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    with InProcessServer(tmp_path_factory.mktemp("tight"), **LIMITS) as server:
        train(server.client, "line", **line(2))
        yield server


def start_post(server, path, length, sent):
    connection = server.connect()
    connection.sendall(
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode() + sent
    )
    return connection


def test_a_table_is_limited_as_sent_and_once_unpacked(tight):
    post, big = tight.client.post, b"x,y\n" + b"1,2\n" * 60_000
    for content in (big, iter([big])):
        problem = refused(post(f"{API}/datasets", content=content), 413, "body_too_large")
        assert "FITSERVE_MAX_UPLOAD_SIZE" in problem["detail"]
    refused(post(f"{API}/datasets", content=gzip.compress(big)), 413, "unpacked_too_large")
    refused(post(f"{API}/datasets", json=[{"x": 1}] * 20_000), 413, "body_too_large")
    refused(post(f"{API}/datasets", content="a,b,c,d\n1,2,3,4\n"), 422, "too_many_columns")
    refused(post(f"{API}/datasets", json=[{"x": [[[[[[1]]]]]]}]), 422, "nested_too_deep")


def test_a_declared_length_is_refused_before_the_body_comes(tight):
    with start_post(tight, f"{API}/datasets", 10**12, b"") as connection:
        assert connection.recv(4096).startswith(b"HTTP/1.1 413")


def test_a_prediction_is_limited_in_bytes_in_rows_and_in_the_size_of_its_reply(tight):
    post, url = tight.client.post, f"{MODELS}/line/predict"
    refused(post(url, content=b"x\n" + b"1\n" * 60_000), 413, "body_too_large")
    ok(post(url, json={"rows": [{"x": 1}] * 3}))
    refused(post(url, json={"rows": [{"x": 1}] * 4}), 413, "too_many_rows")
    refused(post(f"{url}?explain=true", json={"rows": [{"x": 1}] * 3}), 413, "too_many_rows")


def test_large_predictions_wait_their_turn_and_one_that_stalls_loses_it(tight):
    url, padded = f"{MODELS}/line/predict", b'{"rows": [{"x": 1}]}'.ljust(90_000)
    with start_post(tight, url, 90_000, padded[:80_000]) as stalled:
        until(lambda: tight.client.post(url, content=padded).status_code == 429)
        assert slope_of(tight.client, "line") == 2
        assert stalled.recv(4096).startswith(b"HTTP/1.1 408")
    ok(tight.client.post(url, content=padded))


def test_a_model_is_limited_in_terms_and_classes(tight):
    url = f"{MODELS}/m/train"
    refused(tight.client.post(url, json=line(1) | {"degree": 9}), 422, "too_many_terms")
    refused(tight.client.post(url, json=line(1) | {"type": "softmax"}), 422, "too_many_classes")


def test_degree_ten_on_two_hundred_columns_is_refused_at_once_with_its_count(server, name):
    rows = [{f"x{j}": row * j + row for j in range(200)} | {"y": row} for row in range(4)]
    request = {"rows": rows, "target": "y", "degree": 10, "interactions": True}
    problem = refused(server.post(f"{MODELS}/{name}/train", json=request), 422, "too_many_terms")
    assert f"{comb(210, 10):,} terms" in problem["detail"]
    assert ok(server.get(f"{API}/jobs?model={name}"))["items"] == []


def test_the_queue_is_limited(tmp_path):
    with InProcessServer(tmp_path, train_workers=0, max_queued_jobs=1) as server:
        post = server.client.post
        job = ok(post(f"{MODELS}/m/train", json=line(1)), 202)
        refused(post(f"{MODELS}/m/train", json=line(1)), 429, "queue_full")
        ok(post(f"{API}/jobs/{job['id']}/cancel"))
        ok(post(f"{MODELS}/m/train", json=line(1)), 202)
