"""Several API processes, and a second server, that write one log."""

from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.calls import MODELS, line, ok, predict, train
from tests.support.in_process import InProcessServer
from tests.support.logs import logged, send_outcomes, set_log
from tests.support.servers import Server


def predict_each(url, ids):
    def send(who):
        with httpx.Client(
            base_url=url, trust_env=False
        ) as client:  # A new connection may reach either process.
            predict(client, "m", [{"x": who, "who": who}])

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(send, ids))


def test_outcomes_and_erasures_reach_the_buffers_of_every_process(tmp_path):
    with InProcessServer(tmp_path) as other:
        train(other.client, "m", **line(2))
        set_log(other.client, "m", id="who")
        with Server(tmp_path, workers=2, train_workers=0) as server:
            predict_each(server.url, range(20))
            assert (
                send_outcomes(other.client, "m", [{"who": who, "y": 1} for who in range(20)])["matched"] == 20
            )
            predict_each(server.url, range(20, 40))
            erasure = ok(other.client.post(f"{MODELS}/m/log/erase", json={"ids": list(range(10, 40))}))
            assert (erasure["predictions"], erasure["outcomes"]) == (30, 10)
            predict_each(server.url, range(40, 50))
        assert sorted(row["x"] for row in logged(other.client, "m")) == [*range(10), *range(40, 50)]
    assert "Traceback" not in server.log
