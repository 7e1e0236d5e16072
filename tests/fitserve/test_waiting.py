"""A wait for a job outlasts an outage, and whatever ends it names the job."""

import pickle
import socket
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from fitserve import ApiError, Client, UnreachableError
from tests.e2e.relay import Relay
from tests.support.calls import line
from tests.support.in_process import InProcessServer


def test_a_wait_outlives_a_dropped_connection_and_a_restart(tmp_path):
    with ExitStack() as later, ExitStack() as first:
        server = first.enter_context(InProcessServer(tmp_path, train_workers=0))
        relay = later.enter_context(Relay("127.0.0.1", urlsplit(server.url).port))
        client = later.enter_context(Client(f"127.0.0.1:{relay.port}"))
        job = client.start_training("line", line(2)["rows"], target="y")

        def start_again():
            relay.target = ("127.0.0.1", urlsplit(later.enter_context(InProcessServer(tmp_path)).url).port)
            relay.is_cut = False

        restart = threading.Timer(0.3, start_again)

        def stop_once(_):
            if restart.ident is None:
                relay.is_cut = True
                first.close()
                restart.start()

        assert client.wait(job["id"], on_progress=stop_once)["result"]["version"] == 1
        restart.join()


@pytest.mark.parametrize("listens", [False, True], ids=["refused", "silent"])
def test_an_outage_that_lasts_ends_the_wait_with_the_jobs_id(monkeypatch, listens):
    monkeypatch.setattr("fitserve.client.SILENCE_SECONDS", 0.05)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listens:
            dead.listen()
        with (
            Client(f"127.0.0.1:{dead.getsockname()[1]}", retry_seconds=0.2) as client,
            pytest.raises(UnreachableError, match="job_1 may still be running") as outage,
        ):
            client.wait("job_1", on_progress=print)
    assert pickle.loads(pickle.dumps(outage.value)).job_id == "job_1"


def test_any_other_end_of_a_wait_names_the_job(shared_server, name):
    with Client(shared_server.url, retry_seconds=float("inf")) as client:
        with pytest.raises(ApiError) as refusal:
            client.wait("job_1")
        assert (refusal.value.code, refusal.value.job_id) == ("job_not_found", "job_1")
        with pytest.raises(ZeroDivisionError) as fault:
            client.train(name, line(2)["rows"], target="y", on_progress=lambda _: 1 / 0)
        [job] = client.jobs(model=name)
        assert job["id"] in fault.value.__notes__[0]
        client.wait(job["id"])
