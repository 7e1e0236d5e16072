import json
import signal
import subprocess
import sys

from pytest import approx

from tests.support.calls import (
    API,
    MODELS,
    example,
    job_of,
    line,
    ok,
    predict,
    slope_of,
    start_endless_job,
    train,
)
from tests.support.curl import needs_curl, run_curl_commands
from tests.support.in_process import InProcessServer
from tests.support.servers import Server, is_gone, until


def test_a_stop_loses_nothing_and_a_kill_leaves_nothing_behind(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "__init__.py").write_text("raise SystemExit('This is the user\\'s own package.')")
    settings = {"train_workers": 1, "job_lease_seconds": 1, "max_job_attempts": 2}
    with Server(tmp_path, **settings) as server:
        train(server.client, "line", **line(2), alias="production")
        train(server.client, "line", **line(3))
        job = start_endless_job(server.client)
    assert server.process.returncode == 0
    assert "Warning" not in server.log and "Traceback" not in server.log

    with Server(tmp_path, **settings) as server:
        assert [slope_of(server.client, "line"), slope_of(server.client, "line", version=2)] == [2, 3]
        started = until(lambda: job_of(server.client, job)["started_at"])
        children = server.process.children(recursive=True)
        server.process.send_signal(signal.SIGKILL)
        until(lambda: all(map(is_gone, children)))
    leftovers = [server.home / "registry" / "line" / "3", server.home / "datasets" / f"ds_{'0' * 16}"]
    for folder in leftovers:
        folder.mkdir()
    leftovers += server.home.glob("scratch/run-*")

    with Server(tmp_path, **settings) as server:
        assert not any(path.exists() for path in leftovers)
        # It runs again, so the stop cost it no attempt.
        until(lambda: job_of(server.client, job)["started_at"] not in (started, None))
        ok(server.client.post(f"{API}/jobs/{job['id']}/cancel"))
        assert train(server.client, "line", **line(4))["version"] == 3


def test_a_job_that_keeps_losing_its_worker_fails_and_the_rest_goes_on(tmp_path):
    with Server(tmp_path, train_workers=1, max_job_attempts=2) as server:
        client = server.client
        train(client, "line", **line(2))
        job, started = start_endless_job(client), None
        for _ in range(2):
            started = until(lambda old=started: (new := job_of(client, job)["started_at"]) != old and new)
            max(server.process.children(), key=lambda child: (child.nice(), child.create_time())).kill()
            assert slope_of(client, "line") == 2
        error = job_of(client, job, wait=60)["error"]
        assert error["code"] == "worker_died" and "signal 9" in error["detail"]
        assert train(client, "line", **line(3))["version"] == 2


def test_predictions_go_on_when_no_worker_can_be_started(tmp_path):
    with InProcessServer(tmp_path) as earlier:
        train(earlier.client, "line", **line(2))
    with Server(tmp_path / "gone", home=earlier.home) as server:
        (server.folder / "server.log").rename(log := tmp_path / "server.log")
        server.folder.rmdir()  # A child is spawned in its parent's folder.
        job = ok(server.client.post(f"{MODELS}/line/train", json=line(3)), 202)
        until(lambda: log.read_text().count("Can't start a worker") > 1)
        assert (slope_of(server.client, "line"), job_of(server.client, job)["status"]) == (2, "queued")
    assert server.process.returncode == 0


def test_a_port_in_use_is_explained(running, tmp_path):
    command = [sys.executable, "-m", "fitserve", "serve", "--port", running.url.rpartition(":")[2]]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert run.returncode == 1 and "--port" in run.stderr and "Traceback" not in run.stderr


def test_help_imports_neither_the_service_nor_the_models():
    command = [sys.executable, "-X", "importtime", "-m", "fitserve", "serve", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in run.stderr.splitlines()}
    assert "fitserve" in imported and not imported & {"service", "models", "numpy"}


@needs_curl
def test_the_calls_that_the_server_prints_work(running):
    _, reply = run_curl_commands(running.log, running.url)
    assert json.loads(reply)["predictions"][0]["value"] == approx(
        7 + 0.5 * 1.97
    )  # Mean 7 at x = 3; slope 1.97.


def test_a_server_that_only_predicts_imports_nothing_that_trains_reads_or_migrates(tmp_path):
    with InProcessServer(tmp_path) as earlier:
        train(earlier.client, "churn", example("customers"), target="left")
    with Server(tmp_path, command=(sys.executable, "-X", "importtime", "-m", "fitserve")) as server:
        row = {"months": 13, "complaints": 0, "plan": "monthly"}
        assert "probabilities" in predict(server.client, "churn", [row])["predictions"][0]
        assert ok(server.client.get("/readyz"))["status"] == "ok"
        assert not server.workers
    imported = {line.rpartition("|")[2].strip() for line in server.log.splitlines()}
    assert {"service.server.supervisor", "service.serving.served"} <= imported
    heavy = (
        "alembic",
        "httpx",
        "jinja2",
        "plotly",
        "polars",
        "pyarrow",
        "rich",
        "scipy.special",
        "scipy.sparse",
    )
    assert not [name for name in imported if name.startswith(heavy)]


def test_workers_and_readers_start_as_a_table_arrives_and_leave_when_idle(tmp_path):
    table = b"x,y\n" + b"1,2\n2,4\n" * 200_000
    with Server(tmp_path, worker_idle_seconds=3) as server:
        family = server.process.children(recursive=True)

        def send():
            yield table[:100]
            until(lambda: len(server.process.children(recursive=True)) == len(family) + 2)
            yield table[100:]

        headers = {"Content-Length": str(len(table))}
        ok(server.client.post(f"{MODELS}/line/train?target=y&wait=60", content=send(), headers=headers), 201)
        until(lambda: server.process.children(recursive=True) == family)
        jobs = [start_endless_job(server.client, name) for name in ("first", "second")]
        assert [job_of(server.client, job)["status"] for job in jobs] == ["running", "running"]
    assert "WARNING" not in server.log
