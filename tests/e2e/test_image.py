"""The real Dockerfile, built and run by buildah on the base image that TEST_BASE_IMAGE names."""

import argparse
import json
import os
import shlex
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.conftest import lacking
from tests.support.calls import MODELS, ROOT, line, refused, slope_of, train
from tests.support.manual import commands_of
from tests.support.servers import Server, is_gone, until

BUILD, RUN = map(shlex.split, commands_of("docs/containers.md", "The image"))


def buildah(*arguments):
    return subprocess.check_output(["buildah", *arguments], text=True, cwd=ROOT).strip()


def parse_run():
    """What the manual's `docker run` asks for. A chroot has no ports to publish, nor named volumes."""
    parser = argparse.ArgumentParser()
    parser.add_argument("-p", dest="port", type=lambda pair: pair.partition(":")[2])
    parser.add_argument("-v", dest="volume", type=lambda pair: pair.partition(":")[2])
    parser.add_argument("image")
    assert RUN[:2] == ["docker", "run"]
    return parser.parse_args(RUN[2:])


@pytest.fixture(scope="module")
def image():
    base = os.environ.get("TEST_BASE_IMAGE") or lacking("TEST_BASE_IMAGE is not set.")
    name = parse_run().image
    assert BUILD[:2] == ["docker", "build"]
    buildah("build", "--quiet", "--format=docker", f"--build-arg=BASE_IMAGE={base}", *BUILD[2:])
    container = buildah("from", "--pull-never", name)
    buildah("config", "--volume=/data-", container)  # Else buildah's own volume hides the one that is given.
    yield container, json.loads(buildah("inspect", "--type=image", name))["Docker"]["config"]
    buildah("rm", container)
    buildah("rmi", name)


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
    assert list(image[1]["Volumes"]) == [parse_run().volume] == ["/data"]
    assert f"FITSERVE_PORT={parse_run().port}" in image[1]["Env"]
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
