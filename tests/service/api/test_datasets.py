import gzip
import io

import polars as pl
import pytest

from tests.support.calls import API, ids, ok, refused

DATASETS = f"{API}/datasets"
ROWS = [{"zip": "01234", "n": 1.5, "ok": True}, {"zip": "99999", "n": None, "ok": False}]
CSV = "zip,n,ok\n01234,1.5,true\n99999,NA,false\n"


def saved_as(method):
    file = io.BytesIO()
    getattr(pl.DataFrame(ROWS), method)(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "body",
    [
        {"files": {"file": ("t.csv", CSV)}},
        {"files": {"file": (None, CSV)}},
        {
            "files": {"file": CSV.replace(",", ";").replace("NA", "-9")},
            "data": {"missing_values": ["-9", "-8"]},
        },
        {"content": gzip.compress(CSV.encode())},
        {"content": iter([CSV[:12].encode(), CSV[12:].encode()])},
        {"content": saved_as("write_parquet")},
        {"content": saved_as("write_ndjson")},
        {"json": {"rows": ROWS}},
        {"json": ROWS},
        {"json": {"columns": list(ROWS[0]), "rows": [list(row.values()) for row in ROWS]}},
    ],
)
def test_every_form_of_upload_stores_the_same_table(server, body):
    response = server.post(DATASETS, **body)
    dataset = ok(response, 201)
    columns = [(column["name"], column["type"], column["missing"]) for column in dataset["columns"]]
    assert columns == [("zip", "text", 0), ("n", "number", 1), ("ok", "boolean", 0)]
    assert ok(server.get(response.headers["Location"])) == dataset
    assert ok(server.get(f"{DATASETS}/{dataset['id']}/content?format=json")) == {"rows": ROWS}


def test_a_dataset_is_listed_downloaded_and_deleted(shared_server, server):
    dataset = ok(server.post(DATASETS, files={"file": ("../../ventes é.csv", CSV)}), 201)
    path = f"{DATASETS}/{dataset['id']}"
    assert dataset["name"] == "../../ventes é.csv"
    assert ids(server, "datasets")[0] == dataset["id"]
    assert server.get(f"{path}/content?limit=1").text.splitlines() == ["zip,n,ok", "01234,1.5,true"]
    assert pl.read_parquet(server.get(f"{path}/content?format=parquet").content).to_dicts() == ROWS
    refused(server.get(f"{path}/content?format=xml"), 422, "invalid_request")
    ok(server.delete(path), 204)
    refused(server.get(path), 404, "dataset_not_found")
    assert not (shared_server.home / "datasets" / dataset["id"]).exists()


def test_read_options_come_in_the_query_the_form_or_the_json(server):
    for body in (
        {"content": CSV, "params": {"types": "n:text"}},
        {"files": {"file": CSV}, "data": {"types": '{"n": "text"}'}},
        {"json": {"rows": ROWS, "types": {"n": "text"}, "name": "mine"}},
    ):
        dataset = ok(server.post(DATASETS, **body), 201)
        assert (dataset["columns"][1]["type"], dataset["read"]["types"]) == ("text", {"n": "text"})


def test_a_large_file_is_read_apart_and_its_errors_come_back(server):
    table = "x,y\n" + "123456,654321\n" * 100_000
    assert ok(server.post(DATASETS, files={"file": table}), 201)["rows"] == 100_000
    problem = refused(server.post(DATASETS, content=table + "1,2,3\n1,2\n"), 422, "ragged_row")
    assert problem["errors"][0]["line"] == 100_002


FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = f'--b\r\nContent-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\n{CSV}'


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ({"content": ""}, 422, "invalid_request"),
        ({"files": {"file": ""}}, 422, "empty_table"),
        ({"content": CSV, "params": {"delimter": ";"}}, 422, "unknown_option"),
        ({"content": CSV, "params": {"encoding": "nope"}}, 422, "invalid_option"),
        ({"content": "a,b\né,1\n".encode("cp1252")}, 422, "wrong_encoding"),
        ({"content": PART, "headers": FORM}, 400, "malformed_body"),
        ({"content": f"{PART}\r\n{PART}\r\n--b--", "headers": FORM}, 422, "invalid_request"),
        ({"content": CSV, "headers": FORM}, 400, "malformed_body"),
        ({"content": PART, "headers": {"Content-Type": "multipart/form-data"}}, 400, "malformed_body"),
    ],
)
def test_a_bad_upload_stores_nothing(server, body, status, code):
    before = ids(server, "datasets")
    refused(server.post(DATASETS, **body), status, code)
    assert ids(server, "datasets") == before


def test_a_sample_is_seeded_even_and_the_same_in_every_format(server):
    rows = 300_000  # Several parts.
    text = "place,price,code\n" + "".join(f"{row},{row}.50,c{row % 7}\n" for row in range(rows))
    url = f"{DATASETS}/{ok(server.post(DATASETS, content=text), 201)['id']}/content"

    def draw(**query):
        return pl.DataFrame(ok(server.get(url, params={"format": "json", **query}))["rows"])

    sample = draw(sample=2000)
    places = sample["place"]
    assert places.n_unique() == 2000 and places.is_sorted() and (sample["price"] == places + 0.5).all()
    # The Kolmogorov-Smirnov distance from uniform, against its critical value at 0.1%.
    assert (places / rows - pl.Series(range(2000)) / 2000).abs().max() < 1.95 / 2000**0.5
    assert draw(sample=2000, seed=0, limit=5).equals(sample[:5])
    assert not draw(sample=2000, seed=1).equals(sample)
    assert len(draw(sample=1)) == 1
    for format, read in (("csv", pl.read_csv), ("parquet", pl.read_parquet)):
        assert (
            read(server.get(url, params={"format": format, "sample": 2000}).content).rows() == sample.rows()
        )


def test_a_sample_larger_than_the_table_is_the_table(server):
    url = f"{DATASETS}/{ok(server.post(DATASETS, content=CSV), 201)['id']}/content"
    assert ok(server.get(url, params={"format": "json", "sample": 10}))["rows"] == ROWS
