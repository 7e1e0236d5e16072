import shutil

from service.registry.home import Home
from tests.support.calls import line, ok, refused, slope_of, train
from tests.support.in_process import InProcessServer
from tests.support.servers import Server, until


def test_counts_outlast_the_removal_of_their_folder(tmp_path):
    with InProcessServer(tmp_path) as earlier:
        train(earlier.client, "line", **line(2))
    with Server(tmp_path, workers=2, train_workers=0) as server:
        client = server.client
        client.headers["Connection"] = "close"  # So that both processes get requests.
        [run] = server.home.glob("scratch/run-*/")
        folder = Home(server.home, run.name).metrics
        shutil.rmtree(folder)
        folder.touch()  # Keeps the folder from being put back.
        assert [slope_of(client, "line") for _ in range(20)] == [2] * 20
        assert ok(client.get("/readyz")) == {
            "status": "degraded",
            "catalog": True,
            "home": True,
            "metrics": False,
        }
        refused(client.get("/metrics"), 503, "home_unavailable")

        folder.unlink()
        assert ok(client.get("/readyz"))["status"] == "ok"
        assert [slope_of(client, "line") for _ in range(20)] == [2] * 20
        until(
            lambda: (
                'fitserve_predicted_rows_total{model="line",version="1"} 40.0' in client.get("/metrics").text
            )
        )
    assert not folder.exists()
