from contextlib import ExitStack

import pytest

from tests.support.calls import line, train
from tests.support.in_process import InProcessServer
from tests.support.servers import Server, Worker


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    """A real server with one worker, and a model `line` of slope 2."""
    with Server(tmp_path_factory.mktemp("running"), train_workers=1) as server:
        train(server.client, "line", **line(2))
        yield server


@pytest.fixture
def supervised(tmp_path):
    """Starts a real supervisor and worker with the given settings, and an in-process API on their home."""
    with ExitStack() as stack:

        def start(**settings):
            server = stack.enter_context(InProcessServer(tmp_path, train_workers=0))
            stack.enter_context(Worker(tmp_path, home=server.home, **settings))
            return server

        yield start
