"""A dataset's files as they are read: damaged, deleted meanwhile, or by a slow client."""

import pytest

from service.tables import StoredTable, stream_table
from service.tables.store import files
from service.tables.writing import PIECE_BYTES
from tests.support.calls import API, MODELS, ok, refused

DATASETS = f"{API}/datasets"


def store(server, rows):
    table = "a,b,c,y\n" + "".join(f"{row},{row % 7}.50,x,{row % 5}\n" for row in range(rows))
    return ok(server.post(DATASETS, content=table), 201)["id"]


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-99])]
)
def test_a_damaged_last_part_is_an_error_before_the_reply_begins(shared_server, server, damage):
    id = store(server, 70_000)
    damage(shared_server.home / "datasets" / id / "part-000001.arrow")
    for format in ("csv", "json", "parquet"):
        refused(server.get(f"{DATASETS}/{id}/content?format={format}"), 503, "unreadable_dataset")
    assert server.get(f"{DATASETS}/{id}/content?limit=1").text == "a,b,c,y\n0,0.5,x,0\n"
    ok(server.delete(f"{DATASETS}/{id}"), 204)


def test_a_download_comes_in_small_pieces(shared_server, server):
    table = StoredTable(shared_server.home / "datasets" / store(server, 70_000))
    for format in ("csv", "json"):
        assert max(map(len, stream_table(table, format))) == PIECE_BYTES


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("route", ["train", "score", "evaluate", "content"])
def test_a_dataset_that_is_deleted_during_a_request_is_not_found(server, plane, monkeypatch, route, is_open):
    id, read_manifest = store(server, 20), files.read_manifest

    def open_and_delete(folder):
        manifest = is_open and read_manifest(folder)
        ok(server.delete(f"{DATASETS}/{id}"), 204)
        return manifest or read_manifest(folder)

    monkeypatch.setattr(files, "read_manifest", open_and_delete)
    if route == "content":
        reply = server.get(f"{DATASETS}/{id}/content")
    else:
        options = {"target": "y"} if route == "train" else {}
        reply = server.post(f"{MODELS}/{plane}/{route}", json={"dataset": id, **options})
    refused(reply, 404, "dataset_not_found")
