"""The real Dockerfile, built and run by buildah on the base image that TEST_BASE_IMAGE names."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.conftest import lacking
from tests.support.calls import MODELS, ROOT, line, refused, slope_of, train
from tests.support.servers import Server, is_gone, until


def buildah(*arguments):
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


@pytest.fixture(scope="module")
def image():
    base = os.environ.get("TEST_BASE_IMAGE") or lacking("TEST_BASE_IMAGE is not set.")
    buildah(
        "build", "--quiet", "--format=docker", f"--build-arg=BASE_IMAGE={base}", "--tag=fitserve-test", ROOT
    )
    container = buildah("from", "--pull-never", "fitserve-test")
    buildah("config", "--volume=/data-", container)  # Else buildah's own volume hides the one that is given.
    yield container, json.loads(buildah("inspect", "--type=image", "fitserve-test"))["Docker"]["config"]
    buildah("rm", container)
    buildah("rmi", "fitserve-test")


@contextmanager
def running(image, folder, port):
    """With the image's own user, entry point and command."""
    container, config = image
    run = ["buildah", "run", f"--volume={folder / 'volume'}:/data", f"--env=FITSERVE_PORT={port}", container]
    server = Server(folder)
    server.command = [*run, *config["Entrypoint"], *config["Cmd"]]
    with server:
        family = server.process.children(recursive=True)
        supervisor = next(process for process in family if "python" in process.exe())
        try:
            assert supervisor.uids().real == 10001
            subprocess.run([*run, *config["Healthcheck"]["Test"][1:]], check=True)
            yield server
        finally:
            supervisor.terminate()
            until(lambda: all(map(is_gone, family)))
        assert server.process.wait(60) == 0
    assert subprocess.run([*run, *config["Healthcheck"]["Test"][1:]], capture_output=True).returncode


def test_the_image_trains_restarts_on_its_volume_and_predicts(image, tmp_path):
    assert list(image[1]["Volumes"]) == ["/data"]
    assert buildah("run", image[0], "stat", "--format=%u", "/data") == "10001"
    (volume := tmp_path / "volume").mkdir()
    os.chown(volume, 10001, 10001)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with running(image, tmp_path, port) as server:
        refused(server.client.get(MODELS), 401, "unauthorized")
        key = {"Authorization": f"Bearer {(volume / 'admin.key').read_text().strip()}"}
        server.client.headers.update(key)
        train(server.client, "line", **line(2))
    with running(image, tmp_path, port) as server:
        server.client.headers.update(key)
        assert slope_of(server.client, "line") == 2
        for path in ("/", "/static/examples/houses.csv", f"{MODELS}/line/versions/1/export?format=onnx"):
            assert server.client.get(path).status_code == 200
