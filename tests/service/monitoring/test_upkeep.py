"""A log's files over time: merging, the limits of age and size, crashes, backup and the check."""

import io
import json
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fitserve import Client
from service.monitoring import flushing, log_files
from service.monitoring.columns import time_type
from service.monitoring.log_files import Log, to_microseconds
from service.monitoring.upkeep import tidy_log
from service.registry.home import occupy
from service.registry.log_folder import LogFolder
from service.registry.monitors import Monitor, MonitorSettings
from service.registry.schema import now
from tests.support.calls import MODELS, codes, line, predict, refused, train
from tests.support.in_process import InProcessServer, call_command
from tests.support.logs import logged, send_outcomes, set_log

PLENTY = 10**9


@pytest.fixture
def log(tmp_path):
    with occupy(tmp_path) as home:
        LogFolder(home.log("log_1")).create()
        yield Log(home, Monitor("m", "log_1", MonitorSettings(log=True, retain_days=30), 0, 0))


def frame(ids, days_ago, **columns):
    times = [
        to_microseconds(now() - timedelta(days=days)) for days in np.broadcast_to(days_ago, len(ids)).tolist()
    ]
    return pl.DataFrame({"time": pl.Series(times).cast(time_type()), "id": list(map(str, ids)), **columns})


def add_rows(log, ids, days_ago=2, version=1):
    scores = np.random.default_rng(0).random((len(ids), 1))
    log.append("predictions", frame(ids, days_ago, version=[version] * len(ids), score=scores))


def add_outcomes(log, ids, value, days_ago=1):
    log.append("outcomes", frame(ids, days_ago, **{"outcome.number.y": [float(value)] * len(ids)}))


def read(log, **span):
    """Each row's id and outcome."""
    rows = [row for piece in log.scan(**span) for row in piece.frame.iter_rows(named=True)]
    return sorted((int(row["id"]), row.get("outcome.number.y")) for row in rows)


def files(log, kind="predictions"):
    return list((log.folder.path / kind).iterdir())


def test_merging_changes_no_row_and_keeps_versions_apart(log, monkeypatch):
    for id in range(12):
        add_rows(log, [id], version=1 + id % 2)
        add_outcomes(log, [id // 2], id)
    expected = [(id, 2 * id + 1 if id < 6 else None) for id in range(12)]
    assert read(log) == expected
    tidy_log(log, PLENTY)
    assert (len(files(log)), len(files(log, "outcomes"))) == (2, 1)
    monkeypatch.setattr(log_files, "PIECE_CELLS", 16)
    assert [(piece.version, piece.rows) for piece in log.scan(joined_rows=4)] == [
        (1, 4),
        (1, 2),
        (2, 4),
        (2, 2),
    ]
    assert read(log) == expected


@pytest.mark.parametrize("step", ["rename", "unlink"])
def test_a_crash_while_merging_neither_loses_nor_doubles_a_row(log, monkeypatch, step):
    def crash(*_, **__):
        raise KeyboardInterrupt

    for id in range(3):
        add_rows(log, [id])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, step, crash)
        tidy_log(log, PLENTY)
    assert len(files(log)) > 3
    assert [id for id, _ in read(log)] == [0, 1, 2]
    tidy_log(log, PLENTY)
    assert [id for id, _ in read(log)] == [0, 1, 2] and len(files(log)) == 1


def test_no_file_is_taken_from_under_a_reader(log):
    for id in range(3):
        add_rows(log, [id])
    pieces = log.scan()
    next(pieces)
    with pytest.raises(BlockingIOError):
        tidy_log(log, PLENTY)
    assert len(list(pieces)) == 2


@pytest.mark.parametrize("joined_rows", [60, PLENTY])
def test_each_prediction_gets_the_outcome_that_followed_it(log, joined_rows):
    random, waiting, answered, expected, early = np.random.default_rng(0), {}, {}, {}, {}
    for step in range(14):
        ids, days_ago = random.choice(80, 25, replace=False).tolist(), 20 - step
        if step % 4 == 1 or random.random() < 0.3:
            add_rows(log, ids, days_ago, version=step)
            for id in ids:
                waiting.setdefault(id, []).append(step)
                expected[id, step] = None if id in answered else early.get(id)
        else:
            add_outcomes(log, ids, step, days_ago)
            for id in ids:
                if id in waiting:
                    answered[id] = waiting.pop(id)
                expected |= {(id, asked): step for asked in answered.get(id, [])}
                early[id] = step
    for first in (0, 7):
        pieces = log.scan(now() - timedelta(days=20.5 - first), joined_rows=joined_rows)
        found = pl.concat(piece.frame for piece in pieces).select("id", "version", "outcome.number.y")
        assert {(int(id), step): y for id, step, y in found.rows()} == {
            key: y for key, y in expected.items() if key[1] >= first
        }


def test_a_range_of_time_opens_only_its_own_files(log):
    add_rows(log, [1], 9)
    files(log)[0].write_bytes(b"unreadable")
    add_rows(log, [2, 3, 4], [6, 4, 2])
    assert read(log, since=now() - timedelta(days=5), until=now() - timedelta(days=3)) == [(3, None)]


def test_old_rows_are_hidden_and_then_deleted(log):
    add_rows(log, [1], 40)
    add_rows(log, [2, 3], [30.1, 29.9])
    add_outcomes(log, [1], 1, 35)
    add_outcomes(log, [3], 3, 5)
    assert read(log) == [(3, 3)]
    tidy_log(log, PLENTY)
    assert [pl.read_parquet(file)["id"].to_list() for file in log.folder.path.glob("*/*")] == [["3"], ["3"]]


def test_the_size_limit_deletes_the_oldest(log):
    for day in range(10):
        add_rows(log, range(1000 * day, 1000 * day + 1000), 20 - day)
    tidy_log(log, sum(file.stat().st_size for file in sorted(files(log))[-3:]) + 100)
    assert [id for id, _ in read(log)] == list(range(7000, 10_000))


def test_a_process_that_does_not_flush_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(flushing, "PATIENCE_SECONDS", 0.3)
    with InProcessServer(tmp_path) as running, occupy(running.home) as replica:
        client = running.client
        train(client, "m", **line(2))
        set_log(client, "m")
        stalled = flushing.Writer(replica)
        assert codes(send_outcomes(client, "m", [{"id": 1, "y": 1}])) == ["log_behind"]
        refused(client.post(f"{MODELS}/m/log/erase", json={"ids": [1]}), 503, "log_behind")
        stalled.close()


def test_a_backup_has_the_log_and_the_check_finds_damage_to_it(tmp_path):
    with InProcessServer(tmp_path / "first") as running:
        train(running.client, "m", **line(2))
        set_log(running.client, "m", id="who")
        predict(running.client, "m", [{"x": 1, "who": "a"}])
        send_outcomes(running.client, "m", [{"who": "a", "y": 5}])
        copy = tmp_path / "second" / "fitserve-data"
        assert call_command("backup", copy, home=running.home).exit_code == 0
    with InProcessServer(tmp_path / "second", train_workers=0) as running:
        assert [(row["who"], row["y"]) for row in logged(running.client, "m")] == [("a", 5)]
    (file,) = copy.glob("logs/*/outcomes/*")
    file.write_bytes(file.read_bytes()[:-1])
    result = call_command("check", home=copy)
    assert result.exit_code == 1 and file.name in result.output


def test_the_commands_and_the_client_reach_the_log(shared_server, server, name, tmp_path):
    def run(*words):
        result = call_command(*words, url=shared_server.url)
        assert result.exit_code == 0, result.output
        return result.stdout

    train(server, name, **line(2))
    assert "id who, sample 1.0, shadow latest" in run(
        "log", name, "--on", "--id", "who", "--shadow", "latest"
    )
    predict(server, name, [{"x": who, "who": who} for who in range(4)])
    (tmp_path / "outcomes.csv").write_text("who,y\n1,7\n2,8\n9,9\n")
    assert run("outcomes", name, tmp_path / "outcomes.csv").startswith("2 matched, 1 unmatched")
    assert json.loads(run("erase", name, 2, "--json"))["predictions"] == 1
    run("log-dataset", name, "--with-outcomes", "-o", tmp_path / "log.csv")
    assert (tmp_path / "log.csv").read_text() == "x,y\n1,7\n"
    with Client(shared_server.url) as client:
        assert client.erase(name, np.arange(2))["predictions"] == 2
        assert client.add_outcomes(name, pl.DataFrame({"who": [3], "y": [1]}))["matched"] == 1
        dataset, file = (
            client.log_dataset(name, since=now().date() - timedelta(days=1), until=now()),
            io.BytesIO(),
        )
        client.download(dataset["id"], file)
        assert file.getvalue() == b"x,y\n3,1\n"
        long = [Decimal(2**70), Decimal(2**70 + 1)]
        client.predict(name, [{"x": 1, "who": who} for who in long])
        assert client.erase(name, long[:1])["predictions"] == 1
        assert client.set_monitor(name, log=False)["id"] == "who"
