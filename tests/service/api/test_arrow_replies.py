"""Arrow and Parquet replies hold all that the JSON reply does."""

import io
import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fitserve import Client
from tests.service.monitoring.test_every_type import draw
from tests.support.calls import MODELS, line, ok, refused, train
from tests.support.logs import logged, set_log

STREAM = "application/vnd.apache.arrow.stream"
READERS = {
    STREAM: lambda content: pa.ipc.open_stream(content).read_all(),
    "application/vnd.apache.arrow.file": lambda content: pa.ipc.open_file(content).read_all(),
    "application/vnd.apache.parquet": lambda content: pq.read_table(io.BytesIO(content)),
}
EXPLAINED = {"explain": True, "reasons": 2}
CASES = {
    "least squares": ("amount", {}, {"interval": 0.9, **EXPLAINED}),
    "no bounds of the mean": ("amount", {"type": "ridge", "alpha": 0.1}, {"interval": 0.9}),
    "quantile": ("amount", {"type": "quantile", "quantiles": [0.1, 0.9]}, EXPLAINED),
    "logistic": ("is_high", {"type": "logistic"}, {"threshold": 0.2, **EXPLAINED}),
    "softmax": ("half_grade", {"type": "softmax"}, {"top_k": 2, **EXPLAINED}),
    "multilabel": ("moods", {"type": "multilabel"}, EXPLAINED),
}
ROWS = [
    {"x": 0.5, "kind": "a", "id": 7},
    {"x": None, "kind": "new", "id": 8},
    {"x": -40.0, "kind": "b", "id": None},
]


def read(response):
    table = READERS[response.headers["content-type"]](response.content)
    head = json.loads(table.schema.metadata[b"fitserve"])
    del head["classes"]
    return head | {"predictions": table.to_pylist(maps_as_pydicts="strict")}


@pytest.mark.parametrize(("target", "options", "asked"), CASES.values(), ids=CASES)
def test_each_form_holds_what_json_does(shared_server, server, name, target, options, asked):
    rows = [row | {"is_high": row["grade"] > 0, "half_grade": row["grade"] / 2} for row in draw(0)]
    train(server, name, rows=rows, target=target, features=["x", "kind"], **options)
    url = f"{MODELS}/{name}/predict"
    for sent, query in [(ROWS, {}), (ROWS, asked | {"keep": ["id", "kind"]}), ([], asked)]:
        expected = server.post(url, json={"rows": sent}, params=query)
        assert len(ok(expected)["warnings"]) == len(sent)
        for form in READERS:
            reply = server.post(url, json={"rows": sent}, params=query, headers={"Accept": form})
            assert (reply.headers["content-type"], read(reply)) == (form, expected.json())
            for header in ("fitserve-version", "fitserve-warnings"):
                assert reply.headers.get(header) == expected.headers.get(header)
    with Client(shared_server.url) as client:
        for query in ({}, asked, {"keep": "id"}):  # As text, which tells 1 from 1.0.
            assert repr(client.predict(name, pl.DataFrame(ROWS), **query)) == repr(
                client.predict(name, ROWS, **query)
            )
        assert (
            client.predict_arrow(name, ROWS)["predictions"].to_pylist()
            == client.predict(name, ROWS)["predictions"]
        )


def test_kept_values_of_several_types_are_json_text(server, plane):
    rows = [{"a": 1, "b": 1, "c": "x", "id": id} for id in (1, "1", None, {"k": [True]})]
    reply = read(server.post(f"{MODELS}/{plane}/predict?keep=id", json=rows, headers={"Accept": STREAM}))
    assert [own["keep"]["id"] for own in reply["predictions"]] == ["1", '"1"', None, '{"k":[true]}']


def test_an_error_is_still_a_problem_document(server, plane):
    reply = server.post(f"{MODELS}/{plane}/predict", json=[{"a": 1}], headers={"Accept": STREAM})
    refused(reply, 422, "missing_feature")


def test_a_frame_is_logged_under_its_own_ids_or_those_of_the_reply(shared_server, server, name):
    train(server, name, **line(2))
    frame = pl.DataFrame({"x": [1.0, 2.0], "number": [2**60 + 1, 5], "text": ["a", "b"]})
    with Client(shared_server.url) as client:
        set_log(server, name)
        given = [own["id"] for own in client.predict(name, frame)["predictions"]]
        assert "id" not in client.predict(name, frame, log=False)["predictions"][0]
        for id in ("number", "text"):
            set_log(server, name, id=id)
            client.predict(name, frame)
    ids = [row.get("prediction_id") or row.get("text") for row in logged(server, name)]
    assert ids == [*given, str(2**60 + 1), "5", "a", "b"]
