"""Work is bounded by what an input grows to, takes its turn if it is large, and stops when its client leaves."""

import gc
import gzip
import io
import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from service.errors import BodyTooLargeError, ClientLeftError, ServerBusyError
from service.runtime import admission
from service.runtime.admission import PREDICTIONS, TABLES, Admission, claim
from service.runtime.collector import postponing_full_passes
from service.runtime.process_pool import ProcessPool
from service.serving.served import Served
from service.settings import Settings
from service.tables import ReadLimits, ReadOptions, measure_json, read_table
from service.tables.errors import UnpackedTooLargeError
from tests.support import growing
from tests.support.calls import API, MODELS, line, ok, refused, slope_of, train
from tests.support.in_process import InProcessServer
from tests.support.servers import until

PREDICT = f"{MODELS}/line/predict"
ROWS = 2000


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with InProcessServer(
        tmp_path_factory.mktemp("growing"), max_predict_size="4MB", max_predict_rows=5000
    ) as server:
        train(server.client, "line", **line(2))
        yield server


def files_of_one_text(length):
    notes = growing.repeated(ROWS, length)
    yield from map(growing.arrow, notes.values())
    yield growing.parquet(notes["dictionary"])
    yield from (growing.parquet(notes[kind], store_schema=False) for kind in ("dictionary", "lists"))
    yield growing.workbook(ROWS, length)


def test_a_text_that_a_file_holds_once_counts_in_every_row(served):
    for content in files_of_one_text(20_000):
        problem = refused(served.client.post(PREDICT, content=content), 413, "unpacked_too_large")
        assert "written out" in problem["detail"]


@pytest.mark.parametrize("length", [10, 3000], ids=["in the request's thread", "by a reader"])
def test_such_files_are_taken_while_they_grow_to_little(served, length):
    for content in files_of_one_text(length):
        predictions = ok(served.client.post(PREDICT, content=content))["predictions"]
        assert [own["value"] for own in predictions] == pytest.approx([2] * ROWS)


def as_arrow(column, new_writer, compression=None):
    file, table = io.BytesIO(), pa.table({"x": column})
    with new_writer(file, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write(table)
    return file.getvalue()


@pytest.mark.parametrize("new_writer", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("compression", ["zstd", "lz4"])
def test_compressed_arrow_is_refused_before_it_is_unpacked(new_writer, compression):
    """No row uses the second level, so the cells would come to little."""
    texts, limits = pa.array(["a", "w" * 10**7]), ReadLimits(unpacked_bytes=10**6)
    for column in (texts, pa.DictionaryArray.from_arrays([0], texts)):
        with pytest.raises(UnpackedTooLargeError, match=r"^The file unpacks"):
            read_table(as_arrow(column, new_writer, compression), ReadOptions(), limits)


def test_a_row_that_is_one_vast_list_is_refused(served):
    content = as_arrow(pa.ListArray.from_arrays([0, 10**7], pa.nulls(10**7)), pa.ipc.new_file)
    problem = refused(served.client.post(f"{API}/datasets", content=content), 413, "unpacked_too_large")
    assert problem["detail"].startswith("One row")


def test_options_of_very_many_values_are_refused_before_each_is_judged(served):
    post, path, tags = served.client.post, f"{MODELS}/other/train", [[]] * 300_000
    refused(post(path, json=line(2) | {"tags": tags}), 413, "body_too_large")
    form = {"target": "y", "tags": json.dumps(tags)}
    refused(post(path, data=form, files={"file": b"x,y\n1,2\n"}), 413, "body_too_large")


def test_numbers_that_look_like_a_compressed_buffer_are_not_taken_for_one():
    content = as_arrow([10**12, 0x184D2204], pa.ipc.new_file)
    assert read_table(content, ReadOptions(), ReadLimits().for_trial()).rows == 2


def test_full_collections_wait_until_the_last_large_document_is_done_with():
    usual = gc.get_threshold()
    with postponing_full_passes():
        with postponing_full_passes():
            before = gc.get_stats()[2]["collections"]
        document = [[] for _ in range(500_000)]
        assert gc.get_stats()[2]["collections"] == before
        del document
    assert gc.get_threshold() == usual


def test_too_many_json_rows_are_refused_unparsed(served):
    """Each body is cut short, so a parser would have called it malformed."""
    post, rows, instances = (
        served.client.post,
        *(growing.empty_rows(key, 10**6)[:-2] for key in ("rows", "instances")),
    )
    refused(post(PREDICT, content=rows), 413, "too_many_rows")
    refused(post(PREDICT, content=gzip.compress(rows)), 413, "too_many_rows")
    reply = post(
        "/v1/models/line:predict", content=gzip.compress(instances), headers={"Content-Encoding": "gzip"}
    )
    assert (reply.status_code, "more than 5,000 rows" in reply.text) == (413, True)


@pytest.mark.parametrize("text", ["[{,", '\\"[,', "\\", '"'])
def test_what_stands_in_strings_is_no_row(text):
    rows = [[[], {}, text * 9]] * 30_000
    for document in (rows, {"columns": ["a", "b", "c"], "rows": rows, "more": [1, 2]}):
        assert measure_json(json.dumps(document).encode(), 2**40).rows == len(rows)


def test_json_whose_keys_make_a_vast_empty_table_is_refused(served):
    post = served.client.post
    problem = refused(
        post(f"{API}/datasets", content=growing.distinct_keys(40_000, 5000)), 413, "unpacked_too_large"
    )
    assert "40,000 rows have 5,001 different keys" in problem["detail"]
    assert ok(post(f"{API}/datasets", content=growing.distinct_keys(300, 300)), 201)["rows"] == 300


def test_a_full_queue_refuses_large_work_only_and_empties_when_its_clients_leave(served, monkeypatch):
    monkeypatch.setattr(admission, "MOST_WAITING", 1)
    client, slow = served.client, growing.distinct_keys(4000, 4000)
    head = f"POST {API}/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(slow)}\r\n\r\n".encode()
    stored, connections = ok(client.get(f"{API}/datasets"))["items"], []

    def is_full():
        if ok(client.get("/readyz"))["status"] == "degraded":
            return True
        connections.append(served.connect())
        connections[-1].sendall(head + slow)
        return False

    until(is_full)
    large = b"x,y\n" + b"1,2\n" * 300_000
    busy = client.post(f"{API}/datasets", content=large)
    refused(busy, 429, "server_busy")
    assert "Retry-After" in busy.headers
    assert slope_of(client, "line") == 2
    ok(client.post(f"{API}/datasets", content=b"x,y\n1,2\n"), 201)
    for connection in connections:
        connection.close()
    until(lambda: not list(served.home.rglob("upload")))
    assert ok(client.get("/readyz"))["status"] == "ok"
    assert len(ok(client.get(f"{API}/datasets"))["items"]) == len(stored) + 1


def test_lanes_share_one_account_of_memory():
    account, has_left = Admission(100), threading.Event()

    def take(nbytes, more=0):
        with account.visit(has_left):
            claim(PREDICTIONS, nbytes)
            claim(PREDICTIONS, more)

    with ThreadPoolExecutor(1) as other, account.visit():
        claim(TABLES, 60)
        other.submit(take, 40).result()
        with pytest.raises(ServerBusyError):
            other.submit(take, 40, 1).result()
        waiting = other.submit(take, 41)
        with pytest.raises(TimeoutError):
            waiting.result(0.1)
        has_left.set()
        with pytest.raises(ClientLeftError):
            waiting.result()


def hoard():
    held = b"x" * 400 * 10**6
    threading.Event().wait(60)
    return len(held)


def test_a_reader_that_outgrows_the_account_is_ended():
    with pytest.raises(BodyTooLargeError, match="FITSERVE_MAX_REQUEST_MEMORY"):
        ProcessPool(Settings(), Admission(300 * 10**6)).run_apart(hoard)


def test_a_first_answer_which_may_import_scipy_is_not_made_on_the_event_loop(served, monkeypatch):
    train(served.client, "cold", **line(2))
    threads, predict = [], Served.predict

    def noting_thread(*arguments):
        threads.append(threading.current_thread().name)
        return predict(*arguments)

    monkeypatch.setattr(Served, "predict", noting_thread)
    for query in ("", "", "?interval=0.9", "?interval=0.9"):
        ok(served.client.post(f"{MODELS}/cold/predict{query}", json={"rows": [{"x": 1}]}))
    assert ["worker" in name for name in threads] == [True, False, True, False]


@pytest.mark.parametrize("path", [PREDICT, "/v1/models/line:predict"])
def test_a_refused_body_is_freed_without_the_garbage_collector(served, path):
    body = growing.empty_rows("rows", 1_000_000)
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(10):
            assert served.client.post(path, content=iter([body])).status_code == 413
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert held < 3 * len(body)
