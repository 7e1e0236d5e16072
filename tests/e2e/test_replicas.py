"""Several servers and workers on one PostgreSQL database and one home."""

import shlex
import time
from contextlib import ExitStack

import psycopg
import pytest
from sqlalchemy import make_url

from tests.e2e.flipping import flip_under_load, train_twenty_at_once
from tests.e2e.relay import Relay
from tests.support.calls import API, MODELS, endless, job_of, line, ok, predict, refused, slope_of, train
from tests.support.in_process import InProcessServer, call_command
from tests.support.manual import commands_of, run_script, started_by
from tests.support.servers import Server, Worker, run_command, until


@pytest.fixture
def shared(tmp_path, new_database):
    return {"home": tmp_path / "home", "database_url": new_database(), "job_lease_seconds": 1}


def here(command, shared):
    """One of the manual's commands, with this test's database and home, and on loopback."""
    command = command.replace("postgresql://fitserve@db/fitserve", shlex.quote(shared["database_url"]))
    assert shared["database_url"] in command or "postgresql:" not in command
    return command.replace("/shared/fitserve", str(shared["home"])).replace("0.0.0.0", "127.0.0.1")


def start_long_job(client):
    """It takes a few seconds, and then succeeds."""
    job = ok(client.post(f"{MODELS}/long/train", json=endless() | {"max_iter": 15_000, "folds": 0}), 202)
    until(lambda: job_of(client, job)["progress"]["stage"] == "fitting")
    return job


def versions_of(client, model):
    return [item["version"] for item in ok(client.get(f"{MODELS}/{model}/versions"))["items"]]


def test_replicas_that_start_together_are_one_service(tmp_path, shared):
    export, serve, work = (here(command, shared) for command in commands_of("docs/scaling.md", "Replicas"))
    replicas = [
        started_by(Server(tmp_path / "0"), serve, after=export),
        Server(tmp_path / "1", train_workers=1, **shared),
    ]
    with ExitStack() as stack:
        for replica in replicas:
            replica.launch()
        stack.enter_context(started_by(Worker(tmp_path / "worker"), work, after=export))
        clients = [stack.push(replica.wait_until_ready()).client for replica in replicas]
        slopes = train_twenty_at_once(clients)

        def reaches_the_other_within_a_second(version):
            assert predict(clients[0], "line", [{"x": 1}])["version"] == version
            time.sleep(1)
            assert predict(clients[1], "line", [{"x": 1}])["version"] == version

        flip_under_load(clients, slopes, lambda v: v % 5 or reaches_the_other_within_a_second(v))
        ok(clients[1].delete(f"{MODELS}/line"), 204)
        until(lambda: clients[0].post(f"{MODELS}/line/predict", json=[{"x": 1}]).status_code == 404)
    with psycopg.connect(shared["database_url"]) as db:
        assert db.execute("SELECT count(*), max(attempts) FROM jobs").fetchone() == (20, 1)
        assert db.execute("SELECT count(*) FROM state").fetchone() == (1,)
    assert not any("Traceback" in replica.log for replica in replicas)


@pytest.mark.parametrize("fate", ["killed", "stalled", "stalled in a transaction"])
def test_a_lost_workers_job_is_taken_over_and_published_once(tmp_path, shared, fate):
    with (
        InProcessServer(tmp_path, train_workers=0, **shared) as server,
        Worker(tmp_path / "first", **shared) as first,
        psycopg.connect(shared["database_url"]) as db,
    ):
        job = start_long_job(server.client)
        family = [first.process, *first.process.children()]
        db.execute("UPDATE state SET generation = generation")
        if fate == "stalled in a transaction":  # It gets the lock the moment that we let go.
            until(lambda: db.execute("SELECT count(*) FROM pg_locks WHERE NOT granted").fetchone()[0])
        for process in family:
            process.kill() if fate == "killed" else process.suspend()
        db.commit()
        try:
            with Worker(tmp_path / "second", **shared):
                assert job_of(server.client, job, wait=100)["result"]["version"] == 1
        finally:
            for process in family if fate != "killed" else ():
                process.resume()
        if fate != "killed":
            train(server.client, "line", **line(2))  # So the first worker is done with the job that it lost.
        assert versions_of(server.client, "long") == [1]
        assert call_command("check", **shared).exit_code == 0


def test_without_the_database_loaded_models_predict_and_all_recovers(tmp_path, shared):
    url = make_url(shared["database_url"])
    with Relay(url.host, url.port or 5432) as relay:
        shared["database_url"] = url.set(host="127.0.0.1", port=relay.port).render_as_string(
            hide_password=False
        )
        with Server(tmp_path, train_workers=1, **shared) as server:
            client = server.client
            train(client, "line", **line(2))
            assert slope_of(client, "line") == 2
            job = start_long_job(client)
            relay.is_cut = True
            until(lambda: "The catalog is not answering" in server.log)  # The job could not publish.
            assert slope_of(client, "line") == 2
            assert ok(client.get("/readyz")) == {"status": "degraded", "catalog": False, "home": True}
            assert "fitserve_requests_total" in client.get("/metrics").text
            refused(client.post(f"{MODELS}/line/train", json=line(3)), 503, "catalog_unavailable")
            refused(client.post(f"{API}/datasets", json=line(3)["rows"]), 503, "catalog_unavailable")
            refused(client.put(f"{MODELS}/line/aliases/a", json={"version": 1}), 503, "catalog_unavailable")

            relay.is_cut = False
            assert job_of(client, job, wait=100)["status"] == "succeeded"
            train(client, "line", **line(3))
            assert (slope_of(client, "line"), ok(client.get("/readyz"))["status"]) == (3, "ok")


def test_migrate_moves_the_whole_catalog_once(tmp_path, shared):
    home, paths = (
        shared["home"],
        ["jobs", "datasets", "models", "models/line/versions/2", "models/line/aliases/a"],
    )
    with InProcessServer(tmp_path, home=home) as server:
        for slope in (1, 2, 3):
            train(server.client, "line", **line(slope), alias="a", description="é\0")
        ok(server.client.post(f"{MODELS}/line/aliases/a/rollback"))
        ok(server.client.delete(f"{MODELS}/line/versions/3"), 204)
        before = [ok(server.client.get(f"{API}/{path}")) for path in paths]
        assert "Stop it first" in run_command("migrate", **shared).stderr
    assert "fitserve migrate" in run_command("serve", port=0, **shared).stderr
    (home / "catalog.db").rename(home / "catalog.db.moving")  # As a crash before the commit leaves it.
    [migrate] = commands_of("docs/scaling.md", "Moving to PostgreSQL")
    assert "Versions: 2" in run_script(here(migrate, shared), tmp_path)

    with InProcessServer(tmp_path, **shared) as server:
        assert [ok(server.client.get(f"{API}/{path}")) for path in paths] == before
        assert train(server.client, "line", **line(4), alias="a")["version"] == 4
        assert [slope_of(server.client, "line", version=v) for v in (1, 2, "a")] == [1, 2, 4]
    assert call_command("migrate", **shared).exit_code == 1
    assert "FITSERVE_DATABASE_URL" in run_command("serve", port=0, home=home).stderr
    assert "Faults: 0" in call_command("check", **shared).stdout
