"""Checking and clearing a home, and what its server logs."""

import json
import sqlite3
from contextlib import closing

from tests.support.calls import MODELS, ids, line, ok, predict, refused, slope_of, train
from tests.support.in_process import InProcessServer, call_command
from tests.support.servers import Server, run_command, until


def test_check_names_each_damaged_file_and_a_newer_home_is_refused_untouched(tmp_path):
    with InProcessServer(tmp_path) as server:
        dataset = train(server.client, "line", **line(1))["dataset"]
        train(server.client, "line", **line(2))
    home = server.home
    for path in (home / "registry/line/2/model.joblib", home / "datasets" / dataset / "part-000000.arrow"):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
    run = call_command("check", "--home", home)
    assert run.exit_code == 1 and "Faults: 2" in run.stdout
    assert dataset in run.stdout and "version 2 of 'line'" in run.stdout

    with closing(sqlite3.connect(home / "catalog.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = '9999'")
    (home / "registry/line/3").mkdir()
    before = {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}
    run = run_command("serve", home=home, port=0)
    assert run.returncode == 1 and "newer release" in run.stderr
    assert {path: path.is_file() and path.read_bytes() for path in home.rglob("*")} == before


def test_retention_clears_old_jobs_and_datasets_and_keeps_models(supervised):
    server = supervised(retention_days=2 / 86_400)
    client = server.client
    train(client, "line", **line(2))
    keyed = client.post(f"{MODELS}/other/train?wait=60", json=line(1), headers={"Idempotency-Key": "k"})
    kept = ok(keyed, 201)
    until(lambda: (ids(client, "jobs"), ids(client, "datasets")) == ([kept["id"]], [kept["dataset"]]))
    until(lambda: len(list(server.home.glob("datasets/*"))) == 1)
    assert slope_of(client, "line") == 2


def test_json_logs_follow_a_request_to_its_job_and_hold_no_cells(tmp_path):
    rows = [{"x": x, "kind": f"private {x % 2}", "y": x * x} for x in range(12)]
    with Server(tmp_path, train_workers=1, log_format="json", access_log=True, log_level="debug") as server:
        request = {"json": {"rows": rows, "target": "y"}, "headers": {"X-Request-ID": "mine-1"}}
        reply = server.client.post(f"{MODELS}/m/train?wait=60&description=private", **request)
        predict(server.client, "m", [{"x": 1, "kind": "private 9"}])
        refusal = server.client.post(f"{MODELS}/m/predict", json=[{"x": "private", "kind": "a"}])
        refused(refusal, 422, "invalid_cell")
    lines = [json.loads(text) for text in server.log.splitlines() if text.startswith("{")]
    job = ok(reply, 201)["id"]
    assert reply.headers["X-Request-ID"] == "mine-1" and "private" not in server.log
    assert [(own.get("job_id"), own.get("status")) for own in lines if own.get("request_id") == "mine-1"] == [
        (job, None),
        (None, 201),
    ]
    assert [own["status"] for own in lines if own.get("request_id") == refusal.headers["X-Request-ID"]] == [
        422
    ]
    assert {"job_id": job, "status": "succeeded"}.items() <= next(o for o in lines if "kind" in o).items()
