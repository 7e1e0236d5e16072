import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
from pytest import approx

from tests.e2e.calls import API, MODELS, endless, job_of, line, ok, predict, refused, slope_of, train
from tests.e2e.servers import Server, until


def start_endless_job(client):
    job = ok(client.post(f"{MODELS}/slow/train", json=endless()), 202)
    until(lambda: job_of(client, job)["status"] == "running")
    return job


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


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


def test_two_api_processes_are_one_service(tmp_path):
    with Server(tmp_path, "--workers", "2") as server, ThreadPoolExecutor(8) as pool:
        versions = pool.map(lambda slope: train(server.client, "line", **line(slope))["version"], range(1, 9))
        slopes = dict(zip(versions, range(1, 9), strict=True))
        assert sorted(slopes) == list(range(1, 9))
        # With a new connection for each request, both processes get some.
        with httpx.Client(base_url=server.url, headers={"Connection": "close"}, trust_env=False) as client:
            for version, slope in slopes.items():
                ok(client.put(f"{MODELS}/line/aliases/production", json={"version": version}))
                for reply in pool.map(lambda _: predict(client, "line", [{"x": 1}]), range(8)):
                    assert (reply["version"], reply["predictions"][0]["value"]) == (version, approx(slope))
        assert (
            'fitserve_predicted_rows_total{model="line",version="1"} 8.0'
            in server.client.get("/metrics").text
        )


def test_limits_are_settings(tmp_path):
    sizes = {"max_upload_size": "2kB", "max_json_size": 1000, "max_predict_size": 300, "max_columns": 3}
    with Server(tmp_path, train_workers=0, max_queued_jobs=1, max_terms=5, **sizes) as server:
        post, big = server.client.post, b"x,y\n" + b"1,2\n" * 600
        for content in (big, iter([big])):
            problem = refused(post(f"{API}/datasets", content=content), 413, "body_too_large")
            assert "FITSERVE_MAX_UPLOAD_SIZE" in problem["detail"]
        refused(post(f"{API}/datasets", json=[{"x": 1}] * 150), 413, "body_too_large")
        refused(post(f"{MODELS}/m/predict", content=big[:400]), 413, "body_too_large")
        refused(post(f"{API}/datasets", content="a,b,c,d\n1,2,3,4\n"), 422, "too_many_columns")
        refused(post(f"{MODELS}/m/train", json=line(1) | {"degree": 9}), 422, "too_many_terms")
        job = ok(post(f"{MODELS}/m/train", json=line(1)), 202)
        refused(post(f"{MODELS}/m/train", json=line(1)), 429, "queue_full")
        ok(post(f"{API}/jobs/{job['id']}/cancel"))
        ok(post(f"{MODELS}/m/train", json=line(1)), 202)


def test_predict_is_limited_in_rows_and_in_the_size_of_its_reply(shared_server, plane, tmp_path):
    settings = {"home": shared_server.home, "max_predict_rows": 3, "max_predict_values": 10}
    with Server(tmp_path, train_workers=0, **settings) as replica:
        url, row = f"{MODELS}/{plane}/predict", {"a": 1, "b": 1, "c": "x"}
        ok(replica.client.post(url, json=[row] * 3))
        refused(replica.client.post(url, json=[row] * 4), 413, "too_many_rows")
        refused(replica.client.post(f"{url}?explain=true", json=[row] * 3), 413, "too_many_rows")


def test_a_port_in_use_is_explained(shared_server, tmp_path):
    command = [sys.executable, "-m", "fitserve", "serve", "--port", shared_server.url.rpartition(":")[2]]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert run.returncode == 1 and "--port" in run.stderr and "Traceback" not in run.stderr


def test_help_imports_neither_the_service_nor_the_models():
    command = [sys.executable, "-X", "importtime", "-m", "fitserve", "serve", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in run.stderr.splitlines()}
    assert "fitserve" in imported and not imported & {"service", "models", "numpy"}


def test_a_model_file_opens_with_joblib_and_numpy_alone(shared_server, plane):
    script = (
        "import sys, joblib; sys.modules.update(models=None, service=None, pydantic=None, scipy=None);"
        "print(joblib.load(sys.argv[1])['format'])"
    )
    file = shared_server.home / "registry" / plane / "1" / "model.joblib"
    assert subprocess.check_output([sys.executable, "-c", script, file], text=True) == "1\n"
