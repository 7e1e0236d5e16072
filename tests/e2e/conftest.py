import pytest

from tests.support.calls import line, train
from tests.support.servers import Server


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    """A real server with one worker, and a model `line` of slope 2."""
    with Server(tmp_path_factory.mktemp("running"), train_workers=1) as server:
        train(server.client, "line", **line(2))
        yield server
