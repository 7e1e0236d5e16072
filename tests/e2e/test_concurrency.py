import re

import httpx

from tests.e2e.flipping import flip_under_load, train_twenty_at_once
from tests.support.calls import predict
from tests.support.servers import Server, until


def test_two_api_processes_are_one_service(tmp_path):
    # With a new connection for each request, both processes get some.
    options = {"headers": {"Connection": "close"}, "trust_env": False, "timeout": 120}
    with (
        Server(tmp_path, "--workers", "2", access_log=True, log_format="json") as server,
        httpx.Client(base_url=server.url, **options) as client,
    ):

        def sees_at_once(version):
            assert {predict(client, "line", [{"x": 1}])["version"] for _ in range(4)} == {version}

        def count_rows():
            text = client.get("/metrics").text
            return sum(map(float, re.findall(r"^fitserve_predicted_rows_total\S+ (\S+)", text, re.MULTILINE)))

        flip_under_load([client], train_twenty_at_once([client]), sees_at_once)
        # The process that doesn't answer a scrape may have a moment's requests yet to add.
        until(lambda: server.log.count('"path": "/api/v1/models/line/predict"') == count_rows())
        text = client.get("/metrics").text
        assert len(set(re.findall(r'/predict 200.*?"process": (\d+)', server.log))) == 2
        assert 'fitserve_job_duration_seconds_count{kind="train",status="succeeded"} 20.0' in text
