import csv
import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
from pytest import approx
from typer.testing import CliRunner

from fitserve.cli import app
from fitserve.commands.calling import _SERVER_FAULTS_OF_JOBS
from service.api.problems import status_of
from tests.support.calls import API, MODELS, ROOT, endless, ids, ok
from tests.support.in_process import InProcessServer
from tests.support.servers import clean_environment, until

HOUSES = ROOT / "examples" / "houses.csv"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    keys = {"admin_keys": "admin", "predict_keys": "caller"}
    with InProcessServer(tmp_path_factory.mktemp("server"), max_predict_rows=100, **keys) as server:
        server.client.headers["Authorization"] = "Bearer admin"
        yield server


@pytest.fixture
def run(small):
    def invoke(*arguments, exits=0):
        variables = {"FITSERVE_URL": small.url, "FITSERVE_KEY": "admin"}
        result = CliRunner().invoke(app, list(map(str, arguments)), env=variables, catch_exceptions=False)
        assert result.exit_code == exits, result.output
        return result

    return invoke


def write_line(path, slope, rows=12, header="x"):
    path.write_text(f"{header},y\n" + "".join(f"{x},{slope * x + (-1) ** x / 1000}\n" for x in range(rows)))
    return path


def test_train_shows_warnings_metrics_and_coefficients(run, name, tmp_path):
    (file := tmp_path / "t.csv").write_text(
        "x;[red]z\x1b[2J;k;y\n0;1;7;1\n1;0;7;2\n2;5;7;2\n3;1;7;5\n4;2;7;5\n"
    )
    shown = run("train", file, "--target", "y", "--name", name, "--exclude", "[red]z\x1b[2J").stdout
    assert "Notes: column_left_out (" in shown and re.search(r"^rmse +\d", shown, re.MULTILINE)
    # Sxy / Sxx = 11 / 10, and the standard error is the root of (14 - 12.1) / 3 / 10.
    assert re.search(r"^x +1\.1 +0\.2517 ", shown, re.MULTILINE)
    shown = run("train", file, "--target", "y", "--name", name, "--set", "folds=0").stdout
    assert "[red]z\\x1b[2J" in shown and "\x1b" not in shown


def test_a_smooth_version_shows_its_effects_and_not_its_knots(run, name):
    shown = run(
        "train", ROOT / "examples" / "loans.csv", "--target", "defaulted", "--name", name, "--smooth", "debt"
    ).stdout
    assert re.search(r"^ *True +debt +0\.\d+ ", shown, re.MULTILINE) and "debt@" not in shown


@pytest.mark.parametrize("rows", [12, 300], ids=["at once", "as a job"])
def test_predict_writes_csv_and_leaves_nothing_on_the_server(run, small, name, tmp_path, rows):
    run("train", write_line(tmp_path / "t.csv", 2), "--target", "y", "--name", name)
    before, file = ids(small.client, "datasets"), write_line(tmp_path / "new.csv", 0, rows)
    printed = run("predict", file, "--name", name, "--interval", 0.9)
    found = list(csv.DictReader(printed.stdout.splitlines()))
    assert [float(row["prediction"]) for row in found] == approx(list(range(0, 2 * rows, 2)), abs=0.1)
    assert "prediction_upper" in found[0] and ("extrapolation" in printed.stderr) == (rows > 12)
    run("predict", file, "--name", name, "--interval", 0.9, "-o", file)
    assert file.read_text().splitlines() == printed.stdout.splitlines()
    assert ids(small.client, "datasets") == before


def test_a_reason_is_the_slope_times_the_distance_from_the_mean(run, name, tmp_path):
    file = write_line(tmp_path / "t.csv", 2)
    run("train", file, "--target", "y", "--name", name)
    found = list(csv.DictReader(run("predict", file, "--name", name, "--reasons", 1).stdout.splitlines()))
    assert {row["reason_1"] for row in found} == {"x"}
    assert [float(row["reason_1_contribution"]) for row in found] == approx(list(range(-11, 12, 2)), abs=0.1)


def test_versions_are_listed_promoted_exported_and_imported(run, name, tmp_path):
    for slope in (2, 3):
        file = write_line(tmp_path / "t.csv", slope)
        trained = json.loads(run("train", file, "--target", "y", "--name", name, "--json").stdout)
        assert f"names version {trained['version']}" in run("promote", name, "latest").stdout
    assert json.loads(run("rollback", name, "--json").stdout)["version"] == 1
    assert re.search(rf"^{name} +linear +y +2 +1 +production=1", run("models").stdout, re.MULTILINE)
    assert re.search(r"^ +1 +production +linear", run("models", name).stdout, re.MULTILINE)
    assert re.search(rf"train +{name} +succeeded .* version 2", run("jobs", "--model", name).stdout)
    assert '"sales"' in run("export", name, "--format", "sql", "--table", "sales").stdout
    run("export", name, "--version", 2, "-o", tmp_path / "m.json")
    assert "version 3" in run("import", tmp_path / "m.json", "--name", name).stdout
    assert json.loads(run("models", name, 3, "--json").stdout)["coefficients"] == trained["coefficients"]


def test_the_retraining_flags_reach_the_server(run, small, name, tmp_path):
    def train(*flags):
        return json.loads(run("train", *flags, "--name", name, "--json").stdout)

    old, new = write_line(tmp_path / "old.csv", 2, 40), write_line(tmp_path / "new.csv", 3, 100)
    train(old, "--target", "y", "--type", "ridge", "--alpha", 0.5, "--alias", "production")
    assert train(new, "--like", 1)["options"]["alpha"] == 0.5
    assert train(new, "--like", 1, "--unset", "alpha", "--unset", "type")["type"] == "linear"
    assert train(new, "--recalibrate")["calibration_lines"][0]["slope"] > 1.4
    assert train(new, "--like", 3, "--promote-if-better")["promotion"]["outcome"] == "better"

    stored = [
        ok(small.client.post(f"{API}/datasets", content=own.read_bytes()), 201)["id"] for own in (old, new)
    ]
    assert train("--like", 3, "--dataset", stored[0], "--dataset", stored[1])["rows_used"] == 140

    ok(small.client.put(f"{MODELS}/{name}/monitor", json={"log": True, "id": "x"}))
    run("predict", old, "--name", name)
    ok(small.client.post(f"{MODELS}/{name}/outcomes", content=old.read_bytes()))
    assert train("--like", 3, "--logged")["rows_used"] == 40

    assert "--logged" in run("train", "--name", name, "--like", 1, exits=2).stderr
    assert "--like" in run("train", old, "--name", name, exits=2).stderr


def test_a_job_that_fails_is_named(run, small, name, tmp_path):
    (file := tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{x},{x > 2}\n" for x in range(6)))
    failed = run("train", file, "--target", "y", "--name", name, "--alpha", 0, "--json", exits=1)
    [job_id] = [job["id"] for job in ok(small.client.get(f"{API}/jobs?model={name}"))["items"]]
    assert json.loads(failed.stdout)["job_id"] == job_id and job_id in failed.stderr


def test_the_exit_code_tells_what_went_wrong(run, name, tmp_path):
    assert "'price'" in run("train", HOUSES, "--target", "prise", "--name", name, exits=1).stderr
    run("train", tmp_path / "absent.csv", "--target", "y", "--name", name, exits=2)
    run("models", "--key", "caller", exits=3)
    assert json.loads(run("promote", name, 1, "--json", exits=4).stdout)["code"] == "model_not_found"
    run("train", HOUSES, "--target", "price", "--name", name, "--alias", "production")
    run("rollback", name, exits=5)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        run("jobs", "--url", f"http://127.0.0.1:{closed.getsockname()[1]}", exits=7)
    (kept := tmp_path / "kept.csv").write_text("earlier")
    run("predict", write_line(tmp_path / "t.csv", 1), "--name", name, "-o", kept, exits=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept.csv", "t.csv"]
    assert kept.read_text() == "earlier"
    assert all(status_of(code) >= 500 for code in _SERVER_FAULTS_OF_JOBS)


def test_a_terminal_shows_progress_and_ctrl_c_cancels_the_job(small, name, tmp_path):
    options = endless()
    (tmp_path / "t.json").write_text(json.dumps(options.pop("rows")))
    flags = [f"--set={key}={value}" for key, value in options.items() if key != "target"]
    command = [sys.executable, "-m", "fitserve", "train", tmp_path / "t.json", "--target=y", f"--name={name}"]
    variables = clean_environment() | {"FITSERVE_URL": small.url, "FITSERVE_KEY": "admin", "TERM": "xterm"}
    screen, terminal = pty.openpty()
    with subprocess.Popen([*command, *flags], env=variables, stderr=terminal) as process:
        os.close(terminal)
        shown = bytearray()
        until(lambda: shown.extend(os.read(screen, 4096)) or b"fitting" in shown)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):
            until(lambda: not os.read(screen, 4096))
    os.close(screen)
    assert process.returncode == 130 and b"uploading" in shown
    assert ok(small.client.get(f"{API}/jobs?model={name}"))["items"][0]["status"] == "cancelled"
