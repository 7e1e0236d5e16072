"""Jobs on a real Dask cluster, held to the same jobs on one machine."""

import io
import os
import signal
from urllib.parse import urlsplit

import distributed
import numpy as np
import polars as pl
import pytest
from pytest import approx

from tests.e2e.relay import Relay
from tests.service.jobs.test_retraining import as_file, frame
from tests.support.calls import API, MODELS, job_of, line, ok, refused, train
from tests.support.in_process import InProcessServer
from tests.support.manual import commands_of, serving
from tests.support.servers import Server, until

ROWS = 70_000
FEATURES = {"features": ["a", "b", "city", "v"]}
CASES = {
    "linear": {"target": "price", "weights": "w", "interactions": [["a", "city"]]},
    "polynomial": {"target": "price", "type": "polynomial", "degree": "auto", "folds": 2},
    "ridge": {"target": "price", "type": "ridge", "group": "w"},
    "lasso": {"target": "price", "type": "lasso"},
    "logistic": {"target": "p", "alpha": 0, "threshold": "f1"},
    "softmax": {"target": "kind", "alpha": 0, "folds": 2},
    "multilabel": {"target": ["p", "q"], "alpha": [1e-2, 1e-4], "folds": 2},
    "poisson": {"target": "n", "type": "poisson", "exposure": "w", "standard_errors": "robust", "folds": 2},
    "negative_binomial": {"target": "n", "type": "negative_binomial", "frequency": "m", "folds": 2},
    "gamma": {"target": "w", "type": "gamma", "folds": 2},
    "tweedie": {"target": "n", "type": "tweedie", "offset": "w", "folds": 2},
    "ordinal": {"target": "kind", "type": "ordinal", "order": ["y", "z", "x"], "alpha": 0, "folds": 2},
    "quantile": {"target": "price", "type": "quantile", "quantiles": [0.8], "weights": "w", "folds": 2},
    "trials": {"target": "q", "type": "logistic", "trials": "m", "firth": True, "folds": 2},
}
SLOW = {"target": "kind", **FEATURES, "alpha": 0.1, "folds": 0, "solver": "gd", "tol": 1e-300}


@pytest.fixture(scope="module")
def dask(scheduler):
    with distributed.Client(scheduler, set_as_default=False) as client:
        yield client


@pytest.fixture(autouse=True)
def two_workers(dask):
    dask.wait_for_workers(2, timeout=60)


@pytest.fixture(scope="module")
def spread(tmp_path_factory, scheduler):
    [command] = commands_of("docs/scaling.md", "Dask")
    command = command.replace("tcp://scheduler:8786", scheduler)
    assert scheduler in command
    with serving(command, tmp_path_factory.mktemp("dask"), dask_min_rows=1000) as server:
        yield server


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    z = random.normal(size=(ROWS, 5))
    noisy = z[:, :3] + z[:, 2:] + random.gumbel(size=(ROWS, 3))
    frame = pl.DataFrame(
        {
            "a": pl.Series(np.where(z[:, 4] > 2, np.nan, 100 + z[:, 0]), nan_to_null=True),
            "b": z[:, 1] / 1000,
            "city": random.choice(list("abcdefghijklmno"), ROWS),
            "v": z[:, 2:4],
            "w": random.integers(1, 500, ROWS) / 100,
            "price": noisy[:, 0] + z[:, 1] ** 2,
            "p": noisy[:, 0] > noisy[:, 1],
            "q": noisy[:, 2] > 1,
            "kind": np.array(["x", "y", "z"])[noisy.argmax(axis=1)],
            "n": random.poisson(np.exp(noisy[:, 0] / 4)),
            "m": random.integers(1, 4, ROWS),
        }
    )
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="module")
def both(server, spread, table):
    """The client of each server, with the table's id there."""
    return [
        (own, ok(own.post(f"{API}/datasets", content=table), 201)["id"]) for own in (server, spread.client)
    ]


def leaves(value, path=""):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, item in items for key, leaf in leaves(item, f"{path}/{name}").items()}
    return {path: value}


def assert_same(local, remote):
    assert (local["solver"]["engine"], remote["solver"]["engine"]) == ("threads", "dask")
    parts = ("coefficients", "inference", "metrics", "search", "options", "features", "warnings")
    expected, found = (leaves({part: version[part] for part in parts}) for version in (local, remote))
    assert found == {
        key: approx(v, rel=1e-9, abs=0) if type(v) is float else v for key, v in expected.items()
    }


def start(client, name, dataset, **options):
    job = ok(client.post(f"{MODELS}/{name}/train", json={"dataset": dataset, **SLOW, **options}), 202)
    until(lambda: job_of(client, job)["progress"]["stage"] == "fitting")
    return job


def holders(dask):
    """The workers that hold blocks."""
    return {worker for worker, keys in dask.has_what().items() if any("load_shard" in key[0] for key in keys)}


@pytest.mark.parametrize("kind", CASES)
def test_every_type_matches_one_machine(both, name, kind):
    local, remote = (train(client, name, dataset=id, **FEATURES, **CASES[kind]) for client, id in both)
    assert remote["type"] == CASES[kind].get("type", kind) and remote["metrics"]["validation"]
    assert bool(remote["coefficients"][-1]["std_error"]) == (kind not in ("ridge", "lasso", "multilabel"))
    assert_same(local, remote)


def test_blocks_are_loaded_once_and_stay_where_they_are(both, dask, name):
    def copies_between_workers():
        return sum(dask.run(lambda dask_worker: dask_worker.state.transfer_incoming_count_total).values())

    (client, dataset), before = both[1], copies_between_workers()
    with distributed.get_task_stream(dask) as stream:
        train(client, name, dataset=dataset, **SLOW, max_iter=20)
    loads = [task["worker"] for task in stream.data if "load_shard" in task["key"][0]]
    assert len(loads) == len(set(loads)) == 2 and len(stream.data) > 40
    assert copies_between_workers() == before
    until(lambda: not holders(dask))


def test_scoring_matches_one_machine_and_names_a_bad_row(both, name, dask):
    contents = []
    for client, dataset in both:
        train(client, name, dataset=dataset, target="price", **FEATURES, log=["a"])
        with distributed.get_task_stream(dask) as stream:
            scored = ok(
                client.post(f"{MODELS}/{name}/score?wait=100&interval=0.9", json={"dataset": dataset}), 201
            )
        assert bool(stream.data) == (client is both[1][0])
        contents.append(
            (
                client.get(f"{API}/datasets/{scored['result']['id']}/content").text,
                scored["result"]["warnings"],
            )
        )
    assert contents[0] == contents[1]
    rows = [{"a": 1 - 2 * (row == 1500), "b": 0, "city": "a", "v": [0, 0]} for row in range(2000)]
    problem = refused(client.post(f"{MODELS}/{name}/score?wait=100", json=rows), 422, "not_positive")
    assert problem["errors"][0]["row"] == 1500


def test_killing_a_worker_changes_nothing_but_the_time(both, dask, name):
    (here, local_id), (client, dataset) = both
    job = start(client, name, dataset, max_iter=150)
    victim = until(lambda: len(found := holders(dask)) == 2 and found).pop()
    os.kill(dask.run(os.getpid, workers=[victim])[victim], signal.SIGKILL)
    assert job_of(client, job)["status"] == "running"
    assert_same(
        train(here, name, dataset=local_id, **SLOW, max_iter=150), job_of(client, job, wait=100)["result"]
    )


def test_a_cancel_frees_the_cluster(both, dask, name):
    client, dataset = both[1]
    job = start(client, name, dataset, max_iter=1_000_000, learning_rate=1e-9)
    assert holders(dask)
    ok(client.post(f"{API}/jobs/{job['id']}/cancel"))
    until(lambda: not any(dask.has_what().values()) and not any(dask.processing().values()))


def test_a_scheduler_that_is_lost_or_absent_is_a_clear_error(tmp_path, scheduler, table):
    address = urlsplit(scheduler)
    with Relay(address.hostname, address.port) as relay:
        settings = {"dask_scheduler": f"tcp://127.0.0.1:{relay.port}", "dask_timeout_seconds": 2}
        with Server(tmp_path, train_workers=1, dask_min_rows=1000, **settings) as server:
            client = server.client
            dataset = ok(client.post(f"{API}/datasets", content=table), 201)["id"]
            job = start(client, "m", dataset, max_iter=1_000_000, learning_rate=1e-9)
            relay.is_cut = True
            assert job_of(client, job, wait=100)["error"]["code"] == "cluster_unavailable"
            reply = client.post(f"{MODELS}/m/train?wait=100", json={"dataset": dataset, **SLOW})
            assert f"{relay.port} can't be reached" in refused(reply, 503, "cluster_unavailable")["detail"]
            assert train(client, "m", **line(2))["solver"]["engine"] == "threads"


def test_a_cluster_with_no_worker_is_a_clear_error(tmp_path):
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(protocol="tcp://", **options) as empty:
        settings = {"dask_scheduler": empty.scheduler_address, "dask_timeout_seconds": 2, "dask_min_rows": 0}
        with InProcessServer(tmp_path, **settings) as server:
            reply = server.client.post(f"{MODELS}/m/train?wait=100", json=line(1))
    assert "no worker" in refused(reply, 503, "cluster_unavailable")["detail"]


def test_stand_ins_on_the_cluster_give_the_verdict_of_one_machine(spread, server, name):
    trials = []
    for client in (spread.client, server):
        train(client, name, as_file(frame(1, 1500)), target="y", alias="production")
        for seed, options in ((2, {"like": "1"}), (3, {"recalibrate": "true"})):
            table = as_file(frame(seed, 1500, slope=seed))
            trials.append(
                train(client, name, table, promote_if_better="true", **options)["promotion"]["trial"]
            )
    assert [own["difference"] for own in trials[:2]] == approx([own["difference"] for own in trials[2:]])
