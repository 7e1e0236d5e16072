"""A fault costs its own request, job or version, and the rest keeps serving."""

import os
import pickle
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.calls import (
    API,
    MODELS,
    ids,
    job_of,
    line,
    ok,
    refused,
    slope_of,
    start_endless_job,
    train,
)
from tests.support.servers import Server, until

# In a mount namespace of its own, so the small disk goes when the server does.
SMALL_DISK = [
    *("unshare", "--map-root-user", "--mount", "sh", "-c"),
    'mkdir -p fitserve-data && mount -t tmpfs -o size=32m none fitserve-data && exec "$@"',
    "sh",
]


def test_a_full_disk_refuses_what_needs_room_and_nothing_else(tmp_path):
    if sys.platform != "linux" or subprocess.run([*SMALL_DISK, "true"], cwd=tmp_path).returncode:
        pytest.skip("This machine lets no one mount a small disk.")
    with Server(tmp_path, command=[*SMALL_DISK, sys.executable, "-m", "fitserve"], train_workers=1) as server:
        client = server.client
        datasets = [train(client, "line", **line(slope))["dataset"] for slope in (2, 3)]
        # 6 MB fits, but not once each digit has become a float.
        refused(client.post(f"{API}/datasets", content=b"x,y\n" + b"1,2\n" * 1_500_000), 507, "disk_full")
        assert sorted(ids(client, "datasets")) == sorted(datasets)

        filler = Path(f"/proc/{server.process.pid}/cwd/fitserve-data/filler")
        with suppress(OSError):
            filler.write_bytes(bytes(32 * 2**20))
        refused(client.post(f"{API}/datasets", json=line(1)["rows"]), 507, "disk_full")
        request = {"dataset": datasets[0], "target": "y"}
        refused(client.post(f"{MODELS}/line/train?wait=60", json=request), 507, "disk_full")
        assert ok(client.get("/readyz")) == {"status": "degraded", "catalog": True, "home": False}
        ok(client.put(f"{MODELS}/line/aliases/production", json={"version": 1}))
        assert slope_of(client, "line") == 2
        ok(client.delete(f"{API}/datasets/{datasets[1]}"), 204)

        filler.unlink()
        assert train(client, "line", **request)["version"] == 3
        assert ok(client.get("/readyz"))["status"] == "ok"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit another process.")
def test_a_worker_that_is_refused_memory_fails_one_job(running, name):
    """Only Newton's 120 MB Hessian is refused. Polars would end the process if one of its own were."""
    rows = [
        {f"x{j}": (row * 7 + j) ** 3 % 1009 for j in range(99)} | {"y": f"c{row % 40}"} for row in range(800)
    ]
    request = {"rows": rows, "target": "y", "alpha": 1, "folds": 0}
    train(running.client, name, **request, solver="lbfgs")
    [worker] = running.workers
    before = worker.rlimit(resource.RLIMIT_DATA)
    worker.rlimit(resource.RLIMIT_DATA, (worker.memory_info().data + 100 * 10**6, before[1]))
    reply = running.client.post(f"{MODELS}/{name}/train?wait=60", json=request | {"solver": "newton"})
    worker.rlimit(resource.RLIMIT_DATA, before)
    refused(reply, 503, "out_of_memory")
    assert train(running.client, name, **line(1))["version"] == 2


def test_a_client_that_drops_mid_upload_leaves_nothing(running):
    before = ids(running.client, "datasets")
    with running.connect() as connection:
        head = b"POST /api/v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\nx,y\n"
        connection.sendall(head + b"1,2\n" * 500_000)
        until(lambda: [path for path in running.home.glob("scratch/run-*/*/*/upload") if path.stat().st_size])
    until(lambda: not list(running.home.glob("scratch/run-*/*/*")))
    assert ids(running.client, "datasets") == before and "Traceback" not in running.log


class Telltale:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


def test_a_changed_model_file_is_never_unpickled(running, name, tmp_path):
    for slope in (2, 3, 4):
        train(running.client, name, **line(slope))
    files = [running.home / "registry" / name / version / "model.joblib" for version in "12"]
    whole = files[0].read_bytes()
    files[0].write_bytes(pickle.dumps(Telltale(tmp_path / "unpickled")))
    files[1].unlink()
    for version in (1, 2):
        url = f"{MODELS}/{name}/predict?version={version}"
        refused(running.client.post(url, json=[{"x": 1}]), 503, "damaged_model")
        refused(running.client.get(f"{MODELS}/{name}/versions/{version}/export"), 503, "damaged_model")
    assert not (tmp_path / "unpickled").exists() and slope_of(running.client, name) == 4
    files[0].write_bytes(whole)
    assert slope_of(running.client, name, version=1) == 2


def test_two_seconds_after_a_cancel_the_job_uses_no_cpu(running):
    job = start_endless_job(running.client)
    [worker] = running.workers
    ok(running.client.post(f"{API}/jobs/{job['id']}/cancel"))
    time.sleep(2)
    assert worker not in running.workers or worker.cpu_percent(0.5) < 10


def test_a_worker_that_ignores_a_cancel_is_replaced(running, name):
    job = start_endless_job(running.client)
    [worker] = running.workers
    with hold_catalog(running.home):  # So that the worker is not stopped in the middle of a write.
        worker.suspend()
    ok(running.client.post(f"{API}/jobs/{job['id']}/cancel"))
    assert train(running.client, name, **line(1))["version"] == 1
    assert worker not in running.workers and job_of(running.client, job)["status"] == "cancelled"


def test_a_stop_finishes_the_upload_in_flight(tmp_path):
    table = b"x,y\n1,2\n3,5\n"
    with Server(tmp_path, train_workers=0) as server, server.connect() as connection:
        head = b"POST /api/v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(table)
        connection.sendall(head + table[:5])
        until(lambda: list(server.home.glob("scratch/run-*/*/*/upload")))
        server.process.terminate()
        until(lambda: not is_listening(server))
        connection.sendall(table[5:])
        assert connection.recv(4096).startswith(b"HTTP/1.1 201")
    assert server.process.returncode == 0 and len(list(server.home.glob("datasets/*"))) == 1


def is_listening(server):
    with suppress(ConnectionError), server.connect():
        return True
    return False


@contextmanager
def hold_catalog(home):
    with closing(sqlite3.connect(home / "catalog.db", timeout=60)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield
