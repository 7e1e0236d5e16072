"""`fitserve backup`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests.support.calls import API, MODELS, line, ok, slope_of, train
from tests.support.in_process import InProcessServer, call_command
from tests.support.servers import run_command


def test_a_backup_of_a_busy_server_is_a_home_of_its_own(tmp_path):
    done = threading.Event()

    def keep_changing(client):
        for slope in count(2):
            version = train(client, "line", **line(slope), alias="newest")
            ok(client.delete(f"{API}/datasets/{version['dataset']}"), 204)
            if slope > 2:
                ok(client.delete(f"{MODELS}/line/versions/{slope - 1}"), 204)
            if done.is_set():
                return

    with InProcessServer(tmp_path) as server, ThreadPoolExecutor(1) as pool:
        dataset = train(server.client, "line", **line(1), alias="production")["dataset"]
        changing = pool.submit(keep_changing, server.client)
        run = run_command("backup", tmp_path / "copy", home=server.home)
        done.set()
        changing.result()
    assert run.returncode == 0 and "Faults: 0" in run.stdout, run.stdout + run.stderr
    assert "new" in call_command("backup", tmp_path / "copy", home=server.home).stderr

    with InProcessServer(tmp_path, home=tmp_path / "copy") as restored:
        client = restored.client
        versions = [item["version"] for item in ok(client.get(f"{MODELS}/line/versions"))["items"]]
        assert versions[1:] and [slope_of(client, "line", version=number) for number in versions] == versions
        assert slope_of(client, "line") == 1
        assert train(client, "again", dataset=dataset, target="y")["rows_used"] == 12
