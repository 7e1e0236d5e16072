"""Finding things in lists, and what tells them apart there."""

from service.registry import paging
from tests.service.tables.formats.test_formats import workbook
from tests.support.calls import API, MODELS, job_of, line, ok, refused, train


def store(server, name, content=b"x\n1\n", **options):
    return ok(server.post(f"{API}/datasets", files={"file": (name, content)}, data=options), 201)


def found(server, path, key, **query):
    return [item[key] for item in ok(server.get(f"{API}/{path}", params=query))["items"]]


def test_a_search_reads_past_the_first_page_in_any_script(server, monkeypatch):
    monkeypatch.setattr(paging, "_ROWS_SEARCHED_AT_ONCE", 2)
    for name in ["Продажи 100%.csv", "Cafe\u0301.csv", "a", "b", "c", "продажи_2.csv", "d", "e"]:
        store(server, name)
    first = ok(server.get(f"{API}/datasets", params={"search": "ПРОДАЖИ", "limit": 1}))
    rest = ok(
        server.get(f"{API}/datasets", params={"search": "ПРОДАЖИ", "limit": 1, "cursor": first["next"]})
    )
    assert [own["name"] for own in first["items"] + rest["items"]] == ["продажи_2.csv", "Продажи 100%.csv"]
    assert rest["next"] is None
    assert found(server, "datasets", "name", search="% csv") == ["Продажи 100%.csv"]
    assert found(server, "datasets", "name", search="café") == ["Cafe\u0301.csv"]


def test_every_list_of_the_registry_is_searched(server):
    train(server, "sought", **line(2), description="Spring prices", note="For the audit")
    train(server, "sought", **line(3), type="ridge")
    train(server, "passed", **line(2))
    assert found(server, "models", "name", search="OUGH") == ["sought"]
    assert found(server, "models/sought/versions", "version", search="spring") == [1]
    assert found(server, "events", "version", search="audit sought") == [1]
    newest, _ = found(server, "jobs", "id", search="sought succeeded")
    assert job_of(server, {"id": newest})["request"] == {"target": "y", "type": "ridge"}
    refused(server.get(f"{MODELS}?search={'x' * 201}"), 422, "invalid_request")


def test_a_workbook_names_its_sheets_and_its_readings_differ_in_the_list(server):
    book = workbook(North=[["x"], [1]], Süd=[["x"], [2], [-9]])
    assert ok(server.post(f"{API}/sheets", files={"file": book})) == {"sheets": ["North", "Süd"]}
    assert ok(server.post(f"{API}/sheets", content=b"x\n" + b"1\n" * 50_000)) == {"sheets": []}
    refused(server.post(f"{API}/sheets", content=book[:200]), 422, "damaged_file")
    store(server, "regions.xlsx", book, sheet="1")
    store(server, "regions.xlsx", book, missing_values="-9")
    assert found(server, "datasets", "sheet", search="regions") == ["Süd", "North"]
    given = found(server, "datasets", "read_as_given", search="regions")
    assert given == [{"missing_values": ["-9"]}, {"sheet": "1"}]
